//! Feeds corrupt replies to the engine, discovery, the sweeps of counters and tables, and the
//! checks.

#![no_main]

use ib_fuzz::lies::lying_lab;
use ib_fuzz::{invariants, is_one_in, lab};
use ib_mad::snapshot::Options;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut options = Options::default();
    (options.tables, options.partitions, options.scan.max_ports) = (true, true, 2000);
    let Some(snapshot) = invariants::printable(lying_lab(input).client().snapshot(&options)) else {
        return;
    };
    let snapshot = lab::between(snapshot);
    invariants::diagnosis(&snapshot);
    if is_one_in(16, input) {
        invariants::snapshot(&snapshot);
    }
});
