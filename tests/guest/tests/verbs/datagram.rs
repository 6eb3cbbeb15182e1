//! Unreliable datagrams.

use ib_verbs::*;

use crate::rig::*;

fn active(device: usize) -> (End<Datagram>, Endpoint) {
    let mut end = End::new(device);
    let endpoint = end.qp.init(&QpConfig::default()).unwrap();
    end.qp.activate().unwrap();
    (end, endpoint)
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_datagram_is_answered_from_its_completion() {
    let config = QpConfig::default();
    let ((mut a, _), (mut b, peer)) = (active(0), active(1));
    a.receive(1, 100);
    b.receive(2, 100);

    let handle = a.pd.create_ah(&config.address_of(&peer)).unwrap();
    let to = Destination { handle: &handle, qp_num: peer.qp_num, qkey: config.qkey };
    a.qp.post_send(SendRequest::send_to_with_immediate(3, a.buffer(b"ping"), to, 9)).unwrap();
    drop(handle);
    let sent = good(&mut a.cq);
    assert!(a.pd.create_reply_ah(1, &sent).is_err());

    let ping = good(&mut b.cq);
    assert_eq!(
        (ping.byte_len(), ping.immediate(), ping.has_grh()),
        (Datagram::GRH_LEN + 4, Some(9), true)
    );
    assert_eq!(ping.source_qp(), a.qp.qp_num());
    assert_eq!(&contents(ping.buffers())[0][Datagram::GRH_LEN..][..4], b"ping");

    let handle = b.pd.create_reply_ah(1, &ping).unwrap();
    let to = Destination { handle: &handle, qp_num: ping.source_qp(), qkey: config.qkey };
    b.run(SendRequest::send_to(4, Inline(b"pong"), to)).result().unwrap();
    assert_eq!(&message(&mut a.cq)[Datagram::GRH_LEN..], b"pong");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn each_datagram_of_a_batch_goes_its_own_way() {
    let config = QpConfig::default();
    let (mut a, _) = active(0);
    let mut peers = [active(0), active(1)];
    let handles = [0, 1].map(|n| a.pd.create_ah(&config.address_of(&peers[n].1)).unwrap());
    let to = [0, 1].map(|n| Destination {
        handle: &handles[n],
        qp_num: peers[n].1.qp_num,
        qkey: config.qkey,
    });
    peers.iter_mut().for_each(|(end, _)| (0..3).for_each(|id| end.receive(id, 64)));

    let wrong_key = Destination { qkey: 5, ..to[0] };
    let requests = [(b"w", wrong_key), (b"a", to[0]), (b"b", to[1]), (b"c", to[0])];
    a.qp.post_send_batch(requests.map(|(bytes, to)| SendRequest::send_to(0, Inline(bytes), to)))
        .unwrap();
    for (peer, expected) in [(0, b"a"), (1, b"b"), (0, b"c")] {
        assert_eq!(&message(&mut peers[peer].0.cq)[Datagram::GRH_LEN..], expected);
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_handle_of_another_domain_is_refused() {
    let ((mut a, ours), (b, _)) = (active(0), active(1));
    let handle = b.pd.create_ah(&QpConfig::default().address_of(&ours)).unwrap();
    let to = Destination { handle: &handle, qp_num: 1, qkey: 1 };
    let refused = a.qp.post_send(SendRequest::send_to(1, a.buffer(b"kept"), to)).unwrap_err();
    assert!(matches!(refused.error, Error::Invalid(_)));
    assert_eq!(contents(&refused.buffers), [b"kept"]);
}
