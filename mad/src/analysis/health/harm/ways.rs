//! Which hosts still have a way into the subnet, with all findings taken together.

use std::collections::HashSet;

use super::Effect;
use super::roster::{HostId, Roster};
use crate::fabric::{Node, NodeId, Port};
use crate::health::exam::Exam;
use crate::health::ports::is_inactive;
use crate::health::{Finding, Kind};

pub(super) struct Ways {
    /// For each switch, its index in `parts`.
    by_node: Vec<Option<usize>>,
    /// The hosts of each set of switches that working links join, once for each link.
    parts: Vec<Vec<HostId>>,
    /// The part with the most links to hosts. The others are islands.
    main: Option<usize>,
    /// For each host, the adapters that have a working link to the main part.
    working: Vec<Vec<NodeId>>,
}

impl Ways {
    pub(super) fn new(exam: &Exam<'_>, roster: &Roster, findings: &[Finding]) -> Self {
        // Where a cable is missing, another may be in its port.
        let stops = |finding: &&Finding| {
            Effect::of(finding) == Effect::Stops && finding.kind != Kind::CableMissing
        };
        let places = findings.iter().filter(stops).flat_map(|finding| &finding.places);
        let stopped: HashSet<_> = places.filter_map(|place| place.end.port_id()).collect();
        let works = |near: Port<'_>, far: Port<'_>| {
            !is_inactive(near, far) && !stopped.contains(&near.id()) && !stopped.contains(&far.id())
        };
        let beyond = |port| Port::peer(&port).filter(|&peer| works(port, peer));

        let (mut by_node, mut parts) = (vec![None; exam.fabric.nodes().len()], Vec::new());
        for start in exam.fabric.switches() {
            let (mut next, mut hosts) = (vec![start], Vec::new());
            while let Some(node) = next.pop() {
                if !node.is_switch() {
                    hosts.extend(roster.of(node));
                } else if by_node[node.id().index()].is_none() {
                    by_node[node.id().index()] = Some(parts.len());
                    next.extend(node.ports().filter_map(beyond).map(|peer| peer.node()));
                }
            }
            parts.push(hosts);
        }
        let main = (0..parts.len()).rev().max_by_key(|&part| parts[part].len());

        let mut working = vec![Vec::new(); roster.len()];
        for adapter in exam.fabric.nodes() {
            let mut peers = adapter.ports().filter_map(beyond);
            if let Some(host) = roster.of(adapter)
                && peers.any(|peer| by_node[peer.node().id().index()] == main)
            {
                working[host].push(adapter.id());
            }
        }
        Self { by_node, parts, main, working }
    }

    pub(super) fn working_adapters(&self, host: HostId) -> &[NodeId] {
        &self.working[host]
    }

    /// The number and the hosts of a switch's part, unless that is the main one.
    pub(super) fn island(&self, switch: Node<'_>) -> Option<(usize, &[HostId])> {
        let part = self.by_node[switch.id().index()].filter(|&part| Some(part) != self.main)?;
        Some((part, &self.parts[part]))
    }
}
