//! Turns a series of snapshots into events.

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

/// Up to this many snapshots in a row are skipped if a link changed while they were taken. After
/// that only the link is left out, so that it does not hide other events.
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
        /// A switch, or a host with several adapters, is back or is new.
        NodeUp = "node-up",
        /// A link went down.
        LinkDown = "link-down",
        /// A link came up.
        LinkUp = "link-up",
        /// Links went down and came up again between two snapshots.
        LinkFlapped = "link-flapped",
        /// A cable leads to another port.
        CableMoved = "cable-moved",
        /// A node has the same description but a different GUID.
        NodeReplaced = "node-replaced",
        /// A node's description changed.
        NodeRenamed = "node-renamed",
        /// The state of some links changed.
        LinkState = "link-state",
        /// A link's width or speed changed.
        LinkRate = "link-rate",
        /// The LIDs of some ports changed.
        Lid = "lid",
        /// The forwarding tables of some switches changed.
        Routes = "routes",
        /// A port's module was replaced. Only snapshots with the physical layer show this.
        CableReplaced = "cable-replaced",
        /// A node's firmware changed. Only snapshots with the physical layer show this.
        Firmware = "firmware",
        /// A new finding appeared that no other event explains.
        FindingNew = "finding-new",
        /// A finding got worse.
        FindingWorse = "finding-worse",
        /// A finding was cleared.
        FindingGone = "finding-gone",
    }
}

/// One thing that happened. As in a [`Finding`], its texts may come from the fabric, so escape them
/// for wherever they go.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// When the snapshot that shows it was begun.
    pub time: SystemTime,
    /// What kind of event it is.
    pub kind: EventKind,
    /// What happened, in one sentence.
    pub message: String,
    /// Where it happened. This is empty if it concerns the whole subnet.
    pub places: Vec<Place>,
    /// What there was.
    pub before: String,
    /// What there is now.
    pub after: String,
    /// The findings that appeared or got worse with this event.
    pub raised: Vec<Finding>,
    /// The findings that were cleared with this event.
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

/// Turns a series of snapshots into events, one for each cause. If part of the fabric cannot be
/// read, its findings stay open, and changes there are reported once it can be read again.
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
    /// The last snapshot before each recent time that nodes stopped answering. They are kept while
    /// any node is silent.
    before_silences: Vec<Arc<Snapshot>>,
    /// The findings that have appeared and are not known to be cleared.
    open: Vec<Finding>,
    unchecked: Vec<Unchecked>,
    /// The ports that came up with the last snapshot, which a subnet manager has yet to configure.
    starting: HashSet<PortKey>,
    unstable: usize,
    is_blind: bool,
}

impl Events {
    /// Takes the next snapshot, and returns what has happened since the previous one. The first
    /// snapshot only sets the baseline. Pass the same `checks` each time.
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

    /// Records that no snapshot could be taken. Returns an event, unless the fabric was already out
    /// of view.
    pub fn lose_sight(&mut self, time: SystemTime, reason: &str) -> Option<Event> {
        let message = format!("the fabric can no longer be seen: {reason}");
        let event =
            Event { time, ..Event::new(EventKind::SightLost, message, Vec::new(), "seen", reason) };
        (!std::mem::replace(&mut self.is_blind, true)).then_some(event)
    }

    /// The open findings, including those of the first snapshot.
    pub fn findings(&self) -> &[Finding] {
        &self.open
    }

    /// What could not be judged in the last snapshot.
    pub fn unchecked(&self) -> &[Unchecked] {
        &self.unchecked
    }
}

/// Identifies a port or a whole node across snapshots.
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
