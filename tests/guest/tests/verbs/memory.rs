//! Memory that the caller allocates, and queue pairs that are split into a send half and a receive
//! half.

use bytes::BytesMut;
use ib_verbs::*;

use crate::rig::*;

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn threads_fill_and_post_the_parts_of_one_registration() {
    let (a, b) = (domain(0), domain(1));
    let far =
        b.0.memory().relaxed_ordering(true).share_own(vec![0; 16], Access::REMOTE_WRITE).unwrap();
    let remote = RemoteRegion::from_bytes(&far.remote_region().to_bytes()).unwrap();
    let memory = a.0.register(BytesMut::zeroed(32)).unwrap();
    std::thread::scope(|scope| {
        for (index, mut part) in memory.split(8).unwrap().into_iter().enumerate() {
            let (a, b) = (&a, &b);
            scope.spawn(move || {
                let mut cq = a.0.context().create_cq(4).unwrap();
                let mut qp = a.0.qp_builder(&cq, &cq).build::<Reliable>().unwrap();
                let mut peer = b.0.qp_builder(&b.1, &b.1).build().unwrap();
                qp.connect_to(&mut peer).unwrap();
                part.set(format!("..n={index};..").as_bytes()).unwrap();
                part.set_range(2..6).unwrap();
                let to = remote.at(4 * index..4 * index + 4).unwrap();
                qp.post_send(SendRequest::write(0, part, to)).unwrap();
                drop(good(&mut cq));
            });
        }
    });
    assert_eq!(far.into_inner::<Vec<u8>>().unwrap(), b"n=0;n=1;n=2;n=3;");
    assert_eq!(memory.into_inner().unwrap(), b"..n=0;....n=1;....n=2;....n=3;.."[..]);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn memory_that_was_taken_back_is_closed_to_peers() {
    let (mut a, b) = pair::<Reliable>();
    let memory = b.pd.share_own(Box::<[u8]>::from(*b"...."), Access::REMOTE_WRITE).unwrap();
    let to = memory.remote();
    a.run(SendRequest::write(0, Inline(b"in"), to)).result().unwrap();
    let bytes: Box<[u8]> = memory.into_inner().unwrap();
    assert_eq!(
        a.run(SendRequest::write(0, Inline(b"late"), to)).status(),
        Status::RemoteAccessError
    );
    assert_eq!(*bytes, *b"in..");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn huge_pages_are_used_and_freed() {
    let (mut a, mut b) = pair::<Reliable>();
    let pool = "/sys/kernel/mm/hugepages/hugepages-2048kB";
    let free = || std::fs::read_to_string(format!("{pool}/free_hugepages")).unwrap();
    let pd = a.pd.clone();
    let huge = pd.memory().page_size(PageSize::Huge2M);
    assert_eq!(huge.buffers(1, 4).unwrap_err().errno(), Some(libc::ENOMEM));
    shell(&format!("echo 1 >{pool}/nr_hugepages"));
    let mut buffer = huge.buffers(1, 4).unwrap().remove(0);
    assert_eq!(free(), "0\n");
    buffer.set(b"huge").unwrap();
    b.receive(0, 4);
    a.run(SendRequest::send(0, buffer)).result().unwrap();
    assert_eq!((message(&mut b.cq), free()), (b"huge".into(), "1\n".into()));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_span_that_is_posted_again_writes_its_own_bytes_only() {
    let (mut a, b) = pair::<Reliable>();
    let far = b.pd.share(8, Access::REMOTE).unwrap();
    let near = a.pd.share_own(b"earlOWN!".to_vec(), Access::empty()).unwrap();
    let write = |span| SendRequest::write(0, span, far.remote());
    a.qp.post_send(write(near.span(0..4).unwrap()).unsignalled()).unwrap();
    let again = a.run(write(near.span(4..8).unwrap())).into_buffers();
    a.run(write(again)).result().unwrap();
    assert_eq!(copy_of(&far), b"OWN!\0\0\0\0");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn one_thread_sends_while_another_receives() {
    let ((pd, mut send_cq), mut b) = (domain(0), End::new(1));
    let mut recv_cq = pd.context().create_cq(8).unwrap();
    let mut qp = pd.qp_builder(&send_cq, &recv_cq).caps(CAPS).build::<Reliable>().unwrap();
    qp.connect_to(&mut b.qp).unwrap();
    let (mut send, mut recv) = qp.split();
    let sender = std::thread::spawn(move || {
        for number in 0..20 {
            send.post_send(SendRequest::send(0, Inline(&[number]))).unwrap();
            drop(good(&mut send_cq));
        }
        send
    });
    let receiver = std::thread::spawn(move || {
        for number in 0..20 {
            recv.post_recv(0, pd.buffer(1).unwrap()).unwrap();
            assert_eq!(message(&mut recv_cq), [number]);
        }
        recv
    });
    for _ in 0..20 {
        b.receive(0, 1);
        let echo = good(&mut b.cq).into_buffers();
        b.run(SendRequest::send(0, echo)).result().unwrap();
    }
    let whole = sender.join().unwrap().reunite(receiver.join().unwrap()).unwrap();
    assert_eq!(whole.state().unwrap(), QpState::ReadyToSend);
}
