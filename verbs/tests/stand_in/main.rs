//! What Soft-RoCE cannot show, on a stand-in provider: faults, allocations and optional features.

mod adapters;
mod defaults;
mod extended;
mod memory;
mod providers;
mod sys;

use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe, catch_unwind};

use ib_verbs::*;

use sys::habits::{PROVIDER, Provider};

#[global_allocator]
static ALLOCATOR: sys::CountingAllocator = sys::CountingAllocator;

const FAR: RemoteAddr = RemoteAddr { addr: 8, rkey: 1 };

const CAPS: QpCaps = QpCaps {
    max_send_wr: 100,
    max_recv_wr: 100,
    max_send_sge: 2,
    max_recv_sge: 2,
    max_inline_data: 8,
};

fn domain() -> (ProtectionDomain, CompletionQueue) {
    let context = devices().unwrap()[0].open().unwrap();
    (context.create_pd().unwrap(), context.create_cq(1024).unwrap())
}

fn connected(pd: &ProtectionDomain, cq: &CompletionQueue) -> QueuePair<Reliable> {
    let mut qp = pd.qp_builder(cq, cq).caps(CAPS).build().unwrap();
    reconnect(&mut qp);
    qp
}

/// Resets a pair and connects it to itself. Returns what the reset did.
fn reconnect(qp: &mut QueuePair<Reliable>) -> SgList {
    let trailing = qp.reset().unwrap();
    let itself = qp.init(&QpConfig::default()).unwrap();
    qp.connect(&itself).unwrap();
    trailing
}

fn datagrams(pd: &ProtectionDomain, cq: &CompletionQueue) -> (QueuePair<Datagram>, Address) {
    let mut qp = pd.qp_builder(cq, cq).caps(CAPS).build().unwrap();
    let itself = qp.init(&QpConfig::default()).unwrap();
    qp.activate().unwrap();
    (qp, QpConfig::default().address_of(&itself))
}

fn to(handle: &AddressHandle) -> Destination<'_> {
    Destination { handle, qp_num: 1, qkey: 1 }
}

fn on(provider: Provider) -> (ProtectionDomain, CompletionQueue, QueuePair<Reliable>) {
    PROVIDER.set(Some(provider));
    let (pd, cq) = domain();
    let qp = connected(&pd, &cq);
    (pd, cq, qp)
}

fn ids(cq: &mut CompletionQueue) -> Vec<u32> {
    std::iter::from_fn(|| cq.poll().unwrap()).map(|done| done.id()).collect()
}

fn drain(cq: &mut CompletionQueue) -> impl Iterator<Item = Buffer> {
    std::iter::from_fn(|| cq.poll().unwrap()).flat_map(Completion::into_buffers)
}

#[test]
fn everything_can_go_to_other_threads() {
    fn check<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    check::<(Device, Context, Port, ProtectionDomain, AddressHandle, CompletionChannel, CqHandle)>(
    );
    check::<(CompletionQueue, QueuePair<Reliable>, SharedReceiveQueue, Completion, PostError)>();
    check::<(Buffer, SgList, SharedMemory, MemoryWindow, RawRegion, SendRequest<Datagram>)>();
    check::<(SendHalf<Datagram>, RecvHalf<Reliable>, Registered<Vec<u8>>, DmaBuf, QpBuilder)>();
    check::<(GpuMemory, ReadOnlyMemory, ThreadDomain, QueuePair<ReliableDatagram>, Error)>();
    check::<(cm::Listener, cm::Incoming, cm::Route, cm::Connection, cm::Disconnector)>();
}

#[test]
fn the_readme_opens_with_the_echo_example() {
    let example = include_str!("../../examples/echo.rs");
    let first_block = include_str!("../../README.md").split("```").nth(1).unwrap();
    assert_eq!(first_block.split_once('\n').unwrap().1, example);
    assert!(example.lines().count() < 60);
}

#[test]
fn halves_keep_their_pair_and_its_buffers_in_any_order() {
    PROVIDER.set(Some(Provider::Mlx5));
    let (pd, mut cq) = domain();
    let busy = |cq: &CompletionQueue| {
        let mut qp = connected(&pd, cq);
        qp.post_send(SendRequest::send(1, pd.buffer(1).unwrap()).unsignalled()).unwrap();
        let (mut send, mut recv) = qp.split();
        send.post_send(SendRequest::send(2, pd.buffer(1).unwrap())).unwrap();
        recv.post_recv(3, pd.buffer(1).unwrap()).unwrap();
        (send, recv)
    };
    let ((send, recv), (other_send, other_recv)) = (busy(&cq), busy(&cq));
    let (send, other_recv) = send.reunite(other_recv).unwrap_err().value;
    drop((send, other_recv));
    assert_eq!(drain(&mut cq).count(), 0);
    drop((recv, other_send));
    assert_eq!(drain(&mut cq).count(), 6);

    let (send, recv) = busy(&cq);
    reconnect(&mut send.reunite(recv).unwrap());
    assert_eq!(drain(&mut cq).count(), 3);

    std::mem::forget(busy(&cq).0);
    drop(cq);
    assert_eq!(sys::REGIONS.get(), 3, "a forgotten half leaks the pair, which may go on");
}

#[test]
fn posting_and_polling_allocate_nothing() {
    let (pd, mut cq) = domain();
    let (mut qp, (mut ud, address)) = (connected(&pd, &cq), datagrams(&pd, &cq));
    let mut srq = pd.create_srq(8, 1).unwrap();
    let _user = pd.qp_builder(&cq, &cq).srq(&srq).build::<Reliable>().unwrap();
    let handles = [(); 2].map(|()| pd.create_ah(&address).unwrap());
    let mut pool = pd.buffers(100, 8).unwrap();

    let memory = pd.share(8, Access::empty()).unwrap();
    let mut span = memory.span(0..8).unwrap();
    let own = pd.register(vec![0; 8]).unwrap();
    pool.push(own.buffer(0..8).unwrap());

    let before = sys::ALLOCATIONS.get();
    assert!(before > 0);
    for round in 0..10 {
        span.aim(round % 8..8).unwrap();
        qp.post_send(SendRequest::send(0, span)).unwrap();
        span = cq.poll().unwrap().unwrap().into_parts().0;
        pool[100].set_range(1..3).unwrap();
        let mut take = || pool.pop().unwrap();
        qp.post_recv(0, [take(), take()]).unwrap();
        srq.post_recv(0, take()).unwrap();
        qp.post_send(SendRequest::send(0, take()).unsignalled()).unwrap();
        qp.post_send(SendRequest::send(0, Inline(b"x"))).unwrap();
        ud.post_send_batch((0..70).map(|n| SendRequest::send_to(0, take(), to(&handles[n % 2]))))
            .unwrap();
        let refused = qp.post_send(SendRequest::send(0, [take(), take(), take()])).unwrap_err();
        pool.extend(refused.buffers.into_iter().chain(drain(&mut cq)));
    }
    assert_eq!((sys::ALLOCATIONS.get(), pool.len()), (before, 101));
}

/// Marks a buffer as posted or not, and checks that it was the other.
fn toggle(posted: &mut [bool], buffer: &Buffer, now: bool) {
    assert_ne!(std::mem::replace(&mut posted[usize::from(buffer[0])], now), now);
}

#[test]
fn every_buffer_comes_back_exactly_once_whatever_fails() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (pd, mut cq) = domain();
        let mut qp = connected(&pd, &cq);
        let mut pool = pd.buffers(250, 1).unwrap();
        (0..=u8::MAX).zip(&mut pool).for_each(|(number, buffer)| buffer[0] = number);
        let mut posted = [false; 250];

        for _ in 0..100 {
            sys::SENDS_LEFT.set(random.u64(..150));
            sys::DOORBELL_FAILS.set(random.u8(..10) == 0);
            let back: Vec<Buffer> = match random.u8(..10) {
                0 => reconnect(&mut qp).into_iter().collect(),
                1..4 => (0..random.u8(..))
                    .map_while(|_| cq.poll().unwrap())
                    .flat_map(Completion::into_buffers)
                    .collect(),
                _ => {
                    let (requests, numbers): (Vec<_>, Vec<_>) = (0..random.u8(..90))
                        .map(|_| {
                            let count = if random.u8(..) == 0 { 3 } else { random.usize(..3) };
                            let buffers = pool.split_off(pool.len().saturating_sub(count));
                            buffers.iter().for_each(|buffer| toggle(&mut posted, buffer, true));
                            let numbers: Vec<u8> = buffers.iter().map(|buffer| buffer[0]).collect();
                            let request = SendRequest::send(0, SgList::from_iter(buffers));
                            (if random.bool() { request } else { request.unsignalled() }, numbers)
                        })
                        .unzip();
                    let Err(refused) = qp.post_send_batch(requests) else {
                        continue;
                    };
                    assert_eq!(
                        refused.buffers.iter().collect::<Vec<_>>().concat(),
                        numbers[refused.posted..].concat()
                    );
                    refused.buffers.into_iter().collect()
                }
            };
            back.iter().for_each(|buffer| toggle(&mut posted, buffer, false));
            pool.extend(back);
        }
        qp.reset()
            .unwrap()
            .into_iter()
            .chain(drain(&mut cq))
            .for_each(|buffer| toggle(&mut posted, &buffer, false));
        assert_eq!(posted, [false; 250], "seed {seed}");
    }
    assert_eq!(sys::REGIONS.get(), 0);
}

#[test]
fn every_batch_is_posted_whole_through_the_wr_calls() {
    let (pd, mut cq) = domain();
    let mut qp = pd.qp_builder(&cq, &cq).caps(CAPS).wr_api(true).build::<Reliable>().unwrap();
    reconnect(&mut qp);
    let request = |id| match id % 3 {
        2 => SendRequest::send(id, SgList::new()),
        _ => SendRequest::send(id, pd.buffer(1).unwrap()),
    };
    // A batch that is refused halfway must not shorten the later ones either.
    for (count, taken) in [(4, 4), (4, 4), (4, 1), (4, 2), (70, 70), (70, 70)] {
        sys::SENDS_LEFT.set(taken.into());
        let outcome = qp.post_send_batch((0..count).map(request));
        assert_eq!(outcome.map_or_else(|refused| refused.posted as u32, |()| count), taken);
        let ids: Vec<_> = std::iter::from_fn(|| cq.poll().unwrap()).map(|done| done.id()).collect();
        assert_eq!(ids, Vec::from_iter(0..taken));
    }
}

#[test]
fn a_failure_that_names_no_request_keeps_the_buffers_posted() {
    let (pd, mut cq) = domain();
    let mut qp = connected(&pd, &cq);
    sys::DOORBELL_FAILS.set(true);
    let refused = qp.post_send(SendRequest::send(1, pd.buffer(1).unwrap())).unwrap_err();
    assert_eq!(
        (refused.error.errno(), refused.posted, refused.buffers.is_empty()),
        (Some(libc::EIO), 1, true)
    );
    assert_eq!(drain(&mut cq).count(), 1);
}

#[test]
fn a_panic_in_a_batch_posts_nothing_and_keeps_earlier_buffers() {
    let (pd, mut cq) = domain();
    let mut qp = connected(&pd, &cq);
    let request = |id| SendRequest::send(id, pd.buffer(1).unwrap());
    qp.post_send(request(1).unsignalled()).unwrap();
    let requests = (2..9).inspect(|&id| assert!(id < 5)).map(request);
    assert!(catch_unwind(AssertUnwindSafe(|| qp.post_send_batch(requests))).is_err());
    assert_eq!(sys::REGIONS.get(), 1);
    qp.post_send(request(9)).unwrap();
    let done = cq.poll().unwrap().unwrap();
    assert_eq!((done.id(), done.buffers().iter().count()), (9, 2));
}

#[test]
fn queues_that_cannot_be_destroyed_leak_their_buffers() {
    PROVIDER.set(Some(Provider::Efa));
    let (pd, cq) = domain();
    let mut qp = connected(&pd, &cq);
    let mut srq = pd.create_srq(1, 1).unwrap();
    drop(pd.qp_builder(&cq, &cq).srq(&srq).build::<Reliable>().unwrap());
    let buffer = || pd.buffer(1).unwrap();
    srq.post_recv(1, buffer()).unwrap();
    qp.post_recv(2, buffer()).unwrap();
    qp.post_send(SendRequest::send(3, buffer())).unwrap();
    qp.post_send(SendRequest::send(4, buffer()).unsignalled()).unwrap();
    sys::DESTROY_FAILS.set(true);
    drop((qp, srq, cq, pd));
    assert_eq!(sys::REGIONS.get(), 4);
}

#[test]
fn address_handles_live_while_posted_and_not_for_ever() {
    let (pd, mut cq) = domain();
    let (mut qp, address) = datagrams(&pd, &cq);
    let mut send = || {
        qp.post_send(SendRequest::send_to(0, SgList::new(), to(&pd.create_ah(&address).unwrap())))
    };
    (0..100).for_each(|_| send().unwrap());
    (0..1000).for_each(|_| assert!(send().is_err()));
    assert_eq!(sys::HANDLES.get(), 100);
    for _ in 0..1000 {
        cq.poll().unwrap().unwrap().result().unwrap();
        send().unwrap();
    }
    assert_eq!(sys::HANDLES.get(), 264);
    drop(qp);
    assert_eq!(sys::HANDLES.get(), 0);
}

#[test]
fn an_unknown_event_is_a_value() {
    let event = domain().0.context().next_event(None).unwrap().unwrap();
    assert_eq!((event.kind, event.source), (EventKind::Unknown(999), EventSource::Device));
}

#[test]
fn each_completion_has_its_timestamp() {
    let (pd, _) = domain();
    let mut cq = pd.context().cq_builder(4).timestamps(true).build().unwrap();
    let mut qp = connected(&pd, &cq);
    qp.post_recv_batch((1..).zip(pd.buffers(2, 1).unwrap())).unwrap();
    let mut poll = || (cq.poll().unwrap().map(|done| done.id()), cq.timestamp());
    assert_eq!(
        [poll(), poll(), poll()],
        [(Some(1), Some(100)), (Some(2), Some(200)), (None, None)]
    );
}

#[test]
fn device_memory_is_copied_through_the_provider() {
    let (pd, _) = domain();
    let memory = pd.share_on_device(8, Access::REMOTE).unwrap();
    memory.write(4, b"card").unwrap();
    let mut bytes = [1; 8];
    memory.read(0, &mut bytes).unwrap();
    assert_eq!((&bytes, memory.remote().addr), (b"\0\0\0\0card", 0));
    assert!(memory.write(5, b"card").is_err() && memory.words(0..8).is_err());
}
