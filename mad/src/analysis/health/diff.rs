//! What changed between two snapshots.

use std::collections::HashMap;
use std::fmt;

use super::exam::{self, Exam};
use super::finding::named;
use super::plan::{Comparison, Plan};
use super::{
    Finding, Kind, Names, Place, Unchecked, cables, links, missing, silent, states, words,
};
use crate::fabric::{Node, NodeId, Port};
use crate::pma::{self, Counters};
use crate::routing::UnicastTable;
use crate::snapshot::Snapshot;

named! {
    /// The kind of a [`Change`]. Those that may cause others sort first.
    pub enum ChangeKind {
        /// A subnet manager came, went, or has another state or priority.
        Manager = "manager",
        /// A node no longer answers.
        NodeSilent = "node-silent",
        /// A cable is gone, or a device with all its cables.
        CableRemoved = "cable-removed",
        /// A cable is new, or a device with all its cables.
        CableAdded = "cable-added",
        /// A cable leads to another port.
        CableMoved = "cable-moved",
        /// A node with the same description has another GUID.
        NodeReplaced = "node-replaced",
        /// A node has another description.
        NodeRenamed = "node-renamed",
        /// A link has another state.
        LinkState = "link-state",
        /// A link has another width or speed.
        LinkRate = "link-rate",
        /// A port has another LID or LMC.
        Lid = "lid",
        /// A port's error counters rose, or were reset.
        Errors = "errors",
        /// A switch's forwarding table has other entries.
        Routes = "routes",
    }
}

/// One thing that differs between two snapshots. Its texts are as untrusted as a [`Finding`]'s.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// What kind of change it is.
    pub kind: ChangeKind,
    /// Where. Nodes are those of the second snapshot.
    pub places: Vec<Place>,
    /// What the first snapshot has.
    pub before: String,
    /// What the second has.
    pub after: String,
}

/// The result of a [`diff`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// What changed, by kind.
    pub changes: Vec<Change>,
    /// What could not be compared, because a snapshot lacks it.
    pub unchecked: Vec<Unchecked>,
}

/// Compares two snapshots. Traffic counters are left out, and so are the tables unless both have
/// them.
pub fn diff(before: &Snapshot, after: &Snapshot, names: Option<&Names>) -> Difference {
    let (old, mut new) = (Exam::new(before, names), Exam::new(after, names));
    let plan = Plan::from(&before.fabric);
    let comparison = Comparison::new(&plan, &new);
    new.learn_far_ends(&comparison);
    silent::check(&mut new);

    let mut changes = Changes::new(&old, &new, &comparison);
    changes.managers();
    changes.cables(&comparison);
    changes.nodes();
    let mut changes = changes.list;
    changes.sort_by_key(|change| change.kind);

    let unchecked = [(before, "first"), (after, "second")].into_iter();
    let unchecked = unchecked.flat_map(|(snapshot, which)| {
        missing(snapshot, names).into_iter().map(move |part| Unchecked {
            what: format!("{}, in the {which} snapshot", part.what),
            ..part
        })
    });
    Difference { changes, unchecked: unchecked.collect() }
}

struct Changes<'e, 'a> {
    old: &'e Exam<'a>,
    new: &'e Exam<'a>,
    /// For each node of the second snapshot, the same one in the first.
    earlier: HashMap<NodeId, Node<'a>>,
    list: Vec<Change>,
}

impl<'e, 'a> Changes<'e, 'a> {
    fn new(old: &'e Exam<'a>, new: &'e Exam<'a>, comparison: &Comparison<'_, 'a>) -> Self {
        let found = comparison.found();
        let earlier =
            found.filter_map(|(it, node)| Some((node.id(), old.fabric.node_by_guid(it.guid?)?)));
        Self { old, new, earlier: earlier.collect(), list: Vec::new() }
    }

    fn add(&mut self, kind: ChangeKind, place: Option<Place>, [before, after]: [String; 2]) {
        self.list.push(Change { kind, places: place.into_iter().collect(), before, after });
    }

    /// Adds a change at a port, or at a whole node, if the two values differ.
    fn compare<T: PartialEq + fmt::Display>(
        &mut self,
        kind: ChangeKind,
        (node, port): (Node<'_>, Option<u8>),
        values: [Option<T>; 2],
    ) {
        if let [Some(before), Some(after)] = values
            && before != after
        {
            let place = self.new.place_in(node, port);
            self.add(kind, Some(place), [before.to_string(), after.to_string()]);
        }
    }

    fn managers(&mut self) {
        let describe = |exam: &Exam<'_>| {
            let managers = exam.snapshot.managers.iter().filter_map(|it| {
                let port = exam.fabric.port(it.port)?;
                Some((port.guid(), exam.end(port), it.info.sm_state(), it.info.priority()))
            });
            let mut managers: Vec<_> = managers.collect();
            managers.sort_by_key(|it| it.0);
            let keys: Vec<_> = managers.iter().map(|it| (it.0, it.2, it.3)).collect();
            let texts = managers
                .iter()
                .map(|(_, end, state, priority)| format!("{end} ({state}, priority {priority})"));
            (keys, words::list(texts))
        };
        let (before, after) = (describe(self.old), describe(self.new));
        if before.0 != after.0 {
            self.add(ChangeKind::Manager, None, [before.1, after.1]);
        }
    }

    fn cables(&mut self, comparison: &Comparison<'_, 'a>) {
        let was_silent = |place: &Place| {
            let port = place.end.port_id().and_then(|id| self.new.fabric.port(id));
            port.is_some_and(|port| comparison.was_open(port))
        };
        let silent = self.new.findings_of(Kind::SilentNode);
        let silent = silent.filter(|it| !it.places.iter().all(was_silent)).cloned();
        let findings = silent.chain(cables::findings(self.new, comparison));
        self.list.extend(findings.map(of_finding));

        for (a, b) in exam::cables(self.new.fabric) {
            let old = self.earlier_port(a).filter(|_| comparison.kept_at(a).is_some());
            let Some((old_a, old_b)) = old.and_then(|it| Some((it, it.peer()?))) else {
                continue;
            };
            let (at, cables) = ((a.node(), Some(a.number())), [(old_a, old_b), (a, b)]);
            let state = |(a, b)| Some(states::of_link(a, b));
            self.compare(ChangeKind::LinkState, at, cables.map(state));
            let rate = |(a, b)| Some(links::rate(a, b)).map(|it| words::rate(it.0, it.1));
            self.compare(ChangeKind::LinkRate, at, cables.map(rate));
        }
    }

    fn earlier_port(&self, port: Port<'_>) -> Option<Port<'a>> {
        self.earlier.get(&port.node().id())?.port(port.number())
    }

    fn nodes(&mut self) {
        for node in self.new.fabric.nodes() {
            let Some(&old) = self.earlier.get(&node.id()) else {
                continue;
            };
            let (at, both) = ((node, None), [old, node]);
            self.compare(ChangeKind::NodeReplaced, at, both.map(|it| Some(it.guid())));
            self.compare(ChangeKind::NodeRenamed, at, both.map(|it| it.description()));
            self.routes(old, node);
            for port in node.ports() {
                if let Some(old) = old.port(port.number()) {
                    self.port(old, port);
                }
            }
        }
    }

    fn port(&mut self, old: Port<'_>, port: Port<'_>) {
        let at = (port.node(), Some(port.number()));
        if port.number() == 0 || !port.node().is_switch() {
            self.compare(ChangeKind::Lid, at, [old, port].map(address));
        }
        let before = self.old.snapshot.counters.get(old.id());
        let after = self.new.snapshot.counters.get(port.id());
        if let (Some(before), Some(after)) = (before, after) {
            self.compare(ChangeKind::Errors, at, errors(&before.counters, &after.counters));
        }
    }

    fn routes(&mut self, old: Node<'_>, switch: Node<'_>) {
        let before = self.old.snapshot.tables.as_ref().and_then(|it| it.get(old.id()));
        let after = self.new.snapshot.tables.as_ref().and_then(|it| it.get(switch.id()));
        if let (Some(before), Some(after)) = (before, after) {
            self.compare(ChangeKind::Routes, (switch, None), entries(before, after));
        }
    }
}

fn of_finding(finding: Finding) -> Change {
    let kind = match finding.kind {
        Kind::CableMissing => ChangeKind::CableRemoved,
        Kind::CableExtra => ChangeKind::CableAdded,
        Kind::CableMoved => ChangeKind::CableMoved,
        _ => ChangeKind::NodeSilent,
    };
    Change { kind, places: finding.places, before: finding.expected, after: finding.found }
}

fn address(port: Port<'_>) -> Option<String> {
    Some(match (port.lid(), port.lmc()?) {
        (None, _) => "no LID".into(),
        (Some(lid), 0) => format!("LID {lid}"),
        (Some(lid), lmc) => format!("LID {lid}, LMC {lmc}"),
    })
}

/// The error counters that differ, before and after.
fn errors(before: &Counters, after: &Counters) -> [Option<String>; 2] {
    let errors = before.iter().filter(|it| it.0.kind() == pma::Kind::Error);
    let pairs = errors.filter_map(|(it, old)| Some((it, [old.raw(), after.get(it)?.raw()])));
    let changed: Vec<_> = pairs.filter(|(_, [old, new])| old != new).collect();
    [0, 1].map(|side| {
        let texts = changed.iter().map(|(it, values)| format!("{it} {}", values[side]));
        Some(texts.collect::<Vec<_>>().join(", "))
    })
}

/// The first entry that differs, before and after, and how many more do.
fn entries(before: &UnicastTable, after: &UnicastTable) -> [Option<String>; 2] {
    let longer = std::cmp::max_by_key(before, after, |it| it.as_bytes().len());
    let lids = longer.entries().map(|(lid, _)| lid).filter(|_| before != after);
    let mut changed = lids.filter(|&lid| before.port(lid) != after.port(lid));
    let Some(lid) = changed.next() else {
        return [None, None];
    };
    let [before, mut after] = [before, after].map(|table| match table.port(lid) {
        Some(port) => format!("LID {lid} by port {port}"),
        None => format!("LID {lid} by no port"),
    });
    if let more @ 1.. = changed.count() {
        after += &format!(", and {} changed", words::count(more, "more LID"));
    }
    [Some(before), Some(after)]
}
