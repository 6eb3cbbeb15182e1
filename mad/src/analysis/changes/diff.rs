//! What changed between two snapshots.

use std::collections::HashMap;
use std::fmt;

use crate::analysis::health::evidence::{Evidence, phy, ports};
use crate::analysis::health::group::Grouper;
use crate::analysis::health::kind::named;
use crate::analysis::health::rule::{Check, Observations};
use crate::analysis::health::{
    Checks, Finding, Kind, ManagerReport, Place, Plan, Rule, Unchecked, missing, words,
};
use crate::subnet::fabric::{Node, NodeId, Port};
use crate::subnet::names::NameMap;
use crate::subnet::routing::UnicastTable;
use crate::subnet::snapshot::Snapshot;
use crate::wire::link::Rate;
use crate::wire::pma::{self, Counter, Counters};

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
        /// A node has the same description but a different GUID.
        NodeReplaced = "node-replaced",
        /// A node's description changed.
        NodeRenamed = "node-renamed",
        /// A link's state changed.
        LinkState = "link-state",
        /// A link's width or speed changed.
        LinkRate = "link-rate",
        /// A port's LID or LMC changed.
        Lid = "lid",
        /// A port's error counters rose, or were reset.
        Errors = "errors",
        /// A switch's forwarding table changed.
        Routes = "routes",
        /// The serial or part number of a port's cable or module changed.
        CableReplaced = "cable-replaced",
        /// A node's firmware version or PSID changed.
        Firmware = "firmware",
    }
}

/// One difference between two snapshots. As in a [`Finding`], its texts may come from the fabric,
/// so escape them for wherever they go.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// What kind of change it is.
    pub kind: ChangeKind,
    /// What changed, in one sentence.
    pub message: String,
    /// Where the change is. Node IDs refer to the second snapshot.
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

/// Compares two snapshots. Traffic counters are left out, and so are the tables and the physical
/// layer unless both have them.
pub fn diff(before: &Snapshot, after: &Snapshot, names: Option<&NameMap>) -> Difference {
    let plan = Plan::from(&before.fabric);
    let checks = Checks { names, plan: Some(&plan), ..Checks::default() };
    let (old, new) = (Evidence::bare(before, &checks), Evidence::new(after, &checks));
    let mut changes = Changes::new(&old, &new);
    changes.managers();
    changes.cables();
    changes.nodes();
    changes.list.sort_by_key(|change| change.kind);

    // Nodes that share a GUID in either snapshot cannot be matched, so report them as unchecked.
    let was_twin =
        |node: &Node<'_>| old.fabric.node_by_guid(node.guid()).is_some_and(|old| old.shares_guid());
    let (twins, mut out) = (
        new.fabric.nodes().filter(|node| node.shares_guid() || was_twin(node)),
        Observations::default(),
    );
    let twins =
        twins.map(|node| new.locate(node).noting("it shares its GUID in one of the snapshots"));
    out.skip_at("{} with a shared GUID", "node", twins);
    if new.expected.plan.is_foreign {
        out.skip("the cables", "the two snapshots have no device in common");
    }
    let unchecked =
        [(before, "first"), (after, "second")].into_iter().flat_map(|(snapshot, which)| {
            let in_snapshot = move |part: Unchecked| Unchecked {
                what: format!("{}, in the {which} snapshot", part.what),
                ..part
            };
            missing(snapshot, names).into_iter().map(in_snapshot)
        });
    let skipped = new.expected.skipped.iter().cloned().chain(out.skipped).map(Unchecked::from);
    Difference { changes: changes.list, unchecked: unchecked.chain(skipped).collect() }
}

struct Changes<'e, 'a> {
    old: &'e Evidence<'a>,
    new: &'e Evidence<'a>,
    /// For each node of the second snapshot, the same one in the first.
    earlier: HashMap<NodeId, Node<'a>>,
    list: Vec<Change>,
}

impl<'e, 'a> Changes<'e, 'a> {
    fn new(old: &'e Evidence<'a>, new: &'e Evidence<'a>) -> Self {
        let same = new.expected.plan.guids.iter();
        let earlier = same.filter_map(|&(guid, node)| Some((node, old.fabric.node_by_guid(guid)?)));
        Self {
            old,
            new,
            earlier: earlier.filter(|(_, old)| !old.shares_guid()).collect(),
            list: Vec::new(),
        }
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
            let (place, before, after) =
                (self.new.place_in(node, port), before.to_string(), after.to_string());
            let message = match kind {
                ChangeKind::NodeReplaced => {
                    format!("{} was replaced: its GUID went from {before} to {after}", place.end)
                }
                ChangeKind::NodeRenamed => format!("{} was called {before} before", place.end),
                ChangeKind::LinkState | ChangeKind::LinkRate => {
                    format!("the link {place} went from {before} to {after}")
                }
                ChangeKind::Firmware => {
                    format!("{} runs firmware {after} instead of {before}", place.end)
                }
                ChangeKind::Routes => {
                    format!("{} forwards {after}, instead of {before}", place.end)
                }
                _ => format!("{} has {after} instead of {before}", place.end),
            };
            self.list.push(Change { kind, message, places: vec![place], before, after });
        }
    }

    /// Compares the subnet managers. A manager that either snapshot could not see or query is left
    /// out.
    fn managers(&mut self) {
        let [mut before, mut after] = [self.old, self.new].map(ManagerReport::all);
        before.retain(|manager| !manager.is_unknown_in(self.new.snapshot));
        after.retain(|manager| !manager.is_unknown_in(self.old.snapshot));
        let has = |managers: &[ManagerReport], own: &ManagerReport| {
            managers.iter().any(|other| other.key() == own.key())
        };
        let gone = before.iter().filter(|old| after.iter().all(|now| now.guid != old.guid));
        let mut news: Vec<_> = gone
            .map(|old| format!("the subnet manager on {} has stopped", old.end.label))
            .collect();
        news.extend(after.iter().filter(|now| !has(&before, now)).map(|now| {
            format!(
                "the subnet manager on {} is now {}, with priority {}",
                now.end.label, now.state, now.priority
            )
        }));
        if !news.is_empty() {
            let (kind, [before, after]) = (ChangeKind::Manager, [before, after].map(words::list));
            self.list.push(Change {
                kind,
                message: news.join("; "),
                places: Vec::new(),
                before,
                after,
            });
        }
    }

    /// Compares the cables, by running the plan rules with the first snapshot as the plan.
    fn cables(&mut self) {
        let (new, mut out) = (self.new, Observations::default());
        let compares =
            |rule: &&Rule| rule.kind == Kind::SilentNode || rule.checks.contains(&Check::PLAN);
        let rules: Vec<_> = Rule::ALL.iter().copied().filter(compares).collect();
        new.observe(&rules, &mut out);
        let ports = |place: &Place| Vec::from_iter(place.ends().filter_map(|end| new.port(end)));
        // A silent port is a change only if its peer is unknown now, but was not unknown before.
        let is_new = |port: &Port<'_>| {
            ports::has_unknown_peer(*port) && !new.expected.plan.peerless.contains(&port.id())
        };
        out.list.retain(|own| {
            own.rule.kind != Kind::SilentNode
                || own.place.iter().flat_map(ports).take(1).all(|port| is_new(&port))
        });
        // A cable at a port that could not be read earlier may have been there all along.
        let was_unread = |finding: &Finding| {
            let mut earlier =
                finding.places.iter().flat_map(ports).filter_map(|end| self.earlier_port(end));
            finding.kind == Kind::CableExtra && earlier.any(|old| old.info().is_none())
        };
        let findings = Grouper::new(new, &rules, &out.list).findings(out.list).into_iter();
        let changes: Vec<_> =
            findings.filter(|finding| !was_unread(finding)).map(of_finding).collect();
        self.list.extend(changes);

        for (a, b) in ports::cables(new.fabric).filter(|&(a, _)| new.is_settled(a)) {
            let old =
                self.earlier_port(a).filter(|_| new.expected.plan.rates.contains_key(&a.id()));
            if let Some((old_a, old_b)) = old.and_then(|old| Some((old, old.peer()?))) {
                self.link([old_a, old_b], [a, b]);
            }
        }
    }

    /// Compares the state, rate and modules of a link, as far as both snapshots know them.
    fn link(&mut self, old: [Port<'_>; 2], new: [Port<'_>; 2]) {
        let (at, cables) = ((new[0].node(), Some(new[0].number())), [old, new]);
        let is_read = |end: &usize| old[*end].info().and(new[*end].info()).is_some();
        let mut read = (0..2).filter(is_read);
        if let Some(first) = read.next() {
            let last = read.next().unwrap_or(first);
            let state = |ends: [Port<'_>; 2]| Some(words::link_state(ends[first], ends[last]));
            self.compare(ChangeKind::LinkState, at, cables.map(state));
        }
        let [before, after] = cables.map(|[a, b]| ports::rate(a, b));
        let known = |rate: Rate, other: Rate| {
            Some(Rate { width: other.width.and(rate.width), speed: other.speed.and(rate.speed) })
        };
        self.compare(ChangeKind::LinkRate, at, [known(before, after), known(after, before)]);

        let module = |end: usize| {
            let name = phy::module_name;
            name(self.old.snapshot, old[end]).zip(name(self.new.snapshot, new[end]))
        };
        let (before, after) = (0..2).filter_map(module).filter(|(old, new)| old != new).unzip();
        let names = [before, after].map(|mut names: Vec<_>| {
            names.dedup();
            Some(names.join(", and at the other end "))
        });
        self.compare(ChangeKind::CableReplaced, at, names);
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
            self.compare(ChangeKind::NodeReplaced, at, both.map(|node| Some(node.guid())));
            self.compare(ChangeKind::NodeRenamed, at, both.map(|node| node.description()));
            let firmware = [(self.old, old), (self.new, node)].map(|(evidence, node)| {
                let reading = phy::node(evidence.snapshot, node)?;
                Some(format!("{} with PSID {}", reading.firmware()?, reading.psid()?))
            });
            self.compare(ChangeKind::Firmware, at, firmware);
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
        let before = self.old.snapshot.tables.as_ref().and_then(|tables| tables.get(old.id()));
        let after = self.new.snapshot.tables.as_ref().and_then(|tables| tables.get(switch.id()));
        if let (Some(before), Some(after)) = (before, after) {
            self.compare(ChangeKind::Routes, (switch, None), entries(before, after));
        }
    }
}

/// Converts a finding, made with the first snapshot as the plan, into a change.
fn of_finding(finding: Finding) -> Change {
    let (subject, cables) = (&finding.subject, words::count(finding.places.len(), "cable"));
    let first = finding.places.first().map(Place::to_string).unwrap_or_default();
    let is_device = finding.places.len() > 1;
    let (kind, message) = match finding.kind {
        Kind::CableMissing if is_device => {
            (ChangeKind::CableRemoved, finding.message.replacen(" is down", " went down", 1))
        }
        Kind::CableMissing => (ChangeKind::CableRemoved, format!("the link {first} went down")),
        Kind::CableExtra if is_device => {
            (ChangeKind::CableAdded, format!("{subject} came up, with {cables}"))
        }
        Kind::CableExtra => {
            (ChangeKind::CableAdded, format!("the link {first} came up, as {}", finding.found))
        }
        Kind::CableMoved if is_device => {
            (ChangeKind::CableMoved, format!("{cables} have changed places, such as {first}"))
        }
        Kind::CableMoved => {
            (ChangeKind::CableMoved, format!("the cable {} is now {first}", finding.expected))
        }
        _ => (
            ChangeKind::NodeSilent,
            finding.message.replacen(" does not answer", " stopped answering", 1),
        ),
    };
    let after = if kind == ChangeKind::CableMoved { first } else { finding.found };
    let places = finding.places.into_iter().map(|place| match kind {
        // Drop the note of a moved cable, since it only says how to move the cable back.
        ChangeKind::CableMoved => Place { note: None, observations: Vec::new(), ..place },
        _ => Place { observations: Vec::new(), ..place },
    });
    Change { kind, message, places: places.collect(), before: finding.expected, after }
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
    let has_moved = |&counter: &Counter| {
        counter.kind() == pma::Kind::Error && after.since(before, counter).has_moved()
    };
    let moved: Vec<_> = Counter::ALL.iter().copied().filter(has_moved).collect();
    [before, after].map(|counters| {
        let text = |&counter: &Counter| Some(format!("{counter} {}", counters.get(counter)?.raw()));
        Some(moved.iter().filter_map(text).collect::<Vec<_>>().join(", "))
    })
}

/// The first entry that differs, before and after, and how many more do.
fn entries(before: &UnicastTable, after: &UnicastTable) -> [Option<String>; 2] {
    let longer = std::cmp::max_by_key(before, after, |table| table.as_bytes().len());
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subnet::fabric::{Builder, Fault, FaultKind};
    use crate::wire::smp::{NodeInfo, NodeType, PortInfo};

    #[test]
    fn a_silence_beyond_a_port_that_is_down_is_no_change_from_itself() {
        let (mut builder, mut info) = (Builder::new(), NodeInfo::default());
        info.set_node_type(NodeType::SWITCH);
        info.set_node_guid(ib_umad::Guid(1));
        info.set_num_ports(1);
        let node = builder.add_node(info, None, None).unwrap();
        builder.add_port(node.port(1), info.port_guid(), Some(PortInfo::default()), None).unwrap();
        builder.add_fault(Fault::new(node, Some(1), FaultKind::SilentPeer, "")).unwrap();
        let snapshot = Snapshot::new(std::time::UNIX_EPOCH, builder.build(node.port(0)).unwrap());
        assert_eq!(diff(&snapshot, &snapshot, None).changes, []);
    }

    #[test]
    fn like_cables_between_nodes_that_share_guids_are_no_change_from_themselves() {
        let (mut builder, mut info) = (Builder::new(), NodeInfo::default());
        info.set_node_type(NodeType::SWITCH);
        info.set_num_ports(2);
        let chain = [1, 2, 1, 2].map(|guid| {
            info.set_node_guid(ib_umad::Guid(guid));
            builder.add_node(info, None, None).unwrap()
        });
        for pair in chain.windows(2) {
            builder.connect(pair[0].port(2), pair[1].port(1)).unwrap();
        }
        let fabric = builder.build(chain[0].port(0)).unwrap();
        let snapshot = Snapshot::new(std::time::UNIX_EPOCH, fabric);
        assert_eq!(diff(&snapshot, &snapshot, None).changes, []);
    }
}
