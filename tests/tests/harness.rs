//! Tests of the harness itself, run with Debian's tools. The harness must record what happens, and
//! its assertions must be able to fail.

use std::panic::catch_unwind;
use std::path::Path;

use ib_mad::smp::{NodeInfo, SwitchInfo};
use ib_tests::{Device, Fabric, Host, Port, Run, View, inside, layout, topology};

#[test]
fn a_fabric_logs_requests_and_obeys_its_console() {
    let lab = Fabric::lab();
    let run = lab.theirs("smpquery -D pi 0,1,7 3");
    let request = run.assert_ok().assert_no_set().requests.last().unwrap();
    assert_eq!((request.class, request.attribute), (0x81, 0x15));
    assert_eq!((request.modifier, request.path.as_str()), (3, "0,1,7"));
    assert_eq!(run.wire.mads, run.requests.len() as u64);
    assert_eq!(run.err, "");

    assert_eq!(lab.theirs("saquery").out.matches("NodeRecord").count(), 10);
    assert_eq!(lab.bare().theirs("smpquery nd 5").assert_ok().wire.mads, 0);
    lab.at("gpu04").theirs("ibstat").assert_out(&["Base lid: 5"]);

    let set = lab.theirs("ibportstate 10 2 speed 1");
    assert!(catch_unwind(|| set.assert_no_set()).is_err());

    lab.console(r#"Error "gpu04" 100"#);
    let silent = lab.virtual_clock().theirs("smpquery nd 5");
    assert!(silent.status != 0 && silent.wire.ms >= 1000.0, "{silent}");
}

#[test]
fn a_server_answers_once_the_manager_is_gone() {
    let lab = Fabric::lab();
    let mut server = lab.serve("gpu04", |shell| shell.spawn_theirs("ibping -S"));
    lab.theirs("ibping -f -c 1 5").assert_ok().assert_out(&["1 received"]);
    assert_eq!(server.stop("KILL"), -9);
}

#[test]
fn the_manager_can_be_spared_the_classes_that_crash_it() {
    let lab = Fabric::lab();
    let run = lab.env("WIRE_NO_SERVERS", 1).virtual_clock().theirs("vendstat -N 1");
    assert!(run.status != 0 && run.wire.timeouts > 0, "{run}");
    lab.theirs("sminfo").assert_ok().assert_out(&["SMINFO_MASTER"]);
}

#[test]
fn a_panic_leaves_nothing_behind() {
    let lab = Fabric::lab();
    let folder = lab.path("");
    let users = || {
        let processes = Path::new("/proc").read_dir().unwrap().flatten();
        let folders = processes.flat_map(|process| process.path().join("cwd").read_link());
        let name = folder.file_name().unwrap().to_str().unwrap();
        folders.filter(|cwd| cwd.to_string_lossy().contains(name)).count()
    };
    assert_eq!(users(), 2);
    assert!(catch_unwind(move || lab.read("no such file")).is_err());
    assert_eq!((users(), folder.exists()), (0, false));
}

#[test]
fn generated_topologies_have_their_sizes() {
    for (text, hosts, switches) in [(topology::fat_tree(40), 40, 34), (topology::ring(5, 2), 10, 5)]
    {
        let found = Fabric::without_sm(&text).theirs("ibnetdiscover").out;
        assert_eq!(found.matches("\nCa\t").count(), hosts);
        assert_eq!(found.matches("\nSwitch\t").count(), switches);
    }
    let three_levels = topology::fat_tree(3072);
    assert_eq!(three_levels.matches("\nSwitch\t").count(), 96 + 96 + 1024);
}

#[test]
fn programs_see_a_made_up_host() {
    let second = Port::new(0x12).set("state", "2: INIT");
    let host = Host::new([Device::new("mlx5_7", 0x11).port(2, second)]);
    let expected = ["CA 'mlx5_7'", "Initializing", "Port GUID: 0x0000000000000012"];
    host.theirs("ibstat").assert_ok().assert_out(&expected);
    assert_eq!(host.input("typed").run("cat", &[]).out, "typed");
}

#[test]
fn a_test_can_run_inside_a_fabric() {
    inside(Fabric::lab, || {
        let mut devices = std::fs::read_dir("/sys/class/infiniband").unwrap();
        assert_eq!(devices.next().unwrap().unwrap().file_name(), "ibsim0");
    });
}

#[test]
fn views_forgive_only_what_they_name() {
    let agree = |view: View, a, b| view.diff(a, b).is_none();
    assert!(agree(View::Exact, "PortXmitData:..5\n", "PortXmitData:..77\n"));
    assert!(!agree(View::Exact, "PortRcvErrors:..5\n", "PortRcvErrors:..7\n"));
    assert!(!agree(View::Exact, "a\n", "a"));
    assert!(!agree(View::Exact, "a\nb\n", "b\na\n"));
    assert!(agree(View::AnyOrder, "a\nb\n", "b\na\n"));
    assert!(!agree(View::AnyOrder, "a\nb\n", "b\na\na\n"));
    assert!(agree(View::ByBlock, "a\nb\n\nc\n", "c\n\na\nb\n"));
    assert!(!agree(View::ByBlock, "a\nb\n\nc\n", "a\n\nb\nc\n"));
    let tables = "Unicast lids 1\na\nUnicast lids 2\nb\n";
    assert!(agree(View::AnyOrder, tables, "Unicast lids 2\nb\nUnicast lids 1\na\n"));
    assert!(!agree(View::AnyOrder, tables, "Unicast lids 1\nb\nUnicast lids 2\na\n"));
}

#[test]
fn a_crash_or_silence_is_no_refusal() {
    let refused = |status, err: &str| {
        let run = Run { status, err: err.into(), ..Run::default() };
        catch_unwind(|| run.assert_refused(&[])).is_ok()
    };
    assert!(refused(1, "no such port") && refused(255, "no such port"));
    for (status, err) in [(0, "note"), (1, ""), (101, "x"), (-11, "x"), (137, "x"), (1, "panicked")]
    {
        assert!(!refused(status, err), "{status} {err}");
    }
}

#[test]
fn the_layout_check_sees_a_difference() {
    const NODE_INFO: &str = "IB_NODE_FIRST_F..IB_NODE_LAST_F";
    layout::assert_dump::<NodeInfo>(NODE_INFO, &[]);
    let fails = |check: fn()| catch_unwind(check).is_err();
    assert!(fails(|| layout::assert_layout::<SwitchInfo>(NODE_INFO, &[])));
    assert!(fails(|| layout::assert_layout::<NodeInfo>(NODE_INFO, &["revision"])));

    let last = &layout::c_fields("IB_PORT_LINK_SPEED_EXT_ENABLED_F")[0];
    assert_eq!((&*last.label, last.offset, last.width), ("LinkSpeedExtEnabled", 507, 5));
}
