//! Dead ends, loops and silent nodes.

use ib_mad::smp::{LinearForwardingTable, SmInfo};
use ib_tests::fake::{Answer, Fake, Request, reroute};
use serde_json::json;

#[test]
fn a_broken_route_is_shown_as_far_as_it_goes() {
    for (switch, port, end, words) in [
        ("spine1", 255, "no-entry", ["spine1", "no entry"]),
        ("spine1", 9, "no-such-port", ["spine1", "port 9"]),
        ("leaf2", 5, "link-down", ["leaf2", "port 5 is Down"]),
        ("leaf2", 2, "misdelivered", ["slow05", "another LID"]),
        ("leaf2", 0, "misdelivered", ["leaf2", "another LID"]),
        ("spine1", 1, "loop", ["leaf1", "loop"]),
        ("leaf2", 10, "loop", ["leaf2", "loop"]),
    ] {
        let fake = Fake::lab();
        reroute(&fake, switch, 5, port);
        let run = fake.ours("ibtracert 2 5");
        run.assert_refused(&words).assert_out(&["From ca", "spine1"]);
        assert!(!run.out.contains("\nTo ") && run.wire.timeouts == 0, "{run}");
        assert_eq!(fake.ours("ibtracert --json 2 5").json()["routes"][0]["end"], end);
    }
}

#[test]
fn a_link_that_is_not_active_stops_data_unless_forced() {
    let fake = Fake::lab();
    fake.change(|network| network.port(("spine1", 3)).state = 2);
    fake.ours("ibtracert 1 5").assert_refused(&["spine1", "port 3 is Initialize"]);
    fake.ours("ibtracert -f 1 5").assert_ok().assert_out(&["To ca"]);
}

#[test]
fn a_source_that_the_tables_do_not_lead_to_is_found_by_discovery() {
    let fake = Fake::lab();
    let whole = fake.ours("ibtracert 4 2").out;
    reroute(&fake, "leaf1", 4, 255);
    assert_eq!(fake.ours("ibtracert 4 2").assert_ok().out, whole);
    fake.ours("ibtracert 9 2").assert_refused(&["source", "no entry"]);
}

#[test]
fn one_bad_pair_hides_no_other() {
    let (fake, file) = (Fake::lab(), tempfile::NamedTempFile::new().unwrap());
    let line = format!("ibtracert --ports-file {}", file.path().display());
    fake.change(|network| network.node("gpu04").silent = true);
    std::fs::write(&file, "\u{feff}1 5\r\n2,5\r\nnosuch 1\r\n\"qdr02 qib0\";6\r\n,\r\n").unwrap();
    let run = fake.ours(&line);
    run.assert_refused(&["beyond port 1", "line 3", "nosuch"]);
    run.assert_out(&["To ca {0x0002c9030000e000}", "4 lid/guid pairs"]);

    std::fs::write(&file, "# none\n").unwrap();
    fake.ours(&line).assert_refused(&["no pair"]);
    std::fs::write(&file, "1 2\n3\n").unwrap();
    assert_eq!(fake.ours(&line).assert_refused(&["line 2"]).out, "");
}

#[test]
fn a_loop_in_a_multicast_tree_is_named() {
    let fake = Fake::lab();
    fake.change(|network| {
        for (switch, ports) in
            [("leaf1", &[1, 7, 8][..]), ("spine1", &[1, 2, 3]), ("leaf2", &[1, 7])]
        {
            network.node(switch).multicast.insert(0xc021, ports.into());
        }
    });
    let run = fake.ours("ibtracert -m 0xc021 1 5");
    run.assert_ok().assert_err(&["loop", "spine1"]);
    run.assert_out(&["ERR: circle discovered at switch", "To ca"]);
    fake.ours("ibtracert --strict -m 0xc021 1 5").assert_refused(&["loop"]);
}

#[test]
fn a_switch_that_withholds_its_table_hides_no_other() {
    let fake = Fake::lab();
    fake.change(|network| network.node("spine1").unicast.resize(40 * 64, 3));
    fake.hook(|request, network| match request.node.as_deref() {
        Some("spine1") if request.is::<LinearForwardingTable>() && request.modifier() > 0 => {
            Answer::none()
        }
        _ => network.answer(request),
    });
    let run = fake.ours("dump_fts -n");
    run.assert_ok().assert_err(&["spine1", "incomplete", "LinearForwardingTable(1)"]);
    run.assert_out(&["(leaf1)", "(leaf2)", "0x003f 003"]);
    assert!(!run.out.contains("0x0040") && run.wire.ms < 4500.0, "{run}");
    let document = fake.ours("dump_fts --strict --json").assert_refused(&[]).json();
    assert_eq!(document["errors"][0]["node_guid"], "0x0002c90200003000");
    fake.ours("ibroute -n 12").assert_refused(&["incomplete"]);
}

#[test]
fn a_silent_destination_is_marked_and_named() {
    let fake = Fake::lab();
    fake.change(|network| {
        network.node("gpu04").silent = true;
        network.node("qdr02").description = b"\x1b[2Jx".into();
    });
    let run = fake.ours("ibroute 11");
    run.assert_ok().assert_err(&["LID 5", "leaf2"]);
    run.assert_out(&["0x0005 001 : (unknown node and type)", "' [2Jx'", "slow05"]);
    assert!(run.wire.ms < 1500.0, "{run}");
    assert!(fake.ours("ibroute -t 1000 11").assert_ok().wire.ms >= 4000.0);
    assert_eq!(fake.ours("smpdump -s 2 0x10").out, " [2Jx\n");
}

#[test]
fn an_order_to_a_subnet_manager_must_take_effect() {
    for obeys in [true, false] {
        let fake = Fake::lab();
        fake.change(|network| network.node("gpu04").sm_state = Some(2));
        fake.hook(move |request, network| {
            if !(request.is::<SmInfo>() && request.is_set()) {
                return network.answer(request);
            }
            let mut get = Request::clone(request);
            get.mad[3] = 1;
            let answer = network.answer(&get);
            network.node("gpu04").sm_state = Some(if obeys { 0 } else { 2 });
            answer
        });
        let run = fake.ours("sminfo --json -s 3 gpu04 3");
        match obeys {
            true => assert_eq!(run.assert_ok().json()["errors"], json!([])),
            false => drop(run.assert_failed(&["Standby instead of NotActive"])),
        }
        assert_eq!(run.wire.sets, 1);
    }
}
