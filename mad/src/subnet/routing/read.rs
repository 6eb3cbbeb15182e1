//! Reading tables block by block, from many switches at once.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use ib_umad::Lid;

use super::table::{count, masks_per_lid};
use super::{MULTICAST_LIDS, MulticastTable, UNICAST_LIDS, UnicastTable};
use crate::requests::engine::Job;
use crate::requests::error::Failure;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::wire::route::Route;
use crate::wire::smp::{LinearForwardingTable, MulticastForwardingTable, NodeInfo};

/// Which switch to read a table of, and which of its entries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    route: Route,
    node: NodeInfo,
    lids: RangeInclusive<Lid>,
}

impl Extent {
    /// Selects the entries for `lids` from the switch `node`, which is reached by `route`. A switch
    /// refuses blocks that it does not have, so stay within [`UnicastTable::lids_in_use`] or
    /// [`MulticastTable::lids_held`].
    pub fn new(route: impl Into<Route>, node: NodeInfo, lids: RangeInclusive<Lid>) -> Self {
        let route = route.into();
        Self { route, node, lids }
    }

    fn within(mut self, lids: RangeInclusive<Lid>) -> Self {
        self.lids = *self.lids.start().max(lids.start())..=*self.lids.end().min(lids.end());
        self
    }

    /// The first of the blocks of `size` LIDs that it touches, and their number.
    fn blocks(&self, size: usize) -> (usize, usize) {
        let first = usize::from(self.lids.start().0) / size;
        match self.lids.is_empty() {
            true => (first, 0),
            false => (first, usize::from(self.lids.end().0) / size + 1 - first),
        }
    }

    /// Of the entries of whole blocks of `size` LIDs, those that are wanted.
    fn trim<T>(&self, size: usize, entries: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        let before = usize::from(self.lids.start().0) % size;
        entries.skip(before).take(count(&self.lids))
    }
}

/// What was read of one switch's table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading<T> {
    /// The entries that were asked for, up to the first block that could not be read.
    pub table: T,
    /// Why that block could not be read.
    pub failure: Option<Failure>,
}

/// A table that is at hand, such as a snapshot's.
impl<T> From<T> for Reading<T> {
    fn from(table: T) -> Self {
        Self { table, failure: None }
    }
}

/// A job that reads [`UnicastTable`]s or [`MulticastTable`]s. It returns a [`Reading`] for each
/// [`Extent`], in the same order. A switch that does not answer costs one timeout and does not
/// delay the others.
#[derive(Debug)]
pub struct ReadTables<T> {
    switches: Vec<Switch>,
    /// The switches that can take a request, in the order of their turns.
    turns: VecDeque<usize>,
    request: fn(&Extent, usize) -> Request,
    assemble: fn(&Extent, &[Block]) -> T,
}

type Block = [u8; 64];

#[derive(Debug)]
struct Switch {
    extent: Extent,
    blocks: Vec<Block>,
    next: usize,
    /// The number of blocks to read; after a failure, the number before it.
    end: usize,
    failure: Option<Failure>,
    /// The block whose answer the next request waits for.
    awaited: Option<usize>,
    /// A request has become overdue since its last answer.
    stalled: bool,
}

impl ReadTables<UnicastTable> {
    /// Reads linear forwarding tables.
    pub fn unicast(extents: impl IntoIterator<Item = Extent>) -> Self {
        const SIZE: usize = LinearForwardingTable::ENTRIES;
        Self::new(
            extents.into_iter().map(|e| e.within(UNICAST_LIDS)),
            |extent| extent.blocks(SIZE).1,
            |extent, index| {
                let block = extent.blocks(SIZE).0 + index;
                Request::get::<LinearForwardingTable>(extent.route, block as u32)
            },
            |extent, blocks| {
                let ports = extent.trim(SIZE, blocks.as_flattened().iter().copied());
                UnicastTable::new(*extent.lids.start(), ports.collect())
            },
        )
    }
}

impl ReadTables<MulticastTable> {
    /// Reads multicast forwarding tables.
    pub fn multicast(extents: impl IntoIterator<Item = Extent>) -> Self {
        const SIZE: usize = MulticastForwardingTable::ENTRIES;
        Self::new(
            extents.into_iter().map(|e| e.within(MULTICAST_LIDS)),
            |extent| extent.blocks(SIZE).1 * masks_per_lid(extent.node.num_ports()),
            |extent, index| {
                let positions = masks_per_lid(extent.node.num_ports());
                let first = extent.blocks(SIZE).0 - usize::from(MULTICAST_LIDS.start().0) / SIZE;
                let (block, position) = (first + index / positions, index % positions);
                let modifier = MulticastForwardingTable::modifier(block as u16, position as u8);
                Request::get::<MulticastForwardingTable>(extent.route, modifier)
            },
            |extent, blocks| {
                let num_ports = extent.node.num_ports();
                let entries = blocks.chunks_exact(masks_per_lid(num_ports));
                let masks = extent.trim(SIZE, entries.flat_map(by_lid)).flatten();
                MulticastTable::new(*extent.lids.start(), num_ports, masks.collect())
            },
        )
    }
}

/// Turns the blocks of the same LIDs, one for every 16 ports, into each LID's masks.
fn by_lid(blocks: &[Block]) -> impl Iterator<Item = Vec<u16>> + use<> {
    let masks = |&block| MulticastForwardingTable::from(block).port_masks();
    let blocks: Vec<_> = blocks.iter().map(masks).collect();
    (0..MulticastForwardingTable::ENTRIES).map(move |lid| blocks.iter().map(|b| b[lid]).collect())
}

impl<T> ReadTables<T> {
    fn new(
        extents: impl Iterator<Item = Extent>,
        requests: fn(&Extent) -> usize,
        request: fn(&Extent, usize) -> Request,
        assemble: fn(&Extent, &[Block]) -> T,
    ) -> Self {
        let switch = |extent| Switch {
            end: requests(&extent),
            extent,
            blocks: Vec::new(),
            next: 0,
            failure: None,
            awaited: None,
            stalled: false,
        };
        let switches: Vec<_> = extents.map(switch).collect();
        Self { turns: (0..switches.len()).collect(), switches, request, assemble }
    }

    /// Gives a switch a turn if `block` is the request that holds up its next one.
    fn release(&mut self, (index, block): (usize, usize)) {
        let awaited = &mut self.switches[index].awaited;
        if awaited.take_if(|awaited| *awaited == block).is_some() {
            self.turns.push_back(index);
        }
    }
}

impl<T> Job for ReadTables<T> {
    type Tag = (usize, usize);
    type Output = Vec<Reading<T>>;

    fn poll_request(&mut self) -> Option<(Self::Tag, Request)> {
        loop {
            let index = self.turns.pop_front()?;
            let switch = &mut self.switches[index];
            let block = switch.next;
            if block < switch.end {
                switch.next += 1;
                switch.awaited = Some(block);
                switch.blocks.push([0; 64]);
                let request = (self.request)(&switch.extent, block);
                let guid = switch.extent.node.node_guid();
                return Some(((index, block), request.at_node(guid.0)));
            }
        }
    }

    fn handle_reply(&mut self, (index, block): Self::Tag, reply: Result<Reply, Failure>) {
        let switch = &mut self.switches[index];
        match reply {
            Ok(reply) => {
                switch.blocks[block] = reply.data().first_chunk().copied().unwrap_or([0; 64]);
                switch.stalled = false;
            }
            Err(failure) if block < switch.end => {
                (switch.end, switch.failure) = (block, Some(failure));
            }
            Err(_) => {}
        }
        self.release((index, block));
    }

    /// One overdue request was probably lost, so the next goes out. Two in a row mean a hung switch.
    fn handle_overdue(&mut self, &(index, block): &Self::Tag) {
        if !std::mem::replace(&mut self.switches[index].stalled, true) {
            self.release((index, block));
        }
    }

    fn finish(self) -> Self::Output {
        let reading = |switch: Switch| {
            let blocks = &switch.blocks[..switch.end.min(switch.next)];
            Reading { table: (self.assemble)(&switch.extent, blocks), failure: switch.failure }
        };
        self.switches.into_iter().map(reading).collect()
    }
}
