//! `ibfabric inventory`: a row for each node or cable.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ib_mad::fabric::{Fabric, Node, Port};
use ib_mad::link::Rate;
use ib_mad::names::NameMap;
use ib_mad::phy::{Detail, PhyReadings};
use ib_mad::shape::{Role, Shape, Wiring, model_name};
use ib_mad::snapshot::Snapshot;
use serde_json::{Map, Value, json};

use super::table::{self, Row};
use super::text::{count, list, natural_order};
use super::{phy, sweep, unchecked};
use crate::context::Context;
use crate::output::json::node_kind;
use crate::topology::{Window, read_saved, require_links};

const EXAMPLES: &str = "\
It reads NVIDIA's registers, as --phy does elsewhere. That has not been tried on real firmware.
What could not be read is named and left empty, and the exit status is then 2.

Examples:
  ibfabric inventory                             Models, firmware and serial numbers
  ibfabric inventory --summary                   How many devices run each version
  ibfabric inventory --cables --csv >cables.csv  For a spreadsheet, or for --plan
  ibfabric inventory --from fabric.snap          From `ibfabric snapshot --phy`";

/// List the nodes with their firmware, or the cables with their serial numbers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// List the cables instead of the nodes
    #[arg(long)]
    cables: bool,
    /// Print only the number of nodes (or, with --cables, modules) for each model and firmware
    #[arg(long)]
    summary: bool,
    /// Print comma-separated values
    #[arg(long)]
    csv: bool,
    /// List this snapshot instead of the live fabric
    #[arg(long, value_name = "SNAPSHOT")]
    from: Option<PathBuf>,
    /// Accepted for consistency with other commands; inventory always reads the registers
    #[arg(long, hide = true)]
    phy: bool,
    #[command(flatten)]
    window: Window,
}

const NODE_COLUMNS: &[&str] =
    &["name", "node_guid", "node_kind", "model", "firmware", "psid", "part", "serial"];

const NODE_COUNT_COLUMNS: &[&str] = &["model", "psid", "firmware", "count"];
const MODULE_COUNT_COLUMNS: &[&str] = &["vendor", "part", "firmware", "count"];

#[rustfmt::skip]
const CABLE_COLUMNS: &[&str] = &[
    "device", "port", "cage", "peer_device", "peer_port", "peer_cage", "rate", "type", "metres",
    "vendor", "part", "serial", "peer_vendor", "peer_part", "peer_serial", "guid", "peer_guid",
    "firmware", "peer_firmware",
];

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    ensure!(!(args.csv && cx.options.json), "give either --csv or --json");
    args.window.apply(cx);
    let snapshot = match &args.from {
        Some(path) => read_saved(path)?,
        None => take(cx, args.cables)?,
    };
    require_links(&snapshot.fabric)?;
    let (fabric, phy) = (&snapshot.fabric, snapshot.phy.as_ref());
    let inventory =
        Inventory { fabric, shape: Shape::with_names(fabric, &cx.names), names: &cx.names, phy };
    let (key, columns, rows) = match args.cables {
        true => ("cables", CABLE_COLUMNS, inventory.cables()),
        false => ("nodes", NODE_COLUMNS, inventory.nodes()),
    };
    let (count_columns, counts) = match args.cables {
        true => (MODULE_COUNT_COLUMNS, inventory.module_counts()),
        false => (NODE_COUNT_COLUMNS, inventory.node_counts()),
    };
    let mut tables = vec![(key, columns, rows), ("counts", count_columns, counts)];
    tables.drain(..usize::from(args.summary));
    let problems = inventory.problems(args.cables);
    let status = if problems.is_empty() { 0 } else { 2 };
    problems.into_iter().for_each(|problem| cx.problem(problem));
    if cx.options.json {
        let lists = tables.into_iter().map(|(key, columns, rows)| {
            let object = |row| Map::from_iter(columns.iter().map(|&name| name.into()).zip(row));
            (key.to_owned(), rows.into_iter().map(object).collect::<Value>())
        });
        cx.print_json(&Value::Object(lists.collect()))?;
    } else if args.csv {
        cx.out.write_all(table::csv(tables[0].1, &tables[0].2)?.as_bytes())?;
    } else {
        for (index, (_, columns, rows)) in
            tables.iter().enumerate().filter(|own| !own.1.2.is_empty())
        {
            cx.out.write_all(if index > 0 { b"\n" } else { b"" })?;
            print_table(&mut cx.out, columns, rows)?;
        }
    }
    Ok(status)
}

/// Sweeps the fabric and reads the registers. Switch ports are read only if cables are listed.
fn take(cx: &mut Context, with_cables: bool) -> Result<Snapshot> {
    let mut snapshot = sweep::take(cx, false, None)?;
    let fabric = &snapshot.fabric;
    let wanted = fabric.end_ports().chain(fabric.ports().filter(|_| with_cables));
    let ports: Vec<_> = wanted.map(|port| port.id()).collect();
    cx.sweep("reading registers", |client| {
        client.read_phy(&mut snapshot, Some(&ports), Detail::Brief)?;
        client.read_cages(&mut snapshot, if with_cables { &ports } else { &[] })
    })?;
    Ok(snapshot)
}

struct Inventory<'a> {
    fabric: &'a Fabric,
    shape: Shape<'a>,
    names: &'a NameMap,
    phy: Option<&'a PhyReadings>,
}

impl<'a> Inventory<'a> {
    fn nodes(&self) -> Vec<Row> {
        let mut nodes: Vec<_> = self.listed_nodes().collect();
        nodes.sort_by_cached_key(|&node| self.order(node));
        nodes.into_iter().map(|node| self.node(node)).collect()
    }

    fn node(&self, node: Node<'_>) -> Row {
        let reading = self.phy.and_then(|phy| phy.node(node.id()));
        let product = reading.and_then(|node| node.product);
        vec![
            json!(self.names.label(node)),
            json!(node.guid().to_string()),
            json!(node_kind(node.node_type())),
            json!(model_name(node)),
            json!(reading.and_then(|node| Some(node.firmware()?.to_string()))),
            json!(reading.and_then(|node| node.psid())),
            json!(product.and_then(|product| product.part_text())),
            json!(product.and_then(|product| product.serial_text())),
        ]
    }

    fn node_counts(&self) -> Vec<Row> {
        counted(self.listed_nodes().map(|node| {
            let reading = self.phy.and_then(|phy| phy.node(node.id()));
            let firmware = reading.and_then(|node| Some(node.firmware()?.to_string()));
            [Some(model_name(node)), reading.and_then(|node| node.psid()), firmware]
        }))
    }

    /// A module counts once, however many ports or planes of its switch or card it serves.
    fn module_counts(&self) -> Vec<Row> {
        let mut seen = HashSet::new();
        let ends = self.fabric.ports().filter(|&end| end.peer().is_some() && self.is_cable(end));
        counted(ends.filter_map(|end| {
            let (module, node) = (phy::module(self.phy?, end)?, end.node());
            let device = self.shape.chassis(node).ok_or(node.id());
            let is_new = module.serial_text().is_none_or(|serial| seen.insert((device, serial)));
            is_new.then(|| [module.vendor_text(), module.part_text(), module.firmware_text()])
        }))
    }

    fn cables(&self) -> Vec<Row> {
        let order = |port: &Port<'_>| (self.order(port.node()), port.number());
        let cables = self.fabric.cables().filter(|&(end, _)| self.is_cable(end));
        let mut cables: Vec<_> =
            cables.map(|(a, b)| if order(&a) < order(&b) { [a, b] } else { [b, a] }).collect();
        cables.sort_by_cached_key(|ends| order(&ends[0]));
        cables.into_iter().map(|ends| self.cable(ends)).collect()
    }

    fn cable(&self, ends: [Port<'_>; 2]) -> Row {
        let reading = |end: Port<'_>| self.phy?.port(end.id());
        let modules = ends.map(|end| phy::module(self.phy?, end));
        let either = || modules.iter().flatten();
        let rate = Rate { width: ends[0].width(), speed: ends[0].speed() };

        let mut row = Row::new();
        for end in ends {
            let cage = reading(end).and_then(|port| port.cage?.label());
            row.extend([json!(self.names.label(end.node())), json!(end.number()), json!(cage)]);
        }
        row.push(json!((rate != Rate::default()).then(|| rate.to_string())));
        row.push(json!(either().next().map(|module| module.cable_type().to_string())));
        row.push(json!(either().find_map(|module| module.metres())));
        for module in modules {
            let texts = module
                .map(|module| [module.vendor_text(), module.part_text(), module.serial_text()]);
            row.extend(texts.unwrap_or_default().map(|text| json!(text)));
        }
        row.extend(ends.map(|end| json!(end.node().guid().to_string())));
        row.extend(modules.map(|module| json!(module.and_then(|module| module.firmware_text()))));
        row
    }

    /// What the rows lack, with a line for each reason.
    fn problems(&self, of_cables: bool) -> Vec<String> {
        let mut problems = Vec::new();
        if let faults @ [_, ..] = self.fabric.faults() {
            let faults = list(faults.iter().map(|fault| fault.describe(self.fabric)), 1);
            problems.push(format!("the list may lack rows: {faults}"));
        }
        let Some(phy) = self.phy else {
            problems
                .push("not read: the snapshot was taken without its physical layer (--phy)".into());
            return problems;
        };
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for node in self.listed_nodes() {
            if let Some(reason) = self.why_unread(phy, node, of_cables) {
                by_reason.entry(reason).or_default().push(self.names.label(node));
            }
        }
        problems.extend(by_reason.into_iter().map(|(reason, names)| {
            let (nodes, names) = (count(names.len(), "node"), list(names.iter(), unchecked::NAMED));
            format!("not read: {nodes} ({names}): {reason}")
        }));
        problems
    }

    /// Why a node's own row, or that of one of its cables, is not complete.
    fn why_unread(&self, phy: &'a PhyReadings, node: Node<'_>, of_cables: bool) -> Option<&'a str> {
        let reading = phy.node(node.id());
        let of_port = if of_cables {
            let is_cabled = |&end: &Port<'_>| end.peer().is_some() && self.is_cable(end);
            let mut ends = node.ports().filter(is_cabled).map(|end| phy.port(end.id()));
            let unread = ends.find(|end| end.is_none_or(|end| end.module.is_none()))?;
            unread.and_then(|end| end.gap.as_deref())
        } else if reading.is_some_and(|node| node.general.is_some() && node.product.is_some()) {
            return None;
        } else {
            None
        };
        Some(
            of_port
                .or(reading.and_then(|node| node.gap.as_deref()))
                .unwrap_or("not in the snapshot"),
        )
    }

    fn listed_nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.fabric.nodes().filter(|&node| self.shape.role(node) != Role::BuiltIn)
    }

    fn is_cable(&self, end: Port<'_>) -> bool {
        self.shape.wiring(end) == Wiring::Cable
    }

    /// Switches first, from the leaves up, and then by name.
    fn order(&self, node: Node<'_>) -> impl Ord + use<> {
        (
            self.shape.tier(node).unwrap_or(usize::MAX),
            natural_order(&self.names.label(node)),
            node.id(),
        )
    }
}

/// A row for each different set of cells, with how often it occurs.
fn counted(all: impl Iterator<Item = [Option<String>; 3]>) -> Vec<Row> {
    let mut counts = BTreeMap::<_, usize>::new();
    all.for_each(|cells| *counts.entry(cells).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_cached_key(|(cells, _)| cells.clone().map(|own| Some(natural_order(&own?))));
    let row = |([a, b, c], count): ([_; 3], _)| vec![json!(a), json!(b), json!(c), json!(count)];
    counts.into_iter().map(row).collect()
}

/// Prints a table for a terminal. To keep it narrow, it omits the GUIDs of a cable's ends, empty
/// columns, and columns about the peer's module that only repeat the near module's.
fn print_table(mut out: impl Write, columns: &[&str], rows: &[Row]) -> io::Result<()> {
    let is_shown = |&column: &usize| {
        let near = match columns[column] {
            "guid" | "peer_guid" => return false,
            far @ ("peer_vendor" | "peer_part" | "peer_serial" | "peer_firmware") => {
                far.strip_prefix("peer_")
            }
            _ => None,
        };
        let near = columns.iter().position(|&name| Some(name) == near);
        rows.iter()
            .any(|row| !row[column].is_null() && near.is_none_or(|near| row[near] != row[column]))
    };
    let shown: Vec<_> = (0..columns.len()).filter(is_shown).collect();
    let cell = |value: &Value| if value.is_null() { "-".into() } else { table::cell(value) };
    let heading =
        shown.iter().map(|&column| columns[column].replace('_', " ").to_uppercase()).collect();
    let body = rows.iter().map(|row| shown.iter().map(|&column| cell(&row[column])).collect());
    let lines: Vec<Vec<String>> = std::iter::once(heading).chain(body).collect();
    table::align(&lines).try_for_each(|line| writeln!(out, "{line}"))
}
