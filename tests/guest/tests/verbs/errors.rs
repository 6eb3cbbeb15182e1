//! Refused posts and failed requests. Every buffer comes back from both.

use ib_verbs::*;

use crate::rig::*;

#[track_caller]
fn assert_failed(completion: Completion, id: u32, status: Status, buffers: &[&[u8]]) {
    assert_eq!((completion.id(), completion.status()), (id, status));
    assert_eq!((completion.opcode(), completion.byte_len()), (None, 0));
    assert!(matches!(completion.result(), Err(Error::Completion { .. })));
    assert_eq!(contents(completion.buffers()), buffers);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_peer_enforces_keys_bounds_and_rights() {
    type Spoil = fn(RemoteAddr) -> RemoteAddr;
    let cases: [(_, Spoil); 3] = [
        (Access::REMOTE_READ, |at| at),
        (Access::REMOTE_WRITE, |at| at.offset(6)),
        (Access::REMOTE_WRITE, |at| RemoteAddr { rkey: at.rkey ^ 1, ..at }),
    ];
    for (access, spoil) in cases {
        let (mut a, b) = pair::<Reliable>();
        let memory = b.pd.share(8, access).unwrap();
        let failed = a.run(SendRequest::write(1, a.buffer(b"bad"), spoil(memory.remote())));
        assert_failed(failed, 1, Status::RemoteAccessError, &[b"bad"]);
        assert_eq!(a.qp.state().unwrap(), QpState::Error);
        assert_eq!(copy_of(&memory), [0; 8]);
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_failed_unsignalled_request_is_reported_and_the_rest_are_flushed() {
    let (mut a, _b) = pair::<Reliable>();
    a.receive(4, 1);
    let nowhere = RemoteAddr { addr: 8, rkey: 0x1234 };
    let requests = [
        SendRequest::write(u32::MAX, a.buffer(b"1"), nowhere).unsignalled(),
        SendRequest::send(2, a.buffer(b"2")).unsignalled(),
        SendRequest::send(3, a.buffer(b"3")),
    ];
    a.qp.post_send_batch(requests).unwrap();
    let mut all: Vec<_> = (0..4).map(|_| next(&mut a.cq)).collect();
    all.sort_by_key(|completion| std::cmp::Reverse(completion.id()));
    let [first, receive, last, second] = all.try_into().unwrap();
    assert_failed(first, u32::MAX, Status::RemoteAccessError, &[]);
    assert_failed(second, 2, Status::Flushed, &[]);
    assert_failed(last, 3, Status::Flushed, &[b"3", b"2", b"1"]);
    assert_failed(receive, 4, Status::Flushed, &[&[0]]);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_message_too_long_fails_at_both_ends_and_spares_the_next_buffer() {
    let (mut a, mut b) = pair::<Reliable>();
    let mut sinks = b.pd.buffers(2, 64).unwrap();
    b.qp.post_recv(1, sinks.remove(0)).unwrap();
    assert!(a.run(SendRequest::send(2, a.buffer(&[9; 100]))).result().is_err());
    let failed = next(&mut b.cq);
    assert!(failed.result().is_err() && failed.into_buffer().is_some());
    assert_eq!(*sinks[0], [0; 64]);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn retries_run_out() {
    let mut config = QpConfig::default();
    (config.rnr_retry, config.retry_count, config.timeout) = (1, 1, 16);
    for (peer_lives, status) in [(true, Status::RnrRetryExceeded), (false, Status::RetryExceeded)] {
        let (mut a, mut b) = (End::<Reliable>::new(0), End::new(1));
        a.qp.init(&config).unwrap();
        a.qp.connect_to(&mut b.qp).unwrap();
        let _b = peer_lives.then_some(b);
        assert_failed(a.run(SendRequest::send(1, a.buffer(b"lost"))), 1, status, &[b"lost"]);
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn memory_of_another_domain_is_not_used() {
    let (mut a, mut b) = pair::<Reliable>();
    b.receive(0, 8);
    let other = a.pd.context().create_pd().unwrap();
    let span = other.share(4, Access::empty()).unwrap().span(0..4).unwrap();
    assert!(matches!(
        a.qp.post_send(SendRequest::send(1, span)).unwrap_err().error,
        Error::Invalid(_)
    ));
    let failed = a.run(SendRequest::send(2, other.buffer(1).unwrap()));
    assert_failed(failed, 2, local_error(Status::LocalQpOperationError), &[&[0]]);
    assert_eq!(a.qp.state().unwrap(), QpState::Error);
    assert_quiet(&mut b.cq);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn objects_of_another_context_are_refused() {
    let ((pd, cq), (other_pd, other_cq)) = (domain(0), domain(0));
    let invalid = |error| matches!(error, Error::Invalid(_));
    assert!(invalid(pd.qp_builder(&cq, &other_cq).build::<Reliable>().unwrap_err()));
    let srq = other_pd.create_srq(4, 1).unwrap();
    assert!(invalid(pd.qp_builder(&cq, &cq).srq(&srq).build::<Reliable>().unwrap_err()));
    assert!(invalid(pd.context().cq_builder(4).channel(other_cq.channel()).build().unwrap_err()));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_refused_batch_returns_what_was_not_posted() {
    let (mut a, mut b) = pair::<Reliable>();
    let memory = b.pd.share(16, Access::REMOTE).unwrap();
    (0..2).for_each(|id| b.receive(id, 8));
    // The provider refuses the unaligned atomic, and `ib-verbs` itself refuses the request with too
    // many buffers.
    let too_many: SgList = (0..=a.qp.caps().max_send_sge).map(|_| a.buffer(b"m")).collect();
    let requests = [
        SendRequest::send(1, a.buffer(b"posted")).unsignalled(),
        SendRequest::fetch_add(2, a.buffer(b"unposted"), memory.remote().offset(1), 1),
        SendRequest::send(3, a.buffer(b"3")).unsignalled(),
        SendRequest::send(4, too_many),
        SendRequest::send(5, a.buffer(b"5")),
    ];
    let refused = a.qp.post_send_batch(requests).unwrap_err();
    assert_eq!((refused.posted, refused.error.errno()), (1, Some(libc::EINVAL)));
    let many = "m".repeat(a.qp.caps().max_send_sge as usize + 1);
    assert_eq!(contents(&refused.buffers).concat(), format!("unposted3{many}5").as_bytes());

    let last = a.run(SendRequest::send(6, a.buffer(b"6")));
    assert_eq!(contents(last.buffers()), [&b"6"[..], b"posted"]);
    assert_eq!([message(&mut b.cq), message(&mut b.cq)], [&b"posted"[..], b"6"]);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn full_queues_and_long_inline_data_are_refused() {
    let (mut a, _b) = pair::<Reliable>();
    let caps = a.qp.caps();
    let refused = a.qp.post_recv_batch((0..).zip(a.pd.buffers(300, 1).unwrap())).unwrap_err();
    assert!(matches!(refused.error, Error::QueueFull));
    assert_eq!(refused.posted, caps.max_recv_wr as usize);
    assert_eq!(refused.posted + refused.buffers.into_iter().count(), 300);

    let long = vec![0; caps.max_inline_data as usize + 1];
    let refused = a.qp.post_send(SendRequest::send(1, Inline(&long))).unwrap_err();
    assert!(matches!(refused.error, Error::Limit { .. }));

    let requests =
        a.pd.buffers(300, 1)
            .unwrap()
            .into_iter()
            .map(|buffer| SendRequest::send(0, buffer).unsignalled());
    let refused = a.qp.post_send_batch(requests).unwrap_err();
    assert!(matches!(refused.error, Error::Limit { .. }));
    assert_eq!(a.qp.reset().unwrap().into_iter().count(), refused.posted);
    assert_eq!(refused.posted + refused.buffers.into_iter().count(), 300);
}
