//! The engine on a simulated clock, with each packet written by hand.

use ib_umad::{Address, Lid};

use super::*;
use crate::wire::header::{Class, Method, Status};
use crate::wire::sa::{NodeRecord, Query};
use crate::wire::smp::{NodeInfo, PortInfo};

const MS: Duration = Duration::from_millis(1);

struct Bench {
    engine: Engine<u32>,
    now: Instant,
}

impl Bench {
    fn new() -> Self {
        Self { engine: Engine::new(Config::default(), u32::MAX - 1), now: Instant::now() }
    }

    /// Submits Gets of PortInfo to these LIDs, tagged by their place.
    fn ask(&mut self, lids: impl IntoIterator<Item = u16>) -> Vec<Transmit> {
        for (tag, lid) in (0..).zip(lids) {
            self.engine.submit(tag, Request::get::<PortInfo>(Lid(lid), tag));
        }
        self.sent()
    }

    fn ask_one(&mut self, request: Request) -> Transmit {
        self.engine.submit(0, request);
        self.sent_one()
    }

    fn sent(&mut self) -> Vec<Transmit> {
        std::iter::from_fn(|| self.engine.poll_transmit(self.now)).collect()
    }

    #[track_caller]
    fn sent_one(&mut self) -> Transmit {
        let [transmit] = self.sent().try_into().expect("one MAD to send");
        transmit
    }

    fn wait(&mut self, time: Duration) {
        self.now += time;
        self.engine.handle_timeout(self.now);
    }

    /// Answers as an agent would, and then lets `change` spoil the answer.
    fn answer(&mut self, transmit: &Transmit, change: impl FnOnce(&mut Vec<u8>)) {
        let mut mad = transmit.mad.to_vec();
        mad[3] = if mad[3] == 2 { 0x81 } else { mad[3] | 0x80 };
        mad[8..12].copy_from_slice(b"high");
        change(&mut mad);
        self.engine
            .handle_packet(self.now, Packet::Mad { from: transmit.address, mad: mad.into() });
    }

    /// Does what the kernel does when no answer comes.
    fn expire(&mut self, transmit: &Transmit) {
        self.wait(transmit.timeout * (transmit.retries + 1));
        self.engine.handle_packet(self.now, Packet::Expired(transmit.header()));
    }

    #[track_caller]
    fn result(&mut self) -> Result<Reply, Cause> {
        let (_, result) = self.engine.poll_completion().expect("a result");
        result.map_err(|failure| failure.cause().clone())
    }
}

fn lids(sent: &[Transmit]) -> Vec<u16> {
    sent.iter().map(|transmit| transmit.address.lid.0).collect()
}

fn counters() -> Request {
    Request::class_port_info(Class::PERF, Lid(5))
}

#[test]
fn the_window_fills_from_the_start_with_one_smp_for_each_node() {
    let mut bench = Bench::new();
    let sent = bench.ask((1..=20).flat_map(|lid| [lid; 3]));
    assert_eq!(lids(&sent), Vec::from_iter(1..=16));
    assert!(!bench.engine.wants_requests());
    bench.answer(&sent[0], |_| {});
    assert_eq!(lids(&bench.sent()), [17], "nodes take turns");
    assert!(bench.result().is_ok());
}

#[test]
fn other_classes_have_a_window_of_their_own() {
    let mut bench = Bench::new();
    bench.ask(1..=20);
    for lid in 1..=200 {
        bench.engine.submit(0, Request::class_port_info(Class::PERF, Lid(lid)));
    }
    assert_eq!(bench.sent().len(), 128);
}

#[test]
fn an_overdue_request_gives_up_its_place_but_is_still_answered() {
    let mut bench = Bench::new();
    let first = bench.ask(1..=40);
    bench.wait(9 * MS);
    assert!(bench.sent().is_empty());
    bench.wait(MS);
    assert_eq!(lids(&bench.sent()), Vec::from_iter(17..=32));
    assert_eq!(bench.engine.poll_overdue().map(|tag| *tag < 16), Some(true));
    bench.wait(3900 * MS);
    bench.answer(&first[3], |_| {});
    assert!(bench.result().is_ok());
}

#[test]
fn a_slow_node_never_has_more_than_two_smps() {
    let mut bench = Bench::new();
    let first = bench.ask([7; 10]);
    bench.wait(10 * MS);
    bench.sent_one();
    bench.wait(900 * MS);
    assert!(bench.sent().is_empty());
    bench.answer(&first[0], |_| {});
    bench.sent_one();
}

#[test]
fn a_lost_request_does_not_hold_up_its_node() {
    let mut bench = Bench::new();
    bench.ask([7; 10]);
    for _ in 0..3 {
        bench.wait(10 * MS);
        let later = bench.sent_one();
        bench.answer(&later, |_| {});
        bench.sent_one();
    }
}

#[test]
fn a_hung_node_costs_two_timeouts_however_much_is_asked_of_it() {
    let (mut bench, start) = (Bench::new(), Instant::now());
    bench.now = start;
    bench.ask([7; 64]);
    while let Some(due) = bench.engine.poll_timeout() {
        bench.wait(due - bench.now);
        bench.sent();
    }
    assert_eq!(std::iter::from_fn(|| bench.engine.poll_completion()).count(), 64);
    assert!(bench.now - start < 9100 * MS, "{:?}", bench.now - start);
}

#[test]
fn a_get_is_left_to_the_transport_to_repeat() {
    let mut bench = Bench::new();
    let sent = bench.ask_one(counters());
    assert_eq!((sent.timeout, sent.retries), (1000 * MS, 3));
    bench.expire(&sent);
    assert_eq!(bench.result().unwrap_err(), Cause::Timeout { tries: 4, waited: 4000 * MS });
}

#[test]
fn tries_that_the_transport_skips_are_made_up_for() {
    let mut bench = Bench::new();
    bench.engine.submit(0, counters());
    for retries in [3, 2, 1, 0] {
        let sent = bench.sent_one();
        assert_eq!(sent.retries, retries);
        bench.engine.handle_packet(bench.now, Packet::Expired(sent.header()));
    }
    assert!(matches!(bench.result(), Err(Cause::Timeout { tries: 4, .. })));
}

#[test]
fn a_listener_s_expired_response_ends_no_request() {
    let mut bench = Bench::new();
    let sent = bench.ask_one(Request::table(Lid(1), &Query::<NodeRecord>::new()));
    let mut response = sent.header();
    response.set_method(Method::GET_TABLE_RESP);
    bench.engine.handle_packet(bench.now, Packet::Expired(response));
    assert!(bench.sent().is_empty() && bench.engine.poll_completion().is_none());
}

#[test]
fn a_table_gets_longer_with_each_try() {
    let mut bench = Bench::new();
    bench.engine.submit(0, Request::table(Lid(1), &Query::<NodeRecord>::new()));
    for seconds in [1, 2, 4, 8] {
        let sent = bench.sent_one();
        assert_eq!((sent.timeout, sent.retries), (1000 * MS * seconds, 0));
        bench.expire(&sent);
    }
    assert_eq!(bench.result().unwrap_err(), Cause::Timeout { tries: 4, waited: 15_000 * MS });
}

#[test]
fn a_set_is_sent_once() {
    let mut bench = Bench::new();
    let sent = bench.ask_one(Request::set(Lid(1), 1, &PortInfo::default()));
    assert_eq!(sent.retries, 0);
    bench.expire(&sent);
    assert!(
        bench.sent().is_empty() && matches!(bench.result(), Err(Cause::Timeout { tries: 1, .. }))
    );
}

#[test]
fn a_busy_agent_is_asked_ever_more_rarely_and_not_for_ever() {
    let (mut bench, mut pauses) = (Bench::new(), Vec::new());
    bench.engine.submit(0, counters());
    while !bench.engine.has_completions() {
        let sent = bench.sent_one();
        bench.answer(&sent, |mad| mad[5] = 1);
        if let Some(due) = bench.engine.poll_timeout() {
            assert!(bench.sent().is_empty());
            pauses.push((due - bench.now).as_millis());
            bench.wait(due - bench.now);
        }
    }
    assert_eq!(pauses[..9], [2, 2, 4, 8, 16, 32, 64, 128, 128]);
    assert_eq!(pauses.iter().sum::<u128>(), 4096);
    assert_eq!(bench.result().unwrap_err(), Cause::Status(Status::BUSY));
}

/// Redirects to LID 0x99, SL 3, QP 0x000102 and Q_Key 0x0a0b0c0d.
fn redirect(mad: &mut [u8]) {
    mad[5] = 2;
    mad[64 + 24..64 + 40]
        .copy_from_slice(&[0, 0x30, 0, 0, 0, 0x99, 0xff, 0xff, 0, 0, 1, 2, 10, 11, 12, 13]);
}

#[test]
fn a_redirect_is_followed_but_not_in_a_loop() {
    let mut bench = Bench::new();
    let mut sent = bench.ask_one(counters());
    for _ in 0..4 {
        bench.answer(&sent, |mad| redirect(mad));
        sent = bench.sent_one();
        assert_eq!(
            sent.address,
            Address { qpn: 0x102, qkey: 0x0a0b_0c0d, ..Address::gsi(Lid(0x99), 3) }
        );
    }
    bench.answer(&sent, |mad| redirect(mad));
    assert_eq!(bench.result().unwrap_err(), Cause::Redirect);
}

#[test]
fn strays_are_counted_and_dropped() {
    let mut bench = Bench::new();
    let sent = bench.ask_one(counters());
    bench.answer(&sent, |mad| mad[15] ^= 1);
    bench.answer(&sent, |mad| mad[1] = 3);
    bench.answer(&sent, |mad| mad[3] = 1);
    bench.answer(&sent, |mad| mad.truncate(23));
    assert!(!bench.engine.has_completions());
    bench.answer(&sent, |_| {});
    bench.answer(&sent, |_| {});
    assert!(bench.result().is_ok() && !bench.engine.has_completions());
    assert_eq!(bench.engine.strays(), 5);
}

#[test]
fn a_wrong_or_short_reply_is_tried_again_and_then_named() {
    let spoiled = |change: fn(&mut Vec<u8>)| {
        let mut bench = Bench::new();
        bench.engine.submit(0, Request::get::<NodeInfo>(Lid(9), 0));
        for _ in 0..4 {
            let sent = bench.sent_one();
            bench.answer(&sent, change);
        }
        bench.engine.poll_completion().unwrap().1.unwrap_err().to_string()
    };
    let named = "Get NodeInfo to LID 9: the reply is a GetResp of attribute 0x0015 instead";
    assert_eq!(spoiled(|mad| mad[17] = 0x15), named);
    assert!(
        spoiled(|mad| mad.truncate(100)).ends_with("NodeInfo needs 40 bytes, but there are 36")
    );
}

#[test]
fn the_direction_bit_is_no_status() {
    let mut bench = Bench::new();
    let sent = bench.ask_one(Request::get::<NodeInfo>(crate::wire::route::Route::LOCAL, 0));
    bench.answer(&sent, |mad| mad[4] = 0x80);
    assert!(bench.result().is_ok());
    let sent = bench.ask_one(counters());
    bench.answer(&sent, |mad| mad[4] = 0x80);
    assert_eq!(bench.result().unwrap_err(), Cause::Status(Status(0x8000)));
}

#[test]
fn whatever_the_fabric_does_each_request_ends_once() {
    for seed in 0..200 {
        let (mut rng, mut bench) = (fastrand::Rng::with_seed(seed), Bench::new());
        let mut sets = 0;
        for tag in 0..60 {
            let lid = Lid(rng.u16(1..24));
            let request = match rng.u8(..4) {
                0 => Request::set(lid, 0, &PortInfo::default()),
                1 => Request::table(lid, &Query::<NodeRecord>::new()),
                2 => Request::class_port_info(Class::PERF, lid),
                _ => Request::get::<NodeInfo>(lid, 0),
            };
            sets += usize::from(request.method() == Method::SET);
            bench.engine.submit(tag, request);
        }
        let (mut out, mut sets_sent) = (Vec::new(), 0);
        loop {
            let sent = bench.sent();
            sets_sent += sent.iter().filter(|transmit| transmit.mad[3] == 2).count();
            out.extend(sent);
            let Some(due) = bench.engine.poll_timeout() else {
                break;
            };
            if out.is_empty() || rng.u8(..8) == 0 {
                bench.wait(due.saturating_duration_since(bench.now));
                continue;
            }
            let transmit = out.swap_remove(rng.usize(..out.len()));
            bench.answer(&transmit, |mad| {
                for _ in 0..rng.u8(..3) {
                    mad[rng.usize(6..100)] = rng.u8(..);
                }
                mad.resize(if rng.bool() { 256 } else { rng.usize(..600) }, 1);
            });
        }
        let mut tags = Vec::new();
        while let Some((tag, result)) = bench.engine.poll_completion() {
            if let Ok(reply) = result {
                let table = reply.table::<NodeRecord>();
                assert_eq!(table.iter().count(), table.len(), "seed {seed}");
            }
            tags.push(tag);
        }
        tags.sort();
        assert_eq!(tags, Vec::from_iter(0..60), "seed {seed}");
        assert!(sets_sent == sets && bench.engine.wants_requests(), "seed {seed}");
    }
}

#[test]
fn overdue_smps_count_against_the_kernels_limit_and_hold_up_no_other_class() {
    let mut bench = Bench::new();
    let mut sent = bench.ask(1..=300);
    for _ in 0..20 {
        bench.wait(10 * MS);
        sent.extend(bench.sent());
    }
    assert_eq!(sent.len(), 127);
    assert!(bench.engine.wants_requests());
    bench.ask_one(Request::class_port_info(Class::PERF, Lid(1)));
    bench.answer(&sent[0], |_| {});
    assert_eq!(lids(&bench.sent()), [128]);
}

#[test]
fn the_sa_never_has_more_than_sixteen_requests() {
    let mut bench = Bench::new();
    for node in 0..40 {
        let request = Request::record(Lid(1), &Query::<NodeRecord>::new());
        bench.engine.submit(0, request.at_node(node));
    }
    let sent = bench.sent();
    bench.wait(500 * MS);
    assert_eq!((sent.len(), bench.sent().len()), (16, 0));
    bench.answer(&sent[0], |_| {});
    bench.sent_one();
}

#[test]
fn once_very_many_are_unanswered_only_the_first_try_is_long() {
    let mut bench = Bench::new();
    let (mut sent, mut tries) = (VecDeque::from(bench.ask(1..=300)), HashMap::<_, Vec<_>>::new());
    while !sent.is_empty() {
        for _ in 0..10 {
            bench.wait(11 * MS);
            sent.extend(bench.sent());
        }
        for transmit in std::mem::take(&mut sent) {
            let own = tries.entry(transmit.address.lid.0).or_default();
            own.extend(vec![transmit.timeout.as_millis(); transmit.retries as usize + 1]);
            let flight = &bench.engine.flights[&(transmit.header().transaction_id() as u32)];
            let end = flight.sent + transmit.timeout * (transmit.retries + 1);
            bench.engine.handle_packet(end, Packet::Expired(transmit.header()));
        }
        sent.extend(bench.sent());
    }
    assert!((1..=144).all(|lid| tries[&lid] == [1000; 4]), "{tries:?}");
    assert!((200..=300).all(|lid| tries[&lid] == [1000, 50, 50, 50]), "{tries:?}");
    assert_eq!(bench.ask([1])[0].retries, 3);
}

#[test]
fn overdue_requests_of_other_classes_fit_the_receive_buffers() {
    let mut bench = Bench::new();
    for lid in 1..=2000 {
        bench.engine.submit(0, Request::class_port_info(Class::PERF, Address::gsi(Lid(lid), 0)));
    }
    let mut outstanding = 0;
    for _ in 0..50 {
        outstanding += bench.sent().len();
        bench.wait(11 * MS);
    }
    assert_eq!(outstanding, MAX_GMPS);
}
