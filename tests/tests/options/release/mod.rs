//! What each release promised still holds. Its baselines are a folder of `tests/releases/`.

mod flags;
mod json;
mod metrics;
mod snapshots;

use std::path::{Path, PathBuf};
use std::{env, fs};

use ib_tests::fake::{Counter, Fake};

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/releases");

/// Fails with all that `broken` finds in the folder of any release.
#[track_caller]
fn assert_kept(broken: impl Fn(&Path) -> Vec<String>) {
    let releases = entries(Path::new(RELEASES));
    assert!(!releases.is_empty(), "{RELEASES} is empty");
    for release in releases {
        let broken = broken(&release).join("\n");
        assert!(broken.is_empty(), "users of {} rely on these:\n{broken}", release.display());
    }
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
#[ignore = "adds a folder to tests/releases"]
fn record_a_release() {
    let commit = env::var("IB_RELEASE_COMMIT").expect("IB_RELEASE_COMMIT names the release");
    let files = [
        ("commit", commit + "\n"),
        ("flags", flags::record()),
        ("json", json::record()),
        ("metrics", metrics::record()),
        ("lab.snap", snapshots::record()),
    ];
    let release = Path::new(RELEASES).join(env!("CARGO_PKG_VERSION"));
    fs::create_dir(&release).expect("a version is recorded only once");
    for (name, text) in files {
        fs::write(release.join(name), text).unwrap();
    }
}
