//! Everything that a release offered must still work, unless the changelog lists it as removed.
//! Each release has a folder in `tests/releases/` with its baselines and stored files.

mod api;
mod changelog;
mod flags;
mod json;
mod known;
mod metrics;
mod snapshots;

use std::path::{Path, PathBuf};
use std::{env, fs};

use ib_tests::fake::{Counter, Fake};

use self::changelog::Removed;

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/releases");

/// Calls `broken` on the folder of each release, and fails with everything that it returns.
/// `broken` also gets the list of what the changelog has removed since that release.
#[track_caller]
fn assert_kept(broken: impl Fn(&Path, &Removed) -> Vec<String>) {
    let releases = entries(Path::new(RELEASES));
    assert!(!releases.is_empty(), "{RELEASES} is empty");
    let mut report = String::new();
    for release in releases {
        let version = release.file_name().unwrap().to_str().unwrap();
        for line in broken(&release, &Removed::since(version)) {
            report += &format!("{version}: {line}\n");
        }
    }
    assert!(report.is_empty(), "see \"Releases\" in docs/testing.md for what may go:\n{report}");
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn baseline(release: &Path, name: &str) -> String {
    let text = fs::read_to_string(release.join(name)).unwrap();
    assert!(!text.is_empty(), "the baseline {name} is empty");
    text
}

/// The lab, with every counter that there is, some errors, and a host that does not answer.
fn sick_lab() -> Fake {
    let fake = Fake::lab();
    fake.change(|network| {
        let leaf = network.node("leaf2");
        (leaf.pma_capabilities, leaf.pma_capabilities_2) = (0x9300, 2);
        network.port(("leaf2", 2)).counters.insert(Counter::SymbolErrors, 500);
        network.port(("gpu04", 1)).counters.insert(Counter::SymbolErrors, 0xffff);
        network.node("qdr02").silent = true;
    });
    fake
}

#[test]
#[ignore = "adds a folder to tests/releases; `.ci/release record` runs it"]
fn record_a_release() {
    let commit = env::var("IB_RELEASE_COMMIT").expect("IB_RELEASE_COMMIT names the release");
    let example = |name| baseline(&Path::new(RELEASES).join("../../examples"), name);
    let known = "lab.json --from lab.snap --routes\n\
        sick-fabric.json --from sick-fabric.snap --plan sick-fabric.csv\n";
    let files = [
        ("commit", commit + "\n"),
        ("api", api::record()),
        ("flags", flags::record()),
        ("json", json::record()),
        ("metrics", metrics::record()),
        ("lab.snap", snapshots::record()),
        ("sick-fabric.snap", example("sick-fabric.snap")),
        ("sick-fabric.csv", example("sick-fabric.csv")),
        ("known", known.into()),
    ];
    let release = Path::new(RELEASES).join(env!("CARGO_PKG_VERSION"));
    fs::create_dir(&release).expect("a version is recorded only once");
    for (name, text) in files {
        fs::write(release.join(name), text).unwrap();
    }
    known::record(&release);
}
