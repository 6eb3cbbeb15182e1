//! A wait ends when the peer is gone, with default settings and without any extra call.

use ib_verbs::*;

use crate::cm::{connected, connected_with};
use crate::rig::*;
use crate::sys::{ack_timeout, is_readable};

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_send_to_a_pair_that_is_gone_fails() {
    let (mut a, _) = pair::<Reliable>();
    a.receive(1, 8);
    assert_eq!(a.run(SendRequest::send(2, Inline(b"lost"))).status(), Status::RetryExceeded);
    assert_eq!(next(&mut a.cq).status(), Status::Flushed);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_disconnection_wakes_a_thread_that_only_waits_for_a_message() {
    for network in Network::all() {
        let [(_a, client), (mut b, server)] = connected(network);
        let [(mut c, _bystander), (_d, _other)] = connected(network);
        assert!(!is_readable(&server, SHORT));
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| next(&mut b.cq).status());
            drop(client);
            assert_eq!(waiting.join().unwrap(), Status::Flushed);
        });
        assert!(is_readable(&server, LONG));
        assert_quiet(&mut c.cq);
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_disconnection_right_after_the_handshake_is_not_missed() {
    let network = Network::ROCE;
    let (mut listener, _keeps_the_thread_asleep) = (network.listen(), connected(network));
    let address = listener.local_addr();
    for _ in 0..20 {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let mut route = network.route(address);
                let mut end = End::on(route.context().clone(), |builder| route.create_qp(builder));
                drop(route.connect(&mut end.qp, b"", LONG).unwrap());
            });
            let mut request = listener.next_request(LONG).unwrap().unwrap();
            let mut end = End::on(request.context().clone(), |builder| request.create_qp(builder));
            end.receive(1, 8);
            let _connection = request.accept(&mut end.qp, b"", LONG);
            assert_eq!(next(&mut end.cq).status(), Status::Flushed);
        });
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_silent_peer_is_given_up_after_the_chosen_timeout() {
    let mut config = Network::ROCE.config();
    config.timeout = Some(12);
    let [(mut a, _client), (mut b, _server)] = connected_with(Network::ROCE, &config);
    assert_eq!(ack_timeout(&a.qp), 12);
    assert_ne!(ack_timeout(&b.qp), 12);
    // The connection is still established, but the peer no longer answers.
    b.qp.reset().unwrap();
    assert_eq!(a.run(SendRequest::send(2, Inline(b"lost"))).status(), Status::RetryExceeded);

    config.timeout = Some(32);
    assert!(matches!(cm::Listener::bind(([0; 4], 0).into(), &config), Err(Error::Limit { .. })));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_connection_takes_one_descriptor_and_the_thread_ends_with_the_last() {
    let count = |folder| std::fs::read_dir(folder).unwrap().count();
    let first = connected(Network::ROCE);
    let before = count("/proc/self/fd");
    let second = connected(Network::ROCE);
    // Each end also has a completion queue, with its channel.
    assert!(count("/proc/self/fd") <= before + 4);

    let is_watched = || {
        let mut threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
        threads.any(|thread| {
            std::fs::read(thread.path().join("comm")).is_ok_and(|name| name == b"ib-verbs-cm\n")
        })
    };
    eventually(is_watched);
    drop((first, second));
    eventually(|| !is_watched());
}
