//! The umad device: agents, timeouts, RMPP and device removal.

use std::time::{Duration, Instant};

use ib_umad::{Address, Error, IsSm, Lid, Port, Registration, Rmpp, Sysfs};

use crate::peer::*;

const VENDOR: u8 = 0x30;
const OUI: u32 = 0x001405;

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Error>, errno: i32, hint: &str) {
    let error = result.unwrap_err();
    let text = error.to_string();
    assert_eq!(error.errno(), Some(errno), "{text}");
    assert!(text.contains("/dev/infiniband/") && text.contains(hint), "{text}");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn an_ethernet_port_is_never_the_default() {
    let error = Sysfs::new().select(None, None).unwrap_err();
    assert!(error.to_string().contains("only Ethernet"), "{error}");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn registration_fails_with_the_kernels_reason() {
    let server = Registration::new(PMA, 1).methods([GET, 100]);
    let (mut owner, agent) = open("rxe0", &server);
    let mut port = Port::open(&local("rxe0")).unwrap();
    assert_fails(port.register(&Registration::new(0x81, 1)), libc::EPROTONOSUPPORT, "QP0");
    assert_fails(port.register(&server), libc::EINVAL, "claimed");
    assert_fails(port.register(&Registration::new(PMA, 1).methods([100])), libc::EINVAL, "claimed");
    assert_fails(
        port.register(&Registration::new(PMA, 1).rmpp(Rmpp::Kernel)),
        libc::EINVAL,
        "RMPP",
    );
    assert_fails(port.register(&Registration::new(VENDOR, 1)), libc::EINVAL, "OUI");

    owner.unregister(agent).unwrap();
    assert_fails(owner.unregister(agent), libc::EINVAL, "not registered");
    port.register(&server).unwrap();
    for _ in 1..32 {
        port.register(&Registration::new(PMA, 1)).unwrap();
    }
    assert_fails(port.register(&Registration::new(PMA, 1)), libc::ENOMEM, "32 agents");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn our_server_answers_our_client() {
    let vendor = Registration::new(VENDOR, 1).oui(OUI);
    for device in ["rxe0", "rxe1"] {
        let (server, server_agent) = open(device, &vendor.clone().methods([GET]));
        let (client, agent) = open("rxe0", &vendor);
        let mut mad = request(VENDOR, 1, GET, 7);
        mad[37..40].copy_from_slice(&OUI.to_be_bytes()[1..]);
        client.send(agent, &address(device), &mad, PATIENCE, 0).unwrap();

        assert_eq!(Port::wait(&[&client, &server], Some(PATIENCE)), Ok(Some(1)));
        let asked = next(&server);
        assert_eq!((asked.agent(), asked.address().qpn), (server_agent, 1));
        assert_eq!(asked.address().grh.unwrap().gid, local("rxe0").gid(0).unwrap());
        respond(&server, &asked, |mad| mad[255] = 42);

        let reply = next(&client);
        mad[3] |= RESPONSE;
        mad[255] = 42;
        assert_eq!((reply.agent(), reply.status()), (agent, 0));
        assert_eq!((&reply.mad()[..8], &reply.mad()[12..]), (&mad[..8], &mad[12..]));
        assert_eq!(client.try_recv(), Ok(None));
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn one_thread_sends_while_another_receives() {
    let (server, _) = open("rxe1", &pma());
    let (client, agent) = open("rxe0", &Registration::new(PMA, 1));
    let to = address("rxe1");
    let tids: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| (0..50).for_each(|_| respond(&server, &next(&server), |_| {})));
        let receiver = scope.spawn(|| (0..50).map(|_| next(&client).mad()[15]).collect());
        for tid in 0..50 {
            client.send(agent, &to, &request(PMA, 1, GET, tid), PATIENCE, 0).unwrap();
        }
        receiver.join().unwrap()
    });
    assert_eq!(tids, Vec::from_iter(0..50));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_kernel_retries_and_then_reports_a_timeout() {
    let (silent, _) = open("rxe1", &pma());
    let (client, agent) = open("rxe0", &Registration::new(PMA, 1));
    let (to, mad) = (address("rxe1"), request(PMA, 1, GET, 9));
    let start = Instant::now();
    client.send(agent, &to, &mad, Duration::from_millis(300), 2).unwrap();

    let notice = next(&client);
    assert!(notice.timed_out() && start.elapsed() >= Duration::from_millis(800));
    assert_eq!((notice.mad().len(), notice.mad()[15], notice.address()), (24, 9, to));
    assert_eq!(std::iter::from_fn(|| silent.try_recv().unwrap()).count(), 3);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_refused_send_names_its_likely_causes() {
    let (_silent, _) = open("rxe1", &pma());
    let (client, agent) = open("rxe0", &Registration::new(PMA, 1));
    let send = |to| client.send(agent, &to, &request(PMA, 1, GET, 1), PATIENCE, 0);
    assert_fails(send(Address::gsi(Lid(1), 0)), libc::EINVAL, "GRH");
    send(address("rxe1")).unwrap();
    assert_fails(send(address("rxe1")), libc::EINVAL, "in flight");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn kernel_rmpp_carries_messages_of_any_length() {
    let sa = Registration::new(SA, 2).rmpp(Rmpp::Kernel);
    let (server, _) = open("rxe1", &sa.clone().methods([GET_TABLE]));
    let (client, agent) = open("rxe0", &sa);
    // The sizes are near that of one segment, near that of the first receive buffer, and far
    // larger.
    for (tid, size) in (1..).zip([0, 200, 208, 1992, 2000, 56_000, 8]) {
        let records: Vec<u8> = (0..size).map(|i| (i % 251) as u8).collect();
        client.send(agent, &address("rxe1"), &request(SA, 2, GET_TABLE, tid), PATIENCE, 0).unwrap();
        respond_with_table(&server, &next(&server), 8, &records);
        assert!(next(&client).into_mad()[SA_HEADERS..] == records, "{size} bytes");
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn user_rmpp_delivers_each_segment() {
    let sa = Registration::new(SA, 2);
    let (server, _) = open("rxe1", &sa.clone().rmpp(Rmpp::Kernel).methods([GET_TABLE]));
    let (client, agent) = open("rxe0", &sa.rmpp(Rmpp::User));
    let (to, records) = (address("rxe1"), [[1; 200], [2; 200], [3; 200]]);
    client.send(agent, &to, &request(SA, 2, GET_TABLE, 1), PATIENCE, 0).unwrap();
    respond_with_table(&server, &next(&server), 200, records.as_flattened());

    for (number, record) in (1u32..).zip(records) {
        let mut segment = next(&client).into_mad();
        assert_eq!(segment[28..32], number.to_be_bytes());
        assert_eq!(segment[SA_HEADERS..], record);
        // Acknowledge it, and open the window by one.
        segment[3] = GET_TABLE;
        segment[25..27].copy_from_slice(&[2, 1]);
        segment[32..36].copy_from_slice(&(number + 1).to_be_bytes());
        client.send(agent, &to, &segment, Duration::ZERO, 0).unwrap();
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn only_one_subnet_manager_holds_a_port() {
    let port = local("rxe0");
    match IsSm::claim(&port) {
        // From Linux 6.12, a port without QP0 has no issm node.
        Err(Error::NoNode { .. }) => {
            assert!(!std::path::Path::new("/dev/infiniband/issm0").exists())
        }
        first => {
            let first = first.unwrap();
            assert_fails(IsSm::claim(&port), libc::EAGAIN, "another subnet manager");
            drop(first);
            drop(IsSm::claim_when_free(&port).unwrap());
        }
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn removing_the_device_wakes_a_receiver_and_fails_every_call() {
    let spare = Spare::add();
    let (to, client) = (address(Spare::NAME), Registration::new(PMA, 1));
    let (mut port, agent) = open(Spare::NAME, &client);
    let woken = std::thread::scope(|scope| {
        let receiver = scope.spawn(|| port.recv(Some(PATIENCE)));
        drop(spare);
        receiver.join().unwrap()
    });
    assert_eq!(Port::wait(&[&port], Some(PATIENCE)), Ok(Some(0)));
    let errors = [
        woken.unwrap_err(),
        port.try_recv().unwrap_err(),
        port.send(agent, &to, &request(PMA, 1, GET, 1), PATIENCE, 0).unwrap_err(),
        port.register(&client).unwrap_err(),
    ];
    for error in errors {
        assert!(error.is_removed() && error.to_string().ends_with("was removed"), "{error}");
    }
}
