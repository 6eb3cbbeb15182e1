//! All views as one JSON object.

use anyhow::Result;
use ib_mad::fabric::PortId;
use ib_mad::traffic::Rates;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::board::{Board, Key, Order, Row, View};
use crate::context::Context;
use crate::output::json::string;
use crate::topology::json::Each;

pub(super) fn print(cx: &mut Context, board: &Board, order: Order) -> Result<()> {
    #[derive(Serialize)]
    struct Body<P> {
        seconds: f64,
        ports: P,
        hosts: Vec<Value>,
        uplinks: Vec<Value>,
        tiers: Vec<Value>,
        congestion: Vec<Value>,
        others: Option<Vec<Value>>,
    }

    let sums = |view| board.sorted(view, order).into_iter().map(sum).collect();
    let ports = |ids: &[PortId]| -> Vec<_> { ids.iter().map(|&id| port(board, id)).collect() };
    let trees = board.trees.iter().map(|(tree, hosts)| {
        json!({
            "rule": tree.cause.name(),
            "root": port(board, tree.root),
            "more_roots": ports(&tree.more_roots),
            "alternatives": ports(&tree.alternatives),
            "waiting": ports(&tree.waiting),
            "uncertain": tree.uncertain,
            "hosts": Vec::from_iter(hosts.iter().map(|host| &**host)),
        })
    });
    let rows = board.sorted(View::Ports, order);
    cx.print_json(&Body {
        seconds: board.traffic.elapsed().as_secs_f64(),
        ports: Each(rows.iter().map(|row| port(board, row.port))),
        hosts: sums(View::Hosts),
        uplinks: sums(View::Uplinks),
        tiers: sums(View::Tiers),
        congestion: trees.collect(),
        others: board.others.as_deref().map(ports),
    })
}

fn port(board: &Board, id: PortId) -> Value {
    let end = |id: PortId| {
        let port = board.scene.port(id)?;
        Some(json!({
            "name": *board.scene.name(id).text,
            "node_guid": string(port.node().guid()),
            "port": id.number,
            "lid": port.lid().map(|lid| lid.0),
        }))
    };
    let peer = board.scene.port(id).and_then(|port| end(port.peer()?.id()));
    let ends = json!({ "end": end(id), "peer": peer });
    board.traffic.get(id).map_or(Value::Null, |rates| with_figures(ends, rates))
}

fn sum(row: &Row) -> Value {
    let mut sum = json!({ "name": *row.name.text, "ports": row.members.len() });
    match row.key {
        Key::Tier(from, to) => (sum["from"], sum["to"]) = (from.into(), to.into()),
        Key::Node(guid) | Key::Port(guid, _) => sum["node_guid"] = string(guid),
    }
    with_figures(sum, &row.rates)
}

fn with_figures(mut object: Value, rates: &Rates) -> Value {
    let whole: fn(f64) -> Value = |number| (number.round() as u64).into();
    let fraction: fn(f64) -> Value = |share| ((share * 1e4).round() / 1e4).into();
    let mut unknown = Map::new();
    object["line_rate"] = rates.line_rate.map(whole).into();
    for (key, figure, number) in [
        ("sent", rates.sent, whole),
        ("received", rates.received, whole),
        ("load", rates.share(), fraction),
        ("wait", rates.waiting, fraction),
        ("errors", rates.errors, whole),
    ] {
        object[key] = figure.value().map(number).into();
        unknown.extend(figure.doubt().map(|doubt| (key.into(), doubt.name().into())));
    }
    object["wait_is_approximate"] = rates.waiting.is_approximate().into();
    object["unknown"] = unknown.into();
    object
}
