//! `ibping`, with Debian's at the other end.

use ib_tests::Fabric;
use ib_tests::fake::{Answer, Fake};
use regex::Regex;

fn without_times(text: &str) -> String {
    Regex::new(r"\d+\.\d{3}|time \d+ ms").unwrap().replace_all(text, "T").into()
}

#[test]
fn either_client_talks_to_either_server() {
    let lab = Fabric::lab();
    let theirs = lab.serve("gpu04", |shell| shell.spawn_theirs("ibping -S"));
    let expected = ["ibping -c 1 5", "ibping -f -c 20 5"].map(|line| {
        let (ours, theirs) = (lab.ours(line), lab.theirs(line));
        ours.assert_ok().assert_out(&[" 0% packet loss"]);
        assert_eq!(without_times(&ours.out), without_times(&theirs.out));
        (line, without_times(&theirs.out))
    });
    drop(theirs);

    let _ours = lab.serve("slow05", |shell| shell.spawn_ours("ibping -S"));
    for (line, expected) in expected {
        let line = line.replace(" 5", " 6");
        for run in [lab.ours(&line), lab.theirs(&line)] {
            assert_eq!(without_times(&run.out), expected.replace("Lid 5", "Lid 6"));
        }
    }
    for signal in ["INT", "TERM"] {
        let mut client = lab.spawn_ours("ibping slow05 -t 200");
        client.wait_for("Pong from");
        assert_eq!(client.stop(signal), 0);
        assert!(client.output().contains("rtt min/avg/max"), "{}", client.output());
    }
}

#[test]
fn every_lost_ping_counts() {
    let (fake, mut pings) = (Fake::lab(), 0);
    fake.hook(move |request, _| {
        pings += 1;
        assert_eq!((request.class(), &request.mad[37..40]), (0x32, &[0, 2, 0xc9][..]));
        if pings % 4 == 0 { Answer::none() } else { request.reply(b"\x1bhost") }
    });
    let run = fake.ours("ibping -c 8 -o 0x2c9 5");
    run.assert_ok().assert_err(&["ping lost"]).assert_out(&[
        "Pong from  host (Lid 5): time 0.172 ms\n",
        "8 packets transmitted, 6 received, 25% packet loss, time 8000 ms\n",
        "rtt min/avg/max = 0.172/0.172/0.172 ms\n",
    ]);
    let document = fake.ours("ibping -f -c 8 -o 0x2c9 --json 5").json();
    assert_eq!(document["received"], 6);
    assert_eq!(document["errors"].as_array().unwrap().len(), 1);
}

#[test]
fn no_answer_at_all_is_a_failure() {
    let fake = Fake::lab();
    fake.hook(|request, _| request.refuse(0x0c));
    let run = fake.ours("ibping -c 2 5");
    run.assert_refused(&["has no server"]).assert_out(&["100% packet loss"]);
    assert!(fake.ours("ibping -c 1 --json 5").json()["rtt_min_ms"].is_null());
}
