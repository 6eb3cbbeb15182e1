//! Lying replies through each tool that reads the fabric. The first byte chooses it.

#![no_main]

use ib_fuzz::{lying_lab, tools};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let [choice, lies @ ..] = input {
        tools::run_one(&lying_lab(lies), &tools::live(), (*choice).into());
    }
});
