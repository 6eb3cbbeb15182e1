//! The JSON of each report.

use anyhow::Result;
use ib_mad::fabric::{Node, cache};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Args, Report};
use crate::context::Context;
use crate::output::json::string;
use crate::topology::chassis::Grouping;
use crate::topology::json::Each;
use crate::topology::{View, json, listed};

#[derive(Serialize)]
struct Document<N> {
    origin: Value,
    max_hops: u32,
    requests: u64,
    nodes: N,
}

pub(super) fn print(
    cx: &mut Context,
    args: &Args,
    view: &View<'_>,
    report: Report<'_>,
) -> Result<()> {
    let types = match report {
        Report::Diff(earlier) => {
            let changes = args.diffcheck.changes([earlier, view]);
            return json::print_changes(cx, [earlier, view], &changes);
        }
        Report::List(types) => Some(types),
        Report::Ports | Report::Topology => None,
    };
    let grouping = args.grouping.then(|| Grouping::of(view));
    let value = |node| {
        let mut value = match types {
            Some(_) => json::node(view, node),
            None => json::node_with(view, node, View::ports(node)),
        };
        if let Some(grouping) = &grouping {
            value["chassis"] = chassis(view, grouping, node).into();
        }
        value
    };
    let is_wanted = |node: &Node<'_>| types.is_none_or(|types| types.contains(&node.node_type()));
    cx.print_json(&Document {
        origin: json::end(view, view.fabric.origin()),
        max_hops: cache::max_hops(view.fabric),
        requests: view.fabric.requests(),
        nodes: Each(listed(view.fabric, None).filter(is_wanted).map(value)),
    })
}

fn chassis(view: &View<'_>, grouping: &Grouping<'_>, node: Node<'_>) -> Option<Value> {
    let (number, chassis) = grouping.get(node)?;
    let slot = view.slots.get(node);
    Some(json!({
        "number": number,
        "guid": string(chassis.guid),
        "model": slot.map(|slot| &slot.model),
        "slot": slot.map(string),
    }))
}
