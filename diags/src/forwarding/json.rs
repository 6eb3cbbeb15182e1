//! Forwarding tables as JSON.

use ib_mad::routing::{MulticastTable, UnicastTable};
use ib_mad::smp::LinearForwardingTable;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Destination, Destinations, Dump, TableArgs};
use crate::output::json::{node_kind, string};

#[derive(Serialize)]
pub(super) struct Document<E> {
    switches: Vec<Table<E>>,
    destinations: Option<Vec<Value>>,
}

#[derive(Serialize)]
struct Table<E> {
    node_guid: Value,
    name: String,
    description: String,
    num_ports: u8,
    first_lid: u32,
    last_lid: u32,
    complete: bool,
    entries: Vec<E>,
}

#[derive(Serialize)]
pub(super) struct UnicastEntry {
    lid: u16,
    port: Option<u8>,
}

#[derive(Serialize)]
pub(super) struct MulticastEntry {
    mlid: u16,
    ports: Vec<u8>,
}

pub(super) fn unicast(
    args: &TableArgs,
    dumps: &[Dump<UnicastTable>],
    destinations: Option<&Destinations>,
) -> Document<UnicastEntry> {
    let switch = |dump: &Dump<UnicastTable>| {
        let entries = dump.entries(args).map(|(lid, port, _)| UnicastEntry {
            lid: lid.0,
            port: (port != LinearForwardingTable::NO_PORT).then_some(port),
        });
        table(dump, entries)
    };
    let known = |all: &Destinations| {
        let by_lid = all.by_lid.iter().enumerate();
        by_lid.filter_map(|(lid, to)| Some(destination(lid, to.as_ref()?))).collect()
    };
    Document { switches: dumps.iter().map(switch).collect(), destinations: destinations.map(known) }
}

pub(super) fn multicast(
    args: &TableArgs,
    dumps: &[Dump<MulticastTable>],
) -> Document<MulticastEntry> {
    let switch = |dump: &Dump<MulticastTable>| {
        let entries = dump
            .entries(args)
            .map(|(mlid, ports)| MulticastEntry { mlid: mlid.0, ports: ports.iter().collect() });
        table(dump, entries)
    };
    Document { switches: dumps.iter().map(switch).collect(), destinations: None }
}

fn table<T, E>(dump: &Dump<T>, entries: impl Iterator<Item = E>) -> Table<E> {
    Table {
        node_guid: string(dump.switch.node.node_guid()),
        name: dump.name.clone(),
        description: dump.switch.description.text().into(),
        num_ports: dump.switch.node.num_ports(),
        first_lid: *dump.lids.start(),
        last_lid: *dump.lids.end(),
        complete: dump.reading.failure.is_none(),
        entries: entries.collect(),
    }
}

fn destination(lid: usize, to: &Destination) -> Value {
    json!({
        "lid": lid,
        "base_lid": to.base_lid.0,
        "lmc": to.lmc,
        "node_kind": node_kind(to.node_type),
        "node_guid": string(to.node_guid),
        "port_guid": string(to.port_guid),
        "name": to.name,
    })
}
