//! Counts the instructions of posting and polling, beside the same loops on raw rdma-sys.
//!
//! Run it with `cargo bench -p ib-verbs`; it needs valgrind. Each loop runs under callgrind on a
//! stand-in provider, for two numbers of rounds, so that the difference is the loop alone.

#[cfg(not(feature = "mummy"))]
#[path = "../../tests/stand_in/sys/mod.rs"]
mod provider;
#[cfg(not(feature = "mummy"))]
mod safe;
#[cfg(not(feature = "mummy"))]
mod sys;

#[cfg(feature = "mummy")]
fn main() {
    eprintln!("the benchmark needs rdma-sys, without the feature mummy");
    std::process::exit(1);
}

#[cfg(not(feature = "mummy"))]
fn main() -> std::process::ExitCode {
    measure::main()
}

#[cfg(not(feature = "mummy"))]
mod measure;
