//! Saved output of `ibnetdiscover` and `opensm-subnet.lst`, each as a plan and as a fabric.

#![no_main]

use std::collections::HashSet;

use ib_fuzz::lab::AFTER;
use ib_fuzz::{invariants, is_one_in, tools};
use ib_mad::fabric::text;
use ib_mad::import;

const LINES: &[&str] = &[
    "ibfabric check -v --from @/before.snap --plan @/input",
    "ibfabric check -v --from @/input",
    "ibfabric diff @/input @/before.snap",
    "ibnodes @/input",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    listing(&String::from_utf8_lossy(input));
    let plan = import::plan(input, None);
    let snapshot = import::snapshot(input, AFTER.time);
    if let Ok(snapshot) = &snapshot {
        invariants::fabric(&snapshot.fabric);
    }
    if !is_one_in(8, input) {
        return;
    }
    invariants::same_plan_from_windows(input, None);
    if let Ok(plan) = &plan {
        invariants::against_plan(plan);
    }
    if let Ok(snapshot) = &snapshot {
        assert!(!invariants::diagnosis(snapshot).unchecked.is_empty(), "text has no counters");
    }
    if is_one_in(32, input) {
        snapshot.iter().for_each(invariants::snapshot);
        tools::run_on_file(input, LINES);
    }
});

/// No port has two cables.
fn listing(input: &str) {
    let Ok(topology) = text::read(input) else {
        return;
    };
    assert!(text::read_nodes(input).is_ok(), "the strict reader took more than the lax one");
    let mut used = HashSet::new();
    for end in topology.cables.iter().flat_map(|cable| cable.ends) {
        assert!(end.node < topology.nodes.len() && used.insert((end.node, end.port)), "{end:?}");
    }
}
