//! What is to be shown, and what the check says of it.

use std::collections::HashSet;

use anyhow::Result;
use ib_mad::Guid;
use ib_mad::fabric::{Node, Port, PortId};
use ib_mad::health::{Endpoint, Finding, Place, Unchecked};
use ib_mad::names::{Index, Match, NameMap};
use ib_mad::pma::Counters;
use ib_mad::shape::Shape;
use ib_mad::snapshot::Snapshot;

use crate::tools::ibfabric::address::{Address, Found};
use crate::tools::ibfabric::examine::Examined;
use crate::tools::ibfabric::phy::module;
use crate::topology::View;

pub(super) struct Subject<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) shape: Shape<'a>,
    pub(super) view: View<'a>,
    pub(super) names: NameMap,
    pub(super) nodes: Vec<Node<'a>>,
    /// The port number, if only one port of each node is shown.
    pub(super) port: Option<u8>,
    /// The findings at the subject, those that harm its host, and those about the whole subnet,
    /// including known findings.
    pub(super) findings: Vec<Finding>,
    pub(super) hints: Vec<Finding>,
    pub(super) unchecked: Vec<Unchecked>,
    /// The ports of the findings that `check --hosts` reports for the subject's host.
    ports_of_host: HashSet<PortId>,
}

impl<'a> Subject<'a> {
    pub(super) fn find(examined: &'a Examined, names: &NameMap, address: &Address) -> Result<Self> {
        let (snapshot, diagnosis) = (&examined.snapshot, &examined.diagnosis);
        let found = address.find(&snapshot.fabric, names);
        let Found { nodes, port } =
            found.or_else(|error| by_serial(snapshot, &address.to_string()).ok_or(error))?;
        let mut subject = Self { nodes, port, ..Self::empty(examined, names) };
        subject.findings = subject.select(diagnosis.findings.iter().chain(&diagnosis.known));
        subject.hints = subject.select(diagnosis.hints.iter());
        let unchecked = diagnosis.unchecked.iter().filter(|part| subject.has_any(&part.places));
        subject.unchecked = unchecked.cloned().collect();
        Ok(subject)
    }

    /// A device that is not in the fabric, with the findings that know it from a plan or an earlier
    /// snapshot. Anything that could not be checked may be why it was not found.
    pub(super) fn unseen(examined: &'a Examined, names: &NameMap, name: &str) -> Self {
        let diagnosis = &examined.diagnosis;
        let findings: Vec<_> = diagnosis.findings.iter().chain(&diagnosis.known).collect();
        let mentions = findings.iter().enumerate().flat_map(|(index, finding)| {
            let ends = finding.places.iter().flat_map(Place::ends).filter(|end| end.node.is_none());
            let hosts = finding.hosts.cut_off.iter().map(|host| &**host);
            ends.map(|end| end.name.as_str()).chain(hosts).map(move |name| (index, Guid(0), name))
        });
        let index = Index::new(mentions, &NameMap::default());
        let named: HashSet<_> = index.resolve(name).iter().flat_map(Match::iter).collect();
        let empty = Self::empty(examined, names);
        let own = findings.iter().enumerate().filter(|(index, finding)| {
            named.contains(index) || (named.is_empty() && empty.may_concern_host(finding))
        });
        let findings = own.map(|(_, &finding)| finding.clone()).collect();
        Self { findings, unchecked: diagnosis.unchecked.clone(), ..empty }
    }

    fn empty(Examined { snapshot, of_host, .. }: &'a Examined, names: &NameMap) -> Self {
        let of_host = of_host.iter().flat_map(|own| own.findings.iter().chain(&own.known));
        let ports = of_host.flat_map(|finding| &finding.places).flat_map(Place::ports);
        Self {
            snapshot,
            ports_of_host: ports.collect(),
            shape: Shape::with_names(&snapshot.fabric, names),
            view: View::new(&snapshot.fabric, names),
            names: names.clone(),
            nodes: Vec::new(),
            port: None,
            findings: Vec::new(),
            hints: Vec::new(),
            unchecked: Vec::new(),
        }
    }

    /// The ports of one of its nodes that are to be shown.
    pub(super) fn ports(&self, node: Node<'a>) -> Vec<Port<'a>> {
        match self.port {
            Some(number) => Vec::from_iter(node.port(number)),
            None => View::ports(node).collect(),
        }
    }

    pub(super) fn counters(&self, port: Port<'_>) -> Option<&Counters> {
        Some(&self.snapshot.counters.get(port.id())?.counters)
    }

    /// The P_Keys of a port, if they were read.
    pub(super) fn partitions(&self, port: Port<'_>) -> Option<&[u16]> {
        self.snapshot.partitions.as_ref()?.get(port.id())
    }

    /// Whether `check --hosts` would report it for the host that is shown.
    fn may_concern_host(&self, finding: &Finding) -> bool {
        finding.places.iter().flat_map(Place::ports).any(|port| self.ports_of_host.contains(&port))
    }

    /// The findings that concern the subject. Its own places come first in each, since a long list
    /// is cut short.
    fn select<'f>(&self, findings: impl Iterator<Item = &'f Finding>) -> Vec<Finding> {
        let host = |&node: &Node<'_>| {
            self.shape.host_name(node).map_or_else(|| node.guid().to_string(), Into::into)
        };
        // When a single port is shown, findings are not included merely because they harm its host.
        let hosts: Vec<_> = self.nodes.iter().filter(|_| self.port.is_none()).map(host).collect();
        let own = findings.filter(|finding| {
            let mut harmed = finding.hosts.cut_off.iter().chain(&finding.hosts.slowed);
            finding.concerns_all_hosts
                || self.has_any(&finding.places)
                || self.may_concern_host(finding)
                || harmed.any(|host| hosts.iter().any(|own| **host == *own))
        });
        let mut own: Vec<_> = own.cloned().collect();
        for finding in &mut own {
            finding.places.sort_by_key(|place| !self.has(place));
        }
        own
    }

    /// Whether any place is at the subject. An empty list means the whole subnet, and so matches.
    fn has_any(&self, places: &[Place]) -> bool {
        places.is_empty() || places.iter().any(|place| self.has(place))
    }

    fn has(&self, place: &Place) -> bool {
        let has_end = |end: &Endpoint| {
            self.nodes.iter().any(|node| end.node == Some(node.id()))
                && end.port.zip(self.port).is_none_or(|(its, ours)| its == ours)
        };
        place.ends().any(has_end)
    }
}

/// The end of a cable with this serial number, if the snapshot has one.
fn by_serial<'a>(snapshot: &'a Snapshot, serial: &str) -> Option<Found<'a>> {
    let phy = snapshot.phy.as_ref()?;
    let has_it = |port: &Port<'_>| {
        let own = module(phy, *port).and_then(|module| module.serial_text());
        own.is_some_and(|own| own.eq_ignore_ascii_case(serial))
    };
    let port = snapshot.fabric.ports().find(has_it)?;
    Some(Found { nodes: vec![port.node()], port: Some(port.number()) })
}
