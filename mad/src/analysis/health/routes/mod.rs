//! `route-broken`, `credit-loop` and `route-imbalance`.
//!
//! The tables give each LID one tree of routes, so each switch is visited once for each LID, and
//! not once for each pair of ports.

mod balance;
mod breaks;
mod channels;
mod harmed;
mod planes;
mod tree;

use std::collections::HashSet;

use self::breaks::Breaks;
use self::channels::Channels;
use self::tree::Tree;
use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::ports::is_reachable;
use super::{Kind, Severity};
use crate::fabric::Port;
use crate::shape;

const LOOP: Rule = Rule {
    name: "channel-cycle",
    kind: Kind::CreditLoop,
    severity: Severity::Critical,
    summary: "routes between hosts wait for each other in a circle, which can deadlock under load",
    advice: "Use a routing engine that suits the topology (updn or ftree), and see in the subnet \
             manager's log that it has not fallen back to minhop. This assumes that the routes \
             share a virtual lane: with lash, dfsssp, nue or torus-2QoS the loop may be harmless.",
};

/// The most switches times LIDs that are followed: a few times what a full subnet has.
const MAX_STEPS: usize = 1 << 30;

pub(super) fn check(exam: &mut Exam<'_>, _: &Inputs<'_>) {
    let Some(tables) = &exam.snapshot.tables else {
        return;
    };
    let destinations = destinations(exam);
    let lids: usize = destinations.iter().map(|port| port.lids().count()).sum();
    if lids.saturating_mul(exam.fabric.switches().count()) > MAX_STEPS {
        return exam.skip("the routes", "there are too many switches and LIDs to follow");
    }

    let mut channels = Channels::new(exam.fabric, tables);
    let (mut tree, mut breaks) = (Tree::default(), Breaks::new(exam, &channels));
    for port in destinations {
        for lid in port.lids() {
            tree.grow(&mut channels, port, lid);
            breaks.add(&channels, &tree, port, lid);
            if is_host(port) {
                tree.add_dependencies(&mut channels);
            }
        }
    }
    exam.findings.extend(breaks.findings(exam, &channels));
    exam.findings.extend(balance::check(exam, &channels));
    if let Some(cycle) = channels.cycle() {
        let found = format!("a cycle through {} links, in this order", cycle.len());
        let places = cycle.into_iter().map(|port| exam.place(port));
        exam.add(LOOP.finding("no cycle of channel dependencies", found).at(places));
    }
}

/// Those with a link that is not Active or a LID that is not theirs alone have their own findings.
fn destinations<'a>(exam: &Exam<'a>) -> Vec<Port<'a>> {
    let clashes = exam.fabric.lid_clashes().concat();
    let clashes: HashSet<_> = clashes.iter().map(Port::id).collect();
    let ports = exam.fabric.end_ports();
    // The planes of a port have one LID, and any of them may take its packets.
    let ports = ports.filter(|port| {
        port.planes()
            .find(|&plane| is_reachable(plane))
            .is_some_and(|first| first.id() == port.id())
    });
    let mut ports: Vec<_> = ports.filter(|port| !clashes.contains(&port.id())).collect();
    // Neighbouring LIDs have neighbouring entries.
    ports.sort_by_key(Port::lid);
    ports
}

/// Whether a port sends and receives the data of applications.
fn is_host(port: Port<'_>) -> bool {
    shape::carries_data(port.node())
}
