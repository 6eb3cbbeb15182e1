//! Tests that need a real kernel, with Soft-RoCE or with the simulated fabric behind it.
//!
//! `tests/guest/run` boots the guest and runs every file of `tests/guest/tests` there, one test
//! at a time. Mark each test `#[ignore = "needs the guest: tests/guest/run"]`, so that a plain
//! `cargo test` reports it as skipped.

use std::path::PathBuf;
use std::process::Command;

/// The guest's two devices, on `veth0` (192.0.2.1) and `veth1` (192.0.2.2).
pub const DEVICES: [&str; 2] = ["rxe0", "rxe1"];

/// Returns a command that runs one of our programs or examples, such as `ibstat` or `rc_pingpong`.
///
/// # Panics
/// Outside the guest, or if the program was not built.
pub fn ours(name: &str) -> Command {
    let folder = our_folder();
    let path = [folder.join(name), folder.join("examples").join(name)]
        .into_iter()
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("{name} is not in {}", folder.display()));
    Command::new(path)
}

/// A command that runs Debian's program of that name.
pub fn debian(name: &str) -> Command {
    Command::new(name)
}

/// Runs shell commands, such as those that add a device.
///
/// # Panics
/// If a command fails, or if this is not the guest, so that no test changes a real host's network.
#[track_caller]
pub fn shell(commands: &str) {
    our_folder();
    assert!(debian("sh").args(["-ec", commands]).status().unwrap().success(), "{commands}");
}

/// The folder of our programs. The variable that names it is set only in the guest.
fn our_folder() -> PathBuf {
    std::env::var_os("IB_GUEST_BIN").expect("run this test with tests/guest/run").into()
}

/// Has rustdoc compile the programs of the guide to verbs. They are here because the other tests
/// of the manual do not depend on `ib-verbs`.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide/verbs.md")]
mod verbs_guide {}
