//! Discovery on fabrics that are odd, slow or lying.

mod overlap;
mod unstable;
mod watcher;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use ib_mad::fabric::{Fabric, FaultKind, Scan};
use ib_mad::link::Speed;
use ib_mad::smp::{NodeInfo, PortInfo};
use ib_mad::vendor::MlnxExtPortInfo;
use ib_mad::{Guid, Lid, Route, phy};
use ib_tests::fake::{Answer, Cable, Fake, Node, Request};
use ib_tests::topology;

type End = (String, u8);
type Ends = [End; 2];

fn ends(a: (String, u8), b: (String, u8)) -> Ends {
    if a < b { [a, b] } else { [b, a] }
}

fn cables(fabric: &Fabric) -> BTreeSet<Ends> {
    let end = |port: ib_mad::fabric::Port<'_>| (port.node().to_string(), port.number());
    fabric.cables().map(|(a, b)| ends(end(a), end(b))).collect()
}

fn names(fabric: &Fabric) -> Vec<String> {
    fabric.nodes().map(|node| node.to_string()).collect()
}

/// All that a program can see of a fabric, but for the count of requests.
fn everything(fabric: &Fabric) -> String {
    let ports = fabric
        .ports()
        .map(|p| format!("{:?}", (p.id(), p.node().info(), p.route(), p.info(), p.peer())));
    format!("{:?}{:?}", ports.collect::<Vec<_>>(), fabric.faults())
}

fn faults(fabric: &Fabric) -> Vec<(String, Option<u8>, FaultKind)> {
    let name = |id| fabric.node(id).unwrap().to_string();
    fabric.faults().iter().map(|fault| (name(fault.node), fault.port, fault.kind)).collect()
}

fn scan(fake: &Fake, change: impl FnOnce(&mut Scan)) -> Fabric {
    let mut scan = Scan::default();
    change(&mut scan);
    fake.client().scan(scan).unwrap()
}

fn discover(fake: &Fake) -> Fabric {
    scan(fake, |_| {})
}

/// A connected fabric with parallel links, self-links and hosts of two ports, and its cables.
fn tangle(rng: &mut fastrand::Rng) -> (Fake, BTreeSet<Ends>) {
    let switches = rng.usize(1..10);
    let mut free: Vec<Vec<u8>> = (0..switches).map(|_| (1..=36).collect()).collect();
    free.iter_mut().for_each(|ports| rng.shuffle(ports));
    let mut port = |switch: usize| free[switch].pop().map(|port| (format!("s{switch}"), port));
    let mut nodes = Vec::new();
    let mut pairs: Vec<_> =
        (1..switches).map(|switch| (port(switch), port(rng.usize(..switch)))).collect();
    for host in 0..rng.usize(1..12) {
        nodes.push(Node::adapter(&format!("h{host}"), 2));
        pairs.extend(
            (1..=rng.u8(1..=2))
                .map(|n| (Some((format!("h{host}"), n)), port(rng.usize(..switches)))),
        );
    }
    pairs.extend(
        (0..rng.usize(..30)).map(|_| (port(rng.usize(..switches)), port(rng.usize(..switches)))),
    );
    nodes.extend((0..switches).map(|switch| Node::switch(&format!("s{switch}"), 36)));
    let all: BTreeSet<Ends> = pairs.into_iter().filter_map(|(a, b)| Some(ends(a?, b?))).collect();
    (Fake::new(nodes, all.iter().map(|[a, b]| Cable::new((&a.0, a.1), (&b.0, b.1)))), all)
}

/// Loses some tries of each request, but never all of them, and delays the other replies.
fn unsettle(fake: &Fake, seed: u64) {
    let (mut rng, mut lost) = (fastrand::Rng::with_seed(seed), HashMap::new());
    fake.hook(move |request, network| {
        let lost: &mut u8 = lost.entry(request.mad[12..16].to_vec()).or_default();
        if *lost < 3 && rng.u8(..10) == 0 {
            *lost += 1;
            return Answer::none();
        }
        network.answer(request).delay(Duration::from_micros(rng.u64(..30_000)))
    });
}

#[test]
fn any_cabling_is_found_and_timing_changes_nothing() {
    for seed in 0..40 {
        let (fake, expected) = tangle(&mut fastrand::Rng::with_seed(seed));
        let calm = discover(&fake);
        assert_eq!((cables(&calm), calm.faults()), (expected, &[][..]), "seed {seed}");
        unsettle(&fake, seed);
        assert_eq!(everything(&discover(&fake)), everything(&calm), "seed {seed}");
        assert!(!fake.take_requests().iter().any(Request::is_set));
    }
}

#[test]
fn every_route_leads_to_its_port() {
    let fake = Fake::lab();
    let fabric = discover(&fake);
    for port in fabric.end_ports() {
        let info: NodeInfo = fake.client().get(port.route().unwrap(), 0).unwrap();
        assert_eq!(info.port_guid(), port.guid(), "{port}");
        assert_eq!(fabric.port_by_guid(port.guid()).unwrap().id(), port.id());
    }
}

#[test]
fn hosts_back_to_back_need_no_switch_and_no_manager() {
    let fake = Fake::without_sm(
        [Node::adapter("a", 1), Node::router("b", 2)],
        [Cable::new(("a", 1), ("b", 2))],
    );
    let fabric = discover(&fake);
    assert_eq!(cables(&fabric), [ends(("a".into(), 1), ("b".into(), 2))].into());
    assert!(fabric.ports().all(|port| port.lid().is_none()));
}

#[test]
fn every_lid_of_a_port_finds_it() {
    let nodes = [Node::adapter("a", 1), Node::adapter("b", 1).lid(8).lmc(2)];
    let fabric = discover(&Fake::new(nodes, [Cable::new(("a", 1), ("b", 1))]));
    let owners =
        [7, 8, 11, 12].map(|lid| fabric.port_by_lid(Lid(lid)).map(|port| port.node().to_string()));
    assert_eq!(owners, [None, Some("b".into()), Some("b".into()), None]);
}

#[test]
fn fdr10_is_known_from_either_end_and_asked_only_of_capable_devices() {
    let fake = Fake::lab();
    fake.change(|network| network.node("login01").device_id = 0x7322);
    assert_eq!(discover(&fake).origin().speed(), Some(Speed::Fdr10));
    let asked: BTreeSet<_> = fake
        .take_requests()
        .into_iter()
        .filter(Request::is::<MlnxExtPortInfo>)
        .flat_map(|r| r.node)
        .collect();
    assert!(
        asked.contains("leaf1") && !asked.contains("login01") && !asked.contains("qdr02"),
        "{asked:?}"
    );
    assert_eq!(
        scan(&fake, |scan| scan.mlnx_ext_port_info = false).origin().speed(),
        Some(Speed::Qdr)
    );
}

#[test]
fn a_slow_node_is_found_and_a_silent_one_is_placed() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.node.as_deref() {
        Some("gpu04") => network.answer(request).delay(Duration::from_millis(3500)),
        Some("qdr02") => Answer::none(),
        _ => network.answer(request),
    });
    let fabric = discover(&fake);
    assert!(names(&fabric).contains(&"gpu04 mlx5_0".into()));
    assert_eq!(faults(&fabric), [("leaf1".into(), Some(2), FaultKind::SilentPeer)]);
}

#[test]
fn a_switch_that_hangs_while_it_is_read_is_one_fault() {
    let fake = Fake::from_topology(&topology::fat_tree(64));
    fake.hook(|request, network| match request.node.as_deref() {
        Some("spine0003") if request.is::<PortInfo>() => Answer::none(),
        _ => network.answer(request),
    });
    let fabric = discover(&fake);
    assert_eq!(faults(&fabric), [("spine0003".into(), None, FaultKind::Unread)]);
    assert_eq!(fabric.cables().count(), 128);
    assert!(fake.elapsed() < Duration::from_secs(10));
}

#[test]
fn the_hop_limit_is_met_from_both_sides_of_a_ring() {
    let whole = Fake::from_topology(&topology::ring(120, 1));
    unsettle(&whole, 1);
    let fabric = discover(&whole);
    assert_eq!((fabric.nodes().len(), fabric.faults()), (240, &[][..]));

    let fabric = discover(&Fake::from_topology(&topology::ring(130, 1)));
    assert_eq!(fabric.switches().count(), 125);
    assert_eq!(
        Vec::from_iter(fabric.faults().iter().map(|fault| fault.kind)),
        [FaultKind::HopLimit; 4]
    );
}

#[test]
fn a_partial_scan_starts_anywhere() {
    let fake = Fake::lab();
    let around =
        |from: Route| names(&scan(&fake, |scan| (scan.from, scan.max_hops) = (from, Some(1))));
    let path = |text: &str| Route::Directed(text.parse().unwrap());
    assert_eq!(around(path("0,1,7")), ["spine1", "leaf1", "leaf2", "router06"]);
    assert_eq!(around(Route::Lid(Lid(12))), around(path("0,1,7")));
    assert_eq!(around(path("0,1,7,3,1")), ["gpu04 mlx5_0", "leaf2"]);
    let from_a_host = scan(&fake, |scan| scan.from = path("0,1,7,3,1"));
    assert_eq!(cables(&from_a_host), cables(&discover(&fake)));
}

#[test]
fn nodes_that_share_a_guid_are_told_apart() {
    for seed in 0..8 {
        let fake = Fake::from_topology(&topology::fat_tree(96));
        let expected = cables(&discover(&fake));
        fake.change(|network| {
            network.node("leaf0002").guid = network.node("leaf0001").guid;
            network.node("gpu00090").guid = network.node("gpu00003").guid;
        });
        unsettle(&fake, seed);
        let fabric = discover(&fake);
        assert_eq!(cables(&fabric), expected, "seed {seed}");
        let duplicate = |name: &str| (name.to_owned(), None, FaultKind::DuplicateGuid);
        assert_eq!(faults(&fabric), [duplicate("leaf0002"), duplicate("gpu00090 mlx5_0")]);
    }
}

#[test]
fn one_guid_everywhere_ends_with_a_report() {
    let fake = Fake::from_topology(&topology::fat_tree(96));
    fake.hook(|request, network| match request.is::<NodeInfo>() {
        true => network.answer(request).edit_as(|info: &mut NodeInfo| info.set_node_guid(Guid(7))),
        false => network.answer(request),
    });
    let fabric = discover(&fake);
    assert!(fabric.faults().iter().any(|fault| fault.kind == FaultKind::DuplicateGuid));
    assert!(fabric.requests() < 20_000, "{}", fabric.requests());
}

#[test]
fn endless_new_guids_end_at_the_size_limit() {
    let (fake, mut guid) = (Fake::from_topology(&topology::fat_tree(64)), 0);
    fake.hook(move |request, network| {
        guid += 1;
        match request.is::<NodeInfo>() {
            true => network
                .answer(request)
                .edit_as(|info: &mut NodeInfo| info.set_node_guid(Guid(guid))),
            false => network.answer(request),
        }
    });
    let fabric = scan(&fake, |scan| scan.max_ports = 5000);
    assert!((5000..5065).contains(&fabric.ports().count()));
    assert_eq!(
        Vec::from_iter(fabric.faults().iter().map(|fault| fault.kind)),
        [FaultKind::SizeLimit]
    );
}

#[test]
fn wrong_port_numbers_hide_nothing_else() {
    let fake = Fake::lab();
    fake.hook(|request, network| match (request.node.as_deref(), request.is::<NodeInfo>()) {
        (Some("gpu04"), true) => {
            network.answer(request).edit_as(|i: &mut NodeInfo| i.set_local_port_num(200))
        }
        (Some("spine1"), true) => {
            network.answer(request).edit_as(|i: &mut NodeInfo| i.set_num_ports(255))
        }
        _ => network.answer(request),
    });
    let fabric = discover(&fake);
    let expected =
        [("spine1".into(), None, FaultKind::Unread), ("leaf2".into(), Some(1), FaultKind::BadPeer)];
    assert_eq!((fabric.nodes().len(), faults(&fabric)), (8, expected.into()));
}

#[test]
fn no_reply_makes_discovery_panic() {
    let mut cables = 0;
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (fake, _) = tangle(&mut rng);
        fake.hook(move |request, network| {
            network.answer(request).edit(|data| {
                if rng.u8(..4) == 0 {
                    data[rng.choice([2, 3, 19, 33, 36]).unwrap()] =
                        if rng.bool() { rng.u8(..4) } else { rng.u8(..) };
                }
            })
        });
        let mut limited = Scan::default();
        limited.max_ports = 600;
        let Ok(fabric) = fake.client().scan(limited) else {
            continue;
        };
        for port in fabric.ports() {
            assert!(
                port.peer().is_none_or(|peer| peer.peer().unwrap().id() == port.id()),
                "seed {seed}"
            );
        }
        cables += fabric.cables().count();
    }
    assert!(cables > 200, "too few discoveries got anywhere: {cables}");
}

#[test]
fn a_device_that_goes_away_is_an_error() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.node.as_deref() {
        Some("spine1") => Answer::device_removed(),
        _ => network.answer(request),
    });
    assert!(fake.client().discover().unwrap_err().failure().is_none());
}

#[test]
fn parallel_cables_on_ports_far_apart_overrun_no_switch() {
    let fabric = ib_tests::Fabric::without_sm(&topology::interleaved(18, 9, 2));
    let run = fabric.virtual_clock().ours("ibswitches");
    assert_eq!((run.assert_ok().out.lines().count(), run.wire.overruns), (27, 0));
}

#[test]
fn only_a_router_at_an_inner_port_is_left_out_of_the_physical_layer() {
    let routers = ["cabled", "inner"].map(|name| Node::router(name, 1));
    let nodes = [Node::adapter("me", 1), Node::switch("leaf", 8)].into_iter().chain(routers);
    let cables = [("me", 1), ("cabled", 2), ("inner", 8)];
    let fake = Fake::new(nodes, cables.map(|(name, port)| Cable::new((name, 1), ("leaf", port))));
    let fabric = discover(&fake);
    let readings = fake.client().run(phy::Sweep::new(&fabric, phy::Detail::Brief)).unwrap();
    let leaf = fabric.switches().next().unwrap().id();
    assert_eq!([2, 8].map(|port| readings.port(leaf.port(port)).is_some()), [true, false]);
}
