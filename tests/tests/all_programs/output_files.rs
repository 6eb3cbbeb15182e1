//! Which existing files an output file may replace.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use ib_tests::fake::{Fake, Network};
use ib_tests::{Fabric, Run, tool};
use tempfile::TempDir;

/// Each command line that writes a file, with `%` for its path, and the name of the file of that
/// kind in a [`Site`].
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
        fs::write(site.1.path().join("empty"), "").unwrap();
        for file in [own, "empty"] {
            site.run(&line.replace('%', &format!("@{file}"))).assert_ok();
        }
    }
}

#[test]
fn only_a_drop_in_program_replaces_a_file_of_unknown_kind() {
    let site = Site::new();
    for text in [&b"Call the vendor.\n"[..], b"0x1 \"rack 1\"\n", b"<!DOCTYPE html>", b"\x7fELF\0"]
    {
        fs::write(site.1.path().join("other"), text).unwrap();
        for line in ["snapshot @other", "report @other", "check --capture @other"] {
            site.assert_refused(&format!("ibfabric {line}"), "a file with other content");
        }
        site.run("ibnetdiscover @other").assert_ok();
    }
}

#[test]
fn no_program_replaces_a_key_file() {
    let site = Site::new();
    for (name, text) in [
        ("guid2mkey", ""),
        ("keys.bak", "\u{feff}# saved\r\n0x0002c9030000a001 0x1234\r\n\r\n"),
        ("lids", "0x0002c9030000a001 0x0001 0x0001\n\n"),
        ("cables", "0x0002c9030000a001:1 0x0002c90200001000:1\n\n"),
        ("opensm.conf", "# The port\nguid 0x0\nm_key 0x0000000000001234\n"),
        ("ibdiag.conf", "sa_key=0x1234\n"),
    ] {
        fs::write(site.1.path().join(name), text).unwrap();
        symlink(name, site.1.path().join("link")).unwrap();
        for (line, _) in WRITERS.into_iter().chain([("ibcacheedit @cache %", "")]) {
            site.assert_refused(&line.replace('%', &format!("@{name}")), "a key file");
            site.assert_refused(&line.replace('%', "@link"), "a key file");
        }
        fs::remove_file(site.1.path().join("link")).unwrap();
    }
}

#[test]
fn a_sweep_that_saw_nothing_replaces_no_file_and_is_no_success() {
    let cut_off: [(fn(&mut Network), _); 2] = [
        (|network| network.unplug(("login01", 1)), "which has no link"),
        (|network| network.node("leaf1").silent = true, "does not answer"),
    ];
    for (change, cause) in cut_off {
        let site = Site::new();
        site.0.change(change);
        let before = site.contents();
        for (line, own) in &WRITERS[..4] {
            site.run(&line.replace('%', &format!("@{own}"))).assert_failed(&[cause]);
        }
        site.run("ibfabric snapshot @new").assert_failed(&["no snapshot was saved", cause]);
        assert!(site.contents() == before, "a file has changed");
        site.run("ibfabric inventory --csv").assert_failed(&[cause]);
        let run = site.run("ibfabric export --once");
        run.assert_failed(&[cause]).assert_out(&["\nib_sweep_success 0\n"]);
        assert!(!run.out.contains("ib_master_subnet_managers"), "{run}");
        // As the C tool does, it still lists the local node.
        site.run("ibnetdiscover @new").assert_ok();
    }
}

#[test]
fn a_capture_with_keys_is_private_whoever_could_read_the_old_one() {
    let site = Site::new();
    let [path, link] = ["pcap", "link"].map(|name| site.1.path().join(name));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
    fs::hard_link(&path, &link).unwrap();
    site.run("smpquery -K -y 0x6b65796b65796b65 pi 10 --capture @pcap").assert_ok();
    let has_key = |path| fs::read(path).unwrap().windows(8).any(|bytes| bytes == b"keykeyke");
    assert_eq!([&path, &link].map(has_key), [true, false]);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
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
    let page = lab.write("pages/page", "");
    lab.ours("ibfabric report pages/page").assert_ok();
    let old = lab.read("pages/page");
    // Past this size, the kernel sends SIGXFSZ.
    let script = r#"ulimit -c 0; ulimit -f 1; exec "$0" report --from lab.snap pages/page"#;
    let run =
        lab.env("LD_PRELOAD", "").run("sh", &["-c", script, tool("ibfabric").to_str().unwrap()]);
    assert!(matches!(run.status, -25 | 153), "{run}");
    assert_eq!(lab.read("pages/page"), old);
    assert_eq!(fs::read_dir(page.parent().unwrap()).unwrap().count(), 1);
}
