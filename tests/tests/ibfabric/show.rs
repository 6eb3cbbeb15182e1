//! `ibfabric show`, and host names in the classic tools.

use ib_tests::fake::Counter::{SymbolErrors, XmitData};

use crate::{Site, rails, saved};

#[test]
fn a_host_is_shown_with_all_its_adapters_and_only_its_findings() {
    let site = rails();
    site.count(("leaf1", 3), SymbolErrors, 70);
    site.count(("leaf1", 4), SymbolErrors, 80);
    site.count(("gpu2_0", 1), XmitData, 1000);
    let site = saved(site);
    for options in ["", "--from @a"] {
        let run = site.run(&format!("show GPU2 {options}"));
        run.assert_ok().assert_out(&["gpu2 mlx5_0 (", "gpu2 mlx5_1 (", "ConnectX-6, adapter"]);
        run.assert_out(&["Active, 4x HDR, 200 Gb/s", "<-> leaf1 port 3", "Quantum", "1 finding"]);
        run.assert_out(&["errors   SymbolErrorCounter 70", "PortXmitData 4000 bytes"]);
        assert!(!run.out.contains("Counter 80"), "{}", run.out);
    }
    let json = site.run("show gpu2 mlx5_1 --json").json();
    let [node] = &json["nodes"].as_array().unwrap()[..] else { panic!("{json:#}") };
    assert_eq!((&node["host"], &node["model"]), (&"gpu2".into(), &"ConnectX-6".into()));
    assert_eq!(node["ports"][0]["peer"]["counters"]["symbol_error_counter"]["value"], 70);
    assert_eq!(json["findings"][0]["kind"], "errors");
    assert_eq!(node["ports"][0]["partitions"][0]["p_key"], 0x7fff);
    site.run("show gpu2").assert_out(&["P_Keys   0x7fff full\n"]);
}

#[test]
fn a_switch_has_a_line_for_each_link_and_a_cable_both_its_ends() {
    let site = Site::new();
    site.count(("spine0", 2), SymbolErrors, 70);
    let run = site.run("show leaf1");
    run.assert_out(&["port 5: Active, 4x HDR, 200 Gb/s <-> spine0 port 2\n    far end  Symbol"]);
    run.assert_out(&["Down (Polling): 8, 9, 10"]);
    site.run("show leaf1 5").assert_out(&["1 finding"]);
    site.run("show leaf1 6").assert_out(&["No findings"]);
    site.run("show h12").assert_out(&["slows    h[10-13]"]);

    let (guid, lid) =
        site.change(|network| (network.node("leaf1").guid, network.port(("leaf1", 0)).lid));
    for name in [format!("{guid:#x}"), lid.to_string()] {
        site.run(&format!("show {name}")).assert_out(&["leaf1 (0x"]);
    }
    for (arguments, why) in [("leaf9", "leaf9"), ("leaf1 11", "no port 11"), ("999", "LID 999")] {
        site.run(&format!("show {arguments}")).assert_status(2).assert_err(&[why]);
    }
}

#[test]
fn of_a_device_that_cannot_be_seen_the_findings_are_shown() {
    let site = saved(Site::new());
    site.hang(&["leaf2"]);
    for name in ["leaf2", "h21"] {
        let run = site.run(&format!("show {name} --plan @a"));
        run.assert_status(2).assert_err(&["no node is named"]).assert_out(&["cuts off h[20-23]"]);
    }
    assert_eq!(site.run("show h99 --plan @a").assert_refused(&["h99"]).out, "");
}

#[test]
fn a_host_name_means_all_its_adapters_in_the_classic_tools() {
    let site = rails();
    site.count(("gpu2_0", 1), SymbolErrors, 70);
    site.count(("gpu2_1", 1), SymbolErrors, 80);
    site.count(("gpu3_1", 1), SymbolErrors, 90);
    let site = saved(site);
    for from in [String::new(), format!("--from {}/a", site.folder.path().display())] {
        let run = site.ours(&format!("ibqueryerrors -G gpu2 {from}"));
        run.assert_status(1).assert_out(&["== 70]", "== 80]", "2 nodes checked"]);
        assert_eq!(site.ours(&format!("iblinkinfo -S gpu2 {from}")).out.matches("CA:").count(), 2);
    }
    assert_eq!(site.ours("iblinkinfo -S gpu2 --all").out.matches("Switch:").count(), 2);

    for node in ["gpu1_0", "gpu1_1"] {
        site.change(|network| network.node(node).description = b"MT4123 ConnectX6".into());
    }
    site.ours("ibqueryerrors -k -G MT4123").assert_status(255).assert_err(&["several nodes"]);
}
