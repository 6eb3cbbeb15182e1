//! `ibstat`, `ibstatus`, `ibv_devices` and `ibv_devinfo` beside Debian's, on Soft-RoCE.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use ib_guest_tests::{debian, ours};
use serde_json::{Value, json};

struct Run {
    status: Option<i32>,
    out: String,
    err: String,
}

fn run_with(
    program: fn(&str) -> Command,
    line: &str,
    prepare: impl Fn(&mut Command) -> &mut Command,
) -> Run {
    let mut words = line.split(' ');
    let output = prepare(program(words.next().unwrap()).args(words)).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

fn run(line: &str) -> Run {
    run_with(ours, line, |command| command)
}

fn json(line: &str) -> Value {
    serde_json::from_str(&run(line).out).unwrap()
}

/// Asserts that our program has the same status and output as Debian's, apart from the rows that
/// our ibv_devinfo adds. Returns our run.
#[track_caller]
fn same_with(line: &str, prepare: impl Fn(&mut Command) -> &mut Command) -> Run {
    let (ours, theirs) = (run_with(ours, line, &prepare), run_with(debian, line, &prepare));
    let added = |row: &&str| match row.strip_prefix("\t\t\t").and_then(|row| row.split_once(':')) {
        Some(("rate" | "cap_mask", _)) => true,
        Some(("phys_state", _)) => !line.contains("-v"),
        _ => false,
    };
    let mut kept = ours.out.split('\n').filter(|row| !added(row));
    for row in theirs.out.split('\n') {
        assert_eq!(kept.next(), Some(row), "{line}: {}", ours.err);
    }
    assert_eq!((kept.next(), ours.status), (None, theirs.status), "{line}: {}", ours.err);
    ours
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn every_tool_prints_what_debians_does() {
    for line in [
        "ibstat",
        "ibstat -p",
        "ibstat rxe1 1",
        "ibstatus rxe1",
        "ibv_devices",
        "ibv_devinfo",
        "ibv_devinfo -v",
        "ibv_devinfo -l",
        "ibv_devinfo --ib-dev=rxe1 -i 1 --verb",
    ] {
        let run = same_with(line, |command| command);
        assert!(
            run.status == Some(0) && !run.out.is_empty() && run.err.is_empty(),
            "{line}: {}",
            run.err
        );
    }
    for (line, cause) in
        [("ibv_devinfo -d nosuch", "nosuch"), ("ibv_devinfo -i 2", "rxe1 has no port 2")]
    {
        assert!(same_with(line, |command| command).err.contains(cause), "{line}");
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_port_shows_its_rate_state_and_capabilities() {
    let sysfs = |name| {
        std::fs::read_to_string(format!("/sys/class/infiniband/rxe0/ports/1/{name}")).unwrap()
    };
    let rows = format!(
        "\t\t\tlink_layer:\t\tEthernet\n\t\t\trate:\t\t\t{}\t\t\tphys_state:\t\tLINK_UP (5)\n\t\t\tcap_mask:\t\t{}",
        sysfs("rate"),
        sysfs("cap_mask")
    );
    let out = run("ibv_devinfo -d rxe0").out;
    assert!(out.contains(&rows), "{out}");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn both_sources_give_one_model() {
    let mut from_sysfs = json("ibstat rxe1 --json");
    // Soft-RoCE shows neither version in sysfs, but verbs always has numbers.
    from_sysfs["devices"][0]["firmware_version"] = "0.0.0".into();
    from_sysfs["devices"][0]["hardware_version"] = "0".into();
    assert_eq!(json("ibstat rxe1 --json --source verbs"), from_sysfs);
    let text = run("ibstat rxe0 1").out;
    assert!(text.contains("State: Active"), "{text}");
    assert_eq!(run("ibstat --source verbs rxe0 1").out, text);

    let mut devinfo = json("ibv_devinfo -d rxe1 -v --json");
    let device = &mut devinfo["devices"][0];
    let limits = device.as_object_mut().unwrap().remove("verbs").unwrap();
    let port = device["ports"][0].as_object_mut().unwrap().remove("verbs").unwrap();
    assert_eq!(devinfo, from_sysfs);
    assert!(limits["max_qp"].as_u64() > Some(0) && limits["device_cap_flags"].is_array());
    assert_eq!(
        port["gids"][1],
        json!({ "index": 1, "gid": "::ffff:192.0.2.2", "type": "RoCE v2" })
    );
    let listed = json("ibv_devices --json");
    assert_eq!(listed["devices"][1]["node_guid"], from_sysfs["devices"][0]["node_guid"]);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_device_that_cannot_be_opened_is_named_and_the_rest_are_shown() {
    let copies = tempfile::tempdir().unwrap();
    let permit = |path: &std::path::Path, mode| {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap()
    };
    permit(copies.path(), 0o755);
    let as_nobody = |name: &str, arguments: &[&str]| {
        let copy = copies.path().join(name);
        std::fs::copy(ours(name).get_program(), &copy).unwrap();
        Command::new(copy).args(arguments).current_dir("/").uid(65534).output().unwrap()
    };
    permit("/dev/infiniband/uverbs0".as_ref(), 0o600);
    permit("/dev/infiniband/uverbs1".as_ref(), 0o666);
    let outputs =
        [(as_nobody("ibv_devinfo", &[]), 1), (as_nobody("ibstat", &["--source", "verbs"]), 0)];
    permit("/dev/infiniband/uverbs0".as_ref(), 0o666);
    for (output, status) in outputs {
        let (out, err) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(out.contains("rxe1") && !out.contains("rxe0"), "{out}{err}");
        assert!(
            err.contains("cannot open rxe0: /dev/infiniband/uverbs0: Permission denied"),
            "{err}"
        );
        assert_eq!(output.status.code(), Some(status));
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn attributes_that_soft_roce_lacks_print_as_debians_do() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("attributes.so");
    let mut gcc = Command::new("gcc");
    gcc.args(["-shared", "-fPIC", "tests/host_tools/attributes.c", "-o"]).arg(&library);
    assert!(gcc.status().unwrap().success());
    let mut all = String::new();
    for seed in 1..=5 {
        let line = "ibv_devinfo -v -d rxe0";
        all += &same_with(line, |command| {
            command.env("LD_PRELOAD", &library).env("SEED", seed.to_string())
        })
        .out;
    }
    for row in [
        "cq moderation caps",
        "IBV_TM_CAP_RC",
        "Unknown flags",
        "SUPPORT_SRQ",
        "invalid MTU",
        "X FDR10)",
    ] {
        assert!(all.contains(row), "no seed gave {row}");
    }
}
