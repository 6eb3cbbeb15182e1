//! What changed between two snapshots.

use std::collections::HashMap;
use std::fmt;

use super::exam::Exam;
use super::finding::named;
use super::plan::{Comparison, Plan};
use super::{
    Endpoint, Finding, Kind, Manager, Names, Place, Unchecked, cables, missing, physical, ports,
    silent, words,
};
use crate::fabric::{Node, NodeId, Port};
use crate::link::Rate;
use crate::pma::{self, Counter, Counters};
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
        /// A port has a cable or module with another serial or part number.
        CableReplaced = "cable-replaced",
        /// A node has another firmware version or PSID.
        Firmware = "firmware",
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

/// Compares two snapshots. Traffic counters are left out, and so are the tables and the physical
/// layer unless both have them.
pub fn diff(before: &Snapshot, after: &Snapshot, names: Option<&Names>) -> Difference {
    let (old, mut new) = (Exam::new(before, names), Exam::new(after, names));
    let plan = Plan::from(&before.fabric);
    let comparison = Comparison::new(&plan, &new);
    new.learn_far_ends(&comparison);
    silent::check(&mut new);

    let mut changes = Changes::new(&old, &new, &comparison);
    changes.managers();
    changes.cables(&comparison);
    changes.list.retain(|change| !new.each_link(&change.places, ports::is_unstable));
    changes.nodes();
    let mut changes = changes.list;
    changes.sort_by_key(|change| change.kind);
    physical::name_cages(changes.iter_mut().flat_map(|change| &mut change.places), after);

    let unchecked = [(before, "first"), (after, "second")].into_iter();
    let unchecked = unchecked.flat_map(|(snapshot, which)| {
        missing(snapshot, names).into_iter().map(move |part| Unchecked {
            what: format!("{}, in the {which} snapshot", part.what),
            ..part
        })
    });
    new.unchecked.extend(unchecked);
    skip_twins(&old, &mut new);
    Difference { changes, unchecked: new.unchecked }
}

/// Of nodes that share a GUID in either snapshot, it is not known which is which.
fn skip_twins(old: &Exam<'_>, new: &mut Exam<'_>) {
    let is_twin = |node: &Node<'_>| {
        node.shares_guid()
            || old.fabric.node_by_guid(node.guid()).is_some_and(|old| old.shares_guid())
    };
    let twins = new.fabric.nodes().filter(is_twin);
    let places = twins.map(|node| new.locate(node).noting("its GUID was or is another node's too"));
    new.skip_at(places.collect(), |nodes| {
        format!("{} with a shared GUID", words::count(nodes, "node"))
    });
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
        let earlier = found
            .filter_map(|(socket, node)| Some((node.id(), old.fabric.node_by_guid(socket.guid?)?)))
            .filter(|(_, old)| !old.shares_guid());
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

    /// A manager that one snapshot could not see or ask is left out of both.
    fn managers(&mut self) {
        let [mut before, mut after] = [self.old, self.new].map(Manager::all);
        before.retain(|manager| !manager.is_unknown_in(self.new));
        after.retain(|manager| !manager.is_unknown_in(self.old));
        if !before.iter().map(Manager::key).eq(after.iter().map(Manager::key)) {
            self.add(ChangeKind::Manager, None, [before, after].map(words::list));
        }
    }

    fn cables(&mut self, comparison: &Comparison<'_, 'a>) {
        let port = |end: &Endpoint| self.new.fabric.port(end.port_id()?);
        let was_silent =
            |place: &Place| port(&place.end).is_some_and(|end| comparison.was_peerless(end));
        let is_new = |finding: &&Finding| {
            finding.rule != silent::NO_PORTS.name && !finding.places.iter().all(was_silent)
        };
        let silent = self.new.findings.iter().filter(is_new).cloned();
        // What was beyond a port that could not be read may have been there all along.
        let was_unread = |finding: &Finding| {
            let ends = finding.places.iter().flat_map(Place::ends).filter_map(port);
            let mut earlier = ends.filter_map(|end| self.earlier_port(end));
            finding.rule == cables::REVEALED.name && earlier.any(|old| old.info().is_none())
        };
        let mut moved = cables::findings(self.new, comparison, comparison.missing.clone());
        moved.retain(|finding| !was_unread(finding));
        let changes: Vec<_> = silent.chain(moved).map(of_finding).collect();
        self.list.extend(changes);

        for (a, b) in ports::cables(self.new.fabric) {
            let old = self.earlier_port(a).filter(|_| comparison.kept_at(a).is_some());
            if let Some((old_a, old_b)) = old.and_then(|old| Some((old, old.peer()?))) {
                self.link([old_a, old_b], [a, b]);
            }
        }
    }

    /// Compares only what both snapshots know.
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
            let name = physical::module_name;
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
            let firmware = [(self.old, old), (self.new, node)].map(|(exam, node)| {
                let reading = physical::node(exam.snapshot, node)?;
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

/// The change that a finding against the first snapshot stands for.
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
    use crate::fabric::{Builder, Fault, FaultKind};
    use crate::smp::{NodeInfo, NodeType, PortInfo};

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
