//! Where a MAD goes, or came from.

use crate::{Gid, Lid};

/// The remote address of a MAD. To answer a request, send the response to the request's address.
#[doc(alias = "ib_mad_addr_t", alias = "umad_set_addr", alias = "umad_set_addr_net")]
#[doc(alias = "umad_addr_dump")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Address {
    /// The remote LID.
    pub lid: Lid,
    /// The remote queue pair: 0 for subnet management, usually 1 for the rest.
    pub qpn: u32,
    /// The remote Q_Key. Linux sends [`Address::GSI_QKEY`] whatever this says, and reports 0.
    pub qkey: u32,
    /// The service level, 0 to 15.
    pub sl: u8,
    /// The low bits of the local LID, for a port with an LMC.
    pub path_bits: u8,
    /// The index of the partition in the local P_Key table.
    #[doc(alias = "umad_set_pkey", alias = "umad_get_pkey")]
    pub pkey_index: u16,
    /// The global route header, which other subnets and RoCE need.
    #[doc(alias = "umad_set_grh")]
    pub grh: Option<Grh>,
}

impl Address {
    /// The well-known Q_Key of QP1.
    #[doc(alias = "IB_DEFAULT_QP1_QKEY", alias = "UMAD_QKEY")]
    pub const GSI_QKEY: u32 = 0x8001_0000;

    /// The subnet management interface (QP0) at `lid`.
    pub fn smi(lid: Lid) -> Self {
        Self { lid, ..Self::default() }
    }

    /// The general services interface (QP1) at `lid`.
    pub fn gsi(lid: Lid, sl: u8) -> Self {
        Self { lid, qpn: 1, qkey: Self::GSI_QKEY, sl, ..Self::default() }
    }
}

/// The fields of a global route header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Grh {
    /// The remote GID.
    pub gid: Gid,
    /// The index of the local GID.
    pub gid_index: u8,
    /// How many routers the packet may cross.
    pub hop_limit: u8,
    /// The traffic class.
    pub traffic_class: u8,
    /// The flow label, of 20 bits.
    pub flow_label: u32,
}
