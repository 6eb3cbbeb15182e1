//! Taking snapshots of the live fabric.

use anyhow::Result;
use ib_mad::phy::Detail;
use ib_mad::snapshot::{Options, Snapshot};
use ib_mad::{Client, Error, health};

use crate::context::Context;

/// What every snapshot holds: the topology, the managers and the counters.
pub(super) fn options(cx: &Context) -> Options {
    let mut options = Options::default();
    options.scan = cx.options.scan();
    options
}

/// Takes a snapshot, optionally with the forwarding tables and the physical layer.
pub(super) fn take(cx: &mut Context, tables: bool, phy: Option<Detail>) -> Result<Snapshot> {
    let mut options = options(cx);
    (options.tables, options.phy) = (tables, phy);
    cx.sweep("sweeping", |client| {
        let mut snapshot = client.snapshot(&options)?;
        read_routing_state(client, &mut snapshot)?;
        Ok(snapshot)
    })
}

/// Reads the further routing state that the route checks need, if the snapshot has tables.
pub(super) fn read_routing_state(
    client: &mut Client,
    snapshot: &mut Snapshot,
) -> Result<(), Error> {
    let questions = health::open_questions(snapshot);
    client.read_routing(&snapshot.fabric, &questions, &mut snapshot.routing)
}

/// Adds the P_Key tables to a snapshot that has just been taken.
pub(super) fn add_partitions(cx: &mut Context, snapshot: &mut Snapshot) -> Result<()> {
    let fabric = &snapshot.fabric;
    snapshot.partitions = Some(cx.sweep("reading partitions", |client| client.partitions(fabric))?);
    Ok(())
}
