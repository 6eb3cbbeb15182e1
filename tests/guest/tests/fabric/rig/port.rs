//! An end port, and the rules by which it sends and takes packets for QP1.

use super::frame::{Gid, Grh};

const ACTIVE: u8 = 4;
const IS_SM: u32 = 1 << 1;
const FULL_MEMBER: u16 = 0x8000;
/// `IB_SA_WELL_KNOWN_GUID` of the kernel.
const SA_GUID: u64 = 0x0200_0000_0000_0002;

#[derive(Clone, Debug, Default)]
pub(super) struct Port {
    pub(super) lid: u16,
    pub(super) gid: Gid,
    pub(super) is_active: bool,
    is_sm: bool,
    /// Whether the port is a virtual function. Those share a LID, so only the GID identifies one.
    requires_grh: bool,
    pkeys: Vec<u16>,
}

/// The mistake in a packet for which an Active port has dropped it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Violation {
    PKey,
    Gid,
}

impl Port {
    pub(super) fn new(guid: u64, info: &[u8; 64], pkeys: &[u8; 64], requires_grh: bool) -> Self {
        let word = |bytes: &[u8]| u16::from_be_bytes([bytes[0], bytes[1]]);
        Self {
            lid: word(&info[16..]),
            gid: gid(&info[8..16], guid),
            is_active: info[32] & 15 == ACTIVE,
            is_sm: u32::from(word(&info[22..])) & IS_SM != 0,
            requires_grh,
            pkeys: pkeys.chunks(2).map(word).collect(),
        }
    }

    /// A port of this subnet that has no adapter in the kernel. It is a full member of the default
    /// partition, and of no other.
    pub(super) fn simulated_peer(&self, lid: u16, guid: u64) -> Self {
        let gid = gid(&self.gid[..8], guid);
        Self { lid, gid, is_active: true, pkeys: vec![0xffff], ..Self::default() }
    }

    /// The P_Key of a packet that is sent with this index. An empty entry matches none.
    pub(super) fn pkey(&self, index: u16) -> u16 {
        self.pkeys.get(usize::from(index)).copied().unwrap_or(0)
    }

    /// Accepts or rejects a packet, and returns the index of its P_Key in this port's table. Two
    /// P_Keys match if they name the same partition and at least one is that of a full member (IBA
    /// 10.9.3).
    pub(super) fn accept(&self, pkey: u16, grh: Option<Grh>) -> Result<u16, Violation> {
        let is_own = |to: Gid| to == self.gid || self.is_sm && to == gid(&self.gid[..8], SA_GUID);
        if !grh.map_or(!self.requires_grh, |grh| is_own(grh.destination)) {
            return Err(Violation::Gid);
        }
        let partition = pkey & !FULL_MEMBER;
        let matches = |own: &u16| {
            partition != 0 && own & !FULL_MEMBER == partition && (own | pkey) & FULL_MEMBER != 0
        };
        self.pkeys.iter().position(matches).map(|index| index as u16).ok_or(Violation::PKey)
    }
}

fn gid(prefix: &[u8], guid: u64) -> Gid {
    [prefix, &guid.to_be_bytes()].concat().try_into().unwrap()
}
