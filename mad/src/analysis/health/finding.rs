//! The types in the result of a check.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ib_umad::{Guid, Lid};

use super::{Endpoint, Kind, Place, Severity, Source};

/// The numbers of a [`Finding`] or a [`Place`], by names such as `lanes`. What is not known is left
/// out.
pub type Values = BTreeMap<String, u64>;

/// One thing that is wrong: all observations that have one cause.
///
/// It displays as one line that is safe for a terminal. Its fields may hold names from the fabric,
/// a plan or a name map, so escape those for wherever they go. With the feature `serde` it
/// serializes as `ibfabric check --json` prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of fault it is.
    pub kind: Kind,
    /// The name of the [rule](super::Rule) that found the cause, such as `lanes-lost`.
    pub rule: &'static str,
    /// How urgent its worst observation is.
    pub severity: Severity,
    /// What is wrong, in one sentence that starts with the device at fault.
    pub message: String,
    /// The device, host or port that the sentence starts with.
    pub subject: String,
    /// What the rule finds, in a few words that name no device.
    pub summary: &'static str,
    /// The cables, ports or nodes that show the fault, the most important first. There may be
    /// thousands, or none if the fault concerns the whole subnet.
    pub places: Vec<Place>,
    /// What there should be, such as `4x`.
    pub expected: String,
    /// Where that expectation comes from, unless it holds for any fabric.
    pub source: Option<Source>,
    /// What there is, such as `1x`.
    pub found: String,
    /// The numbers of its worst observation, and any totals. Each place has its own too.
    pub values: Values,
    /// The next thing to try, in a sentence or two.
    pub advice: &'static str,
    /// A command line that helps to follow the advice. It holds no text from the fabric.
    pub command: Option<String>,
    /// Whether that command changes something, as a reset of counters does.
    pub command_changes: bool,
    /// What is at fault.
    pub blame: Blame,
    /// The hosts that it cuts off or slows.
    pub hosts: Harm,
    /// Whether it puts every host at risk, as a fault of the subnet manager does.
    pub concerns_all_hosts: bool,
    /// How it has got worse, if it is among the [known](super::Checks::known) ones.
    pub worse: Option<String>,
    pub(crate) id: String,
    /// How many of the leading places are at fault themselves. The rest only show effects.
    pub(crate) faulty: usize,
}

impl Finding {
    /// A text that stays the same from check to check while the fault lasts, such as
    /// `lanes-lost@0x0002c90200001000/7`: its rule, and the device, host or port that it is about.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The places that are at fault themselves, and do not only suffer from the fault. There are
    /// none if devices are [blamed](Self::blame).
    pub fn faulty_places(&self) -> &[Place] {
        match self.blame {
            Blame::Devices(_) => &[],
            _ => &self.places[..self.faulty.min(self.places.len())],
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = self.message.replace(crate::subnet::names::is_unsafe, " ");
        write!(f, "{} {}: {message}", self.severity, self.kind)
    }
}

/// What a [`Finding`] holds to be at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blame {
    /// The settings or the traffic of the ports at its places, or the whole subnet if it has no
    /// places. No hardware needs repair.
    Ports,
    /// The cables at its places.
    Cables,
    /// These devices, which may be [absent](super::Diagnosis::absent). The finding's places only
    /// show the symptoms.
    Devices(Vec<Endpoint>),
    /// An unidentified device that the finding's places lead to, or should lead to.
    Unidentified,
}

/// The hosts that a [`Finding`] harms, as seen from the local port. Both lists are sorted.
///
/// A host goes by its [name](crate::shape::Host::name), which is safe to pass to a command. An
/// adapter that gives no such name goes by its GUID, which [`is_name`](crate::names::is_name) tells
/// from a name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Harm {
    /// The hosts that have no working link into this subnet left.
    pub cut_off: Vec<Arc<str>>,
    /// The hosts that still have a working link, but have lost an adapter, a path or some of their
    /// bandwidth.
    pub slowed: Vec<Arc<str>>,
}

/// A device that should be in the fabric, but is gone, silent, or behind a device that is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Absent {
    /// What it is called, and the host that it is in.
    pub device: Endpoint,
    /// The [tier](crate::shape::Shape::tiers) that its cables suggest, if it is a switch.
    pub tier: Option<usize>,
    /// The cables that it should have, each from its own end.
    pub cables: Vec<Place>,
    /// The GUID and the last LID of each of its ports, if a snapshot or a saved topology had them.
    pub addresses: Vec<(Guid, Option<Lid>)>,
}

/// A part of the fabric that could not be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unchecked {
    /// What was not checked, such as `the counters of 3 nodes`.
    pub what: String,
    /// Why it was not checked. If the places have different reasons, this is the first place's.
    pub reason: String,
    /// Where, each with its own reason as its note.
    pub places: Vec<Place>,
    /// The kind of the rule that could not finish, if it was a single rule.
    pub(crate) kind: Option<Kind>,
}
