//! Counters that are read while a discovery waits.

use std::time::Duration;

use ib_mad::fabric::Scan;
use ib_mad::pma::{Counter, SweepError, SweepOptions};
use ib_mad::smp::{NodeInfo, PortState};
use ib_mad::snapshot::{Options, Snapshot};
use ib_tests::fake::{self, Cable, Fake, Node};
use ib_tests::topology;

/// Makes a node answer for its NodeInfo only within the last of its four tries.
fn make_late(fake: &Fake, name: &'static str) {
    fake.hook(move |request, network| {
        let is_late = request.node.as_deref() == Some(name) && request.is::<NodeInfo>();
        network.answer(request).delay(Duration::from_millis(if is_late { 3500 } else { 0 }))
    });
}

/// Asserts that a snapshot is the same as one whose counters are read after its discovery.
#[track_caller]
fn overlapped(fake: &Fake) -> (Snapshot, Duration) {
    let start = fake.elapsed();
    let snapshot = fake.client().snapshot(&Options::default()).unwrap();
    let took = fake.elapsed() - start;
    let in_turn = fake.client().snapshot_of(snapshot.fabric.clone(), &Options::default()).unwrap();
    assert!(snapshot.counters.ports == in_turn.counters.ports);
    assert_eq!(snapshot.gaps, in_turn.gaps);
    (snapshot, took)
}

#[test]
fn hung_switches_cost_one_wait() {
    let fake = Fake::from_topology(&topology::fat_tree(128));
    fake.change(|network| {
        network.node("leaf0002").silent = true;
        network.node("gpu00100").silent = true;
        network.port(("gpu00101", 1)).counters.insert(fake::Counter::XmitData, 77);
    });
    // One agent is dead as well, so the sweep has a wait of its own.
    fake.hook(|request, network| match request.node.as_deref() {
        Some("gpu00005") if !request.is_smp() => fake::Answer::none(),
        _ => network.answer(request),
    });
    let (snapshot, took) = overlapped(&fake);
    assert!((4.0..5.0).contains(&took.as_secs_f64()), "{took:?}");
    assert_eq!(snapshot.gaps.len(), 1);
    let run = fake.ours("ibqueryerrors");
    assert!((4000.0..5000.0).contains(&run.assert_err(&["gpu00005"]).wire.ms), "{}", run.wire.ms);
}

#[test]
fn a_local_port_that_is_not_active_asks_for_no_counters_though_its_neighbour_is() {
    let nodes = [Node::adapter("me", 2), Node::switch("leaf", 4)];
    let fake = Fake::new(nodes, [1, 2].map(|port| Cable::new(("me", port), ("leaf", port))));
    fake.change(|network| network.port(("me", 1)).state = PortState::INIT.0);
    let snapshot = fake.client().snapshot(&Options::default()).unwrap();
    assert!(fake.take_requests().iter().all(fake::Request::is_smp));
    assert_eq!(snapshot.gaps.len(), 2);
    assert!(snapshot.gaps.iter().all(|gap| gap.detail.contains("local port is not Active")));
}

#[test]
fn what_answers_only_its_last_try_is_read_with_all_behind_it() {
    for name in ["gpu04", "leaf2", "leaf1"] {
        let fake = Fake::lab();
        let whole = fake.client().snapshot(&Options::default()).unwrap();
        make_late(&fake, name);
        assert!(overlapped(&fake).0.counters.ports == whole.counters.ports, "{name}");
    }
}

#[test]
fn a_lid_that_turns_out_to_be_shared_gives_no_counters_and_resets_none() {
    let fake = Fake::lab();
    fake.change(|network| network.port(("gpu04", 1)).lid = network.port(("qdr02", 1)).lid);
    make_late(&fake, "gpu04");
    assert_eq!(overlapped(&fake).0.gaps.len(), 2);

    let mut options = SweepOptions::default();
    for reset in [vec![], vec![Counter::SymbolErrorCounter]] {
        options.reset = reset;
        let is_wanted = |node: ib_mad::fabric::Node<'_>| node.to_string().starts_with("qdr02");
        let (_, readings) =
            fake.client().scan_and_sweep(Scan::default(), is_wanted, &options).unwrap();
        assert!(readings.ports.is_empty());
        assert!(
            matches!(&readings.failures[..], [only] if matches!(only.error, SweepError::SharedLid(_)))
        );
    }
    assert!(!fake.take_requests().iter().any(fake::Request::is_set));
}
