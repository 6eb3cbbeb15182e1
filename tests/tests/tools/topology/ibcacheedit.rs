//! `ibcacheedit`, beside Debian's.

use std::fs;

use ib_tests::{Fabric, View};

use super::{GPU04, LEAF1, LEAF2};

const GPU04_PORT: &str = "0x0002c9030000d001";
const LOGIN01: &str = "0x0002c9030000a000";

#[test]
fn both_toolsets_make_the_same_fabric_and_load_each_other_s() {
    let lab = Fabric::lab();
    lab.theirs("ibnetdiscover --cache old").assert_ok();
    let listing = |file: &str| lab.theirs(&format!("ibnetdiscover --load-cache {file}"));
    for (edits, shown) in [
        (String::new(), "S-0002c90200001000"),
        (format!("--switchguid {LEAF1}:0x77"), "switchguid=0x77(77)"),
        (format!("--portguid {LEAF1}:{LEAF1}:119"), "switchguid=0x77(77)"),
        (format!("--caguid {LOGIN01}:0x77"), "caguid=0x77"),
        (format!("--sys {LEAF2}:0x77"), "sysimgguid=0x77"),
        (format!("--portguid 0x70:{GPU04_PORT}:0x71 --ca {GPU04}:0x70"), "0070\"[1](71)"),
    ] {
        let ours = lab.ours(&format!("ibcacheedit {edits} old ours"));
        assert_eq!((&*ours.assert_ok().out, &*ours.err, ours.wire.mads), ("", "", 0));
        lab.theirs(&format!("ibcacheedit {edits} old theirs")).assert_ok();
        // C leaves the old port GUID in a switch's NodeInfo.
        let mut expected = listing("theirs");
        expected.out = expected.out.replace("=0x77(2c90200001000)", "=0x77(77)");
        listing("ours").assert_out(&[shown]).assert_same(View::ByBlock, &expected);
        for file in ["ours", "theirs"] {
            lab.same(View::Exact, &format!("ibnetdiscover --load-cache {file}"));
        }
    }

    let swap =
        format!("--switchguid {LEAF1}:1 --switchguid {LEAF2}:{LEAF1} --switchguid 1:{LEAF2}");
    assert_eq!(lab.ours(&format!("ibcacheedit --json {swap} old new")).json()["edits"], 3);
    listing("new").assert_out(&["\"S-0002c90200002000\"\t\t# \"leaf1\""]);
}

#[test]
fn an_edit_that_cannot_be_made_writes_nothing() {
    let lab = Fabric::lab();
    lab.ours("ibnetdiscover text --cache old").assert_ok();
    let before = ["old", "text"].map(|file| fs::read(lab.path(file)).unwrap());
    for (arguments, cause) in [
        ("--switchguid 0x5:0x77 old new".into(), "no switch with the GUID 0x0000000000000005"),
        (format!("--switchguid {GPU04}:0x77 old new"), "no switch"),
        (format!("--caguid {LEAF1}:0x77 old new"), "no adapter"),
        ("--sysimgguid 0x5:0x77 old new".into(), "no system image"),
        (format!("--portguid 0x5:{GPU04_PORT}:0x77 old new"), "no node"),
        (format!("--portguid {LOGIN01}:{GPU04_PORT}:0x77 old new"), "no port"),
        (format!("--switchguid {LEAF1}:{LEAF2} old new"), "already has a node"),
        (format!("--switchguid {LEAF1}:{GPU04_PORT} old new"), "already has a port"),
        (format!("--switchguid {LEAF1}:0 old new"), "not a GUID"),
        (format!("--switchguid {LEAF1}:0002c9 old new"), "not a whole number"),
        (format!("--portguid {LEAF1}:0x77 old new"), "3 GUIDs"),
        (format!("--switchguid {LEAF1}:0x77 old ./old"), "reads that file"),
        (format!("--switchguid {LEAF1}:0x77 old text"), "cannot write"),
        ("text new".into(), "not a file of ibnetdiscover --cache"),
    ] {
        lab.ours(&format!("ibcacheedit {arguments}")).assert_refused(&[cause]);
        assert!(!lab.path("new").exists());
        assert!(before == ["old", "text"].map(|file| fs::read(lab.path(file)).unwrap()));
    }
}
