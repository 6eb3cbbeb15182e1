//! Following a fabric over time.

use std::time::Duration;

use ib_mad::fabric::Scan;
use ib_mad::pma::{Counter, Movement};
use ib_mad::smp::{NodeInfo, PortInfo};
use ib_mad::snapshot::{Options, Snapshot};
use ib_mad::watch::{Reason, Round, SignKind, Watcher};
use ib_mad::{Lid, Route};
use ib_tests::fake::{self, Answer, Cable, Fake, Network, Node, Request};
use ib_tests::topology;

use super::{everything, tangle, unsettle};

fn round(fake: &Fake, watcher: &mut Watcher) -> Round {
    fake.client().watch(watcher).unwrap()
}

fn sign(round: &Round) -> Option<SignKind> {
    match &round.discovery {
        Some(Reason::Changed(sign)) => Some(sign.kind),
        Some(reason) => panic!("a discovery with no sign: {reason}"),
        None => None,
    }
}

/// Asserts that a round shows what a new snapshot does.
#[track_caller]
fn assert_is_current(fake: &Fake, round: &Round, case: impl std::fmt::Debug) {
    let view = |snapshot: &Snapshot| {
        let names: Vec<_> = snapshot.fabric.nodes().map(|node| node.to_string()).collect();
        let (fabric, ports) = (everything(&snapshot.fabric), &snapshot.counters.ports);
        format!("{names:?} {fabric} {ports:?} {:?} {:?}", snapshot.managers, snapshot.gaps)
    };
    let fresh = fake.client().snapshot(&Options::default()).unwrap();
    assert!(view(&round.snapshot) == view(&fresh), "{case:?}");
}

fn swap(network: &mut Network, [a, b]: [fake::End; 2], [c, d]: [fake::End; 2]) {
    network.unplug(a);
    network.unplug(c);
    network.plug(&Cable::new(a, d));
    network.plug(&Cable::new(c, b));
}

#[test]
fn each_change_shows_in_the_next_round_and_only_there() {
    type Change = fn(&mut Network);
    let changes: [(SignKind, Change); 16] = [
        (SignKind::Silent, |network| network.node("gpu04").silent = true),
        (SignKind::Answers, |network| network.node("gpu04").silent = false),
        (SignKind::Silent, |network| network.node("leaf2").silent = true),
        (SignKind::Answers, |network| network.node("leaf2").silent = false),
        (SignKind::Address, |network| network.port(("gpu04", 1)).lid = 1),
        (SignKind::Address, |network| network.port(("gpu04", 1)).lid = 5),
        (SignKind::Address, |network| network.port(("qdr02", 1)).lmc = 1),
        (SignKind::Description, |network| network.node("gpu04").description = "gpu40".into()),
        (SignKind::Description, |network| network.node("spine1").description = "core".into()),
        (SignKind::Manager, |network| network.node("gpu04").sm_state = Some(2)),
        (SignKind::Manager, |network| network.node("gpu04").sm_state = None),
        (SignKind::Replaced, |network| network.node("gpu04").guid = 0x7700),
        (SignKind::Setting, |network| network.port(("gpu04", 1)).mtu = 4),
        (SignKind::LinkDowned, |network| {
            network.port(("leaf1", 7)).counters.insert(fake::Counter::LinkDowned, 1);
        }),
        (SignKind::Link, |network| network.unplug(("gpu04", 1))),
        (SignKind::Link, |network| network.plug(&Cable::new(("gpu04", 1), ("leaf1", 9)))),
    ];
    let (fake, mut watcher) = (Fake::lab(), Watcher::new(Options::default()));
    assert_eq!(round(&fake, &mut watcher).discovery, Some(Reason::NoTopology));
    for (index, (kind, change)) in changes.into_iter().enumerate() {
        fake.change(change);
        let (next, after) = (round(&fake, &mut watcher), round(&fake, &mut watcher));
        assert_eq!((sign(&next), sign(&after)), (Some(kind), None), "change {index}");
        assert_eq!(next.discovered, after.discovered);
        assert_is_current(&fake, &next, index);
    }
    assert!(!fake.take_requests().iter().any(Request::is_set));
}

#[test]
fn any_cable_that_goes_or_dies_and_any_node_that_hangs_is_noticed() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let ((fake, cables), mut watcher) = (tangle(&mut rng), Watcher::new(Options::default()));
        round(&fake, &mut watcher);
        unsettle(&fake, seed);
        assert_eq!(sign(&round(&fake, &mut watcher)), None, "loss is no change: seed {seed}");
        fake.hook(|request, network| network.answer(request));

        let (name, number) = rng.choice(&cables).unwrap()[rng.usize(..2)].clone();
        fake.change(|network| match rng.bool() && name != "h0" {
            true => network.node(&name).silent = true,
            false => network.unplug((&name, number)),
        });
        assert_is_current(&fake, &round(&fake, &mut watcher), seed);
        assert_eq!(sign(&round(&fake, &mut watcher)), None, "seed {seed}");
    }
}

#[test]
fn swapped_cables_are_noticed_with_or_without_counters() {
    for has_manager in [true, false] {
        let nodes = [Node::adapter("me", 1)].into_iter();
        let nodes = nodes.chain(["top", "a", "b", "c", "d"].map(|name| Node::switch(name, 8)));
        let star = (2..).zip(["a", "b", "c", "d"]).map(|(n, name)| (("top", n), (name, 1)));
        let others = [(("me", 1), ("top", 1)), (("a", 2), ("c", 2)), (("b", 2), ("d", 2))];
        let cables = star.chain(others).map(|(a, b)| Cable::new(a, b));
        let fake =
            if has_manager { Fake::new(nodes, cables) } else { Fake::without_sm(nodes, cables) };
        let mut watcher = Watcher::new(Options::default());
        round(&fake, &mut watcher);
        fake.change(|network| swap(network, [("a", 2), ("c", 2)], [("b", 2), ("d", 2)]));
        assert_eq!(sign(&round(&fake, &mut watcher)), Some(SignKind::Replaced));
    }
}

#[test]
fn a_pulled_cable_is_named_at_its_switch_and_costs_no_timeout() {
    let fake = Fake::from_topology(&topology::fat_tree(256));
    let mut watcher = Watcher::new(Options::default());
    round(&fake, &mut watcher);
    fake.change(|network| network.unplug(("gpu00100", 1)));
    let next = round(&fake, &mut watcher);
    assert!(sign(&next) == Some(SignKind::Link) && next.took < Duration::from_secs(1));
    let reason = next.discovery.unwrap().to_string();
    assert!(reason.starts_with("leaf0003 (0x") && reason.contains(") port 5 has"), "{reason}");
}

#[test]
fn a_hung_switch_is_named_and_not_what_is_behind_it() {
    let fake = Fake::from_topology(&topology::fat_tree(64));
    let mut watcher = Watcher::new(Options::default());
    round(&fake, &mut watcher);
    fake.change(|network| network.node("leaf0001").silent = true);
    let next = round(&fake, &mut watcher);
    assert!(next.took < Duration::from_secs(5), "{:?}", next.took);
    assert_is_current(&fake, &next, "a hung switch");
    let reason = next.discovery.unwrap().to_string();
    assert!(reason.starts_with("leaf0001 ") && reason.ends_with("no longer answers"), "{reason}");
}

#[test]
fn nodes_that_stay_slow_or_half_read_are_no_change() {
    let (fake, mut watcher) = (Fake::lab(), Watcher::new(Options::default()));
    fake.hook(|request, network| match request.node.as_deref() {
        Some("gpu04") => network.answer(request).delay(Duration::from_millis(1500)),
        Some("spine1") if request.is::<PortInfo>() => Answer::none(),
        Some("qdr02") if request.is::<NodeInfo>() => {
            network.answer(request).edit_as(|info: &mut NodeInfo| info.set_local_port_num(9))
        }
        _ => network.answer(request),
    });
    round(&fake, &mut watcher);
    let quiet = round(&fake, &mut watcher);
    assert!(quiet.discovery.is_none() && quiet.took < Duration::from_secs(15), "{:?}", quiet.took);
}

#[test]
fn a_part_of_a_fabric_can_be_watched() {
    let parts: [fn(&mut Scan); 3] = [
        |scan| scan.end_nodes = false,
        |scan| (scan.from, scan.max_hops) = (Route::Lid(Lid(11)), Some(1)),
        |scan| scan.from = Route::Directed("0,1,7,3,2".parse().unwrap()),
    ];
    for (index, part) in parts.into_iter().enumerate() {
        let (fake, mut options) = (Fake::lab(), Options::default());
        part(&mut options.scan);
        let mut watcher = Watcher::new(options);
        round(&fake, &mut watcher);
        assert_eq!(round(&fake, &mut watcher).discovery, None, "part {index}");
        fake.change(|network| network.node("gpu04").guid = 0x7700);
        assert_eq!(sign(&round(&fake, &mut watcher)), Some(SignKind::Replaced), "part {index}");
    }
}

#[test]
fn the_round_after_a_failure_starts_afresh() {
    let (fake, mut watcher) = (Fake::lab(), Watcher::new(Options::default()));
    round(&fake, &mut watcher);
    fake.change(|network| network.node("login01").silent = true);
    assert!(fake.client().watch(&mut watcher).is_err());
    fake.change(|network| network.node("login01").silent = false);
    assert_eq!(round(&fake, &mut watcher).discovery, Some(Reason::NoTopology));
}

#[test]
fn two_rounds_give_a_rate_only_where_the_rise_is_known() {
    let (fake, mut watcher) = (Fake::lab(), Watcher::new(Options::default()));
    let count = |values: [(&str, u64); 3]| {
        for (name, value) in values {
            fake.change(|network| {
                network.port((name, 1)).counters.insert(fake::Counter::XmitData, value)
            });
        }
    };
    count([("gpu04", 1000), ("slow05", 1000), ("leaf2", 1000)]);
    let before = Snapshot::clone(&round(&fake, &mut watcher).snapshot);
    count([("gpu04", 6000), ("slow05", 10), ("leaf2", u64::MAX)]);
    // The indices of the later nodes shift.
    fake.change(|network| network.unplug(("qdr02", 1)));
    let mut now = Snapshot::clone(&round(&fake, &mut watcher).snapshot);
    let port = |name: &str| {
        let mut nodes = now.fabric.nodes();
        nodes.find(|node| node.to_string().starts_with(name)).unwrap().id().port(1)
    };
    let ports = ["gpu04", "slow05", "leaf2"].map(port);
    let saturated = Movement::Saturated { at_least: u64::MAX - 1000 };
    let movements = ports.map(|port| now.since(&before, port, Counter::PortXmitData));
    assert_eq!(movements, [Movement::Rose(5000), Movement::Reset, saturated]);

    // A file keeps one time for all ports, to the millisecond.
    let saved = |snapshot: &Snapshot| {
        let mut file = Vec::new();
        snapshot.write(&mut file).unwrap();
        Snapshot::read(&file[..]).unwrap()
    };
    now.counters.time = before.counters.time.map(|time| time + Duration::from_secs(10));
    let (before, now) = (saved(&before), saved(&now));
    let rates = ports.map(|port| now.rate(&before, port, Counter::PortXmitData));
    assert_eq!(rates, [Some(2000.0), None, None]);
    assert_eq!(now.rate(&now, ports[0], Counter::PortXmitData), None);
}

#[test]
fn a_rate_is_measured_by_the_clock_of_the_client() {
    let (fake, mut watcher) = (Fake::lab(), Watcher::new(Options::default()));
    let before = round(&fake, &mut watcher).snapshot;
    fake.wait(Duration::from_secs(1000));
    fake.change(|network| {
        network.port(("gpu04", 1)).counters.insert(fake::Counter::XmitData, 250_000)
    });
    let now = round(&fake, &mut watcher).snapshot;
    let port = now.fabric.port_by_lid(Lid(5)).unwrap().id();
    // The counter counts words of four bytes.
    let rate = now.rate(&before, port, Counter::PortXmitData).unwrap();
    assert!((990.0..1010.0).contains(&rate), "{rate}");
    assert!(now.time.duration_since(before.time).unwrap() > Duration::from_secs(990));
}
