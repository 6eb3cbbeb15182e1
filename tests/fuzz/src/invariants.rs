//! Assertions that must hold for any fabric, snapshot, plan or error, whatever input it came from.

use std::fmt::Display;
use std::sync::{Arc, LazyLock};

use ib_mad::fabric::{Fabric, Port, cache};
use ib_mad::health::{self, Checks, Diagnosis, Events, Plan};
use ib_mad::import::{self, ColumnNames, Format};
use ib_mad::pma::Counter;
use ib_mad::snapshot::{Part, Snapshot};

use crate::from_windows;
use crate::lab::{AFTER, BEFORE};

static LAB_PLAN: LazyLock<Plan> = LazyLock::new(|| Plan::from(&BEFORE.fabric));

/// Returns the value of a result. If it is an error, asserts that the message is not empty and has
/// no control characters.
pub fn printable<T>(result: Result<T, impl Display>) -> Option<T> {
    let check = |message: String| {
        assert!(!message.is_empty() && !message.contains(char::is_control), "{message:?}");
    };
    result.map_err(|error| check(error.to_string())).ok()
}

/// Asserts that the peers of a fabric point at each other, that its indexes find its ports, and
/// that its cache file can be read back.
pub fn fabric(fabric: &Fabric) {
    for port in fabric.ports() {
        assert_eq!(fabric.port(port.id()).map(|port| port.id()), Some(port.id()));
        if let Some(peer) = port.peer() {
            assert_eq!(peer.peer().map(|port| port.id()), Some(port.id()));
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

/// Asserts that a snapshot is unchanged after it is saved and read, that it then gets the same
/// diagnosis, and that comparing it with other snapshots does not panic.
pub fn snapshot(snapshot: &Snapshot) {
    fabric(&snapshot.fabric);

    let bytes = file(snapshot);
    let read = Snapshot::read(bytes.as_bytes()).expect("a snapshot that was written can be read");
    assert_eq!(file(&read), bytes);
    let changes = health::diff(snapshot, &read, None).changes;
    assert!(changes.is_empty(), "{changes:?}");
    assert_eq!(diagnosis(snapshot), diagnosis(&read));

    judge(&AFTER, snapshot, &Plan::from(&snapshot.fabric));
    health::diff(&BEFORE, snapshot, None);
    let mut events = Events::default();
    for snapshot in [BEFORE.clone(), read, AFTER.clone()] {
        events.advance(Arc::new(snapshot), &Checks::default());
    }
}

/// What `ibfabric snapshot` would write.
pub fn file(snapshot: &Snapshot) -> String {
    let mut bytes = Vec::new();
    snapshot.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Checks a snapshot against the lab. If anything is missing from the snapshot, the diagnosis must
/// say so.
pub fn diagnosis(snapshot: &Snapshot) -> Diagnosis {
    let diagnosis = judge(snapshot, &BEFORE, &LAB_PLAN);
    // No check needs the traffic counters, so missing counters matter only if they are error
    // counters.
    let has_errors = |port: Port<'_>| {
        let reading = snapshot.counters.get(port.id());
        reading.is_some_and(|reading| reading.counters.get(Counter::SymbolErrorCounter).is_some())
    };
    let is_whole = snapshot.fabric.faults().is_empty()
        && snapshot.gaps.iter().all(|gap| gap.part == Part::Counters)
        && snapshot.fabric.ports().filter(|port| port.peer().is_some()).all(has_errors);
    assert!(is_whole || tells_more(&diagnosis), "a false success");
    diagnosis
}

/// Whether a [`diagnosis`] is unhealthy and differs from that of the unchanged lab, which has some
/// faults of its own.
pub fn tells_more(diagnosis: &Diagnosis) -> bool {
    static USUAL: LazyLock<Diagnosis> = LazyLock::new(|| judge(&AFTER, &BEFORE, &LAB_PLAN));

    let is_usual = diagnosis.findings == USUAL.findings && diagnosis.unchecked == USUAL.unchecked;
    !diagnosis.is_healthy() && !is_usual
}

fn judge(snapshot: &Snapshot, earlier: &Snapshot, plan: &Plan) -> Diagnosis {
    let mut checks = Checks::default();
    (checks.routes, checks.partitions, checks.phy) = (true, true, snapshot.phy.is_some());
    (checks.plan, checks.since) = (Some(plan), Some(earlier));
    check(snapshot, &checks)
}

/// Checks a snapshot, and asserts that the findings name only nodes that are in it.
pub fn check(snapshot: &Snapshot, checks: &Checks<'_>) -> Diagnosis {
    let diagnosis = health::check(snapshot, checks);
    let places = diagnosis.findings.iter().flat_map(|finding| &finding.places);
    for node in places.flat_map(|place| place.ends()).filter_map(|end| end.node) {
        assert!(snapshot.fabric.node(node).is_some());
    }
    diagnosis
}

/// Checks the lab against a plan. The diagnosis must report any rows that were not understood.
pub fn against_plan(plan: &Plan) -> Diagnosis {
    let mut checks = Checks::default();
    checks.plan = Some(plan);
    let diagnosis = check(&BEFORE, &checks);
    let is_told = diagnosis.unchecked.iter().any(|part| part.what.ends_with("of the plan"));
    assert!(is_told || plan.unread().next().is_none(), "a row was passed over");
    diagnosis
}

/// Asserts that a plan's text reads the same with a byte-order mark and CRLF.
pub fn same_plan_from_windows(content: &[u8], columns: Option<&ColumnNames>) {
    let is_text = |format| matches!(format, Format::SubnetList | Format::Topology | Format::Table);
    if let Some(windows) = from_windows(content).filter(|_| Format::of(content).is_none_or(is_text))
    {
        let [plain, windows] =
            [content, windows.as_bytes()].map(|file| import::plan(file, columns));
        assert_eq!(plain.ok(), windows.ok());
    }
}
