//! The script with which a site compares these programs with the C tools.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use ib_tests::{Fabric, tool};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../diags/packaging/ib-diags-compare");

const TOPOLOGY: &str = r#"
caguid=0x0002c903abcde000
Ca	1 "a"		# "zebra1.quux.example 4711 HCA"
[1]	"s"[1]		# lid 1 lmc 0 "s" lid 2 4xHDR

switchguid=0x0002c902abcdf000
Switch	2 "s"		# "MF0;yak's #4712 (gnu):X/U1" enhanced port 0 lid 2 lmc 0
[1]	"a"[1]		# "a" lid 1 4xHDR
"#;

#[test]
fn it_only_reads_and_shows_differences_without_names_or_keys() {
    let lab = Fabric::start(TOPOLOGY);
    lab.write("names", "0x0002c903abcde000 \"okapi 4713\"\n");
    // Appending a mark makes every line differ, which brings every name and key into the report.
    let all = "s/$/ !/";
    let unusual = "s/$/ !/; $a QUUX is named here, and M_Key 0x4714";
    for (name, options, edit) in [
        ("ibnetdiscover", "--node-name-map names", all),
        ("iblinkinfo", "--node-name-map names", all),
        ("ibtracert", "--node-name-map names", all),
        ("ibroute", "", all),
        ("saquery", "", all),
        ("ibaddr", "", unusual),
        (
            "smpquery",
            "",
            r"/^Mkey:/s/<.*/0x4715/; /^Node Desc\|: 0xffff/s/$/ !/; s/^SMLid:.*/SMLid:9/",
        ),
        ("perfquery", "", r"/^SymbolErr/s/0$/77/"),
    ] {
        let script =
            format!("#!/bin/sh\n'{}' {options} \"$@\" | sed '{edit}'\n", tool(name).display());
        let path = lab.write(&format!("ours/{name}"), script);
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
    for name in ["ibstat", "sminfo", "ibswitches", "ibqueryerrors"] {
        symlink(tool(name), lab.path("ours").join(name)).unwrap();
    }

    let run = lab.run(SCRIPT, &["ours"]);
    run.assert_status(1).assert_no_set().assert_out(&[
        "differs: smpquery portinfo 1 1",
        "same: smpquery nodeinfo 2",
        "same: sminfo",
        "same: ibqueryerrors --counters",
        "unchecked: ibstatus",
        "before you send it",
    ]);
    assert!(run.wire.smps > 0, "{run}");

    let report = lab.read("ib-diags-compare.txt");
    for shown in ["SMLid:9", ". = 77", "<name 1>", "<id 1>", "<gid 1>", "M_Key <key>", "4xHDR !"] {
        assert!(report.contains(shown), "{shown} is not in:\n{report}");
    }
    for hidden in ["zebra", "quux", "yak", "gnu", "okapi", "471", "abcd", "fe80", "0xffff"] {
        assert!(!report.to_lowercase().contains(hidden), "{hidden} is in:\n{report}");
    }
    lab.run(SCRIPT, &["ours"]).assert_refused(&["exists"]);
    lab.run(SCRIPT, &["-o", "other", "-c", "ours", "ours"]).assert_refused(&["the C tools"]);
}
