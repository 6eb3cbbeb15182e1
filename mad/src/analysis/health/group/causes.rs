//! Which observations have one cause.

use std::collections::{HashMap, HashSet};

use crate::analysis::grouping::groups;
use crate::analysis::health::evidence::Evidence;
use crate::analysis::health::rule::{Blames, Explains, Observation};
use crate::analysis::health::{Kind, Severity};
use crate::analysis::shape::Wiring;
use crate::subnet::fabric::{NodeId, PortId};

/// A switch with fewer links than this is not blamed, since all its links may have the same fault
/// by chance.
const MIN_SWITCH_LINKS: usize = 3;

/// The longest chain of explanations that is followed. Rules from other crates may explain each
/// other in a cycle, so a longer chain is assumed to be a cycle.
const MAX_CHAIN: usize = 16;

const WHOLE_SWITCH: &str = "Every link of the switch has this fault, so look at the switch before \
    its cables: its uptime, power, temperature, firmware and port settings.";

/// Where an observation is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Site {
    Port(PortId),
    /// A node as a whole.
    Node(NodeId),
    /// A node, or any of its links.
    Around(NodeId),
    Subnet,
}

/// What observations have in common if they show the same fault.
#[derive(PartialEq, Eq, Hash)]
enum Link<'o> {
    At(&'static str, Severity, Site),
    RootCause(&'static str, Severity, &'o str),
    Switch(Kind, NodeId),
}

/// Groups the observations by cause. Each group has the observations that show the cause, and those
/// that are only its effects, both in their original order.
pub(super) fn group(
    evidence: &Evidence<'_>,
    mut all: Vec<Observation>,
) -> Vec<(Vec<Observation>, Vec<Observation>)> {
    let roots = roots(evidence, &all);
    let causes: Vec<_> = (0..all.len()).filter(|&index| roots[index] == index).collect();
    let switches = blame_switches(evidence, &mut all, &causes);
    let links = |&index: &usize| {
        let own = &all[index];
        let (rule, severity) = (own.rule.name, own.severity);
        let places = sites(own).map(move |site| Link::At(rule, severity, site));
        let causes = own.links().map(move |cause| Link::RootCause(rule, severity, cause));
        let switches = switches.get(&index).into_iter().flatten();
        places.chain(causes).chain(switches.map(|&switch| Link::Switch(own.rule.kind, switch)))
    };
    let groups = groups(causes, links);
    let mut numbers = vec![0; all.len()];
    for (number, group) in groups.iter().enumerate() {
        group.iter().for_each(|&index| numbers[index] = number);
    }
    let mut result = vec![(Vec::new(), Vec::new()); groups.len()];
    for (index, observation) in all.into_iter().enumerate() {
        let (own, effects) = &mut result[numbers[roots[index]]];
        if roots[index] == index { own } else { effects }.push(observation);
    }
    result
}

/// The ports of an observation, or its node if it is about a whole node.
fn sites(own: &Observation) -> impl Iterator<Item = Site> {
    let ports = own.ends().filter_map(|end| end.port_id()).map(Site::Port);
    let whole = own.place.iter().filter(|place| place.peer.is_none() && place.end.port.is_none());
    ports.chain(whole.filter_map(|place| place.end.node).map(Site::Node))
}

/// For each observation, the index of its root cause. That is its own index if nothing explains it.
fn roots(evidence: &Evidence<'_>, all: &[Observation]) -> Vec<usize> {
    let mut causes = HashMap::<Site, Vec<usize>>::new();
    for (index, own) in all.iter().enumerate() {
        let accounted = own.accounts_for.iter().copied().map(Site::Port);
        let reach: Vec<_> = match own.rule.explains {
            Explains::Nothing => continue,
            Explains::Here(_) => sites(own).chain(accounted).collect(),
            Explains::AtDevice(_) => {
                own.ends().take(1).flat_map(|end| end.node).map(Site::Around).collect()
            }
            Explains::Everywhere(_) => vec![Site::Subnet],
        };
        for site in reach {
            let known = causes.entry(site).or_default();
            // The observations of one rule are adjacent, and only the first is needed at each site.
            known.extend(
                known.last().is_none_or(|&last| all[last].rule != own.rule).then_some(index),
            );
        }
    }
    let cause = |effect: &Observation| {
        let peers = effect.ends().filter_map(|end| Some(evidence.port(end)?.peer()?.node().id()));
        let around = effect.ends().filter_map(|end| end.node).chain(peers).map(Site::Around);
        let sites = sites(effect).chain(around).chain([Site::Subnet]);
        let explains = |&index: &usize| {
            all[index].rule != effect.rule
                && all[index].rule.explains.covers(effect.rule)
                && (all[index].severity != Severity::Hint || effect.severity == Severity::Hint)
        };
        sites.filter_map(|site| causes.get(&site)).flatten().copied().filter(explains).min()
    };
    let causes: Vec<_> = all.iter().map(cause).collect();
    let root = |start: usize| {
        let chain = std::iter::successors(Some(start), |&index| causes[index]);
        chain.take(MAX_CHAIN).find(|&index| causes[index].is_none()).unwrap_or(start)
    };
    (0..all.len()).map(root).collect()
}

/// Blames each switch that has a fault of one kind on all its links. Returns the switches that are
/// blamed for each observation.
fn blame_switches(
    evidence: &Evidence<'_>,
    all: &mut [Observation],
    causes: &[usize],
) -> HashMap<usize, Vec<NodeId>> {
    let suspects = |own: &Observation| -> Vec<(Kind, PortId)> {
        let may_be_switch =
            own.rule.blames == Blames::CableOrSwitch && own.severity != Severity::Hint;
        let links = own.place.iter().filter(|place| may_be_switch && place.is_linked);
        links.flat_map(|place| place.ports()).map(|port| (own.rule.kind, port)).collect()
    };
    let mut faulty = HashMap::<(Kind, NodeId), HashSet<u8>>::new();
    for (kind, port) in causes.iter().flat_map(|&index| suspects(&all[index])) {
        faulty.entry((kind, port.node)).or_default().insert(port.number);
    }
    faulty.retain(|&(_, node), ports| {
        evidence.fabric.node(node).filter(|node| node.is_switch()).is_some_and(|switch| {
            let links = switch.ports().filter(|port| port.peer().is_some());
            let links = links.filter(|&port| evidence.shape.wiring(port) != Wiring::BuiltIn);
            ports.len() >= links.count().max(MIN_SWITCH_LINKS)
        })
    });
    let mut blamed = HashMap::<_, Vec<_>>::new();
    for &index in causes {
        for (kind, PortId { node, .. }) in suspects(&all[index]) {
            if let Some(switch) =
                evidence.fabric.node(node).filter(|_| faulty.contains_key(&(kind, node)))
            {
                all[index].blaming_device(&evidence.device(switch)).advising(WHOLE_SWITCH);
                blamed.entry(index).or_default().push(node);
            }
        }
    }
    blamed
}
