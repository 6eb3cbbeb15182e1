//! Completion channels and asynchronous events.

use std::time::Duration;

use ib_verbs::*;

use crate::rig::*;
use crate::sys::{is_readable, limit_descriptors};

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
    // This test adds its own device, because a link that goes down loses its addresses.
    shell("ip link add flap0 up type veth peer name flap1; ip link set flap1 up");
    shell("rdma link add flap type rxe netdev flap0");
    let outcome = std::panic::catch_unwind(|| {
        let context = Context::open("flap").unwrap();
        shell("ip link set flap0 down");
        assert!(is_readable(&context, LONG));
        assert_eq!(event(&context, EventKind::PortError), EventSource::Port(1));
        assert_eq!(context.port(1).query().unwrap().state, PortState::Down);
        shell("ip link set flap0 up");
        assert_eq!(event(&context, EventKind::PortActive), EventSource::Port(1));
    });
    shell("rdma link delete flap");
    shell("ip link delete flap0");
    outcome.unwrap();
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn queues_outnumber_descriptors_and_each_can_be_waited_for() {
    let (pd, _) = domain(1);
    let usual = limit_descriptors(128);
    let queues: Result<Vec<_>> = (0..200).map(|_| pd.context().create_cq(1)).collect();
    let can_open = std::fs::File::open("/dev/null").is_ok();
    limit_descriptors(usual);
    let mut queues = queues.unwrap();
    assert!(can_open && queues[0].has_own_channel() && !queues[190].has_own_channel());

    std::thread::scope(|scope| {
        let ends =
            Vec::from_iter(queues.split_off(197).into_iter().zip(0..).map(|(mut cq, number)| {
                let mut qp = pd.qp_builder(&cq, &cq).build::<Reliable>().unwrap();
                let mut a = End::new(0);
                a.qp.connect_to(&mut qp).unwrap();
                qp.post_recv(0, pd.buffer(1).unwrap()).unwrap();
                let waiter = scope.spawn(move || {
                    let done = cq.wait(None).unwrap().unwrap();
                    assert_eq!(contents(done.buffers()), [[number]]);
                    drop(qp);
                });
                (a, waiter, number)
            }));
        assert_quiet(&mut queues[190]);
        for (mut a, waiter, number) in ends.into_iter().rev() {
            a.run(SendRequest::send(0, Inline(&[number]))).result().unwrap();
            waiter.join().unwrap();
        }
    });
}
