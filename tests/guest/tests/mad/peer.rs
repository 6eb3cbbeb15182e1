//! Ports, addresses and MADs for both ends of an exchange.

use std::thread::JoinHandle;
use std::time::Duration;

use ib_guest_tests::shell;
use ib_mad::sa::{NodeRecord, Query};
use ib_mad::{Class, Client, Reply, Request};
use ib_umad::{Address, AgentId, DevicePort, Grh, Lid, Message, Port, Registration, Rmpp, Sysfs};

pub(crate) const SA: u8 = 0x03;
pub(crate) const PMA: u8 = 0x04;
pub(crate) const GET: u8 = 0x01;
pub(crate) const GET_TABLE: u8 = 0x12;
pub(crate) const RESPONSE: u8 = 0x80;
/// The headers before the records of an SA MAD.
pub(crate) const SA_HEADERS: usize = 56;
/// How long to wait for a message that must come. It allows for an emulated processor.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn local(device: &str) -> DevicePort {
    Sysfs::new().select(Some(device), Some(1)).unwrap().gsi().clone()
}

pub(crate) fn open(device: &str, agent: &Registration) -> (Port, AgentId) {
    let mut port = Port::open(&local(device)).unwrap();
    let agent = port.register(agent).unwrap();
    (port, agent)
}

pub(crate) fn client(device: &str, timeout: Duration) -> Client {
    let mut client = Client::open(Some(device), Some(1)).unwrap();
    client.config_mut().timeout = timeout;
    client
}

pub(crate) fn address(device: &str) -> Address {
    let grh = Grh { gid: local(device).gid(0).unwrap(), hop_limit: 64, ..Grh::default() };
    Address { grh: Some(grh), ..Address::gsi(Lid(0), 0) }
}

pub(crate) fn request(class: u8, version: u8, method: u8, tid: u32) -> Vec<u8> {
    let mut mad = vec![0; 256];
    mad[..4].copy_from_slice(&[1, class, version, method]);
    mad[12..16].copy_from_slice(&tid.to_be_bytes());
    mad
}

pub(crate) fn next(port: &Port) -> Message {
    port.recv(Some(PATIENCE)).unwrap().expect("a message in time")
}

/// Answers `request` with its own bytes, after `edit`.
pub(crate) fn respond(port: &Port, request: &Message, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut mad = request.mad().to_vec();
    mad[3] |= RESPONSE;
    edit(&mut mad);
    port.send(request.agent(), &request.address(), &mad, Duration::ZERO, 0).unwrap();
}

/// Answers an SA request with `records`, which the kernel splits into segments.
pub(crate) fn respond_with_table(port: &Port, request: &Message, stride: u16, records: &[u8]) {
    let mut mad = [&request.mad()[..SA_HEADERS], records].concat();
    mad[3] |= RESPONSE;
    mad[24..27].copy_from_slice(&[1, 1, 1]); // RMPP version 1, DATA, active
    mad[44..46].copy_from_slice(&(stride / 8).to_be_bytes());
    port.send(request.agent(), &request.address(), &mad, Duration::from_secs(5), 3).unwrap();
}

pub(crate) fn class_port_info(device: &str) -> Request {
    Request::class_port_info(Class::PERF, address(device))
}

pub(crate) fn pma() -> Registration {
    Registration::new(PMA, 1).methods([GET])
}

pub(crate) fn node_records(device: &str) -> Request {
    Request::table(address(device), &Query::<NodeRecord>::new())
}

/// Answers one query with the NodeRecords of LIDs 1 to `count`. The thread returns the port,
/// because closing it would abort the transfer.
pub(crate) fn serve_node_records(device: &str, count: u16) -> JoinHandle<Port> {
    const STRIDE: u16 = 112;
    let (sa, _) = open(device, &Registration::new(SA, 2).rmpp(Rmpp::Kernel).methods([GET_TABLE]));
    let record = |lid: u16| lid.to_be_bytes().into_iter().chain([0; STRIDE as usize - 2]);
    let records: Vec<u8> = (1..=count).flat_map(record).collect();
    std::thread::spawn(move || {
        respond_with_table(&sa, &next(&sa), STRIDE, &records);
        sa
    })
}

#[track_caller]
pub(crate) fn assert_node_records(reply: &Reply, count: u16) {
    let table = reply.try_table::<NodeRecord>().unwrap();
    assert!(table.iter().map(|record| record.lid()).eq((1..=count).map(Lid)));
    assert!(!table.is_cut());
}

/// An extra device, for a test that needs to remove one.
pub(crate) struct Spare;

impl Spare {
    pub(crate) const NAME: &str = "spare0";

    pub(crate) fn add() -> Self {
        shell(
            "ip link add spare-a type veth peer name spare-b
             echo 0 >/proc/sys/net/ipv6/conf/spare-a/accept_dad
             ip link set spare-a up; ip link set spare-b up
             rdma link add spare0 type rxe netdev spare-a
             until ip -6 route show table local | grep -q '^local fe80.*spare-a'; do sleep 0.1; done",
        );
        Self
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        shell("rdma link delete spare0; ip link delete spare-a");
    }
}
