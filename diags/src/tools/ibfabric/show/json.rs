//! One host, switch or cable as JSON.

use ib_mad::fabric::{Node, Port};
use ib_mad::partitions::FULL_MEMBER;
use ib_mad::phy::{NodeReading, PhyReadings, plane};
use ib_mad::pma::Counter;
use ib_mad::shape::model_name;
use ib_mad::vendor::register::{ErrorStage, Gauge, PowerSupply};
use serde_json::{Value, json};

use super::Subject;
use super::phy::{fec, histogram};
use crate::output::json::CountersJson;
use crate::tools::ibfabric::phy::module;
use crate::tools::ibfabric::{describe, text};
use crate::topology::json as topology;

pub(super) fn document(subject: &Subject<'_>) -> Value {
    json!({
        "fabric": text::census_json(subject.snapshot),
        "nodes": Vec::from_iter(subject.nodes.iter().map(|&each| node(subject, each))),
        "findings": subject.findings,
        "hints": subject.hints,
        "unchecked": subject.unchecked,
    })
}

fn node<'a>(subject: &Subject<'a>, node: Node<'a>) -> Value {
    let ports = subject.ports(node);
    let mut value = topology::node_with(&subject.view, node, ports.iter().copied());
    value["model"] = model_name(node).into();
    let phy = subject.snapshot.phy.as_ref();
    value["phy"] = phy.and_then(|phy| phy.node(node.id())).map(node_phy).into();
    value["role"] = describe::role(subject.shape.role(node)).into();
    value["host"] = subject.shape.host_name(node).into();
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

/// Adds the readings, counters and partitions of one end of a cable.
fn add_end(subject: &Subject<'_>, port: Port<'_>, value: &mut Value) {
    let counters = subject.counters(port).map(|counters| {
        CountersJson(Counter::ALL.iter().map(|&each| (each.name(), counters.get(each))).collect())
    });
    let planes = || Vec::from_iter(port.planes().map(|plane| plane.number()));
    value["phy"] = subject.snapshot.phy.as_ref().and_then(|all| port_phy(all, port)).into();
    value["counters"] = json!(counters);
    let key =
        |key: &u16| json!({ "p_key": key & !FULL_MEMBER, "full_member": key & FULL_MEMBER != 0 });
    value["partitions"] =
        subject.partitions(port).map(|keys| Vec::from_iter(keys.iter().map(key))).into();
    value["planes"] = port.is_plane().then(planes).into();
}

fn node_phy(node: &NodeReading) -> Value {
    let fans = node.fans.as_ref().map(|fans| {
        let fans = fans.iter().map(|fan| {
            json!({
                "number": fan.number,
                "rpm": fan.speed.map(|speed| speed.rpm()),
                "low": fan.limits.map(|limits| limits.least_rpm()),
                "high": fan.limits.map(|limits| limits.most_rpm()).filter(|&rpm| rpm > 0),
            })
        });
        Vec::from_iter(fans)
    });
    let supply = |supply: PowerSupply| {
        let PowerSupply { number, fault, watts, part, serial, .. } = supply;
        json!({ "number": number, "seems_sound": fault.is_none(), "watts": watts, "part": part, "serial": serial })
    };
    let supplies = node.power.as_ref().map(|power| power.supplies()).filter(|all| !all.is_empty());
    let pcie = node.pcie.filter(|link| link.generation().is_some()).map(|link| {
        json!({
            "generation": link.generation(),
            "lanes": link.lanes(),
            "enabled_generation": link.enabled_generation(),
            "enabled_lanes": link.enabled_lanes(),
            "slot_generation": link.slot_generation(),
        })
    });
    json!({
        "firmware": node.firmware().map(|version| version.to_string()),
        "psid": node.psid(),
        "part": node.product.and_then(|product| product.part_text()),
        "serial": node.product.and_then(|product| product.serial_text()),
        "celsius": node.temperature.map(|chip| chip.celsius()),
        "limit_celsius": node.temperature.and_then(|chip| chip.limit_celsius()),
        "fans": fans,
        "power_supplies": supplies.map(|all| Vec::from_iter(all.into_iter().map(supply))),
        "pcie": pcie,
        "not_read": node.gap,
    })
}

pub(in crate::tools::ibfabric) fn port_phy(phy: &PhyReadings, at: Port<'_>) -> Option<Value> {
    let port = phy.port(at.id())?;
    let gauge = |gauge: Gauge| {
        let (low, high) = gauge.limits.map(|limits| limits.into_inner()).unzip();
        json!({ "value": gauge.value, "low": low, "high": high })
    };
    let light = |lanes: Vec<(u8, Gauge)>| {
        let lanes = lanes.into_iter().map(|(number, milliwatts)| {
            let mut lane = gauge(milliwatts);
            lane["lane"] = number.into();
            lane
        });
        Vec::from_iter(lanes)
    };
    let module = module(phy, at).map(|module| {
        json!({
            "type": module.cable_type().to_string(),
            "vendor": module.vendor_text(),
            "part": module.part_text(),
            "serial": module.serial_text(),
            "firmware": module.firmware_text(),
            "metres": module.metres(),
            "celsius": module.celsius().map(gauge),
            "rx_milliwatts": light(phy.received_light(at)),
            "tx_milliwatts": light(phy.sent_light(at)),
        })
    });
    let bin =
        |(least, most, codewords)| json!({ "least": least, "most": most, "codewords": codewords });
    let bins =
        port.histogram.is_some().then(|| Vec::from_iter(histogram(port).into_iter().map(bin)));
    let rate = |stage| Some(phy.bit_errors(at.id(), stage)?.0.0);
    Some(json!({
        "cage": port.cage.and_then(|cage| cage.label()),
        "plane": plane(at),
        "fec": fec(port, at),
        "raw_ber": rate(ErrorStage::Raw),
        "effective_ber": rate(ErrorStage::Effective),
        "symbol_ber": rate(ErrorStage::Symbol),
        "seconds": port.errors.map(|errors| errors.milliseconds() / 1000),
        "histogram": bins,
        "module": module,
        "why_down": port.trouble.as_ref().and_then(|trouble| trouble.text()),
        "last_down": port.last_down.and_then(|last| last.text()),
        "not_read": port.gap,
    }))
}
