//! `ibqueryerrors`, beside Debian's and on agents that ibsim cannot play.

use ib_tests::fake::{Answer, Cable, Counter, Fake, Node, Request};
use ib_tests::{Fabric, View};
use serde_json::{Value, json};

const LEAF2: &str = "0x0002c90200002000";
const STORE03: &str = "0x0002c9030000c002";

fn plant(lab: &Fabric) {
    for setting in [
        r#""leaf2"[2] PortCounters.SymbolErrorCounter=65535"#,
        r#""leaf2"[2] PortCounters.PortRcvErrors=9"#,
        r#""leaf2"[3] PortCounters.PortRcvErrors=8"#,
        r#""leaf2"[5] PortCounters.PortXmitDiscards=20"#,
        r#""leaf1"[0] PortCounters.VL15Dropped=2"#,
        r#""leaf1"[1] PortCounters.PortRcvSwitchRelayErrors=30"#,
        r#""gpu04"[1] PortCounters.LinkDownedCounter=7"#,
        r#""store03"[2] PortCounters.ExcessiveBufferOverrunErrors=15"#,
        r#""router06"[1] PortCounters.PortXmitConstraintErrors=1"#,
    ] {
        lab.console(&format!("PerformanceSet {setting}"));
    }
}

fn each(options: &str) -> String {
    let lines = options.split([';', '\n']).map(|it| format!("ibqueryerrors {it}\n"));
    lines.collect()
}

#[test]
fn it_prints_what_debians_does() {
    let lab = Fabric::lab();
    lab.same(View::AnyOrder, &each("; -r --data"));
    plant(&lab);
    lab.write("limits", "# ours\nPortRcvErrors=99\n\nLinkDownedCounter=0x7\nPortRcvErrors=9\n");
    lab.write("names", format!("{LEAF2} \"rack 2\"\n"));
    lab.theirs("ibnetdiscover --cache topology");
    lab.same(
        View::AnyOrder,
        &each(
            "; -r; --data; --counters; --counters -r --ca; --switch; --router --ca; -R -o 2 --skip-sl
            -c; -s SymbolErrorCounter,PortXmitData -c -s PortRcvErrors -c; --threshold-file limits
            -r --node-name-map names; --load-cache topology --counters; --suppress-c --rep
            --verbose --details --suppress-common --data --report-port --switch --ca",
        ),
    );
    lab.same(View::Exact, &each("-D 0,1,7,3 -r; -D 0,1 --counters; -D 0; -D 0,1,7,3,1 --data"));
    lab.same(
        View::Exact,
        &each(&format!("-G {LEAF2}; -S {LEAF2} --counters; -G {STORE03} --load-cache topology")),
    );
    lab.bare().same(View::AnyOrder, "ibqueryerrors -r");
    lab.ours("ibqueryerrors -G gpu04")
        .assert_status(1)
        .assert_out(&["1 nodes checked", "Counter == 7]"]);

    // The C tool names the port by which its route entered the switch.
    lab.ours("ibqueryerrors -D 0,1,7,3,1 -r").assert_out(&[" 11    1[  ] \"leaf2\""]);

    // The C tool swaps the labels of these two attributes.
    lab.console(r#"PerformanceSet "leaf2"[2] PortRcvErrorDetails.PortLoopingErrors=4"#);
    lab.console(r#"PerformanceSet "leaf2"[5] PortXmitDiscardDetails.PortInactiveDiscards=6"#);
    lab.ours("ibqueryerrors --details").assert_out(&[
        "port 2: [SymbolErrorCounter == 65535] [PortRcvErrors == 9] [PortLoopingErrors == 4]\n",
        "port 5: [PortXmitDiscards == 20] [PortInactiveDiscards == 6]\n",
    ]);

    let json =
        lab.ours(&format!("ibqueryerrors --json --details -G {LEAF2}")).assert_status(1).json();
    let (node, port) = (&json["nodes"][0], &json["nodes"][0]["ports"][0]);
    assert_eq!(node["all_ports"]["counters"]["port_rcv_errors"]["value"], 17);
    assert_eq!(port["exceeded"], json!(["symbol_error_counter", "port_rcv_errors"]));
    assert_eq!(port["counters"]["symbol_error_counter"]["saturated"], true);
    assert_eq!(port["counters"].get("qp1_dropped"), Some(&Value::Null));
    assert_eq!(port["rcv_error_details"]["port_looping_errors"]["value"], 4);
    assert_eq!((&port["peer"]["lid"], &json["summary"]["bad_ports"]), (&json!(6), &json!(3)));
}

/// Down ports keep the counts that they are given, so these digits can be compared.
#[test]
fn counts_are_scaled_as_debians_does() {
    let lab = Fabric::lab();
    let mut random = fastrand::Rng::with_seed(1);
    let edges = [
        256,
        257,
        1,
        255,
        1023,
        1024,
        1088,
        1 << 18,
        (1 << 30) - 1,
        i64::MAX as u64,
        (1 << 48) + 1,
    ];
    let mut counts =
        edges.into_iter().chain(std::iter::repeat_with(|| random.u64(..) >> random.u32(1..64)));
    for port in [4, 5, 6, 9, 10, 11, 12] {
        for counter in ["PortXmitData", "PortRcvData", "PortXmitPkts", "PortUnicastRcvPkts"] {
            let count = counts.next().unwrap();
            lab.console(&format!(
                r#"PerformanceSet "leaf1"[{port}] PortCountersExtended.{counter}={count}"#
            ));
        }
    }
    let line = "ibqueryerrors --counters -D 0,1";
    let [ours, theirs] = [lab.ours(line), lab.theirs(line)].map(|run| {
        let is_down = |line: &&str| {
            [4, 5, 6, 9, 10, 11, 12].iter().any(|n| line.contains(&format!("port {n}:")))
        };
        run.out.lines().filter(is_down).collect::<Vec<_>>().join("\n")
    });
    assert!(ours.contains("256 (1024.000B)") && ours.contains("EB)"), "{ours}");
    assert_eq!(ours, theirs);
}

#[test]
fn it_clears_only_when_asked() {
    let lab = Fabric::lab();
    plant(&lab);
    lab.console(r#"PerformanceSet "leaf2"[5] PortCountersExtended.PortXmitData=5000"#);
    let before = lab.theirs("ibqueryerrors");
    let data = || lab.theirs("perfquery -x 11 5").out.contains(".5000\n");
    lab.ours("ibqueryerrors -K").assert_same(View::AnyOrder, &before);
    assert!(!data());

    lab.console(r#"PerformanceSet "leaf2"[5] PortCountersExtended.PortXmitData=5000"#);
    lab.console(r#"PerformanceSet "leaf2"[2] PortRcvErrorDetails.PortLoopingErrors=444"#);
    lab.ours("ibqueryerrors -k --switch --details").assert_status(1).assert_out(&["== 444]"]);
    assert!(data() && !lab.theirs("perfquery -E 11 2").out.contains("444"));
    lab.theirs("ibqueryerrors --switch").assert_ok();
    lab.theirs("ibqueryerrors --ca").assert_status(1);
    lab.ours("ibqueryerrors -k --counters").assert_ok();
    lab.theirs("ibqueryerrors").assert_ok();
}

#[test]
fn bad_input_is_refused_before_anything_is_cleared() {
    let lab = Fabric::lab();
    lab.write("typo", "PortRcvErrors=1\nSymbolErrors=2\n");
    lab.write("bare", "PortRcvErrors\n");
    for (options, cause) in [
        ("-G 0x99", "0x0000000000000099"),
        ("-D 0,1,5", "0,1,5"),
        ("-D 0,1 -G 0x99", "one of them"),
        ("-D 0,1 --ca", "nothing was checked"),
        ("-s SymbolErrors", "SymbolErrorCounter"),
        ("--threshold-file typo", "line 2"),
        ("--threshold-file bare", "line 1"),
        ("--threshold-file nosuch", "nosuch"),
        ("--load-cache typo", "typo"),
        ("-o many", "many"),
    ] {
        lab.virtual_clock().ours(&format!("ibqueryerrors -k {options}")).assert_refused(&[cause]);
    }
    lab.write("windows", "\u{feff}portrcverrors = 5\r\n\r\n");
    lab.ours("ibqueryerrors --threshold-file windows").assert_out(&[": [PortRcvErrors = 5]\n"]);
}

#[test]
fn checking_nothing_is_a_failure() {
    let lab = Fabric::without_sm(ib_tests::topology::LAB);
    lab.virtual_clock().ours("ibqueryerrors").assert_refused(&["nothing was checked", "--skip-sl"]);

    let fake = Fake::lab();
    fake.hook(|request, network| match request.class() {
        4 => Answer::none(),
        _ => network.answer(request),
    });
    fake.ours("ibqueryerrors -k").assert_refused(&["nothing was checked", "leaf2"]);
}

#[test]
fn a_silent_agent_is_counted_as_debians_does() {
    let lab = Fabric::lab();
    lab.theirs("ibnetdiscover --cache topology");
    lab.console(r#"Error "gpu04" 100"#);
    let (lab, line) = (lab.virtual_clock(), "ibqueryerrors --load-cache topology --counters");
    let run = lab.ours(line);
    run.assert_same(View::AnyOrder, &lab.theirs(line)).assert_ok();
    run.assert_out(&["2 PMA query failures"]).assert_err(&["gpu04", "port 1", "classportinfo"]);

    let run = lab.ours(&format!("{line} --strict --json"));
    let json = run.assert_status(255).json();
    assert_eq!(json["errors"][0]["node_guid"], "0x0002c9030000d000");
    assert_eq!(
        (&json["summary"]["nodes_checked"], &json["summary"]["ports_unchecked"]),
        (&json!(8), &json!(1))
    );
}

#[test]
fn unread_counters_are_told_in_debians_lines() {
    let fabric = Fabric::lab();
    let lines = |run: ib_tests::Run| {
        let after_pid = |line: &str| line.split_once("] ").map(|(_, rest)| rest.to_owned());
        let mut lines: Vec<_> = run.err.lines().map(after_pid).collect();
        lines.sort();
        lines
    };
    fabric.console(r#"Error "qdr02"[1] 100 18"#);
    fabric.console(r#"Error "gpu04"[1] 100 1"#);
    let lab = fabric.virtual_clock();
    let line =
        "ibqueryerrors --verbose --details --suppress-common --data --report-port --switch --ca";
    let ours = lines(lab.ours(line));
    assert_eq!((ours.len(), ours), (4, lines(lab.theirs(line))));
    let json = lab.ours("ibqueryerrors --json").json();
    assert!(json["errors"].to_string().contains("Get ClassPortInfo"), "{json}");
}

#[test]
fn a_cause_other_than_silence_follows_the_line_that_exporters_match() {
    let fake = Fake::lab();
    fake.change(|network| network.port(("gpu04", 1)).lid = 6);
    let form = r"^ibwarn: \[\d+\] query_cap_mask: classportinfo query failed on [^,]+, Lid 6 port 1 \(another port [^,]+\)$";
    let (form, run) = (regex::Regex::new(form).unwrap(), fake.ours("ibqueryerrors"));
    assert_eq!(
        run.err.lines().map(|line| form.is_match(line)).collect::<Vec<_>>(),
        [true; 2],
        "{run}"
    );
}

/// A switch with 64-bit error counters, and an adapter with none at all of 64 bits.
fn fake() -> Fake {
    let me = Node::adapter("me", 1).with(|me| {
        me.pma_capabilities = 0;
        me.ports[1].counters.extend([
            (Counter::LinkDowned, 300),
            (Counter::XmitWait, 5),
            (Counter::RcvData, 512),
        ]);
    });
    let leaf = Node::switch("leaf", 4).with(|leaf| {
        (leaf.pma_capabilities, leaf.pma_capabilities_2) = (0x9500, 2);
        leaf.description = b"leaf\x1b[2J".into();
        leaf.ports[2].counters.extend([
            (Counter::LinkDowned, 2048),
            (Counter::XmitWait, 5),
            (Counter::Qp1Dropped, 1),
        ]);
    });
    Fake::new([me, leaf], [Cable::new(("me", 1), ("leaf", 1))])
}

#[test]
fn each_agents_capabilities_decide_what_is_shown_and_cleared() {
    let fake = fake();
    let run = fake.ours("ibqueryerrors --data -k");
    run.assert_status(1).assert_out(&[
        "port 1: [LinkDownedCounter == 255] [PortRcvData == 512 (2.000KB)]\n",
        "port 2: [LinkDownedCounter == 2048 (2.000K)] [PortXmitWait == 5 (5.000)] [QP1Dropped == 1 (1.000)]\n",
    ]);
    assert!(!run.out.contains('\x1b'));
    fake.ours("ibqueryerrors").assert_ok();
    fake.ours("ibqueryerrors --counters")
        .assert_out(&["512 (2.000KB)", "[PortRcvPkts == 0 (0.000)]\n"]);
}

#[test]
fn a_lid_that_is_stale_or_shared_shows_and_clears_no_other_node() {
    let (fake, folder) = (Fake::lab(), tempfile::tempdir().unwrap());
    let cache = folder.path().join("topology").display().to_string();
    fake.ours(&format!("ibnetdiscover --cache {cache}")).assert_ok();
    let errors =
        || fake.change(|network| network.port(("qdr02", 1)).counters.values().sum::<u64>());
    fake.change(|network| {
        network.port(("qdr02", 1)).counters.insert(Counter::SymbolErrors, 777);
        // The sender's own switch now has a port with the LID of gpu04.
        network.port(("qdr02", 1)).lid = 5;
        network.node("leaf1").unicast[5] = 2;
    });
    for source in [format!("--load-cache {cache}"), "-D 0,1,7,3,1".into()] {
        let run = fake.ours(&format!("ibqueryerrors -k {source}"));
        run.assert_err(&["gpu04", "LID 5 leads to another port"]);
        assert!(!run.out.contains("777") && errors() == 777, "{source}: {}", run.out);
    }

    fake.change(|network| {
        let port = network.port(("qdr02", 1));
        (port.m_key, port.m_key_protect) = (7, 2);
    });
    let run = fake.ours(&format!("ibqueryerrors -k --load-cache {cache}"));
    run.assert_status(255).assert_err(&["may lead to another port"]);
    assert_eq!(errors(), 777);
}

#[test]
fn a_sum_that_fails_is_not_a_clean_one() {
    let fake = fake();
    fake.hook(|request, network| match (request.class(), request.data()[1]) {
        (4, 255) => request.refuse(Request::INVALID),
        _ => network.answer(request),
    });
    fake.ours("ibqueryerrors --switch")
        .assert_status(1)
        .assert_out(&["port 2:", "1 PMA query failures"]);
}

#[test]
fn counters_that_could_not_be_cleared_are_a_failure() {
    let fake = fake();
    fake.hook(|request, network| match request.is_set() {
        true => request.refuse(Request::INVALID),
        false => network.answer(request),
    });
    fake.ours("ibqueryerrors -k")
        .assert_status(255)
        .assert_out(&["port 2:"])
        .assert_err(&["not reset"]);
}

#[test]
fn a_snapshot_reads_as_the_fabric_did() {
    let (fake, folder) = (Fake::lab(), tempfile::tempdir().unwrap());
    fake.change(|network| {
        network.node("leaf1").pma_capabilities_2 = 2;
        for port in [("leaf1", 2), ("leaf2", 2), ("leaf2", 5), ("store03", 2)] {
            let counts = [(Counter::SymbolErrors, 40_000), (Counter::RcvData, 1 << 40)];
            network.port(port).counters.extend(counts);
        }
    });
    fake.hook(|request, network| match (request.class(), request.node.as_deref()) {
        (4, Some("gpu04")) => Answer::none(),
        _ => network.answer(request),
    });
    let path = folder.path().join("lab.snap");
    let snapshot = fake.client().snapshot(&Default::default()).unwrap();
    snapshot.write(std::fs::File::create(&path).unwrap()).unwrap();

    let from = format!("ibqueryerrors --from {}", path.display());
    for options in
        ["", "--counters -r", "--switch -s SymbolErrorCounter", "--ca --data", "-G leaf2 -r"]
    {
        let stored = fake.ours(&format!("{from} {options}"));
        let live = fake.ours(&format!("ibqueryerrors {options}"));
        live.assert_out(&["nodes checked"]);
        assert_eq!((&stored.out, stored.status), (&live.out, live.status));
        assert_eq!(stored.wire.mads, 0);
    }
    let run = fake.ours(&from);
    run.assert_status(1).assert_out(&["ALL: [SymbolErrorCounter == 65535]"]).assert_err(&["gpu04"]);
    fake.ours(&format!("{from} -k")).assert_refused(&["cannot be cleared"]);
    fake.ours(&format!("{from} -G gpu04")).assert_refused(&["nothing was checked"]);
}

#[test]
fn no_reply_causes_a_crash() {
    for seed in 0..40 {
        let (fake, mut random) = (fake(), fastrand::Rng::with_seed(seed));
        fake.hook(move |request, network| match request.class() {
            4 => {
                request.reply(&[(); 192].map(|()| random.u8(..) | if seed < 8 { 0xff } else { 0 }))
            }
            _ => network.answer(request),
        });
        let options =
            ["--data --details -r", "--counters", "--json --details", "-k -K"][seed as usize % 4];
        let run = fake.ours(&format!("ibqueryerrors {options}"));
        if options.contains("--json") {
            assert_eq!(run.json()["summary"]["nodes_checked"], 2, "{run}");
        } else {
            run.assert_out(&["2 nodes checked"]);
        }
    }
}
