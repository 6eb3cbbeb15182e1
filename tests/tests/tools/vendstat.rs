//! `vendstat`, beside Debian's and on agents that fail.

use std::convert::identity;

use ib_tests::Fabric;
use serde_json::json;

use crate::agent::{Agent, Mad};

/// Gives GeneralInfo a device ID, a PSID, and version numbers that the C tool does not print as
/// negative.
fn device(agent: &Agent, id: u16, short_version: [u8; 3]) {
    agent.plant(
        0x17,
        &[
            (34, &id.to_be_bytes()),
            (65, &short_version),
            (80, b"MT_0000000063\0\0\0"),
            (96, &[0, 0, 0, 3, 0, 0, 0, 28, 0, 0, 0, 39, 0, 0, 0x03, 0xea]),
        ],
    );
}

/// Clears the bytes that the C tool fills by accident. Its records are eight bytes shorter than a
/// MAD's payload, so it sends whatever lies past them, and the end of a read's reply lands in the
/// key of the next write.
fn records(mut mads: Vec<Mad>) -> Vec<Mad> {
    for mad in &mut mads {
        mad[24..32].fill(0);
        mad[248..].fill(0);
    }
    mads
}

#[test]
fn both_toolsets_send_and_print_the_same() {
    let (fabric, agent) = (Fabric::lab(), Agent::default());
    let lab = agent.on(&fabric);
    for id in [0x01b3, 0x0245, 0x1003, 0x101b, 0x1b02, 0x5a44, 0xa2d2, 0xc738, 0xcb20, 0xd2f0] {
        device(&agent, id, [2, 9, 200]);
        agent.same(&lab, "vendstat -N 10", identity);
    }
    device(&agent, 0xb924, [1, 0, 5]);
    let lines = "vendstat -N; vendstat --N -G 0x2c90200001000; vendstat -w 10; vendstat -wN 10
        vendstat -c 0,1 10 12; vendstat --c 2,8 11; vendstat -c 1,2";
    agent.same(&lab, lines, identity);
    for count in [0, 2, 55] {
        agent.plant(0x90, &[(35, &[count]), (40, &[0; 4])]);
        agent.same(&lab, "vendstat -i 10 12; vendstat -i; vendstat -i -N 11", identity);
    }
    let lines = format!(
        "vendstat -R f0014 10; vendstat -R 0x10,00ff --Read 010 -N 10; vendstat {} 10
        vendstat -W 100,10 10; vendstat -W 0x4,ffff,f0 --Write 8,0 10; vendstat -W 8,1 -R 4 -R 8 10",
        "-R 44 ".repeat(18)
    );
    agent.same(&lab, &lines, records);
}

#[test]
fn a_device_that_c_does_not_know_shows_its_firmware() {
    let agent = Agent::default();
    let fake = agent.fake();
    device(&agent, 0x1021, [0; 3]);
    fake.ours("vendstat -N gpu04").assert_no_set().assert_out(&["fw_version:  28.39.1002\n"]);
    let info = &fake.ours("vendstat -N 5 --json").json()["general_info"];
    assert_eq!([&info["firmware_version"], &info["psid"]], ["28.39.1002", "MT_0000000063"]);
    fake.ours("vendstat -w 5").assert_refused(&["0x1021", "perfquery"]);

    agent.plant(0x17, &[(80, b"a\x1b[2J\nb\0")]);
    fake.ours("vendstat -N 5").assert_out(&["'a [2J b'\n"]);
}

#[test]
fn a_write_is_sent_as_typed_or_not_at_all() {
    let fake = Agent::default().fake();
    for (options, cause) in [
        ("10", "give one of"),
        ("-W 4 10", "a value"),
        ("-W 4,1x 10", "not a hex number"),
        ("-W 4,1,0 10", "selects nothing"),
        ("-W 100000004,1 10", "more than 32 bits"),
        ("-W 4,1,2,3 10", "a value"),
        (&format!("{} 10", "-W 4,1 ".repeat(19)), "18 times"),
        ("-W 4,1 -i 10", "cannot be used with -i"),
        ("-W 4,1 -c 0,1 10", "cannot be used with -c"),
        ("-i -c 0,1 10", "cannot be used with -i"),
        ("-c 0,256 10", "out of range"),
        ("-c 1 10", "two numbers"),
        ("-c 0,1 10 13", "no port 13"),
    ] {
        fake.ours(&format!("vendstat {options}")).assert_refused(&[cause]);
    }
}

#[test]
fn what_fails_is_a_failure() {
    let agent = Agent::default();
    let fake = agent.fake();
    let run = fake.ours("vendstat --json -W 10,ff,f leaf1");
    run.assert_ok().assert_err(&["\"leaf1\""]);
    assert_eq!(run.json()["written"], json!([{ "address": 16, "mask": 15, "value": 15 }]));
    assert_eq!(agent.state().sent.len(), 1);

    agent.plant(0x50, &[(39, &[0])]);
    fake.ours("vendstat -W 10,1 10").assert_failed(&["did not hold"]);
    agent.plant(0x91, &[(43, &[1])]);
    fake.ours("vendstat -c 2,8 10 1").assert_failed(&["did not hold", "2,1"]);
    agent.plant(0x90, &[(35, &[56])]);
    fake.ours("vendstat -i 10 --strict").assert_refused(&["claims 56"]);

    agent.edit(|_, _| false);
    let run = fake.ours("vendstat -W 10,1 10");
    assert_eq!(run.assert_failed(&["may have been made"]).wire.sets, 1);
    for options in ["-N", "-i", "-R 4", "-R 4 -W 4,1"] {
        fake.ours(&format!("vendstat {options} 10")).assert_refused(&["timed out"]);
    }
}
