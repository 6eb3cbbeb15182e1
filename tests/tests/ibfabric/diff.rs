//! `ibfabric diff`.

use ib_tests::fake::{Cable, Counter, Network, Speed};

use crate::{Site, listed, places};

#[test]
fn traffic_is_no_change() {
    let site = Site::new();
    site.run("snapshot --routes @a").assert_ok();
    site.count(("h10", 1), Counter::XmitData, 1 << 40);
    site.run("snapshot --routes @b").assert_ok();
    site.run("diff @a @b").assert_ok().assert_out(&["No changes."]);
}

#[test]
fn each_change_is_named_once() {
    type Case = (fn(&mut Network), &'static str, &'static str, &'static str);
    let cases: [Case; 11] = [
        (|network| network.node("h10").sm_state = Some(2), "manager", "", "Standby"),
        (
            |network| network.node("leaf3").silent = true,
            "node-silent",
            "spine0/4 leaf3/5",
            "no answer",
        ),
        (|network| network.node("h10").guid = 0x7700, "node-replaced", "h10", "0x0000000000007700"),
        (|network| network.node("h10").description = b"new".into(), "node-renamed", "new", "new"),
        (|network| network.port(("leaf1", 7)).state = 3, "link-state", "spine2/2 leaf1/7", "Armed"),
        (
            |network| network.port(("h10", 1)).speed.active = Speed::Edr.bit(),
            "link-rate",
            "leaf1/1 h10/1",
            "4x EDR",
        ),
        (
            |network| {
                network.port(("h10", 1)).lid = 99;
                network.sweep()
            },
            "lid",
            "h10/1 leaf1/1",
            "LID 99",
        ),
        (
            |network| network.port(("h10", 1)).counters.extend([(Counter::RcvErrors, 2)]),
            "errors",
            "h10/1 leaf1/1",
            "PortRcvErrors 2",
        ),
        (
            |network| network.plug(&Cable::new(("leaf0", 9), ("leaf1", 9))),
            "cable-added",
            "leaf0/9 leaf1/9",
            "4x HDR",
        ),
        (
            |network| {
                network.unplug(("h10", 1));
                network.port(("leaf1", 1)).counters.clear()
            },
            "cable-removed",
            "leaf1/1 h10/1",
            "Polling",
        ),
        (
            |network| {
                network.unplug(("h10", 1));
                network.plug(&Cable::new(("h10", 1), ("leaf1", 9)));
                network.port(("leaf1", 1)).counters.clear();
                network.port(("h10", 1)).counters.clear();
            },
            "cable-moved",
            "h10/1 leaf1/9",
            "leaf1 port 9",
        ),
    ];
    for (change, kind, place, after) in cases {
        let site = Site::new();
        site.run("snapshot @a").assert_ok();
        site.change(change);
        let changes = listed(&site.run("diff --json @a"), "changes", &[kind]);
        assert_eq!(places(&changes[0]).first().map_or("", String::as_str), place);
        crate::assert_says(&changes[0]["after"], after);
    }
}

#[test]
fn a_table_is_compared_entry_by_entry() {
    let site = Site::new();
    site.run("snapshot --routes @a").assert_ok();
    site.change(|network| network.node("spine2").unicast[6..9].fill(4));
    let run = site.run("diff @a");
    run.assert_status(1).assert_out(&[
        "spine2",
        "LID 6 by port 2",
        "LID 6 by port 4, and 2 more LIDs changed",
    ]);
}

#[test]
fn sick_snapshots_that_agree_are_not_known_to_be_the_same() {
    let site = Site::new();
    site.hang(&["h11"]);
    site.run("snapshot @a").assert_ok();
    site.run("diff @a @a").assert_status(2).assert_out(&["NOT COMPARED", "No changes in"]);
}

#[test]
fn nodes_that_share_a_guid_are_not_known_to_be_the_same() {
    let site = Site::new();
    site.change(|network| network.node("h32").guid = network.node("h11").guid);
    site.run("snapshot @a").assert_ok();
    site.count(("h32", 1), Counter::RcvErrors, 9);
    site.run("diff @a").assert_status(2).assert_out(&["2 nodes with a shared GUID"]);
}
