//! The Windows back end. `tests/run windows` runs this under Wine, with the project's stand-in for
//! `libibumad.dll` at the first host of its lab fabric.

#![cfg(windows)]

use std::thread;
use std::time::Duration;

use ib_umad::{
    Address, AgentId, DevicePort, Error, Gid, Grh, Guid, Host, Lid, LinkLayer, Port, PortState,
    Registration, Rmpp,
};

const LONG: Option<Duration> = Some(Duration::from_secs(60));
const GET: u8 = 0x01;

fn local() -> DevicePort {
    Host::new().select(None, None).unwrap().gsi().clone()
}

/// A port with one agent of a vendor's class, whose MADs the stand-in loops back.
fn vendor_agent(class: u8, methods: &[u8]) -> (Port, AgentId) {
    let mut port = Port::open(&local()).unwrap();
    let registration = Registration::new(class, 1).oui(0x123456).rmpp(Rmpp::Kernel);
    let agent = port.register(&registration.methods(methods.iter().copied())).unwrap();
    (port, agent)
}

fn vendor_mad(class: u8, method: u8, length: usize) -> Vec<u8> {
    let mut mad: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
    mad[..4].copy_from_slice(&[1, class, 1, method]);
    mad[8..12].fill(0);
    mad[37..40].copy_from_slice(&[0x12, 0x34, 0x56]);
    mad
}

#[test]
fn values_are_read_in_host_order_and_those_that_windows_lacks_are_not_made_up() {
    let port = local();
    let device = port.device();
    assert_eq!(device.node_guid(), Ok(Guid(0x0002_c903_0000_a000)));
    assert_eq!(port.gid(0), Ok("fe80::2:c903:0:a001".parse().unwrap()));
    assert_eq!((port.lid(), port.sm_lid()), (Ok(Lid(1)), Ok(Lid(1))));
    assert_eq!(
        (port.state(), port.link_layer()),
        (Ok(PortState::Active), Ok(LinkLayer::InfiniBand))
    );
    assert_eq!(port.default_pkey_index(), Some(0));
    let rate = port.rate().unwrap();
    assert_eq!((rate.gbps(), rate.lanes(), rate.speed()), (40.0, None, None));
    for error in [port.capabilities().err(), port.gid(1).err(), device.board_id().err()] {
        assert!(error.unwrap().is_not_found());
    }
    assert_eq!(Host::new().device("other"), Err(Error::NoSuchDevice("other".into())));
}

#[test]
fn a_long_message_arrives_whole_with_its_address_at_the_port_that_claims_its_method() {
    // The method's bit lies in the third of the mask's four 32-bit words.
    let method = 0x45;
    let ((client, sender), (server, receiver)) =
        (vendor_agent(0x30, &[]), vendor_agent(0x30, &[method]));
    // The driver would take the bare label 0xabcde for the first word of a GRH.
    let grh = Grh {
        gid: Gid([7; 16]),
        gid_index: 0,
        hop_limit: 9,
        traffic_class: 0xa5,
        flow_label: 0xabcde,
    };
    let to = Address { pkey_index: 3, path_bits: 1, grh: Some(grh), ..Address::gsi(Lid(1), 5) };
    let mad = vendor_mad(0x30, method, 70_001);

    assert_eq!(Port::wait(&[&client, &server], Some(Duration::from_millis(1))), Ok(None));
    client.send(sender, &to, &mad, Duration::ZERO, 0).unwrap();
    assert_eq!(Port::wait(&[&client, &server], LONG), Ok(Some(1)));
    let message = server.try_recv().unwrap().unwrap();
    assert_eq!((message.agent(), message.address(), message.status()), (receiver, to, 0));
    assert_eq!(message.mad(), mad);
    assert_eq!(server.try_recv(), Ok(None));
}

#[test]
fn several_threads_receive_on_one_port_and_each_message_is_taken_once() {
    let ((client, sender), (server, _)) = (vendor_agent(0x31, &[]), vendor_agent(0x31, &[GET]));
    let mut lengths: Vec<usize> = thread::scope(|scope| {
        let receive = || server.recv(LONG).unwrap().unwrap().mad().len();
        let threads: Vec<_> = (0..8).map(|_| scope.spawn(receive)).collect();
        for length in 252..260 {
            let mad = vendor_mad(0x31, GET, length);
            client.send(sender, &Address::gsi(Lid(1), 0), &mad, Duration::ZERO, 0).unwrap();
        }
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    lengths.sort_unstable();
    assert_eq!(lengths, Vec::from_iter(252..260));
}

#[test]
fn a_method_has_one_owner_until_its_port_is_closed() {
    let (first, _) = vendor_agent(0x32, &[GET]);
    let mut second = Port::open(&local()).unwrap();
    let claim = Registration::new(0x32, 1).oui(0x123456).methods([GET]);
    let refusal = second.register(&claim).unwrap_err().to_string();
    assert!(refusal.contains("umad_register_oui") && refusal.contains("claimed"), "{refusal}");
    drop(first);
    let agent = second.register(&claim).unwrap();
    second.unregister(agent).unwrap();
    assert!(second.unregister(agent).is_err());
}

#[test]
fn an_unanswered_request_comes_back_as_timed_out() {
    let mut port = Port::open(&local()).unwrap();
    let agent = port.register(&Registration::new(0x01, 1)).unwrap();
    let mut mad = [0; 256];
    mad[..4].copy_from_slice(&[1, 0x01, 1, GET]);
    mad[17] = 0x10;
    port.send(agent, &Address::smi(Lid(999)), &mad, Duration::from_millis(5), 1).unwrap();
    assert!(port.recv(LONG).unwrap().unwrap().timed_out());
}

#[test]
fn what_the_library_would_silently_ignore_is_refused() {
    let (mut port, agent) = vendor_agent(0x33, &[]);
    let from_second_gid = Some(Grh { gid_index: 1, ..Grh::default() });
    let to = Address { grh: from_second_gid, ..Address::gsi(Lid(1), 0) };
    for error in [
        port.send(agent, &to, &vendor_mad(0x33, GET, 256), Duration::ZERO, 0).err(),
        port.register(&Registration::new(0x03, 2).rmpp(Rmpp::User)).err(),
        port.register(&Registration::new(0x33, 2).oui(0x123456)).err(),
    ] {
        assert!(matches!(error, Some(Error::Invalid(_))), "{error:?}");
    }
}
