//! The physical layer in snapshots, differences, lists and metrics.

use ib_mad::phy::Detail;
use ib_mad::snapshot::{Options, Snapshot};
use serde_json::json;

use super::{assert_unchecked, fail, site};
use crate::{listed, places};

#[test]
fn a_file_keeps_all_of_it_in_keys_that_version_1_may_have() {
    let (site, firmware) = site();
    firmware.port(("leaf1", 2), fail);
    firmware.node("spine0", |node| node.answers = 9);
    firmware.port(("leaf0", 9), |port| port.is_up = true);
    let mut options = Options::default();
    options.phy = Some(Detail::Full);
    let (taken, mut file) = (site.client().snapshot(&options).unwrap(), Vec::new());
    taken.write(&mut file).unwrap();
    let (taken, read) = (taken.phy.unwrap(), Snapshot::read(&file[..]).unwrap().phy.unwrap());
    assert!(taken.ports.iter().any(|port| port.histogram.is_some() && port.cage.is_some()));
    assert_eq!((taken.nodes, taken.ports), (read.nodes, read.ports));
}

#[test]
fn a_snapshot_without_it_is_not_called_sound() {
    let (site, _) = site();
    site.run("snapshot @plain.snap").assert_ok();
    site.finds("--from @plain.snap", &[]);
    assert_unchecked(&site.run("check --json --phy --from @plain.snap"), &["taken without"]);
    site.run("inventory --from @plain.snap")
        .assert_status(2)
        .assert_out(&["leaf3"])
        .assert_err(&["--phy"]);
    site.run("diff --phy @plain.snap @plain.snap").assert_refused(&["--phy"]);
    site.run("export --once --phy --from @plain.snap").assert_refused(&["--phy"]);
}

#[test]
fn diff_tells_of_another_cable_and_other_firmware() {
    let (site, firmware) = site();
    site.run("snapshot --phy @before.snap").assert_ok();
    firmware.port(("leaf0", 1), fail);
    listed(&site.run("diff --json --phy @before.snap"), "changes", &[]);
    for end in [("leaf2", 3), ("h22", 1)] {
        firmware.port(end, |port| port.serial = "NEW".into());
    }
    firmware.node("spine1", |node| node.version[2] = 7000);
    site.run("snapshot --phy @after.snap").assert_ok();
    let run = site.run("diff --json @before.snap @after.snap");
    let changes = listed(&run, "changes", &["cable-replaced", "firmware"]);
    assert_eq!([places(&changes[0]), places(&changes[1])], [["leaf2/3 h22/1"], ["spine1"]]);
    assert_eq!(changes[0]["after"], "AOC-200G-15M, serial NEW");
    assert_eq!(changes[1]["after"], "27.2010.7000 with PSID MT_0000000063");
    site.run("diff @before.snap").assert_ok().assert_err(&["--phy"]);
}

#[test]
fn the_inventory_has_a_row_for_each_node_or_cable() {
    let (site, firmware) = site();
    firmware.port(("h00", 1), |port| port.serial = "FAR".into());
    site.run("snapshot --phy @all.snap").assert_ok();
    for options in ["", "--cables", "--csv", "--cables --json"] {
        let live = site.run(&format!("inventory {options}"));
        assert_eq!(
            live.assert_ok().out,
            site.run(&format!("inventory {options} --from @all.snap")).out
        );
    }
    let nodes = &site.run("inventory --json").json()["nodes"];
    assert_eq!(nodes.as_array().unwrap().len(), 23);
    let first = ["name", "firmware", "psid", "part"].map(|key| &nodes[0][key]);
    assert_eq!(first, ["leaf0", "27.2010.6102", "MT_0000000063", "SWITCH-40"]);
    let cables = &site.run("inventory --cables --json").json()["cables"];
    assert_eq!(cables.as_array().unwrap().len(), 28);
    let first =
        ["device", "cage", "peer_device", "peer_serial", "metres"].map(|key| &cables[0][key]);
    assert_eq!(json!(first), json!(["leaf0", "1/1", "h00 mlx5_0", "FAR", 15.0]));

    site.write("cables.csv", site.run("inventory --cables --csv").out);
    site.finds("--plan @cables.csv", &[]);
    site.run("inventory --csv --json").assert_failed(&["either"]);

    firmware.node("spine1", |node| node.answers = 0);
    for options in ["", "--cables"] {
        let run = site.run(&format!("inventory {options}"));
        run.assert_status(2).assert_out(&["spine1"]).assert_err(&["spine1", "timed out"]);
    }
    site.change(|network| network.node("h11").silent = true);
    site.run("inventory").assert_status(2).assert_err(&["may lack rows: leaf1 (", ") port 2: "]);
}

#[test]
fn the_inventory_sorts_numbers_in_names_by_value() {
    let (site, _) = site();
    site.change(|network| network.node("leaf0").description = b"leaf10".into());
    let nodes = &site.run("inventory --json").json()["nodes"];
    assert_eq!([0, 1, 2, 3].map(|row| &nodes[row]["name"]), ["leaf1", "leaf2", "leaf3", "leaf10"]);
}

#[test]
fn no_cell_becomes_a_formula() {
    let (site, firmware) = site();
    let texts = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "a;=1", "a,=1", "a\n=1", "\"=1"];
    for (text, number) in texts.into_iter().zip(0..) {
        let host = format!("h{}{}", number / 4, number % 4);
        firmware.port((&host, 1), |port| port.serial = text.into());
        site.change(|network| network.node(&host).description = text.into());
    }
    for options in ["", "--cables"] {
        let csv = site.run(&format!("inventory --csv {options}")).out;
        assert!(csv.contains("'@SUM(A1)") && csv.contains("\"a,=1\""), "{csv}");
        let cells = csv.replace("\"a,=1\"", "");
        let starts = cells.split([',', ';', '\n']).map(|cell| cell.trim_start_matches(['"', ' ']));
        assert_eq!(
            starts.filter(|cell| cell.starts_with(['=', '+', '-', '@'])).count(),
            0,
            "{csv}"
        );
    }
}
