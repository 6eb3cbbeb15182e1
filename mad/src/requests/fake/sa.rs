//! The subnet administrator of a fake fabric: node, link, path and SM records, and subscriptions.

use std::collections::BTreeSet;

use ib_umad::Lid;

use super::node::{INIT, MASTER, Place};
use super::packet::{Field, attribute, get, put};
use super::port_info::GID_PREFIX;
use super::{Answer, Network, Request, smp};
use crate::wire::field::Layout;
use crate::wire::notice::Notice;

const GET_TABLE: u8 = 0x12;
const HEADERS: usize = 56;
const INVALID_REQUEST: u16 = 0x0200;
const NO_RECORDS: u16 = 0x0300;
const TOO_MANY_RECORDS: u16 = 0x0400;

/// The mask bits that are heeded, each with the bytes that it compares.
type Components = &'static [(u32, usize, usize)];

const NODE: Components = &[(0, 0, 2), (4, 6, 1), (7, 16, 8), (8, 24, 8), (14, 44, 64)];
const LINK: Components = &[(0, 0, 2), (1, 2, 1), (2, 3, 1), (3, 4, 2)];
const SM: Components = &[(0, 0, 2)];
const DESTINATION: Components = &[(2, 8, 16), (4, 40, 2)];
const SOURCE: Components = &[(3, 24, 16), (5, 42, 2)];

pub(super) fn answer(network: &mut Network, entry: Place, request: &Request) -> Answer {
    if network.nodes[entry.0].sm_state != Some(MASTER) {
        return request.refuse(Request::UNSUPPORTED);
    }
    if request.is_set() && request.attribute() == 0x03 {
        return inform(&mut network.nodes[entry.0].subscriptions, request);
    }
    let network = &*network;
    let ends = network.end_ports().into_iter();
    let wanted = |components| move |record: &Vec<u8>| matches(request, record, components);
    let records: Vec<_> = match request.attribute() {
        0x01 => vec![attribute(72, &[((0, 16), 0x0102)])],
        0x11 => ends.map(|end| node_record(network, end)).filter(wanted(NODE)).collect(),
        0x18 => ends.flat_map(|end| sm_record(network, end)).filter(wanted(SM)).collect(),
        0x20 => link_records(network).into_iter().filter(wanted(LINK)).collect(),
        0x35 => path_records(network, request),
        _ => return request.refuse(Request::UNSUPPORTED),
    };
    match (request.method(), &records[..]) {
        (GET_TABLE, _) => table(request, &records),
        (1, [_]) => request.reply(&records[0]).edit_mad(|mad| put_stride(mad, &records)),
        (1, []) => request.refuse(NO_RECORDS),
        (1, _) => request.refuse(TOO_MANY_RECORDS),
        _ => request.refuse(Request::UNSUPPORTED),
    }
}

/// A subscription is known by its trap number alone.
fn inform(subscriptions: &mut BTreeSet<u16>, request: &Request) -> Answer {
    let trap = get(request.data(), (208, 16)) as u16;
    if get(request.data(), (184, 8)) != 0 {
        subscriptions.insert(trap);
    } else if !subscriptions.remove(&trap) {
        return request.refuse(INVALID_REQUEST);
    }
    request.reply(&[])
}

/// The LID of the SA that would report this notice.
pub(super) fn reporter(network: &Network, notice: &Notice) -> Option<Lid> {
    let traps = [get(notice.as_bytes(), (32, 16)) as u16, u16::MAX];
    let reports = |end: &Place| {
        let node = &network.nodes[end.0];
        node.sm_state == Some(MASTER) && traps.iter().any(|trap| node.subscriptions.contains(trap))
    };
    network.end_ports().into_iter().find(reports).map(|end| Lid(network[end].lid))
}

fn matches(request: &Request, record: &[u8], components: Components) -> bool {
    let mask = get(&request.mad, (384, 64));
    components.iter().all(|&(bit, start, size)| {
        mask >> bit & 1 == 0 || record[start..][..size] == request.data()[start..][..size]
    })
}

/// A table as the kernel hands it over: the first segment's headers, then all records.
fn table(request: &Request, records: &[Vec<u8>]) -> Answer {
    const RMPP_VERSION_TYPE_FLAGS: Field = (192, 24);
    let data = records.concat();
    request.reply(&data).edit_mad(|mad| {
        mad.truncate(HEADERS + data.len());
        put(mad, RMPP_VERSION_TYPE_FLAGS, 0x01_01_03);
        put_stride(mad, records);
    })
}

fn put_stride(mad: &mut [u8], records: &[Vec<u8>]) {
    put(mad, (352, 16), records.first().map_or(0, Vec::len) as u64 / 8);
}

/// A record of `size` bytes: the port's LID, then `parts`.
fn record(network: &Network, end: Place, size: usize, parts: &[&[u8]]) -> Vec<u8> {
    let mut record = attribute(4, &[((0, 16), network[end].lid.into())]);
    record.extend(parts.concat());
    record.resize(size, 0);
    record
}

fn node_record(network: &Network, end: Place) -> Vec<u8> {
    let node = &network.nodes[end.0];
    record(network, end, 112, &[&smp::node_info(node, end.1), &node.description])
}

/// One record for each direction of each link that is up, whether or not its nodes answer.
fn link_records(network: &Network) -> Vec<Vec<u8>> {
    let lid = |(node, port): Place| network[(node, network.nodes[node].addressed(port))].lid;
    let nodes = network.nodes.iter().enumerate();
    let ports = nodes.flat_map(|(index, node)| (1..=node.port_count()).map(move |at| (index, at)));
    let record = |from: Place| {
        let to = network.peer(from, INIT)?;
        let (from_lid, to_lid) = (lid(from).to_be_bytes(), lid(to).to_be_bytes());
        Some([&from_lid[..], &[from.1, to.1], &to_lid, &[0, 0]].concat())
    };
    ports.filter_map(record).collect()
}

fn sm_record(network: &Network, end: Place) -> Option<Vec<u8>> {
    Some(record(network, end, 32, &[&smp::sm_info(&network.nodes[end.0], end.1)?]))
}

/// One path for each pair of ports, between their base LIDs. Planes are one port.
fn path_records(network: &Network, request: &Request) -> Vec<Vec<u8>> {
    let matching = |components| {
        let mut ends = network.end_ports();
        ends.retain(|&end| matches(request, &path_record(network, end, end), components));
        ends.dedup_by(|a, b| a.0 == b.0 && network.nodes[a.0].has_planes);
        ends
    };
    let (sources, destinations) = (matching(SOURCE), matching(DESTINATION));
    let from = |&source| destinations.iter().map(move |&to| path_record(network, source, to));
    sources.iter().flat_map(from).collect()
}

fn path_record(network: &Network, source: Place, destination: Place) -> Vec<u8> {
    let guid = |(node, port): Place| network.nodes[node].port_guid(port);
    let fields = [
        ((64, 64), GID_PREFIX),
        ((128, 64), guid(destination)),
        ((192, 64), GID_PREFIX),
        ((256, 64), guid(source)),
        ((320, 16), network[destination].lid.into()),
        ((336, 16), network[source].lid.into()),
        ((392, 1), 1),           // Reversible
        ((400, 16), 0xffff),     // P_Key
        ((432, 24), 0x85_83_92), // MTU, Rate, PacketLifeTime
    ];
    attribute(64, &fields)
}
