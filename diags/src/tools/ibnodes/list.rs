//! The list of nodes that `ibnodes`, `ibhosts`, `ibswitches` and `ibrouters` print.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use ib_mad::Guid;
use ib_mad::fabric::text as saved;
use ib_mad::smp::NodeType;
use serde_json::{Value, json};

use crate::context::Context;
use crate::output::json::{node_kind, string};
use crate::text;
use crate::topology::record::{self, Comment, Words};
use crate::topology::{Extent, Source, View, json, listed};

/// The common options that none of the four takes.
pub(crate) const WITHOUT: &str = "-D -G -K -L -s -Y";

/// The C tools' status when the topology file cannot be read.
const BAD_FILE: u8 = 1;

/// The arguments of all four.
#[derive(clap::Args)]
pub(crate) struct List {
    /// Take the nodes from this saved output of ibnetdiscover
    #[arg(conflicts_with_all = ["load_cache", "from"])]
    topology_file: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
}

impl List {
    /// Lists the nodes of these types.
    pub(crate) fn run(self, cx: &mut Context, types: &[NodeType]) -> Result<u8> {
        match self.topology_file.as_deref().map(|path| read(cx, path)) {
            None => {
                let topology = self.source.load(cx, &Extent::default())?;
                print_found(cx, &View::new(topology.fabric(), &cx.names), types)?;
            }
            Some(Ok(nodes)) => print_saved(cx, &nodes, types)?,
            Some(Err(error)) => {
                cx.problem(format!("{error:#}"));
                return Ok(BAD_FILE);
            }
        }
        Ok(0)
    }
}

fn write_line(
    out: &mut impl Write,
    kind: NodeType,
    guid: Option<Guid>,
    ports: u8,
    comment: impl Display,
) -> io::Result<()> {
    let kind = Words::of(kind).record;
    let guid = guid.map_or_else(|| format!("0x{:?<16}", ""), |guid| guid.to_string());
    writeln!(out, "{kind}\t: {guid} ports {ports} {comment}")
}

fn print_found(cx: &mut Context, view: &View<'_>, types: &[NodeType]) -> Result<()> {
    let nodes = types.iter().flat_map(|&kind| listed(view.fabric, Some(kind)));
    if cx.options.json {
        return json::print_list(cx, "nodes", nodes.map(|node| json::node(view, node)));
    }
    for node in nodes {
        let name = match cx.options.node_name_map {
            Some(_) => view.name(node).to_owned(),
            None => record::own_name(view, node),
        };
        let (guid, ports) = (Some(node.guid()), node.info().num_ports());
        write_line(&mut cx.out, node.node_type(), guid, ports, Comment(node, &name))?;
    }
    Ok(())
}

/// Reads a topology file, and reports a problem if some nodes have no record in it.
fn read(cx: &mut Context, path: &Path) -> Result<Vec<saved::Node>> {
    let text = text::read(path, "topology file", saved::MAX_BYTES)?;
    let what = || format!("cannot read the topology file {}", path.display());
    let nodes = saved::read_nodes(&text).with_context(what)?;
    let missing: Vec<_> = nodes.iter().filter(|node| node.record.is_none()).collect();
    anyhow::ensure!(
        missing.len() < nodes.len(),
        "{}: it has cables but no node GUIDs; save ibnetdiscover's output without --ports",
        what()
    );
    if let Some(first) = missing.first() {
        let (path, count, name) = (path.display(), missing.len(), text::plain(first.name()));
        cx.problem(format!(
            "{path} may be cut short: it lacks the records of {count} of its nodes, such as \"{name}\""
        ));
    }
    Ok(nodes)
}

fn print_saved(cx: &mut Context, nodes: &[saved::Node], types: &[NodeType]) -> Result<()> {
    let of_type = |&kind| {
        let nodes = nodes.iter().filter(move |node| node.node_type == Some(kind));
        nodes.filter_map(move |node| Some((kind, node, node.record.as_ref()?)))
    };
    let nodes = types.iter().flat_map(of_type);
    // The file already has mapped names, so only an explicit `--node-name-map` overrides them.
    let names = cx.options.node_name_map.as_ref().map(|_| cx.names.clone());
    let mapped = |node: &saved::Node| names.as_ref()?.get(node.guid?);
    if cx.options.json {
        let nodes = nodes.map(|(kind, node, record)| saved_json(kind, node, record, mapped(node)));
        return json::print_list(cx, "nodes", nodes);
    }
    for (kind, node, record) in nodes {
        let comment = match (&node.description, mapped(node)) {
            (Some(own), Some(name)) if !own.is_empty() => record.comment.replacen(own, name, 1),
            (Some(_), Some(name)) => record.comment.replacen("\"\"", &format!("\"{name}\""), 1),
            (Some(_), None) => record.comment.clone(),
            (None, name) => format!("\"{}\"", name.unwrap_or(&node.id)),
        };
        write_line(&mut cx.out, kind, node.guid, record.num_ports, text::plain(&comment))?;
    }
    Ok(())
}

/// The keys of [`json::node`].
fn saved_json(
    kind: NodeType,
    node: &saved::Node,
    record: &saved::Record,
    name: Option<&str>,
) -> Value {
    json!({
        "node_guid": node.guid.map(string),
        "name": text::plain(name.unwrap_or(node.name())),
        "description": node.description,
        "node_kind": node_kind(kind),
        "lid": record.lid.map(|lid| lid.0),
        "num_ports": record.num_ports,
        "system_image_guid": record.system_image_guid.map(string),
        "vendor_id": record.vendor_id,
        "device_id": record.device_id,
    })
}
