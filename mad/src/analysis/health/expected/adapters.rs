//! The adapters that a host should have, going by the hosts with the same name stem and model.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::peers::{Norm, Peers};
use crate::analysis::graph::neighbours;
use crate::analysis::grouping::commonest;
use crate::analysis::health::evidence::{Evidence, Use};
use crate::analysis::ports::is_in_doubt;
use crate::analysis::shape::{Family, Group, Member, switches_of};
use crate::subnet::fabric::{Node, NodeId, Port, PortId};
use crate::subnet::names::{is_name, stem};

/// An adapter that a host lacks.
pub(crate) struct Lack<'s, 'a> {
    pub(crate) host: &'s Member<'a>,
    pub(crate) adapter: &'s str,
    /// The name of its rail: the first adapter that the host's peers have on the same leaf.
    pub(crate) rail: &'s str,
    pub(crate) norm: Norm<usize>,
    /// The leaf that it should be on and the port there, as far as they are known.
    pub(crate) leaf: Option<Node<'a>>,
    pub(crate) port: Option<Port<'a>>,
    /// The ports that have lost a link, and that may have led to this adapter or its leaf.
    pub(crate) lost_link_ports: Vec<PortId>,
}

pub(crate) fn lacks<'s, 'a>(evidence: &'s Evidence<'a>) -> Vec<Lack<'s, 'a>> {
    let families = evidence.shape.families();
    let (mut namesakes, mut on_leaf) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (index, family) in families.iter().enumerate() {
        for host in &family.members {
            namesakes.entry((stem(&host.name), family.model)).or_default().push((index, host));
        }
        for group in &family.groups {
            let leaves = BTreeSet::from_iter(group.leaves.iter().flatten());
            leaves
                .into_iter()
                .for_each(|&leaf| on_leaf.entry(leaf).or_default().push((family, group)));
        }
    }
    let already_reported = evidence.expected.lost.iter().flat_map(|lost| lost.place.ends());
    let already_reported: HashSet<_> = already_reported
        .filter(|end| end.node.is_none())
        .filter_map(|end| end.host.as_deref())
        .collect();
    let mut lacks = Vec::new();
    for hosts in namesakes.values() {
        let peers = Peers::of(hosts.iter().map(|(_, host)| host.adapters.len()));
        let mut usual = HashMap::new();
        for &(index, host) in
            hosts.iter().filter(|(_, host)| !already_reported.contains(&*host.name))
        {
            let (family, has) = (&families[index], host.adapters.len());
            let groups =
                || leaves_of(host).into_iter().filter_map(|leaf| on_leaf.get(&leaf)).flatten();
            let (like, norm, differs_from_most) = match peers.norm(has, true) {
                Some(norm) => {
                    let full = hosts.iter().filter(|(_, host)| host.adapters.len() == norm.amount);
                    let like = usual
                        .entry(norm.amount)
                        .or_insert_with(|| commonest(full.map(|own| own.0)));
                    (
                        like.map(|(index, _)| &families[index]),
                        norm,
                        peers.norm(has, false).is_some(),
                    )
                }
                // A host with a unique name, such as a login node, is compared with its neighbours
                // only if it has nearly all of their adapters.
                None if hosts.len() == 1 => {
                    let is_like = |like: &&Family<'_>| {
                        like.model == family.model
                            && has < like.names.len()
                            && 4 * has >= 3 * like.names.len()
                    };
                    let like = groups().map(|&(like, _)| like).find(is_like);
                    let (amount, peers) =
                        like.map_or((0, 0), |like| (like.names.len(), like.members.len()));
                    (like, Norm { amount, peers }, true)
                }
                None => continue,
            };
            if let Some(like) = like {
                let group = groups().find(|own| std::ptr::eq(own.0, like)).map(|&(_, group)| group);
                lacks.extend(
                    Suspect { evidence, host, family, like, group }.lacks(norm, differs_from_most),
                );
            }
        }
    }
    lacks.sort_by_key(|lack| lack.host.adapters[0].id());
    lacks
}

/// A host with fewer adapters than some of its peers.
struct Suspect<'s, 'a> {
    evidence: &'s Evidence<'a>,
    host: &'s Member<'a>,
    family: &'s Family<'a>,
    /// The family of the host's peers. `group` is the part of that family that shares the host's
    /// leaves.
    like: &'s Family<'a>,
    group: Option<&'s Group>,
}

impl<'s, 'a> Suspect<'s, 'a> {
    fn lacks(&self, norm: Norm<usize>, differs_from_most: bool) -> Vec<Lack<'s, 'a>> {
        let (evidence, host) = (self.evidence, self.host);
        // If a whole rack is cabled this way, assume that it is intended, unless exactly one leaf
        // is missing.
        let leaves =
            self.like.groups.first().map(|group| {
                HashSet::<_>::from_iter(group.leaves.iter().flat_map(|own| own.first()))
            });
        let own_leaves =
            HashSet::<_>::from_iter(host.adapters.iter().flat_map(|&own| switches_of(own).next()));
        let is_design = self.group.is_none()
            && host.group.is_some()
            && leaves.is_none_or(|all| all.len() != own_leaves.len() + 1);
        let lacks = self.missing().into_iter().filter_map(|rank| {
            let leaf =
                self.group.and_then(|group| evidence.fabric.node(*group.leaves[rank].first()?));
            let port = leaf
                .and_then(|leaf| leaf.port(self.port_number()?))
                .filter(|port| port.peer().is_none());
            let ports: Vec<_> = match (port, leaf) {
                (Some(port), _) => vec![port],
                (None, Some(leaf)) => leaf.ports().collect(),
                (None, None) => self.ports_nearby(),
            };
            let dark = ports.iter().filter(|&&port| evidence.has_lost_link(port));
            let lost_link_ports: Vec<_> = dark.map(Port::id).collect();
            let differs = (differs_from_most && !is_design) || !lost_link_ports.is_empty();
            let has_room = leaf.is_none() || ports.iter().any(|&port| evidence.is_vacant(port));
            let is_certain =
                has_room && !ports.iter().any(|&port| self.may_hold(port, leaf.is_some()));
            let leaves = self.like.groups.first().map_or(&[][..], |group| &group.leaves);
            let rail = leaves.iter().position(|own| *own == leaves[rank]).unwrap_or(rank);
            (differs && is_certain).then(|| Lack {
                host,
                adapter: &self.like.names[rank],
                rail: &self.like.names[rail],
                norm,
                leaf,
                port,
                lost_link_ports,
            })
        });
        lacks.collect()
    }

    /// The adapters that the host lacks, as indices into its peers' adapter names. When a card
    /// disappears, the kernel gives its name to the next card, so match by leaf before matching by
    /// name.
    fn missing(&self) -> Vec<usize> {
        let mut missing = Vec::from_iter(0..self.like.names.len());
        let mut unmatched = Vec::from_iter(self.host.adapters.iter().zip(&self.family.names));
        for (by_leaf, by_name) in [(true, true), (true, false), (false, true)] {
            unmatched.retain(|&(&adapter, name)| {
                let fits = |&rank: &usize| {
                    let is_there = |group: &Group| {
                        switches_of(adapter).any(|leaf| group.leaves[rank].contains(&leaf))
                    };
                    (!by_leaf || self.group.is_some_and(is_there))
                        && (!by_name || self.like.names[rank] == *name)
                };
                missing.iter().position(fits).map(|index| missing.remove(index)).is_none()
            });
        }
        if unmatched.is_empty() { missing } else { Vec::new() }
    }

    /// The port number that the host uses on every leaf, if it and its neighbours each use a single
    /// number.
    fn port_number(&self) -> Option<u8> {
        let number = |host: &Member<'_>| {
            let ports = host.adapters.iter().flat_map(Node::ports).filter_map(|port| port.peer());
            let numbers: BTreeSet<_> = ports.map(|peer| peer.number()).collect();
            numbers.first().copied().filter(|_| numbers.len() == 1)
        };
        let mut neighbours = self.group?.members.iter().map(|&member| &self.like.members[member]);
        number(self.host).filter(|_| neighbours.all(|host| number(host).is_some()))
    }

    /// The ports to examine when the missing adapter's leaf is not known. These are the ports of
    /// the spines above the host, and of nearby leaves that have no named host. For a host that is
    /// cabled unlike any other, they include all nearby leaves and any switch with a silent port.
    fn ports_nearby(&self) -> Vec<Port<'a>> {
        let (shape, fabric) = (&self.evidence.shape, self.evidence.fabric);
        let leaves = leaves_of(self.host);
        let leaves = leaves.iter().filter_map(|&leaf| fabric.node(leaf));
        let spines = leaves
            .clone()
            .flat_map(|leaf| shape.uplinks(leaf))
            .filter_map(|port| Some(port.peer()?.node()));
        let has_named_host =
            |leaf: Node<'_>| neighbours(leaf).any(|far| shape.host_name(far).is_some());
        let beside = leaves.flat_map(|leaf| shape.like(leaf).iter().copied().chain([leaf]));
        let beside = beside.filter(|&leaf| self.host.group.is_none() || !has_named_host(leaf));
        let mut switches = BTreeSet::from_iter(spines.chain(beside).map(|switch| switch.id()));
        let silent = fabric.faults().iter().filter_map(|fault| Some(fault.dead_end()?.node));
        switches.extend(silent.filter(|_| self.host.group.is_none()));
        switches
            .into_iter()
            .filter_map(|switch| fabric.node(switch))
            .flat_map(|own| own.ports())
            .collect()
    }

    /// Whether the missing adapter may be at or behind this port without being recognised as this
    /// host's.
    fn may_hold(&self, port: Port<'_>, is_own_leaf: bool) -> bool {
        let (evidence, shape) = (self.evidence, &self.evidence.shape);
        let is_leaf = shape.tier(port.node()) == Some(0);
        match (port.peer(), evidence.expected.beyond(port.id()).and_then(|own| own.peer.as_ref())) {
            (Some(peer), _) => {
                let is_nameless =
                    shape.host(peer.node()).is_some() && shape.host_name(peer.node()).is_none();
                peer.node().shares_guid() || (is_nameless && (is_own_leaf || is_leaf))
            }
            (None, Some(far)) => far.node.is_none() && !far.host.as_deref().is_some_and(is_name),
            (None, None) => {
                is_in_doubt(port) && (is_leaf || evidence.leads_to(port, None) != Some(Use::Host))
            }
        }
    }
}

fn leaves_of(host: &Member<'_>) -> BTreeSet<NodeId> {
    host.adapters.iter().flat_map(|&adapter| switches_of(adapter)).collect()
}
