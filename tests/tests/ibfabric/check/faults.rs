//! Links, silent nodes, addresses and subnet managers.

use ib_mad::smp::{PortInfo, SmInfo};
use ib_tests::fake::{Answer, Cable, Fake, Node, Speed};
use ib_tests::topology;

use crate::{INIT, MASTER, STANDBY, Site, assert_says, places, tree};

#[test]
fn a_sound_fabric_has_no_findings() {
    let site = Site::new();
    site.run("snapshot @a").assert_ok();
    site.finds("--routes --plan @a --since @a", &[]);
    site.run("check").assert_ok().assert_out(&["7 switches", "28 links", "No findings."]);
}

#[test]
fn a_link_that_lost_lanes_is_one_finding_even_if_it_is_slow_too() {
    let site = Site::new();
    let cable = Cable::new(("leaf1", 2), ("h11", 1)).degraded(Speed::Sdr, 2);
    site.replug(("leaf1", 2), cable);
    let finding = site.finds_one("", "link-width");
    assert_eq!(places(&finding), ["leaf1/2 h11/1"]);
    assert_eq!(finding["found"], "2x SDR");
    assert_says(&finding["expected"], "4x");
    let command = finding["command"].as_str().unwrap();
    site.ours(command).assert_ok().assert_out(&["2X"]);
}

#[test]
fn one_lane_is_a_finding_only_if_both_ends_could_do_more() {
    let site = Site::new();
    site.change(|network| network.node("h11").device_id = 0x1017);
    site.replug(("leaf1", 2), Cable::new(("leaf1", 2), ("h11", 1)).lanes(2));
    site.finds("", &[]);
    site.replug(("leaf1", 2), Cable::new(("leaf1", 2), ("h11", 1)).lanes(1));
    site.change(|network| network.port(("leaf1", 2)).width.supported |= 2);
    site.finds("", &[]);
    site.change(|network| network.port(("h11", 1)).width.supported |= 2);
    assert_says(&site.finds_one("", "link-width"), "held narrow");
}

#[test]
fn a_link_is_slow_only_beside_links_between_the_same_models() {
    let site = Site::new();
    let cable = Cable::new(("leaf2", 1), ("h20", 1)).degraded(Speed::Edr, 4);
    site.replug(("leaf2", 1), cable);
    let finding = site.finds_one("", "link-speed");
    assert_eq!(places(&finding), ["leaf2/1 h20/1"]);
    assert_says(&finding["expected"], "HDR, as 15 of its peers have");

    site.change(|network| network.node("h20").device_id = 0x1017);
    site.finds("", &[]);
    assert_eq!(
        places(&site.run("check --json -v").assert_ok().json()["hints"][0]),
        ["leaf2/1 h20/1"]
    );
}

#[test]
fn one_new_cable_does_not_make_the_old_ones_slow() {
    let site = Site::new();
    site.replug(("leaf2", 1), Cable::new(("leaf2", 1), ("h20", 1)).speed(Speed::Ndr));
    site.finds("", &[]);
}

#[test]
fn a_slow_cable_from_a_switch_to_itself_is_no_finding() {
    let site = Site::new();
    let cable = Cable::new(("leaf2", 8), ("leaf2", 9)).degraded(Speed::Fdr, 4);
    site.change(|network| network.plug(&cable));
    site.finds("--routes", &[]);
}

#[test]
fn a_switch_whose_links_are_all_slow_is_one_finding() {
    let site = Site::new();
    for leaf in 0..4 {
        let cable = Cable::new(("spine1", leaf + 1), (&format!("leaf{leaf}"), 6));
        site.replug(("spine1", leaf + 1), cable.degraded(Speed::Fdr, 4));
    }
    assert_says(&site.finds_one("", "link-speed")["message"], "spine1 runs at 4x FDR on 4 links");
}

#[test]
fn a_link_that_is_not_active_costs_no_timeout() {
    let site = Site::new();
    site.change(|network| [("h21", 1), ("leaf2", 2)].map(|end| network.port(end).state = INIT));
    let finding = site.finds_one("--routes", "port-not-active");
    assert_eq!(places(&finding), ["leaf2/2 h21/1"]);
    assert_eq!(finding["found"], "Initialize");
    assert_eq!(site.run("check").wire.timeouts, 0);
}

#[test]
fn hung_hosts_are_a_finding_each() {
    let site = Site::new();
    site.hang(&["h13", "h23", "h21"]);
    let found = site.finds(site.unnamed(), &["silent-node"; 3]);
    assert_eq!(
        found.iter().flat_map(places).collect::<Vec<_>>(),
        ["leaf1/4", "leaf2/2", "leaf2/4"]
    );
}

#[test]
fn a_hung_switch_is_one_finding_beside_a_hung_host() {
    for (switch, links) in [("spine2", 4), ("leaf3", 3)] {
        let site = Site::new();
        site.hang(&[switch, "h11"]);
        for (options, host) in [("--routes", "leaf1/2 h11/1"), (site.unnamed(), "leaf1/2")] {
            let found = site.finds(options, &["silent-node"; 2]);
            assert_eq!(places(&found[0]).len(), links, "{switch}");
            assert_eq!(places(&found[1]), [host]);
        }
    }
}

#[test]
fn a_hung_switch_of_a_ring_is_one_finding() {
    for switches in [5, 6] {
        let site = Site::of(Fake::from_topology(&topology::ring(switches, 2)));
        site.hang(&["ring0002"]);
        assert_eq!(places(&site.finds_one(site.unnamed(), "silent-node")).len(), 2);
    }
}

#[test]
fn a_plan_names_hung_switches_and_misses_nothing_behind_them() {
    let site = Site::new();
    site.run("snapshot @a").assert_ok();
    site.hang(&["leaf2", "leaf3"]);
    for option in ["--plan @a", "--since @a"] {
        let found = site.finds(option, &["silent-node"; 2]);
        assert_eq!(found[0]["message"], "leaf2 does not answer on 3 links");
        assert_eq!(places(&found[1])[0], "spine0/4 leaf3/5");
    }
    site.run("check --ignore silent-node").assert_status(2);
}

#[test]
fn a_node_that_gives_no_port_is_silent() {
    let site = Site::new();
    site.hook(|request, network| match request.node.as_deref() {
        Some("h12") if request.is::<PortInfo>() => Answer::none(),
        _ => network.answer(request),
    });
    assert_eq!(places(&site.finds_one("", "silent-node")), ["h12/1 leaf1/3"]);
}

#[test]
fn nodes_with_one_guid_are_found_by_their_cables() {
    let site = Site::new();
    site.change(|network| network.node("h32").guid = network.node("h11").guid);
    let finding = site.finds_one("", "duplicate-guid");
    assert_eq!(places(&finding), ["h11/1 leaf1/2", "h32/1 leaf3/3"]);

    let site = Site::new();
    site.change(|network| network.node("leaf3").guid = network.node("leaf1").guid);
    assert_says(&site.finds_one("", "duplicate-guid")["message"], "2 nodes share the GUID");
}

#[test]
fn a_lid_within_another_ports_range_is_a_duplicate() {
    let (mut nodes, cables) = tree();
    nodes[1] = nodes[1].clone().lid(100).lmc(2);
    let site = Site::of(Fake::new(nodes, cables));
    site.finds("--routes", &[]);
    site.change(|network| network.port(("h30", 1)).lid = 102);
    let finding = site.finds_one("--routes", "duplicate-lid");
    assert_eq!(places(&finding), ["h01/1 leaf0/2", "h30/1 leaf3/1"]);
    assert_eq!(finding["found"], "2 ports with LID 102");
}

#[test]
fn a_subnet_that_was_never_configured_is_one_finding() {
    let (nodes, cables) = tree();
    let site = Site::of(Fake::without_sm(nodes, cables));
    assert_eq!(places(&site.finds_one("--routes", "no-sm")).len(), 28);
}

#[test]
fn ignoring_a_missing_master_hides_no_inactive_link() {
    let site = Site::new();
    site.change(|network| network.node("h00").sm_state = None);
    site.finds("--ignore no-sm", &[]);
    site.change(|network| [("h21", 1), ("leaf2", 2)].map(|end| network.port(end).state = INIT));
    site.finds("", &["no-sm"]);
    assert_eq!(places(&site.finds_one("--ignore no-sm", "port-not-active")), ["leaf2/2 h21/1"]);
}

#[test]
fn a_master_that_is_gone_stands_by_or_hangs_is_no_master() {
    let site = Site::new();
    site.change(|network| network.node("h00").sm_state = None);
    assert_says(&site.finds_one("", "no-sm"), "the last master ran here");
    site.change(|network| network.node("h00").sm_state = Some(STANDBY));
    assert_says(&site.finds_one("", "no-sm"), "Standby");
    site.change(|network| network.node("h00").sm_state = Some(MASTER));
    site.hook(|request, network| match request.is::<SmInfo>() {
        true => Answer::none(),
        false => network.answer(request),
    });
    assert_says(&site.finds_one("", "no-sm"), "does not answer");
}

#[test]
fn a_second_master_is_a_finding_and_a_standby_is_none() {
    let site = Site::new();
    site.change(|network| network.node("spine1").sm_state = Some(STANDBY));
    site.finds("", &[]);
    site.change(|network| network.node("spine1").sm_state = Some(MASTER));
    assert_eq!(places(&site.finds_one("", "multiple-masters")), ["h00/1 leaf0/1", "spine1/0"]);
}

#[test]
fn what_cannot_be_checked_is_never_a_success() {
    let alone = Site::of(Fake::without_sm([Node::adapter("me", 1)], []));
    alone.run("check").assert_status(2).assert_err(&["local port is Polling"]);

    let site = Site::new();
    site.run("snapshot @a").assert_ok();
    site.run("check --from @a --routes").assert_status(2).assert_err(&["--routes"]);
    site.hook(|request, network| match request.node.as_deref() {
        Some("leaf2") if request.class() == 4 => Answer::none(),
        _ => network.answer(request),
    });
    let run = site.run("check");
    run.assert_status(2).assert_out(&["NOT CHECKED: the counters of 1 node"]);
    run.assert_err(&["leaf2", "timed out"]);
    assert_eq!(site.run("check --json").json()["healthy"], false);
    site.run("snapshot --strict @b").assert_status(2);
    site.run("check --from @b").assert_status(2).assert_err(&["leaf2", "timed out"]);
}
