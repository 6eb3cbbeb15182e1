//! No counter is cleared before its value has been delivered.

use std::fs::File;
use std::process::Stdio;

use ib_tests::fake::{Answer, Counter, Fake};
use ib_tests::{Fabric, tool};
use serde_json::json;

#[test]
fn counters_stay_if_the_output_is_lost() {
    let lab = Fabric::lab();
    lab.console(r#"PerformanceSet "leaf2"[5] PortCounters.SymbolErrorCounter=777"#);
    lab.console(r#"PerformanceSet "leaf2"[5] PortCountersExtended.PortXmitData=5000"#);
    let is_kept = || {
        let [basic, extended] = ["", "-x"].map(|x| lab.theirs(&format!("perfquery {x} 11 5")).out);
        basic.contains(".777\n") && extended.contains(".5000\n")
    };
    let full = || Stdio::from(File::create("/dev/full").unwrap());
    let closed_pipe = || Stdio::from(std::io::pipe().unwrap().1);
    let read_only = || Stdio::from(File::open("/dev/null").unwrap());
    let run = |line: &str, out: Stdio, err: Stdio| {
        let mut words = line.split(' ');
        let mut command = lab.command(tool(words.next().unwrap()));
        let ended = command.args(words).stdout(out).stderr(err).output().unwrap();
        assert!(ended.status.code() == Some(255) && is_kept(), "{line}: {ended:?}");
        String::from_utf8(ended.stderr).unwrap()
    };
    for line in [
        "perfquery -r 11 5",
        "perfquery -r -x -a 11",
        "perfquery -r -l 11 4-6 --json",
        "ibqueryerrors -k",
        "ibqueryerrors -K --counters",
        "ibqueryerrors -k -K --json",
    ] {
        for out in [full(), closed_pipe(), read_only()] {
            assert!(run(line, out, Stdio::piped()).contains("no counter was reset"), "{line}");
        }
    }
    run("ibqueryerrors -k -s SymbolErrorCounter", Stdio::null(), full());
}

fn lab_with_errors() -> Fake {
    let fake = Fake::lab();
    let counts = [(Counter::SymbolErrors, 777), (Counter::LinkDowned, 3)];
    fake.change(|network| network.port(("gpu04", 1)).counters.extend(counts));
    fake
}

#[test]
fn errors_that_the_report_leaves_out_are_listed_before_they_are_cleared() {
    for options in ["-s LinkDownedCounter", "--counters", "--json -s LinkDownedCounter"] {
        let fake = lab_with_errors();
        let run = fake.ours(&format!("ibqueryerrors -k {options}"));
        run.assert_err(&["also clearing \"gpu04 mlx5_0\"", "[LinkDownedCounter == 3]"]);
        assert_ne!(run.out.contains("777"), run.err.contains("777"), "{run}");
        fake.ours("ibqueryerrors").assert_ok();
    }
    assert_eq!(lab_with_errors().ours("ibqueryerrors -k --json").json()["summary"]["bad_ports"], 1);
}

#[test]
fn an_error_that_comes_after_the_reading_is_kept() {
    let fake = lab_with_errors();
    fake.hook(|request, network| {
        if request.is_set() {
            for port in [("gpu04", 1), ("leaf1", 1)] {
                network.port(port).counters.insert(Counter::RcvErrors, 9);
            }
        }
        network.answer(request)
    });
    assert_eq!(fake.ours("ibqueryerrors -k").assert_status(1).wire.sets, 1);
    let later = fake.ours("ibqueryerrors").out;
    assert_eq!(later.matches("port 1: [PortRcvErrors == 9]\n").count(), 2, "{later}");
}

/// The lab, where gpu04's symbol errors and traffic rise right after their first reading.
fn lab_with_late_errors() -> Fake {
    let fake = lab_with_errors();
    fake.hook(|request, network| {
        let answer = network.answer(request);
        if (request.class(), request.lid, request.attribute()) == (4, 5, 0x12) {
            let counters = &mut network.port(("gpu04", 1)).counters;
            if counters.get(&Counter::SymbolErrors) == Some(&777) {
                counters.extend([(Counter::SymbolErrors, 900), (Counter::XmitData, 5000)]);
            }
        }
        answer
    });
    fake
}

#[test]
fn errors_that_come_between_the_output_and_the_reset_are_reported() {
    for line in ["perfquery -r 5 1", "ibqueryerrors -k", "ibqueryerrors -k -K -G gpu04"] {
        let run = lab_with_late_errors().ours(line);
        let note =
            "port 1 had new errors before the reset: SymbolErrorCounter went from 777 to 900\n";
        run.assert_out(&["777"]).assert_err(&[note]);
        let json = lab_with_late_errors().ours(&format!("{line} --json")).json();
        let rise = json!([{ "counter": "symbol_error_counter", "shown": 777, "cleared": 900 }]);
        assert_eq!(json["risen_before_reset"][0]["counters"], rise, "{line}");
        assert!(
            !lab_with_errors().ours(line).assert_out(&["777"]).err.contains("new errors"),
            "{line}"
        );
    }
    let limits = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&limits, "SymbolErrorCounter=800\nLinkDownedCounter=5\n").unwrap();
    let line = format!("ibqueryerrors -k --threshold-file {}", limits.path().display());
    lab_with_errors().ours(&line).assert_ok();
    lab_with_late_errors().ours(&line).assert_status(1).assert_err(&["from 777 to 900"]);
}

#[test]
fn a_lid_is_confirmed_by_the_tables_where_lid_routed_smps_are_dropped() {
    let lab = || {
        let fake = lab_with_errors();
        fake.hook(|request, network| match request.class() {
            1 => Answer::none(),
            _ => network.answer(request),
        });
        fake
    };
    for node in ["-G 0x0002c9030000d001", "-G gpu04", "-D 0,1,7,3,1"] {
        let fake = lab();
        let run = fake.ours(&format!("ibqueryerrors --strict -k {node}"));
        run.assert_status(1).assert_out(&["777"]);
        assert!(run.err.is_empty() && !run.out.contains("failure"), "{run}");
        fake.ours(&format!("ibqueryerrors --strict {node}")).assert_ok();
    }
    let fake = lab();
    fake.change(|network| {
        network.port(("slow05", 1)).lid = 5;
        network.node("leaf2").unicast[5] = 2;
    });
    fake.ours("ibqueryerrors -K -D 0,1,7,3,1").assert_refused(&["0x0002c9030000e001"]);
}

#[test]
fn perfquery_spares_a_count_that_it_does_not_show() {
    let fake = Fake::lab();
    fake.change(|network| network.node("gpu04").pma_capabilities = 0);
    fake.hook(|request, network| match (request.class(), request.attribute()) {
        (4, 0x1d) if !request.is_set() => request.reply(&[1; 192]),
        _ => network.answer(request),
    });
    fake.ours("perfquery --json -x -r 5 1 0xf").assert_refused(&["not shown", "-R"]).json();
}

#[test]
fn no_counter_is_cleared_at_a_doubtful_name() {
    let lines = [
        "perfquery -R gpu04 1",
        "perfquery -r gpu04 1",
        "ibqueryerrors -k -G gpu04",
        "ibqueryerrors -K -G gpu04",
    ];
    let map = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&map, "0x0002c9030000d000 \"gpu04\"\n0xdead \"gpu04\"\n").unwrap();
    for line in lines {
        assert!(lab_with_errors().ours(line).wire.sets > 0, "{line}");
        let run =
            lab_with_errors().ours(&format!("{line} --node-name-map {}", map.path().display()));
        run.assert_refused(&["nothing was changed", "dead"]);
    }
    let partial = lab_with_errors();
    partial.change(|network| network.node("qdr02").silent = true);
    partial.ours(lines[2]).assert_refused(&["may hold another"]);
    partial.ours("ibqueryerrors -G gpu04").assert_out(&["777"]);
}

#[test]
fn no_counter_is_cleared_at_a_lid_that_leads_elsewhere() {
    for line in [
        "perfquery -R gpu04 1",
        "perfquery -r -G 0x0002c9030000d001 1",
        "ibqueryerrors -K -G gpu04",
        "ibqueryerrors -k -K -G 0x0002c9030000d001",
        "ibqueryerrors -K -D 0,1,7,3,1",
    ] {
        let fake = lab_with_errors();
        fake.change(|network| {
            network.port(("slow05", 1)).lid = 5;
            network.node("leaf2").unicast[5] = 2;
        });
        fake.ours(line).assert_refused(&["0x0002c9030000e001"]);
    }
    let locked = lab_with_errors();
    locked.change(|network| {
        let port = network.port(("gpu04", 1));
        (port.m_key, port.m_key_protect) = (7, 2);
    });
    locked.ours("perfquery -R gpu04 1").assert_refused(&["cannot confirm"]);
    locked.ours("perfquery -R 5 1").assert_ok();
}
