//! Whole forwarding tables, or a run of their entries.

use std::ops::RangeInclusive;

use ib_umad::Lid;

use crate::wire::smp::{LinearForwardingTable, SwitchInfo};

/// Every LID that a unicast table can hold, the reserved 0 included.
pub const UNICAST_LIDS: RangeInclusive<Lid> = Lid(0)..=Lid(0xbfff);

/// Every multicast LID.
pub const MULTICAST_LIDS: RangeInclusive<Lid> = Lid(0xc000)..=Lid(0xfffe);

/// The ports in one mask of a multicast table.
const PORTS_PER_MASK: usize = 16;

/// A switch's exit port for each LID in a range.
///
/// ```
/// use ib_mad::{Lid, routing::UnicastTable};
///
/// let table = UnicastTable::from(vec![255, 7, 0]);
/// assert_eq!(table.port(Lid(1)), Some(7));
/// assert_eq!(table.port(Lid(0)), None);
/// assert_eq!(table.as_bytes(), [255, 7, 0]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(alias = "LFT")]
pub struct UnicastTable {
    first: Lid,
    ports: Vec<u8>,
}

impl UnicastTable {
    /// Creates a table with one byte per LID, starting at `first`. Bytes beyond the last unicast
    /// LID are dropped.
    pub fn new(first: Lid, mut ports: Vec<u8>) -> Self {
        ports.truncate(count(&(first..=*UNICAST_LIDS.end())));
        Self { first, ports }
    }

    /// The LIDs that a switch forwards by its table: those up to LinearFDBTop.
    pub fn lids_in_use(switch: &SwitchInfo) -> RangeInclusive<Lid> {
        Lid(0)..=switch.linear_fdb_top().min(*UNICAST_LIDS.end())
    }

    /// The LID of the first entry.
    pub fn first(&self) -> Lid {
        self.first
    }

    /// The entries as the switch has them.
    pub fn as_bytes(&self) -> &[u8] {
        &self.ports
    }

    /// The exit port for a LID, if the table has one. Port 0 is the switch itself.
    #[inline]
    pub fn port(&self, lid: Lid) -> Option<u8> {
        let index = usize::from(lid.0.checked_sub(self.first.0)?);
        let port = *self.ports.get(index)?;
        (port != LinearForwardingTable::NO_PORT).then_some(port)
    }

    /// Each LID with its entry, which may be [`LinearForwardingTable::NO_PORT`].
    pub fn entries(&self) -> impl Iterator<Item = (Lid, u8)> {
        lids_from(self.first).zip(self.ports.iter().copied())
    }
}

/// A table that starts at LID 0.
impl From<Vec<u8>> for UnicastTable {
    fn from(ports: Vec<u8>) -> Self {
        Self::new(Lid(0), ports)
    }
}

/// The ports to which a switch copies packets, for each multicast LID in a range.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "MFT")]
pub struct MulticastTable {
    first: Lid,
    masks_per_lid: usize,
    masks: Vec<u16>,
}

impl MulticastTable {
    /// The table of a switch with `num_ports` external ports. `masks` holds the entries from
    /// `first` on, each as [`PortSet::masks`] has it. An unfinished entry is dropped.
    pub fn new(first: Lid, num_ports: u8, mut masks: Vec<u16>) -> Self {
        let masks_per_lid = masks_per_lid(num_ports);
        let lids = (masks.len() / masks_per_lid).min(count(&(first..=*MULTICAST_LIDS.end())));
        masks.truncate(lids * masks_per_lid);
        Self { first, masks_per_lid, masks }
    }

    /// The LIDs that a switch has room for.
    pub fn lids_held(switch: &SwitchInfo) -> RangeInclusive<Lid> {
        let (first, last) = MULTICAST_LIDS.into_inner();
        first..=Lid((first.0 - 1).saturating_add(switch.multicast_fdb_cap())).min(last)
    }

    /// The LIDs that a switch forwards: those up to MulticastFDBTop, if that has been set.
    pub fn lids_in_use(switch: &SwitchInfo) -> RangeInclusive<Lid> {
        let (first, last) = Self::lids_held(switch).into_inner();
        match switch.multicast_fdb_top() {
            // One below the first multicast LID means that none is in use.
            top if top.0 >= first.0 - 1 => first..=last.min(top),
            _ => first..=last,
        }
    }

    /// The LID of the first entry.
    pub fn first(&self) -> Lid {
        self.first
    }

    /// The entry of a LID, if the table reaches that far.
    pub fn ports(&self, mlid: Lid) -> Option<PortSet<'_>> {
        let index = usize::from(mlid.0.checked_sub(self.first.0)?);
        let mut entries = self.masks.chunks(self.masks_per_lid);
        entries.nth(index).map(PortSet)
    }

    /// Each LID with its entry, which may be empty.
    pub fn entries(&self) -> impl Iterator<Item = (Lid, PortSet<'_>)> {
        lids_from(self.first).zip(self.masks.chunks(self.masks_per_lid).map(PortSet))
    }
}

/// One entry of a [`MulticastTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PortSet<'a>(&'a [u16]);

impl<'a> PortSet<'a> {
    /// A mask for every 16 ports, with port 0 in bit 0 of the first.
    pub fn masks(self) -> &'a [u16] {
        self.0
    }

    /// Whether this port gets a copy.
    pub fn contains(self, port: u8) -> bool {
        let port = usize::from(port);
        let mask = self.0.get(port / PORTS_PER_MASK);
        mask.is_some_and(|mask| mask >> (port % PORTS_PER_MASK) & 1 == 1)
    }

    /// Whether the set contains no port.
    pub fn is_empty(self) -> bool {
        self.0.iter().all(|&mask| mask == 0)
    }

    /// The ports, in rising order.
    pub fn iter(self) -> impl Iterator<Item = u8> + use<'a> {
        (0..=u8::MAX).filter(move |&port| self.contains(port))
    }
}

/// Port 0 has a bit too, so 16 external ports need two masks.
pub(super) fn masks_per_lid(num_ports: u8) -> usize {
    usize::from(num_ports) / PORTS_PER_MASK + 1
}

pub(super) fn count(lids: &RangeInclusive<Lid>) -> usize {
    (lids.start().0..=lids.end().0).len()
}

fn lids_from(first: Lid) -> impl Iterator<Item = Lid> {
    (first.0..=u16::MAX).map(Lid)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn switch(cap: u16, top: u16) -> SwitchInfo {
        let mut switch = SwitchInfo::default();
        switch.set_multicast_fdb_cap(cap);
        switch.set_multicast_fdb_top(Lid(top));
        switch
    }

    #[test]
    fn a_unicast_table_holds_only_unicast_lids() {
        let table = UnicastTable::new(Lid(0xbffe), vec![200, 255, 3]);
        assert_eq!(table.port(Lid(0xbffe)), Some(200));
        for lid in [0, 0xbffd, 0xbfff, 0xc000] {
            assert_eq!(table.port(Lid(lid)), None);
        }
        assert_eq!(table.entries().count(), 2);
    }

    #[test]
    fn the_last_port_of_sixteen_is_in_a_second_mask() {
        let table = MulticastTable::new(Lid(0xc000), 16, vec![0, 0, 0x8001, 1, 7]);
        assert!(table.ports(Lid(0xc000)).unwrap().is_empty());
        let ports: Vec<u8> = table.ports(Lid(0xc001)).unwrap().iter().collect();
        assert_eq!(ports, [0, 15, 16]);
        assert_eq!(table.ports(Lid(0xc002)), None);
    }

    #[test]
    fn multicast_lids_end_at_the_capacity_or_the_top() {
        for (cap, top, last) in [
            (1024, 0, 0xc3ff),
            (1024, 0xc005, 0xc005),
            (1024, 0xbfff, 0xbfff),
            (1024, 0xd000, 0xc3ff),
            (1024, 17, 0xc3ff),
            (0, 0, 0xbfff),
            (0xffff, 0, 0xfffe),
        ] {
            let lids = MulticastTable::lids_in_use(&switch(cap, top));
            assert_eq!(lids, Lid(0xc000)..=Lid(last), "{cap} {top:#x}");
        }
    }
}
