//! Runs the tools in this process, which is the only way to reach their private parsers.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ib_tests::Run;
use ib_tests::fake::Fake;

use crate::lab::{BEFORE, lab};
use crate::{conduct, from_windows, invariants};

/// Command lines for a snapshot in `@/input`, which may be made from any file of a whole fabric.
pub const ON_SNAPSHOT: &[&str] = &[
    "ibfabric check -v --routes --partitions --phy --from @/input --since @/before.snap",
    "ibfabric show leaf2 --phy --from @/input",
    "ibfabric show gpu04 --phy --from @/input --since @/before.snap",
    "ibfabric diff --phy @/before.snap @/input",
    "ibfabric export --once --phy --from @/input",
    "ibfabric inventory --from @/input",
    "ibfabric inventory --cables --from @/input",
    "ibfabric report --routes --phy --from @/input @/now.html",
    "ibfabric top --once --routes --from @/input --since @/before.snap",
    "ibnetdiscover --full --grouping --from @/input",
    "iblinkinfo --from @/input",
    "ibqueryerrors --report-port --data --from @/input",
];

/// What `saquery` can list.
pub const SA_KINDS: &[&str] = &[
    "CPI", "NR", "PIR", "SL2VL", "PKTR", "VLAR", "IIR", "LR", "SR", "PR", "MCMR", "LFTR", "MFTR",
    "GIR", "SWIR", "SMIR", "-N", "-s", "-g", "-m",
];

/// Command lines that ask the firmware, or read the fabric twice.
const LONG_SWEEPS: &[&str] = &[
    "ibfabric check --phy --partitions --watch 1",
    "ibfabric show leaf2 7 --phy",
    "ibfabric inventory --cables",
    "ibfabric top --once",
];

/// A scratch folder with saved files of the unchanged lab. libFuzzer never returns from `main`, so
/// the folder stays until the script `tests/fuzz/run` removes it.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap().keep();
    conduct::remember(&lab(), &folder);
    // Replace the snapshot with one that has every part and a fixed time.
    std::fs::write(folder.join("before.snap"), invariants::file(&BEFORE)).unwrap();
    folder
});

/// Every command line that reads the live fabric.
pub static LIVE: LazyLock<Vec<&str>> =
    LazyLock::new(|| [conduct::QUERIES, conduct::SWEEPS, LONG_SWEEPS].concat());

/// The scratch folder, for which `@` stands in a command line.
pub fn folder() -> &'static Path {
    &FOLDER
}

/// Runs one of `lines`, with `--json` if `choice` is odd, and makes the assertions of
/// `conduct::run`.
pub fn run_one(fake: &Fake, lines: &[&str], choice: usize) -> Run {
    let forms = conduct::forms(lines[choice / 2 % lines.len()]);
    conduct::run(fake, folder(), &forms.take(1 + choice % 2).last().unwrap())
}

/// Runs one of `lines` on the unchanged lab, with `content` in the file `@/input`.
pub fn run_on_file(content: &[u8], lines: &[&str]) -> Run {
    std::fs::write(folder().join("input"), content).unwrap();
    // A hash of the content picks the command line, so that the fuzzer reaches all of them.
    run_one(&lab(), lines, usize::from(crc32fast::hash(content) as u16))
}

/// Asserts that a text file means the same with a byte-order mark and CRLF as without.
pub fn assert_same_from_windows(content: &[u8], line: &str) {
    let Some(windows) = from_windows(content) else {
        return;
    };
    let [plain, windows] = [content, windows.as_bytes()].map(|content| {
        std::fs::write(folder().join("input"), content).unwrap();
        let run = run_one(&lab(), &[line], 0);
        (run.status, run.out)
    });
    assert_eq!(plain, windows);
}
