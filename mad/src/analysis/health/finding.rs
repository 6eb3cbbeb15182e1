//! What a check says.

use std::collections::BTreeMap;
use std::fmt;

use super::harm::{Harm, Victims};
use super::{Blame, Place};
use crate::fabric::NodeId;

/// The numbers of a [`Finding`] or a [`Place`], by names that will not change, such as `lanes`.
/// What is not known is left out.
pub type Values = BTreeMap<String, u64>;

/// One thing that is wrong. Its texts may hold names from a plan, a name map or a snapshot file,
/// so escape them for wherever they go.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of fault it is.
    pub kind: Kind,
    /// The rule of that kind which found it, such as `lanes-lost`. Unlike the sentences, this
    /// will not change, so group and match by it.
    pub rule: &'static str,
    /// How urgent it is.
    pub severity: Severity,
    /// What is wrong, in a few words that name no node.
    pub summary: &'static str,
    /// The cables, ports or nodes that show it, the most telling first. There may be thousands,
    /// or none if it concerns the whole subnet.
    pub places: Vec<Place>,
    /// What there should be, such as `4x`.
    pub expected: String,
    /// What there is, such as `1x`.
    pub found: String,
    /// The numbers in those two. Any that are particular to one place are there.
    pub values: Values,
    /// The next thing to try, in a sentence or two.
    pub advice: &'static str,
    /// A command line that helps with that. It holds no text from the fabric.
    pub command: Option<String>,
    /// Whether that command changes something, as a reset of counters does.
    pub command_changes: bool,
    /// What is at fault.
    pub blame: Blame,
    /// The hosts that it cuts off or slows.
    pub hosts: Harm,
    /// How it has got worse, if it is among the [known](super::Checks::known) ones.
    pub worse: Option<String>,
    pub(super) victims: Option<Victims>,
}

impl Finding {
    /// Says which adapters it slows, where its places do not tell. A switch stands for all hosts
    /// below it.
    pub(super) fn harming(mut self, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        self.victims.get_or_insert_default().slowed.extend(nodes);
        self
    }

    /// Says which adapters it leaves without a way in or out.
    pub(super) fn isolating(mut self, adapters: impl IntoIterator<Item = NodeId>) -> Self {
        self.victims.get_or_insert_default().lost.extend(adapters);
        self
    }

    pub(super) fn at(mut self, places: impl IntoIterator<Item = Place>) -> Self {
        self.places.extend(places);
        self
    }

    pub(super) fn with(mut self, name: &str, value: impl Into<Option<u64>>) -> Self {
        self.values.extend(value.into().map(|value| (name.to_owned(), value)));
        self
    }

    pub(super) fn with_command(self, command: Option<String>) -> Self {
        Self { command, ..self }
    }
}

/// The part of a finding that is the same wherever it is made.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) severity: Severity,
    pub(super) summary: &'static str,
    pub(super) advice: &'static str,
}

impl Rule {
    pub(super) fn finding(self, expected: impl Into<String>, found: impl Into<String>) -> Finding {
        Finding {
            kind: self.kind,
            rule: self.name,
            severity: self.severity,
            summary: self.summary,
            places: Vec::new(),
            expected: expected.into(),
            found: found.into(),
            values: Values::new(),
            advice: self.advice,
            command: None,
            command_changes: false,
            blame: Blame::default(),
            hosts: Harm::default(),
            worse: None,
            victims: None,
        }
    }
}

/// Defines an enum whose values each have a word that is part of the JSON output.
macro_rules! named {
    (
        $(#[$meta:meta])*
        pub enum $name:ident { $($(#[$doc:meta])* $value:ident = $word:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[doc = concat!("\n\nIts name is `", $word, "`.")] $value,)*
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$value),*];

            /// The word that it displays as, which will not change.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$value => $word,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(super) use named;

named! {
    /// How urgent a [`Finding`] is. The worst sorts first.
    pub enum Severity {
        /// Traffic is lost or stopped, or can be at any moment.
        Critical = "critical",
        /// Traffic flows, but more slowly, less safely or elsewhere than it should.
        Warning = "warning",
        /// It is often normal.
        Hint = "hint",
    }
}

named! {
    /// The kind of a [`Finding`]. Up to `CableExtra`, those that may cause others sort first. New
    /// kinds go at the end, so that the others keep their numbers.
    pub enum Kind {
        /// The subnet has no master subnet manager.
        NoSm = "no-sm",
        /// It has several.
        MultipleMasters = "multiple-masters",
        /// Several nodes or ports have one GUID.
        DuplicateGuid = "duplicate-guid",
        /// Several ports have one LID.
        DuplicateLid = "duplicate-lid",
        /// A link is up, but nothing answers through it.
        SilentNode = "silent-node",
        /// A link is up, but not Active.
        PortNotActive = "port-not-active",
        /// Routes wait for each other's buffers in a circle.
        CreditLoop = "credit-loop",
        /// The forwarding tables do not join two end ports.
        RouteBroken = "route-broken",
        /// A link's error counters are rising.
        LinkFlapping = "link-flapping",
        /// A cable of the plan, or of the earlier snapshot, is not there.
        CableMissing = "cable-missing",
        /// A link has fewer lanes than its ports or the plan call for.
        LinkWidth = "link-width",
        /// A link is slower than those like it, or than the plan.
        LinkSpeed = "link-speed",
        /// An error counter is at its ceiling, and counts no more.
        CounterSaturated = "counter-saturated",
        /// An error counter is past its threshold.
        Errors = "errors",
        /// A cable leads to another port than in the plan, or than before.
        CableMoved = "cable-moved",
        /// A cable is not in the plan.
        CableExtra = "cable-extra",
        /// An XDR adapter or cable has a plane down, or on the wrong switch.
        PlaneMissing = "plane-missing",
        /// A link's bit error rate is past its limit.
        BitErrors = "bit-errors",
        /// A module's light or temperature is outside its own limits.
        Optics = "optics",
        /// A device's firmware differs from that of most like it.
        FirmwareMismatch = "firmware-mismatch",
        /// A switch is too hot, or a fan of it is out of range.
        SwitchHealth = "switch-health",
        /// Another subnet manager is master than before, or a standby is gone.
        SmChanged = "sm-changed",
        /// The ends of a link are set differently, or a port differently from the subnet manager.
        ConfigMismatch = "config-mismatch",
        /// An adapter lacks a partition of its host, or its switch port drops one.
        PkeyMismatch = "pkey-mismatch",
        /// A host has fewer adapters than its like.
        AdapterMissing = "adapter-missing",
        /// An adapter is on another rail's leaf.
        RailMiswired = "rail-miswired",
        /// A switch has fewer uplinks than its like.
        UplinksUneven = "uplinks-uneven",
        /// A switch's uplinks carry very unequal numbers of routes.
        RouteImbalance = "route-imbalance",
        /// A port is disabled. This is always a hint.
        PortDisabled = "port-disabled",
        /// An adapter's description names no host. This is always a hint.
        FactoryDescription = "factory-description",
        /// Ports wait to send, all for one cause downstream.
        Congestion = "congestion",
    }
}

/// A part of the fabric about which nothing can be said.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unchecked {
    /// What was not checked, such as `the counters of 3 nodes`.
    pub what: String,
    /// Why. If the places have different reasons, this is the first one's.
    pub reason: String,
    /// Where, each with its own reason as its note.
    pub places: Vec<Place>,
}
