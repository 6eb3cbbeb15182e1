//! Lying replies through the engine, discovery, the sweeps of counters and tables, and the checks.

#![no_main]

use ib_fuzz::{invariants, lying_lab};
use ib_mad::snapshot::Options;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut options = Options::default();
    options.tables = true;
    options.scan.max_ports = 2000;
    match lying_lab(input).client().snapshot(&options) {
        Ok(snapshot) => invariants::snapshot(&snapshot),
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    }
});
