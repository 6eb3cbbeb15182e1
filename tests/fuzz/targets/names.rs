//! Node name maps.

#![no_main]

use ib_fuzz::tools;

const LINES: &[&str] = &[
    "ibnetdiscover --load-cache @/before.cache --node-name-map @/input",
    "ibfabric check --from @/before.snap --plan @/before.snap --node-name-map @/input",
    "ibfabric export --once --from @/before.snap --node-name-map @/input",
    "smpquery nodedesc 10 --node-name-map @/input",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tools::run_on_file(input, LINES);
    tools::assert_same_from_windows(input, LINES[3]);
});
