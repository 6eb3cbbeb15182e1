//! The load since an earlier snapshot.

use ib_mad::fabric::{Node, Port};
use ib_mad::traffic::{Figure, Traffic};
use maud::{Markup, html};

use super::devices::Devices;
use crate::tools::ibfabric::text::count;

const SHOWN: usize = 10;

/// The highest share of its line rate that a port of a node sent or received, if any is known.
pub(super) fn busiest(traffic: &Traffic, node: Node<'_>) -> Option<Figure> {
    let rates = node.ports().filter_map(|port| traffic.get(port.id()));
    let shares = rates.flat_map(|rates| [rates.share(), rates.received_share()]);
    shares
        .filter(|share| share.at_least() > 0.0)
        .max_by(|a, b| a.at_least().total_cmp(&b.at_least()))
}

pub(super) fn html(devices: &Devices<'_>, traffic: &Traffic) -> Markup {
    let loads = traffic.loads();
    let unknown = loads.iter().filter(|load| load.rates.share().value().is_none()).count();
    let mut busy: Vec<_> =
        loads.iter().filter(|load| load.rates.share().at_least() > 0.0).collect();
    busy.sort_by(|a, b| b.rates.share().at_least().total_cmp(&a.rates.share().at_least()));
    let rows = busy.iter().take(SHOWN);
    let rows = rows.filter_map(|load| Some((devices.snapshot.fabric.port(load.port)?, load.rates)));
    let end = |port: Port<'_>| {
        let device = &devices.list[port.node().id().index()];
        html! {
            a href={ "#node=" (device.key) "&port=" (port.number()) } {
                bdi { (device.label) } " port " (port.number())
            }
        }
    };
    html! {
        section #load {
            h2 { "Busiest links" }
            p.quiet {
                "Over " (traffic.elapsed().as_secs()) " s, " (busy.len()) " of "
                (count(loads.len(), "port")) " sent data."
                @if unknown > 0 { " The load of " (count(unknown, "port")) " is not known." }
            }
            @if !busy.is_empty() {
                table {
                    thead { tr { th { "From" } th { "To" } th { "Sending" } th { "Waiting" } } }
                    @for (port, rates) in rows {
                        tr {
                            td { (end(port)) }
                            td { @if let Some(peer) = port.peer() { (end(peer)) } }
                            td { (rates.share().percent()) }
                            td { (rates.waiting.percent()) }
                        }
                    }
                }
            }
        }
    }
}
