//! Faults with a common cause give one finding, and the check reports what it could not compare.

use ib_mad::smp::{NodeInfo, PhysicalState, PortInfo, PortState, SmInfo};
use ib_mad::vendor::MlnxExtPortInfo;
use ib_tests::fake::Counter::{LinkDowned, SymbolErrors, XmitData, XmitDiscards, XmitWait};
use ib_tests::fake::{Answer, Cable, Fake, Node, Request, Speed};
use serde_json::json;

use crate::{Site, assert_says, places, rails, saved};

fn lose(site: &Site, is_lost: impl Fn(&Request, &str) -> bool + Send + 'static) {
    site.hook(move |request, network| match request.node.as_deref() {
        Some(node) if is_lost(request, node) => Answer::none(),
        _ => network.answer(request),
    });
}

#[test]
fn nodes_that_the_earlier_snapshot_lacks_are_not_compared() {
    let site = Site::new();
    site.hang(&["leaf3"]);
    site.run("snapshot @a").assert_ok();
    site.change(|network| network.node("leaf3").silent = false);
    let run = site.run("check --since @a");
    run.assert_status(2).assert_out(&["whether errors rise at 5 nodes"]).assert_err(&["lacks it"]);
}

#[test]
fn a_switch_that_is_gone_is_one_critical_finding() {
    let site = saved(Site::new());
    site.change(|network| [1, 2, 3, 4].map(|port| network.unplug(("spine1", port))));
    site.count(("leaf1", 6), XmitDiscards, 900);
    for (options, source) in [("--since @a", "earlier"), ("--since @a --plan @a", "plan")] {
        let finding = site.finds_one(options, "cable-missing");
        assert_eq!([&finding["source"], &finding["severity"]], [source, "critical"]);
        assert_eq!(finding["message"], "switch spine1 is down");
        assert_eq!(finding["expected"], "spine1, with 4 cables");
        assert_says(&finding["places"], "PortXmitDiscards 900");
    }
    site.write("part", "leaf0,6,spine1,1\nleaf0,1,h00,1");
    let finding = site.finds_one("--since @a --plan @part --ignore cable-extra", "cable-missing");
    assert_eq!(finding["expected"], "spine1, with 4 cables");
    site.finds("--since @a --ignore cable-missing", &["link-flapping"; 4]);
}

#[test]
fn a_switch_with_one_cable_is_missed_as_a_switch() {
    let nodes = [Node::adapter("me", 1), Node::switch("leaf", 4), Node::switch("spare", 4)];
    let cables = [Cable::new(("me", 1), ("leaf", 1)), Cable::new(("leaf", 2), ("spare", 1))];
    let site = saved(Site::of(Fake::new(nodes, cables)));
    site.change(|network| network.unplug(("leaf", 2)));
    assert_eq!(site.finds_one("--since @a", "cable-missing")["severity"], "critical");
}

#[test]
fn a_link_that_changes_during_the_sweep_is_unchecked() {
    let site = saved(Site::new());
    site.hook(|request, network| {
        let is_far_end = request.node.as_deref() == Some("h12") && request.is::<PortInfo>();
        network.answer(request).edit_as(|info: &mut PortInfo| {
            if is_far_end {
                info.set_port_state(PortState::DOWN);
                info.set_physical_state(PhysicalState::POLLING);
            }
        })
    });
    site.run("check --plan @a").assert_status(2).assert_out(&["link changed during the discovery"]);
    site.run("diff @a").assert_status(2);
}

#[test]
fn a_link_that_flapped_and_stayed_down_is_still_critical() {
    let site = saved(Site::new());
    site.change(|network| network.unplug(("leaf1", 6)));
    assert_eq!(site.finds_one("--since @a", "cable-missing")["severity"], "warning");
    site.count(("leaf1", 6), LinkDowned, 9);
    let finding = site.finds_one("--since @a", "cable-missing");
    assert_eq!(finding["severity"], "critical");
    assert_says(&finding["places"], "LinkDownedCounter 9 (+9)");
}

#[test]
fn a_host_that_was_restarted_is_one_warning() {
    let site = saved(rails());
    site.count(("leaf0", 3), LinkDowned, 1);
    assert_eq!(site.finds_one("--since @a", "link-flapping")["rule"], "link-went-down");
    site.count(("leaf1", 3), LinkDowned, 2);
    let finding = site.finds_one("--since @a", "link-flapping");
    assert_eq!(finding["rule"], "host-restarted");
    assert_eq!(finding["severity"], "warning");
    assert_eq!([&finding["values"]["links"], &finding["values"]["times_down"]], [2, 2]);
    assert_says(&finding["message"], "gpu2 seems to have rebooted: its 2 links went down twice");
    site.count(("leaf1", 3), LinkDowned, 40);
    assert_eq!(site.finds("--since @a", &["link-flapping"; 2])[0]["severity"], "critical");

    // If a host has one adapter, only a reset of its counters distinguishes a reboot from a bad
    // cable.
    let site = Site::new();
    site.count(("h11", 1), XmitData, 1 << 40);
    let site = saved(site);
    site.count(("leaf1", 2), LinkDowned, 2);
    assert_eq!(site.finds_one("--since @a", "link-flapping")["rule"], "link-keeps-going-down");
    site.count(("h11", 1), XmitData, 7);
    assert_eq!(site.finds_one("--since @a", "link-flapping")["rule"], "host-restarted");
}

#[test]
fn two_bad_cables_of_a_host_are_no_restart() {
    let site = saved(rails());
    site.count(("gpu1_0", 1), SymbolErrors, 5);
    site.count(("gpu1_1", 1), SymbolErrors, 5);
    site.finds("--since @a", &["link-flapping"; 2]);
}

#[test]
fn hung_hosts_are_not_taken_for_a_switch() {
    for hung in [["gpu3_0", "gpu3_1"], ["gpu2_1", "gpu3_1"]] {
        let site = rails();
        site.hang(&hung);
        let run = site.run(&format!("check {}", site.unnamed()));
        assert!(run.status == 1 && !run.out.contains("a switch seems"), "{}", run.out);
    }
}

#[test]
fn the_settings_of_a_port_tell_what_it_leads_to() {
    for (hung, words) in [(&["gpu3_0", "gpu3_1"][..], "the hosts at"), (&["spine0"], "a switch")] {
        let site = rails();
        site.hang(hung);
        site.hook(|request, network| {
            let is_leaf = request.node.as_ref().is_some_and(|node| node.starts_with("leaf"));
            let life = if is_leaf && request.modifier() & 0xff <= 4 { 16 } else { 18 };
            match request.is::<PortInfo>() {
                true => {
                    network.answer(request).edit_as(|info: &mut PortInfo| info.set_hoq_life(life))
                }
                false => network.answer(request),
            }
        });
        assert_says(&site.finds_one(site.unnamed(), "silent-node")["message"], words);
    }
}

#[test]
fn a_switch_of_another_subnet_is_not_gone() {
    let site = rails();
    let mut plan = String::from("store,9,core,1\n");
    for host in 0..4 {
        plan += &format!(
            "store,{0},gpu{host},2\nleaf0,{0},gpu{host},1\nleaf1,{0},gpu{host},1\n",
            host + 1
        );
    }
    site.write("plan", plan);
    let run = site.run("check --plan @plan --ignore cable-extra");
    run.assert_status(2).assert_out(&["5 cables", "another subnet"]).assert_err(&["store"]);
    run.assert_out(&["local port, gpu0 mlx5_0 port 1"]);

    site.change(|network| ["leaf0", "leaf1"].map(|leaf| network.unplug((leaf, 3))));
    let finding = site.finds_one("--plan @plan --ignore cable-extra", "cable-missing");
    assert_eq!(places(&finding), ["leaf0/3 gpu2/1", "leaf1/3 gpu2/1"]);
}

#[test]
fn waiting_is_not_dropping() {
    let site = Site::new();
    site.count(("leaf1", 5), XmitWait, 3_000_000_000);
    let finding = site.finds_one("--threshold PortXmitWait=1000", "errors");
    assert_eq!(finding["rule"], "waiting-to-send");
    assert!(!finding.to_string().contains("drop"));
    site.count(("leaf1", 5), XmitDiscards, 101);
    assert_eq!(
        site.finds_one("--threshold PortXmitWait=1000", "errors")["rule"],
        "packets-dropped"
    );
}

#[test]
fn a_finding_has_its_numbers_as_numbers() {
    let site = Site::new();
    site.count(("leaf2", 5), SymbolErrors, 20);
    site.count(("spine0", 3), LinkDowned, 11);
    site.replug(("h10", 1), Cable::new(("h10", 1), ("leaf1", 1)).degraded(Speed::Edr, 4));
    let found = site.finds("", &["link-speed", "errors"]);
    let speeds = json!({ "lanes": 4, "lane_mbps": 25000, "expected_lane_mbps": 50000, "links_alike": 15, "links": 1 });
    assert_eq!((&found[0]["rule"], &found[0]["values"]), (&json!("link-slow"), &speeds));
    assert_eq!(
        found[1]["values"],
        json!({ "symbol_error_counter": 20, "threshold": 10, "links": 1 })
    );
    let counts = ["symbol_error_counter", "peer_link_downed_counter"];
    assert_eq!(counts.map(|name| &found[1]["places"][0]["values"][name]), [20, 11]);
}

#[test]
fn what_could_not_be_read_is_no_change() {
    let losses: [fn(&Request, &str) -> bool; 5] = [
        |request, node| request.is::<PortInfo>() && node == "h12",
        |request, node| {
            request.is::<PortInfo>() && node == "leaf1" && request.modifier() & 0xff == 2
        },
        |request, node| {
            request.is::<PortInfo>() && node == "leaf1" && request.modifier() & 0xff == 6
        },
        |request, _| request.is::<SmInfo>(),
        |request, _| request.is::<MlnxExtPortInfo>(),
    ];
    for is_lost in losses {
        let site = Site::new();
        site.replug(("h20", 1), Cable::new(("h20", 1), ("leaf2", 1)).speed(Speed::Fdr10));
        let site = saved(site);
        lose(&site, is_lost);
        site.run("snapshot @b").assert_ok();
        for files in ["@a @b", "@b @a"] {
            site.run(&format!("diff {files}")).assert_status(2).assert_out(&["No changes in"]);
        }
    }
    let site = saved(Site::new());
    lose(&site, |request, node| request.is::<NodeInfo>() && node == "h12");
    site.run("diff @a").assert_status(1).assert_out(&["1 node-silent"]);
}
