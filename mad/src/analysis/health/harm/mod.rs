//! The hosts that each finding cuts off or slows.
//!
//! A check need not say: it follows from the finding's places and its [`Effect`]. One that knows
//! better names the nodes with [`Finding::harming`].

mod absent;
mod roster;
mod unseen;
mod ways;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

pub use self::absent::Absent;
use self::roster::{HostId, Roster};
use self::unseen::Unseen;
use self::ways::Ways;
use super::exam::Exam;
use super::habits::{Habits, Use};
use super::inputs::Inputs;
use super::ports::is_inactive;
use super::{Endpoint, Finding, Kind, Place, Severity};
use crate::analysis::graph::neighbours;
use crate::fabric::{Node, NodeId, Port};

/// The hosts that a [`Finding`] harms, as seen from the local port. Both lists are sorted.
///
/// A host goes by its name without the domain. An adapter that gives no host name goes by its
/// GUID, which [`is_name`](crate::names::is_name) tells from a name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Harm {
    /// Those that have no working link into this subnet left.
    pub cut_off: Vec<Arc<str>>,
    /// Those that still have one, but have lost an adapter, a path or some of their bandwidth.
    pub slowed: Vec<Arc<str>>,
}

/// What a fault does to the traffic at its places.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    None,
    Slows,
    Stops,
}

impl Effect {
    fn of(finding: &Finding) -> Self {
        match finding.kind {
            _ if finding.severity == Severity::Hint => Self::None,
            Kind::SilentNode
            | Kind::PortNotActive
            | Kind::CableMissing
            | Kind::DuplicateGuid
            | Kind::DuplicateLid => Self::Stops,
            Kind::NoSm
            | Kind::MultipleMasters
            | Kind::SmChanged
            | Kind::RouteBroken
            | Kind::CableMoved
            | Kind::CableExtra
            | Kind::Optics
            | Kind::FirmwareMismatch
            | Kind::SwitchHealth => Self::None,
            _ => Self::Slows,
        }
    }
}

/// The nodes that a check itself says are harmed. A switch stands for the hosts below it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Victims {
    /// Adapters that cannot be reached at all.
    pub(super) lost: Vec<NodeId>,
    pub(super) slowed: Vec<NodeId>,
}

/// Above the leaves, traffic has so many paths that a finding slows the hosts below a switch only
/// if it is about one in this many of its uplinks.
const NOTICEABLE_SHARE: usize = 4;

/// Fills in [`Finding::hosts`]. It takes all findings at once, since two may cut off a host that
/// each alone would only slow. Returns the devices that they miss.
pub(super) fn assess(
    exam: &Exam<'_>,
    inputs: &Inputs<'_>,
    findings: &mut [Finding],
) -> Vec<Absent> {
    if findings.iter().all(|finding| finding.severity == Severity::Hint) {
        return Vec::new();
    }
    let mut roster = Roster::new(exam);
    let unseen = Unseen::new(exam, inputs, &mut roster);
    let absent = absent::list(exam, &unseen, &mut roster, findings);
    let ways = Ways::new(exam, &roster, findings);
    let assessor = Assessor { exam, habits: Habits::of(exam), roster, unseen, ways };
    for finding in findings {
        finding.hosts = assessor.harm(finding);
    }
    absent
}

struct Assessor<'e, 'a> {
    exam: &'e Exam<'a>,
    habits: Habits<'e>,
    roster: Roster,
    unseen: Unseen,
    ways: Ways,
}

/// What one finding has reached so far.
#[derive(Default)]
struct Reached {
    hosts: BTreeSet<HostId>,
    /// The switches whose hosts below are among them.
    switches: HashSet<NodeId>,
    /// The [islands](Ways::island) and the [unseen parts](Unseen::hosts) whose hosts are.
    islands: HashSet<usize>,
    unseen_parts: HashSet<usize>,
    /// A switch above the leaves, once for each of its uplinks.
    uplinks: Vec<NodeId>,
}

impl<'a> Assessor<'_, 'a> {
    fn harm(&self, finding: &Finding) -> Harm {
        let (effect, mut reached) = (Effect::of(finding), Reached::default());
        let node = |&id: &NodeId| self.exam.fabric.node(id);
        match &finding.victims {
            Some(Victims { lost, slowed }) => {
                let victims = lost.iter().chain(slowed).filter_map(node);
                victims.for_each(|victim| self.add_below(victim, &mut reached));
            }
            None if finding.kind == Kind::NoSm => self.add_waiting(&mut reached),
            None if effect == Effect::None => {}
            None => self.add_places(&finding.places, effect, &mut reached),
        }
        let lost: HashSet<_> = finding.victims.iter().flat_map(|victims| &victims.lost).collect();
        let is_cut_off = |host: HostId| match effect {
            Effect::Slows if lost.is_empty() => false,
            _ => self.ways.working_adapters(host).iter().all(|adapter| lost.contains(adapter)),
        };
        let (cut_off, slowed) = reached.hosts.into_iter().partition(|&host| is_cut_off(host));
        Harm { cut_off: self.roster.names(cut_off), slowed: self.roster.names(slowed) }
    }

    /// The hosts whose links wait for a subnet manager.
    fn add_waiting(&self, reached: &mut Reached) {
        let waiting = self.exam.fabric.cables().filter(|&(a, b)| is_inactive(a, b));
        let ends = waiting.flat_map(|(a, b)| [a, b]);
        reached.hosts.extend(ends.filter_map(|end| self.roster.of(end.node())));
    }

    fn add_places(&self, places: &[Place], effect: Effect, reached: &mut Reached) {
        for place in places {
            self.add_end(&place.end, place.peer.as_ref(), effect, reached);
            if let Some(peer) = &place.peer {
                self.add_end(peer, Some(&place.end), effect, reached);
            }
        }
        let mut uplinks = std::mem::take(&mut reached.uplinks);
        uplinks.sort_unstable();
        for same in uplinks.chunk_by(|a, b| a == b) {
            if let Some(switch) = self.exam.fabric.node(same[0])
                && same.len() * NOTICEABLE_SHARE >= self.exam.shape.uplinks(switch).count()
            {
                self.add_below(switch, reached);
            }
        }
    }

    fn add_end(&self, end: &Endpoint, far: Option<&Endpoint>, effect: Effect, to: &mut Reached) {
        let Some(node) = end.node.and_then(|id| self.exam.fabric.node(id)) else {
            if let Some((part, hosts)) = self.unseen.hosts(end)
                && to.unseen_parts.insert(part)
            {
                to.hosts.extend(hosts);
            }
            return;
        };
        if !node.is_switch() {
            return to.hosts.extend(self.roster.of(node));
        }
        let Some(port) = end.port.filter(|&number| number != 0).and_then(|at| node.port(at)) else {
            // A switch with a wrong address, or a hung agent, still forwards.
            let cabled = neighbours(node).filter_map(|node| self.roster.of(node));
            return to.hosts.extend(cabled.filter(|_| effect == Effect::Slows));
        };
        if effect == Effect::Stops && self.leads_to_switch(port, far) {
            let island = self.ways.island(node).filter(|&(island, _)| to.islands.insert(island));
            to.hosts.extend(island.into_iter().flat_map(|(_, hosts)| hosts));
        }
        let tier = self.exam.shape.tier(node);
        let far_node = far.and_then(|far| self.exam.fabric.node(far.node?));
        let far_tier = far_node.and_then(|far| self.exam.shape.tier(far));
        match tier {
            // A cable from a switch to itself carries no traffic.
            _ if far_node.is_some_and(|far| far.id() == node.id()) => {}
            Some(0) if self.leads_to_switch(port, far) => self.add_below(node, to),
            Some(1..) if far_tier > tier => to.uplinks.push(node.id()),
            _ => {}
        }
    }

    fn leads_to_switch(&self, port: Port<'_>, far: Option<&Endpoint>) -> bool {
        match (far, far.and_then(|far| self.exam.fabric.node(far.node?))) {
            (_, Some(node)) => node.is_switch(),
            (Some(far), None) => self.unseen.is_switch(far),
            (None, None) => self.habits.use_of(port) == Some(Use::Switch),
        }
    }

    /// An adapter's host, or the hosts that a switch is above.
    fn add_below(&self, node: Node<'a>, reached: &mut Reached) {
        reached.hosts.extend(self.roster.of(node));
        let mut next = vec![node];
        while let Some(switch) = next.pop() {
            if switch.is_switch() && reached.switches.insert(switch.id()) {
                reached.hosts.extend(neighbours(switch).filter_map(|node| self.roster.of(node)));
                let tier = |node| self.exam.shape.tier(node);
                next.extend(neighbours(switch).filter(|&node| tier(node) < tier(switch)));
            }
        }
    }
}
