//! Broken routes and credit loops.

use ib_mad::health::{Checks, Kind, Severity, check};
use ib_mad::routing::End;
use ib_mad::snapshot::Options;
use ib_tests::{Fabric, topology};

use crate::{Site, assert_says, findings, places};

const NO_PORT: u8 = 255;

fn route(site: &Site, switch: &str, to: &str, port: u8) {
    site.change(|network| {
        let lid = network.port((to, 1)).lid;
        network.node(switch).unicast[usize::from(lid)] = port;
    });
}

#[test]
fn each_way_of_breaking_is_named() {
    for (port, place, why) in [
        (NO_PORT, "leaf1", "has no entry for LID"),
        (9, "leaf1/9", "is Down"),
        (77, "leaf1", "to port 77, which it does not have"),
        (2, "leaf1/2 h11/1", "to the wrong node"),
    ] {
        let site = Site::new();
        route(&site, "leaf1", "h32", port);
        site.finds("--quick", &[]);
        let finding = site.finds_one("--routes", "route-broken");
        assert_eq!(places(&finding), [place]);
        assert_says(&finding["message"], why);
        assert_says(&finding["message"], "(h32 mlx5_0)");
        assert_says(&finding["message"], "this breaks 4 routes between hosts");
        assert_eq!(finding["severity"], "critical");
    }
}

#[test]
fn a_forwarding_loop_is_no_credit_loop() {
    let site = Site::new();
    route(&site, "leaf1", "h32", 7);
    route(&site, "spine2", "h32", 2);
    assert_says(&site.finds_one("--routes", "route-broken"), "round in a loop");
}

#[test]
fn an_unrouted_host_and_an_empty_table_are_one_finding_each() {
    let site = Site::new();
    for switch in ["leaf0", "leaf1", "leaf2", "leaf3", "spine0", "spine1", "spine2"] {
        route(&site, switch, "h32", NO_PORT);
    }
    assert_says(&site.finds_one("--routes", "route-broken")["message"], "breaks 15 routes");

    let site = Site::new();
    site.change(|network| network.node("leaf2").unicast.fill(NO_PORT));
    assert_eq!(places(&site.finds_one("--routes", "route-broken")), ["leaf2"]);
}

#[test]
fn a_missing_route_between_switches_is_a_hint() {
    let site = Site::new();
    site.change(|network| {
        let lid = network.port(("spine1", 0)).lid;
        network.node("spine2").unicast[usize::from(lid)] = NO_PORT;
    });
    let json = site.run("check --routes --json -v").assert_ok().json();
    assert_eq!(json["hints"][0]["kind"], "route-broken");
}

#[test]
fn as_many_routes_are_broken_as_a_walk_of_each_pair_finds() {
    let mut random = fastrand::Rng::with_seed(6);
    let (mut options, mut checks) = (Options::default(), Checks::default());
    (options.tables, checks.routes) = (true, true);
    let mut all_broken = 0;
    for _ in 0..20 {
        let site = Site::new();
        site.change(|network| {
            let entries = network.nodes.iter_mut().flat_map(|node| &mut node.unicast);
            for entry in entries {
                if random.u8(..) < 20 {
                    *entry = random.u8(..12);
                }
            }
        });
        let snapshot = site.client().snapshot(&options).unwrap();
        let tables = snapshot.tables.as_ref().unwrap();
        let hosts = snapshot.fabric.end_ports().filter(|port| !port.node().is_switch());
        let walks = hosts
            .clone()
            .flat_map(|from| hosts.clone().map(move |to| tables.walk(from, to.lid().unwrap())));
        let walked = walks.filter(|walk| walk.end != End::Arrived).count();

        let found = check(&snapshot, &checks).findings.into_iter();
        let found = found.filter(|finding| {
            (finding.kind, finding.severity) == (Kind::RouteBroken, Severity::Critical)
        });
        let counts = found.map(|finding| finding.values["routes"] as usize);
        assert_eq!(counts.sum::<usize>(), walked);
        all_broken += walked;
    }
    assert!(all_broken > 0, "the damage broke no route");
}

#[test]
fn minhop_makes_a_credit_loop_on_a_ring_and_updn_makes_none() {
    let ring = Fabric::without_sm(&topology::ring(6, 2));
    ring.start_sm(&["-R", "minhop"]);
    let found = findings(&ring.ours("ibfabric check --routes --json"), &["credit-loop"]);
    let cycle = found[0]["places"].as_array().unwrap();
    assert_eq!(cycle.len(), 6);
    for (link, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
        assert_eq!(link["peer"]["name"], next["end"]["name"]);
    }

    let root = cycle[0]["end"]["node_guid"].as_str().unwrap();
    let roots = ring.write("roots", format!("{root}\n"));
    ring.start_sm(&["-R", "updn", "-a", roots.to_str().unwrap()]);
    assert!(ring.read("opensm.log").contains("updn tables configured"));
    findings(&ring.ours("ibfabric check --routes --json"), &[]);
}

#[test]
fn minhop_makes_no_credit_loop_on_a_fat_tree() {
    let tree = Fabric::start(&topology::fat_tree(96));
    findings(&tree.ours("ibfabric check --routes --json"), &[]);
}
