//! What an output may replace.

use std::fs;
use std::os::unix::fs::symlink;

use ib_tests::fake::Fake;
use ib_tests::{Fabric, Run, tool};
use tempfile::TempDir;

/// Each way to write a file, which `%` stands for, with the file of that kind in a [`Site`].
const WRITERS: [(&str, &str); 5] = [
    ("ibfabric snapshot %", "snap"),
    ("ibfabric report %", "page"),
    ("ibnetdiscover %", "topo"),
    ("ibnetdiscover --cache %", "cache"),
    ("smpquery ni 10 --capture %", "pcap"),
];

/// The lab, and a folder with a file of each kind. In a command line, `@` stands for that folder.
struct Site(Fake, TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(Fake::lab(), TempDir::new().unwrap());
        for (line, name) in WRITERS {
            site.run(&line.replace('%', &format!("@{name}"))).assert_ok();
        }
        site
    }

    fn run(&self, line: &str) -> Run {
        self.0.ours(&line.replace('@', &format!("{}/", self.1.path().display())))
    }

    fn contents(&self) -> Vec<(std::path::PathBuf, Option<Vec<u8>>)> {
        let paths = fs::read_dir(&self.1).unwrap().map(|entry| entry.unwrap().path());
        let mut contents: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).ok())).collect();
        contents.sort();
        contents
    }

    #[track_caller]
    fn assert_refused(&self, line: &str, cause: &str) {
        let before = self.contents();
        assert_eq!(self.run(line).assert_refused(&[cause]).wire.mads, 0);
        assert!(self.contents() == before, "`{line}` changed a file");
    }
}

#[test]
fn no_output_replaces_an_input_by_any_path() {
    let site = Site::new();
    let path = |name: &str| site.1.path().join(name);
    for (name, text) in [
        ("map", "0x1 \"one\"\n"),
        ("conf", "timeout=50\n"),
        ("limits", "PortRcvErrors=1\n"),
        ("plan", "leaf1,1,login01,1\n"),
        ("pairs", "1 5\n"),
    ] {
        fs::write(path(name), text).unwrap();
    }
    for (line, input) in [
        ("ibfabric report --from @snap %", "snap"),
        ("ibfabric report --plan @plan %", "plan"),
        ("ibfabric report --threshold-file @limits %", "limits"),
        ("ibfabric --node-name-map @map snapshot %", "map"),
        ("ibfabric snapshot -z @conf -z /dev/null %", "conf"),
        ("ibfabric --capture % check --since @snap", "snap"),
        ("ibfabric diff @snap --capture %", "snap"),
        ("ibnetdiscover --diff @cache --cache %", "cache"),
        ("ibnetdiscover --load-cache @cache %", "cache"),
        ("ibcacheedit @cache %", "cache"),
        ("ibhosts @topo --capture %", "topo"),
        ("ibtracert --ports-file @pairs --capture %", "pairs"),
        ("ibqueryerrors -k --threshold-file @limits --capture %", "limits"),
    ] {
        symlink(input, path("soft")).unwrap();
        fs::hard_link(path(input), path("hard")).unwrap();
        for output in [&format!("@./{input}"), "@soft", "@hard"] {
            site.assert_refused(&line.replace('%', output), "this command reads that file");
        }
        ["soft", "hard"].map(path).into_iter().try_for_each(fs::remove_file).unwrap();
    }
}

#[test]
fn an_output_replaces_its_own_kind_and_no_other_of_ours() {
    let site = Site::new();
    for (line, own) in WRITERS {
        for (_, other) in WRITERS.iter().filter(|(_, other)| *other != own) {
            site.assert_refused(&line.replace('%', &format!("@{other}")), "that is a ");
        }
        fs::write(site.1.path().join("notes"), "anything else\n").unwrap();
        for file in [own, "notes"] {
            site.run(&line.replace('%', &format!("@{file}"))).assert_ok();
        }
    }
}

#[test]
fn no_output_replaces_saved_json() {
    let site = Site::new();
    let known = site.run("ibfabric check --json").out;
    let resaved = format!("\u{feff}{}", known.replace('\n', "\r\n"));
    for text in [known, resaved, site.run("ibhosts --json").json().to_string()] {
        fs::write(site.1.path().join("known"), text).unwrap();
        for (line, _) in WRITERS {
            site.assert_refused(&line.replace('%', "@known"), "that is a JSON document");
        }
        site.run("ibfabric check --plan @known").assert_failed(&["output of --json"]);
    }
}

#[test]
fn two_outputs_cannot_share_a_file_but_can_share_a_device() {
    let site = Site::new();
    symlink("new", site.1.path().join("link")).unwrap();
    site.assert_refused("ibnetdiscover @new --cache @link", "this command writes its");
    site.assert_refused("ibfabric snapshot @./new --capture @new", "this command writes its");
    site.run("ibnetdiscover /dev/null --cache /dev/null -z /dev/null").assert_ok();
    site.run("ibfabric --capture @pcap snapshot @link").assert_ok();
    site.run("ibfabric check --from @new").assert_out(&["leaf"]);
}

#[test]
fn a_signal_in_the_midst_of_writing_leaves_the_old_file_and_no_other() {
    let lab = Fabric::lab();
    lab.ours("ibfabric snapshot lab.snap").assert_ok();
    let page = lab.write("pages/page", "old");
    // Past this size, the kernel sends SIGXFSZ.
    let script = r#"ulimit -c 0; ulimit -f 1; exec "$0" report --from lab.snap pages/page"#;
    let run =
        lab.env("LD_PRELOAD", "").run("sh", &["-c", script, tool("ibfabric").to_str().unwrap()]);
    assert!(matches!(run.status, -25 | 153), "{run}");
    assert_eq!(lab.read("pages/page"), "old");
    assert_eq!(fs::read_dir(page.parent().unwrap()).unwrap().count(), 1);
}
