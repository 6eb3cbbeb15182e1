//! Fabrics that are uneven by design give no findings, but real faults in them do.

use ib_mad::Class;
use ib_tests::fake::Counter::{LinkDowned, SymbolErrors, XmitData};
use ib_tests::fake::{Answer, Cable, Fake, Node, Speed};

use crate::{STANDBY, Site, assert_says, harmed, places, rails, saved, tree};

fn describe(site: &Site, node: &str, description: &str) {
    site.change(|network| network.node(node).description = description.into());
}

fn host_links() -> impl Iterator<Item = (String, String, u8)> {
    (0..16).map(|at| (format!("h{}{}", at / 4, at % 4), format!("leaf{}", at / 4), at % 4 + 1))
}

#[test]
fn hosts_that_are_all_slower_are_a_design_unless_they_run_at_sdr() {
    for (speed, findings) in [(Speed::Edr, 0), (Speed::Sdr, 4)] {
        let site = Site::new();
        for (host, leaf, port) in host_links().skip(12) {
            describe(&site, &host, &format!("store{port} mlx5_0"));
            site.replug((&host, 1), Cable::new((&host, 1), (&leaf, port)).degraded(speed, 4));
        }
        site.finds("", &vec!["link-speed"; findings]);
    }
}

#[test]
fn links_are_compared_by_what_they_carry() {
    let site = Site::new();
    for (index, (host, leaf, port)) in host_links().enumerate() {
        let cable = Cable::new((&host, 1), (&leaf, port));
        site.replug((&host, 1), if index < 13 { cable.lanes(2) } else { cable.speed(Speed::Edr) });
    }
    site.finds("", &[]);
}

#[test]
fn one_link_with_half_the_lanes_of_its_peers_is_narrow() {
    let site = Site::new();
    site.replug(("h11", 1), Cable::new(("h11", 1), ("leaf1", 2)).lanes(2));
    let message = "h11 mlx5_0 runs at 2x HDR on its link to leaf1 port 2; it should run at 4x, as 15 \
                   of its peers have";
    assert_eq!(site.finds_one("", "link-width")["message"], message);
}

#[test]
fn reboots_are_no_fault_but_a_link_that_went_down_more_often_is() {
    let site = rails();
    for (leaf, port) in
        ["leaf0", "leaf1"].into_iter().flat_map(|leaf| (1..=4).map(move |own| (leaf, own)))
    {
        site.count((leaf, port), LinkDowned, 11);
    }
    site.finds("", &[]);
    site.count(("leaf1", 3), LinkDowned, 60);
    assert_eq!(places(&site.finds_one("", "errors")), ["leaf1/3 gpu2/1"]);
}

#[test]
fn errors_that_do_not_rise_slow_nobody() {
    let site = Site::new();
    site.count(("leaf1", 5), SymbolErrors, 11);
    assert_eq!(harmed(&site.finds_one("", "errors")), ["", "h10 h11 h12 h13"]);
    assert_eq!(harmed(&site.finds_one("--watch 2", "errors")), ["", ""]);
}

#[test]
fn a_port_that_has_counted_traffic_has_had_a_link() {
    let site = Site::new();
    site.change(|network| network.unplug(("leaf1", 2)));
    site.finds("", &[]);
    site.count(("leaf1", 2), XmitData, 72);
    let finding = site.finds_one("", "cable-missing");
    assert_eq!(finding["message"], "leaf1 port 2 has lost its link, and is Polling");
    assert_eq!(finding["source"], "port");
    assert!(!finding["advice"].to_string().contains("enable"));
    site.ours("ibportstate leaf1 2 disable").assert_ok();
    assert_says(&site.finds_one("", "cable-missing")["advice"], "`ibportstate enable`");
}

#[test]
fn a_spine_is_blamed_however_many_leaves_it_has_lost_and_whatever_hosts_it_has() {
    for (lost, has_host) in [(3, false), (6, false), (7, false), (3, true), (7, true)] {
        let (mut nodes, mut cables) = (Vec::new(), Vec::new());
        for leaf in 0..8 {
            let name = format!("leaf{leaf}");
            for (host, port) in [1, 2].map(|port| (format!("gpu{leaf}{port}"), port)) {
                nodes.push(Node::adapter(&host, 1));
                cables.push(Cable::new((&host, 1), (&name, port)));
            }
            nodes.push(Node::switch(&name, 8));
            for spine in u8::from(leaf >= 8 - lost)..4 {
                cables.push(Cable::new((&name, 5 + spine), (&format!("spine{spine}"), 1 + leaf)));
            }
        }
        nodes.extend((0..4).map(|spine| Node::switch(&format!("spine{spine}"), 10)));
        if has_host {
            nodes.push(Node::adapter("ufm", 1));
            cables.push(Cable::new(("ufm", 1), ("spine0", 10)));
        }
        let finding = Site::of(Fake::new(nodes, cables)).finds_one("", "uplinks-uneven");
        assert!(finding["message"].as_str().unwrap().starts_with("spine0 "), "{finding}");
        assert_eq!(places(&finding).len(), usize::from(lost));
    }
}

#[test]
fn an_adapter_lacks_a_port_that_its_peers_have() {
    let mut nodes = vec![Node::adapter("me", 1)];
    let mut cables = vec![Cable::new(("me", 1), ("leaf1", 7))];
    for host in 1..=4 {
        let name = format!("store{host} mlx4_0");
        nodes.push(Node::adapter(&name, 2));
        cables.extend([1, 2].map(|port| Cable::new((&name, port), (&format!("leaf{port}"), host))));
    }
    nodes.extend([Node::switch("leaf1", 8), Node::switch("leaf2", 8)]);
    cables.push(Cable::new(("leaf1", 8), ("leaf2", 8)));
    let site = Site::of(Fake::new(nodes, cables));
    site.finds("", &[]);
    site.change(|network| network.unplug(("leaf2", 3)));
    assert_eq!(places(&site.finds_one("", "adapter-missing")), ["store3/2 leaf2/3"]);
}

#[test]
fn a_small_mtu_between_switches_is_found_although_both_ends_agree() {
    let site = Site::new();
    site.change(|network| {
        for (leaf, spine) in (0..4).flat_map(|leaf| (0..3).map(move |spine| (leaf, spine))) {
            network.port((&format!("leaf{leaf}"), 5 + spine)).mtu = 1;
            network.port((&format!("spine{spine}"), 1 + leaf)).mtu = 1;
        }
    });
    assert_says(&site.finds_one("", "config-mismatch")["message"], "have an MTU of 256");
}

#[test]
fn a_master_whose_sa_answers_nothing_is_critical() {
    let site = Site::new();
    site.hook(|request, network| match request.class() == Class::SUBN_ADM.0 {
        true => Answer::none(),
        false => network.answer(request),
    });
    assert_eq!(site.finds_one("", "no-sm")["rule"], "sa-silent");
    assert_eq!(saved(site).finds_one("--from @a", "no-sm")["rule"], "sa-silent");
}

#[test]
fn a_standby_that_the_plan_has_is_missed() {
    let site = Site::new();
    site.change(|network| network.node("h30").sm_state = Some(STANDBY));
    let site = saved(site);
    site.change(|network| network.node("h30").sm_state = None);
    assert_says(
        &site.finds_one("--plan @a", "sm-changed")["message"],
        "on h30 mlx5_0 no longer runs",
    );
}

#[test]
fn a_host_is_one_host_however_its_adapters_spell_it() {
    for spelling in ["gpu2.lab mlx5_1", "GPU2 mlx5_1", "gpu2.lab.example.org mlx5_1"] {
        let site = rails();
        describe(&site, "gpu2_1", spelling);
        site.finds("", &[]);
        site.count(("gpu2_1", 1), SymbolErrors, 99);
        assert_eq!(harmed(&site.finds_one("--hosts gpu2", "errors")), ["", "gpu2"], "{spelling}");
    }
}

#[test]
fn a_remark_in_a_mapped_name_does_not_lose_the_host() {
    for name in ["h11 ConnectX6", "h11 (rack 4)"] {
        let site = Site::new();
        let guid = site.change(|network| network.node("h11").guid);
        site.write("map", format!("{guid:#x} \"{name}\""));
        site.count(("h11", 1), SymbolErrors, 99);
        assert_eq!(harmed(&site.finds_one("--node-name-map @map", "errors")), ["", "h11"]);
    }
}

#[test]
fn a_description_that_is_no_host_name_stands_in_no_host_list() {
    for description in ["gpu[000-999] mlx5_0", "a;id mlx5_0", "$(id) mlx5_0", "-h mlx5_0", "a,b"] {
        let site = Site::new();
        describe(&site, "h11", description);
        let guid = format!("{:#018x}", site.change(|network| network.node("h11").guid));
        site.count(("h11", 1), SymbolErrors, 99);
        assert_eq!(harmed(&site.finds_one("", "errors")), ["", &guid], "{description}");
        let site = saved(site);
        site.change(|network| network.unplug(("h11", 1)));
        assert_eq!(harmed(&site.finds_one("--plan @a", "cable-missing")), [&guid, ""]);
    }
}

#[test]
fn a_switch_goes_by_its_short_name_or_with_its_guid_if_that_is_shared() {
    let (mut nodes, cables) = tree();
    for node in &mut nodes {
        if node.name.starts_with("leaf") {
            node.description = format!("MF0;{}:MQM9701/U1", node.name).into();
        } else if node.name.starts_with("spine") {
            node.description = "Quantum Mellanox Technologies".into();
        }
    }
    let site = Site::of(Fake::new(nodes, cables));
    let guid = site.change(|network| network.node("spine0").guid);
    site.count(("leaf1", 5), SymbolErrors, 99);
    let spine = format!("Quantum Mellanox Technologies ({guid:#018x})");
    let finding = site.finds_one("", "errors");
    assert_says(
        &finding["message"],
        &format!("leaf1 port 5 has counted errors on its link to {spine}"),
    );
    assert_eq!(finding["places"][0]["end"]["name"], "MF0;leaf1:MQM9701/U1");
    let run = site.run("top --once --all");
    assert!(run.out.contains("leaf1/5") && !run.out.contains("MF0;"), "{run}");
}

#[test]
fn a_link_that_is_missing_is_told_in_a_plain_sentence() {
    let site = saved(Site::new());
    site.change(|network| network.unplug(("h11", 1)));
    for (option, verb) in [("--since @a", "has lost"), ("--plan @a", "lacks")] {
        let start = format!("h11 {verb} the link leaf1 port 2 <-> h11 mlx5_0 port 1: ");
        assert_says(&site.finds_one(option, "cable-missing")["message"], &start);
    }
}
