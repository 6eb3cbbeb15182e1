//! `rail-miswired`.

use std::collections::{HashMap, HashSet};

use crate::analysis::grouping::{self, commonest, counts};
use crate::fabric::{Node, NodeId, Port, PortId};
use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::inputs::Inputs;
use crate::health::ports::both_ends;
use crate::health::{Finding, Kind, Severity, words};
use crate::names::stem;
use crate::shape::{Family, Group, switches_of};

const STRAY: Rule = Rule {
    name: "adapter-on-other-rail",
    kind: Kind::RailMiswired,
    severity: Severity::Warning,
    summary: "an adapter is on another rail's leaf",
    advice: "Plug it into the leaf of its own rail; until then its traffic crosses the spines. If \
             the cables are right, the host numbers its adapters in another order than its like.",
};

const CROSSED: Rule =
    Rule { name: "rails-crossed", summary: "adapters are on each other's rails", ..STRAY };

/// An adapter on a leaf where its family has other ones.
struct Stray<'f, 'a> {
    member: usize,
    rank: usize,
    port: Port<'a>,
    leaf: NodeId,
    /// The group whose leaf that is.
    there: &'f Group,
    /// Where its host's other adapters say that it belongs.
    home: Option<NodeId>,
}

/// What strays with one cause have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    Host(usize),
    /// The two leaves on which they have changed places.
    Exchange(NodeId, NodeId),
}

pub(super) fn check(exam: &Exam<'_>, inputs: &Inputs<'_>) -> Vec<Finding> {
    let comparisons = inputs.planned.iter().chain(&inputs.earlier);
    let moved = comparisons.flat_map(|comparison| &comparison.moved);
    let moved = moved.flat_map(|moved| both_ends(moved.port));
    let moved: HashSet<PortId> = moved.map(|port| port.id()).collect();

    let mut findings = Vec::new();
    for family in exam.shape.families().iter().filter(|family| family.has_rails()) {
        let mut strays = strays(family);
        strays.retain(|stray| !moved.contains(&stray.port.id()));
        let of_host = counts(strays.iter().map(|stray| stray.member));
        let ways: HashSet<_> = strays.iter().map(|stray| (Some(stray.leaf), stray.home)).collect();
        let cause = |stray: &Stray<'_, '_>| match stray.home {
            Some(home)
                if of_host[&stray.member] == 1
                    && ways.contains(&(stray.home, Some(stray.leaf))) =>
            {
                [Cause::Exchange(home.min(stray.leaf), home.max(stray.leaf))]
            }
            _ => [Cause::Host(stray.member)],
        };
        let causes = grouping::groups(strays, cause);
        findings.extend(causes.iter().map(|strays| finding(exam, family, strays)));
    }
    findings
}

fn strays<'f, 'a>(family: &'f Family<'a>) -> Vec<Stray<'f, 'a>> {
    let mut groups = HashMap::new();
    for (index, group) in family.groups.iter().enumerate().filter(|(_, group)| group.has_rails()) {
        groups.extend(group.leaves.iter().flatten().map(|&leaf| (leaf, index)));
    }
    // Where the hosts of groups are named alike, one that is named otherwise has another purpose.
    let stems = family.groups.iter().filter_map(|group| {
        let stems = group.members.iter().map(|&member| stem(&family.members[member].name));
        commonest(stems).filter(|&(_, hosts)| hosts > 1).map(|(stem, _)| stem)
    });
    let stems: HashSet<_> = stems.collect();

    let mut strays = Vec::new();
    for (index, member) in family.members.iter().enumerate() {
        let is_alike = stems.is_empty() || stems.contains(&stem(&member.name));
        if member.group.is_some() || !is_alike || member.adapters.iter().any(Node::shares_guid) {
            continue;
        }
        let leaves = member.adapters.iter().flat_map(|&adapter| switches_of(adapter));
        let own = commonest(leaves.filter_map(|leaf| groups.get(&leaf)));
        for (rank, adapter) in member.adapters.iter().enumerate() {
            let astray = |port: Port<'a>| {
                let leaf = port.peer().filter(|peer| !peer.node().shares_guid())?.node().id();
                let there = &family.groups[*groups.get(&leaf)?];
                let home =
                    own.and_then(|(&own, _)| family.groups[own].leaves[rank].first().copied());
                let stray = Stray { member: index, rank, port, leaf, there, home };
                (!there.leaves[rank].contains(&leaf)).then_some(stray)
            };
            // One plane alone on another switch is a fault of that plane.
            let ports: Option<Vec<_>> = adapter.ports().map(astray).collect();
            strays.extend(ports.and_then(|ports| ports.into_iter().next()));
        }
    }
    strays
}

fn finding(exam: &Exam<'_>, family: &Family<'_>, strays: &[Stray<'_, '_>]) -> Finding {
    let leaf = |leaf: NodeId| exam.fabric.node(leaf).map(|leaf| exam.name(leaf));
    let usual = |stray: &Stray<'_, '_>| {
        let names = family.names.iter().zip(&stray.there.leaves);
        words::list(names.filter(|(_, leaves)| leaves.contains(&stray.leaf)).map(|(name, _)| name))
    };
    let places = strays.iter().map(|stray| {
        let hosts = words::others_have(stray.there.members.len(), "host");
        let home = stray.home.and_then(leaf).map(|home| format!("; it belongs on {home}"));
        let note = format!("{hosts} {} on this leaf{}", usual(stray), home.unwrap_or_default());
        exam.place(stray.port).noting(note)
    });
    let found = strays.iter().map(|stray| {
        let (host, adapter) = (&family.members[stray.member].name, &family.names[stray.rank]);
        format!("{host} {adapter} on the rail of {}", usual(stray))
    });
    let rule = if strays.len() == 1 { STRAY } else { CROSSED };
    rule.finding("each adapter on the leaf of its rail", words::list(found))
        .at(places)
        .harming(strays.iter().map(|stray| stray.port.node().id()))
        .with("adapters", strays.len() as u64)
        .with("hosts_alike", strays[0].there.members.len() as u64)
}
