//! Finds or builds the programs that tests run.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

/// The path of one of our tools: freshly built, or taken from the folder `IB_TESTS_BIN`.
pub fn tool(name: &str) -> PathBuf {
    program(name, &["-p", "ib-diags", "--bin", name])
}

/// The path of a program of `examples/`: freshly built, or taken from `IB_TESTS_BIN/examples`.
pub fn example(name: &str) -> PathBuf {
    program(&format!("examples/{name}"), &["-p", "ib-examples", "--example", name])
}

fn program(file: &str, target: &[&str]) -> PathBuf {
    let Some(folder) = env::var_os("IB_TESTS_BIN") else {
        build(target);
        return profile_folder().join(file);
    };
    let path = workspace().join(folder).join(file);
    assert!(path.is_file(), "IB_TESTS_BIN: no {}", path.display());
    path
}

/// The path of Debian's `program`. If there is none, the test fails and names `package`.
pub fn installed(program: &str, package: &str) -> PathBuf {
    if package != "util-linux" {
        leave_out_if_emulated(format_args!("it needs {package}"));
    }
    ["/usr/sbin", "/usr/bin", "/sbin", "/bin"]
        .iter()
        .map(|folder| Path::new(folder).join(program))
        .find(|path| path.is_file())
        .unwrap_or_else(|| missing(program, package))
}

/// The command that runs an Arm program under QEMU. It is set only when `tests/arm` runs the test.
pub(crate) fn emulator() -> Option<String> {
    env::var("IB_TESTS_EMULATOR").ok()
}

/// Under emulation, ends the test with a message that makes `tests/arm` count it as host-only
/// instead of failed.
pub(crate) fn leave_out_if_emulated(reason: impl Display) {
    assert!(emulator().is_none(), "left out under emulation: {reason}");
}

pub(crate) fn missing(what: &str, package: &str) -> ! {
    panic!("{what} is missing: install the Debian package {package}, or use tests/run, which does")
}

/// The path of ibsim's preload library.
pub(crate) fn umad2sim() -> PathBuf {
    let folders = fs::read_dir("/usr/lib").expect("reading /usr/lib");
    folders
        .flatten()
        .map(|folder| folder.path().join("umad2sim/libumad2sim.so"))
        .find(|path| path.is_file())
        .unwrap_or_else(|| missing("libumad2sim.so", "libumad2sim0"))
}

/// Compiles C source into the target folder. The result is reused while the source and the flags
/// stay the same.
pub(crate) fn compile(name: &str, source: &str, flags: &[&str]) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (source, flags).hash(&mut hasher);
    let folder = profile_folder().join("rig");
    let path = folder.join(format!("{:016x}-{name}", hasher.finish()));
    if !path.exists() {
        fs::create_dir_all(&folder).expect("making a folder in the target folder");
        let scratch = tempfile::tempdir_in(&folder).expect("making a scratch folder");
        fs::write(scratch.path().join("source.c"), source).expect("writing C source");
        let mut gcc = Command::new(installed("gcc", "gcc"));
        gcc.args(["-O2", "-o", name, "source.c"]).args(flags);
        succeed(gcc.current_dir(&scratch));
        fs::rename(scratch.path().join(name), &path).expect("moving a compiled file");
    }
    path
}

/// Builds one target with cargo, unless this process has already built it.
fn build(target: &[&str]) {
    static BUILT: Mutex<BTreeMap<String, ()>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry(target.join(" ")).or_insert_with(|| {
        let folder = profile_folder();
        let profile = folder.file_name().filter(|name| *name != "debug");
        let mut cargo = Command::new(env!("CARGO"));
        // Selecting `ib-tests` too keeps the features of the dependencies the same as in the test
        // build, so cargo does not build them again.
        cargo.args(["build", "-q", "-p", "ib-tests"]).args(target);
        cargo.arg("--profile").arg(profile.unwrap_or("dev".as_ref()));
        cargo.arg("--target-dir").args(folder.parent());
        succeed(cargo.current_dir(workspace()));
    });
}

fn succeed(command: &mut Command) {
    let output = command.output().expect("starting a compiler");
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{messages}");
}

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The folder, such as `target/debug`, into which the running program was built.
fn profile_folder() -> PathBuf {
    let mut path = env::current_exe().expect("finding the running program");
    path.pop();
    if path.ends_with("deps") || path.ends_with("examples") {
        path.pop();
    }
    path
}
