//! The files of `ibnetdiscover --cache`.

#![no_main]

use ib_fuzz::{invariants, tools};
use ib_mad::fabric::cache;

const LINES: &[&str] = &[
    "ibnetdiscover --load-cache @/input --full --grouping",
    "ibnetdiscover --load-cache @/input --ports",
    "ibnetdiscover --load-cache @/input --diff @/before.cache",
    "iblinkinfo --load-cache @/input --additional",
    "iblinkinfo --load-cache @/before.cache --diff @/input",
    "ibqueryerrors --load-cache @/input --report-port --data",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(fabric) = cache::read(input) {
        invariants::fabric(&fabric);
        tools::run_on_file(input, LINES);
    }
});
