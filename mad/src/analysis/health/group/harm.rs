//! Works out which hosts a finding cuts off or slows. That follows from the finding's places and
//! its rule's `harms`, unless an observation names the hosts itself.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::analysis::graph::neighbours;
use crate::analysis::grouping::counts;
use crate::analysis::health::evidence::{Evidence, Use};
use crate::analysis::health::rule::{Harms, Observation};
use crate::analysis::health::{Endpoint, Harm, Severity};
use crate::analysis::reach::Islands;
use crate::subnet::fabric::{Node, NodeId, PortId};

/// Above the leaves there are many paths. So a finding slows the hosts below such a switch only if
/// it affects at least one in this many of the switch's uplinks.
const NOTICEABLE_SHARE: usize = 4;

/// What an observation does to the traffic at its place.
pub(super) fn effect(observation: &Observation) -> Harms {
    match observation.harms {
        _ if observation.severity == Severity::Hint => Harms::Nobody,
        Harms::Subnet => Harms::Nobody,
        harms => harms,
    }
}

/// Knows which hosts are still connected to the subnet. It considers all faults together, since two
/// faults may cut off a host that either alone would only slow.
pub(super) struct HarmAssessor<'e, 'a> {
    evidence: &'e Evidence<'a>,
    islands: Islands,
    /// For each host, the adapters that have a working link into the subnet.
    working: HashMap<&'e str, Vec<NodeId>>,
}

/// The hosts that one finding has been found to affect so far.
#[derive(Default)]
struct Reached<'h> {
    /// Each host, with whether the fault stops some of its traffic.
    hosts: HashMap<&'h Arc<str>, bool>,
    stops: bool,
    /// The switches, cut-off parts and unseen parts whose hosts have already been added.
    switches: HashSet<NodeId>,
    parts: HashSet<usize>,
    unseen_parts: HashSet<usize>,
    /// The faulty uplinks of switches above the leaves.
    uplinks: BTreeSet<PortId>,
}

impl<'h> Reached<'h> {
    fn add(&mut self, hosts: impl IntoIterator<Item = &'h Arc<str>>) {
        hosts.into_iter().for_each(|host| *self.hosts.entry(host).or_default() |= self.stops);
    }
}

impl<'e, 'a> HarmAssessor<'e, 'a> {
    pub(super) fn new(evidence: &'e Evidence<'a>, stopped: &HashSet<PortId>) -> Self {
        let islands = Islands::new(evidence.fabric, stopped.clone());
        let mut working = HashMap::<_, Vec<_>>::new();
        for adapter in evidence.fabric.nodes() {
            if let Some(host) = evidence.host(adapter)
                && adapter.ports().any(|port| islands.is_joined(port))
            {
                working.entry(&**host).or_default().push(adapter.id());
            }
        }
        Self { evidence, islands, working }
    }

    pub(super) fn harm<'h>(&'h self, observations: impl Iterator<Item = &'h Observation>) -> Harm {
        let (fabric, shape) = (self.evidence.fabric, &self.evidence.shape);
        let (mut reached, mut isolated) = (Reached::default(), HashSet::<&NodeId>::new());
        for own in observations.filter(|own| effect(own) != Harms::Nobody) {
            reached.stops = effect(own) == Harms::Stops;
            if let Some(victims @ [lost, _]) = &own.victims {
                isolated.extend(lost);
                let nodes = victims.iter().flatten().filter_map(|&node| fabric.node(node));
                nodes.for_each(|node| self.add_below(node, &mut reached));
            } else if let Some(place) = &own.place {
                self.add_end(&place.end, place.peer.as_ref(), &mut reached);
                place
                    .peer
                    .iter()
                    .for_each(|peer| self.add_end(peer, Some(&place.end), &mut reached));
            }
        }
        reached.stops = false;
        for (switch, faulty) in counts(reached.uplinks.iter().map(|port| port.node)) {
            let is_noticed =
                |&switch: &Node<'a>| faulty * NOTICEABLE_SHARE >= shape.uplinks(switch).count();
            fabric
                .node(switch)
                .filter(is_noticed)
                .inspect(|&own| self.add_below(own, &mut reached));
        }
        let mut harm = Harm::default();
        for (host, is_stopped) in reached.hosts {
            let mut working = self.working.get(&**host).into_iter().flatten();
            match (working.any(|adapter| !isolated.contains(adapter)), is_stopped) {
                (true, _) => harm.slowed.push(host.clone()),
                (false, true) => harm.cut_off.push(host.clone()),
                // Another finding has cut it off.
                (false, false) => {}
            }
        }
        harm.cut_off.sort_unstable();
        harm.slowed.sort_unstable();
        harm
    }

    fn add_end<'h>(&'h self, end: &'h Endpoint, far: Option<&Endpoint>, to: &mut Reached<'h>) {
        let (evidence, shape) = (self.evidence, &self.evidence.shape);
        to.add(&end.host);
        if let Some(device) = evidence.expected.unseen(end).filter(|device| device.is_switch)
            && to.unseen_parts.insert(device.part)
        {
            to.add(&evidence.expected.hosts_of_part[device.part]);
        }
        let Some(switch) = evidence.node(end).filter(Node::is_switch) else {
            return;
        };
        let Some(port) = evidence.port(end).filter(|port| port.number() != 0) else {
            // A switch with a wrong address, or a hung agent, still forwards.
            let is_slowed = !to.stops && far.is_none();
            return to.add(
                neighbours(switch).filter(|_| is_slowed).filter_map(|own| evidence.host(own)),
            );
        };
        let far_node = far.and_then(|far| evidence.node(far));
        let is_loop = far_node.is_some_and(|far| far.id() == switch.id());
        if is_loop
            || shape.is_for_management(port)
            || evidence.leads_to(port, far) != Some(Use::Switch)
        {
            return;
        }
        if let Some((island, adapters)) = self.islands.cut_off_with(switch)
            && to.stops
            && to.parts.insert(island)
        {
            to.add(adapters.iter().filter_map(|&own| evidence.host(evidence.fabric.node(own)?)));
        }
        match shape.tier(switch) {
            Some(0) => self.add_below(switch, to),
            tier if far_node.and_then(|far| shape.tier(far)) > tier => {
                to.uplinks.insert(port.id());
            }
            _ => {}
        }
    }

    /// Adds an adapter's host, or the hosts that a switch is above.
    fn add_below<'h>(&'h self, node: Node<'a>, reached: &mut Reached<'h>) {
        let (mut next, tier) = (vec![node], |node| self.evidence.shape.tier(node));
        while let Some(node) = next.pop() {
            reached.add(self.evidence.host(node));
            if node.is_switch() && reached.switches.insert(node.id()) {
                next.extend(neighbours(node).filter(|&lower| tier(lower) < tier(node)));
            }
        }
    }
}
