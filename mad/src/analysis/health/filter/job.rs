//! Keeps only the observations that may affect the hosts of a job. Doubtful cases are kept.

use std::collections::{HashMap, HashSet};

use crate::analysis::graph::neighbours;
use crate::analysis::health::evidence::{Evidence, Use};
use crate::analysis::health::rule::{Harms, Observation, Observations};
use crate::analysis::health::{Endpoint, Place};
use crate::analysis::shape::{Footprint, host_key};
use crate::subnet::fabric::{Node, Port};
use crate::subnet::names::{HostList, stem};

pub(super) struct Job<'e, 'a> {
    evidence: &'e Evidence<'a>,
    footprint: Footprint,
    /// The [`host_key`] of each host.
    names: HashSet<String>,
    /// For each part of the fabric that cannot be seen, whether it has one of the hosts.
    in_unseen_part: Vec<bool>,
    /// Whether each host is known to have all its adapters.
    is_whole: bool,
}

impl<'e, 'a> Job<'e, 'a> {
    pub(super) fn new(evidence: &'e Evidence<'a>, hosts: &HostList) -> Self {
        // NVIDIA's subnet manager enables adaptive routing by default, which can take any shortest
        // path. So include all shortest paths as well as the routes in the tables.
        let (shape, tables) = (&evidence.shape, evidence.snapshot.tables.as_ref());
        let mut footprint = Footprint::of(shape, None, hosts, shape.names());
        if tables.is_some() {
            footprint.join(&Footprint::of(shape, tables, hosts, shape.names()));
        }
        let (mut own, mut peers) = (Vec::new(), HashMap::<_, (usize, usize)>::new());
        let mut names: HashSet<_> = hosts.iter().map(host_key).collect();
        for host in shape.hosts() {
            let (stem, adapters) = (host.name().map(stem), host.adapters().len());
            let (count, most) = peers.entry(stem.clone()).or_default();
            (*count, *most) = (*count + 1, adapters.max(*most));
            if footprint.has_node(host.adapters()[0].id()) {
                names.extend(evidence.host(host.adapters()[0]).map(|name| host_key(name)));
                own.push((stem, adapters));
            }
        }
        let has_all = |(stem, adapters): &(Option<String>, usize)| {
            stem.is_some() && peers[stem].0 > 1 && peers[stem].1 == *adapters
        };
        let is_whole = footprint.absent().is_empty() && own.iter().all(has_all);
        let parts = evidence.expected.hosts_of_part.iter();
        let in_unseen_part =
            parts.map(|hosts| hosts.iter().any(|host| names.contains(&host_key(host)))).collect();
        Self { evidence, footprint, names, in_unseen_part, is_whole }
    }

    /// Drops what does not affect the job. An observation is also kept if it shares a cause with
    /// one that is kept, since half of a duplicate address, or congestion without its root, would
    /// be useless.
    pub(super) fn filter(&self, out: &mut Observations) {
        let concerns: Vec<_> = out.list.iter().map(|own| self.is_concerned(own)).collect();
        let links = |own: &Observation| {
            Vec::from_iter(own.links().map(|link| (own.rule.name, link.to_owned())))
        };
        let kept = out.list.iter().zip(&concerns).filter(|(_, concerns)| **concerns);
        let causes: HashSet<_> = kept.flat_map(|(own, _)| links(own)).collect();
        let mut concerns = concerns.into_iter();
        out.list.retain(|own| {
            concerns.next() == Some(true) || links(own).iter().any(|link| causes.contains(link))
        });
        out.skipped.retain_mut(|part| {
            let had_places = !part.places.is_empty();
            part.places.retain(|place| self.has_place(place));
            !had_places || !part.places.is_empty()
        });
        let absent = self.footprint.absent();
        match absent.len() {
            0 => {}
            1 => out.skip(format!("the host {absent}"), "no adapter in the fabric has that name"),
            _ => {
                out.skip(format!("the hosts {absent}"), "no adapter in the fabric has those names")
            }
        }
    }

    fn is_concerned(&self, observation: &Observation) -> bool {
        let mut victims = observation.victims.iter().flatten().flatten();
        observation.harms == Harms::Subnet
            || observation.place.as_ref().is_none_or(|place| self.has_place(place))
            || victims.any(|&node| self.footprint.has_node(node))
    }

    fn has_place(&self, place: &Place) -> bool {
        self.has_end(&place.end, place.peer.as_ref())
            || place.peer.as_ref().is_some_and(|peer| self.has_end(peer, Some(&place.end)))
    }

    fn has_end(&self, end: &Endpoint, far: Option<&Endpoint>) -> bool {
        let evidence = self.evidence;
        if let Some(host) = &end.host {
            return self.names.contains(&host_key(host));
        }
        let Some(node) = evidence.node(end) else {
            return evidence.expected.unseen(end).is_some_and(|own| self.in_unseen_part[own.part]);
        };
        match (evidence.port(end).filter(|port| port.number() != 0), far) {
            (Some(port), _) if port.peer().is_some() => self.footprint.has_port(port.id()),
            (Some(port), None) => self.may_lead_to_job(port),
            (None, None) => self.footprint.has_node(node.id()),
            // The link is missing, so no route uses it. If it was an uplink, the job has lost a
            // path.
            (_, Some(far)) => self.footprint.has_node(node.id()) && self.may_be_above(far, node),
        }
    }

    /// Whether a port whose far end is neither visible nor expected may lead to one of the job's
    /// hosts.
    fn may_lead_to_job(&self, port: Port<'_>) -> bool {
        let evidence = self.evidence;
        let has_other_hosts = neighbours(port.node()).any(|own| evidence.host(own).is_some());
        let is_of_other_host = self.is_whole && has_other_hosts;
        match evidence.is_unused(port) {
            true => self.footprint.has_node(port.node().id()),
            false => !(is_of_other_host && evidence.leads_to(port, None) == Some(Use::Host)),
        }
    }

    fn may_be_above(&self, far: &Endpoint, switch: Node<'_>) -> bool {
        let (shape, expected) = (&self.evidence.shape, &self.evidence.expected);
        match (self.evidence.node(far), expected.unseen(far)) {
            (Some(far), _) => shape.tier(far) >= shape.tier(switch),
            (None, Some(far)) => far.is_switch && (shape.tier(switch) == Some(0) || !far.has_hosts),
            (None, None) => far.host.is_none(),
        }
    }
}
