//! The devices that findings miss, and those behind them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::roster::Roster;
use super::unseen::Unseen;
use crate::health::exam::Exam;
use crate::health::{Endpoint, Finding, Place};

/// A device that should be in the fabric, but is gone, silent, or behind one that is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Absent {
    /// What it is called.
    pub device: Endpoint,
    /// The [tier](crate::shape::Shape::tiers) that its cables suggest, if it is a switch.
    pub tier: Option<usize>,
    /// Its host as a [`Harm`](super::Harm) names it, if it is an adapter.
    pub host: Option<Arc<str>>,
    /// The cables that it should have, each from its own end.
    pub cables: Vec<Place>,
}

pub(super) fn list(
    exam: &Exam<'_>,
    unseen: &Unseen,
    roster: &mut Roster,
    findings: &[Finding],
) -> Vec<Absent> {
    let places = || findings.iter().flat_map(|finding| &finding.places);
    let part = |end: &Endpoint| Some(unseen.hosts(end).filter(|_| end.node.is_none())?.0);
    let missed: HashSet<_> = places().flat_map(Place::ends).filter_map(part).collect();
    let behind = unseen
        .cables
        .iter()
        .filter(|cable| cable.iter().filter_map(part).any(|part| missed.contains(&part)));
    let cables = places().map(|place| (&place.end, place.peer.as_ref()));
    let cables = cables.chain(behind.map(|[end, peer]| (end, Some(peer))));
    let both_ways = cables
        .flat_map(|(end, peer)| [Some((end, peer)), peer.map(|peer| (peer, Some(end)))])
        .flatten();

    // Thousands may have one description, so they are found by GUID. An end that has none is of
    // the first with its name.
    let (mut absent, mut by_guid, mut by_name) =
        (Vec::<Absent>::new(), HashMap::new(), HashMap::new());
    for (end, peer) in both_ways.filter(|(end, _)| end.node.is_none()) {
        let first: usize = *by_name.entry(&end.name).or_insert(absent.len());
        let index = *by_guid.entry((&end.name, end.guid)).or_insert_with(|| {
            if absent.get(first).is_some_and(|first| first.device.is_device(end)) {
                return first;
            }
            let is_switch = unseen.is_switch(end);
            let host = if is_switch { None } else { roster.add_absent(end) };
            let host = host.map(|host| roster.name(host));
            let tier = is_switch.then_some(0);
            absent.push(Absent { device: end.device(), tier, host, cables: Vec::new() });
            absent.len() - 1
        });
        let Absent { device, cables, .. } = &mut absent[index];
        device.guid = device.guid.or(end.guid);
        let is_listed = |cable: &Place| match end.port {
            Some(_) => cable.end.port == end.port,
            None => cable.peer.as_ref() == peer,
        };
        if peer.is_some() && !cables.iter().any(is_listed) {
            cables.push(Place::new(end.clone(), peer.cloned()));
        }
    }
    for switch in absent.iter_mut().filter(|device| device.tier.is_some()) {
        switch.tier = Some(tier(exam, unseen, &switch.cables));
    }
    absent
}

/// A switch with hosts is a leaf unless it is next to one. Any other is above its lowest neighbour.
fn tier(exam: &Exam<'_>, unseen: &Unseen, cables: &[Place]) -> usize {
    let peers = || cables.iter().filter_map(|cable| cable.peer.as_ref());
    let seen = |peer: &Endpoint| exam.shape.tier(exam.fabric.node(peer.node?)?);
    let has_hosts = peers().any(|peer| seen(peer).is_none() && !unseen.is_switch(peer));
    match peers().filter_map(seen).min() {
        Some(0) => 1,
        _ if has_hosts => 0,
        Some(lowest) => lowest + 1,
        None => 1,
    }
}
