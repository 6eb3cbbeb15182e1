//! Dropping and forgetting things while requests are in flight.

use std::any::Any;

use ib_guest_tests::DEVICES;
use ib_verbs::*;

use crate::rig::*;

/// What the process holds: open descriptors, and pinned memory.
fn held() -> (usize, String) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let pinned = status.lines().find(|line| line.starts_with("VmPin")).unwrap();
    (std::fs::read_dir("/proc/self/fd").unwrap().count(), pinned.to_owned())
}

/// One object of each kind, with an unpolled bind, a stuck send and a posted receive.
fn busy_objects(far: &mut End<Reliable>) -> Vec<Box<dyn Any>> {
    let (pd, cq) = domain(0);
    let mut srq = pd.create_srq(2, 1).unwrap();
    let mut qp = pd.qp_builder(&cq, &cq).srq(&srq).build().unwrap();
    far.qp.reset().unwrap();
    qp.connect_to(&mut far.qp).unwrap();
    let memory = pd.share(8, Access::MW_BIND).unwrap();
    let mut window = memory.create_window(WindowType::Type2).unwrap();
    cq.arm().unwrap();
    qp.bind_window(1, &mut window, 0..8, Access::REMOTE).unwrap();
    qp.post_send(SendRequest::send(2, memory.span(0..8).unwrap())).unwrap();
    srq.post_recv(3, pd.buffer(8).unwrap()).unwrap();
    vec![Box::new(pd), Box::new(cq), Box::new(srq), Box::new(qp), Box::new((window, memory))]
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn every_order_frees_everything() {
    let mut far = End::new(1);
    let before = held();
    for mut order in 0..120 {
        let mut objects = busy_objects(&mut far);
        assert_ne!(held(), before);
        while !objects.is_empty() {
            let (count, index) = (objects.len(), order % objects.len());
            objects.remove(index);
            order /= count;
        }
        assert_eq!(held(), before);
    }
    assert_kernel_is_calm();
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_dropped_pair_hands_its_buffers_to_the_queue_that_it_shared() {
    let (mut a, mut b) = pair::<Reliable>();
    let mut sibling = b.pd.qp_builder(&b.cq, &b.cq).build::<Reliable>().unwrap();
    let mut c = End::new(0);
    c.qp.connect_to(&mut sibling).unwrap();
    sibling.post_recv(9, b.pd.buffer(8).unwrap()).unwrap();
    (1..=3).for_each(|id| b.receive(id, 4));
    a.run(SendRequest::send(0, Inline(b"done"))).result().unwrap();

    let End { qp, mut cq, .. } = b;
    let qp_num = qp.qp_num();
    drop(qp);
    assert_eq!(message(&mut cq), b"done");
    for id in [2, 3] {
        let flushed = next(&mut cq);
        assert_eq!(
            (flushed.id(), flushed.status(), flushed.qp_num()),
            (id, Status::Flushed, qp_num)
        );
        assert_eq!(*flushed.into_buffer().unwrap(), [0; 4]);
    }
    c.run(SendRequest::send(0, Inline(b"sibling"))).result().unwrap();
    assert_eq!(message(&mut cq), b"sibling");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_forgotten_pair_goes_on_receiving_into_live_memory() {
    // The test runs in a child process, so that the leaked queue pair goes away when the child
    // exits.
    if std::env::var_os("FORGET").is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            child.args(["--ignored", "a_forgotten_pair"]).env("FORGET", "1").output().unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"),
            "{output:?}"
        );
    }
    let (mut a, mut b) = pair::<Reliable>();
    b.receive(1, 4);
    let End { pd, mut cq, qp } = b;
    std::mem::forget(qp);
    drop(pd);
    a.run(SendRequest::send(0, Inline(b"safe"))).result().unwrap();
    assert_eq!(message(&mut cq), b"safe");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_buffer_outlives_everything_else() {
    let before = held();
    let mut buffer = Context::open(DEVICES[0]).unwrap().create_pd().unwrap().buffer(4).unwrap();
    buffer.set(b"last").unwrap();
    assert_ne!(held(), before);
    drop(buffer);
    assert_eq!(held(), before);
}
