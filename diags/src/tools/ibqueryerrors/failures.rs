//! Reports on standard error the counters that could not be read. Exporters parse the C tool's
//! standard error and fail a scrape on an unknown line, so these failures use the C tool's format
//! unless standard error is a terminal.
//!
//! Exporters parse the C tool's standard error, and fail a scrape on a line that they do not know.
//! So unless a person is reading, these failures are given in its lines.

use std::process;

use ib_mad::fabric::{Fabric, Node};
use ib_mad::pma::{
    ALL_PORTS, PortCounters, PortRcvErrorDetails, PortXmitDiscardDetails, Readings, SweepError,
    SweepFailure,
};
use ib_mad::{Attribute, Failure, Layout};

use super::agent_lid;
use super::clear::is_unconfirmed;
use crate::context::Context;
use crate::topology;

pub(super) fn report(cx: &mut Context, fabric: &Fabric, readings: &Readings) {
    for failure in &readings.failures {
        let Some(node) = fabric.node(failure.node) else { continue };
        let port = failure.port.filter(|&port| port != ALL_PORTS);
        let problem = topology::problem_at(cx, node, port, &failure.error);
        // Its counters were read, so none of the C tool's lines would be true.
        if is_unconfirmed(failure) {
            cx.problem(problem);
            continue;
        }
        let lines = classic(&cx.names.name_of(node), node, failure);
        cx.problem_for_scripts(problem, &lines);
    }
}

fn classic(name: &str, node: Node<'_>, failure: &SweepFailure) -> String {
    let (function, attribute) = match &failure.error {
        SweepError::Read(read) => match read.attribute_id() {
            PortRcvErrorDetails::ID => ("query_and_dump", PortRcvErrorDetails::NAME),
            PortXmitDiscardDetails::ID => ("query_and_dump", PortXmitDiscardDetails::NAME),
            PortCounters::ID => ("print_errors", "IB_GSI_PORT_COUNTERS"),
            _ => ("print_errors", "IB_GSI_PORT_COUNTERS_EXT"),
        },
        _ => ("query_cap_mask", "classportinfo"),
    };
    let port = failure.port.unwrap_or(0);
    let lid = agent_lid(node, port).map_or(0, |lid| lid.0);
    let start = format!("ibwarn: [{}]", process::id());
    let line =
        format!("{start} {function}: {attribute} query failed on {name}, Lid {lid} port {port}");
    let request: Option<&Failure> = match &failure.error {
        SweepError::Read(request) | SweepError::Capabilities(request) => Some(request),
        _ => None,
    };
    if request.is_some_and(Failure::is_timeout) {
        return format!("{start} mad_rpc: _do_madrpc failed; dport (Lid {lid})\n{line}\n");
    }
    // Parsers take the line's last comma for the end of the name.
    let cause = request.map_or_else(|| failure.error.to_string(), Failure::without_destination);
    format!("{line} ({})\n", cause.replace(',', ""))
}
