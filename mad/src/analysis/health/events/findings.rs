//! Findings that come and go, each with the event that explains it if there is one.

use std::collections::{HashMap, HashSet};

use ib_umad::Guid;

use super::{Event, EventKind, Events, PortKey, port_at, port_key, port_keys};
use crate::health::{Diagnosis, Endpoint, Finding, Kind, Known, Place, Standing};
use crate::shape::{host_key, host_of_adapter};
use crate::snapshot::Snapshot;

impl Events {
    pub(super) fn follow_findings(
        &mut self,
        now: &Snapshot,
        diagnosis: &Diagnosis,
        events: &mut Vec<Event>,
    ) {
        let causes = Causes::of(events);
        let (before, after) = (Known::from_iter(&self.open), Known::from_iter(&diagnosis.findings));
        let sight = Sight::of(now, diagnosis);
        let mut open = Vec::new();
        for finding in std::mem::take(&mut self.open) {
            if after.standing(&finding) != Standing::New {
                continue;
            }
            if !sight.covers(&finding) {
                open.push(finding);
                continue;
            }
            let cause = causes.find(&finding).unwrap_or_else(|| {
                events.push(Event::new(
                    EventKind::FindingGone,
                    finding.places.clone(),
                    &finding.found,
                    "gone",
                ));
                events.len() - 1
            });
            events[cause].cleared.push(finding);
        }
        for finding in &diagnosis.findings {
            let news = match before.standing(finding) {
                // A subnet manager gets until the next snapshot for a link that has just come up.
                Standing::New
                    if finding.kind == Kind::PortNotActive
                        && port_keys(&finding.places).all(|end| self.starting.contains(&end)) =>
                {
                    continue;
                }
                Standing::New => {
                    Some((EventKind::FindingNew, &finding.expected, finding.found.clone()))
                }
                // Counters only ever rise, so a bad link would be news each time.
                Standing::Worse(how)
                    if !matches!(finding.kind, Kind::Errors | Kind::CounterSaturated) =>
                {
                    Some((
                        EventKind::FindingWorse,
                        &finding.expected,
                        format!("{} ({how})", finding.found),
                    ))
                }
                _ => None,
            };
            if let Some((kind, before, after)) = news {
                let cause = causes.find(finding).unwrap_or_else(|| {
                    events.push(Event::new(kind, finding.places.clone(), before, after));
                    events.len() - 1
                });
                events[cause].raised.push(finding.clone());
            }
            open.push(finding.clone());
        }
        self.open = open;
    }
}

/// What an event and a finding have in common if the one explains the other.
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
        let managers =
            matches!(finding.kind, Kind::NoSm | Kind::MultipleMasters).then_some(Subject::Managers);
        let nodes =
            ends().filter(|end| end.port.is_none()).filter_map(|end| end.guid.map(Subject::Node));
        let hosts = ends().filter(|end| end.port.is_none()).filter_map(host);
        let subjects = managers.into_iter().chain(port_keys(&finding.places).map(Subject::Port));
        subjects.chain(nodes).chain(hosts).find_map(|subject| self.0.get(&subject).copied())
    }
}

fn host(end: &Endpoint) -> Option<Subject> {
    host_of_adapter(&end.name).map(|host| Subject::Host(host_key(host)))
}

/// What a snapshot can tell of.
struct Sight<'a> {
    snapshot: &'a Snapshot,
    kinds: HashSet<Kind>,
    unchecked: HashSet<PortKey>,
}

impl<'a> Sight<'a> {
    fn of(snapshot: &'a Snapshot, diagnosis: &Diagnosis) -> Self {
        let places = diagnosis.unchecked.iter().flat_map(|part| &part.places);
        let unchecked = places.filter_map(|place| port_key(&place.end)).collect();
        Self { snapshot, kinds: diagnosis.kinds().collect(), unchecked }
    }

    /// Whether the finding would have been made again, if its fault were still there.
    fn covers(&self, finding: &Finding) -> bool {
        let fabric = &self.snapshot.fabric;
        let is_read = |end @ (guid, number): PortKey| {
            let is_found = match number {
                Some(_) => port_at(fabric, end).is_some_and(|port| port.info().is_some()),
                None => fabric.node_by_guid(guid).is_some(),
            };
            is_found && !self.unchecked.contains(&end) && !self.unchecked.contains(&(guid, None))
        };
        match finding.kind {
            Kind::NoSm => self.snapshot.masters().next().is_some(),
            // The port at which a silent node showed tells enough, whatever is beyond it now.
            Kind::SilentNode => {
                finding.places.iter().filter_map(|place| port_key(&place.end)).all(|end| {
                    port_at(fabric, end).map_or_else(|| is_read(end), |port| port.info().is_some())
                })
            }
            kind => self.kinds.contains(&kind) && port_keys(&finding.places).all(is_read),
        }
    }
}
