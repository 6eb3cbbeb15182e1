//! What all checks share: the snapshot, the naming of its parts, and the results so far.

use std::collections::HashMap;
use std::rc::Rc;

use ib_umad::Guid;

use super::focus::Focus;
use super::plan::Comparison;
use super::{Absent, Endpoint, Finding, Names, Place, Unchecked};
use crate::fabric::{Fabric, Node, Port, PortId};
use crate::names::NameMap;
use crate::shape::Shape;
use crate::snapshot::Snapshot;

pub(crate) struct Exam<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) fabric: &'a Fabric,
    pub(super) shape: Rc<Shape<'a>>,
    pub(super) names: NameMap,
    /// What a plan or an earlier snapshot has beyond ports with no known peer.
    far_ends: HashMap<PortId, Endpoint>,
    pub(super) focus: Option<Focus>,
    pub(super) findings: Vec<Finding>,
    pub(super) unchecked: Vec<Unchecked>,
    pub(super) absent: Vec<Absent>,
}

impl<'a> Exam<'a> {
    pub(super) fn new(snapshot: &'a Snapshot, names: Option<&'a Names>) -> Self {
        Self {
            snapshot,
            fabric: &snapshot.fabric,
            shape: Rc::new(Shape::of(&snapshot.fabric)),
            names: names.cloned().unwrap_or_default().into(),
            far_ends: HashMap::new(),
            focus: None,
            findings: Vec::new(),
            unchecked: Vec::new(),
            absent: Vec::new(),
        }
    }

    pub(super) fn learn_far_ends(&mut self, comparison: &Comparison<'_, '_>) {
        for (port, far_end) in comparison.far_ends(self) {
            self.far_ends.insert(port, far_end);
        }
    }

    /// What a plan or an earlier snapshot has beyond a port with no known peer.
    pub(super) fn far_end(&self, port: Port<'_>) -> Option<&Endpoint> {
        self.far_ends.get(&port.id())
    }

    pub(super) fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub(super) fn skip(&mut self, what: impl Into<String>, reason: impl Into<String>) {
        self.unchecked.push(Unchecked {
            what: what.into(),
            reason: reason.into(),
            places: Vec::new(),
        });
    }

    /// Records places that have their reasons as notes, if there are any. `what` gets their number.
    pub(super) fn skip_at(&mut self, mut places: Vec<Place>, what: impl FnOnce(usize) -> String) {
        if let Some(focus) = &self.focus {
            places.retain(|place| focus.has_place(self.fabric, place));
        }
        if let Some(first) = places.first() {
            self.unchecked.push(Unchecked {
                what: what(places.len()),
                reason: first.note.clone().unwrap_or_default(),
                places,
            });
        }
    }

    pub(super) fn mapped_name(&self, guid: Guid) -> Option<&str> {
        self.names.get(guid)
    }

    pub(super) fn name(&self, node: Node<'_>) -> String {
        self.names.label(node).into()
    }

    pub(super) fn node_end(&self, node: Node<'_>) -> Endpoint {
        Endpoint {
            name: self.name(node),
            guid: Some(node.guid()),
            port: None,
            lid: node.lid(),
            node: Some(node.id()),
            cage: None,
        }
    }

    pub(super) fn end(&self, port: Port<'_>) -> Endpoint {
        Endpoint { port: Some(port.number()), lid: port.lid(), ..self.node_end(port.node()) }
    }

    /// A port, with the other end of its cable as far as that is known.
    pub(super) fn place(&self, port: Port<'_>) -> Place {
        let peer = port.peer().map(|peer| self.end(peer));
        let peer = peer.or_else(|| self.far_end(port).cloned());
        Place::new(self.end(port), peer)
    }

    /// One port of a node, or else the whole node.
    pub(super) fn place_in(&self, node: Node<'_>, port: Option<u8>) -> Place {
        match port.and_then(|number| node.port(number)) {
            Some(port) => self.place(port),
            None => Place::new(self.node_end(node), None),
        }
    }

    /// Whether `holds` is true of an end of each place that has a port in the fabric, and there is one.
    pub(super) fn each_link(&self, places: &[Place], holds: impl Fn(Port<'a>) -> bool) -> bool {
        let links = places.iter().filter_map(|place| {
            place.ends().filter_map(|end| self.fabric.port(end.port_id()?)).map(&holds).max()
        });
        links.min() == Some(true)
    }

    /// A node, with the cable by which it was reached, so that one can find it in a rack.
    pub(super) fn locate(&self, node: Node<'_>) -> Place {
        self.place_in(node, Some(node.info().local_port_num()))
    }
}
