//! What the hosts would lose without some links, once routing had adapted.

use std::collections::{BTreeMap, HashSet};

use super::{Derived, Evidence, ports};
use crate::analysis::health::rule::{Group, Observation, Observations, Subject};
use crate::analysis::health::words;
use crate::analysis::reach::Islands;
use crate::subnet::fabric::{Node, NodeId, Port};

/// Maps a percentage of lost bandwidth to the number of hosts that would lose that much, and their
/// adapters. Only hosts that would be cut off are listed under 100.
pub(crate) struct Losses(pub(crate) BTreeMap<u64, (usize, Vec<NodeId>)>);

impl Derived for Losses {
    fn derive(evidence: &Evidence<'_>) -> Self {
        let (fabric, shape) = (evidence.fabric, &evidence.shape);
        let gone = links(evidence).flat_map(ports::both_ends).map(|end| end.id());
        let [now, then] = [HashSet::new(), gone.collect()].map(|own| Islands::new(fabric, own));
        // Weight each link by its rate, and by the share of bandwidth that the switch above it
        // keeps.
        let mut kept = vec![1.0; fabric.nodes().len()];
        let share = |kept: &[f64], ports: Vec<Port<'_>>, works: &dyn Fn(Port<'_>) -> bool| {
            let rate = |port: &Port<'_>| port.link().and_then(|own| own.rate_gbps()).unwrap_or(1.0);
            let beyond =
                |port: &Port<'_>| port.peer().map_or(0.0, |far| kept[far.node().id().index()]);
            let left = ports.iter().filter(|&&port| works(port)).map(|own| rate(own) * beyond(own));
            (!ports.is_empty()).then(|| left.sum::<f64>() / ports.iter().map(rate).sum::<f64>())
        };
        for &switch in shape.tiers().iter().rev().flatten() {
            let uplinks = shape.uplinks(switch).filter(|&port| now.beyond(port).is_some());
            let works = |port: Port<'_>| then.beyond(port).is_some();
            kept[switch.id().index()] = share(&kept, uplinks.collect(), &works).unwrap_or(1.0);
        }
        let mut losses = BTreeMap::<_, (usize, Vec<_>)>::new();
        for adapters in shape.hosts().iter().map(|host| host.adapters()) {
            let links = adapters.iter().flat_map(Node::ports).filter(|&port| now.is_joined(port));
            let Some(share) = share(&kept, links.clone().collect(), &|own| then.is_joined(own))
            else {
                continue;
            };
            let percent = match links.clone().any(|port| then.is_joined(port)) {
                true => ((100.0 - 100.0 * share - 1e-6).ceil() as u64).min(99),
                false => 100,
            };
            let (hosts, all) = losses.entry(percent).or_default();
            *hosts += 1;
            all.extend(adapters.iter().map(Node::id));
        }
        losses.remove(&0);
        Self(losses)
    }
}

/// One end of each link that would be gone.
fn links<'a>(evidence: &Evidence<'a>) -> impl Iterator<Item = Port<'a>> {
    evidence.without.iter().filter_map(|&port| evidence.fabric.port(port))
}

/// Observes each link that would be removed. Returns the first observation, so that the caller can
/// add the affected hosts.
pub(crate) fn observe<'o>(
    evidence: &Evidence<'_>,
    out: &'o mut Observations,
    found: &str,
) -> Option<&'o mut Observation> {
    let (mut names, first) = (Vec::new(), out.list.len());
    let gone: HashSet<_> = evidence.without.iter().collect();
    for port in links(evidence) {
        let mut linked = port.node().ports().filter(|own| own.peer().is_some());
        names.push(match linked.all(|own| gone.contains(&own.id())) {
            true => evidence.device(port.node()),
            false => evidence.end(port),
        });
        names.dedup();
    }
    let subject = Subject::new(names.first()?.key(), words::list(&names));
    for port in links(evidence) {
        out.at(evidence.place(port), "no loss", found).about(subject.clone()).slowing([]);
    }
    out.list.get_mut(first)
}

pub(crate) fn tell(group: &mut Group<'_>) -> String {
    format!("without {}, {}", group.subject, group.observations[0].found)
}
