//! `ibfabric inventory`: a row for each node or cable.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ib_mad::fabric::{Node, Port};
use ib_mad::link::Rate;
use ib_mad::names::NameMap;
use ib_mad::phy::{Detail, Readings};
use ib_mad::shape::{Role, Shape, Wiring, model_name};
use ib_mad::snapshot::Snapshot;
use serde_json::{Map, Value, json};

use super::{examine, text::count};
use crate::context::Context;
use crate::output::Problem;
use crate::output::json::node_kind;
use crate::text::is_unsafe;
use crate::topology::{Window, read_saved};

const EXAMPLES: &str = "\
It reads NVIDIA's registers, as --phy does elsewhere. That has not been tried on real firmware.
What could not be read is named and left empty, and the exit status is then 2.

Examples:
  ibfabric inventory                             Models, firmware and serial numbers
  ibfabric inventory --cables --csv >cables.csv  For a spreadsheet, or for --plan
  ibfabric inventory --from fabric.snap          From `ibfabric snapshot --phy`";

/// List the nodes with their firmware, or the cables with their serial numbers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// List the cables instead of the nodes
    #[arg(long)]
    cables: bool,
    /// Print comma-separated values
    #[arg(long)]
    csv: bool,
    /// List this snapshot instead of the live fabric
    #[arg(long, value_name = "SNAPSHOT")]
    from: Option<PathBuf>,
    /// Implied
    #[arg(long, hide = true)]
    phy: bool,
    #[command(flatten)]
    window: Window,
}

const NODE_COLUMNS: &[&str] =
    &["name", "node_guid", "node_kind", "model", "firmware", "psid", "part", "serial"];

#[rustfmt::skip]
const CABLE_COLUMNS: &[&str] = &[
    "device", "port", "cage", "peer_device", "peer_port", "peer_cage", "rate", "type", "metres",
    "vendor", "part", "serial", "peer_vendor", "peer_part", "peer_serial", "guid", "peer_guid",
];

/// A value for each column, `null` where it is not known.
type Row = Vec<Value>;

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    ensure!(!(args.csv && cx.options.json), "give either --csv or --json");
    args.window.apply(cx);
    let snapshot = match &args.from {
        Some(path) => read_saved(path)?,
        None => take(cx, args.cables)?,
    };
    let stock =
        Stock { shape: Shape::of(&snapshot.fabric), names: &cx.names, phy: snapshot.phy.as_ref() };
    let (key, columns, rows) = match args.cables {
        true => ("cables", CABLE_COLUMNS, stock.cables(&snapshot)),
        false => ("nodes", NODE_COLUMNS, stock.nodes(&snapshot)),
    };
    let problems = stock.problems(&snapshot, args.cables);
    let status = if problems.is_empty() { 0 } else { 2 };
    problems.into_iter().for_each(|problem| cx.problem(Problem::new(problem)));
    if cx.options.json {
        let object = |row: Row| Map::from_iter(columns.iter().map(|&name| name.into()).zip(row));
        cx.print_json(&json!({ key: Vec::from_iter(rows.into_iter().map(object)) }))?;
    } else if args.csv {
        print_csv(&mut cx.out, columns, &rows)?;
    } else {
        print_table(&mut cx.out, columns, &rows)?;
    }
    Ok(status)
}

/// For the nodes alone, the ports of switches are not read.
fn take(cx: &mut Context, with_cables: bool) -> Result<Snapshot> {
    let mut snapshot = examine::take(cx, false)?;
    let fabric = &snapshot.fabric;
    let wanted = fabric.end_ports().chain(fabric.ports().filter(|_| with_cables));
    let ports: Vec<_> = wanted.map(|port| port.id()).collect();
    cx.sweep("reading registers", |client| {
        client.read_phy(&mut snapshot, Some(&ports), Detail::Brief)?;
        client.read_cages(&mut snapshot, if with_cables { &ports } else { &[] })
    })?;
    Ok(snapshot)
}

struct Stock<'a> {
    shape: Shape<'a>,
    names: &'a NameMap,
    phy: Option<&'a Readings>,
}

impl Stock<'_> {
    fn nodes(&self, snapshot: &Snapshot) -> Vec<Row> {
        let nodes = snapshot.fabric.nodes().filter(|&node| self.shape.role(node) != Role::BuiltIn);
        let mut nodes: Vec<_> = nodes.collect();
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

    fn cables(&self, snapshot: &Snapshot) -> Vec<Row> {
        let order = |port: &Port<'_>| (self.order(port.node()), port.number());
        let cables =
            snapshot.fabric.cables().filter(|&(a, _)| self.shape.wiring(a) == Wiring::Cable);
        let mut cables: Vec<_> =
            cables.map(|(a, b)| if order(&a) < order(&b) { [a, b] } else { [b, a] }).collect();
        cables.sort_by_cached_key(|ends| order(&ends[0]));
        cables.into_iter().map(|ends| self.cable(ends)).collect()
    }

    fn cable(&self, ends: [Port<'_>; 2]) -> Row {
        let reading = |end: Port<'_>| self.phy?.port(end.id());
        let modules = ends.map(|end| reading(end)?.module.filter(|module| module.is_present()));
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
        row
    }

    /// What the rows lack, with a line for each reason.
    fn problems(&self, snapshot: &Snapshot, of_cables: bool) -> Vec<String> {
        let holes = snapshot.fabric.faults().len();
        let holes = (holes > 0).then(|| {
            format!(
                "the list may lack rows, as discovery met {}; run ibfabric check",
                count(holes, "fault")
            )
        });
        let Some(phy) = self.phy else {
            let bare = "not read: the snapshot was taken without its physical layer (--phy)";
            return holes.into_iter().chain([bare.into()]).collect();
        };
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for node in snapshot.fabric.nodes().filter(|&node| self.shape.role(node) != Role::BuiltIn) {
            let (own, port) = (phy.node(node.id()), |port: Port<'_>| phy.port(port.id()));
            let mut cabled = node
                .ports()
                .filter(|&end| end.peer().is_some() && self.shape.wiring(end) == Wiring::Cable);
            let gap = match of_cables {
                true => cabled
                    .find(|&end| port(end).is_none_or(|port| port.module.is_none()))
                    .map(|end| port(end).and_then(|port| port.gap.as_deref())),
                false => own.and_then(|own| own.general.and(own.product)).is_none().then_some(None),
            };
            if let Some(gap) = gap {
                let reason = gap.or(own.and_then(|own| own.gap.as_deref()));
                by_reason.entry(reason.unwrap_or("not in the snapshot")).or_default().push(node);
            }
        }
        let line = |(reason, nodes): (_, Vec<Node<'_>>)| {
            let names: Vec<_> = nodes.iter().take(3).map(|&node| self.names.label(node)).collect();
            let more = if nodes.len() > names.len() { ", ..." } else { "" };
            format!(
                "not read: {} ({}{more}): {reason}",
                count(nodes.len(), "node"),
                names.join(", ")
            )
        };
        holes.into_iter().chain(by_reason.into_iter().map(line)).collect()
    }

    /// Switches first, from the leaves up, and then by name.
    fn order(&self, node: Node<'_>) -> impl Ord + use<> {
        (self.shape.tier(node).unwrap_or(usize::MAX), self.names.label(node).to_string(), node.id())
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.replace(is_unsafe, " ").trim().to_owned(),
        other => other.as_f64().map(|number| number.to_string()).unwrap_or_default(),
    }
}

/// A spreadsheet takes a cell that starts with one of these for a formula, even in quotes. One that
/// is set to another separator starts a cell after each semicolon too.
fn inert(cell: String) -> String {
    let guard =
        |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            true => format!("'{part}"),
            false => part.to_owned(),
        };
    cell.split(';').map(guard).collect::<Vec<_>>().join(";")
}

pub(super) fn print_csv(out: impl Write, columns: &[&str], rows: &[Row]) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(columns.iter().map(|&column| inert(text(&column.into()))))?;
    for row in rows {
        csv.write_record(row.iter().map(text).map(inert))?;
    }
    // Written here, since the writer's own errors would hide a closed pipe.
    { out }.write_all(&csv.into_inner().map_err(|error| error.into_error())?)
}

/// Leaves out the columns that are empty or repeat the near end's, and those of a cable's GUIDs.
fn print_table(mut out: impl Write, columns: &[&str], rows: &[Row]) -> io::Result<()> {
    let is_shown = |&column: &usize| {
        let near = columns[column]
            .strip_prefix("peer_")
            .filter(|name| !["device", "port", "cage"].contains(name));
        let near = near.and_then(|near| columns.iter().position(|&name| name == near));
        let is_news =
            |row: &Row| !row[column].is_null() && near.is_none_or(|near| row[near] != row[column]);
        !["guid", "peer_guid"].contains(&columns[column]) && rows.iter().any(is_news)
    };
    let shown: Vec<_> = (0..columns.len()).filter(is_shown).collect();
    let cell = |value: &Value| if value.is_null() { "-".into() } else { text(value) };
    let heading =
        shown.iter().map(|&column| columns[column].replace('_', " ").to_uppercase()).collect();
    let body = rows.iter().map(|row| shown.iter().map(|&column| cell(&row[column])).collect());
    let lines: Vec<Vec<String>> = std::iter::once(heading).chain(body).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..shown.len()).filter_map(width).collect();
    for line in &lines {
        let cells: Vec<_> =
            line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}
