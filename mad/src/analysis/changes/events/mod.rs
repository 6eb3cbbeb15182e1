//! What happens to a fabric, told from one snapshot to the next.

mod changes;
mod findings;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::SystemTime;

use ib_umad::Guid;

use crate::analysis::health::kind::named;
use crate::analysis::health::{Checks, Endpoint, Finding, Place, Unchecked, check};
use crate::subnet::fabric::{Fabric, FaultKind, Port};
use crate::subnet::snapshot::Snapshot;

/// So many snapshots in a row are passed over if a link changed while they were taken. After that
/// the link is left out, so that it hides nothing else.
const MAX_UNSTABLE: usize = 2;

named! {
    /// The kind of an [`Event`]. Those that may cause others sort first.
    pub enum EventKind {
        /// The local port is down or does not answer, so nothing is known of the fabric.
        SightLost = "sight-lost",
        /// The fabric can be seen again.
        SightBack = "sight-back",
        /// A subnet manager came, went, or has another state or priority.
        Manager = "manager",
        /// A node no longer answers, although its links are up.
        NodeSilent = "node-silent",
        /// A node that was silent answers.
        NodeAnswers = "node-answers",
        /// The links to a switch, or to a host of several adapters, went down together.
        NodeGone = "node-gone",
        /// Such a device is back, or is new.
        NodeUp = "node-up",
        /// A link went down.
        LinkDown = "link-down",
        /// A link came up.
        LinkUp = "link-up",
        /// Links went down and came up again between two snapshots.
        LinkFlapped = "link-flapped",
        /// A cable leads to another port.
        CableMoved = "cable-moved",
        /// A node with the same description has another GUID.
        NodeReplaced = "node-replaced",
        /// A node has another description.
        NodeRenamed = "node-renamed",
        /// Links have another state.
        LinkState = "link-state",
        /// A link has another width or speed.
        LinkRate = "link-rate",
        /// Ports have other LIDs.
        Lid = "lid",
        /// Switches forward by other ports.
        Routes = "routes",
        /// A port has another module. Only snapshots with the physical layer show it.
        CableReplaced = "cable-replaced",
        /// A node has another firmware. Only such snapshots show it.
        Firmware = "firmware",
        /// A finding came that no other event explains.
        FindingNew = "finding-new",
        /// A finding got worse.
        FindingWorse = "finding-worse",
        /// A finding went.
        FindingGone = "finding-gone",
    }
}

/// One thing that happened. Its texts are as untrusted as a [`Finding`]'s.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// When the snapshot that shows it was begun.
    pub time: SystemTime,
    /// What kind of event it is.
    pub kind: EventKind,
    /// What happened, in one sentence.
    pub message: String,
    /// Where. There are none if it concerns the whole subnet.
    pub places: Vec<Place>,
    /// What there was.
    pub before: String,
    /// What there is now.
    pub after: String,
    /// The findings that came or got worse with it.
    pub raised: Vec<Finding>,
    /// Those that went with it.
    pub cleared: Vec<Finding>,
}

impl Event {
    fn new(
        kind: EventKind,
        message: impl Into<String>,
        places: Vec<Place>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) -> Self {
        let (time, before, after) = (SystemTime::UNIX_EPOCH, before.into(), after.into());
        Self {
            time,
            kind,
            message: message.into(),
            places,
            before,
            after,
            raised: Vec::new(),
            cleared: Vec::new(),
        }
    }

    fn port_keys(&self) -> impl Iterator<Item = PortKey> {
        port_keys(&self.places)
    }
}

/// Turns a series of snapshots into events, one for each cause. What could not be read has not
/// gone: its findings stay, and what changed there is told once it can be seen.
///
/// ```no_run
/// use std::time::Duration;
///
/// use ib_mad::health::{Checks, Events};
/// use ib_mad::watch::{Follower, Watcher};
///
/// let (client, watcher) = (ib_mad::Client::open(None, None)?, Watcher::new(Default::default()));
/// let mut follower = Follower::new(client, watcher, Duration::from_secs(10));
/// let mut events = Events::default();
/// loop {
///     for event in events.advance(follower.next_round()?.snapshot, &Checks::default()) {
///         println!("{}: {}", event.kind, event.message);
///     }
/// }
/// # Ok::<(), ib_mad::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Events {
    last: Option<Arc<Snapshot>>,
    /// The snapshot before each of the latest times that nodes fell silent, while any is.
    before_silences: Vec<Arc<Snapshot>>,
    /// The findings that have come, and are not known to have gone.
    open: Vec<Finding>,
    unchecked: Vec<Unchecked>,
    /// The ports that came up with the last snapshot, which a subnet manager has yet to configure.
    starting: HashSet<PortKey>,
    unstable: usize,
    is_blind: bool,
}

impl Events {
    /// Takes the next snapshot, and tells what has happened since the last. The first only sets the
    /// scene. Give the same `checks` each time.
    pub fn advance(&mut self, snapshot: Arc<Snapshot>, checks: &Checks<'_>) -> Vec<Event> {
        let is_unstable = has_fault(&snapshot.fabric, FaultKind::Unstable);
        self.unstable = if is_unstable { self.unstable + 1 } else { 0 };
        if (1..=MAX_UNSTABLE).contains(&self.unstable) {
            return Vec::new();
        }
        let diagnosis = check(&snapshot, checks);
        if diagnosis.checked.is_empty() {
            let reason = diagnosis.unchecked.first().map(|part| part.reason.as_str());
            return Vec::from_iter(self.lose_sight(snapshot.time, reason.unwrap_or_default()));
        }
        let mut events = Vec::new();
        if std::mem::take(&mut self.is_blind) {
            let message = "the fabric can be seen again";
            events.push(Event::new(EventKind::SightBack, message, Vec::new(), "unseen", message));
        }
        match self.last.replace(snapshot.clone()) {
            None => self.open.clone_from(&diagnosis.findings),
            Some(last) => {
                events.extend(self.changes(&last, &snapshot, checks.names));
                self.follow_findings(&snapshot, &diagnosis, &mut events);
            }
        }
        self.unchecked = diagnosis.unchecked;
        events.iter_mut().for_each(|event| event.time = snapshot.time);
        events.sort_by_key(|event| event.kind);
        events
    }

    /// Takes the failure to get a snapshot. That is an event unless the fabric was unseen already.
    pub fn lose_sight(&mut self, time: SystemTime, reason: &str) -> Option<Event> {
        let message = format!("the fabric can no longer be seen: {reason}");
        let event =
            Event { time, ..Event::new(EventKind::SightLost, message, Vec::new(), "seen", reason) };
        (!std::mem::replace(&mut self.is_blind, true)).then_some(event)
    }

    /// The findings that stand, those of the first snapshot included.
    pub fn findings(&self) -> &[Finding] {
        &self.open
    }

    /// What could not be judged in the last snapshot.
    pub fn unchecked(&self) -> &[Unchecked] {
        &self.unchecked
    }
}

/// A port or a whole node, as it is known from one snapshot to another.
type PortKey = (Guid, Option<u8>);

fn port_key(end: &Endpoint) -> Option<PortKey> {
    Some((end.guid?, end.port))
}

fn port_keys(places: &[Place]) -> impl Iterator<Item = PortKey> {
    places.iter().flat_map(Place::ends).filter_map(port_key)
}

fn port_at(fabric: &Fabric, (guid, number): PortKey) -> Option<Port<'_>> {
    fabric.node_by_guid(guid)?.port(number?)
}

fn has_fault(fabric: &Fabric, kind: FaultKind) -> bool {
    fabric.faults().iter().any(|fault| fault.kind == kind)
}
