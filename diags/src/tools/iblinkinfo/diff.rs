//! The links that differ between two fabrics.

use std::io::{self, Write};

use anyhow::Result;
use ib_mad::fabric::{Node, Port};

use super::listing::Listing;
use crate::context::Context;
use crate::topology::diff::{self, Change, Pair, Rules};
use crate::topology::{View, json};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Key {
    Port,
    State,
    Lid,
    Nodedesc,
}

/// The value of `--diffcheck`.
#[derive(Clone)]
pub(super) struct Checks(Vec<Key>);

impl Checks {
    pub(super) fn parse(text: &str) -> Result<Self> {
        diff::keys(text).map(Self)
    }

    fn has(&self, key: Key) -> bool {
        self.0.contains(&key)
    }
}

impl Rules for Checks {
    fn lid(&self) -> bool {
        self.has(Key::Lid)
    }

    fn description(&self) -> bool {
        self.has(Key::Nodedesc)
    }

    fn port_differs(&self, ports: Pair<Port<'_>>) -> bool {
        let other_state = match ports.map(|port| port.map(|port| View::info(port).port_state())) {
            [Some(old), Some(new)] => old != new,
            _ => false,
        };
        (self.has(Key::State) && other_state) || (self.has(Key::Port) && self.cable_differs(ports))
    }
}

pub(super) fn print<'a>(
    cx: &mut Context,
    listing: Listing<'_>,
    views: [&View<'a>; 2],
    chosen: Option<Vec<Node<'a>>>,
) -> Result<()> {
    let checks = &listing.args.diffcheck;
    let changes = match chosen {
        Some(nodes) => {
            nodes.into_iter().filter_map(|node| change_of(views[0], node, checks)).collect()
        }
        None => diff::changes(views, listing.args.only(), checks),
    };
    if cx.options.json {
        return json::print_changes(cx, views, &changes);
    }
    let mut changes = changes.iter();
    Ok(changes.try_for_each(|change| write(&mut cx.out, listing, views, change))?)
}

/// A scan around one node does not come back to an adapter's other ports, so they do not count.
fn change_of<'a>(earlier: &View<'a>, node: Node<'a>, checks: &Checks) -> Option<Change<'a>> {
    let mut change = Change::of([earlier.fabric.node_by_guid(node.guid()), Some(node)], checks)?;
    change.ports.retain(|[_, new]| node.is_switch() || new.is_some());
    Some(change).filter(|change| !change.is_empty())
}

fn write(
    out: &mut impl Write,
    listing: Listing<'_>,
    views: [&View<'_>; 2],
    change: &Change<'_>,
) -> io::Result<()> {
    let mut nodes = diff::sides(views, change.nodes);
    let [Some(old), Some(_)] = change.nodes else {
        return nodes.try_for_each(|(view, mark, node)| listing.node(out, view, node, mark));
    };
    match change.is_altered {
        true => nodes.try_for_each(|(view, mark, node)| listing.heading(out, view, node, mark))?,
        false => listing.heading(out, views[0], old, "")?,
    }
    change.write_port_counts(out)?;
    let mut ports = change.ports.iter().flat_map(|&pair| diff::sides(views, pair));
    ports.try_for_each(|(view, mark, port)| listing.port(out, view, port, mark))
}
