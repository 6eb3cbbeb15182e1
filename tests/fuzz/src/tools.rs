//! Running the tools in this process, which is the way to their private parsers.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ib_mad::snapshot::Snapshot;
use ib_tests::Run;
use ib_tests::fake::Fake;

use crate::conduct;

/// A scratch folder, with the files of the true lab. libFuzzer never returns from `main`, so it
/// stays until `run` clears its own.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap().keep();
    conduct::remember(&lab(), &folder);
    folder
});

/// The true lab, as `@/before.snap` has it.
pub static BEFORE: LazyLock<Snapshot> =
    LazyLock::new(|| Snapshot::open(FOLDER.join("before.snap")).unwrap());

/// The scratch folder, for which `@` stands in a command line.
pub fn folder() -> &'static Path {
    &FOLDER
}

/// The true lab.
pub fn lab() -> Fake {
    conduct::lab()
}

/// Every command line that reads the live fabric.
pub fn live() -> Vec<&'static str> {
    [conduct::SWEEPS, conduct::QUERIES].concat()
}

/// Runs one of `lines`, perhaps with `--json`, and asserts its good conduct.
pub fn run_one(fake: &Fake, lines: &[&str], choice: usize) -> Run {
    let forms: Vec<_> = lines.iter().flat_map(|it| conduct::forms(it)).collect();
    conduct::run(fake, folder(), &forms[choice % forms.len()])
}

/// Runs one of `lines` on the true lab, with `content` in the file `@/input`.
pub fn run_on_file(content: &[u8], lines: &[&str]) -> Run {
    std::fs::write(folder().join("input"), content).unwrap();
    // Any change to the content may lead to any of the lines.
    run_one(&lab(), lines, crc32fast::hash(content) as usize)
}

/// Asserts that a text file means the same with a byte-order mark and CRLF as without.
pub fn assert_same_from_windows(content: &[u8], line: &str) {
    let Ok(text) = str::from_utf8(content) else {
        return;
    };
    if text.contains(['\r', '\u{feff}']) {
        return;
    }
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let [plain, windows] = [text, &windows].map(|text| {
        std::fs::write(folder().join("input"), text).unwrap();
        let run = conduct::run(&lab(), folder(), line);
        (run.status, run.out)
    });
    assert_eq!(plain, windows);
}
