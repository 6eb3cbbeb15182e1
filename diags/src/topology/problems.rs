//! Reports what could not be read, with its node and port.

use std::fmt::Display;

use ib_mad::fabric::{Fabric, Node};

use crate::context::Context;
use crate::output::Problem;
use crate::text;

/// Reports each fault of a fabric as a problem.
pub(crate) fn report(cx: &mut Context, fabric: &Fabric) {
    for fault in fabric.faults() {
        if let Some(node) = fabric.node(fault.node) {
            problem(cx, node, fault.port, &fault.detail);
        }
    }
}

/// Reports a problem at a node, or at one of its ports.
pub(crate) fn problem(cx: &mut Context, node: Node<'_>, port: Option<u8>, detail: impl Display) {
    cx.problem(problem_at(cx, node, port, detail));
}

/// What [`problem`] reports.
pub(crate) fn problem_at(
    cx: &Context,
    node: Node<'_>,
    port: Option<u8>,
    detail: impl Display,
) -> Problem {
    let (name, guid) = (cx.names.name_of(node), node.guid());
    let place = port.map(|number| format!(" port {number}"));
    let (place, detail) = (place.unwrap_or_default(), text::plain(&detail.to_string()));
    let message = format!("\"{name}\" ({guid}){place}: {detail}");
    Problem::new(message).at(guid, port)
}

/// A sweep found no link, so it says nothing about the fabric.
#[derive(Debug, thiserror::Error)]
#[error("nothing was seen beyond {port}, {cause}")]
pub(crate) struct NothingSeen {
    port: String,
    cause: &'static str,
}

/// Fails unless the sweep saw at least one link.
pub(crate) fn require_links(fabric: &Fabric) -> Result<(), NothingSeen> {
    if fabric.cables().next().is_some() {
        return Ok(());
    }
    let origin = fabric.origin();
    let mut ports = origin.node().ports().filter(|port| port.number() > 0);
    let cause = match ports.any(|port| port.info().is_some_and(|info| info.is_link_up())) {
        true => "because the node at the other end of its cable does not answer",
        false => "which has no link; check its cable, or choose another port with -C and -P",
    };
    Err(NothingSeen { port: format!("the local port ({origin})"), cause })
}
