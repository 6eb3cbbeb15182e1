//! Tracks findings as they appear and disappear, and attaches each to the event that explains it.

use std::collections::{HashMap, HashSet};

use ib_umad::Guid;

use super::{Event, EventKind, Events, PortKey, port_at, port_key, port_keys};
use crate::analysis::health::filter::News;
use crate::analysis::health::{Diagnosis, Endpoint, Finding, Kind, Known, Place};
use crate::analysis::shape::host_key;
use crate::subnet::snapshot::Snapshot;

impl Events {
    /// Compares the new findings with the open ones. A finding keeps its original id for as long as
    /// any of its observations lasts, so that it is cleared under the same id.
    pub(super) fn follow_findings(
        &mut self,
        now: &Snapshot,
        diagnosis: &Diagnosis,
        events: &mut Vec<Event>,
    ) {
        let (causes, sight) = (Causes::of(events), Coverage::of(now, diagnosis));
        let mut tell = |kind, message: String, finding: &Finding, [before, after]: [&str; 2]| {
            let cause = causes.find(finding).unwrap_or_else(|| {
                events.push(Event::new(kind, message, finding.places.clone(), before, after));
                events.len() - 1
            });
            let Event { cleared, raised, .. } = &mut events[cause];
            if kind == EventKind::FindingGone { cleared } else { raised }.push(finding.clone());
        };
        let open = std::mem::take(&mut self.open);
        let before = Known::from_iter(&open);
        let (mut by_id, mut by_port) = (HashMap::new(), HashMap::new());
        for (index, old) in open.iter().enumerate() {
            by_id.insert(old.id(), index);
            by_port
                .extend(port_keys(&old.places[..old.faulty]).map(|port| ((old.rule, port), index)));
        }
        let mut is_continued = vec![false; open.len()];
        for finding in &diagnosis.findings {
            by_id.get(finding.id()).inspect(|&&index| is_continued[index] = true);
        }
        for mut finding in diagnosis.findings.iter().cloned() {
            let ports = port_keys(&finding.places[..finding.faulty]);
            let mut same = ports.filter_map(|port| by_port.get(&(finding.rule, port)).copied());
            let old =
                by_id.get(finding.id()).copied().or_else(|| same.find(|&old| !is_continued[old]));
            drop(same);
            // Give the subnet manager until the next snapshot to configure a link that has just
            // come up.
            let is_starting = |port| {
                self.starting.contains(&port)
                    && port_at(&now.fabric, port).is_some_and(|port| !port.is_active())
            };
            match old {
                None if finding.faulty > 0 && port_keys(&finding.places).all(is_starting) => {
                    continue;
                }
                None => tell(
                    EventKind::FindingNew,
                    finding.message.clone(),
                    &finding,
                    [&finding.expected, &finding.found],
                ),
                Some(old) => {
                    (is_continued[old], finding.id) = (true, open[old].id.clone());
                    // Ignore counters that merely rose, or a bad link would cause an event in every
                    // round.
                    if let News::Worse { is_more_than_counter_change: true, how } =
                        before.news_of_finding(&finding)
                    {
                        let (message, after) = (
                            format!("{} ({how})", finding.message),
                            format!("{} ({how})", finding.found),
                        );
                        tell(
                            EventKind::FindingWorse,
                            message,
                            &finding,
                            [&finding.expected, &after],
                        );
                    }
                }
            }
            self.open.push(finding);
        }
        // A finding that has become part of another finding is not cleared.
        let after = Known::from_iter(&diagnosis.findings);
        for (old, _) in open.iter().zip(is_continued).filter(|(_, is_continued)| !is_continued) {
            match after.news_of_finding(old) == News::New && sight.covers(old) {
                true => tell(
                    EventKind::FindingGone,
                    format!("no longer true: {}", old.message),
                    old,
                    [&old.found, "gone"],
                ),
                false => self.open.push(old.clone()),
            }
        }
    }
}

/// What an event and a finding have in common if the event explains the finding.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Managers,
    Port(PortKey),
    /// A node that lost or gained a link, for a finding about it as a whole.
    Node(Guid),
    /// A host that lost or gained an adapter.
    Host(String),
}

/// The index of the first event about each subject.
struct Causes(HashMap<Subject, usize>);

impl Causes {
    fn of(events: &[Event]) -> Self {
        let mut causes = HashMap::new();
        for (index, event) in events.iter().enumerate().rev() {
            let ends = event.places.iter().flat_map(Place::ends);
            let subjects = ends.flat_map(|end| {
                [port_key(end).map(Subject::Port), end.guid.map(Subject::Node), host(end)]
            });
            let managers = (event.kind == EventKind::Manager).then_some(Subject::Managers);
            causes.extend(subjects.flatten().chain(managers).map(|subject| (subject, index)));
        }
        Self(causes)
    }

    fn find(&self, finding: &Finding) -> Option<usize> {
        let ends = || finding.places.iter().flat_map(Place::ends);
        let managers = finding.concerns_all_hosts.then_some(Subject::Managers);
        let nodes =
            ends().filter(|end| end.port.is_none()).filter_map(|end| end.guid.map(Subject::Node));
        let hosts = ends().filter(|end| end.port.is_none()).filter_map(host);
        let subjects = managers.into_iter().chain(port_keys(&finding.places).map(Subject::Port));
        subjects.chain(nodes).chain(hosts).find_map(|subject| self.0.get(&subject).copied())
    }
}

fn host(end: &Endpoint) -> Option<Subject> {
    end.host.as_ref().map(|host| Subject::Host(host_key(host)))
}

/// What was checked in a snapshot, and so which findings it can clear.
struct Coverage<'a> {
    snapshot: &'a Snapshot,
    kinds: HashSet<Kind>,
    unchecked: HashSet<PortKey>,
}

impl<'a> Coverage<'a> {
    fn of(snapshot: &'a Snapshot, diagnosis: &Diagnosis) -> Self {
        let places = diagnosis.unchecked.iter().flat_map(|part| &part.places);
        let unchecked = places.filter_map(|place| port_key(&place.end)).collect();
        let placeless = diagnosis.unchecked.iter().filter(|part| part.places.is_empty());
        let unfinished: Vec<_> = placeless.filter_map(|part| part.kind).collect();
        let kinds = diagnosis.kinds().filter(|kind| !unfinished.contains(kind)).collect();
        Self { snapshot, kinds, unchecked }
    }

    /// Whether the finding would have been made again, if its fault were still there.
    fn covers(&self, finding: &Finding) -> bool {
        let fabric = &self.snapshot.fabric;
        let is_read = |end @ (guid, number): PortKey| {
            let node = fabric.node_by_guid(guid);
            let is_found = node.is_some_and(|node| {
                number.is_none_or(|at| node.port(at).is_none_or(|port| port.info().is_some()))
            });
            is_found && !self.unchecked.contains(&end) && !self.unchecked.contains(&(guid, None))
        };
        // If the far end was not in the fabric, it is enough that the near end was read.
        let ends = finding.places[..finding.faulty].iter().flat_map(Place::ends);
        self.kinds.contains(&finding.kind)
            && ends.filter(|end| end.node.is_some()).filter_map(port_key).all(is_read)
    }
}
