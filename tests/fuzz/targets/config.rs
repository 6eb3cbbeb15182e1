//! The small files of settings: ibdiag.conf, thresholds, and the pairs of `ibtracert`.

#![no_main]

use ib_fuzz::tools;

const LINES: &[&str] = &[
    "smpquery nodedesc 10 -z @/input",
    "ibqueryerrors --from @/before.snap --threshold-file @/input",
    "ibtracert --ports-file @/input",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tools::run_on_file(input, LINES);
    tools::assert_same_from_windows(input, LINES[input.len() % LINES.len()]);
});
