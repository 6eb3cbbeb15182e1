//! Choosing an entry of a port's GID table.

use std::net::{IpAddr, Ipv6Addr};

use crate::*;

/// The kinds of RoCE address, the most useful first. Two addresses can reach each other only if
/// they are of the same kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Ipv4,
    Ipv6,
    LinkLocal,
}

impl Kind {
    fn of(gid: Gid) -> Self {
        match Ipv6Addr::from(gid) {
            address if address.to_ipv4_mapped().is_some() => Self::Ipv4,
            address if address.is_unicast_link_local() => Self::LinkLocal,
            _ => Self::Ipv6,
        }
    }
}

/// Where an IP address is among this host's devices, from [`locate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Location {
    /// The device, opened.
    pub context: Context,
    /// The port, from 1.
    pub port: u8,
    /// The address's RoCE v2 entry in the port's table.
    pub gid: GidEntry,
}

impl Location {
    /// The default choices for a queue pair, on this port and GID.
    pub fn config(&self) -> QpConfig {
        QpConfig { port: self.port, gid_index: Some(self.gid.index as u8), ..QpConfig::default() }
    }
}

/// Finds the device, the port and the RoCE v2 GID of one of this host's IP addresses.
///
/// On InfiniBand and iWARP no GID holds an IP address; use [`cm`] there.
///
/// # Errors
/// [`Error::NoSuchAddress`] if no device has the address. If a device could not be searched, the
/// error is the reason for that instead.
pub fn locate(address: IpAddr) -> Result<Location> {
    let wanted = Gid::from(match address {
        IpAddr::V4(address) => address.to_ipv6_mapped(),
        IpAddr::V6(address) => address,
    });
    let search = |device: &Device| {
        let context = device.open()?;
        for port in context.ports()? {
            if let Some(gid) = port.roce_v2()?.into_iter().find(|entry| entry.gid == wanted) {
                return Ok(Some(Location { context, port: port.number(), gid }));
            }
        }
        Ok(None)
    };
    let mut failure = None;
    for device in devices()? {
        match search(&device) {
            Ok(Some(location)) => return Ok(location),
            Ok(None) => {}
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.unwrap_or(Error::NoSuchAddress(address)))
}

impl Port {
    /// The entry that a queue pair uses unless it is told another.
    ///
    /// That is entry 0, unless the port is RoCE and that entry is RoCE v1, as on mlx5, or is an
    /// address that the network interface does not have, as when IPv6 is off. Then it is the first
    /// RoCE v2 entry of an IPv4 address, or else of a global IPv6 address, if there is one.
    pub fn default_gid(&self) -> Result<Option<GidEntry>> {
        let first = self.gid(0)?;
        let will_do = |entry: GidEntry| match entry.gid_type {
            GidType::RoceV1 => false,
            GidType::RoceV2 => Kind::of(entry.gid) != Kind::LinkLocal || is_assigned(&entry),
            _ => true,
        };
        if first.is_some_and(will_do) {
            return Ok(first);
        }
        let routable =
            self.roce_v2()?.into_iter().filter(|entry| Kind::of(entry.gid) != Kind::LinkLocal);
        Ok(routable.min_by_key(|entry| Kind::of(entry.gid)).or(first))
    }

    /// The RoCE v2 entries that a queue pair can use. Their index must fit in one byte.
    fn roce_v2(&self) -> Result<Vec<GidEntry>> {
        let attr = self.query()?;
        let count =
            if attr.link_layer == LinkLayer::Ethernet { attr.gid_tbl_len.min(256) } else { 0 };
        let entries = (0..count).filter_map(|index| self.gid(index).transpose());
        let mut entries = entries.collect::<Result<Vec<_>>>()?;
        entries.retain(|entry| entry.gid_type == GidType::RoceV2);
        Ok(entries)
    }
}

/// Whether the entry's interface has this IPv6 address. The kernel makes entry 0 from the MAC
/// address, whether it does or not.
fn is_assigned(entry: &GidEntry) -> bool {
    let line = format!(
        "{:032x} {:02x} ",
        u128::from_be_bytes(entry.gid.0),
        entry.ndev_ifindex.unwrap_or(0)
    );
    let addresses = std::fs::read_to_string("/proc/thread-self/net/if_inet6").unwrap_or_default();
    addresses.lines().any(|assigned| assigned.starts_with(&line))
}

impl Context {
    /// Returns `address` with a source GID that can reach the peer. If the source is GID 0, and
    /// that is of a different [`Kind`] than the peer's GID, it is replaced with the first RoCE v2
    /// entry of the peer's kind. If the table cannot be read, `address` is left for the provider to
    /// refuse.
    pub(crate) fn with_usable_gid(&self, address: &Address) -> Address {
        let better = |route: GlobalRoute| {
            let (port, kind) = (self.port(address.port), Kind::of(route.dgid));
            let is_multicast = Ipv6Addr::from(route.dgid).is_multicast();
            if route.sgid_index != 0 || kind == Kind::LinkLocal || is_multicast {
                return None;
            }
            let first = port.gid(0).ok()?;
            if first.is_some_and(|first| {
                first.gid_type == GidType::InfiniBand || Kind::of(first.gid) == kind
            }) {
                return None;
            }
            let source =
                port.roce_v2().ok()?.into_iter().find(|entry| Kind::of(entry.gid) == kind)?;
            Some(GlobalRoute { sgid_index: source.index as u8, ..route })
        };
        Address { global: address.global.and_then(better).or(address.global), ..*address }
    }
}
