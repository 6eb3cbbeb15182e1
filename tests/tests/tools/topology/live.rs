//! Whole fabrics of many shapes, healthy and not.

use std::collections::BTreeSet;

use ib_tests::fake::{Cable, Fake, Node, Speed};
use ib_tests::{Fabric, Run, Shell, View, topology};

use super::{GPU04, LEAF2, LISTINGS, TOPOLOGIES, with};

fn agree(shell: &Shell) {
    shell.same(View::ByBlock, &with(&TOPOLOGIES, ""));
    shell.same(View::AnyOrder, "ibnetdiscover -p; iblinkinfo -p; iblinkinfo -l; ibnodes");
    let hops =
        |run: Run| run.out.lines().find(|line| line.contains("max hops")).unwrap().to_owned();
    assert_eq!(hops(shell.ours("ibnetdiscover -m")), hops(shell.theirs("ibnetdiscover -m")));
}

#[test]
fn every_listing_of_the_lab_is_that_of_the_c_tools() {
    let lab = Fabric::lab();
    agree(&lab);
    lab.same(View::AnyOrder, &with(&LISTINGS, ""));
    lab.same(View::AnyOrder, "ibhosts; ibswitches -t 500; ibrouters -P 1; iblinkinfo -d");

    lab.write("map", format!("{GPU04} \"GPU 4\"\n{LEAF2} \"rack 2\"\n"));
    lab.same(View::ByBlock, "ibnetdiscover --node-name-map map");
    let mapped = ["ibnetdiscover -p", "ibnetdiscover -l", "iblinkinfo", "iblinkinfo -l"];
    lab.same(View::AnyOrder, &with(&mapped, "--node-name-map map"));
    let nodes = lab.ours("ibnodes --node-name-map map");
    nodes.assert_out(&["ports 1 \"GPU 4\"\n", "\"rack 2\" base port 0"]);

    lab.write("conf", "MLX_EPI=false\n");
    lab.same(View::AnyOrder, "ibnetdiscover -p -z conf; iblinkinfo -z conf");
    agree(&lab.at("leaf2"));
    agree(&lab.at("store03").bare());
}

#[test]
fn an_unconfigured_subnet_and_one_with_an_lmc_are_listed_alike() {
    let lab = Fabric::without_sm(topology::LAB);
    agree(&lab);
    lab.start_sm(&["--lmc", "2", "--reassign_lids"]);
    lab.ours("ibnetdiscover").assert_out(&[" lmc 2 "]);
    agree(&lab);
}

#[test]
fn two_hosts_need_no_switch() {
    let long = "x".repeat(64);
    let pair = Fabric::start(&format!(
        "caguid=0x100\nCa 2 \"a\"\n[1] \"b\"[2]\n\ncaguid=0x200\nCa 2 \"b\" # \"{long}\"\n[2] \"a\"[1]\n"
    ));
    agree(&pair);
    pair.same(View::Exact, "ibnetdiscover -s -l");
    assert_eq!(pair.ours("ibswitches").assert_ok().out, "");
}

#[test]
fn routes_are_shown_before_the_topology() {
    let lab = Fabric::lab();
    // What Debian's tool says of a switch that it has seen before depends on timing.
    let settled = |run: Run| {
        let lines = run.out.lines().filter_map(|line| match line.contains("known Switch") {
            true => line.split(" lid ").next(),
            false => Some(line),
        });
        BTreeSet::from_iter(lines.map(str::to_owned))
    };
    let line = "ibnetdiscover --show -R";
    let theirs = lab.theirs(line);
    theirs.assert_ok().assert_out(&["known Switch"]);
    assert_eq!(settled(lab.ours(line)), settled(theirs));
    let (ours, theirs) = (lab.ours("ibnetdiscover -m"), lab.theirs("ibnetdiscover -m"));
    ours.assert_out(&[&format!("# Total MADs used: {}\n", ours.wire.smps)]);
    assert!(ours.wire.smps < theirs.wire.smps);
}

#[test]
fn a_silent_node_is_named_and_hides_nothing_else() {
    let lab = Fabric::lab();
    lab.console(r#"Error "gpu04" 100"#);
    let lab = lab.virtual_clock();
    agree(&lab);
    for (tool, failure) in [("ibnetdiscover", 255), ("iblinkinfo", 1), ("ibhosts", 255)] {
        let place = format!("\"leaf2\" ({LEAF2}) port 1: ");
        lab.ours(tool).assert_ok().assert_err(&[&place]);
        let strict = lab.ours(&format!("{tool} --strict"));
        strict.assert_status(failure).assert_out(&["slow05"]);
    }
}

#[test]
fn the_order_is_the_same_under_loss_and_with_any_window() {
    let tree = Fabric::start(&topology::fat_tree(64));
    let calm = tree.virtual_clock().ours("ibnetdiscover -o 1");
    assert_eq!(calm.wire.peak_smps, 1);
    for seed in 1..4 {
        let lossy = tree.virtual_clock().env("WIRE_LOSS", 3).env("WIRE_SEED", seed);
        lossy.ours("ibnetdiscover").assert_same(View::Exact, &calm).assert_no_set();
    }
}

#[test]
fn a_topology_file_is_replaced_only_by_a_result() {
    let lab = Fabric::lab();
    lab.write("out", "old");
    lab.ours("ibnetdiscover -C none out").assert_refused(&["none"]);
    assert_eq!(lab.read("out"), "old");
    assert_eq!(lab.ours("ibnetdiscover out").assert_ok().out, "");
    let reference = lab.theirs("ibnetdiscover").out;
    assert_eq!(View::ByBlock.diff(&reference, &lab.read("out")), None);
    lab.ours("ibnetdiscover /dev/stdout").assert_out(&["switchguid="]);
    lab.ours("ibnetdiscover no/out").assert_refused(&["no/out"]);
    lab.ours("ibnetdiscover --cache no/out").assert_refused(&["no/out"]);
}

#[test]
fn the_fastest_links_and_hostile_descriptions_are_printed_as_text() {
    let fake = Fake::new(
        [Node::adapter("me", 1), Node::switch("leaf", 2), Node::adapter("gpu", 1)],
        [
            Cable::new(("me", 1), ("leaf", 1)).speed(Speed::Xdr),
            Cable::new(("gpu", 1), ("leaf", 2)).speed(Speed::Xdr).degraded(Speed::Ndr, 2),
        ],
    );
    fake.change(|network| network.node("gpu").description = b"a\x1b[2J\nCa 1".into());
    fake.ours("ibnetdiscover").assert_out(&[" 4xXDR\n", " 2xNDR\n", "\"a [2J Ca 1\""]);
    fake.ours("iblinkinfo").assert_out(&[
        "( 4X         212.5 Gbps Active/  LinkUp)",
        "\"a [2J Ca 1\" (Could be 4X Could be 212.5 Gbps)",
    ]);
}
