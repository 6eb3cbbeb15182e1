//! Lists the devices that findings report as missing, and the devices behind them.

use std::collections::{HashMap, HashSet};

use crate::analysis::health::evidence::Evidence;
use crate::analysis::health::{Absent, Endpoint, Finding, Place};

pub(crate) fn absent<'f>(
    evidence: &Evidence<'_>,
    findings: impl Iterator<Item = &'f Finding>,
) -> Vec<Absent> {
    let expected = &evidence.expected;
    let places: Vec<_> =
        findings.flat_map(|finding| finding.places.iter().take(finding.faulty)).collect();
    let part = |end: &Endpoint| Some(expected.unseen(end)?.part);
    let missed: HashSet<_> =
        places.iter().flat_map(|place| place.ends()).filter_map(part).collect();
    let behind = expected.lost.iter().map(|lost| &lost.place);
    let behind =
        behind.filter(|place| place.ends().filter_map(part).any(|own| missed.contains(&own)));

    let (mut absent, mut indices, mut listed) = (Vec::new(), HashMap::new(), HashSet::new());
    for place in places.iter().copied().chain(behind) {
        let from_far_end = place.peer.as_ref().map(|peer| (peer, Some(&place.end)));
        let both_ways = [(&place.end, place.peer.as_ref())].into_iter().chain(from_far_end);
        for (end, peer) in both_ways.filter(|(end, _)| end.node.is_none()) {
            let index = *indices.entry(end.device().key()).or_insert_with(|| {
                let tier = expected.unseen(end).is_some_and(|own| own.is_switch).then_some(0);
                let records = [&expected.earlier, &expected.plan];
                let addresses = records.iter().find_map(|own| own.addresses.get(&end.guid?));
                let addresses = addresses.into_iter().flatten().copied().collect();
                absent.push(Absent { device: end.device(), tier, cables: Vec::new(), addresses });
                absent.len() - 1
            });
            if let Some(peer) = peer.filter(|peer| listed.insert((end.key(), peer.key()))) {
                absent[index].cables.push(Place::new(end.clone(), Some(peer.clone())));
            }
        }
    }
    for switch in absent.iter_mut().filter(|device| device.tier.is_some()) {
        switch.tier = Some(tier(evidence, &switch.cables));
    }
    absent
}

/// Guesses the tier of an absent switch. A switch with hosts is a leaf, unless it is cabled to a
/// leaf. Any other switch is one tier above its lowest neighbour.
fn tier(evidence: &Evidence<'_>, cables: &[Place]) -> usize {
    let peers = || cables.iter().filter_map(|cable| cable.peer.as_ref());
    match peers().filter_map(|peer| evidence.shape.tier(evidence.node(peer)?)).min() {
        Some(0) => 1,
        _ if peers().any(|peer| peer.host.is_some()) => 0,
        Some(lowest) => lowest + 1,
        None => 1,
    }
}
