//! Scans around one node.

use ib_tests::{Fabric, View, topology};

use super::{GPU04, LEAF2};

fn headings(out: &str) -> Vec<&str> {
    let headings = out.lines().filter(|line| !line.starts_with(' '));
    let mut names: Vec<_> = headings.filter_map(|line| line.split(": ").nth(1)).collect();
    names.sort_unstable();
    names
}

#[test]
fn a_node_is_found_by_route_guid_or_name() {
    let lab = Fabric::lab();
    lab.same(
        View::Exact,
        "iblinkinfo -D 0; iblinkinfo --Dir 0,1 -l; iblinkinfo -D 0,1,7 -p; iblinkinfo -D 0,1,7,3 -d",
    );
    lab.write("map", format!("{LEAF2} \"rack 2\""));
    lab.theirs("ibnetdiscover --cache cache");
    // Debian's tool goes on from a GUID by combined routes, which ibsim drops. From the route to
    // an adapter, it shows the wrong port of the switch.
    let leaf2 = lab.theirs("iblinkinfo -D 0,1,7,3");
    let gpu04 = lab.theirs("iblinkinfo -G 0x0002c9030000d001 --load-cache cache");
    for (options, reference) in [
        (format!("-S {LEAF2}"), &leaf2),
        (format!("--port-guid {LEAF2}"), &leaf2),
        ("--switch leaf2".into(), &leaf2),
        ("-G 0x0002c9030000d001".into(), &gpu04),
        (format!("-G {GPU04}"), &gpu04),
        ("-S gpu04".into(), &gpu04),
        ("-D 0,1,7,3,1".into(), &gpu04),
    ] {
        let run = lab.ours(&format!("iblinkinfo {options}"));
        run.assert_same(View::Exact, reference);
    }
    let run = lab.ours("iblinkinfo --node-name-map map -S 'rack 2'");
    assert_eq!(headings(&run.out), [format!("{LEAF2} rack 2:")]);

    let near = lab.ours("iblinkinfo -S gpu04 -a");
    assert_eq!(headings(&near.out), [&format!("{LEAF2} leaf2:"), "gpu04 mlx5_0:"]);
    near.assert_out(&["\"Port not available\""]);
    assert_eq!(headings(&lab.ours("iblinkinfo -S gpu04 -a -n 2").out).len(), 5);
    assert_eq!(headings(&lab.ours("iblinkinfo -n 1").out).len(), 2);
}

#[test]
fn a_guid_needs_no_subnet_manager_but_costs_less_with_one() {
    let tree = Fabric::without_sm(&topology::fat_tree(128));
    let clock = tree.virtual_clock();
    let guid =
        clock.ours("iblinkinfo -S gpu00100 --json").json()["nodes"][0]["ports"][0]["port_guid"]
            .clone();
    let line = format!("iblinkinfo -G {guid}");
    let whole = clock.ours(&line);
    whole.assert_ok().assert_out(&["CA: gpu00100", "\"leaf0003\""]);
    tree.start_sm(&[]);
    let direct = clock.ours(&line);
    direct.assert_ok().assert_out(&["CA: gpu00100"]);
    assert!(direct.wire.smps * 4 < whole.wire.smps);
}

#[test]
fn what_names_no_node_is_refused() {
    let lab = Fabric::lab();
    lab.ours("ibnetdiscover --cache cache");
    for (options, cause) in [
        ("-S 0x99", "0x0000000000000099 was not found"),
        ("-S 0x99 -a --load-cache cache", "was not found"),
        ("-S nobody", "nobody"),
        ("-S 010", "010"),
        ("-D 0,1,5", "0,1,5"),
        ("-D 1,x", "1,x"),
        ("-D 0,1 --load-cache cache", "cache"),
        ("-D 0,1 --cas-only", "is a Switch"),
        ("-n two", "two"),
        ("-o -1", "-1"),
    ] {
        let run = lab.virtual_clock().ours(&format!("iblinkinfo {options}"));
        assert_eq!(run.assert_refused(&[cause]).out, "");
    }
}
