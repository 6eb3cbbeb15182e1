//! The counters of PortCounters and PortCountersExtended, by name.

use std::fmt;

use super::{Capabilities, PortCounters, PortCountersExtended};
use crate::wire::field::Field;

/// Where a counter is in one attribute.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) field: &'static Field,
    /// Its bit in a mask that has CounterSelect2 above CounterSelect.
    pub(crate) bit: u32,
}

struct Row {
    kind: Kind,
    description: &'static str,
    basic: Option<Place>,
    extended: Place,
}

/// A row is `Variant, accessor: kind, [select bit in PortCounters], select bit in
/// PortCountersExtended, "description"`.
macro_rules! counters {
    ($($counter:ident, $name:ident: $kind:ident, [$($basic:literal)?], $extended:literal,
        $description:literal;)*) => {
        /// One of the counters that [`Counters`](super::Counters) holds for a port.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Counter {
            $(#[doc = $description] $counter,)*
        }

        impl Counter {
            /// Every counter: the errors, and then the traffic.
            pub const ALL: &[Self] = &[$(Self::$counter),*];
        }

        static ROWS: [Row; Counter::ALL.len()] = [$(Row {
            kind: Kind::$kind,
            description: $description,
            basic: counters!(@basic $name $($basic)?),
            extended: Place {
                field: PortCountersExtended::field(stringify!($name)).unwrap(),
                bit: $extended,
            },
        }),*];
    };
    (@basic $name:ident) => { None };
    (@basic $name:ident $bit:literal) => {
        Some(Place { field: PortCounters::field(stringify!($name)).unwrap(), bit: $bit })
    };
}

counters! {
    SymbolErrorCounter, symbol_error_counter: Error, [0], 16,
        "Minor errors detected on a physical lane.";
    LinkErrorRecoveryCounter, link_error_recovery_counter: Error, [1], 17,
        "Times that the link retrained and stayed up.";
    LinkDownedCounter, link_downed_counter: Error, [2], 18,
        "Times that the link failed to retrain and went down.";
    PortRcvErrors, port_rcv_errors: Error, [3], 19,
        "Packets received with an error.";
    PortRcvRemotePhysicalErrors, port_rcv_remote_physical_errors: Error, [4], 20,
        "Packets received that an earlier hop had marked as bad.";
    PortRcvSwitchRelayErrors, port_rcv_switch_relay_errors: Error, [5], 21,
        "Packets received that the switch could not forward.";
    PortXmitDiscards, port_xmit_discards: Error, [6], 22,
        "Outbound packets discarded because the port was down or congested.";
    PortXmitConstraintErrors, port_xmit_constraint_errors: Error, [7], 23,
        "Outbound packets stopped by a partition or raw packet filter.";
    PortRcvConstraintErrors, port_rcv_constraint_errors: Error, [8], 24,
        "Inbound packets stopped by a partition or raw packet filter.";
    LocalLinkIntegrityErrors, local_link_integrity_errors: Error, [9], 25,
        "Times that physical errors passed the port's limit.";
    ExcessiveBufferOverrunErrors, excessive_buffer_overrun_errors: Error, [10], 26,
        "Times that receive buffer overruns passed the port's limit.";
    Vl15Dropped, vl15_dropped: Error, [11], 27,
        "Subnet management packets dropped for lack of buffers.";
    PortXmitWait, port_xmit_wait: Wait, [16], 28,
        "Ticks in which the port had data to send and sent none.";
    Qp1Dropped, qp1_dropped: Error, [17], 29,
        "General management packets dropped for lack of buffers.";
    PortXmitData, port_xmit_data: Data, [12], 0, "Data sent.";
    PortRcvData, port_rcv_data: Data, [13], 1, "Data received.";
    PortXmitPkts, port_xmit_pkts: Packets, [14], 2, "Packets sent.";
    PortRcvPkts, port_rcv_pkts: Packets, [15], 3, "Packets received.";
    PortUnicastXmitPkts, port_unicast_xmit_pkts: Packets, [], 4, "Unicast packets sent.";
    PortUnicastRcvPkts, port_unicast_rcv_pkts: Packets, [], 5, "Unicast packets received.";
    PortMulticastXmitPkts, port_multicast_xmit_pkts: Packets, [], 6, "Multicast packets sent.";
    PortMulticastRcvPkts, port_multicast_rcv_pkts: Packets, [], 7, "Multicast packets received.";
}

/// What a [`Counter`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Faults, or packets that were lost.
    Error,
    /// Ticks spent waiting to send. This rises on any busy fabric, but is reported and reset
    /// together with the errors.
    Wait,
    /// Data, which the wire counts in units of four bytes.
    Data,
    /// Packets.
    Packets,
}

impl Counter {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// Its name in files and other output that programs read, such as `port_rcv_errors`. It
    /// will not change.
    pub fn name(self) -> &'static str {
        self.row().extended.field.name()
    }

    /// The specification's name, which the C tools print, such as `PortRcvErrors`.
    #[doc(alias = "mad_field_name")]
    pub fn label(self) -> &'static str {
        self.row().extended.field.label()
    }

    /// One sentence on what it counts.
    pub fn description(self) -> &'static str {
        self.row().description
    }

    /// The counter with this [name](Self::name) or [label](Self::label), in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|counter| {
            counter.name().eq_ignore_ascii_case(name) || counter.label().eq_ignore_ascii_case(name)
        })
    }

    /// What it counts.
    pub fn kind(self) -> Kind {
        self.row().kind
    }

    /// Whether it counts data or packets.
    pub fn is_traffic(self) -> bool {
        matches!(self.kind(), Kind::Data | Kind::Packets)
    }

    /// Whether the counter counts faults of the link itself, as opposed to packets that were lost
    /// for other reasons.
    pub fn is_of_link(self) -> bool {
        matches!(
            self,
            Self::SymbolErrorCounter
                | Self::PortRcvErrors
                | Self::LinkDownedCounter
                | Self::LinkErrorRecoveryCounter
                | Self::LocalLinkIntegrityErrors
                | Self::ExcessiveBufferOverrunErrors
        )
    }

    /// Whether an agent with these capabilities has it, in either attribute.
    pub fn is_supported(self, capabilities: Capabilities) -> bool {
        capabilities.contains(match self {
            Self::PortXmitWait => Capabilities::XMIT_WAIT,
            Self::Qp1Dropped => Capabilities::QP1_DROPPED,
            _ if self.basic().is_none() => Capabilities::EXTENDED_WIDTH,
            _ => Capabilities::empty(),
        })
    }

    /// Whether an agent with these capabilities has it in 64 bits.
    pub fn is_extended(self, capabilities: Capabilities) -> bool {
        self.is_supported(capabilities)
            && capabilities.has_extended()
            && (self.is_traffic() || capabilities.contains(Capabilities::EXTENDED_ERRORS))
    }

    pub(crate) fn basic(self) -> Option<Place> {
        self.row().basic
    }

    pub(crate) fn extended(self) -> Place {
        self.row().extended
    }
}

/// The [label](Counter::label).
impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.label())
    }
}
