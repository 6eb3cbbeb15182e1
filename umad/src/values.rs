//! The states, rates and other values of local devices and ports.

use std::fmt;

/// Defines an enum over a code, which keeps the codes that it does not know.
macro_rules! codes {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal $label:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant,)*
            /// A code with no name here.
            Unknown(u8),
        }

        impl From<u8> for $name {
            fn from(code: u8) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    code => Self::Unknown(code),
                }
            }
        }

        impl From<$name> for u8 {
            fn from(value: $name) -> u8 {
                match value {
                    $($name::$variant => $code,)*
                    $name::Unknown(code) => code,
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.pad($label),)*
                    Self::Unknown(code) => f.pad(&format!("unknown ({code})")),
                }
            }
        }
    };
}

codes! {
    /// The kind of a local device, as the kernel numbers them.
    #[doc(alias = "rdma_node_type")]
    NodeType {
        /// A channel adapter, for InfiniBand or RoCE.
        Ca = 1 "CA",
        /// A switch.
        Switch = 2 "Switch",
        /// A router.
        Router = 3 "Router",
        /// An iWARP adapter.
        Rnic = 4 "iWARP RNIC",
    }
}

codes! {
    /// The logical state of a local port.
    #[doc(alias = "ib_port_state")]
    PortState {
        /// There is no link.
        Down = 1 "Down",
        /// The link is up, and waits for a subnet manager.
        Init = 2 "Initializing",
        /// A subnet manager has configured the port.
        Armed = 3 "Armed",
        /// The port carries data.
        Active = 4 "Active",
        /// An Active port is recovering from a link error.
        ActiveDefer = 5 "ActiveDefer",
    }
}

codes! {
    /// The physical state of a local port.
    #[doc(alias = "ib_port_phys_state")]
    PhysicalState {
        /// The port waits for its peer to poll.
        Sleep = 1 "Sleep",
        /// The port looks for a peer.
        Polling = 2 "Polling",
        /// The port is switched off.
        Disabled = 3 "Disabled",
        /// The two ends agree on width and speed.
        Training = 4 "PortConfigurationTraining",
        /// The link works.
        LinkUp = 5 "LinkUp",
        /// The link retrains after errors.
        LinkErrorRecovery = 6 "LinkErrorRecovery",
        /// The port sends test patterns.
        PhyTest = 7 "PhyTest",
    }
}

/// What a port's cable carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LinkLayer {
    /// InfiniBand.
    InfiniBand,
    /// Ethernet, with RoCE or iWARP: no LIDs and no subnet management.
    Ethernet,
    /// Something else.
    Unknown,
}

impl LinkLayer {
    pub(crate) fn parse(text: &str) -> Self {
        match text {
            "InfiniBand" | "IB" => Self::InfiniBand,
            "Ethernet" => Self::Ethernet,
            _ => Self::Unknown,
        }
    }
}

impl fmt::Display for LinkLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::InfiniBand => "InfiniBand",
            Self::Ethernet => "Ethernet",
            Self::Unknown => "Unknown",
        })
    }
}

bitflags::bitflags! {
    /// A local port's capability mask (IBA 14.2.5.6). Bits with no name here are kept.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Capabilities: u32 {
        /// A subnet manager runs on the port.
        const IS_SM = 1 << 1;
        /// No subnet manager can run on the port.
        const IS_SM_DISABLED = 1 << 10;
        const _ = !0;
    }
}

/// A port's rate as the kernel words it, such as `56 Gb/sec (4X FDR)`.
///
/// The speed is kept as text, so that speeds which future kernels add still parse.
#[derive(Clone, Debug, PartialEq)]
pub struct Rate {
    text: String,
    gbps: f64,
}

impl Rate {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        Some(Self { gbps: leading_decimal(text)?, text: text.into() })
    }

    /// The nominal rate of all lanes together, in Gb/s.
    pub fn gbps(&self) -> f64 {
        self.gbps
    }

    /// The number of lanes. Windows does not report it.
    pub fn lanes(&self) -> Option<u8> {
        self.detail()?.0.parse().ok()
    }

    /// The name of the lane speed, such as `EDR`. Windows gives none, nor do old kernels for SDR.
    ///
    /// A driver that does not look for FDR10 calls it `QDR`.
    pub fn speed(&self) -> Option<&str> {
        Some(self.detail()?.1.trim()).filter(|name| !name.is_empty())
    }

    fn detail(&self) -> Option<(&str, &str)> {
        self.text.split_once('(')?.1.strip_suffix(')')?.split_once('X')
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

pub(crate) fn leading_decimal(text: &str) -> Option<f64> {
    let word = text.split_whitespace().next()?;
    let plain = word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    word.parse().ok().filter(|number: &f64| plain && number.is_finite())
}
