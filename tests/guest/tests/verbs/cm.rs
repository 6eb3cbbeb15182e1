//! Connections by IP address, on Soft-RoCE and on software iWARP.

use std::net::{SocketAddr, SocketAddrV6};
use std::time::Duration;

use ib_verbs::cm::{Config, Connection, Listener, Route};
use ib_verbs::*;

use crate::rig::*;

pub(crate) fn connected(network: Network) -> [(End<Reliable>, Connection); 2] {
    connected_with(network, &network.config())
}

pub(crate) fn connected_with(
    network: Network,
    config: &Config,
) -> [(End<Reliable>, Connection); 2] {
    let mut listener = network.listen();
    let address = listener.local_addr();
    std::thread::scope(|scope| {
        let server = scope.spawn(|| {
            let mut request = listener.next_request(LONG).unwrap().unwrap();
            assert!(request.private_data().starts_with(&[b'c'; 56]));
            let mut end = End::on(request.context().clone(), |builder| request.create_qp(builder));
            end.receive(1, 8);
            let connection = request.accept(&mut end.qp, &[b's'; 196], LONG).unwrap();
            (end, connection)
        });
        let mut route = Route::resolve(address, config, LONG).unwrap();
        let mut end = End::on(route.context().clone(), |builder| route.create_qp(builder));
        end.receive(1, 8);
        let early = end.qp.post_send(SendRequest::send(0, Inline(b"early"))).unwrap_err();
        assert!(matches!(early.error, Error::NotReady));
        let connection = route.connect(&mut end.qp, &[b'c'; 56], LONG).unwrap();
        [(end, connection), server.join().unwrap()]
    })
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_connection_carries_private_data_messages_and_reads() {
    for network in Network::all() {
        let [(mut a, client), (mut b, server)] = connected(network);
        assert_eq!([&a, &b].map(|end| end.pd.context().device().name()), network.devices);
        assert_eq!(
            (client.peer_addr(), client.local_addr()),
            (server.local_addr(), server.peer_addr())
        );
        assert_eq!(
            (client.private_data(), server.private_data()),
            (&[b's'; 196][..], &[b'c'; 56][..])
        );

        a.run(SendRequest::send(2, a.buffer(b"first"))).result().unwrap();
        assert_eq!(message(&mut b.cq), b"first");
        b.run(SendRequest::send(2, Inline(b"second"))).result().unwrap();
        assert_eq!(message(&mut a.cq), b"second");

        // The write's completion returns the buffer of the unsignalled read, so the write must not
        // complete before the read.
        let memory = b.pd.share_own(vec![9; 300_000], Access::REMOTE).unwrap();
        let read = SendRequest::read(3, a.pd.buffer(299_999).unwrap(), memory.remote().offset(1));
        let write = SendRequest::write(4, Inline(b"w"), memory.remote());
        a.qp.post_send_batch([read.unsignalled(), write]).unwrap();
        let read = good(&mut a.cq).into_parts().1.pop_front().unwrap();
        assert!(read.last() == Some(&9) && *read == [9; 299_999], "{network:?}");

        // The order must also hold when the read has its own completion.
        let read = SendRequest::read(5, read, memory.remote().offset(1));
        a.qp.post_send_batch([read, SendRequest::write(6, Inline(b"w"), memory.remote())]).unwrap();
        assert_eq!([good(&mut a.cq).id(), good(&mut a.cq).id()], [5, 6], "{network:?}");
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn iwarp_refuses_an_atomic_in_the_middle_of_a_batch() {
    let [(mut a, _client), (b, _server)] = connected(Network::all()[1]);
    let memory = b.pd.share(8, Access::REMOTE).unwrap();
    let requests = [
        SendRequest::write(1, a.buffer(b"posted"), memory.remote()),
        SendRequest::fetch_add(2, a.buffer(b"unposted"), memory.remote(), 1),
    ];
    let refused = a.qp.post_send_batch(requests).unwrap_err();
    assert_eq!((refused.posted, contents(&refused.buffers)), (1, vec![&b"unposted"[..]]));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn either_end_disconnects_and_both_get_their_buffers_back() {
    for (network, way) in
        Network::all().into_iter().flat_map(|network| [0, 1, 2].map(|way| (network, way)))
    {
        let mut ends = connected(network);
        ends.rotate_left(way % 2);
        let [(mut a, mut leaving), (mut b, mut left)] = ends;
        assert!(!left.wait_closed(Some(Duration::ZERO)).unwrap());
        if way == 2 {
            drop(leaving);
            assert!(left.wait_closed(LONG).unwrap());
        } else {
            leaving.disconnector().disconnect().unwrap();
            assert!(left.wait_closed(LONG).unwrap() && leaving.wait_closed(LONG).unwrap());
            leaving.disconnect().unwrap();
        }
        for end in [&mut a, &mut b] {
            let flushed = next(&mut end.cq);
            assert_eq!((flushed.status(), contents(flushed.buffers()).len()), (Status::Flushed, 1));
        }
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_pair_may_be_dropped_or_reset_before_its_connection() {
    for network in Network::all() {
        let [(End { qp, mut cq, .. }, client), (mut b, mut server)] = connected(network);
        drop(qp);
        assert_eq!(next(&mut cq).status(), Status::Flushed);
        drop(client);
        assert!(server.wait_closed(LONG).unwrap());
        assert_eq!(next(&mut b.cq).status(), Status::Flushed);

        // After a reset, no message may reach the buffer that it handed back.
        let [(mut a, _client), (mut b, _server)] = connected(network);
        b.qp.reset().unwrap();
        let buffer = next(&mut b.cq).into_buffer().unwrap();
        let _ = a.qp.post_send(SendRequest::send(2, Inline(b"late")));
        assert_quiet(&mut b.cq);
        assert_eq!(*buffer, [0; 8], "{network:?}");
    }
    // After a reset, dropping the old connection must not affect the queue pair.
    let [(mut a, client), (mut b, server)] = connected(Network::ROCE);
    [&mut a, &mut b].into_iter().for_each(|end| drop(end.qp.reset().unwrap()));
    a.qp.connect_to(&mut b.qp).unwrap();
    drop((client, server));
    assert_eq!(a.qp.state().unwrap(), QpState::ReadyToSend);
    assert_kernel_is_calm();
}

/// Tries to connect with a receive posted, asserts that the receive is flushed, and returns the
/// error.
fn refusal(network: Network, address: SocketAddr, timeout: Option<Duration>) -> Error {
    let mut route = network.route(address);
    let mut end = End::on(route.context().clone(), |builder| route.create_qp(builder));
    end.receive(1, 8);
    let error = route.connect(&mut end.qp, b"", timeout).unwrap_err();
    assert_eq!(next(&mut end.cq).status(), Status::Flushed, "{network:?}: {error}");
    error
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_rejection_a_closed_port_and_silence_are_told_apart() {
    for network in Network::all() {
        let mut listener = network.listen();
        let address = listener.local_addr();
        assert!(listener.next_request(Some(Duration::ZERO)).unwrap().is_none());
        let taken = Listener::bind(address, &Config::default()).unwrap_err();
        assert_eq!(taken.errno(), Some(libc::EADDRINUSE));

        for words in [Some(b"full"), None] {
            let error = std::thread::scope(|scope| {
                scope.spawn(|| {
                    let request = listener.next_request(LONG).unwrap().unwrap();
                    words.map(|words| request.reject(words).unwrap())
                });
                refusal(network, address, LONG)
            });
            let Error::Rejected { private_data, .. } = error else {
                panic!("{network:?}: {error}")
            };
            assert!(words.is_none_or(|words| private_data.starts_with(words)));
        }

        // siw blocks the destruction of the queue pair until the connection attempt ends, so drop
        // the listener first.
        let mut route = network.route(address);
        let mut end = End::on(route.context().clone(), |builder| route.create_qp(builder));
        end.receive(1, 8);
        let silence = route.connect(&mut end.qp, b"", SHORT).unwrap_err();
        drop(listener);
        assert_eq!(silence.errno(), Some(libc::ETIMEDOUT));
        assert_eq!(next(&mut end.cq).status(), Status::Flushed);

        assert_eq!(
            refusal(network, address, LONG).errno(),
            Some(libc::ECONNREFUSED),
            "{network:?}"
        );
    }
    assert_kernel_is_calm();
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_request_comes_by_a_link_local_address() {
    let [server, client] = [0, 1].map(|device| {
        let entry = domain(device).0.context().port(1).gid(0).unwrap().unwrap();
        SocketAddrV6::new(entry.gid.into(), 0, 0, entry.ndev_ifindex.unwrap())
    });
    let mut config = Config::default();
    let mut listener = Listener::bind(server.into(), &config).unwrap();
    let address =
        SocketAddrV6::new(*server.ip(), listener.local_addr().port(), 0, client.scope_id());
    config.source = Some(client.into());
    let route = Route::resolve(address.into(), &config, LONG).unwrap();
    let mut end = End::new(1);
    std::thread::scope(|scope| {
        let attempt = scope.spawn(|| route.connect(&mut end.qp, b"", LONG));
        let request = listener.next_request(LONG).unwrap().unwrap();
        assert_eq!(request.peer_addr().ip(), *client.ip());
        let mut own = End::new(0);
        let _accepted = request.accept(&mut own.qp, b"", LONG).unwrap();
        assert_eq!(attempt.join().unwrap().unwrap().peer_addr().ip(), *server.ip());
    });
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn what_cannot_connect_is_refused_before_anything_is_sent() {
    let (network, mut config) = (Network::ROCE, Config::default());
    let mut listener = network.listen();
    let connect = |end: &mut End<Reliable>, data: &[u8]| {
        network.route(listener.local_addr()).connect(&mut end.qp, data, LONG).unwrap_err()
    };
    let mut fresh = End::new(1);
    assert!(matches!(connect(&mut fresh, &[0; 57]), Error::Limit { value: 57, limit: 56, .. }));
    assert_eq!(fresh.qp.state().unwrap(), QpState::Reset);
    assert!(matches!(connect(&mut End::new(0), b""), Error::Invalid(_)));
    let (_a, mut busy) = pair();
    assert!(matches!(connect(&mut busy, b""), Error::Transition { .. }));
    assert_eq!(busy.qp.state().unwrap(), QpState::ReadyToSend);
    assert!(listener.next_request(Some(Duration::ZERO)).unwrap().is_none());

    // Nothing on the guest's link has this address.
    let nobody = Route::resolve(([192, 0, 2, 99], 1).into(), &config, SHORT).unwrap_err();
    assert_eq!(nobody.errno(), Some(libc::ETIMEDOUT));
    config.retry_count = 8;
    assert!(matches!(Listener::bind(listener.local_addr(), &config), Err(Error::Limit { .. })));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn ports_without_ipv6_connect_by_default() {
    shell("ip link add four0 type veth peer name four1");
    for (end, host) in [("four0", 1), ("four1", 2)] {
        std::fs::write(format!("/proc/sys/net/ipv6/conf/{end}/disable_ipv6"), "1").unwrap();
        std::fs::write(format!("/proc/sys/net/ipv4/conf/{end}/accept_local"), "1").unwrap();
        shell(&format!(
            "ip address add 203.0.113.{host}/24 dev {end}; ip link set {end} up; rdma link add {end} type rxe netdev {end}"
        ));
    }
    let outcome = std::panic::catch_unwind(|| {
        let [here, there] = [1, 2].map(|host| locate([203, 0, 113, host].into()).unwrap());
        assert_eq!((there.context.device().name(), there.config().gid_index), ("four1", Some(1)));
        let [mut a, mut b] =
            [&here, &there].map(|at| End::<Reliable>::on(at.context.clone(), QpBuilder::build));
        a.qp.connect_to(&mut b.qp).unwrap();
        b.receive(0, 8);
        a.run(SendRequest::send(0, Inline(b"four"))).result().unwrap();
        assert_eq!(message(&mut b.cq), b"four");

        let config = QpConfig::default();
        let [mut a, mut b] =
            [&here, &there].map(|at| End::<Datagram>::on(at.context.clone(), QpBuilder::build));
        let [_, peer] = [&mut a, &mut b]
            .map(|end| (end.qp.init(&config).unwrap(), end.qp.activate().unwrap()).0);
        b.receive(0, 64);
        let handle = a.pd.create_ah(&config.address_of(&peer)).unwrap();
        let to = Destination { handle: &handle, qp_num: peer.qp_num, qkey: config.qkey };
        a.run(SendRequest::send_to(0, Inline(b"four"), to)).result().unwrap();
        assert_eq!(&message(&mut b.cq)[Datagram::GRH_LEN..], b"four");
    });
    shell("rdma link delete four0; rdma link delete four1; ip link delete four0");
    outcome.unwrap();
    // Where entry 0 works, it stays the default.
    assert_eq!(domain(0).0.context().port(1).default_gid().unwrap().unwrap().index, 0);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_bound_listener_has_the_device_of_its_requests() {
    for network in Network::all() {
        let mut listener = network.listen();
        let context = listener.context().unwrap().clone();
        assert_eq!((context.device().name(), listener.port()), (network.devices[1], Some(1)));
        let address = listener.local_addr();
        std::thread::scope(|scope| {
            scope.spawn(|| refusal(network, address, LONG));
            assert_eq!(
                listener.next_request(LONG).unwrap().unwrap().context().as_raw(),
                context.as_raw()
            );
        });
    }
    let everywhere = Listener::bind(([0; 4], 0).into(), &Config::default()).unwrap();
    assert!(everywhere.context().is_none() && everywhere.port().is_none());
}
