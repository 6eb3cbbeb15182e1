//! The cases, and their runs under callgrind.

use std::process::{Command, ExitCode};

use crate::{safe, sys};

/// The requests that are posted before any is polled, unless a case says otherwise.
pub(crate) const DEPTH: usize = 16;
const ROUNDS: usize = 1000;

/// A name, the requests in a round, the raw and the safe loop given a number of rounds, and the
/// most extra instructions for a request. Each leaves room for another compiler's choices.
type Case = (&'static str, usize, [fn(usize); 2], f64);

const CASES: [Case; 15] = [
    ("send", DEPTH, [sys::send::<DEPTH>, safe::send::<DEPTH>], 35.0),
    ("send, one at a time", 1, [sys::send::<1>, safe::send::<1>], 31.0),
    ("send, in a batch", DEPTH, [sys::batch, safe::batch], 38.0),
    ("send, 1 in 16 signalled", DEPTH, [sys::unsignalled, safe::unsignalled], 42.0),
    ("send, inline", DEPTH, [sys::inline, safe::inline], 45.0),
    ("send, two buffers", DEPTH, [sys::gather, safe::gather], 55.0),
    ("send, a span", DEPTH, [sys::send::<DEPTH>, safe::span], 45.0),
    ("send, a span aimed anew", DEPTH, [sys::split, safe::aimed], 66.0),
    ("send, a span of two adapters", DEPTH, [sys::send::<DEPTH>, safe::two_adapters], 45.0),
    ("send, a new range of a split buffer", DEPTH, [sys::split, safe::split], 44.0),
    ("RDMA write", DEPTH, [sys::write, safe::write], 36.0),
    ("datagram", DEPTH, [sys::datagram, safe::datagram], 43.0),
    ("datagram, each to another peer", DEPTH, [sys::changing, safe::changing], 102.0),
    ("receive", DEPTH, [sys::receive, safe::receive], 35.0),
    ("receive, shared queue", DEPTH, [sys::shared, safe::shared], 48.0),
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
    println!("| Case | Raw calls | ib-verbs | Extra |\n|---|--:|--:|--:|");
    let mut misses = Vec::new();
    for (case, (name, requests, _, limit)) in CASES.iter().enumerate() {
        let [raw, safe] = [0, 1].map(|side| {
            let [once, twice] =
                [ROUNDS, 2 * ROUNDS].map(|rounds| instructions([case, side, rounds]));
            (twice - once) / (ROUNDS * requests) as f64
        });
        println!("| {name} | {raw:.1} | {safe:.1} | {:.1} |", safe - raw);
        misses.extend((safe - raw > *limit).then_some(*name));
    }
    println!("\nOver their limits: {misses:?}");
    ExitCode::from(u8::from(!misses.is_empty()))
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
