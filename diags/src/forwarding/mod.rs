//! What `ibroute` and `dump_fts` share: their options, and reading and printing switches' tables.

mod destinations;
mod json;
mod saved;
mod text;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ib_mad::fabric::Node;
use ib_mad::routing::{
    Extent, MULTICAST_LIDS, MulticastTable, PortSet, ReadTables, Reading, UnicastTable,
};
use ib_mad::smp::{LinearForwardingTable, NodeDescription, NodeInfo, SwitchInfo};
use ib_mad::{Lid, Route};

pub(crate) use self::destinations::{Destination, Destinations};
pub(crate) use self::saved::Saved;
use crate::cli;
use crate::context::Context;
use crate::output::Problem;
use crate::topology;

#[derive(clap::Args)]
pub(crate) struct TableArgs {
    /// The first LID to show
    #[arg(value_parser = cli::number::<u32>)]
    first_lid: Option<u32>,

    /// The last LID to show
    #[arg(value_parser = cli::number::<u32>)]
    last_lid: Option<u32>,

    /// Also show the entries that have no valid output port
    #[arg(short, long)]
    pub(super) all: bool,

    /// Do not show the destination node of each LID; with -M, show port masks instead of a grid
    #[arg(short = 'n', long = "no_dests")]
    pub(crate) brief: bool,

    /// Show the multicast forwarding table instead of the unicast table
    #[arg(short = 'M', long = "Multicast")]
    pub(crate) multicast: bool,

    /// Read the tables from this file, saved by `ibfabric snapshot --routes`, and send no MADs
    #[arg(long, value_name = "SNAPSHOT", help_heading = cli::ADDED)]
    pub(crate) from: Option<PathBuf>,
}

/// A switch whose table is wanted.
pub(crate) struct Switch {
    pub(crate) route: Route,
    /// Its address as the heading shows it.
    pub(crate) heading: String,
    pub(crate) node: NodeInfo,
    pub(crate) description: NodeDescription,
    pub(crate) info: SwitchInfo,
}

impl Switch {
    /// `None` if the switch has no route or no SwitchInfo, which the fabric lists as a fault.
    pub(crate) fn of(node: Node<'_>) -> Option<Self> {
        let route = node.route()?;
        Some(Self {
            route,
            heading: match route {
                Route::Directed(path) => format!("DR path slid 0; dlid 0; {path}"),
                _ => route.to_string(),
            },
            node: *node.info(),
            description: node.description().copied().unwrap_or_default(),
            info: *node.switch_info()?,
        })
    }
}

/// A switch with what was read of its table.
pub(super) struct Dump<'a, T> {
    pub(super) switch: &'a Switch,
    pub(super) name: String,
    /// The LIDs that were asked for.
    pub(super) lids: RangeInclusive<u32>,
    pub(super) reading: &'a Reading<T>,
}

impl TableArgs {
    /// Reads and prints these switches' tables, and tells whether all were read to their end.
    /// `destinations` is called if the output needs them.
    pub(crate) fn dump(
        &self,
        cx: &mut Context,
        switches: &[Switch],
        destinations: impl FnOnce(&mut Context, &[Reading<UnicastTable>]) -> Result<Destinations>,
    ) -> Result<bool> {
        const DOING: &str = "reading forwarding tables";
        let extents: Vec<_> = switches.iter().map(|switch| self.extent(switch)).collect();
        if self.multicast {
            if let Some(first) = self.first_lid.filter(|&lid| lid != 0 && lid < first_multicast()) {
                cx.note(format_args!("{first:#x} is not a multicast LID; starting at 0xc000"));
            }
            let readings = cx.sweep(DOING, |client| client.run(ReadTables::multicast(extents)))?;
            let dumps = self.dumps(cx, switches, &readings);
            match cx.options.json {
                true => cx.print_json(&json::multicast(self, &dumps))?,
                false => text::multicast(&mut cx.out, self, cx.options.verbose > 0, &dumps)?,
            }
            return Ok(readings.iter().all(|reading| reading.failure.is_none()));
        }
        let readings = cx.sweep(DOING, |client| client.run(ReadTables::unicast(extents)))?;
        self.print_unicast(cx, switches, &readings, destinations)
    }

    /// Like [`dump`](Self::dump), for a snapshot. It reports the switches whose tables are missing.
    pub(crate) fn dump_saved<'a>(
        &self,
        cx: &mut Context,
        saved: &Saved,
        switches: impl IntoIterator<Item = (Node<'a>, Option<Switch>)>,
        destinations: Destinations,
    ) -> Result<bool> {
        ensure!(!self.multicast, "a snapshot holds no multicast tables");
        let (mut found, mut readings, mut is_whole) = (Vec::new(), Vec::new(), true);
        for (node, switch) in switches {
            let Some((switch, table)) = switch.zip(saved.tables.get(node.id())) else {
                topology::problem(cx, node, None, "the snapshot lacks its table");
                is_whole = false;
                continue;
            };
            let lids = self.lids(&switch);
            let entries = table.entries().filter(|(lid, _)| lids.contains(&lid.0.into()));
            let first = saturated(*lids.start());
            readings.push(UnicastTable::new(first, entries.map(|(_, port)| port).collect()).into());
            found.push(switch);
        }
        let destinations =
            |cx: &mut Context, _: &[_]| Ok(destinations.with_fabric(cx, &saved.fabric));
        Ok(self.print_unicast(cx, &found, &readings, destinations)? && is_whole)
    }

    fn print_unicast(
        &self,
        cx: &mut Context,
        switches: &[Switch],
        readings: &[Reading<UnicastTable>],
        destinations: impl FnOnce(&mut Context, &[Reading<UnicastTable>]) -> Result<Destinations>,
    ) -> Result<bool> {
        let dumps = self.dumps(cx, switches, readings);
        let destinations = (!self.brief).then(|| destinations(cx, readings)).transpose()?;
        match cx.options.json {
            true => cx.print_json(&json::unicast(self, &dumps, destinations.as_ref()))?,
            false => text::unicast(&mut cx.out, self, &dumps, destinations.as_ref())?,
        }
        Ok(readings.iter().all(|reading| reading.failure.is_none()))
    }

    /// The LIDs to show of a switch. As in the C tools, a last LID of 0 sets no limit.
    fn lids(&self, switch: &Switch) -> RangeInclusive<u32> {
        let held = match (self.multicast, self.all) {
            (false, _) => UnicastTable::lids_in_use(&switch.info),
            (true, false) => MulticastTable::lids_in_use(&switch.info),
            (true, true) => MulticastTable::lids_held(&switch.info),
        };
        let first = self.first_lid.unwrap_or(0).max(held.start().0.into());
        let last = self.last_lid.filter(|&lid| lid != 0).unwrap_or(u32::MAX);
        first..=last.min(held.end().0.into())
    }

    fn extent(&self, switch: &Switch) -> Extent {
        let (first, last) = self.lids(switch).into_inner();
        Extent::new(switch.route, switch.node, saturated(first)..=saturated(last))
    }

    /// Pairs switches with their tables, and names those that were not read to the end.
    fn dumps<'a, T>(
        &self,
        cx: &mut Context,
        switches: &'a [Switch],
        readings: &'a [Reading<T>],
    ) -> Vec<Dump<'a, T>> {
        let dump = |(switch, reading): (&'a Switch, &'a Reading<T>)| {
            let guid = switch.node.node_guid();
            let name = cx.names.name(guid, &switch.description).into_owned();
            if let Some(failure) = &reading.failure {
                let message = format!("the table of \"{name}\" ({guid}) is incomplete: {failure}");
                cx.problem(Problem::new(message).at(guid, None));
            }
            let lids = self.lids(switch);
            Dump { switch, name, lids, reading }
        };
        switches.iter().zip(readings).map(dump).collect()
    }
}

/// Clamps a number to a LID, since the command line may give one beyond the last.
fn saturated(lid: u32) -> Lid {
    Lid(lid.try_into().unwrap_or(u16::MAX))
}

fn first_multicast() -> u32 {
    MULTICAST_LIDS.start().0.into()
}

impl Dump<'_, UnicastTable> {
    /// The entries to show, each with whether it names a port of the switch.
    pub(super) fn entries(&self, args: &TableArgs) -> impl Iterator<Item = (Lid, u8, bool)> {
        let (all, num_ports) = (args.all, self.switch.node.num_ports());
        let entries = self.reading.table.entries();
        entries
            .map(move |(lid, port)| {
                (lid, port, port <= num_ports && port != LinearForwardingTable::NO_PORT)
            })
            .filter(move |&(.., valid)| valid || all)
    }
}

impl Dump<'_, MulticastTable> {
    /// The entries to show.
    pub(super) fn entries(&self, args: &TableArgs) -> impl Iterator<Item = (Lid, PortSet<'_>)> {
        let (all, entries) = (args.all, self.reading.table.entries());
        entries.filter(move |(_, ports)| all || !ports.is_empty())
    }
}
