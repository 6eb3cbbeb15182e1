//! One host, switch or cable as JSON.

use ib_mad::fabric::{Node, Port};
use ib_mad::partitions::FULL_MEMBER;
use ib_mad::pma::Counter;
use ib_mad::shape::model_name;
use serde_json::{Value, json};

use super::{Subject, phy};
use crate::output::json::CountersJson;
use crate::tools::ibfabric::json::{census, finding, unchecked};
use crate::topology::json as topology;

pub(super) fn document(subject: &Subject<'_>) -> Value {
    json!({
        "fabric": census(subject.snapshot),
        "nodes": Vec::from_iter(subject.nodes.iter().map(|&each| node(subject, each))),
        "findings": Vec::from_iter(subject.findings.iter().map(finding)),
        "hints": Vec::from_iter(subject.hints.iter().map(finding)),
        "unchecked": Vec::from_iter(subject.unchecked.iter().map(unchecked)),
    })
}

fn node<'a>(subject: &Subject<'a>, node: Node<'a>) -> Value {
    let ports = subject.ports(node);
    let mut value = topology::node_with(&subject.view, node, ports.iter().copied());
    value["model"] = model_name(node).into();
    value["phy"] = subject
        .snapshot
        .phy
        .as_ref()
        .and_then(|all| all.node(node.id()))
        .map(phy::node_json)
        .into();
    value["role"] = subject.role(node).into();
    value["host"] = subject.host(node).into();
    value["rail"] = subject.shape.rail(node).into();
    for (index, port) in ports.into_iter().enumerate() {
        let value = &mut value["ports"][index];
        add_end(subject, port, value);
        if let Some(peer) = port.peer() {
            value["peer"]["model"] = model_name(peer.node()).into();
            add_end(subject, peer, &mut value["peer"]);
        }
    }
    value
}

/// Adds what each end of a cable has of its own.
fn add_end(subject: &Subject<'_>, port: Port<'_>, value: &mut Value) {
    let counters = subject.counters(port).map(|counters| {
        CountersJson(Counter::ALL.iter().map(|&each| (each.name(), counters.get(each))).collect())
    });
    let planes = || Vec::from_iter(port.planes().map(|plane| plane.number()));
    value["phy"] = subject.snapshot.phy.as_ref().and_then(|all| phy::port_json(all, port)).into();
    value["counters"] = json!(counters);
    let key =
        |key: &u16| json!({ "p_key": key & !FULL_MEMBER, "full_member": key & FULL_MEMBER != 0 });
    value["partitions"] =
        subject.partitions(port).map(|keys| Vec::from_iter(keys.iter().map(key))).into();
    value["planes"] = port.is_plane().then(planes).into();
}
