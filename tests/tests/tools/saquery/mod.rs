//! `saquery` beside Debian's, against OpenSM.

mod planted;

use ib_tests::fake::{Answer, Fake, Request};
use ib_tests::{Fabric, View, topology};
use serde_json::json;

const GPU04: &str = "0x0002c9030000d001";

#[test]
fn prints_what_the_c_tool_does() {
    let lab = Fabric::lab();
    lab.write("names", "0x0002c90200001000 \"rack 1 top\"\n0x0002c9030000d000 \"leaf2\"\n");
    lab.write("key.conf", "sa_key=1\n");
    lab.same(
        View::Exact,
        "saquery; saquery 10; saquery NR 0xb; saquery leaf1; saquery nodeRECORD 'gpu04 mlx5_0'
         saquery -N; saquery -N 'store03 mlx4_0'; saquery -D; saquery --list --node-name-map names
         saquery -L 'store03 mlx4_0'; saquery -l 'store03 mlx4_0'; saquery --G 'store03 mlx4_0'
         saquery -O 6; saquery -U 0x0002c9030000c002; saquery -O 10 --node-name-map names
         saquery -L 'rack 1 top' --node-name-map names; saquery -L leaf2 --node-name-map names
         saquery -L -G leaf1; saquery -G -L -N leaf1; saquery -g -c; saquery -c -p; saquery -p -x
         saquery -c; saquery CPI; saquery -s; saquery -g; saquery -m; saquery -m 0xc000; saquery -x 10
         saquery -p; saquery --src-to-dst 1:5; saquery --src-to-dst leaf1:; saquery --src-to-dst :spine1
         saquery --sgid-to-dgid fe80::2:c903:0:a001-fe80::2:c903:0:d001; saquery PR --slid 1 --dlid 0
         saquery PIR; saquery -K --smkey 1 PIR 5; saquery PIR leaf1/3; saquery PIR 10//0x80
         saquery SL2VL; saquery SL2VL 10//2; saquery VLAR 5; saquery VLAR 10/1/3
         saquery --smkey 1 PKTR; saquery -z key.conf PKTR 5/1/1; saquery LR 10/7; saquery LR 10 12/2
         saquery MCMR; saquery LFTR; saquery LFTR 11/0; saquery GIR; saquery GIR 5/0
         saquery SWIR; saquery SWIR 11; saquery SMIR; saquery SMIR 1; saquery -C ibsim0 -P 1 -t 500 NR",
    );
    lab.bare().same(View::Exact, "saquery NR 5; saquery -c; saquery -O 10");
    assert_eq!(lab.ours("saquery -O gpu04").assert_ok().out, "gpu04 mlx5_0\n");
    lab.ours("saquery PR --slid login01 --dlid leaf2")
        .assert_same(View::Exact, &lab.theirs("saquery PR --slid 1 --dlid 11"));
    for line in ["saquery SR", "saquery -I", "saquery MFTR"] {
        assert_eq!(lab.ours(line).assert_ok().out, "");
    }
}

#[test]
fn sends_the_filters_that_the_c_tool_does() {
    let lab = Fabric::lab();
    for line in [
        "PR --slid 1 --dlid 5 -r 1 -n 3 --pkey 0xffff -Q 0xabc --sl 9 -M 0x84 -R 0x43 --pkt_lifetime 0xc1",
        "PR --sgid fe80::1 --dgid fe80::2 -T 7 -F 0x55 -H 9 --service_id 0x1122334455667788",
        "PR -r 0 -n 0 -Q 0 --sl 0 -H 0 -T 0 -F 0 -M 0 --pkey 0 --slid 0 --sgid ::",
        "MCMR --mgid ff12::1 --gid fe80::9 --mlid 0xc001 -q 0x12345678 -M 0x84 -R 0x83 --pkt_lifetime 0x92",
        "MCMR -T 3 --pkey 0x8001 --sl 5 -F 0x77 -H 4 --scope 2 -J 5 -X 0",
        "--src-to-dst 2:3",
        "PIR 10/2/0x80",
        "SL2VL 10/1/2",
        "PKTR 10/1/1",
        "VLAR 10/1/2",
        "LR 10/7 12/1",
        "LFTR 10/3",
        "MFTR 10/2/5",
        "GIR 5/1",
        "SWIR 10",
        "SMIR 1",
        "IIR fe80::7",
        "-s",
        "SR",
    ] {
        let sent = |run: ib_tests::Run| {
            let requests = run.requests.into_iter();
            requests.map(|r| (r.method, r.attribute, r.modifier, r.data)).collect::<Vec<_>>()
        };
        let line = format!("saquery {line}");
        let theirs = sent(lab.theirs(&line));
        assert!(!theirs.is_empty());
        assert_eq!(sent(lab.ours(&line)), theirs, "{line}");
    }

    let flow = lab.ours("saquery PR --slid 1 --dlid 5 -F 0x12345 -H 255");
    assert_eq!(flow.requests[0].data[52..56], [0x01, 0x23, 0x45, 0xff]);
    for (line, mask) in
        [("-O 5", 1), ("-D", 1 << 4), (&*format!("-U {GPU04}"), 1 << 8), ("-L leaf1", 1 << 14)]
    {
        let run = lab.ours(&format!("saquery {line}"));
        assert_eq!(run.assert_ok().requests.len(), 1, "{line}");
        assert_eq!(run.requests[0].data[..8], u64::to_be_bytes(mask), "the SA filters for {line}");
    }
}

#[test]
fn fails_clearly() {
    let lab = Fabric::lab();
    for (line, text) in [
        ("-L nosuch", "no node named \"nosuch\""),
        ("-N 5", "no node named"),
        ("-O 99", "LID 99"),
        ("-U 0x99", "0x0000000000000099"),
        ("9999", "no NodeRecord"),
        ("PIR 10/99", "PortInfoRecord"),
        ("SWIR 5", "no SwitchInfoRecord"),
        ("-m 0xc123", "no McMemberRecord"),
        ("--src-to-dst 1:99", "no PathRecord"),
        ("NR 010", "leading zero"),
        ("PIR 10/x", "bad port"),
        ("PIR 10/256", "bad port"),
        ("MFTR 10/16", "bad position"),
        ("IIR 1.2", "not a GID"),
        ("PR --sl 16", "between 0 and 15"),
        ("PR --pkey 0x10000", "16 bits"),
        ("--src-to-dst 1", "colon"),
    ] {
        lab.ours(&format!("saquery {line}")).assert_refused(&[text]);
    }
    for line in ["saquery PKTR", "saquery nosuch", "saquery NR 0", "saquery -L"] {
        lab.ours(line).assert_refused(&[]).assert_status(lab.theirs(line).status);
    }
    lab.ours("saquery PKTR").assert_err(&["--smkey"]);
    lab.ours("saquery NR 5 --slid 1 extra").assert_ok().assert_err(&["--slid", "\"extra\""]);
    lab.ours("saquery 'store03 mlx4_0'").assert_ok().assert_err(&["2 ports", "LID 3"]);
    lab.bare().ours("saquery").assert_ok().assert_err(&["cut short"]);
    lab.bare().ours("saquery --strict").assert_failed(&["cut short"]);

    let lossy = lab.virtual_clock().env("WIRE_BUSY", 30).env("WIRE_LOSS", 10);
    for seed in 1..=5 {
        assert_eq!(
            lossy.env("WIRE_SEED", seed).ours("saquery").out.matches("NodeRecord").count(),
            10
        );
    }
    let silent = lab.virtual_clock().env("WIRE_LOSS", 100).ours("saquery --json");
    assert_eq!(
        silent.assert_refused(&["no SA answers"]).json()["errors"].as_array().unwrap().len(),
        1
    );
    Fabric::without_sm(topology::LAB).ours("saquery").assert_refused(&["subnet manager"]);
}

#[test]
fn json_has_every_record() {
    let lab = Fabric::lab();
    let records = |line: &str| {
        let document = lab.ours(&format!("saquery --json --smkey 1 {line}")).assert_ok().json();
        assert_eq!(document["errors"], json!([]));
        document["records"].clone()
    };
    for kind in "NR PIR SL2VL PKTR VLAR LR PR GIR SWIR SMIR LFTR".split(' ') {
        let text = lab.theirs(&format!("saquery --smkey 1 {kind}")).out;
        assert!(text.contains("Record dump"), "{kind}");
        assert_eq!(
            records(kind).as_array().unwrap().len(),
            text.matches("Record dump").count(),
            "{kind}"
        );
    }
    assert_eq!(records("-O 5")[0]["node_info"]["port_guid"], GPU04);
    assert_eq!(records("PKTR 5")[1]["block_num"], 1);
    assert_eq!(records("PKTR 5")[0]["table"][0], 0xffff);
    assert_eq!(
        records("LFTR 10")[0]["table"].as_array().unwrap()[..3],
        [json!(null), json!(1), json!(2)]
    );
    assert_eq!(records("-s")[0]["is_sm"], true);
    assert_eq!(records("SMIR")[0]["sm_info"]["sm_key"], json!(null));
    let down = &records("PIR 10/5")[0]["port_info"];
    assert_eq!((&down["port_state"], &down["link_width_active"]), (&json!("Down"), &json!(null)));
}

#[test]
fn silence_to_a_key_is_blamed_on_the_key() {
    let fake = Fake::lab();
    fake.hook(|_, _| Answer::none());
    fake.ours("saquery --smkey 2").assert_failed(&["wrong SM_Key"]).assert_status(110);
}

#[test]
fn finds_names_that_the_sa_cannot() {
    let fake = Fake::lab();
    fake.change(|network| {
        network.node("gpu04").description = b"gpu\x1b04".into();
        network.node("leaf2").description = b"MF0;leaf:MQM8700/U1".into();
    });
    assert_eq!(fake.ours("saquery -L 'gpu 04'").assert_ok().out, "5\n");
    fake.ours("saquery NR 'MF0;leaf:MQM8700/U1'").assert_ok().assert_out(&["...11\n"]);

    fake.hook(|request, network| match request.mad[48..56] {
        [0, 0, 0, 0, 0, 0, 0x40, 0] => request.refuse(Request::UNSUPPORTED),
        _ => network.answer(request),
    });
    assert_eq!(fake.ours("saquery -L leaf1").assert_ok().out, "10\n");
}

#[test]
fn a_subnet_managers_key_is_shown_only_with_show_keys() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.attribute() {
        // One SMInfoRecord of four words, whose SM_Key follows the LID and the GUID.
        0x18 => {
            let mut record = [0; 32];
            record[12..20].fill(0x77);
            request.reply(&record).edit_mad(|mad| {
                mad[45] = 4;
                mad.truncate(56 + 32);
            })
        }
        _ => network.answer(request),
    });
    for form in ["", "--json", "-v -ddd"] {
        let run = fake.ours(&format!("saquery SMIR {form}"));
        assert!(!(run.assert_ok().out.contains("7777") || run.err.contains("7777")), "{run}");
        fake.ours(&format!("saquery -K SMIR {form}")).assert_out(&["0x7777777777777777"]);
    }
}
