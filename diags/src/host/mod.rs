//! The local devices and ports, as the host tools show them.
//!
//! There is one model with two sources, `ib-umad` and verbs. A value that cannot be read is `None`,
//! and its cause goes to [`Context::problem`].

mod adapter;
mod json;
pub(crate) mod umad;
#[cfg(feature = "verbs-tools")]
pub(crate) mod verbs;

use std::fmt::{self, Display};

use anyhow::{Result, ensure};
use ib_mad::link::Speed;
use ib_umad::{Gid, Guid, Lid, LinkLayer, NodeType, PhysicalState, PortState};

use crate::context::Context;
use crate::system::System;

/// Where the model comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Source {
    /// The operating system: /sys/class/infiniband, or libibumad.dll on Windows
    #[default]
    Sysfs,
    /// libibverbs, in a build with the feature `verbs`
    Verbs,
}

impl Source {
    /// All devices, in the byte order of their names, or the one that is named.
    pub(crate) fn list(self, system: System, name: Option<&str>) -> Result<Vec<Box<dyn Probe>>> {
        fn boxed(probe: impl Probe + 'static) -> Box<dyn Probe> {
            Box::new(probe)
        }
        let mut probes: Vec<_> = match self {
            Self::Sysfs => umad::list(system, name)?.into_iter().map(boxed).collect(),
            #[cfg(feature = "verbs-tools")]
            Self::Verbs => verbs::list(system, name)?.into_iter().map(boxed).collect(),
            #[cfg(not(feature = "verbs-tools"))]
            Self::Verbs => {
                anyhow::bail!("this build has no verbs; rebuild with the feature `verbs`")
            }
        };
        probes.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(probes)
    }
}

/// A device that has been listed but not yet read.
pub(crate) trait Probe {
    fn name(&self) -> &str;

    fn node_type(&self) -> Option<NodeType>;

    /// Reads the device and the chosen ports. A port that it lacks is an error.
    fn read(&self, cx: &mut Context, ports: Ports) -> Result<Device>;
}

/// Which ports to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ports {
    None,
    One(u8),
    All,
}

impl Ports {
    /// Keeps those of a device's port `numbers` that are wanted.
    pub(crate) fn choose(self, device: &str, mut numbers: Vec<u8>) -> Result<Vec<u8>> {
        match self {
            Self::None => numbers.clear(),
            Self::One(port) => {
                ensure!(numbers.contains(&port), "{device} has no port {port}, only {numbers:?}");
                numbers = vec![port];
            }
            Self::All => {}
        }
        Ok(numbers)
    }
}

impl From<Option<u8>> for Ports {
    fn from(port: Option<u8>) -> Self {
        port.map_or(Self::All, Self::One)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Device {
    pub(crate) name: String,
    pub(crate) node_type: Option<NodeType>,
    pub(crate) hca_type: Option<String>,
    pub(crate) firmware_version: Option<String>,
    pub(crate) hardware_version: Option<String>,
    pub(crate) node_guid: Option<Guid>,
    pub(crate) system_image_guid: Option<Guid>,
    /// The vendor and device IDs, which tell whether FDR10 is possible.
    pub(crate) ids: Option<(u32, u16)>,
    /// The highest port number: 0 on a switch.
    pub(crate) port_count: Option<u8>,
    /// The ports that were asked for.
    pub(crate) ports: Vec<Port>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Port {
    pub(crate) number: u8,
    pub(crate) state: Option<PortState>,
    pub(crate) physical_state: Option<PhysicalState>,
    pub(crate) rate: Option<Rate>,
    pub(crate) lid: Option<Lid>,
    pub(crate) lmc: Option<u8>,
    pub(crate) sm_lid: Option<Lid>,
    pub(crate) capability_mask: Option<u32>,
    /// Entry 0 of the GID table.
    pub(crate) gid: Option<Gid>,
    pub(crate) link_layer: Option<LinkLayer>,
    /// The operating system names no link layer, which means InfiniBand.
    pub(crate) link_layer_is_implied: bool,
    /// The operating system reports no capability mask and only a rough rate, as Windows does, so
    /// [`Device::ask_adapter`] takes both from the port's PortInfo.
    pub(crate) needs_port_info: bool,
}

impl Port {
    pub(crate) fn guid(&self) -> Option<Guid> {
        self.gid.map(Gid::guid)
    }

    pub(crate) fn is_down(&self) -> bool {
        self.state == Some(PortState::Down)
    }

    pub(crate) fn is_infiniband(&self) -> bool {
        self.link_layer == Some(LinkLayer::InfiniBand)
    }

    /// The link layer as ibstat and ibstatus word it.
    pub(crate) fn link_layer_label(&self) -> String {
        match self.link_layer_is_implied {
            true => "IB".into(),
            false => or_unknown(self.link_layer),
        }
    }
}

/// A port's rate. It displays as the kernel words it: `40 Gb/sec (4X FDR10)`.
#[derive(Clone, Debug)]
pub(crate) struct Rate {
    pub(crate) gbps: f64,
    pub(crate) lanes: Option<u8>,
    /// A name and not a [`Speed`], since the kernel may know later ones than we do.
    pub(crate) speed_name: Option<String>,
    /// Whether the link runs FDR10. At QDR that is unknown until [`Device::ask_adapter`].
    pub(crate) fdr10: Option<bool>,
}

impl Rate {
    fn new(gbps: f64, lanes: Option<u8>, speed_name: Option<&str>) -> Self {
        let fdr10 = match speed_name.and_then(Speed::from_name) {
            Some(Speed::Qdr) => None,
            speed => Some(speed == Some(Speed::Fdr10)),
        };
        Self { gbps, lanes, speed_name: speed_name.map(crate::text::plain), fdr10 }
    }
}

impl Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} Gb/sec", self.gbps)?;
        match (self.lanes, &self.speed_name) {
            (Some(lanes), Some(speed)) => write!(f, " ({lanes}X {speed})"),
            (Some(lanes), None) => write!(f, " ({lanes}X)"),
            (None, _) => Ok(()),
        }
    }
}

/// A value as text, or the word `unknown`.
pub(crate) fn or_unknown(value: Option<impl Display>) -> String {
    value.map_or_else(|| "unknown".into(), |value| value.to_string())
}

/// A GUID or GID as the kernel writes it: `0002:c903:0000:1000`.
pub(crate) fn hex_groups(bytes: &[u8]) -> String {
    let (groups, _) = bytes.as_chunks();
    let groups: Vec<_> =
        groups.iter().map(|&group| format!("{:04x}", u16::from_be_bytes(group))).collect();
    groups.join(":")
}

/// The value, or `None` after reporting why not.
pub(crate) fn known<T>(cx: &mut Context, result: Result<T, impl Display>) -> Option<T> {
    result.map_err(|error| cx.problem(format!("{error:#}"))).ok()
}
