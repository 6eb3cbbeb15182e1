//! Completion channels and asynchronous events.

use std::time::Duration;

use ib_guest_tests::debian;
use ib_verbs::*;

use crate::rig::*;
use crate::sys::is_readable;

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_shared_channel_names_the_queue_and_is_pollable() {
    let (pd, _) = domain(1);
    let channel = pd.context().create_channel().unwrap();
    let [send_cq, mut recv_cq] =
        [(); 2].map(|()| pd.context().cq_builder(8).channel(&channel).build().unwrap());
    let mut qp = pd.qp_builder(&send_cq, &recv_cq).build::<Reliable>().unwrap();
    let mut a = End::new(0);
    a.qp.connect_to(&mut qp).unwrap();
    qp.post_recv_batch((0..).zip(pd.buffers(2, 1).unwrap())).unwrap();
    assert!(matches!(recv_cq.wait(SHORT), Err(Error::Invalid(_))));

    send_cq.arm().unwrap();
    recv_cq.arm_solicited().unwrap();
    a.run(SendRequest::send(0, Inline(b"q"))).result().unwrap();
    assert!(!is_readable(&channel, SHORT));
    a.run(SendRequest::send(0, Inline(b"!")).solicited()).result().unwrap();
    assert!(is_readable(&channel, LONG));
    assert_eq!(channel.next_event(None).unwrap(), Some(recv_cq.id()));
    assert_eq!(channel.next_event(Some(Duration::ZERO)).unwrap(), None);
    assert_eq!(std::iter::from_fn(|| recv_cq.poll().unwrap()).count(), 2);

    a.receive(0, 1);
    qp.post_send(SendRequest::send(0, SgList::new())).unwrap();
    assert_eq!(channel.next_event(LONG).unwrap(), Some(send_cq.id()));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn an_overrun_names_its_queue() {
    let (pd, _) = domain(0);
    let cq = pd.context().create_cq(1).unwrap();
    let mut qp = pd.qp_builder(&cq, &cq).build::<Reliable>().unwrap();
    qp.connect_to(&mut End::new(1).qp).unwrap();
    qp.post_recv_batch((0..).zip(pd.buffers(cq.capacity() as usize + 2, 1).unwrap())).unwrap();
    qp.set_error().unwrap();
    assert_eq!(event(pd.context(), EventKind::CqError), EventSource::CompletionQueue(cq.id()));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_port_goes_down_and_up() {
    // A device of its own, because a link that goes down loses its addresses.
    let run = |program, args: &str| {
        assert!(debian(program).args(args.split(' ')).status().unwrap().success())
    };
    run("ip", "link add flap0 up type veth peer name flap1");
    run("ip", "link set flap1 up");
    run("rdma", "link add flap type rxe netdev flap0");
    let outcome = std::panic::catch_unwind(|| {
        let context = Context::open("flap").unwrap();
        run("ip", "link set flap0 down");
        assert!(is_readable(&context, LONG));
        assert_eq!(event(&context, EventKind::PortError), EventSource::Port(1));
        assert_eq!(context.port(1).query().unwrap().state, PortState::Down);
        run("ip", "link set flap0 up");
        assert_eq!(event(&context, EventKind::PortActive), EventSource::Port(1));
    });
    run("rdma", "link delete flap");
    run("ip", "link delete flap0");
    outcome.unwrap();
}
