//! The links from a switch to the tier above, and which switches share the same upper switches.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::{Role, Shape, Wiring};
use crate::analysis::grouping::commonest;
use crate::subnet::fabric::{Node, NodeId, Port};

/// The sets of switches that share their upper switches, and the index of each switch's set.
#[derive(Clone, Debug, Default)]
pub(super) struct PeerSets<'a> {
    sets: Vec<Vec<Node<'a>>>,
    indices: HashMap<NodeId, usize>,
    /// The first chip of each director.
    directors: HashMap<String, NodeId>,
}

impl<'a> Shape<'a> {
    /// The ports of a switch that lead to a higher [tier](Self::tiers).
    pub fn uplinks(&self, switch: Node<'a>) -> impl Iterator<Item = Port<'a>> {
        switch.ports().filter(|&port| self.is_uplink(port))
    }

    pub(crate) fn is_uplink(&self, port: Port<'_>) -> bool {
        let tier = self.tier(port.node());
        tier.is_some() && port.peer().is_some_and(|peer| self.tier(peer.node()) > tier)
    }

    /// The switches whose uplinks lead mostly to the same switches or directors as this one's do,
    /// itself among them: the leaves of one pod, or the spines under the same cores.
    ///
    /// The result is empty for a chip of a director. It is also empty where a third of the cables
    /// that do not lead down stay within the tier, as in a torus or a dragonfly.
    pub fn like(&self, switch: Node<'_>) -> &[Node<'a>] {
        self.likes.indices.get(&switch.id()).map_or(&[], |&index| &self.likes.sets[index])
    }

    /// The switch that an uplink leads to. A director counts as one, by its first chip.
    pub(crate) fn upper(&self, uplink: Port<'_>) -> Option<NodeId> {
        let node = uplink.peer()?.node();
        let first_chip = self.director(node).and_then(|name| self.likes.directors.get(name));
        Some(first_chip.map_or(node.id(), |&id| id))
    }

    pub(super) fn find_peer_sets(&mut self) {
        let switches = self.tiers.concat();
        for &chip in &switches {
            if let Some(name) = self.director(chip) {
                self.likes.directors.entry(name.to_owned()).or_insert(chip.id());
            }
        }
        // In a torus, the switches with few hosts only look like spines.
        let leaves = self.tiers.first().into_iter().flatten();
        let cables = leaves.map(|&leaf| self.cables_up_and_beside(leaf));
        if cables.clone().map(|(up, _)| up).sum::<usize>()
            < 2 * cables.map(|(_, beside)| beside).sum::<usize>()
        {
            return;
        }
        let mut by_uppers = BTreeMap::<_, Vec<_>>::new();
        for switch in switches.into_iter().filter(|&switch| self.is_in_tree(switch)) {
            let mut uppers: Vec<_> = self.uplinks(switch).flat_map(|up| self.upper(up)).collect();
            uppers.sort_unstable();
            uppers.dedup();
            by_uppers.entry((self.tier(switch), uppers)).or_default().push(switch);
        }
        // The commonest cablings come first. Each joins the set that has most of its upper
        // switches, or else starts one.
        let mut cablings = Vec::from_iter(by_uppers);
        cablings.sort_by_key(|((_, uppers), switches)| Reverse(uppers.len() * switches.len()));
        let mut sets_under = HashMap::<_, Vec<usize>>::new();
        let PeerSets { sets, indices, .. } = &mut self.likes;
        for ((tier, uppers), switches) in cablings {
            let under = uppers.iter().filter_map(|&upper| sets_under.get(&(tier, upper)));
            let nearest = commonest(under.flatten().copied());
            let nearest = nearest.filter(|&(_, shared)| 2 * shared > uppers.len());
            let index = nearest.map_or(sets.len(), |(index, _)| index);
            if index == sets.len() {
                sets.push(Vec::new());
                for upper in uppers {
                    sets_under.entry((tier, upper)).or_default().push(index);
                }
            }
            indices.extend(switches.iter().map(|switch| (switch.id(), index)));
            sets[index].extend(switches);
        }
        sets.iter_mut().for_each(|set| set.sort_unstable_by_key(Node::id));
    }

    fn is_in_tree(&self, switch: Node<'a>) -> bool {
        let (up, beside) = self.cables_up_and_beside(switch);
        self.role(switch) != Role::Chip && up > 2 * beside
    }

    /// How many cables a switch has to a higher tier, and how many to its own tier.
    fn cables_up_and_beside(&self, switch: Node<'a>) -> (usize, usize) {
        let is_cable = |port: &Port<'_>| self.wiring(*port) == Wiring::Cable;
        let is_beside = |port: &Port<'_>| {
            let far = port.peer().map(|peer| peer.node());
            far.is_some_and(|far| far.id() != switch.id() && self.tier(far) == self.tier(switch))
        };
        let beside = switch.ports().filter(is_beside).filter(is_cable).count();
        (self.uplinks(switch).filter(is_cable).count(), beside)
    }
}
