//! What changed between two fabrics, for `--diff`.

use std::io::{self, Write};

use ib_mad::fabric::{Node, Port};
use ib_mad::smp::NodeType;
use serde_json::{Value, json};

use super::{View, json, listed};

/// The marks of lines from the earlier fabric and from the later one.
const MARKS: [&str; 2] = ["< ", "> "];

/// The old and the new version of something, with `None` where it does not exist.
pub(crate) type Pair<T> = [Option<T>; 2];

/// What a tool counts as a change.
pub(crate) trait Rules {
    /// Whether LIDs count.
    fn lid(&self) -> bool;

    /// Whether descriptions count.
    fn description(&self) -> bool;

    fn port_differs(&self, ports: Pair<Port<'_>>) -> bool;

    /// Whether a node's own line or heading differs.
    fn node_differs(&self, old: Node<'_>, new: Node<'_>) -> bool {
        (self.lid() && old.port(0).map(View::lid) != new.port(0).map(View::lid))
            || (self.description() && is_renamed(old, new))
    }

    /// Whether a port came or went, or its cable did, or the far end differs.
    fn cable_differs(&self, [old, new]: Pair<Port<'_>>) -> bool {
        match [old, new].map(|port| port?.peer()) {
            [Some(old), Some(new)] => {
                old.guid() != new.guid()
                    || (self.lid() && View::lid(old) != View::lid(new))
                    || (self.description() && is_renamed(old.node(), new.node()))
            }
            [None, None] => old.is_some() != new.is_some(),
            _ => true,
        }
    }
}

/// A node that came, went or changed.
pub(crate) struct Change<'a> {
    pub(crate) nodes: Pair<Node<'a>>,
    /// Whether the node's own LID or description differs.
    pub(crate) is_altered: bool,
    /// Whether its number of ports differs. The ports are then not compared.
    is_resized: bool,
    /// The ports that differ, of a node that both fabrics have.
    pub(crate) ports: Vec<Pair<Port<'a>>>,
}

impl<'a> Change<'a> {
    pub(crate) fn of(nodes: Pair<Node<'a>>, rules: &impl Rules) -> Option<Self> {
        let mut change = Self { nodes, is_altered: false, is_resized: false, ports: Vec::new() };
        let [Some(old), Some(new)] = nodes else {
            return Some(change);
        };
        change.is_altered = rules.node_differs(old, new);
        change.is_resized = old.info().num_ports() != new.info().num_ports();
        if !change.is_resized {
            let pair = |number| [old, new].map(|node| node.port(number).filter(View::is_known));
            let pairs = (1..=old.info().num_ports()).map(pair);
            change.ports = pairs.filter(|&pair| rules.port_differs(pair)).collect();
        }
        Some(change).filter(|change| !change.is_empty())
    }

    pub(crate) fn is_empty(&self) -> bool {
        let is_in_both = self.nodes.iter().all(Option::is_some);
        is_in_both && !self.is_altered && !self.is_resized && self.ports.is_empty()
    }

    /// Both numbers of ports, if they differ.
    pub(crate) fn write_port_counts(&self, out: &mut impl Write) -> io::Result<()> {
        let nodes = self.nodes.iter().flatten().filter(|_| self.is_resized);
        for (mark, node) in MARKS.iter().zip(nodes) {
            writeln!(out, "{mark}numports = {}", node.info().num_ports())?;
        }
        Ok(())
    }

    /// The node before and after, with the ports that differ: all, if it came or went.
    pub(crate) fn json(&self, views: [&View<'_>; 2]) -> Value {
        let side = |side: usize| {
            let node = self.nodes[side]?;
            Some(match self.nodes[1 - side] {
                Some(_) => {
                    let ports = self.ports.iter().filter_map(|pair| pair[side]);
                    json::node_with(views[side], node, ports)
                }
                None => json::node_with(views[side], node, View::ports(node)),
            })
        };
        json!({ "before": side(0), "after": side(1) })
    }
}

/// The changes among the nodes of one type, or all: first the earlier fabric's, then new nodes.
pub(crate) fn changes<'a>(
    [old, new]: [&View<'a>; 2],
    only: Option<NodeType>,
    rules: &impl Rules,
) -> Vec<Change<'a>> {
    let (old, new) = (old.fabric, new.fabric);
    let earlier = listed(old, only).map(|node| [Some(node), new.node_by_guid(node.guid())]);
    let added = listed(new, only).filter(|node| old.node_by_guid(node.guid()).is_none());
    let pairs = earlier.chain(added.map(|node| [None, Some(node)]));
    pairs.filter_map(|pair| Change::of(pair, rules)).collect()
}

/// The sides of a pair that exist, each with its view and its mark.
pub(crate) fn sides<'v, 'a, T>(
    views: [&'v View<'a>; 2],
    pair: Pair<T>,
) -> impl Iterator<Item = (&'v View<'a>, &'static str, T)> {
    let sides = views.into_iter().zip(MARKS).zip(pair);
    sides.filter_map(|((view, mark), item)| Some((view, mark, item?)))
}

fn is_renamed(old: Node<'_>, new: Node<'_>) -> bool {
    let [old, new] = [old, new].map(|node| node.description().copied().unwrap_or_default());
    old.text() != new.text()
}

/// Reads the keys of `--diffcheck`: in any letter case, and with commas between them.
pub(crate) fn keys<K: clap::ValueEnum>(text: &str) -> anyhow::Result<Vec<K>> {
    let known = || {
        let values = K::value_variants().iter().filter_map(K::to_possible_value);
        let names: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
        names.join(", ")
    };
    let words = text.split(',').map(str::trim).filter(|word| !word.is_empty());
    let key = |word| {
        K::from_str(word, true).map_err(|_| anyhow::anyhow!("{word:?} is none of {}", known()))
    };
    let keys: Vec<K> = words.map(key).collect::<Result<_, _>>()?;
    anyhow::ensure!(!keys.is_empty(), "name some of {}", known());
    Ok(keys)
}
