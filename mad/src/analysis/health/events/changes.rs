//! The events that a comparison of two snapshots shows.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Event, EventKind, Events, Socket, has_fault, port_at, sockets};
use crate::fabric::{Fabric, FaultKind, Port};
use crate::health::exam::{self, Exam};
use crate::health::{Change, ChangeKind, Names, Place, diff, fold, words};
use crate::pma::Counter;
use crate::smp::PortState;
use crate::snapshot::Snapshot;

impl Events {
    pub(super) fn changes(
        &mut self,
        last: &Arc<Snapshot>,
        now: &Snapshot,
        names: Option<&Names>,
    ) -> Vec<Event> {
        let silent = silent_ports(&last.fabric);
        let event = |change| event(change, &silent);
        let mut events: Vec<_> =
            diff(last, now, names).changes.into_iter().filter_map(event).collect();
        events.retain(|event| !self.is_part_of_start(event, &now.fabric));
        events.extend(self.silent_nodes_gone(&silent, &now.fabric));

        let has = |events: &[Event], kind| events.iter().any(|event| event.kind == kind);
        if let Some(earlier) =
            self.before_silence.as_ref().filter(|_| has(&events, EventKind::NodeAnswers))
        {
            let was_hidden = |place: &Place| {
                let is_back = |guid| {
                    last.fabric.node_by_guid(guid).is_none()
                        && earlier.fabric.node_by_guid(guid).is_some()
                };
                place.ends().any(|end| end.node.is_some() && end.guid.is_some_and(is_back))
            };
            let hidden = diff(earlier, now, names).changes.into_iter();
            let hidden = hidden.filter(|change| {
                change.kind != ChangeKind::NodeSilent && change.places.iter().any(was_hidden)
            });
            events.extend(
                hidden.filter_map(event).filter(|event| event.kind != EventKind::NodeAnswers),
            );
        }
        if has(&events, EventKind::NodeSilent) {
            self.before_silence.get_or_insert_with(|| last.clone());
        } else if !has_fault(&now.fabric, FaultKind::SilentPeer) {
            self.before_silence = None;
        }

        let told = events.iter().flat_map(Event::sockets).collect();
        events.extend(flaps(last, &Exam::new(now, names), &told));
        let started = events.iter().filter(|event| {
            matches!(
                event.kind,
                EventKind::LinkUp
                    | EventKind::NodeUp
                    | EventKind::CableMoved
                    | EventKind::LinkFlapped
            )
        });
        self.starting = started.flat_map(Event::sockets).collect();
        join(events)
    }

    /// A link that came up gets its LIDs and becomes Active a moment later.
    fn is_part_of_start(&self, event: &Event, now: &Fabric) -> bool {
        let is_starting = |socket @ (guid, number): Socket| match number {
            Some(0) => self.starting.iter().any(|&(started, _)| started == guid),
            _ => self.starting.contains(&socket),
        };
        let is_active = |socket| {
            port_at(now, socket)
                .and_then(|port| port.info())
                .is_some_and(|info| info.port_state() == PortState::ACTIVE)
        };
        match event.kind {
            EventKind::Lid => event.sockets().any(is_starting),
            EventKind::LinkState => {
                event.sockets().all(|socket| is_starting(socket) && is_active(socket))
            }
            _ => false,
        }
    }

    /// A comparison knows no cable to a node that was silent, and so misses it if that is turned off.
    fn silent_nodes_gone(&self, silent: &HashSet<Socket>, now: &Fabric) -> Vec<Event> {
        let is_down = |place: &Place| {
            let end = super::socket(&place.end).filter(|end| silent.contains(end));
            end.and_then(|end| port_at(now, end)?.info()).is_some_and(|info| !info.is_link_up())
        };
        let gone =
            self.open.iter().filter(|finding| finding.kind == crate::health::Kind::SilentNode);
        let gone = gone.filter_map(|finding| {
            let places: Vec<_> =
                finding.places.iter().filter(|place| is_down(place)).cloned().collect();
            let is_node = places.len() > 1 && places.len() == finding.places.len();
            let kind = if is_node { EventKind::NodeGone } else { EventKind::LinkDown };
            let places =
                places.into_iter().map(|place| self.with_last_peer(place)).collect::<Vec<_>>();
            (!places.is_empty())
                .then(|| Event::new(kind, places, "a link that gave no answer", "no link"))
        });
        gone.collect()
    }

    fn with_last_peer(&self, mut place: Place) -> Place {
        let earlier = self.before_silence.as_deref();
        if let Some((earlier, end)) = earlier.zip(super::socket(&place.end)) {
            let peer = port_at(&earlier.fabric, end).and_then(|port| port.peer());
            let peer = peer.map(|peer| crate::health::Endpoint {
                node: None,
                ..Exam::new(earlier, None).end(peer)
            });
            place.peer = place.peer.or(peer);
        }
        place
    }
}

/// The ports whose link was up, but led to no answer that could be used.
fn silent_ports(fabric: &Fabric) -> HashSet<Socket> {
    let faults = fabric.faults().iter();
    let faults =
        faults.filter(|fault| matches!(fault.kind, FaultKind::SilentPeer | FaultKind::BadPeer));
    faults.filter_map(|fault| Some((fabric.node(fault.node)?.guid(), fault.port))).collect()
}

/// Counters that rise are left to the findings, or a bad link would be news each time.
fn event(change: Change, silent: &HashSet<Socket>) -> Option<Event> {
    let is_one = change.places.len() == 1;
    let kind = match change.kind {
        ChangeKind::Manager => EventKind::Manager,
        ChangeKind::NodeSilent => EventKind::NodeSilent,
        ChangeKind::CableRemoved if is_one => EventKind::LinkDown,
        ChangeKind::CableRemoved => EventKind::NodeGone,
        ChangeKind::CableAdded if sockets(&change.places).any(|end| silent.contains(&end)) => {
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
    Some(Event::new(kind, change.places, change.before, change.after))
}

/// The cables whose LinkDownedCounter rose. Those of one node have one cause.
fn flaps(last: &Snapshot, now: &Exam<'_>, told: &HashSet<Socket>) -> Vec<Event> {
    let is_told = |port: Port<'_>| told.contains(&(port.node().guid(), Some(port.number())));
    let rose = |port: Port<'_>| {
        now.snapshot
            .since(last, port.id(), Counter::LinkDownedCounter)
            .least_rise()
            .is_some_and(|rise| rise > 0)
    };
    let cables = exam::cables(now.fabric)
        .filter(|&(a, b)| (rose(a) || rose(b)) && !is_told(a) && !is_told(b));
    let groups = fold::groups(cables.collect(), |(a, b)| [a.node().id(), b.node().id()]);
    let events = groups.into_iter().map(|group| {
        let places = group.into_iter().map(|(near, _)| now.place(near)).collect();
        Event::new(EventKind::LinkFlapped, places, "up", "down, and up again")
    });
    events.collect()
}

/// A subnet manager changes many states, LIDs and tables at once. Each place keeps its own values
/// as its note.
fn join(events: Vec<Event>) -> Vec<Event> {
    let cause = |event: &Event| match event.kind {
        EventKind::LinkState => Some((event.kind, event.after.clone())),
        EventKind::Lid | EventKind::Routes => Some((event.kind, String::new())),
        _ => None,
    };
    let joined = fold::groups(events, cause).into_iter().map(|mut group| {
        if group.len() == 1 {
            return group.remove(0);
        }
        let before = words::list(distinct(group.iter().map(|event| &event.before)));
        let after = words::list(distinct(group.iter().map(|event| &event.after)));
        let places = group.iter().flat_map(|event| {
            let note = format!("{} -> {}", event.before, event.after);
            event.places.iter().map(move |place| place.clone().noting(note.clone()))
        });
        Event::new(group[0].kind, places.collect(), before, after)
    });
    joined.collect()
}

fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> impl Iterator<Item = &'a String> {
    let mut seen = HashSet::new();
    texts.filter(move |&text| seen.insert(text))
}
