//! Cache files, from each toolset to the other.

use std::fs;

use ib_mad::fabric::cache::{self, Error};
use ib_tests::fake::{Cable, Fake, Node};
use ib_tests::{Fabric, View};

use super::{LEAF2, LISTINGS, TOPOLOGIES, with};

fn written(fake: &Fake) -> Vec<u8> {
    let mut bytes = Vec::new();
    cache::write(&fake.client().discover().unwrap(), &mut bytes).unwrap();
    bytes
}

#[test]
fn each_toolset_reads_the_cache_of_the_other() {
    let lab = Fabric::lab();
    lab.theirs("ibnetdiscover --cache theirs").assert_ok();
    lab.ours("ibnetdiscover --cache ours").assert_ok();
    lab.same(View::Exact, &with(&LISTINGS, "--load-cache theirs"));
    for file in ["theirs", "ours"] {
        let one = format!("iblinkinfo -S {LEAF2}");
        let lines = [&TOPOLOGIES[..], &["ibnetdiscover -m -s", "iblinkinfo -p", &one]];
        lab.same(View::Exact, &with(&lines.concat(), &format!("--load-cache {file}")));
    }
    let reference = lab.theirs("ibnetdiscover -m -f --load-cache theirs");
    let from_ours = lab.theirs("ibnetdiscover -m -f --load-cache ours");
    from_ours.assert_same(View::ByBlock, &reference);

    let copy = lab.ours("ibnetdiscover --load-cache ours --cache copy");
    assert_eq!((copy.wire.mads, &*copy.err), (0, ""));
    assert_eq!(fs::read(lab.path("copy")).unwrap(), fs::read(lab.path("ours")).unwrap());
}

#[test]
fn a_cache_written_after_timeouts_loads_again() {
    let lab = Fabric::lab();
    // Only PortInfo is lost, so the nodes are known and their ports are not.
    lab.console(r#"Error "gpu04" 100 21"#);
    lab.console(r#"Error "qdr02" 100"#);
    let lab = lab.virtual_clock();
    lab.theirs("ibnetdiscover --cache theirs");
    lab.ours("ibnetdiscover --cache ours");
    for file in ["theirs", "ours"] {
        let run = lab.ours(&format!("ibnetdiscover --load-cache {file}"));
        run.assert_ok().assert_out(&["# \"gpu04 mlx5_0\"\n[1](2c9030000d001)"]);
        run.assert_err(&["\"gpu04 mlx5_0\"", "PortInfo", "\"leaf1\"", "port 2"]);
    }
    lab.same(View::Exact, "ibnetdiscover --load-cache ours");
}

#[test]
fn a_bad_file_is_refused_by_name_and_cause() {
    let lab = Fabric::lab();
    lab.ours("ibnetdiscover text --cache good").assert_ok();
    let good = fs::read(lab.path("good")).unwrap();
    let changed = |at: usize| {
        let mut bytes = good.clone();
        bytes[at] ^= 0x40;
        bytes
    };
    lab.write("cut", &good[..good.len() - 1]);
    lab.write("long", [&good[..], b"\n"].concat());
    lab.write("newer", changed(4));
    lab.write("many", changed(15));
    lab.write("guid", changed(good.len() - 95));
    let huge = fs::File::create(lab.path("huge")).unwrap();
    huge.set_len(cache::MAX_BYTES + 1).unwrap();
    for (file, cause) in [
        ("text", "not a file of ibnetdiscover --cache"),
        ("cut", "cut short"),
        ("long", "corrupt"),
        ("newer", "version 65"),
        ("many", "cut short"),
        ("guid", "corrupt"),
        ("huge", "256 MiB"),
        ("missing", "No such file"),
    ] {
        for (options, status) in [
            ("ibnetdiscover --load-cache", 255),
            ("ibnetdiscover --diff", 255),
            ("iblinkinfo --load-cache", 1),
            ("iblinkinfo --filterdownports", 255),
        ] {
            let run = lab.ours(&format!("{options} {file}"));
            run.assert_refused(&[file, cause]).assert_status(status);
            assert_eq!((run.wire.mads, &*run.out), (0, ""));
        }
    }
}

#[test]
fn no_m_key_is_written() {
    const KEY: u64 = 0x5ec2_e75e_c2e7_5ec2;
    let fake = Fake::lab();
    fake.change(|network| network.port(("gpu04", 1)).m_key = KEY);
    let fabric = fake.client().discover().unwrap();
    assert!(fabric.ports().flat_map(|port| port.info()).any(|info| info.m_key() == KEY));
    assert!(!written(&fake).windows(8).any(|bytes| bytes == KEY.to_be_bytes()));
}

#[test]
fn a_node_with_a_shared_guid_is_left_out() {
    let twin = |name| Node::adapter(name, 1).with(|node| node.guid = 0x700);
    let fake = Fake::new(
        [Node::adapter("me", 1), Node::switch("leaf", 3), twin("first"), twin("second")],
        [("me", 1), ("first", 2), ("second", 3)]
            .map(|(host, n)| Cable::new((host, 1), ("leaf", n))),
    );
    let fabric = cache::read(&written(&fake)).unwrap();
    let names: Vec<String> = fabric.nodes().map(|node| node.to_string()).collect();
    assert_eq!(names, ["me", "leaf", "first"]);
    fake.ours("ibnetdiscover --cache /dev/null").assert_err(&["\"second\"", "left out"]);
}

#[test]
fn no_bytes_cause_a_panic_and_whatever_loads_can_be_written_again() {
    let (good, mut rng) = (written(&Fake::lab()), fastrand::Rng::with_seed(3));
    for length in (8..good.len()).step_by(13) {
        assert_eq!(cache::read(&good[..length]).unwrap_err(), Error::Cut);
    }
    let mut loaded = 0;
    for _ in 0..1000 {
        let mut bytes = good.clone();
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..bytes.len());
            bytes[at] = [0, 1, 0xff, rng.u8(..)][rng.usize(..4)];
        }
        if let Ok(fabric) = cache::read(&bytes) {
            let mut again = Vec::new();
            let left_out = cache::write(&fabric, &mut again).unwrap().len();
            assert_eq!(cache::read(&again).unwrap().nodes().len() + left_out, fabric.nodes().len());
            loaded += 1;
        }
    }
    assert!((100..900).contains(&loaded), "{loaded}");
}
