//! Sends and receives on connections.

use ib_verbs::*;

use crate::rig::*;

fn sends<T: Connected>() {
    let (mut a, mut b) = pair::<T>();
    let long: Vec<u8> = (0..5000).map(|n| n as u8).collect();
    (1..=4).for_each(|id| b.receive(id, 6000));

    let sent = a.run(SendRequest::send(u32::MAX, a.buffer(&long)));
    assert_eq!(
        (sent.id(), sent.opcode(), sent.qp_num()),
        (u32::MAX, Some(Opcode::Send), a.qp.qp_num())
    );
    assert_eq!(*sent.into_buffer().unwrap(), *long);
    assert_eq!(message(&mut b.cq), long);

    a.run(SendRequest::send_with_immediate(0, a.buffer(b"x"), 0x0102_0304)).result().unwrap();
    let received = good(&mut b.cq);
    assert_eq!((received.id(), received.immediate()), (2, Some(0x0102_0304)));

    let mut bytes = *b"inline";
    a.qp.post_send(SendRequest::send(0, Inline(&bytes))).unwrap();
    bytes.fill(0);
    assert!(good(&mut a.cq).into_buffer().is_none());
    assert_eq!(message(&mut b.cq), b"inline");

    a.run(SendRequest::send(0, SgList::new())).result().unwrap();
    let received = good(&mut b.cq);
    assert_eq!((received.byte_len(), received.immediate()), (0, None));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn reliable_sends() {
    sends::<Reliable>();
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn unreliable_sends() {
    sends::<Unreliable>();
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn gathers_and_scatters_in_order() {
    let (mut a, mut b) = pair::<Reliable>();
    let mut empty = a.buffer(b"unsent");
    empty.set_len(0).unwrap();
    b.qp.post_recv(1, [b.buffer(b".."), b.buffer(b"......")]).unwrap();
    let sent = a.run(SendRequest::send(2, [a.buffer(b"abc"), empty, a.buffer(b"defg")]));
    assert_eq!(contents(sent.buffers()), [&b"abc"[..], b"", b"defg"]);
    let received = good(&mut b.cq);
    assert_eq!(received.byte_len(), 7);
    assert_eq!(contents(received.buffers()), [&b"ab"[..], b"cdefg."]);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn batches_keep_their_order_across_calls_to_the_provider() {
    let (mut a, mut b) = pair::<Reliable>();
    let (mut sources, mut sinks) = (a.pd.buffers(100, 1).unwrap(), b.pd.buffers(100, 1).unwrap());
    // Three rounds make the queues' ring buffers wrap around.
    for round in 0..3 {
        (0..).zip(&mut sources).for_each(|(n, buffer)| buffer[0] = n + round);
        b.qp.post_recv_batch((0..).zip(sinks.drain(..))).unwrap();
        a.qp.post_send_batch(
            (0..).zip(sources.drain(..)).map(|(id, buffer)| SendRequest::send(id, buffer)),
        )
        .unwrap();
        for id in 0..100 {
            let (sent, received) = (good(&mut a.cq), good(&mut b.cq));
            assert_eq!((sent.id(), received.id()), (id, id));
            assert_eq!(contents(received.buffers()), [[id as u8 + round]]);
            sources.extend(sent.into_buffers());
            sinks.extend(received.into_buffers());
        }
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn every_batch_arrives_whole_through_the_wr_calls() {
    let ((pd, mut cq), mut b) = (domain(0), End::new(1));
    let mut qp = pd.qp_builder(&cq, &cq).caps(CAPS).wr_api(true).build::<Reliable>().unwrap();
    qp.connect_to(&mut b.qp).unwrap();
    let numbers = Vec::from_iter(0..12u8);
    for batch in numbers.chunks(4) {
        (0..4).for_each(|id| b.receive(id, 1));
        qp.post_send_batch(batch.chunks(1).map(|byte| SendRequest::send(0, Inline(byte)))).unwrap();
        for &number in batch {
            good(&mut cq).result().unwrap();
            assert_eq!(message(&mut b.cq), [number]);
        }
    }
    // Soft-RoCE lets a reliable queue pair declare every send operation, and an unreliable one
    // nearly every operation.
    let memory = b.pd.share(8, Access::REMOTE).unwrap();
    qp.post_send(SendRequest::fetch_add(0, pd.buffer(8).unwrap(), memory.remote(), 1)).unwrap();
    assert_eq!(good(&mut cq).opcode(), Some(Opcode::FetchAdd));
    let mut qp = pd.qp_builder(&cq, &cq).caps(CAPS).wr_api(true).build::<Unreliable>().unwrap();
    qp.connect_to(&mut End::new(1).qp).unwrap();
    qp.post_send(SendRequest::write(0, Inline(b"x"), memory.remote())).unwrap();
    assert_eq!(good(&mut cq).opcode(), Some(Opcode::Write));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn unsignalled_buffers_come_back_with_the_next_signalled_request() {
    let (mut a, mut b) = pair::<Reliable>();
    (0..3).for_each(|id| b.receive(id, 8));
    for bytes in [b"one", b"two"] {
        a.qp.post_send(SendRequest::send(0, a.buffer(bytes)).unsignalled()).unwrap();
        assert_eq!(message(&mut b.cq), bytes);
    }
    assert_quiet(&mut a.cq);
    let last = a.run(SendRequest::send(9, a.buffer(b"end")));
    assert_eq!((last.id(), contents(last.buffers())), (9, vec![&b"end"[..], b"two", b"one"]));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn one_thread_polls_while_two_post() {
    const EACH: u32 = 50;
    let (pd, mut cq) = domain(0);
    let (far_pd, far_cq) = domain(1);
    let memory = far_pd.share(8, Access::REMOTE).unwrap();
    let handle = cq.handle();
    std::thread::scope(|scope| {
        let post = || {
            let mut qp = pd.qp_builder(&handle, &handle).build::<Reliable>().unwrap();
            let mut far = far_pd.qp_builder(&far_cq, &far_cq).build().unwrap();
            qp.connect_to(&mut far).unwrap();
            for buffer in pd.buffers(EACH as usize, 8).unwrap() {
                qp.post_send(SendRequest::fetch_add(0, buffer, memory.remote(), 1)).unwrap();
            }
            (qp, far)
        };
        let threads = [scope.spawn(post), scope.spawn(post)];
        let old =
            |_| u64::from_ne_bytes(good(&mut cq).into_buffer().unwrap()[..].try_into().unwrap());
        let mut seen: Vec<u64> = (0..2 * EACH).map(old).collect();
        seen.sort_unstable();
        assert_eq!(seen, (0..2 * u64::from(EACH)).collect::<Vec<_>>());
        drop(threads.map(|thread| thread.join().unwrap()));
    });
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn writes_and_reads_go_through_the_wr_calls() {
    let context = domain(0).0.context().clone();
    let (mut a, mut b) =
        (End::<Reliable>::on(context, |builder| builder.clone().wr_api(true).build()), End::new(1));
    a.qp.connect_to(&mut b.qp).unwrap();
    let (memory, depth) = (b.pd.share(4096, Access::REMOTE).unwrap(), a.qp.caps().max_send_wr);
    let at = |offset: u32| memory.remote().offset(offset.into());
    // Each round fills the queue, from another place in its ring.
    for round in 0..3 {
        b.receive(0, 1);
        let mut requests = vec![
            SendRequest::write(0, [a.buffer(b"a"), a.buffer(b"bc")], at(0)),
            SendRequest::write_with_immediate(1, Inline(b"d"), at(3), 0x0102_0304),
        ];
        requests.extend(
            (4..depth + 1)
                .map(|offset| SendRequest::write(2, a.buffer(&[round]), at(offset)).unsignalled()),
        );
        requests.push(SendRequest::read(3, a.pd.buffer(depth as usize + 1).unwrap(), at(0)));
        a.qp.post_send_batch(requests).unwrap();
        assert_eq!([good(&mut a.cq).id(), good(&mut a.cq).id()], [0, 1]);
        let read = good(&mut a.cq).into_parts().0.pop_front().unwrap();
        assert_eq!(read.split_at(4), (&b"abcd"[..], &vec![round; depth as usize - 3][..]));
        assert_eq!(good(&mut b.cq).immediate(), Some(0x0102_0304));
    }
}
