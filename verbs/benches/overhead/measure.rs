//! The cases, and their runs under callgrind.

use std::process::{Command, ExitCode};

use crate::{safe, sys};

/// The requests that are posted before any is polled, unless a case says otherwise.
pub(crate) const DEPTH: usize = 16;
/// The most extra instructions for a work request.
const GOAL: f64 = 25.0;
/// The case that is known to miss the goal. It is shown, and does not fail the run.
const KNOWN_MISS: &str = "send, two buffers";
const ROUNDS: usize = 1000;

/// A name, the requests in a round, and the raw and the safe loop, given a number of rounds.
type Case = (&'static str, usize, [fn(usize); 2]);

const CASES: [Case; 13] = [
    ("send", DEPTH, [sys::send::<DEPTH>, safe::send::<DEPTH>]),
    ("send, one at a time", 1, [sys::send::<1>, safe::send::<1>]),
    ("send, in a batch", DEPTH, [sys::batch, safe::batch]),
    ("send, 1 in 16 signalled", DEPTH, [sys::unsignalled, safe::unsignalled]),
    ("send, inline", DEPTH, [sys::inline, safe::inline]),
    (KNOWN_MISS, DEPTH, [sys::gather, safe::gather]),
    ("send, a span", DEPTH, [sys::send::<DEPTH>, safe::span]),
    ("send, a new range of a split buffer", DEPTH, [sys::split, safe::split]),
    ("RDMA write", DEPTH, [sys::write, safe::write]),
    ("datagram", DEPTH, [sys::datagram, safe::datagram]),
    ("datagram, each to another peer", DEPTH, [sys::changing, safe::changing]),
    ("receive", DEPTH, [sys::receive, safe::receive]),
    ("receive, shared queue", DEPTH, [sys::shared, safe::shared]),
];

pub(crate) fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let numbers: Vec<usize> = args.iter().filter_map(|arg| arg.parse().ok()).collect();
    if let [case, side, rounds] = numbers[..] {
        CASES[case].2[side](rounds);
    } else if args.iter().any(|arg| arg == "--bench") {
        return report();
    }
    ExitCode::SUCCESS
}

fn report() -> ExitCode {
    println!("Instructions for one work request, posted and completed:\n");
    println!("| Case | rdma-sys | ib-verbs | Extra |\n|---|--:|--:|--:|");
    let mut misses = Vec::new();
    for (case, (name, requests, _)) in CASES.iter().enumerate() {
        let [raw, safe] = [0, 1].map(|side| {
            let [once, twice] =
                [ROUNDS, 2 * ROUNDS].map(|rounds| instructions([case, side, rounds]));
            (twice - once) / (ROUNDS * requests) as f64
        });
        println!("| {name} | {raw:.1} | {safe:.1} | {:.1} |", safe - raw);
        misses.extend((safe - raw > GOAL).then_some(*name));
    }
    println!("\nOver the goal of {GOAL} extra: {misses:?}");
    ExitCode::from(u8::from(misses.iter().any(|&name| name != KNOWN_MISS)))
}

fn instructions(run: [usize; 3]) -> f64 {
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
        .arg(std::env::current_exe().expect("the benchmark's path"))
        .args(run.map(|number| number.to_string()))
        .output()
        .expect("valgrind is installed");
    let log = String::from_utf8_lossy(&output.stderr);
    let count = log.lines().find_map(|line| line.split_once("Collected : ")?.1.parse().ok());
    count.filter(|_| output.status.success()).unwrap_or_else(|| panic!("callgrind failed:\n{log}"))
}
