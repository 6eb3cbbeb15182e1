//! `adapter-missing`.

use std::collections::{BTreeSet, HashSet};

use super::is_accounted_for;
use super::shortage::{Census, Shortage};
use crate::analysis::grouping::{self, counts};
use crate::fabric::{Node, NodeId, Port};
use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::inputs::Inputs;
use crate::health::ports::{is_free, is_in_doubt};
use crate::health::{Blame, Endpoint, Finding, Kind, Place, Severity, words};
use crate::names::HostList;
use crate::shape::{Member, host_key, host_of_adapter, switches_of};

const AT_HOST: Rule = Rule {
    name: "host-lacks-adapter",
    kind: Kind::AdapterMissing,
    severity: Severity::Warning,
    summary: "a host has fewer adapters than its like",
    advice: "Run `ibfabric host` there. If it has the adapter, reseat or replace the cable; if \
             not, look at the card and its driver.",
};

const AT_LEAF: Rule = Rule {
    name: "leaf-lacks-adapters",
    summary: "several hosts lack their adapter on one leaf",
    advice: "Look at that leaf before the hosts: its log, its cages and its port settings.",
    ..AT_HOST
};

const NO_LEAF: Rule = Rule {
    name: "leaf-absent",
    summary: "all hosts of a group lack the same rail, so its leaf seems to be absent",
    advice: "See that the leaf has power, and links to the spines and to these hosts.",
    ..AT_HOST
};

/// So many hosts that lack only their adapter on one leaf have one cause.
const MANY_HOSTS: usize = 3;

/// What shortages with one cause have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    /// The leaf that the adapters should be on.
    Leaf(NodeId),
    /// The first leaf of a group, none of whose hosts has the adapter.
    Group(NodeId),
}

pub(super) fn check(exam: &Exam<'_>, inputs: &Inputs<'_>) -> Vec<Finding> {
    let mut shortages = Census::of(&exam.shape).shortages();
    if !shortages.is_empty() {
        let told = told_by_plans(exam, inputs);
        shortages.retain(|shortage| !told.contains(&host_key(&shortage.host.name)));
        let hidden = Hidden::of(exam);
        shortages.retain_mut(|shortage| hidden.keep_certain(exam, shortage));
    }
    let only_leaf = |shortage: &Shortage<'_, '_>| match shortage.missing[..] {
        [rank] => shortage.leaf(rank),
        _ => None,
    };
    let at_leaf = counts(shortages.iter().filter_map(only_leaf));
    let cause = |shortage: &Shortage<'_, '_>| match shortage.group {
        Some(_) => only_leaf(shortage).filter(|leaf| at_leaf[leaf] >= MANY_HOSTS).map(Cause::Leaf),
        None => {
            shortage.host.group.and(switches_of(shortage.host.adapters[0]).next()).map(Cause::Group)
        }
    };
    let groups = grouping::groups(shortages, cause);
    let mut findings: Vec<_> =
        groups.iter().map(|group| finding(exam, group, cause(&group[0]))).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.places.len()));
    findings
}

/// The hosts of which the plan or the earlier snapshot has an adapter that is not seen.
fn told_by_plans(exam: &Exam<'_>, inputs: &Inputs<'_>) -> HashSet<String> {
    let ends = inputs.planned.iter().chain(&inputs.earlier).flat_map(|plan| {
        plan.missing.iter().flat_map(|&entry| [0, 1].map(|side| plan.end(exam, entry, side)))
    });
    let absent = ends.filter(|end| end.node.is_none());
    absent.filter_map(|end| host_of_adapter(&end.name).map(host_key)).collect()
}

/// Where an adapter could be without being seen as its host's.
struct Hidden {
    /// Something may be beyond a spine: a silent leaf, or one that the plan misses.
    beyond_spines: bool,
    /// The same at a leaf, with the leaves.
    at_leaves: HashSet<NodeId>,
    /// The numbers of the ports with such a doubt or with a nameless adapter, on the leaves that
    /// have no named one.
    on_nameless_leaves: HashSet<u8>,
    has_nameless: bool,
}

impl Hidden {
    fn of(exam: &Exam<'_>) -> Self {
        let mut hidden = Self {
            beyond_spines: false,
            at_leaves: HashSet::new(),
            on_nameless_leaves: HashSet::new(),
            has_nameless: exam.shape.hosts().iter().any(|host| host.name().is_none()),
        };
        for switch in exam.fabric.switches() {
            let has_named = switch.ports().any(|port| is_named(exam, port) == Some(true));
            let is_leaf = exam.shape.tier(switch) == Some(0);
            hidden.beyond_spines |= switch.shares_guid();
            for port in switch.ports() {
                let is_told = is_accounted_for(exam, port);
                let is_absent = exam.far_end(port).is_some_and(|far| far.node.is_none());
                hidden.beyond_spines |= !is_leaf && (is_in_doubt(port) || (is_told && is_absent));
                if is_told {
                    hidden.at_leaves.insert(switch.id());
                }
                if !has_named && (is_told || is_named(exam, port) == Some(false)) {
                    hidden.on_nameless_leaves.insert(port.number());
                }
            }
        }
        hidden
    }

    /// Drops the adapters that may be there, or whose lack is told elsewhere. Returns whether any
    /// are left.
    fn keep_certain(&self, exam: &Exam<'_>, shortage: &mut Shortage<'_, '_>) -> bool {
        let number = port_number(shortage.host);
        let may_hold = |port: Port<'_>| {
            is_accounted_for(exam, port)
                || is_named(exam, port) == Some(false)
                || port.peer().is_some_and(|peer| peer.node().shares_guid())
        };
        let is_certain =
            |&rank: &usize| match shortage.leaf(rank).and_then(|id| exam.fabric.node(id)) {
                Some(leaf) => match expected_port(exam, shortage, rank) {
                    Some(port) if port.peer().is_none() => !may_hold(port),
                    _ => !leaf.ports().any(may_hold) && leaf.ports().any(is_free),
                },
                None => {
                    let is_alone = shortage.host.group.is_none();
                    let may_be_anywhere =
                        is_alone && (self.has_nameless || !self.at_leaves.is_empty());
                    let may_be_nameless = match number {
                        Some(number) => self.on_nameless_leaves.contains(&number),
                        None => !self.on_nameless_leaves.is_empty(),
                    };
                    !(self.beyond_spines || may_be_anywhere || may_be_nameless)
                }
            };
        shortage.missing = shortage.missing.iter().copied().filter(is_certain).collect();
        !shortage.missing.is_empty()
    }
}

/// Whether the adapter at a switch's port is in a named host, if an adapter is there.
fn is_named(exam: &Exam<'_>, port: Port<'_>) -> Option<bool> {
    Some(exam.shape.host(port.peer()?.node())?.name().is_some())
}

/// The number of the port that a host has on each of its leaves, if that is the same on all.
fn port_number(host: &Member<'_>) -> Option<u8> {
    let ports = host.adapters.iter().flat_map(Node::ports).filter_map(|port| port.peer());
    let numbers: BTreeSet<_> = ports.map(|peer| peer.number()).collect();
    numbers.first().copied().filter(|_| numbers.len() == 1)
}

/// The port that a missing adapter should be on, where its like have one number on all leaves.
fn expected_port<'a>(
    exam: &Exam<'a>,
    shortage: &Shortage<'_, '_>,
    rank: usize,
) -> Option<Port<'a>> {
    let mut like = shortage.group?.members.iter().map(|&member| &shortage.like.members[member]);
    let number =
        port_number(shortage.host).filter(|_| like.all(|host| port_number(host).is_some()));
    exam.fabric.node(shortage.leaf(rank)?)?.port(number?)
}

fn finding(exam: &Exam<'_>, shortages: &[Shortage<'_, '_>], cause: Option<Cause>) -> Finding {
    let first = &shortages[0];
    let (has, usual) = (first.host.adapters.len(), first.like.names.len());
    let names = words::list(first.missing.iter().map(|&rank| &first.like.names[rank]));
    let hosts = host_list(shortages);
    let (rule, mut found) = match cause {
        None => (AT_HOST, format!("{has} in {hosts}, which lacks {names}")),
        Some(cause) => (
            if matches!(cause, Cause::Leaf(_)) { AT_LEAF } else { NO_LEAF },
            format!("{has} in {}, without {names}: {hosts}", words::count(shortages.len(), "host")),
        ),
    };
    let nameless = match cause {
        Some(Cause::Group(leaf)) => exam
            .fabric
            .node(leaf)
            .map(|leaf| leaf.ports().filter(|&port| is_named(exam, port) == Some(false)).count()),
        _ => None,
    };
    if let Some(count @ 1..) = nameless {
        found += &format!("; and likely in {} there with no name", words::count(count, "host"));
    }
    let places = shortages
        .iter()
        .flat_map(|shortage| shortage.missing.iter().map(move |&rank| place(exam, shortage, rank)));
    let others = words::others_have(first.like.members.len(), "host");
    let blame = match cause {
        None => Blame::Cables,
        Some(Cause::Leaf(leaf)) => Blame::node(exam, leaf),
        Some(Cause::Group(_)) => Blame::Unidentified,
    };
    Finding { blame, ..rule.finding(format!("{usual} adapters, as {others}"), found) }
        .at(places)
        .harming(shortages.iter().map(|shortage| shortage.host.adapters[0].id()))
        .with("adapters", has as u64)
        .with("expected_adapters", usual as u64)
        .with("missing", shortages.iter().map(|own| own.missing.len() as u64).sum::<u64>())
        .with("hosts", shortages.len() as u64)
        .with("nameless_hosts", nameless.map(|count| count as u64))
        .with("hosts_alike", first.like.members.len() as u64)
}

/// As a Slurm host list, unless a name cannot stand in one.
fn host_list(shortages: &[Shortage<'_, '_>]) -> String {
    let mut names = shortages.iter().map(|shortage| &shortage.host.name);
    let (all, mut list) = (names.clone(), HostList::default());
    match names.try_for_each(|name| list.insert(name)) {
        Ok(()) => list.to_string(),
        Err(_) => words::list(all),
    }
}

/// The adapter that is missing, with the leaf and the port that it should be on, as far as known.
fn place(exam: &Exam<'_>, shortage: &Shortage<'_, '_>, rank: usize) -> Place {
    let name = format!("{} {}", shortage.host.name, shortage.like.names[rank]);
    let adapter = Endpoint { name, guid: None, port: None, cage: None, lid: None, node: None };
    let leaf = shortage.leaf(rank).and_then(|leaf| exam.fabric.node(leaf));
    match expected_port(exam, shortage, rank).filter(|&port| is_free(port)) {
        Some(port) => Place::new(exam.end(port), Some(adapter))
            .noting(format!("no link: {}", words::state(port))),
        None => match leaf {
            Some(leaf) => Place::new(exam.node_end(leaf), Some(adapter)).noting("no link"),
            None => Place::new(exam.node_end(shortage.host.adapters[0]), None)
                .noting(format!("{adapter} is not in the fabric")),
        },
    }
}
