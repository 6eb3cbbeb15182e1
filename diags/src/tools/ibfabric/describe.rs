//! Nodes, links and counters in words, for a terminal or a page.

use ib_mad::fabric::{Node, Port};
use ib_mad::pma::{self, Counter, Counters, Reading};
use ib_mad::shape::{Role, Shape, model_name};
use ib_mad::smp::PhysicalState;

use super::text::count;

/// Such as `Quantum-2, leaf, 64 ports, rail 2`.
pub(super) fn node(shape: &Shape<'_>, node: Node<'_>) -> String {
    let ports = count(node.info().num_ports().into(), "port");
    let rail = shape.rail(node).map(|rail| format!(", rail {rail}")).unwrap_or_default();
    format!("{}, {}, {ports}{rail}", model_name(node), role(shape.role(node)))
}

pub(super) fn role(role: Role) -> &'static str {
    match role {
        Role::Adapter => "adapter",
        Role::Leaf => "leaf",
        Role::Spine => "spine",
        Role::Chip => "chip",
        Role::Router => "router",
        _ => "built-in",
    }
}

/// Such as `Active, 4x NDR, 400 Gb/s`.
pub(super) fn link(port: Port<'_>) -> String {
    let rate = port.width().zip(port.speed());
    let rate =
        rate.map(|(width, speed)| format!(", {width} {speed}, {} Gb/s", speed.rate_gbps(width)));
    state(port) + &rate.unwrap_or_default()
}

pub(super) fn state(port: Port<'_>) -> String {
    match port.info() {
        None => "not read".into(),
        // Saved text does not say why a port has no link.
        Some(info) if info.is_down() && info.physical_state() != PhysicalState::NO_CHANGE => {
            format!("Down ({})", info.physical_state())
        }
        Some(info) => info.port_state().to_string(),
    }
}

/// The error counters that are not 0, if there are any.
pub(super) fn errors(counters: Option<&Counters>) -> Option<String> {
    let counted = counters?
        .iter()
        .filter(|(counter, value)| counter.kind() == pma::Kind::Error && value.raw() > 0);
    let counted: Vec<_> = counted.map(|(counter, value)| reading(counter, value)).collect();
    (!counted.is_empty()).then(|| counted.join(", "))
}

/// Such as `PortXmitData 4000 bytes`.
pub(super) fn reading(counter: Counter, value: Reading) -> String {
    let unit = if value.bytes().is_some() { " bytes" } else { "" };
    let ceiling = if value.is_saturated() { " (at its ceiling)" } else { "" };
    format!("{counter} {}{unit}{ceiling}", value.value())
}
