//! The events that a comparison of two snapshots shows.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::Arc;

use super::{Event, EventKind, Events, PortKey, has_fault, port_at, port_key, port_keys};
use crate::analysis::grouping;
use crate::analysis::health::evidence::{Evidence, ports};
use crate::analysis::health::{Change, ChangeKind, Checks, Endpoint, Kind, Place, diff, words};
use crate::subnet::fabric::{Fabric, FaultKind, Port};
use crate::subnet::names::NameMap;
use crate::subnet::snapshot::Snapshot;
use crate::wire::pma::Counter;

/// How many earlier snapshots are kept, to work out what changed behind a node while it was silent.
const MAX_SILENCES: usize = 4;

impl Events {
    pub(super) fn changes(
        &mut self,
        last: &Arc<Snapshot>,
        now: &Snapshot,
        names: Option<&NameMap>,
    ) -> Vec<Event> {
        let silent = silent_ports(&last.fabric);
        let event = |change| event(change, &silent);
        let mut events: Vec<_> =
            diff(last, now, names).changes.into_iter().filter_map(event).collect();
        events.retain(|event| !self.is_link_initialisation(event, &now.fabric));
        events.extend(self.silent_nodes_gone(&silent, &now.fabric, names));
        let hidden = self.hidden_changes(&events, last, now, names).into_iter().filter_map(event);
        events.extend(hidden.filter(|event| event.kind != EventKind::NodeAnswers));
        if events.iter().any(|event| event.kind == EventKind::NodeSilent) {
            self.before_silences.truncate(MAX_SILENCES - 1);
            self.before_silences.insert(0, last.clone());
        } else if !has_fault(&now.fabric, FaultKind::SilentPeer) {
            self.before_silences.clear();
        }

        let told = events.iter().flat_map(Event::port_keys).collect();
        events.extend(flaps(last, &evidence(now, names), &told));
        let started = events.iter().filter(|event| {
            matches!(
                event.kind,
                EventKind::LinkUp
                    | EventKind::NodeUp
                    | EventKind::CableMoved
                    | EventKind::LinkFlapped
            )
        });
        // A switch has its LID at port 0.
        let started = started.flat_map(Event::port_keys);
        self.starting = started.flat_map(|(guid, port)| [(guid, port), (guid, Some(0))]).collect();
        join(events)
    }

    /// Whether an event only shows the subnet manager configuring a link that has just come up, by
    /// assigning its LIDs or making it Active.
    fn is_link_initialisation(&self, event: &Event, now: &Fabric) -> bool {
        let is_starting = |port: PortKey| self.starting.contains(&port);
        let is_active = |port| port_at(now, port).is_some_and(|port| port.is_active());
        match event.kind {
            EventKind::Lid => event.port_keys().any(is_starting),
            EventKind::LinkState => {
                event.port_keys().all(|port| is_starting(port) && is_active(port))
            }
            _ => false,
        }
    }

    /// What changed at the nodes that answer again, since each was last seen.
    fn hidden_changes(
        &self,
        events: &[Event],
        last: &Snapshot,
        now: &Snapshot,
        names: Option<&NameMap>,
    ) -> Vec<Change> {
        let answers = events.iter().filter(|event| event.kind == EventKind::NodeAnswers);
        let nodes = answers.flat_map(Event::port_keys).map(|(guid, _)| guid);
        let mut unseen: HashSet<_> =
            nodes.filter(|&guid| last.fabric.node_by_guid(guid).is_none()).collect();
        let mut changes = Vec::new();
        for earlier in &self.before_silences {
            let seen: HashSet<_> =
                unseen.extract_if(|&guid| earlier.fabric.node_by_guid(guid).is_some()).collect();
            if !seen.is_empty() {
                changes.extend(diff(earlier, now, names).changes.into_iter().filter(|change| {
                    change.kind != ChangeKind::NodeSilent
                        && port_keys(&change.places).any(|(guid, _)| seen.contains(&guid))
                }));
            }
        }
        changes
    }

    /// Reports silent nodes whose links have now gone down. `diff` misses them, because the
    /// previous snapshot has no cable to a silent node.
    fn silent_nodes_gone(
        &self,
        silent: &HashSet<PortKey>,
        now: &Fabric,
        names: Option<&NameMap>,
    ) -> Vec<Event> {
        let is_down = |place: &&Place| {
            let end = port_key(&place.end).filter(|end| silent.contains(end));
            end.and_then(|end| port_at(now, end)?.info()).is_some_and(|info| !info.is_link_up())
        };
        let earlier = LazyCell::new(|| {
            Vec::from_iter(self.before_silences.iter().map(|snapshot| evidence(snapshot, names)))
        });
        let with_last_peer = |place: &Place| {
            let peer = || {
                earlier.iter().find_map(|earlier| {
                    Some(earlier.end(port_at(earlier.fabric, port_key(&place.end)?)?.peer()?))
                })
            };
            let peer = place.peer.clone().or_else(peer).map(|peer| Endpoint { node: None, ..peer });
            Place { peer, ..place.clone() }
        };
        let findings = self.open.iter().filter(|finding| finding.kind == Kind::SilentNode);
        let events = findings.filter_map(|finding| {
            let places: Vec<_> =
                finding.places.iter().filter(is_down).map(with_last_peer).collect();
            let is_node = places.len() > 1 && places.len() == finding.places.len();
            let kind = if is_node { EventKind::NodeGone } else { EventKind::LinkDown };
            let message = match is_node {
                true => format!("{}, which did not answer, went down", finding.subject),
                false => format!("the link {}, which gave no answer, went down", places.first()?),
            };
            Some(Event::new(kind, message, places, "a link that gave no answer", "no link"))
        });
        events.collect()
    }
}

fn evidence<'a>(snapshot: &'a Snapshot, names: Option<&'a NameMap>) -> Evidence<'a> {
    Evidence::bare(snapshot, &Checks { names, ..Checks::default() })
}

/// The ports whose link was up, but led to no answer that could be used.
fn silent_ports(fabric: &Fabric) -> HashSet<PortKey> {
    let faults = fabric.faults().iter();
    let faults =
        faults.filter(|fault| matches!(fault.kind, FaultKind::SilentPeer | FaultKind::BadPeer));
    faults.filter_map(|fault| Some((fabric.node(fault.node)?.guid(), fault.port))).collect()
}

/// Converts a change into an event. Rising counters are left to the findings, since a bad link
/// would otherwise cause an event in every round.
fn event(change: Change, silent: &HashSet<PortKey>) -> Option<Event> {
    let is_one = change.places.len() == 1;
    let kind = match change.kind {
        ChangeKind::Manager => EventKind::Manager,
        ChangeKind::NodeSilent => EventKind::NodeSilent,
        ChangeKind::CableRemoved if is_one => EventKind::LinkDown,
        ChangeKind::CableRemoved => EventKind::NodeGone,
        ChangeKind::CableAdded if port_keys(&change.places).any(|end| silent.contains(&end)) => {
            EventKind::NodeAnswers
        }
        ChangeKind::CableAdded if is_one => EventKind::LinkUp,
        ChangeKind::CableAdded => EventKind::NodeUp,
        ChangeKind::CableMoved => EventKind::CableMoved,
        ChangeKind::NodeReplaced => EventKind::NodeReplaced,
        ChangeKind::NodeRenamed => EventKind::NodeRenamed,
        ChangeKind::LinkState => EventKind::LinkState,
        ChangeKind::LinkRate => EventKind::LinkRate,
        ChangeKind::Lid => EventKind::Lid,
        ChangeKind::Routes => EventKind::Routes,
        ChangeKind::CableReplaced => EventKind::CableReplaced,
        ChangeKind::Firmware => EventKind::Firmware,
        ChangeKind::Errors => return None,
    };
    let is_behind_silence = |far: &Endpoint| port_key(far).is_some_and(|far| silent.contains(&far));
    let answering = change.places.iter().find_map(|place| {
        let peer = place.peer.as_ref().filter(|_| kind == EventKind::NodeAnswers)?;
        Some(if is_behind_silence(peer) { &place.end } else { peer })
    });
    let message = answering.map_or(change.message, |end| format!("{} answers again", end.label));
    Some(Event::new(kind, message, change.places, change.before, change.after))
}

/// The events for cables whose LinkDownedCounter rose. Cables that share a node make one event.
fn flaps(last: &Snapshot, now: &Evidence<'_>, told: &HashSet<PortKey>) -> Vec<Event> {
    let is_told = |port: Port<'_>| told.contains(&(port.node().guid(), Some(port.number())));
    let rose = |port: Port<'_>| {
        now.snapshot
            .since(last, port.id(), Counter::LinkDownedCounter)
            .least_rise()
            .is_some_and(|rise| rise > 0)
    };
    let cables = ports::cables(now.fabric)
        .filter(|&(a, b)| (rose(a) || rose(b)) && !is_told(a) && !is_told(b));
    let groups = grouping::groups(cables.collect(), |(a, b)| [a.node().id(), b.node().id()]);
    let events = groups.into_iter().map(|group| {
        let places: Vec<_> = group.into_iter().map(|(near, _)| now.place(near)).collect();
        let message = format!(
            "the link {} went down and came up again{}",
            places[0],
            likewise(places.len() - 1, "link")
        );
        Event::new(EventKind::LinkFlapped, message, places, "up", "down, and up again")
    });
    events.collect()
}

/// Merges the changes of link states, of LIDs and of routes, since a subnet manager makes many of
/// them at once. Each place keeps its own values in its note.
fn join(events: Vec<Event>) -> Vec<Event> {
    let cause = |event: &Event| match event.kind {
        EventKind::LinkState => Some((event.kind, event.after.clone())),
        EventKind::Lid | EventKind::Routes => Some((event.kind, String::new())),
        _ => None,
    };
    let joined = grouping::groups(events, cause).into_iter().map(|mut group| {
        if group.len() == 1 {
            return group.remove(0);
        }
        let before = words::list(distinct(group.iter().map(|event| &event.before)));
        let after = words::list(distinct(group.iter().map(|event| &event.after)));
        let places = group.iter().flat_map(|event| {
            let note = format!("from {} to {}", event.before, event.after);
            event.places.iter().map(move |place| place.clone().noting(note.clone()))
        });
        let message = group[0].message.clone() + &likewise(group.len() - 1, "place");
        Event::new(group[0].kind, message, places.collect(), before, after)
    });
    joined.collect()
}

fn likewise(more: usize, noun: &str) -> String {
    if more == 0 {
        String::new()
    } else {
        format!("; likewise {}", words::count(more, &format!("more {noun}")))
    }
}

fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> impl Iterator<Item = &'a String> {
    let mut seen = HashSet::new();
    texts.filter(move |&text| seen.insert(text))
}
