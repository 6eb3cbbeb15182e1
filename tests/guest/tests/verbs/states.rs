//! Changes of state.

use ib_verbs::*;

use crate::rig::*;

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn changes_out_of_order_are_refused() {
    let (mut a, mut b) = (End::<Reliable>::new(0), End::<Reliable>::new(1));
    let config = QpConfig::default();
    let peer = b.qp.init(&config).unwrap();
    let from = |result: Result<()>| match result {
        Err(Error::Transition { from, .. }) => from,
        other => panic!("{other:?}"),
    };
    let not_ready = |refused: PostError| {
        matches!(refused.error, Error::NotReady) && !refused.buffers.is_empty()
    };

    assert_eq!(from(a.qp.connect(&peer)), QpState::Reset);
    assert_eq!(from(a.qp.set_error()), QpState::Reset);
    assert!(not_ready(a.qp.post_recv(1, a.buffer(b"r")).unwrap_err()));

    assert_eq!(Some(a.qp.init(&config).unwrap()), a.qp.endpoint());
    assert_eq!(from(a.qp.init(&config).map(drop)), QpState::Init);
    assert_eq!(from(a.qp.ready_to_send()), QpState::Init);
    a.receive(1, 1);

    a.qp.ready_to_receive(&peer).unwrap();
    assert_eq!(a.qp.state().unwrap(), QpState::ReadyToReceive);
    assert!(not_ready(
        a.qp.post_send(SendRequest::send(2, a.buffer(b"s")).unsignalled()).unwrap_err()
    ));

    a.qp.ready_to_send().unwrap();
    assert_eq!(from(b.qp.connect_to(&mut a.qp)), QpState::ReadyToSend);
    assert_eq!(b.qp.state().unwrap(), QpState::Init);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_error_state_flushes_everything() {
    let (mut a, _b) = pair::<Reliable>();
    a.receive(1, 1);
    a.qp.post_send(SendRequest::send(2, a.buffer(b"waits"))).unwrap();
    a.qp.set_error().unwrap();
    let mut flushed = [(); 2]
        .map(|()| next(&mut a.cq))
        .map(|c| (c.id(), c.status(), c.into_buffer().unwrap().len()));
    flushed.sort_by_key(|(id, ..)| *id);
    assert_eq!(flushed, [(1, Status::Flushed, 1), (2, Status::Flushed, 5)]);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_reset_hands_everything_back_once_and_the_device_forgets_it() {
    let (mut a, mut b) = pair::<Reliable>();
    (1..=3).for_each(|id| b.receive(id, 3));
    a.run(SendRequest::send(0, Inline(b"old"))).result().unwrap();
    b.qp.post_send(SendRequest::send(4, b.buffer(b"stuck"))).unwrap();
    b.qp.post_send(SendRequest::send(5, b.buffer(b"trailing")).unsignalled()).unwrap();

    assert_eq!(contents(&b.qp.reset().unwrap()), [b"trailing"]);
    assert_eq!((b.qp.state().unwrap(), b.qp.endpoint()), (QpState::Reset, None));
    let old: Vec<_> = std::iter::from_fn(|| b.cq.poll().unwrap()).filter(|c| c.id() != 5).collect();
    let mut outcomes: Vec<_> = old.iter().map(|c| (c.id(), c.status())).collect();
    outcomes.sort_by_key(|(id, _)| *id);
    assert_eq!(
        outcomes,
        [(1, Status::Success), (2, Status::Flushed), (3, Status::Flushed), (4, Status::Flushed)]
    );

    a.qp.reset().unwrap();
    a.qp.connect_to(&mut b.qp).unwrap();
    a.receive(6, 8);
    b.receive(7, 3);
    a.run(SendRequest::send(0, Inline(b"new"))).result().unwrap();
    let received = good(&mut b.cq);
    assert_eq!((received.id(), contents(received.buffers())), (7, vec![&b"new"[..]]));
    assert!(old.iter().all(|c| contents(c.buffers()) != [b"new"]));
    assert_quiet(&mut a.cq);
    assert_quiet(&mut b.cq);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_connection_takes_the_smaller_mtu_and_either_kind_of_gid() {
    let (mut a, mut b) = (End::<Reliable>::new(0), End::<Reliable>::new(1));
    let mut config = QpConfig::default();
    config.gid_index = Some(1);
    let ours = a.qp.init(&config).unwrap();
    config.mtu = Some(Mtu::Mtu256);
    let theirs = b.qp.init(&config).unwrap();
    assert_eq!((ours.mtu, theirs.mtu), (Mtu::Mtu1024, Mtu::Mtu256));
    a.qp.connect(&Endpoint::from_bytes(&theirs.to_bytes()).unwrap()).unwrap();
    b.qp.connect(&ours).unwrap();

    // A write's packets must each be of exactly the responder's MTU.
    let memory = b.pd.share(2000, Access::REMOTE).unwrap();
    a.run(SendRequest::write(1, a.buffer(&[7; 2000]), memory.remote())).result().unwrap();
    assert_eq!(copy_of(&memory), [7; 2000]);
}
