//! Duplicate GUIDs and LIDs.

use std::collections::{HashMap, HashSet};

use ib_umad::Lid;

use super::{Fabric, Node, Port, PortId};

impl Fabric {
    /// The groups of end ports whose LID ranges overlap, in the order of the nodes. Any port in a
    /// group may answer a request that is meant for another.
    ///
    /// Ports that are Down are left out, because they do not answer. Of the [planes](Port::planes)
    /// of one port, only the first is included.
    pub fn lid_clashes(&self) -> Vec<Vec<Port<'_>>> {
        let ports = self.lid_owners();
        let ranges =
            ports.filter_map(|port| Some((port.lids().next()?, port.lids().last()?, port)));
        let mut ranges: Vec<_> = ranges.collect();
        ranges.sort_by_key(|&(first, ..)| first);

        let (mut groups, mut highest) = (Vec::<Vec<Port<'_>>>::new(), None);
        for (first, last, port) in ranges {
            match groups.last_mut().filter(|_| Some(first) <= highest) {
                Some(group) => group.push(port),
                None => groups.push(vec![port]),
            }
            highest = highest.max(Some(last));
        }
        groups.retain(|group| group.len() > 1);
        groups.iter_mut().for_each(|group| group.sort_by_key(Port::id));
        groups.sort_by_key(|group| group[0].id());
        groups
    }

    /// The end ports whose base LID another port answers to.
    pub(crate) fn ports_with_shared_lid(&self) -> HashSet<PortId> {
        let mut owners = HashMap::<Lid, u32>::new();
        for lid in self.lid_owners().flat_map(|port| port.lids()) {
            *owners.entry(lid).or_default() += 1;
        }
        let is_shared = |port: &Port<'_>| {
            let own = u32::from(answers_by_lid(port));
            port.lid().and_then(|lid| owners.get(&lid)).is_some_and(|&owners| owners > own)
        };
        self.end_ports().filter(is_shared).map(|port| port.id()).collect()
    }

    fn lid_owners(&self) -> impl Iterator<Item = Port<'_>> {
        self.end_ports().filter(answers_by_lid).filter(Port::is_first_plane)
    }
}

fn answers_by_lid(port: &Port<'_>) -> bool {
    port.number() == 0 || port.info().is_some_and(|info| !info.is_down())
}

impl Node<'_> {
    /// Whether another node of its fabric has the same node GUID.
    pub fn shares_guid(&self) -> bool {
        let index = || {
            let (guids, mut seen) = (self.fabric.nodes().map(|node| node.guid()), HashSet::new());
            guids.filter(|&guid| !seen.insert(guid)).collect()
        };
        self.fabric.shared_guids.get_or_init(index).contains(&self.guid())
    }
}
