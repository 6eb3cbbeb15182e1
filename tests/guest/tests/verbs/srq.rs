//! Shared receive queues.

use ib_verbs::*;

use crate::rig::*;

/// A client, and the server's queue pair and completion queue for it.
fn client(
    pd: &ProtectionDomain,
    srq: &SharedReceiveQueue,
) -> (End<Reliable>, QueuePair<Reliable>, CompletionQueue) {
    let cq = pd.context().create_cq(64).unwrap();
    let mut qp = pd.qp_builder(&cq, &cq).srq(srq).build().unwrap();
    let mut client = End::new(0);
    client.qp.connect_to(&mut qp).unwrap();
    (client, qp, cq)
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn an_unpolled_queue_pair_does_not_hold_up_the_others() {
    let (pd, _) = domain(1);
    let mut srq = pd.create_srq(3, 2).unwrap();
    let (mut slow, mut slow_qp, mut slow_cq) = client(&pd, &srq);
    let (mut busy, busy_qp, mut busy_cq) = client(&pd, &srq);
    assert!(matches!(slow_qp.post_recv(0, SgList::new()).unwrap_err().error, Error::NotReady));

    srq.post_recv(100, [pd.buffer(2).unwrap(), pd.buffer(2).unwrap()]).unwrap();
    slow.run(SendRequest::send(0, Inline(b"slow"))).result().unwrap();
    let mut buffer = pd.buffer(1).unwrap();
    for id in 0..4 * srq.capacity() {
        srq.post_recv(id, buffer).unwrap();
        busy.run(SendRequest::send(0, Inline(&[id as u8]))).result().unwrap();
        let received = good(&mut busy_cq);
        assert_eq!((received.id(), received.qp_num()), (id, busy_qp.qp_num()));
        buffer = received.into_buffer().unwrap();
        assert_eq!(*buffer, [id as u8]);
    }
    assert_eq!(message(&mut slow_cq), b"slow");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_limit_gives_one_event() {
    let (pd, _) = domain(1);
    let mut srq = pd.create_srq(4, 1).unwrap();
    let (mut a, _qp, _cq) = client(&pd, &srq);
    srq.post_recv_batch((0..).zip(pd.buffers(3, 1).unwrap())).unwrap();
    srq.set_limit(2).unwrap();
    assert_eq!(srq.limit().unwrap(), 2);
    a.run(SendRequest::send(0, Inline(b"1"))).result().unwrap();
    assert_eq!(pd.context().next_event(SHORT).unwrap(), None);
    a.run(SendRequest::send(0, Inline(b"2"))).result().unwrap();
    assert_eq!(
        event(pd.context(), EventKind::SrqLimitReached),
        EventSource::SharedReceiveQueue(srq.id())
    );
    assert_eq!(srq.limit().unwrap(), 0);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_full_queue_returns_the_rest() {
    let (pd, _) = domain(1);
    let mut srq = pd.create_srq(4, 1).unwrap();
    let refused = srq.post_recv_batch((0..).zip(pd.buffers(40, 1).unwrap())).unwrap_err();
    assert!(matches!(refused.error, Error::QueueFull) && refused.posted >= 4);
    assert_eq!(refused.posted + refused.buffers.into_iter().count(), 40);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn receives_outlive_the_queue_and_its_pairs() {
    let (pd, _) = domain(1);
    let mut srq = pd.create_srq(4, 1).unwrap();
    let (mut a, qp, mut cq) = client(&pd, &srq);
    srq.post_recv_batch((0..).zip(pd.buffers(2, 4).unwrap())).unwrap();
    drop(srq);
    a.run(SendRequest::send(0, Inline(b"late"))).result().unwrap();
    drop((qp, pd));
    assert_eq!(message(&mut cq), b"late");
    assert_quiet(&mut cq);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn connections_that_are_dropped_unpolled_leave_nothing_behind() {
    let (pd, _) = domain(1);
    let mut srq = pd.create_srq(7, 1).unwrap();
    let memory = pd.register(vec![0]).unwrap();
    for round in 0..16 {
        // The registered byte can be borrowed again only if the previous receive has released it.
        srq.post_recv(0, memory.buffer(0..1).unwrap()).unwrap();
        let (mut a, qp, cq) = client(&pd, &srq);
        a.run(SendRequest::send(0, Inline(b"x"))).result().unwrap();
        if round % 2 == 0 { drop((qp, cq)) } else { drop((cq, qp)) }
    }
}
