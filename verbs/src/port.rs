//! A port's attributes and tables.

use std::fmt;
use std::net::Ipv6Addr;

use crate::{Context, Result};

open_enum! {
    /// The logical state of a port.
    #[doc(alias = "ibv_port_state", alias = "ibv_port_state_str")]
    PortState: u32 {
        /// No state change.
        Nop = 0,
        /// There is no link.
        Down = 1,
        /// The link is up and waits for a subnet manager.
        Init = 2,
        /// The port is configured and not yet activated.
        Armed = 3,
        /// The port carries data.
        Active = 4,
        /// An active port is recovering from a link error.
        ActiveDefer = 5,
    }
}

open_enum! {
    /// The largest payload of one packet.
    #[doc(alias = "ibv_mtu")]
    Mtu: u32 {
        /// 256 bytes.
        Mtu256 = 1,
        /// 512 bytes.
        Mtu512 = 2,
        /// 1024 bytes.
        Mtu1024 = 3,
        /// 2048 bytes.
        Mtu2048 = 4,
        /// 4096 bytes.
        Mtu4096 = 5,
    }
}

impl Mtu {
    /// The size in bytes, if the value is a known one.
    pub const fn bytes(self) -> Option<u32> {
        match self {
            Self::Unknown(_) => None,
            known => Some(128 << known.raw()),
        }
    }

    /// The MTU of exactly this many bytes.
    pub fn from_bytes(bytes: u32) -> Option<Self> {
        (1..=5).map(Self::from_raw).find(|mtu| mtu.bytes() == Some(bytes))
    }
}

open_enum! {
    /// What a port's cable speaks.
    LinkLayer: u8 {
        /// Not reported, as by old kernels, on which it means InfiniBand.
        Unspecified = 0,
        /// InfiniBand.
        InfiniBand = 1,
        /// Ethernet: RoCE or iWARP.
        Ethernet = 2,
    }
}

open_enum! {
    /// The protocol that a GID is used with.
    #[doc(alias = "ibv_gid_type")]
    GidType: u32 {
        /// InfiniBand.
        InfiniBand = 0,
        /// RoCE directly on Ethernet.
        RoceV1 = 1,
        /// RoCE on UDP.
        RoceV2 = 2,
    }
}

/// A port's state and limits. The fields are named as in C.
///
/// Widths, speeds and capability masks are the kernel's numbers, uninterpreted.
#[doc(alias = "ibv_port_attr")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PortAttr {
    /// The logical state.
    pub state: PortState,
    /// The largest MTU that the port supports.
    pub max_mtu: Mtu,
    /// The MTU in use.
    pub active_mtu: Mtu,
    /// The size of the GID table.
    pub gid_tbl_len: u32,
    /// PortInfo's CapabilityMask.
    pub port_cap_flags: u32,
    /// PortInfo's CapabilityMask2.
    pub port_cap_flags2: u16,
    /// The largest message, in bytes.
    pub max_msg_sz: u32,
    /// Packets dropped for a wrong P_Key.
    pub bad_pkey_cntr: u32,
    /// Packets dropped for a wrong Q_Key.
    pub qkey_viol_cntr: u32,
    /// The size of the P_Key table.
    pub pkey_tbl_len: u16,
    /// The base LID.
    pub lid: u16,
    /// The subnet manager's LID.
    pub sm_lid: u16,
    /// The number of path bits in the LID.
    pub lmc: u8,
    /// PortInfo's VLCap: 1 to 5 for 1, 2, 4, 8 and 15 data lanes.
    pub max_vl_num: u8,
    /// The service level towards the subnet manager.
    pub sm_sl: u8,
    /// The longest time across the subnet: 4.096 µs times two to this power.
    pub subnet_timeout: u8,
    /// PortInfo's InitTypeReply.
    pub init_type_reply: u8,
    /// The kernel's `ib_port_width`.
    pub active_width: u8,
    /// The kernel's `ib_port_speed`, from `active_speed_ex` where libibverbs has that.
    #[doc(alias = "active_speed_ex")]
    pub active_speed: u32,
    /// PortInfo's PortPhysicalState.
    pub phys_state: u8,
    /// InfiniBand or Ethernet.
    pub link_layer: LinkLayer,
    /// Whether every address used on this port needs a GID.
    #[doc(alias = "IBV_QPF_GRH_REQUIRED")]
    pub grh_required: bool,
}

impl PortAttr {
    /// The link's rate in Gb/s as it is usually named, such as 400 for 4X NDR. `None` if the width
    /// or the speed is one that this crate does not know.
    #[doc(alias = "speed")]
    pub fn rate_gbps(&self) -> Option<f64> {
        rate_gbps(self.active_width, self.active_speed)
    }
}

fn rate_gbps(width: u8, speed: u32) -> Option<f64> {
    let lanes = match width {
        1 => 1.0,
        2 => 4.0,
        4 => 8.0,
        8 => 12.0,
        16 => 2.0,
        _ => return None,
    };
    let lane_rate = match speed {
        1 => 2.5,
        2 => 5.0,
        4 | 8 => 10.0,
        16 => 14.0,
        32 => 25.0,
        64 => 50.0,
        128 => 100.0,
        256 => 200.0,
        _ => return None,
    };
    Some(lanes * lane_rate)
}

/// A global identifier, in network byte order. It prints as an IPv6 address.
#[doc(alias = "ibv_gid")]
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Gid(pub [u8; 16]);

impl Gid {
    /// The upper half.
    pub const fn subnet_prefix(self) -> u64 {
        (u128::from_be_bytes(self.0) >> 64) as u64
    }

    /// The lower half; in entry 0 of an InfiniBand port, the port GUID.
    pub const fn interface_id(self) -> u64 {
        u128::from_be_bytes(self.0) as u64
    }
}

impl From<Gid> for Ipv6Addr {
    fn from(gid: Gid) -> Self {
        gid.0.into()
    }
}

impl From<Ipv6Addr> for Gid {
    fn from(address: Ipv6Addr) -> Self {
        Self(address.octets())
    }
}

impl fmt::Display for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ipv6Addr::from(*self).fmt(f)
    }
}

impl fmt::Debug for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gid({self})")
    }
}

/// A used entry of a port's GID table.
#[doc(alias = "ibv_gid_entry")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GidEntry {
    /// Its place in the table.
    pub index: u32,
    /// The GID.
    pub gid: Gid,
    /// Its protocol.
    pub gid_type: GidType,
    /// The index of its network interface, if it has one.
    pub ndev_ifindex: Option<u32>,
}

/// One port of an open device. Every query asks the kernel anew.
#[derive(Clone, Debug)]
pub struct Port {
    context: Context,
    number: u8,
}

impl Context {
    /// The port of this number, counted from 1. If there is none, its queries fail.
    pub fn port(&self, number: u8) -> Port {
        Port { context: self.clone(), number }
    }

    /// All ports of the device, from port 1.
    pub fn ports(&self) -> Result<impl Iterator<Item = Port> + use<>> {
        let context = self.clone();
        Ok((1..=self.query()?.phys_port_cnt).map(move |number| context.port(number)))
    }
}

impl Port {
    /// The port's number, from 1.
    pub fn number(&self) -> u8 {
        self.number
    }

    /// The port's attributes.
    #[doc(alias = "ibv_query_port")]
    pub fn query(&self) -> Result<PortAttr> {
        self.context.query_port(self.number)
    }

    /// An entry of the GID table, or `None` if it is unused. An index past the table is an error.
    #[doc(alias = "ibv_query_gid", alias = "ibv_query_gid_ex", alias = "ibv_query_gid_type")]
    pub fn gid(&self, index: u32) -> Result<Option<GidEntry>> {
        self.context.query_gid(self.number, index)
    }

    /// The used entries of the GID table, in order.
    #[doc(alias = "ibv_query_gid_table")]
    pub fn gids(&self) -> Result<Vec<GidEntry>> {
        (0..self.query()?.gid_tbl_len).filter_map(|index| self.gid(index).transpose()).collect()
    }

    /// An entry of the P_Key table, in host byte order. An index past the table is an error.
    #[doc(alias = "ibv_query_pkey")]
    pub fn pkey(&self, index: u16) -> Result<u16> {
        self.context.query_pkey(self.number, index)
    }

    /// The whole P_Key table.
    #[doc(alias = "ibv_get_pkey_index")]
    pub fn pkeys(&self) -> Result<Vec<u16>> {
        (0..self.query()?.pkey_tbl_len).map(|index| self.pkey(index)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_have_their_usual_rates() {
        // 1X SDR, 4X FDR10, 4X FDR, 2X HDR, 12X EDR, 4X NDR and 4X XDR, in the kernel's numbers.
        let links = [(1, 1), (2, 8), (2, 16), (16, 64), (8, 32), (2, 128), (2, 256)];
        let rates = links.map(|(width, speed)| rate_gbps(width, speed).unwrap());
        assert_eq!(rates, [2.5, 40.0, 56.0, 100.0, 300.0, 400.0, 800.0]);
        assert_eq!([rate_gbps(0, 1), rate_gbps(2, 0), rate_gbps(2, 512)], [None; 3]);
    }
}
