//! The snapshot file.

use ib_mad::fabric::FaultKind;
use ib_mad::health::{self, Checks, Plan};
use ib_mad::link::Speed;
use ib_mad::pma::Counter;
use ib_mad::snapshot::{MAX_BYTES, Part, ReadError, Snapshot};
use ib_mad::{Guid, Lid};

use crate::Site;

/// The lab as the first release saved it. Every later release must read all of it, so never record
/// it again.
const VERSION_1: &str = include_str!("version-1.snap");

fn read(text: impl AsRef<[u8]>) -> Result<Snapshot, ReadError> {
    Snapshot::read(text.as_ref())
}

fn written(snapshot: &Snapshot) -> String {
    let mut bytes = Vec::new();
    snapshot.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Appends the checksum line that docs/reference/formats.md describes.
fn sealed(lines: &[String]) -> String {
    let step = |crc: u32, _| crc >> 1 ^ (0xedb8_8320 * (crc & 1));
    let bytes = lines.iter().flat_map(|line| line.trim_ascii().bytes());
    let crc = !bytes.fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(byte), step));
    format!("{}\n{{\"end\":{{\"crc32\":{crc}}}}}\n", lines.join("\n"))
}

fn body() -> Vec<String> {
    let lines = VERSION_1.lines().filter(|line| !line.starts_with(r#"{"end""#));
    lines.map(String::from).collect()
}

/// The same file as version 2 writes it. It has none of the keys that changed, so only the version
/// differs.
fn as_version_2() -> String {
    sealed(&Vec::from_iter(
        body().iter().map(|line| line.replace("\"version\":1", "\"version\":2")),
    ))
}

#[test]
fn version_1_opens_whole() {
    let snapshot = read(VERSION_1).unwrap();
    let fabric = &snapshot.fabric;
    assert_eq!((fabric.nodes().len(), fabric.cables().count()), (8, 10));
    assert_eq!(fabric.origin().to_string(), "login01 mlx4_0 port 1");
    assert_eq!(fabric.origin().speed(), Some(Speed::Fdr10));
    let second = fabric.port_by_guid(Guid(0x0002_c903_0000_c002)).unwrap();
    assert_eq!(second.peer().unwrap().to_string(), "leaf2 port 3");
    assert_eq!(fabric.faults()[0].kind, FaultKind::SilentPeer);

    let leaf2 = fabric.port_by_lid(Lid(11)).unwrap().node().id();
    let counters = snapshot.counters.get(leaf2.port(1)).unwrap().counters;
    assert_eq!(counters.get(Counter::SymbolErrorCounter).unwrap().raw(), 65535);
    assert_eq!(snapshot.masters().next().unwrap().port, fabric.origin().id());
    assert_eq!(snapshot.tables.as_ref().unwrap().get(leaf2).unwrap().port(Lid(5)), Some(1));
    assert_eq!(snapshot.gaps[0].part, Part::Counters);
    assert_eq!(written(&snapshot), as_version_2());
    assert_eq!(sealed(&body()), VERSION_1);
}

#[test]
fn line_ends_and_unknown_keys_do_not_matter() {
    let windows = format!("\u{feff}{}\r\n", VERSION_1.replace('\n', "\r\n"));
    let later: Vec<_> =
        body().iter().map(|line| line.replace(r#""info":"#, r#""new":[1],"info":"#)).collect();
    for text in [&windows, VERSION_1.trim_end(), &sealed(&later)] {
        assert_eq!(written(&read(text).unwrap()), as_version_2());
    }
}

#[test]
fn a_snapshot_is_judged_as_the_fabric_was() {
    let site = Site::of(ib_tests::fake::Fake::lab());
    site.hang(&["qdr02"]);
    site.run("snapshot --routes @a").assert_ok();
    let [live, saved] =
        ["", "--from @a"].map(|from| site.run(&format!("check --routes -v --json {from}")));
    for key in ["findings", "hints", "unchecked"] {
        assert!(live.json()[key].is_array(), "{key}");
        assert_eq!(live.json()[key], saved.json()[key]);
    }
    assert_eq!((saved.status, saved.wire.mads), (1, 0));
}

#[test]
fn keys_are_left_out() {
    let site = Site::new();
    site.change(|network| network.port(("h00", 1)).m_key = 0x5ec2e7);
    let mut snapshot = site.client().snapshot(&Default::default()).unwrap();
    assert_eq!(snapshot.fabric.origin().info().unwrap().m_key(), 0x5ec2e7);
    snapshot.managers[0].info.set_sm_key(0x5ec2e7);
    let saved = read(written(&snapshot)).unwrap();
    assert_eq!(saved.fabric.origin().info().unwrap().m_key(), 0);
    assert_eq!(saved.managers[0].info.sm_key(), 0);
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    let line_ends = VERSION_1.match_indices('\n').map(|(index, _)| index + 1);
    for end in line_ends.chain((30..VERSION_1.len() - 1).step_by(97)) {
        let is_cut = matches!(read(&VERSION_1[..end]), Err(ReadError::Cut));
        assert!(is_cut || end == VERSION_1.len(), "cut at {end}");
    }
    for _ in 0..200 {
        let (mut bytes, at) = (VERSION_1.as_bytes().to_vec(), random.usize(..VERSION_1.len() - 1));
        bytes[at] ^= random.u8(1..);
        assert!(read(bytes).is_err(), "byte {at}");
    }
}

#[test]
fn a_forged_file_is_refused_or_judged_without_a_panic() {
    let (mut random, original) = (fastrand::Rng::with_seed(2), read(VERSION_1).unwrap());
    let (plan, mut checks, mut judged) = (Plan::from(&original.fabric), Checks::default(), 0);
    (checks.routes, checks.plan, checks.since) = (true, Some(&plan), Some(&original));
    for _ in 0..120 {
        let mut lines = body();
        for _ in 0..4 {
            let line = random.choice(&mut lines).unwrap();
            let at = random.usize(..line.len());
            if line.as_bytes()[at].is_ascii_uppercase() || line.as_bytes()[at].is_ascii_digit() {
                line.replace_range(at..=at, &random.digit(10).to_string());
            }
        }
        if let Ok(snapshot) = read(sealed(&lines)) {
            health::check(&snapshot, &checks);
            health::diff(&snapshot, &original, None);
            judged += 1;
        }
    }
    assert!(judged > 30, "{judged}");
}

#[test]
fn a_bad_file_gets_a_clear_refusal() {
    let site = Site::new();
    let newer = r#"{"format":"ibfabric-snapshot","version":99,"origin":"elsewhere"}"#;
    for (content, cause) in [
        ("", "not a snapshot"),
        ("Switch 36 \"S-1\"", "no node GUID"),
        (newer, "version 99"),
        (&VERSION_1[..9000], "cut short"),
        (&VERSION_1.replace("4 tries", "5 tries"), "checksum"),
        (&VERSION_1.replace(r#""peer":[1,3]"#, r#""peer":[99,3]"#), "line 4: there is no node"),
        (&VERSION_1.repeat(2), "after the end"),
    ] {
        site.write("bad", content);
        site.run("check --from @bad").assert_status(2).assert_err(&["bad: ", cause]);
    }
    let mut huge = std::fs::File::create(site.folder.path().join("huge")).unwrap();
    std::io::Write::write_all(&mut huge, b"Device,Port,Device,Port\nleaf1,1,gpu04,1\n").unwrap();
    huge.set_len(MAX_BYTES + 1).unwrap();
    for line in ["check --from @huge", "check --plan @huge", "diff @huge @huge"] {
        site.run(line).assert_status(2).assert_err(&["larger than the limit"]);
    }
}

#[test]
fn a_sweep_that_fails_leaves_the_old_file() {
    let site = Site::new();
    site.run("snapshot @a").assert_ok();
    let old = site.read("a");
    site.hook(|request, network| match request.class() {
        4 => ib_tests::fake::Answer::device_removed(),
        _ => network.answer(request),
    });
    site.run("snapshot @a").assert_status(2).assert_err(&["removed"]);
    assert_eq!(site.read("a"), old);
}
