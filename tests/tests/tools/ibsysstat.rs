//! `ibsysstat`, with Debian's at the other end.

use std::sync::mpsc;

use ib_tests::fake::Fake;
use ib_tests::{Fabric, Verdict, View};
use regex::Regex;

#[test]
fn either_client_talks_to_either_server() {
    let lab = Fabric::lab();
    // Speeds change, and ibsim cuts a long list at one MAD.
    let first_cpu = |text: &str| {
        Regex::new("MHZ .*")
            .unwrap()
            .replace(text.lines().next().unwrap(), "")
            .replace("(null)", " unknown")
    };
    let theirs = lab.serve("gpu04", |shell| shell.spawn_theirs("ibsysstat -S"));
    lab.same(View::Exact, "ibsysstat 5; ibsysstat 5 ping; ibsysstat 5 host; ibsysstat 5 cpu");
    let [host, cpu] = ["host", "cpu"].map(|what| lab.theirs(&format!("ibsysstat 5 {what}")).out);
    drop(theirs);

    let _ours = lab.serve("slow05", |shell| shell.spawn_ours("ibsysstat -S"));
    lab.same(View::Exact, "ibsysstat 6; ibsysstat 6 host; ibsysstat 6 cpu");
    assert_eq!(lab.theirs("ibsysstat 6 host").out, host);
    assert_eq!(first_cpu(&lab.theirs("ibsysstat 6 cpu").out), first_cpu(&cpu));
}

#[test]
fn both_clients_send_the_same() {
    let (fabric, (sender, sent)) = (Fabric::lab(), mpsc::channel());
    let lab = fabric.hooked(move |lid, mad| {
        if mad[1] != 0x33 {
            return Verdict::Pass;
        }
        sender.send((lid, [&mad[..8], &mad[16..]].concat())).unwrap();
        mad[3] = 0x81;
        mad[40..44].copy_from_slice(b"a\nb\n");
        Verdict::Answer
    });
    for line in ["ibsysstat 5", "ibsysstat -o 0x2c9 5 cpu", "ibsysstat -G 0x2c9030000d001 ping"] {
        lab.same(View::Exact, line);
        let both = Vec::from_iter(sent.try_iter());
        assert!(both.len() == 2 && both[0] == both[1], "{line}: {both:x?}");
    }
}

#[test]
fn an_answer_stays_text_and_a_refusal_is_a_failure() {
    let fake = Fake::lab();
    fake.hook(|request, _| request.reply(&b"a\x1b[2J\n".repeat(100)));
    assert_eq!(fake.ours("ibsysstat 5 host").out, "a [2J ".repeat(100) + "\n");
    let run = fake.ours("ibsysstat 5 cpu");
    run.assert_ok().assert_err(&["cut short"]);
    assert_eq!(run.out, "a [2J\n".repeat(100) + "\n");
    assert_eq!(fake.ours("ibsysstat 5 cpu --json").json()["cpus"][99], "a\x1b[2J");

    fake.hook(|request, _| request.refuse(0x0c));
    fake.ours("ibsysstat 5").assert_refused(&["ibsysstat -S"]);
}
