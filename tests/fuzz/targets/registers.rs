//! Feeds corrupt registers to the sweep of the physical layer, to its checks, and to the tools that
//! show it.

#![no_main]

use std::sync::LazyLock;

use ib_fuzz::lab::{self, BEFORE};
use ib_fuzz::lies::lying_lab;
use ib_fuzz::{invariants, is_one_in, tools};
use ib_mad::Lid;
use ib_mad::fabric::PortId;
use ib_mad::phy::{Detail, PhyReadings, Sweep};

/// The ports that are read: both ends of the cable from leaf2 to gpu04, an empty cage, and one end
/// of a cable between switches. The rest of the lab keeps its true readings.
static PORTS: LazyLock<[PortId; 4]> = LazyLock::new(|| {
    let node = |lid| BEFORE.fabric.port_by_lid(Lid(lid)).unwrap().node().id();
    [(11, 1), (5, 1), (11, 4), (11, 7)].map(|(lid, number)| node(lid).port(number))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let sweep = Sweep::of_ports(&BEFORE.fabric, |port| PORTS.contains(&port.id()), Detail::Full);
    let read = lying_lab(input).client().run(sweep).expect("no node's answer ends the sweep");
    let mut snapshot = lab::between(BEFORE.clone());
    let has_lost_errors = merge(snapshot.phy.as_mut().unwrap(), &read);
    let diagnosis = invariants::diagnosis(&snapshot);
    assert!(!has_lost_errors || invariants::tells_more(&diagnosis), "unread errors do not show");

    if is_one_in(64, input) {
        invariants::snapshot(&snapshot);
    }
    if is_one_in(8, input) {
        let lines = tools::ON_SNAPSHOT.iter().copied();
        let lines = lines.filter(|line| line.contains("--phy") || line.contains("inventory"));
        tools::run_on_file(invariants::file(&snapshot).as_bytes(), &lines.collect::<Vec<_>>());
    }
});

/// Replaces the correct readings with new ones, and returns whether any port has lost its bit error
/// counts.
fn merge(all: &mut PhyReadings, new: &PhyReadings) -> bool {
    for node in &mut all.nodes {
        *node = new.node(node.node).unwrap_or(node).clone();
    }
    let mut has_lost_errors = false;
    for port in all.ports.iter_mut().filter(|port| PORTS.contains(&port.port)) {
        let reading = new.port(port.port).expect("each port has a reading, if only of its gap");
        has_lost_errors |= port.errors.is_some() && reading.errors.is_none();
        *port = reading.clone();
    }
    has_lost_errors
}
