//! The example `transfer`, whose two ends each use both Soft-RoCE devices.

use std::io::{BufRead, BufReader, Lines, PipeReader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Child;

use ib_guest_tests::ours;
use ib_verbs::*;

use crate::rig::*;

/// One end of a transfer. It is killed when this is dropped, or after 2 minutes, so that no test
/// hangs.
struct Program {
    child: Child,
    /// The program's stdout and stderr, merged.
    lines: Lines<BufReader<PipeReader>>,
    seen: Vec<String>,
}

impl Program {
    fn start(arguments: &str) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut command = ours("transfer");
        command.args(arguments.split(' ')).stdout(writer.try_clone().unwrap()).stderr(writer);
        crate::sys::end_after(&mut command, 120);
        Self {
            child: command.spawn().unwrap(),
            lines: BufReader::new(reader).lines(),
            seen: Vec::new(),
        }
    }

    fn receiver(port: u16) -> Self {
        let mut receiver =
            Self::start(&format!("receive 192.0.2.1:{port} 192.0.2.2:{port} --pool 262144"));
        receiver.says_on_both("listening");
        receiver
    }

    fn sender(port: u16, flags: &str) -> Self {
        Self::start(&format!(
            "send 192.0.2.1:{port} 192.0.2.2:{port} --from 192.0.2.2,192.0.2.1 {flags}"
        ))
    }

    /// Reads output until a line of each adapter has contained `words`.
    #[track_caller]
    fn says_on_both(&mut self, words: &str) {
        let mut silent = vec!["rxe0", "rxe1"];
        while !silent.is_empty() {
            let Some(Ok(line)) = self.lines.next() else {
                panic!("no {words:?} in {:#?}", self.seen)
            };
            silent.retain(|name| !(line.starts_with(name) && line.contains(words)));
            self.seen.push(line);
        }
    }

    /// Waits for the program to exit, and returns its status and all its output.
    fn finish(mut self) -> (Option<i32>, String) {
        self.seen.extend(self.lines.by_ref().map(Result::unwrap));
        (self.child.wait().unwrap().code(), self.seen.join("\n"))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// With these options the sender cannot finish before the test acts, because it blocks when its
/// output pipe is full.
const ENDLESS: &str = "--blocks 8 --batches 1000000 -v";

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn blocks_arrive_whole_over_both_adapters_and_a_sender_may_die() {
    let mut receiver = Program::receiver(7501);
    let mut doomed = Program::sender(7501, ENDLESS);
    doomed.says_on_both("arrived whole");
    drop(doomed);
    receiver.says_on_both("is gone");

    // The shares are uneven, longer than the send queue, and no multiple of a group of writes.
    let (status, said) =
        Program::sender(7501, "--blocks 301 --block-size 808 --batches 6").finish();
    assert_eq!(status, Some(0), "{said}");
    assert!(said.ends_with("all 6 batches arrived whole"), "{said}");

    let (status, said) = Program::sender(7501, "--blocks 65").finish();
    assert!(
        status == Some(1) && said.contains("has 262144 bytes, and the blocks need 266240"),
        "{said}"
    );
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_sender_survives_the_death_and_return_of_the_receiver() {
    let mut receiver = Program::receiver(7502);
    let mut sender = Program::sender(7502, ENDLESS);
    for _ in 0..2 {
        sender.says_on_both("arrived whole");
        drop(receiver);
        sender.says_on_both("cannot connect");
        receiver = Program::receiver(7502);
    }
    sender.says_on_both("arrived whole");
    // No batch was lost on the way: only the two in flight may be missing below the newest.
    let number =
        |line: &String| line.split_once("batch ")?.1.split_once(' ')?.0.parse::<usize>().ok();
    let mut whole = Vec::from_iter(sender.seen.iter().filter_map(number));
    whole.sort_unstable();
    assert!(whole.windows(2).all(|pair| pair[0] < pair[1]), "{whole:?}");
    assert!(whole[whole.len() - 1] < whole.len() + 2, "{whole:?}");
    assert_kernel_is_calm();
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_sender_survives_a_network_that_falls_silent() {
    let _receiver = Program::receiver(7505);
    let mut sender = Program::sender(7505, ENDLESS);
    sender.says_on_both("arrived whole");
    shell(
        "modprobe sch_netem; for link in veth0 veth1 lo; do tc qdisc add dev $link root netem loss 100%; done",
    );
    let noticed = catch_unwind(AssertUnwindSafe(|| sender.says_on_both("lost the connection")));
    shell("for link in veth0 veth1 lo; do tc qdisc del dev $link root; done");
    noticed.unwrap();
    sender.says_on_both("arrived whole");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn one_adapter_takes_over_from_another_and_without_any_the_sender_fails() {
    let flags = "--blocks 8 --batches 5 --patience 0";
    let (status, said) = Program::sender(7503, flags).finish();
    assert!(status == Some(1) && said.ends_with("5 of 5 batches did not arrive whole"), "{said}");

    let mut receiver = Program::start("receive 192.0.2.1:7503 --pool 32768");
    receiver.lines.next().unwrap().unwrap();
    let (status, said) = Program::sender(7503, flags).finish();
    assert!(status == Some(0) && said.contains("rxe1: 5 batches"), "{said}");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_receiver_counts_the_blocks_that_are_wrong() {
    let _receiver = Program::receiver(7504);
    let mut route = Network::ROCE.route(([192, 0, 2, 1], 7504).into());
    let mut end = End::on(route.context().clone(), |builder| route.create_qp(builder));
    let connection = route.connect(&mut end.qp, b"", LONG).unwrap();
    let pool = RemoteRegion::from_bytes(connection.private_data().first_chunk().unwrap()).unwrap();
    end.run(SendRequest::write(0, Inline(&5u64.to_ne_bytes()), pool.start())).result().unwrap();
    // Each block is its start, its end and its first word. Only the first of them was written.
    let manifest = [0u64, 8, 5, 0, 16, 5, 16, 24, 9].map(u64::to_be_bytes).concat();
    end.receive(0, 1);
    end.qp.post_send(SendRequest::send(0, end.buffer(&manifest))).unwrap();
    assert_eq!(good(&mut end.cq).immediate().or(good(&mut end.cq).immediate()), Some(2));
}
