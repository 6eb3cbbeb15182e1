//! Cabling plans, as CSV or as saved text, and the node lists that read the latter.

#![no_main]

use ib_fuzz::tools;

const LINES: &[&str] = &[
    "ibfabric check --from @/before.snap --plan @/input",
    "ibfabric check -v --from @/before.snap --plan @/input",
    "ibnodes @/input",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tools::run_on_file(input, LINES);
    tools::assert_same_from_windows(input, LINES[0]);
});
