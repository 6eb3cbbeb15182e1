//! The tables of every switch of a fabric.

use std::ops::RangeInclusive;

use ib_umad::Lid;

use super::{Extent, MulticastTable, ReadTables, UnicastTable};
use crate::requests::engine::Job;
use crate::requests::error::{Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::subnet::fabric::{Fabric, NodeId};
use crate::wire::smp::SwitchInfo;

/// The complete forwarding table of each switch in a [`Fabric`] whose table could be read.
///
/// To rebuild it from a file, start from the default and [`insert`](Self::insert) each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tables<T = UnicastTable> {
    by_node: Vec<Option<Box<T>>>,
    failures: Vec<(NodeId, Failure)>,
}

impl<T> Default for Tables<T> {
    fn default() -> Self {
        let (by_node, failures) = Default::default();
        Self { by_node, failures }
    }
}

impl<T> Tables<T> {
    /// Sets the table of a switch. It takes a word of memory for each node up to that one.
    pub fn insert(&mut self, switch: NodeId, table: T) {
        let length = self.by_node.len().max(switch.index() + 1);
        self.by_node.resize_with(length, || None);
        self.by_node[switch.index()] = Some(Box::new(table));
    }

    /// The table of a switch.
    #[inline]
    pub fn get(&self, switch: NodeId) -> Option<&T> {
        self.by_node.get(switch.index())?.as_deref()
    }

    /// Every table, in the order of the nodes.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &T)> {
        let tables = (0..).map(NodeId).zip(&self.by_node);
        tables.filter_map(|(id, table)| Some((id, table.as_deref()?)))
    }

    /// The switches whose tables are missing because they could not be read to the end. A switch
    /// whose SwitchInfo could not be read also has no table, but is listed in the fabric's faults
    /// instead.
    pub fn failures(&self) -> &[(NodeId, Failure)] {
        &self.failures
    }
}

/// The job of reading the entries in use from every switch of a fabric.
#[derive(Debug)]
#[doc(alias = "dump_fts")]
pub struct SweepTables<T> {
    switches: Vec<NodeId>,
    read: ReadTables<T>,
}

impl SweepTables<UnicastTable> {
    /// Reads the linear forwarding tables.
    pub fn unicast(fabric: &Fabric) -> Self {
        let (switches, extents) = extents(fabric, UnicastTable::lids_in_use);
        let read = ReadTables::unicast(extents);
        Self { switches, read }
    }
}

impl SweepTables<MulticastTable> {
    /// Reads the multicast forwarding tables.
    pub fn multicast(fabric: &Fabric) -> Self {
        let (switches, extents) = extents(fabric, MulticastTable::lids_in_use);
        let read = ReadTables::multicast(extents);
        Self { switches, read }
    }
}

fn extents(
    fabric: &Fabric,
    lids: fn(&SwitchInfo) -> RangeInclusive<Lid>,
) -> (Vec<NodeId>, Vec<Extent>) {
    let switches = fabric.switches().filter_map(|switch| {
        let extent = Extent::new(switch.route()?, *switch.info(), lids(switch.switch_info()?));
        Some((switch.id(), extent))
    });
    switches.unzip()
}

impl<T> Job for SweepTables<T> {
    type Tag = <ReadTables<T> as Job>::Tag;
    type Output = Tables<T>;

    fn poll_request(&mut self) -> Option<(Self::Tag, Request)> {
        self.read.poll_request()
    }

    fn handle_reply(&mut self, tag: Self::Tag, reply: Result<Reply, Failure>) {
        self.read.handle_reply(tag, reply);
    }

    fn handle_overdue(&mut self, tag: &Self::Tag) {
        self.read.handle_overdue(tag);
    }

    fn finish(self) -> Tables<T> {
        let mut tables = Tables::default();
        for (switch, reading) in self.switches.into_iter().zip(self.read.finish()) {
            match reading.failure {
                None => tables.insert(switch, reading.table),
                Some(failure) => tables.failures.push((switch, failure)),
            }
        }
        tables
    }
}

client_methods! {
    /// Reads the linear forwarding table of every switch.
    pub fn unicast_tables(fabric: &Fabric) -> Result<Tables, Error>;
}

impl Session<'_> {
    pub(crate) async fn unicast_tables(&mut self, fabric: &Fabric) -> Result<Tables, Error> {
        self.run(SweepTables::unicast(fabric)).await
    }
}
