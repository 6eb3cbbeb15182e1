//! The stable names of severities, sources and kinds, which programs use to tell findings apart.

/// Defines an enum whose values each have a word that is part of the JSON output.
macro_rules! named {
    (
        $(#[$meta:meta])*
        pub enum $name:ident {
            $($(#[$doc:meta])* $value:ident = $word:literal,)*
            $(; $(#[$other_doc:meta])* $other:ident)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[doc = concat!("\n\nIts name is `", $word, "`.")] $value,)*
            $($(#[$other_doc])* $other(&'static str),)?
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$value),*];

            /// The word that it displays as, which will not change.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$value => $word,)*
                    $(Self::$other(name) => name,)?
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named;

named! {
    /// How urgent a [`Finding`](super::Finding) is. The worst sorts first.
    pub enum Severity {
        /// Traffic is lost or stopped, or can be at any moment.
        Critical = "critical",
        /// Traffic flows, but more slowly, less safely or elsewhere than it should.
        Warning = "warning",
        /// Something that is often normal, but may help to explain a problem.
        Hint = "hint",
    }
}

named! {
    /// Where an expectation comes from. The most trusted source comes first.
    pub enum Source {
        /// The cabling plan.
        Plan = "plan",
        /// The history, or the earlier snapshot.
        Earlier = "earlier",
        /// The subnet administrator, which knows who was behind a silent port.
        Sa = "sa",
        /// The file of known findings, whose devices and links were there when it was written.
        Known = "known",
        /// The port itself: what it supports, or traffic that it has counted.
        Port = "port",
        /// The other devices or links that were built for the same job.
        Peers = "peers",
    }
}

named! {
    /// A family of [rules](super::Rule). Kinds that may cause others sort first.
    pub enum Kind {
        /// The subnet has no working master subnet manager.
        NoSm = "no-sm",
        /// The subnet has several masters.
        MultipleMasters = "multiple-masters",
        /// Several nodes or ports have the same GUID.
        DuplicateGuid = "duplicate-guid",
        /// Several ports have the same LID.
        DuplicateLid = "duplicate-lid",
        /// A link is up, but nothing answers through it.
        SilentNode = "silent-node",
        /// A link is up, but not Active.
        PortNotActive = "port-not-active",
        /// The routes form a cycle of buffer dependencies, which can deadlock.
        CreditLoop = "credit-loop",
        /// The forwarding tables have no working route between two end ports.
        RouteBroken = "route-broken",
        /// A switch is too hot, or has a fault of a fan or a power supply.
        SwitchHealth = "switch-health",
        /// A link's error counters are rising.
        LinkFlapping = "link-flapping",
        /// A cable that should be there, or that was there, has no link.
        CableMissing = "cable-missing",
        /// An XDR adapter or cable has a plane down, or on the wrong switch.
        PlaneMissing = "plane-missing",
        /// A host has fewer adapters or ports than its peers.
        AdapterMissing = "adapter-missing",
        /// A switch has fewer uplinks than its peers.
        UplinksUneven = "uplinks-uneven",
        /// A link's bit error rate is past its limit.
        BitErrors = "bit-errors",
        /// A link has fewer lanes than it should.
        LinkWidth = "link-width",
        /// A link is slower than it should be.
        LinkSpeed = "link-speed",
        /// An adapter's PCIe link is narrower or slower than it should be.
        PcieLink = "pcie-link",
        /// A module's light or temperature is outside its own limits.
        Optics = "optics",
        /// An error counter is at its ceiling, and counts no more.
        CounterSaturated = "counter-saturated",
        /// An error counter is past its threshold.
        Errors = "errors",
        /// A cable leads to a different port than in the plan, or than before.
        CableMoved = "cable-moved",
        /// A cable is not in the plan.
        CableExtra = "cable-extra",
        /// An adapter is on another rail's leaf.
        RailMiswired = "rail-miswired",
        /// The master subnet manager has changed, or a standby is gone.
        SmChanged = "sm-changed",
        /// A port's settings differ from those of its peer or its subnet manager.
        ConfigMismatch = "config-mismatch",
        /// An adapter lacks a partition of its host, or its switch port drops one.
        PkeyMismatch = "pkey-mismatch",
        /// A device's firmware differs from that of its peers.
        FirmwareMismatch = "firmware-mismatch",
        /// A switch's uplinks carry very unequal numbers of routes.
        RouteImbalance = "route-imbalance",
        /// Ports wait to send, all for one cause downstream.
        Congestion = "congestion",
        /// Hosts would lose something [without](super::Checks::without) some devices or cables.
        WhatIf = "what-if",
        /// A port is disabled. This is always a hint.
        PortDisabled = "port-disabled",
        /// An adapter's description names no host. This is always a hint.
        FactoryDescription = "factory-description",
        ;
        /// The kind of a rule in another crate, with its name.
        Other
    }
}

impl Kind {
    /// Whether it says that something is not there or not up, as is true of a host that is off.
    pub(crate) fn is_absence(self) -> bool {
        use Kind::{AdapterMissing, CableMissing, PlaneMissing, PortNotActive, SilentNode};
        matches!(self, SilentNode | PortNotActive | CableMissing | PlaneMissing | AdapterMissing)
    }
}
