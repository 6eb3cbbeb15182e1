//! `ibfabric report`, as headless Chromium shows it.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use ib_tests::fake::{Cable, Fake};
use ib_tests::{installed, topology};
use tempfile::TempDir;

struct Report(TempDir);

impl Report {
    fn of(fake: &Fake) -> Self {
        let report = Self(TempDir::new().unwrap());
        fake.ours(&format!("ibfabric report {}", report.path().display()))
            .assert_ok()
            .assert_no_set();
        report
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("report.html")
    }

    /// The document once the page's script has searched for `query`.
    fn search(&self, query: &str) -> String {
        let mut chromium = Command::new(installed("chromium", "chromium"));
        chromium.args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
        ]);
        chromium.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--dump-dom",
        ]);
        chromium.arg(format!("--user-data-dir={}", self.0.path().join("profile").display()));
        // Chromium will not start its sandbox as root.
        if self.0.path().metadata().unwrap().uid() == 0 {
            chromium.arg("--no-sandbox");
        }
        let output =
            chromium.arg(format!("file://{}#q={query}", self.path().display())).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

fn panel(document: &str) -> &str {
    between(document, "id=\"panel\"", "</aside>")
}

#[test]
fn nodes_are_found_by_name_guid_and_lid_and_their_text_stays_text() {
    let fake = Fake::lab();
    fake.change(|network| {
        [("slow05", 1), ("leaf2", 2)].map(|end| network.port(end).width.supported |= 2)
    });
    let lie = "</script><img src=x onerror=document.title='run'>";
    fake.change(|network| network.node("qdr02").description = lie.into());
    let report = Report::of(&fake);
    let file = std::fs::read_to_string(report.path()).unwrap();
    assert!(!file.contains("<img") && !file.contains("<b>&=") && !file.contains("://"));

    for query in ["GPU04", "5", "0002:c903:0000:d000"] {
        let document = report.search(query);
        assert!(panel(&document).contains(">gpu04 mlx5_0</h2>"), "{query}: {}", panel(&document));
        assert!(
            panel(&document).contains("4x HDR") && document.matches("fine chosen").count() == 1
        );
    }
    let document = report.search("onerror");
    assert!(panel(&document).contains("&lt;/script&gt;&lt;img") && !document.contains("<img"));
    assert!(between(&document, "<title>", "</title>").contains("2 findings"));
    assert!(between(&document, "id=\"findings\"", "</main>").contains("link-width"));
    assert_eq!(between(&document, "<svg", "</svg>").matches("<path class=\"warning\"").count(), 2);
}

#[test]
fn a_large_fabric_folds_its_hosts_into_their_leaves() {
    let fake = Fake::from_topology(&topology::fat_tree(128));
    fake.change(|network| {
        network.unplug(("gpu00070", 1));
        network.plug(
            &Cable::new(("gpu00070", 1), ("leaf0002", 7)).degraded(ib_tests::fake::Speed::Hdr, 1),
        );
        network.unplug(("gpu00127", 1));
        network.plug(&Cable::new(("gpu00127", 1), ("spine0005", 60)));
    });
    let document = Report::of(&fake).search("gpu00070");
    let map = between(&document, "<svg", "</svg>");
    assert!(map.contains("Leaves (4)") && map.contains("Spines (32)") && !map.contains("gpu"));
    assert!(between(map, "tile warning chosen", "</g>").contains("leaf0002: 32 hosts, 1 faulty"));
    assert!(panel(&document).contains("link-width"));
}
