//! Looking at the other end of a switch port's link.

use std::fmt::Display;

use anyhow::{Context as _, Result};
use ib_mad::link::{Link, Rate};
use ib_mad::smp::PortState;

use super::report::{Report, Subject};
use crate::context::Context;
use crate::target;

/// Shows the peer of an Active switch port, and says if the link could be better.
pub(super) fn check(cx: &mut Context, subject: &Subject, report: &mut Report) {
    if subject.port.is_end_port() || subject.port.info.port_state() != PortState::ACTIVE {
        return;
    }
    let peer = match find(cx, subject) {
        Ok(peer) => peer,
        Err(error) => {
            let message = format!("the peer could not be checked: {error:#}");
            match cx.options.strict {
                true => cx.problem(subject.problem(message)),
                false => cx.note(message),
            }
            return;
        }
    };
    let shortfalls = shortfalls(subject.port.link(), peer.port.link());
    report.peer(cx, &peer, &shortfalls);
    shortfalls.iter().for_each(|shortfall| cx.note(shortfall));
}

fn find(cx: &mut Context, subject: &Subject) -> Result<Subject> {
    let source = cx.client()?.local()?.lid;
    let beyond = |route: ib_mad::Route| {
        let route = route.through(subject.port.number, source);
        route.context("it is further than a directed route reaches")
    };
    let mut node = target::reach(cx, beyond(subject.port.route)?)?;
    node.shown = beyond(subject.shown)?;
    Subject::read(cx, &node, node.info.local_port_num(), false)
}

/// Where the link runs below the best that both ends support and have enabled.
fn shortfalls(port: Link<'_>, peer: Link<'_>) -> Vec<String> {
    // Only one end may be able to tell FDR10 from QDR.
    let active = Rate { width: port.width(), speed: port.speed().max(peer.speed()) };
    let best = port.best(&peer).enabled.above(active);
    let say = |active: &dyn Display, best: &dyn Display| {
        format!("the link runs at {active}, although both ends allow {best}")
    };
    let width = active.width.zip(best.width).map(|(active, best)| say(&active, &best));
    let speed = active.speed.zip(best.speed).map(|(active, best)| say(&active, &best));
    width.into_iter().chain(speed).collect()
}
