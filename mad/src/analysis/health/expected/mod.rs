//! The expected fabric, and how the real fabric differs from it.
//!
//! The expected cables come from these records, in order of trust: the plan, the history or the
//! earlier snapshot, the SA, and the known findings. Where no record has a cable, the port's own
//! state and a comparison with [`peers`] are used.

pub(crate) mod adapters;
pub(crate) mod pcie;
mod peers;
mod plan;
pub(crate) mod planes;
pub(crate) mod rails;
pub(crate) mod rates;
mod subnets;
mod unseen;
pub(crate) mod uplinks;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use ib_umad::{Guid, Lid};

use self::subnets::Holder;
use self::unseen::{MergedRecords, Unseen};
use super::evidence::{Evidence, phy, ports};
use super::rule::{Observations, Skipped, Subject};
use super::{Checks, Endpoint, ManagerReport, Place, Source, words};
use crate::analysis::grouping::groups;
use crate::analysis::plan::{Comparison, Entry, Least, Plan, Row};
use crate::subnet::fabric::{NodeId, Port, PortId};

#[derive(Debug, Default)]
pub(crate) struct Expected {
    /// The expected cables that have no link, or whose far end does not answer.
    pub(crate) lost: Vec<Lost>,
    pub(crate) moved: Vec<Moved>,
    /// The devices of those cables that are not in the fabric.
    unseen: Vec<Unseen>,
    /// For each [part](Unseen::part), the hosts that are cabled to it.
    pub(crate) hosts_of_part: Vec<Vec<Arc<str>>>,
    /// The hosts of the known findings that are not in the fabric, and that no cable leads to.
    pub(crate) vanished_hosts: Vec<Arc<str>>,
    /// The expected cable at each port that has no known peer, with that port as its near end.
    beyond: HashMap<PortId, Place>,
    pub(crate) plan: Record,
    pub(crate) earlier: Record,
    pub(crate) skipped: Vec<Skipped>,
}

/// What the plan or the earlier snapshot says about the links that are there.
#[derive(Debug, Default)]
pub(crate) struct Record {
    /// Whether none of the record's devices is in the fabric.
    pub(crate) is_foreign: bool,
    /// The minimum width and speed for each end of the links that match the record.
    pub(crate) rates: HashMap<PortId, Least>,
    pub(crate) rows: HashMap<PortId, Vec<Arc<Row>>>,
    /// One end of each cable that is in the fabric but not in the record.
    pub(crate) extra: Vec<PortId>,
    /// The ports at which the record has a link but no far end.
    pub(crate) peerless: HashSet<PortId>,
    /// The nodes that the record names. `guids` lists those for which it has a GUID.
    pub(crate) nodes: HashSet<NodeId>,
    pub(crate) guids: Vec<(Guid, NodeId)>,
    /// The port GUIDs and LIDs that it has for each node GUID.
    pub(crate) addresses: HashMap<Guid, BTreeSet<(Guid, Option<Lid>)>>,
    /// The switches whose cables are all in the record.
    pub(crate) complete_switches: HashSet<NodeId>,
    pub(crate) dead_planes: Vec<planes::DeadPlane>,
    pub(crate) managers: Vec<ManagerReport>,
}

#[derive(Debug)]
pub(crate) struct Lost {
    /// The cable, from an end that is in the fabric if it has one.
    pub(crate) place: Place,
    pub(crate) source: Source,
    /// Whether the cable may still be there, hidden behind a node that does not answer.
    pub(crate) is_hidden: bool,
}

#[derive(Debug)]
pub(crate) struct Moved {
    /// The end that is still cabled.
    pub(crate) port: PortId,
    /// Where that end should be. It is the same port, unless both ends are misplaced.
    pub(crate) home: Endpoint,
    /// The port that the cable should lead to.
    pub(crate) expected: Endpoint,
    pub(crate) source: Source,
}

impl Expected {
    pub(crate) fn new(evidence: &Evidence<'_>, checks: &Checks<'_>) -> Self {
        let earlier = evidence.earlier.filter(|_| evidence.past.is_none()).map(Plan::from);
        let of_sa = evidence.snapshot.sa.as_ref().map(Plan::from);
        let known = checks.known.filter(|known| !known.is_foreign(evidence.fabric));
        let of_known = known.map(|known| known.cables.iter().cloned().collect::<Plan>());
        let plans = [
            (Source::Plan, checks.plan),
            (Source::Earlier, evidence.past.map(|past| &past.expected).or(earlier.as_ref())),
            (Source::Sa, of_sa.as_ref().filter(|plan| !plan.cables().is_empty())),
            (Source::Known, of_known.as_ref().filter(|plan| !plan.cables().is_empty())),
        ];
        let (mut expected, mut roster, mut out) =
            (Self::default(), MergedRecords::default(), Observations::default());
        for (source, plan) in plans.into_iter().filter_map(|(source, plan)| Some((source, plan?))) {
            let comparison = Comparison::new(plan, &evidence.shape);
            if !comparison.is_foreign() {
                expected.add_cables(evidence, &comparison, source, &mut roster, &mut out);
            }
            match source {
                Source::Plan => expected.plan = Record::new(evidence, plan, &comparison),
                Source::Earlier => expected.earlier = Record::new(evidence, plan, &comparison),
                _ => {}
            }
            if source == Source::Plan {
                plan::skip_unread(&comparison, &mut out);
            }
        }
        let hosts = known.map_or(BTreeSet::new(), |known| known.hosts_to_find(evidence.fabric));
        roster.finish(evidence, &mut expected, hosts);
        expected.skipped = out.skipped;
        expected.index_by_port(evidence);
        expected
    }

    /// Adds the cables of a record that are moved or missing in the fabric, unless a more trusted
    /// record already covers their ports.
    fn add_cables(
        &mut self,
        evidence: &Evidence<'_>,
        plan: &Comparison<'_, '_>,
        source: Source,
        roster: &mut MergedRecords,
        out: &mut Observations,
    ) {
        // The SA's records may be old, and known findings do not say where a cable belongs.
        let is_design = source <= Source::Earlier;
        for moved in plan.moved.iter().filter(|moved| is_design && evidence.is_settled(moved.port))
        {
            let expected = plan::end(evidence, plan, moved.entry, 1 - moved.side);
            if roster.claim(ports::both_ends(moved.port).map(|end| end.id()), expected.port_id()) {
                let own = evidence.end(moved.port);
                let home = Some(plan::end(evidence, plan, moved.entry, moved.side));
                let home = home.filter(|home| home.port_id().is_some() && home.port != own.port);
                self.moved.push(Moved {
                    port: moved.port.id(),
                    home: home.unwrap_or(own),
                    expected,
                    source,
                });
            }
        }
        let holder = |entry: Entry<'_>, side: usize| match evidence
            .node(&plan::end(evidence, plan, entry, side))
        {
            _ if plan.is_absent(entry.devices[side]) => Holder::Absent(entry.devices[side]),
            Some(node) if node.is_switch() => Holder::Switch,
            _ => Holder::Host,
        };
        let missing = if source == Source::Sa { &[][..] } else { &plan.missing };
        let holders: Vec<_> = missing.iter().map(|&own| [holder(own, 0), holder(own, 1)]).collect();
        let mut entries: Vec<_> = plan.hidden.iter().map(|&entry| (entry, true)).collect();
        let mut elsewhere = Vec::new();
        for (&entry, is_elsewhere) in missing.iter().zip(subnets::may_be_elsewhere(&holders)) {
            let absent = usize::from(!plan.is_absent(entry.devices[0]));
            let end = |side| plan::end(evidence, plan, entry, side);
            match is_elsewhere {
                false => entries.push((entry, false)),
                true if is_design => elsewhere
                    .push(Place::new(end(absent), Some(end(1 - absent))).noting(
                    "it is expected only on switches that are not in this subnet; -C and -P choose \
                     another local port",
                )),
                true => {}
            }
        }
        out.skip_at("{} that may be on another subnet", "cable", elsewhere);

        // Take the cables that have one end in the fabric first. They show which of this record's
        // absent devices are the same as those of a more trusted record.
        entries
            .sort_by_key(|(entry, _)| entry.devices.iter().all(|&device| plan.is_absent(device)));
        for (entry, is_hidden) in entries {
            let near =
                usize::from(plan.port_at(entry, 0).is_none() && !plan.is_absent(entry.devices[1]));
            let ends = [near, 1 - near].map(|side| {
                let socket = plan.is_absent(entry.devices[side]).then_some(&entry.cable.ends[side]);
                (plan::end(evidence, plan, entry, side), socket)
            });
            let is_settled =
                |end: &Endpoint| evidence.port(end).is_none_or(|port| evidence.is_settled(port));
            let is_hidden = is_hidden || !ends.iter().all(|(end, _)| is_settled(end));
            if let Some([end, peer]) = roster.add_cable(ends, source) {
                let place = Place { rows: plan.rows(entry), ..Place::new(end, Some(peer)) };
                self.lost.push(Lost { place, source, is_hidden });
            }
        }
    }

    fn index_by_port(&mut self, evidence: &Evidence<'_>) {
        let vacated = self.moved.iter().filter_map(|moved| {
            let is_empty =
                evidence.port(&moved.expected).is_some_and(|port| !ports::has_unknown_peer(port));
            let far = evidence.end(evidence.fabric.port(moved.port)?);
            is_empty.then(|| Place::new(moved.expected.clone(), Some(far)))
        });
        for place in self.lost.iter().map(|lost| lost.place.clone()).chain(vacated) {
            let turned = place.peer.clone().map(|end| Place {
                end,
                peer: Some(place.end.clone()),
                ..place.clone()
            });
            for place in turned.into_iter().chain([place]) {
                if let Some(port) = evidence.port(&place.end).filter(|port| port.peer().is_none()) {
                    self.beyond.entry(port.id()).or_insert(place);
                }
            }
        }
    }

    /// Observes each lost cable from the `wanted` sources, unless a whole device at one of its ends
    /// is down.
    pub(crate) fn observe_lost(
        &self,
        evidence: &Evidence<'_>,
        out: &mut Observations,
        wanted: fn(Source) -> bool,
    ) {
        for lost in self
            .lost
            .iter()
            .filter(|lost| !lost.is_hidden && wanted(lost.source) && lost.gone_end(self).is_none())
        {
            let (place, found) = lost.describe(evidence);
            let observation = out.at(place, "a link", found).from(lost.source);
            observation.trying(evidence.port(&lost.place.end).and_then(words::port_query));
            if let Some(adapter) = lost.place.ends().find(|end| end.host.is_some()) {
                observation.about(Subject::host(adapter));
            }
        }
    }

    /// The cable that is expected at a port with no known peer.
    pub(crate) fn beyond(&self, port: PortId) -> Option<&Place> {
        self.beyond.get(&port)
    }

    pub(crate) fn unseen(&self, end: &Endpoint) -> Option<&Unseen> {
        self.unseen.get(end.unseen?)
    }
}

impl Record {
    fn new(evidence: &Evidence<'_>, plan: &Plan, comparison: &Comparison<'_, '_>) -> Self {
        if comparison.is_foreign() {
            return Self { is_foreign: true, ..Self::default() };
        }
        let (extra, nodes) = (comparison.extra(), comparison.planned_nodes());
        let mut complete_switches = nodes.clone();
        for end in extra.iter().flat_map(|&(a, b)| [a, b]) {
            complete_switches.remove(&end.node().id());
        }
        let extra = extra.into_iter().filter(|&(a, _)| evidence.is_settled(a));
        let mut addresses = HashMap::<_, BTreeSet<_>>::new();
        for &(node, port, lid) in
            plan.addresses.iter().filter(|own| evidence.fabric.node_by_guid(own.0).is_none())
        {
            addresses.entry(node).or_default().insert((port, lid));
        }
        Self {
            addresses,
            is_foreign: false,
            rates: comparison.kept.clone(),
            rows: plan::rows_by_port(comparison),
            extra: extra.map(|(a, _)| a.id()).collect(),
            peerless: comparison.peerless.clone(),
            nodes,
            guids: comparison
                .found()
                .filter_map(|(socket, node)| Some((socket.guid?, node.id())))
                .collect(),
            complete_switches,
            dead_planes: planes::between_switches(evidence, comparison),
            managers: plan
                .managers
                .iter()
                .map(|own| ManagerReport::planned(evidence, own))
                .collect(),
        }
    }

    /// Observes the cables that are not in the record. `were_unseen` selects those that lead to
    /// devices which did not answer when the record was made. Otherwise the remaining cables are
    /// observed.
    pub(crate) fn observe_extra(
        &self,
        evidence: &Evidence<'_>,
        out: &mut Observations,
        were_unseen: bool,
    ) {
        let cables = self.extra.iter().filter_map(|&port| evidence.fabric.port(port));
        let new_devices = |&port: &Port<'_>| {
            let mut new: Vec<_> = ports::both_ends(port)
                .filter(|end| !self.nodes.contains(&end.node().id()))
                .collect();
            new.sort_by_key(|end| !end.node().is_switch());
            Vec::from_iter(new.into_iter().map(|end| Subject::host(&evidence.end(end))))
        };
        for group in
            groups(cables.collect(), |port| new_devices(port).into_iter().map(|own| own.key))
        {
            let mut ends = group.iter().flat_map(|&port| ports::both_ends(port));
            if ends.any(|end| self.peerless.contains(&end.id())) == were_unseen {
                for port in group {
                    let rate = port.peer().map(|peer| ports::rate(port, peer)).unwrap_or_default();
                    let observation =
                        out.at(evidence.place(port), "no cable", format_args!("a {rate} link"));
                    let new = new_devices(&port);
                    observation.from(Source::Plan).subject = new.first().cloned();
                    observation.causes = new.into_iter().map(|own| own.key).collect();
                }
            }
        }
    }
}

impl Lost {
    /// The end of this cable whose whole device is down, if any: a switch, or a host with several
    /// cables.
    pub(crate) fn gone_end<'l>(&'l self, expected: &Expected) -> Option<&'l Endpoint> {
        let gone =
            self.place.ends().filter(|end| expected.unseen(end).is_some_and(|own| own.is_gone));
        gone.min_by_key(|end| end.host.is_some())
    }

    /// The cable, with the firmware's reasons as its note, and what is known of its two ends.
    pub(crate) fn describe(&self, evidence: &Evidence<'_>) -> (Place, String) {
        let state = |end: &Endpoint| match (evidence.port(end), evidence.node(end)) {
            (Some(port), _) => Some(match port.peer() {
                Some(other) => format!("{end} is cabled to {}", evidence.end(other)),
                None => format!("{end} is {}", words::state(port)),
            }),
            (None, Some(node)) => end
                .port
                .filter(|&port| !node.info().has_port(port))
                .map(|port| format!("{} has no port {port}", end.label)),
            (None, None) => end.unseen.map(|_| format!("{} is not in the fabric", end.label)),
        };
        let states: Vec<_> = self.place.ends().filter_map(state).collect();
        let found = if states.is_empty() { "no link".into() } else { states.join(" and ") };
        (phy::with_reasons(evidence, self.place.clone()), found)
    }
}
