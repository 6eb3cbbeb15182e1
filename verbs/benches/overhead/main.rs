//! Counts the instructions of posting and polling, beside the same loops on the raw binding.
//!
//! Run it with `cargo bench -p ib-verbs`; it needs valgrind. Each loop runs under callgrind on a
//! stand-in provider, for two numbers of rounds, so that the difference is the loop alone.

mod measure;
#[path = "../../tests/stand_in/sys/mod.rs"]
mod provider;
mod safe;
mod sys;

fn main() -> std::process::ExitCode {
    measure::main()
}
