//! `perfquery`, beside Debian's and on agents that ibsim cannot play.

use std::time::Duration;

use ib_mad::pma::{PortCounters, PortExtendedSpeedsCounters};
use ib_mad::smp::{CapabilityMask, CapabilityMask2, PortInfo, PortInfoExtended};
use ib_mad::{ClassPortInfo, Layout, Lid};
use ib_tests::fake::{Answer, Cable, Counter, Fake, Node, Request};
use ib_tests::{Fabric, Run, View};
use serde_json::{Value, json};

const LEAF1: &str = "0x0002c90200001000";

fn plant(lab: &Fabric) {
    for setting in [
        "[2] PortCounters.SymbolErrorCounter=65000",
        "[3] PortCounters.SymbolErrorCounter=1000",
        "[2] PortCounters.LinkDownedCounter=7",
        "[3] PortCounters.LocalLinkIntegrityErrors=9",
        "[2] PortRcvErrorDetails.PortLoopingErrors=3",
        "[3] PortRcvErrorDetails.PortLoopingErrors=4",
        "[2] PortXmitDiscardDetails.PortNeighborMTUDiscards=5",
        "[5] PortCountersExtended.PortXmitData=5000000000",
    ] {
        lab.console(&format!(r#"PerformanceSet "leaf2"{setting}"#));
    }
}

/// The attribute, port and selects of each Set.
fn sets(run: &Run) -> Vec<(u16, Vec<u8>)> {
    let sets = run.requests.iter().filter(|request| request.is_set());
    sets.map(|set| (set.attribute, set.data[..20].to_vec())).collect()
}

#[test]
fn it_prints_what_debians_does() {
    let lab = Fabric::lab();
    plant(&lab);
    lab.same(
        View::Exact,
        &format!(
            "perfquery; perfquery -a; perfquery -x; perfquery 11; perfquery 11 2
            perfquery 0xb 0x2 0xff; perfquery -x 5 1; perfquery -a 11; perfquery -a 5; perfquery -a -x 5
            perfquery 11 255; perfquery -l 11 255; perfquery -a -l 10; perfquery -a -l 11 2
            perfquery -a 11 2; perfquery -l 11 1-3; perfquery 11 3,2,; perfquery -a 11 2,3
            perfquery -a -x 11 1-5; perfquery -l -x -G {LEAF1} 1,2,3; perfquery -E -G {LEAF1} 1
            perfquery -D 11 2; perfquery -E 11 2; perfquery -E -a 11; perfquery -x -E -D 11 2
            perfquery --oprcvcounters 11 2; perfquery --flowctl 11 2; perfquery --vloppackets 11 2
            perfquery --vlopdata 11 2; perfquery --vlxmitflowctlerrors 11 2
            perfquery --vlxmitcounters 11 2; perfquery -C ibsim0 -P 1 -t 200 -L 11 2"
        ),
    );
    lab.at("gpu04").same(View::Exact, "perfquery -a -l");
    lab.bare().same(View::Exact, "perfquery -l -x 11 1-3");
    lab.ours("perfquery -x 11 5").assert_out(&[".5000000000\n"]);

    // The C tool shows only the first port of these.
    let run = lab.ours("perfquery -E 11 2,3");
    run.assert_out(&["port 2\n", "port 3\n", "...3\n", "...4\n"]);
    lab.ours("perfquery -E -a 11 2,3").assert_out(&["port 255\n", "...7\n"]);

    let run = lab.ours("perfquery 11 12,13,1");
    run.assert_status(255).assert_out(&["port 12 ", "port 1 "]).assert_err(&["port 13"]);

    let json = lab.ours("perfquery --json -a 11 2,3").assert_ok().json();
    let (sum, counters) = (&json["ports"][0], &json["ports"][0]["counters"]);
    assert_eq!((&sum["port"], &sum["sum_of"]), (&Value::Null, &json!([2, 3])));
    assert_eq!(counters["symbol_error_counter"], json!({"value": 65535, "saturated": true}));
    assert_eq!(counters["link_downed_counter"], json!({"value": 7, "saturated": false}));
    assert_eq!(counters.get("qp1_dropped"), Some(&Value::Null));
    let json = lab.ours("perfquery --json -x 11 5").json();
    assert_eq!(json["ports"][0]["counters"]["port_xmit_data"]["bytes"], 20_000_000_000u64);
}

#[test]
fn it_resets_as_debians_does_and_refuses_doubtful_resets() {
    let lab = Fabric::lab();
    for line in [
        "-r 11 2",
        "-R 11 2 0x0fff",
        "-R -a 11",
        "-r -a -l 11",
        "-R -a 5",
        "-R 11 2-3",
        "-R",
        "-r -x 11 5",
    ] {
        let line = format!("perfquery {line}");
        plant(&lab);
        let theirs = lab.theirs(&line);
        plant(&lab);
        let ours = lab.ours(&line);
        assert_eq!(View::Exact.diff(&theirs.out, &ours.assert_ok().out), None, "{line}");
        assert!(!sets(&theirs).is_empty(), "{theirs}");
        assert_eq!(sets(&ours), sets(&theirs), "{line}");
    }
    plant(&lab);
    lab.ours("perfquery -R -E 11 2").assert_ok();
    let json = lab.ours("perfquery --json -E 11 2,3").json();
    let looping = |index: usize| &json["ports"][index]["counters"]["port_looping_errors"]["value"];
    assert_eq!((looping(0), looping(1)), (&json!(0), &json!(4)));

    for (line, cause) in [
        ("-R 11 2 0", "selects no counter"),
        ("-R -E 11 2 0x40", "selects no counter"),
        ("-R 11 2 junk", "junk"),
        ("-R 11 010", "010"),
        ("-R 011 2", "011"),
        ("-R 11 1-300", "300"),
        ("-R 11 3-1", "3-1"),
        ("-R 11 13", "port 13"),
        ("-R 5 255", "AllPortSelect"),
        ("-R -c 11 2", "no counters to reset"),
        ("-R -x -E 11 2", "--extended"),
        ("-R -a -l 11 2", "every port"),
        ("-R -G 0x99 1", "0x0000000000000099"),
        ("-R 99 1", "timed out"),
    ] {
        let run = lab.virtual_clock().ours(&format!("perfquery {line}"));
        run.assert_refused(&[cause]);
    }
}

/// A switch at LID 10 with 64-bit error counters, and some counts on its port 2.
fn fake() -> Fake {
    let leaf = Node::switch("leaf", 4).lid(10).with(|leaf| {
        (leaf.pma_capabilities, leaf.pma_capabilities_2) = (0xd200, 2);
        let counts =
            [Counter::SymbolErrors, Counter::Qp1Dropped, Counter::XmitData, Counter::RcvData];
        leaf.ports[2].counters.extend(counts.into_iter().zip(100..));
    });
    Fake::new([Node::adapter("me", 1), leaf], [Cable::new(("me", 1), ("leaf", 1))])
}

fn counts(fake: &Fake) -> Vec<u64> {
    fake.change(|network| network.port(("leaf", 2)).counters.values().copied().collect())
}

#[test]
fn a_mask_resets_only_what_it_selects() {
    let fake = fake();
    let run = fake.ours("perfquery -x -r 10 2 1");
    run.assert_ok().assert_out(&[
        "CapMask2: 0x0000002)",
        "CounterSelect2",
        "QP1Dropped:......................101",
    ]);
    assert_eq!(counts(&fake), [100, 103, 101]);
    fake.ours("perfquery -R 10 2 0x20000").assert_ok();
    assert_eq!(counts(&fake), [100, 103]);
    assert_eq!(fake.ours("perfquery --json -x -R 10 2").assert_ok().json()["reset"], json!([2]));
    assert_eq!(counts(&fake), [0; 0]);
}

#[test]
fn a_reset_whose_answer_is_lost_is_not_repeated() {
    let fake = fake();
    fake.hook(|request, network| {
        let answer = network.answer(request);
        if !request.is_set() {
            return answer;
        }
        network.port(("leaf", 2)).counters.insert(Counter::SymbolErrors, 1);
        Answer::none()
    });
    assert_eq!(fake.ours("perfquery -r 10 2").assert_ok().wire.sets, 1);
    assert_eq!(counts(&fake), [1]);
}

#[test]
fn a_reset_that_is_lost_is_repeated_but_not_for_ever() {
    for (lost, status, sets) in [(2, 0, 3), (99, 255, 4)] {
        let (fake, mut seen) = (fake(), 0);
        fake.hook(move |request, network| {
            seen += u32::from(request.is_set());
            match request.is_set() && seen <= lost {
                true => Answer::none(),
                false => network.answer(request),
            }
        });
        let run = fake.ours("perfquery -R 10 2");
        assert_eq!(run.assert_status(status).wire.sets, sets);
        assert_eq!(counts(&fake).is_empty(), status == 0);
    }
}

#[test]
fn a_reset_that_cannot_be_shown_to_have_held_fails() {
    let fake = fake();
    fake.hook(|request, network| {
        network.node("leaf").silent |= request.is_set();
        network.answer(request)
    });
    let run = fake.ours("perfquery --json -R 10 2");
    run.assert_failed(&["port 2", "not known whether"]);
    assert_eq!((run.wire.sets, &run.json()["reset"]), (1, &json!([])));

    let fake = self::fake();
    fake.hook(|request, network| {
        let mut get = request.clone();
        get.mad[3] = 1;
        network.answer(&get)
    });
    fake.ours("perfquery -R 10 2").assert_failed(&["SymbolErrorCounter is still 100"]);
}

#[test]
fn a_port_that_was_not_read_is_not_reset() {
    let fake = fake();
    fake.hook(|request, network| match request.is::<PortCounters>() && request.data()[1] == 2 {
        true if !request.is_set() => Answer::none(),
        _ => network.answer(request),
    });
    let run = fake.ours("perfquery -r 10 1-3");
    run.assert_failed(&["port 2", "timed out"]).assert_out(&["port 1 ", "port 3 "]);
    assert_eq!((run.wire.sets, counts(&fake).len()), (2, 4));
}

#[test]
fn busy_slow_and_redirecting_agents_are_outlasted() {
    let (fake, mut turn) = (fake(), 0);
    fake.hook(move |request, network| {
        turn += 1;
        let mut info = ClassPortInfo::default();
        info.set_redirect_lid(Lid(10));
        info.set_redirect_qp(1);
        match (request.lid, turn % 2) {
            (1, _) => request.reply_with(2, info.as_bytes()),
            (_, 0) => request.refuse(Request::BUSY),
            _ => network.answer(request).delay(Duration::from_millis(900)),
        }
    });
    fake.ours("perfquery -r 1 2")
        .assert_ok()
        .assert_out(&["SymbolErrorCounter:..............100\n"]);
    assert_eq!(counts(&fake), [0; 0]);

    fake.hook(|request, _| {
        let mut info = ClassPortInfo::default();
        info.set_redirect_lid(Lid(10));
        request.reply_with(2, info.as_bytes())
    });
    fake.ours("perfquery 10 2").assert_refused(&["loop"]);
}

#[test]
fn attributes_that_ibsim_lacks_have_their_ids_and_headings() {
    let fake = fake();
    fake.hook(|request, network| match request.attribute() {
        _ if request.is_smp() => network.answer(request),
        1 => network.answer(request),
        id => request.reply(&[id as u8; 192]),
    });
    for (flag, id, heading) in [
        ("-X", 0x36, "PortXmitDataSL counters"),
        ("-S", 0x37, "PortRcvDataSL counters"),
        ("-T", 0x1f, "PortExtendedSpeedsCounters counters"),
        ("-c", 0x10, "PortSamplesControl"),
        ("--swportvlcong", 0x30, "SwPortVLCongestion counters"),
        ("--rcvcc", 0x31, "PortRcvConCtrl counters"),
        ("--slrcvfecn", 0x32, "PortSLRcvFECN counters"),
        ("--slrcvbecn", 0x33, "PortSLRcvBECN counters"),
        ("--xmitcc", 0x34, "PortXmitConCtrl counters"),
        ("--vlxmittimecc", 0x35, "PortVLXmitTimeCong counters"),
    ] {
        let (heading, select) = (
            format!("# {heading}: Lid 10 port 2\n"),
            format!("Select:......................{id}\n"),
        );
        fake.ours(&format!("perfquery {flag} 10 2")).assert_ok().assert_out(&[&heading, &select]);
        fake.ours(&format!("perfquery --json {flag} 10 2")).assert_ok().json();
    }
}

#[test]
fn each_ports_fec_mode_chooses_its_layout() {
    let fake = fake();
    fake.hook(|request, network| {
        if request.is::<PortInfoExtended>() {
            request.reply(&[0, 0, 0, 1, 0, request.modifier() as u8])
        } else if request.is::<PortExtendedSpeedsCounters>() {
            request.reply(&[0; 192])
        } else if request.is::<PortInfo>() && request.modifier() == 0 {
            network.answer(request).edit_as(|info: &mut PortInfo| {
                info.set_capability_mask(CapabilityMask::CAPABILITY_MASK2);
                info.set_capability_mask2(CapabilityMask2::PORT_INFO_EXTENDED);
            })
        } else {
            network.answer(request)
        }
    });
    fake.ours("perfquery -T 10 1-4").assert_ok().assert_out(&[
        "Counters counters: Lid 10 port 1\n",
        "with RS-FEC Active counters: Lid 10 port 2\n",
        "Counters counters: Lid 10 port 3\n",
        "with RS-FEC Active counters: Lid 10 port 4\n",
        "PortFECCorrectedSymbolCtr",
    ]);
    fake.ours("perfquery -T -a 10 1-2").assert_refused(&["RS-FEC"]);
}

#[test]
fn no_reply_causes_a_crash() {
    const OPTIONS: [&str; 5] = ["-a", "-a -l -x -r", "-T -a -r", "-c", "--json -x -a -l"];
    let mut printed_counters = [false; OPTIONS.len()];
    for seed in 0..60 {
        let (fake, mut random) = (fake(), fastrand::Rng::with_seed(seed));
        let choice = seed as usize % OPTIONS.len();
        let flags = OPTIONS[choice];
        fake.hook(move |request, _| {
            let (data, length) = ([(); 192].map(|()| random.u8(..)), random.usize(..2000));
            let data = if request.is_smp() { &data[..64] } else { &data };
            request.reply(data).edit_mad(|mad| mad.truncate(length))
        });
        let run = fake.ours(&format!("perfquery {flags} 10"));
        assert!(run.status == 0 || (run.status == 255 && !run.err.is_empty()), "{run}");
        printed_counters[choice] |=
            run.out.contains("PortSelect:") || run.out.contains("port_xmit_data");
    }
    assert_eq!(printed_counters, [true; OPTIONS.len()], "some of {OPTIONS:?} always failed");
}
