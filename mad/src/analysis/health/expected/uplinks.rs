//! The uplinks that a switch should have, going by the switches under the same spines.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::peers::{Norm, Peers, is_much_less};
use crate::analysis::graph::neighbours;
use crate::analysis::grouping::{commonest, counts, majority};
use crate::analysis::health::evidence::{Evidence, Use};
use crate::analysis::health::{Place, words};
use crate::analysis::ports::is_in_doubt;
use crate::analysis::shape::{Model, Wiring, model};
use crate::subnet::fabric::{Node, NodeId, Port};
use crate::subnet::names::stem;

/// A switch with fewer uplinks than its peers.
pub(crate) struct Shortfall<'a> {
    pub(crate) switch: Node<'a>,
    pub(crate) uplinks: usize,
    pub(crate) norm: Norm<usize>,
    /// How many uplinks are missing, apart from those that a record or a silent node already
    /// accounts for.
    pub(crate) missing: usize,
    /// The ports of the missing uplinks, or the whole switch if they are not known. Each comes with
    /// the spine that it should lead to, if that is known.
    pub(crate) places: Vec<(Place, Option<Node<'a>>)>,
    /// The spines to which it lacks links.
    pub(crate) spines: Vec<Node<'a>>,
}

struct Member<'a> {
    switch: Node<'a>,
    /// The switch or director that each uplink leads to, by port.
    uplinks: BTreeMap<u8, NodeId>,
    /// The number of uplinks to each of those.
    bundles: BTreeMap<NodeId, usize>,
    downlinks: usize,
    /// Its model, and the commonest name stem of its hosts.
    job: (Model, Option<String>),
}

/// How most of the switches with one number of uplinks are cabled.
struct Usual {
    /// The port numbers of their uplinks, each with its spine if most of the switches agree on it.
    ports: BTreeMap<u8, Option<NodeId>>,
    bundles: BTreeMap<NodeId, usize>,
    /// Whether the switches share most of their spines. Those in a mesh do not, and are not
    /// compared.
    share_spines: bool,
}

pub(crate) fn shortfalls<'a>(evidence: &Evidence<'a>) -> Vec<Shortfall<'a>> {
    let has_twin = |switch: Node<'_>| {
        neighbours(switch).chain([switch]).any(|own| own.is_switch() && own.shares_guid())
    };
    let mut shortfalls = Vec::new();
    for first in evidence.fabric.switches() {
        let like = evidence.shape.like(first);
        let like = if like.first().is_some_and(|own| own.id() == first.id()) { like } else { &[] };
        let known = like.iter().filter(|&&switch| !has_twin(switch));
        let mut rest: Vec<_> = known.map(|&switch| Member::of(evidence, switch)).collect();
        while !rest.is_empty() {
            shortfalls.extend(compare(evidence, &largest_design(&mut rest)));
        }
    }
    shortfalls
}

/// Removes and returns the switches with the most uplinks, and all that were built like them. A
/// switch with far fewer uplinks counts as a smaller design if it serves other or far fewer hosts,
/// or if several switches have that number spread evenly over all spines.
fn largest_design<'a>(members: &mut Vec<Member<'a>>) -> Vec<Member<'a>> {
    let most = members.iter().map(|own| own.uplinks.len()).max().unwrap_or(0);
    let largest = || members.iter().filter(|own| own.uplinks.len() == most);
    let jobs: BTreeSet<_> = largest().map(|own| own.job.clone()).collect();
    let sizes: BTreeSet<_> = largest().map(|own| own.downlinks).collect();
    let serves_fewer = |own| sizes.range(own..).next().is_some_and(|&next| is_much_less(own, next));
    let spines = largest().map(|own| own.bundles.len()).min().unwrap_or(0).max(2);
    let is_even = |own: &Member<'_>| {
        own.bundles.len() >= spines && own.bundles.values().min() == own.bundles.values().max()
    };
    let even = counts(members.iter().filter(|own| is_even(own)).map(|own| own.uplinks.len()));
    let is_built_smaller = |own: &Member<'_>| {
        let has_other_job = !jobs.contains(&own.job) || serves_fewer(own.downlinks);
        is_much_less(own.uplinks.len(), most)
            && (has_other_job || (is_even(own) && even[&own.uplinks.len()] > 1))
    };
    members.extract_if(.., |own| !is_built_smaller(own)).collect()
}

fn compare<'a>(evidence: &Evidence<'a>, members: &[Member<'a>]) -> Vec<Shortfall<'a>> {
    let peers = Peers::of(members.iter().map(|own| own.uplinks.len()));
    // Compare the spines too. A spine that reaches fewer of these switches than most spines do has
    // lost links.
    let reach = counts(members.iter().flat_map(|own| own.bundles.keys().copied()));
    let name = |spine| evidence.fabric.node(spine).map(|spine| stem(evidence.shape.label(spine)));
    let usual_name = commonest(reach.keys().map(|&spine| name(spine))).and_then(|(name, _)| name);
    let spines = Peers::of(reach.values().copied());
    // That does not hold in a mesh, where each switch is above only a few others.
    let is_short =
        |own| spines.norm(own, false).is_some_and(|norm| !is_much_less(norm.amount, members.len()));
    let short = reach.iter().filter(|&(&spine, &own)| is_short(own) && name(spine) == usual_name);
    let short: Vec<_> = short.map(|(spine, _)| spine).collect();

    let (mut usual, mut shortfalls) = (HashMap::new(), Vec::new());
    for own in members {
        if peers.norm(own.uplinks.len(), true).is_none() {
            continue;
        }
        let mut ports = own.switch.ports().filter(|&port| evidence.has_lost_link(port));
        let is_uplink =
            |port: Port<'_>| members.iter().any(|other| other.uplinks.contains_key(&port.number()));
        let lacks_short_spine = short.iter().any(|spine| !own.bundles.contains_key(spine));
        let could_have_more = ports.any(is_uplink) || lacks_short_spine;
        if let Some(norm) = peers.norm(own.uplinks.len(), could_have_more) {
            let usual = usual.entry(norm.amount).or_insert_with(|| Usual::of(members, norm.amount));
            shortfalls.extend(own.shortfall(evidence, norm, usual).filter(|_| usual.share_spines));
        }
    }
    shortfalls
}

impl Usual {
    fn of(members: &[Member<'_>], uplinks: usize) -> Self {
        let full = || members.iter().filter(|own| own.uplinks.len() == uplinks);
        let ways = BTreeMap::from_iter(majority(
            full().count(),
            full().flat_map(|own| own.uplinks.clone()),
        ));
        let ports = majority(full().count(), full().flat_map(|own| own.uplinks.keys().copied()));
        let peers = || members.iter().filter(|own| own.uplinks.len() >= uplinks);
        let spines = || peers().flat_map(|own| own.bundles.keys());
        Self {
            share_spines: 2 * majority(peers().count(), spines()).len() > counts(spines()).len(),
            ports: ports.into_iter().map(|port| (port, ways.get(&port).copied())).collect(),
            bundles: majority(full().count(), full().flat_map(|own| own.bundles.clone()))
                .into_iter()
                .collect(),
        }
    }
}

impl<'a> Member<'a> {
    fn of(evidence: &Evidence<'a>, switch: Node<'a>) -> Self {
        let shape = &evidence.shape;
        let cables = || switch.ports().filter(|&port| shape.wiring(port) == Wiring::Cable);
        let uplinks = cables().filter(|&port| shape.is_uplink(port));
        let uplinks: BTreeMap<_, _> =
            uplinks.filter_map(|port| Some((port.number(), shape.upper(port)?))).collect();
        let below = cables().filter_map(|port| Some(port.peer()?.node()));
        let below: Vec<_> = below.filter(|&node| shape.tier(node) < shape.tier(switch)).collect();
        let hosts = below
            .iter()
            .filter_map(|&node| shape.host_name(node))
            .filter(|_| shape.tier(switch) == Some(0));
        let job = (model(switch), commonest(hosts.map(stem)).map(|(stem, _)| stem));
        Self {
            switch,
            bundles: counts(uplinks.values().copied()),
            uplinks,
            downlinks: below.len(),
            job,
        }
    }

    fn shortfall(
        &self,
        evidence: &Evidence<'a>,
        norm: Norm<usize>,
        usual: &Usual,
    ) -> Option<Shortfall<'a>> {
        let (switch, uplinks) = (self.switch, self.uplinks.len());
        let is_accounted_for = |port: &Port<'_>| {
            port.number() != 0 && port.peer().is_none() && !evidence.is_vacant(*port)
        };
        let usual_ports = || usual.ports.keys().filter_map(|&number| switch.port(number));
        let vacant: Vec<_> = usual_ports().filter(|&port| evidence.is_vacant(port)).collect();
        // Assume that the switch uses the usual uplink ports if those account for all its missing
        // uplinks. Otherwise any port that is in doubt or in a record may be an uplink.
        let is_usual =
            vacant.len() + usual_ports().filter(is_accounted_for).count() == norm.amount - uplinks;
        let may_be_uplink = |port: &Port<'_>| {
            let far = evidence.expected.beyond(port.id()).and_then(|place| place.peer.as_ref());
            (is_in_doubt(*port) || far.is_some())
                && evidence.leads_to(*port, far) != Some(Use::Host)
        };
        let missing = match is_usual {
            true => vacant.len(),
            false => {
                (norm.amount - uplinks).saturating_sub(switch.ports().filter(may_be_uplink).count())
            }
        };
        // Do not report a switch that uses those ports for other switches, as in a mesh, or that
        // has too few vacant ports.
        let leads_to_switch =
            |port: Port<'_>| port.peer().is_some_and(|peer| peer.node().is_switch());
        let is_otherwise = usual_ports().all(leads_to_switch)
            && usual_ports().any(|port| !self.uplinks.contains_key(&port.number()));
        if missing == 0
            || is_otherwise
            || switch.ports().filter(|&port| evidence.is_vacant(port)).count() < missing
        {
            return None;
        }
        let lacks = |(&spine, &usual): (&NodeId, &usize)| {
            let lacks = usual.checked_sub(self.bundles.get(&spine).copied().unwrap_or(0))?;
            Some((evidence.fabric.node(spine)?, lacks)).filter(|_| lacks > 0)
        };
        let lacking: Vec<_> = usual.bundles.iter().filter_map(lacks).collect();
        let places = match is_usual {
            true => self.places(evidence, usual, &vacant, &lacking),
            false => vec![(evidence.place_in(switch, None), None)],
        };
        let spines = lacking.into_iter().map(|(spine, _)| spine).collect();
        Some(Shortfall { switch, uplinks, norm, missing, places, spines })
    }

    /// The places of the missing uplinks. The port at the spine is named if the port numbers that
    /// this switch uses on its other spines are vacant there.
    fn places(
        &self,
        evidence: &Evidence<'a>,
        usual: &Usual,
        ports: &[Port<'a>],
        lacking: &[(Node<'a>, usize)],
    ) -> Vec<(Place, Option<Node<'a>>)> {
        let far = self
            .uplinks
            .keys()
            .filter_map(|&number| Some(self.switch.port(number)?.peer()?.number()));
        let far: BTreeSet<_> = far.collect();
        let far_ports = |&(spine, lacks): &(Node<'a>, usize)| {
            let mut vacant: Vec<_> = far.iter().filter_map(|&number| spine.port(number)).collect();
            vacant.retain(|&port| evidence.is_vacant(port));
            (spine.id(), if vacant.len() == lacks { vacant } else { Vec::new() }.into_iter())
        };
        let mut far_ports: HashMap<_, _> = lacking.iter().map(far_ports).collect();
        let place = |&port: &Port<'a>| {
            let mut spines = lacking.iter().map(|&(spine, _)| spine);
            let spine = spines.find(|spine| {
                lacking.len() == 1 || Some(spine.id()) == usual.ports[&port.number()]
            });
            // Which chip of a director a cable belongs in is not known.
            let peer =
                spine.filter(|&spine| evidence.shape.director(spine).is_none()).map(|spine| {
                    let far = far_ports.get_mut(&spine.id()).and_then(Iterator::next);
                    far.map_or_else(|| evidence.device(spine), |far| evidence.end(far))
                });
            (
                Place::new(evidence.end(port), peer)
                    .noting(format!("the port is {}", words::state(port))),
                spine,
            )
        };
        ports.iter().map(place).collect()
    }
}
