//! What holds for any fabric or snapshot, wherever it came from.

use ib_mad::fabric::{Fabric, cache};
use ib_mad::health::{self, Checks, Plan};
use ib_mad::snapshot::Snapshot;

use crate::tools::BEFORE;

/// The graph is whole, its indexes find what is in it, and its cache can be read.
pub fn fabric(fabric: &Fabric) {
    for port in fabric.ports() {
        assert_eq!(fabric.port(port.id()).map(|it| it.id()), Some(port.id()));
        if let Some(peer) = port.peer() {
            assert_eq!(peer.peer().map(|it| it.id()), Some(port.id()));
        }
    }
    for port in fabric.end_ports() {
        assert_eq!(fabric.port_by_guid(port.guid()).unwrap().guid(), port.guid());
        assert!(port.lids().all(|lid| fabric.port_by_lid(lid).is_some()));
    }
    for node in fabric.nodes() {
        assert!(!node.to_string().contains(char::is_control));
    }
    for fault in fabric.faults() {
        assert!(fabric.node(fault.node).is_some());
        assert!(!fault.describe(fabric).is_empty());
    }

    let mut bytes = Vec::new();
    let left_out = cache::write(fabric, &mut bytes).unwrap();
    let read = cache::read(&bytes).expect("a cache that was written can be read");
    assert_eq!(read.nodes().len() + left_out.len(), fabric.nodes().len());
}

/// Its file reads back as the same, it does not differ from itself, and it can be judged.
pub fn snapshot(snapshot: &Snapshot) {
    fabric(&snapshot.fabric);

    let bytes = file(snapshot);
    let read = Snapshot::read(bytes.as_bytes()).expect("a snapshot that was written can be read");
    assert_eq!(file(&read), bytes);
    let changes = health::diff(snapshot, &read, None).changes;
    assert!(changes.is_empty(), "{changes:?}");

    judge(snapshot, &BEFORE);
    judge(&BEFORE, snapshot);
}

fn file(snapshot: &Snapshot) -> String {
    let mut bytes = Vec::new();
    snapshot.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn judge(snapshot: &Snapshot, earlier: &Snapshot) {
    let (plan, mut checks) = (Plan::from(&earlier.fabric), Checks::default());
    (checks.routes, checks.plan, checks.since) = (true, Some(&plan), Some(earlier));
    let diagnosis = health::check(snapshot, &checks);
    assert_eq!(diagnosis, health::check(snapshot, &checks));

    let is_whole = snapshot.fabric.faults().is_empty() && snapshot.gaps.is_empty();
    assert!(is_whole || !diagnosis.is_healthy(), "a false success");
    let places = diagnosis.findings.iter().flat_map(|it| &it.places);
    for node in places.flat_map(|it| it.ends()).filter_map(|it| it.node) {
        assert!(snapshot.fabric.node(node).is_some());
    }
    health::diff(earlier, snapshot, None);
}
