//! The input to the rules: the snapshot, the facts derived from it, and the expected fabric. This
//! module does not depend on any particular rule.

mod ber_limits;
pub(crate) mod bit_errors;
pub(crate) mod congestion;
pub(crate) mod counters;
pub(crate) mod firmware;
pub(crate) mod gaps;
pub(crate) mod guess;
pub(crate) mod managers;
pub(crate) mod optics;
pub(crate) mod partitions;
pub(crate) mod phy;
pub(crate) mod routes;
pub(crate) mod settings;
pub(crate) mod what_if;

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

pub use self::ber_limits::BerLimits;
pub use self::firmware::WantedFirmware;
pub(crate) use self::guess::Use;
pub use self::managers::ManagerReport;
use super::expected::Expected;
use super::rule::{Blames, Need, Observations, Rule};
use super::{Checks, Endpoint, Past, Place};
pub(crate) use crate::analysis::ports;
use crate::analysis::shape::{Shape, Wiring};
use crate::subnet::fabric::{Fabric, Node, Port, PortId};
use crate::subnet::names::{HostList, NameMap};
use crate::subnet::snapshot::Snapshot;
use crate::wire::pma::Thresholds;
use crate::wire::smp::PhysicalState;

const DISABLED: &str = "The port is Disabled, so somebody or the switch has turned it off. Find out \
    why, and then turn it on with `ibportstate enable`.";

/// Everything that a [`Rule`] may look at, with methods that name the ports and devices it finds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Evidence<'a> {
    /// The fabric as it is now, with its counters and managers.
    pub snapshot: &'a Snapshot,
    /// The nodes, ports and cables of the snapshot.
    pub fabric: &'a Fabric,
    /// Their roles, tiers and hosts.
    pub shape: Shape<'a>,
    /// The snapshot of [`Checks::since`], unless it turns out to be the later of the two.
    pub earlier: Option<&'a Snapshot>,
    /// What the history knows, if there is one.
    pub past: Option<&'a Past>,
    /// The highest value of each error counter that is not reported.
    pub thresholds: Thresholds,
    /// Limits on bit error rates that replace the defaults.
    pub ber_limits: BerLimits,
    /// The hosts of a job, which must be able to talk to each other.
    pub job: Option<&'a HostList>,
    pub(crate) without: &'a [PortId],
    /// The firmware that devices should run.
    pub firmware: WantedFirmware,
    pub(crate) expected: Expected,
    pub(crate) identified: super::Identified,
    pub(crate) judges_phy: bool,
    /// For each node that is an adapter, the name of its host, or its GUID if the host has no name.
    hosts: Vec<Option<Arc<str>>>,
    derived: RefCell<HashMap<TypeId, Rc<dyn Any>>>,
}

/// Data that several rules need, and that is computed once from the evidence.
pub(crate) trait Derived: Any {
    fn derive(evidence: &Evidence<'_>) -> Self;
}

impl<'a> Evidence<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot, checks: &Checks<'a>) -> Self {
        let mut evidence = Self::bare(snapshot, checks);
        evidence.expected = Expected::new(&evidence, checks);
        evidence
    }

    /// Builds the evidence without comparing the fabric with a plan or any other record.
    pub(crate) fn bare(snapshot: &'a Snapshot, checks: &Checks<'a>) -> Self {
        let fabric = &snapshot.fabric;
        let mut shape = Shape::with_names(fabric, checks.names.unwrap_or(&NameMap::default()));
        let identified = checks.plan.map(|plan| plan.identify_in(&shape)).unwrap_or_default();
        if !identified.names.is_empty() {
            shape = Shape::with_names(fabric, &identified.added_to(shape.names()));
        }
        let mut hosts = vec![None; fabric.nodes().len()];
        for host in shape.hosts() {
            let name: Arc<str> =
                host.name().map_or_else(|| host.adapters()[0].guid().to_string().into(), Arc::from);
            host.adapters().iter().for_each(|own| hosts[own.id().index()] = Some(name.clone()));
        }
        Self {
            snapshot,
            fabric,
            shape,
            earlier: checks.since.filter(|since| since.time <= snapshot.time),
            past: checks.past,
            thresholds: checks.thresholds,
            ber_limits: checks.ber_limits,
            job: checks.hosts,
            without: checks.without,
            firmware: checks.firmware.clone(),
            expected: Expected::default(),
            identified,
            judges_phy: checks.phy,
            hosts,
            derived: RefCell::default(),
        }
    }

    pub(crate) fn observe(&self, rules: &[&'static Rule], out: &mut Observations) {
        for &rule in rules {
            out.rule = Some(rule);
            (rule.observe)(self, out);
        }
        out.rule = None;
        // A cable is not to blame for a link that somebody has turned off.
        let is_disabled = |end: &Endpoint| {
            let info = self.port(end).and_then(|port| port.info());
            info.is_some_and(|info| info.physical_state() == PhysicalState::DISABLED)
        };
        for own in out.list.iter_mut().filter(|own| own.rule.blames == Blames::Cable) {
            if own.blame.is_none() && own.ends().any(is_disabled) {
                own.advising(DISABLED);
            }
        }
    }

    /// Returns derived data, computing it on first use.
    pub(crate) fn get<T: Derived>(&self) -> Rc<T> {
        let known = self.derived.borrow().get(&TypeId::of::<T>()).cloned();
        known.and_then(|known| known.downcast().ok()).unwrap_or_else(|| {
            let derived = Rc::new(T::derive(self));
            self.derived.borrow_mut().insert(TypeId::of::<T>(), derived.clone());
            derived
        })
    }

    /// The reason why something that a check needs is not available, if it is not.
    pub(crate) fn lack(&self, need: Need) -> Option<&'static str> {
        match need {
            Need::Plan if self.expected.plan.is_foreign => {
                Some("none of the plan's devices is in this fabric, by GUID or by name")
            }
            Need::Earlier if self.earlier.is_none() && self.past.is_none() => {
                Some("the snapshot to compare with is newer than this one")
            }
            Need::Earlier if self.expected.earlier.is_foreign => {
                Some("the earlier snapshot has no device of this fabric")
            }
            _ => need.absence(self.snapshot),
        }
    }

    /// Every cable and every link between two chips, once, from a switch's end if it has one. Links
    /// to built-in nodes are left out, and so are those that changed during the sweep.
    pub fn links(&self) -> impl Iterator<Item = (Port<'a>, Port<'a>)> + Clone {
        let links = ports::cables(self.fabric).filter(|&(a, _)| self.is_settled(a));
        links.filter(|&(a, _)| self.shape.wiring(a) != Wiring::BuiltIn)
    }

    /// Whether the readings of a port's link are reliable. If they are not, the link is reported as
    /// unchecked.
    pub(crate) fn is_settled(&self, port: Port<'_>) -> bool {
        !ports::both_ends(port).any(|end| ports::is_unstable(end) || phy::is_disputed(self, end))
    }

    /// The endpoint for a whole node.
    pub fn device(&self, node: Node<'_>) -> Endpoint {
        Endpoint {
            name: self.shape.names().label(node).into(),
            label: self.shape.label(node).clone(),
            host: self.host(node).cloned(),
            guid: Some(node.guid()),
            lid: node.lid(),
            node: Some(node.id()),
            ..Endpoint::default()
        }
    }

    /// The endpoint for one port.
    pub fn end(&self, port: Port<'_>) -> Endpoint {
        let cage = phy::cage(self.snapshot, port.id());
        Endpoint { port: Some(port.number()), lid: port.lid(), cage, ..self.device(port.node()) }
    }

    /// A port, with the other end of its cable as far as that is known or expected.
    pub fn place(&self, port: Port<'_>) -> Place {
        match port.peer() {
            Some(peer) => Place {
                is_linked: true,
                rows: self.expected.plan.rows.get(&port.id()).cloned().unwrap_or_default(),
                ..Place::new(self.end(port), Some(self.end(peer)))
            },
            None => {
                let expected = self.expected.beyond(port.id()).cloned();
                expected.unwrap_or_else(|| Place::new(self.end(port), None))
            }
        }
    }

    /// The place for one port of a node, or for the whole node if `port` is `None` or does not
    /// exist.
    pub fn place_in(&self, node: Node<'_>, port: Option<u8>) -> Place {
        match port.and_then(|number| node.port(number)) {
            Some(port) => self.place(port),
            None => Place::new(self.device(node), None),
        }
    }

    /// A node, with the cable by which it was reached, so that one can find it in a rack.
    pub fn locate(&self, node: Node<'_>) -> Place {
        self.place_in(node, Some(node.info().local_port_num()))
    }

    pub(crate) fn host(&self, adapter: Node<'_>) -> Option<&Arc<str>> {
        self.hosts[adapter.id().index()].as_ref()
    }

    pub(crate) fn node(&self, end: &Endpoint) -> Option<Node<'a>> {
        self.fabric.node(end.node?)
    }

    pub(crate) fn port(&self, end: &Endpoint) -> Option<Port<'a>> {
        self.fabric.port(end.port_id()?)
    }

    /// Whether a port has no link, and no plan, snapshot or other record has a cable there.
    pub(crate) fn is_vacant(&self, port: Port<'_>) -> bool {
        port.number() != 0 && ports::is_free(port) && self.expected.beyond(port.id()).is_none()
    }

    /// Whether a vacant port shows signs of an earlier link: it has counted traffic, or it holds an
    /// idle module. The signs are ignored if the plan has every cable of its switch, or if the
    /// history says that the link was removed on purpose.
    pub(crate) fn has_lost_link(&self, port: Port<'_>) -> bool {
        self.is_vacant(port)
            && !self.expected.plan.complete_switches.contains(&port.node().id())
            && !self.past.is_some_and(|past| past.is_retired(port))
            && (counters::has_had_traffic(self, port) || phy::has_idle_module(self, port))
    }

    /// Whether a port has no link, and nothing says that it should.
    pub(crate) fn is_unused(&self, port: Port<'_>) -> bool {
        self.is_vacant(port) && !self.has_lost_link(port)
    }

    /// What a switch's port leads to, given its far end if that is known or expected.
    pub(crate) fn leads_to(&self, port: Port<'_>, far: Option<&Endpoint>) -> Option<Use> {
        let Some(far) = far else {
            return self.get::<guess::CablingPatterns>().use_of(self, port);
        };
        let is_switch = match self.node(far) {
            Some(node) => node.is_switch(),
            None => self.expected.unseen(far).is_some_and(|device| device.is_switch),
        };
        Some(if is_switch { Use::Switch } else { Use::Host })
    }
}
