//! `ibccquery` and `ibccconfig`, beside Debian's and on agents that fail.

use std::convert::identity;

use ib_mad::congestion::*;
use ib_tests::Fabric;
use ib_tests::fake::{Answer, Fake};
use ib_tests::layout::assert_dump;
use serde_json::json;

use crate::agent::{Agent, Mad, sets};

const KEY: &str = "0x5ec2e75ec2e75ec2";

#[test]
fn layouts_are_those_of_libibmad() {
    let all = |name: &str| format!("IB_CC_{name}_FIRST_F..IB_CC_{name}_LAST_F");
    assert_dump::<CongestionInfo>(&all("CONGESTION_INFO"), &[]);
    assert_dump::<CongestionKeyInfo>(&all("CONGESTION_KEY_INFO"), &[]);
    assert_dump::<Timestamp>(&all("TIMESTAMP"), &[]);
    assert_dump::<CongestionLog>(&all("CONGESTION_LOG"), &[]);
    assert_dump::<SwitchLogEvent>(&all("CONGESTION_LOG_ENTRY_SWITCH"), &[]);
    assert_dump::<CaLogEvent>(&all("CONGESTION_LOG_ENTRY_CA"), &[]);
    assert_dump::<SwitchCongestionSetting>(&all("SWITCH_CONGESTION_SETTING"), &[]);
    assert_dump::<SwitchPortCongestionElement>(&all("SWITCH_PORT_CONGESTION_SETTING_ELEMENT"), &[]);
    assert_dump::<CaCongestionEntry>(&all("CA_CONGESTION_ENTRY"), &[]);
    // libibmad's table has no lists. The programs' output shows that they start at the same bytes.
    let log = |kind| [all("CONGESTION_LOG"), all(kind)].join(" ");
    assert_dump::<SwitchCongestionLog>(&log("CONGESTION_LOG_SWITCH"), &["events"]);
    assert_dump::<CaCongestionLog>(&log("CONGESTION_LOG_CA"), &["events"]);
    assert_dump::<CaCongestionSetting>(&all("CA_CONGESTION_SETTING"), &["entries"]);
    assert_dump::<CongestionControlTable>(&all("CONGESTION_CONTROL_TABLE"), &["entries"]);
    // libibmad's setter lets the multiplier spill into the shift, so the field seems to have 16
    // bits.
    assert_dump::<CongestionControlEntry>(
        &all("CONGESTION_CONTROL_TABLE_ENTRY"),
        &["multiplier", "IB_CC_CONGESTION_CONTROL_TABLE_ENTRY_CCT_MULTIPLIER_F"],
    );
}

/// Clears the payloads, because the C tool sends each block of a table back as the payload of its
/// next Get.
fn headers(mut mads: Vec<Mad>) -> Vec<Mad> {
    mads.iter_mut().for_each(|mad| mad[64..].fill(0));
    mads
}

fn delays(count: usize) -> String {
    Vec::from_iter((0..count).map(|at| format!("{}:{}", at % 4, 16383 - at * 9))).join(" ")
}

#[test]
fn both_toolsets_send_and_print_the_same() {
    let (fabric, agent) = (Fabric::lab(), Agent::default());
    let lab = agent.on(&fabric);
    let queries =
        "ibccquery CP 10; ibccquery -c 7 classportinfo 5; ibccquery ci 10; ibccquery SS 10
        ibccquery --cckey 0x1122334455667788 SwitchCongestionSetting 11; ibccquery SP 10
        ibccquery SP 10 0; ibccquery SP 10 12; ibccquery CS 5; ibccquery TI 5
        ibccquery -G TI 0x2c90200001000";
    agent.same(&lab, queries, identity);
    for limit in [0u16, 1, 63, 64, 200] {
        agent.plant(0x17, &[(64, &limit.to_be_bytes())]);
        agent.same(&lab, "ibccquery -c 9 CT 5", headers);
    }
    for log_type in [1, 2] {
        agent.plant(0x13, &[(32, &[log_type]), (90, &[0; 40])]);
        agent.same(&lab, "ibccquery -c 9 CL 10", identity);
    }
    assert_eq!(lab.ours("ibccquery -K CK 5").out, lab.theirs("ibccquery CK 5").assert_ok().out);

    let changes = format!(
        "ibccconfig -c 5 CK 10 {KEY} 1 60 0; ibccconfig ck 5 0 0 65535 1
        ibccconfig -c 0x1122 SS 10 0x1F 0x1FFFFFFFFF 0x0 0xF 8 0 0:0 1
        ibccconfig SS 11 0x8 {} 010 1 255 15 3:16383 65535
        ibccconfig SP 10 3 1 0 15 8 500; ibccconfig SP 10 0 0 1 2 3 4; ibccconfig SP 10 12 1 1 0 0 0
        ibccconfig CS 5 0 0x3 150 1 0 0; ibccconfig -G CS 0x2c9030000d001 1 0x8010 65535 2 3 4
        ibccconfig CT 5 0 0; ibccconfig CT 5 63 0 {}; ibccconfig CT 5 66 1 {}; ibccconfig CT 5 0 2 1:1",
        "a1".repeat(32),
        delays(64),
        delays(3),
    );
    agent.same(&lab, &changes, sets);
}

#[test]
fn a_port_past_the_first_32_is_set_where_it_is_read() {
    let topology = "Ca 1 \"host\"\n[1] \"big\"[1]\n\nSwitch 70 \"big\" # \"big\" base port 0 lid 10 lmc 0\n[1] \"host\"[1]\n";
    let (fabric, agent) = (Fabric::start(topology), Agent::default());
    let big = agent.on(&fabric);
    agent.same(&big, "ibccquery SP 10; ibccquery SP 10 47; ibccquery SP 10 48", identity);
    agent.same(&big, "ibccconfig SP 10 31 1 0 1 2 3", sets);

    let listing = || big.theirs("ibccquery SP 10").out;
    for port in [32, 47, 48, 70] {
        let before = listing();
        big.ours(&format!("ibccconfig SP 10 {port} 1 0 1 2 12345")).assert_ok();
        let after = listing();
        let pairs = before.split("\n\n").zip(after.split("\n\n")).enumerate();
        let changed = pairs.filter(|(_, (before, after))| before != after);
        let changed = changed.map(|(port, (_, after))| (port, after.ends_with(".12345")));
        assert_eq!(Vec::from_iter(changed), [(port, true)]);
    }
}

#[test]
fn bad_values_send_nothing() {
    let fake = Agent::default().fake();
    for (line, cause) in [
        ("XX 10", "not one of the operations"),
        ("SS 10 0x1f 0 0 15 8 0 0:0", "takes CONTROL_MAP"),
        ("SS 10 0x1f 0 0 16 8 0 0:0 1", "THRESHOLD"),
        ("SS 10 0x1f 0 0 15 256 0 0:0 1", "PACKET_SIZE"),
        ("SS 10 0x1f 0 0 15 010 0 0:0 1", "ambiguous"),
        ("SS 10 0x1f 0x 0 15 8 0 0:0 1", "VICTIM_MASK"),
        ("SS 10 0x1f 0 0 15 8 0 0:16384 1", "CS_DELAY"),
        ("SS 10 0 0 0 15 8 0 0:0 1", "selects nothing"),
        ("SP 10 13 1 0 1 2 3", "no port 13"),
        ("SP 10 1 2 0 1 2 3", "VALID"),
        ("SP 5 1 1 0 1 2 3", "not a switch"),
        ("CS 5 0 0x10000 1 1 1 1", "CONTROL_MAP"),
        ("CT 5 2 0 0:0 0:1", "LIMIT 2"),
        ("CT 5 1 0 0:0 4:1", "DELAY"),
        ("CT 5 1 0 0:0 7", "SHIFT:MULTIPLIER"),
        (&format!("CT 5 64 0 {}", delays(65)), "65 were given"),
        ("CS nobody 0 1 1 1 1 1", "nobody"),
        ("CS 99 0 1 1 1 1 1", "which node would be changed"),
    ] {
        fake.ours(&format!("ibccconfig {line}")).assert_refused(&[cause]);
    }
    fake.ours("ibccquery SP 10 13").assert_refused(&["no port 13"]);
    fake.ours("ibccquery SP gpu04").assert_refused(&["not a switch"]);
    fake.ours("ibccquery CL 5").assert_refused(&["neither a switch's"]);
}

#[test]
fn a_set_that_did_not_hold_fails() {
    let agent = Agent::default();
    let fake = agent.fake();
    for (line, spoiled, fault) in [
        ("CK 5 7 1 60 1", 71, Some("CC_Key differs")),
        ("CK 5 7 1 60 0", 77, Some("CC_KeyViolations is 1 instead of 0")),
        ("CK 5 7 1 60 1", 77, None),
        ("SS leaf1 0x1f 0 0 15 8 0 0:0 1", 133, Some("Packet_Size is 9 instead of 8")),
        ("SS leaf1 0x1b 0 0 15 8 0 0:0 1", 133, None),
        ("SS leaf1 0x01 0 0 15 8 0 0:0 1", 98, Some("Victim_Mask")),
        // The bit of port 16, which the switch lacks.
        ("SS leaf1 0x01 0 0 15 8 0 0:0 1", 97, None),
        ("SP 10 3 1 0 15 8 2", 79, Some("Marking_Rate is 3")),
        ("CS 5 0 0x2 150 1 0 0", 77, Some("SL 1: CCTI_Timer is 151")),
        ("CS 5 0 0x2 150 1 0 0", 69, None),
        ("CT 5 1 0 0:0 0:8", 71, Some("entry 1 of the block: CCT_Multiplier is 9")),
        ("CT 5 1 0 0:0 0:8", 65, Some("CCTI_Limit")),
    ] {
        // The reply to the Set is an echo, so only reading back shows it.
        agent.edit(move |mad, is_set| {
            mad[spoiled] ^= u8::from(!is_set);
            true
        });
        let run = fake.ours(&format!("ibccconfig {line}"));
        match fault {
            Some(fault) => run.assert_failed(&["did not hold", fault]),
            None => run.assert_ok(),
        };
        assert_eq!(run.wire.sets, 1, "{run}");
    }

    let line = "ibccconfig CS gpu04 0 1 150 1 0 0 --json";
    agent.edit(|_, is_set| !is_set);
    let run = fake.ours(line);
    run.assert_ok().assert_err(&["\"gpu04 mlx5_0\""]);
    assert_eq!(
        (run.wire.sets, &run.json()["setting"]["entries"][0]["ccti_timer"]),
        (1, &json!(150))
    );
    agent.edit(|_, is_set| is_set);
    fake.ours(line).assert_failed(&["cannot be checked", "CC_Key"]);
    agent.plant(0x16, &[(5, &[0x1c])]);
    fake.ours(line).assert_failed(&["invalid value"]);
}

#[test]
fn keys_are_sent_but_not_shown() {
    let (agent, folder) = (Agent::default(), tempfile::tempdir().unwrap());
    let (fake, capture) = (agent.fake(), folder.path().join("capture"));
    let key = hex::decode(&KEY[2..]).unwrap();
    for line in
        [format!("ibccconfig -c {KEY} CK 5 {KEY} 1 0 1"), format!("ibccquery -c {KEY} CK 5")]
    {
        for form in ["", "--json"] {
            let run = fake.ours(&format!("{line} {form} -d --capture {}", capture.display()));
            assert!(!format!("{}{}", run.assert_ok().out, run.err).contains("5ec2"), "{run}");
            assert!(!std::fs::read(&capture).unwrap().windows(8).any(|bytes| bytes == key));
        }
    }
    assert_eq!(fake.ours("ibccquery -K --json CK 5").json()["key_info"]["cc_key"], KEY);

    // A new key is needed from the Set on.
    let (_, sent) = agent.record(|| fake.ours("ibccconfig -c 1 CK 5 2 1 0 1"));
    assert_eq!(Vec::from_iter(sent.iter().map(|mad| (mad[3], mad[31]))), [(2, 1), (1, 2)]);
    let run = fake.ours("ibccconfig CK 5 0x5ec2g 1 0 1");
    assert!(!run.assert_refused(&["NEW_KEY"]).err.contains("5ec2"));
}

#[test]
fn a_table_that_breaks_off_fails_with_what_was_read() {
    let agent = Agent::default();
    agent.edit(|mad, _| {
        mad[64..66].copy_from_slice(&[0, 130]);
        mad[23] < 2
    });
    let run = agent.fake().ours("ibccquery CT 5 --json");
    run.assert_refused(&["CongestionControlTable(2)"]);
    assert_eq!(run.json()["table"]["entries"].as_array().unwrap().len(), 128);
}

#[test]
fn a_key_on_file_is_sent_unless_one_is_given() {
    let (agent, folder) = (Agent::default(), tempfile::tempdir().unwrap());
    let fake = agent.fake();
    for (file, rest) in [("guid2lid", "0x5 0x5"), ("guid2cckey", "0x21"), ("guid2vskey", "0x0a")] {
        std::fs::write(folder.path().join(file), format!("0x0002c9030000d001 {rest}\n")).unwrap();
    }
    for (line, key) in [
        ("ibccquery CP 5", 0x21),
        ("ibccquery -c 7 CI 5", 7),
        ("ibccconfig CS 5 0 1 1 1 1 1", 0x21),
        ("vendstat -N 5", 0x0a),
        ("vendstat -W 4,1 5", 0x0a),
    ] {
        let line = format!("{line} --keys {}", folder.path().display());
        let (run, sent) = agent.record(|| fake.ours(&line));
        run.assert_ok();
        assert!(!sent.is_empty() && sent.iter().all(|mad| mad[31] == key), "{run}");
    }
}

#[test]
fn a_named_node_whose_lid_leads_elsewhere_is_not_changed() {
    let fake = Fake::lab();
    // With no SA, the name is found by directed routes.
    fake.hook(|request, network| match request.class() {
        0x03 => Answer::none(),
        _ => network.answer(request),
    });
    fake.change(|network| network.port(("gpu04", 1)).lid = 2);
    for line in ["ibccconfig CS gpu04 0 1 1 1 1 1", "vendstat -W 4,1 gpu04"] {
        fake.ours(line).assert_refused(&["LID 2 of port 0x0002c9030000d001 leads to"]);
    }
}
