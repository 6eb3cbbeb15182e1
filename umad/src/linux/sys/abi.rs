//! The structures and ioctl numbers of `<rdma/ib_user_mad.h>`.

use std::ffi::c_ulong;
use std::mem::offset_of;

use crate::{Address, Gid, Grh, Lid, Registration, Rmpp};

pub(crate) const VERSION: u32 = 5;

const MAGIC: u32 = 0x1b;
pub(super) const REGISTER_AGENT: libc::Ioctl = libc::_IOWR::<RegReq>(MAGIC, 1);
pub(super) const UNREGISTER_AGENT: libc::Ioctl = libc::_IOW::<u32>(MAGIC, 2);
pub(super) const REGISTER_AGENT2: libc::Ioctl = libc::_IOWR::<RegReq2>(MAGIC, 4);

const USER_RMPP: u32 = 1;

const SUBN_LID_ROUTED: u8 = 0x01;
const SUBN_DIRECTED_ROUTE: u8 = 0x81;

/// QP0 carries the two subnet management classes, and QP1 all others.
pub(super) fn qpn(agent: &Registration) -> u8 {
    u8::from(!matches!(agent.class, SUBN_LID_ROUTED | SUBN_DIRECTED_ROUTE))
}

/// `ib_user_mad_hdr`. `qpn`, `qkey`, `lid` and `flow_label` are big-endian.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Header {
    pub(crate) id: u32,
    pub(crate) status: u32,
    pub(crate) timeout_ms: u32,
    pub(crate) retries: u32,
    pub(crate) length: u32,
    qpn: u32,
    qkey: u32,
    lid: u16,
    sl: u8,
    path_bits: u8,
    grh_present: u8,
    gid_index: u8,
    hop_limit: u8,
    traffic_class: u8,
    gid: [u8; 16],
    flow_label: u32,
    pkey_index: u16,
    reserved: [u8; 6],
}

impl Header {
    pub(crate) const SIZE: usize = size_of::<Self>();
    /// The size of `ib_user_mad_hdr_old`, which ends before the P_Key index.
    pub(crate) const OLD_SIZE: usize = offset_of!(Self, pkey_index);

    pub(crate) fn new(address: &Address) -> Self {
        let grh = address.grh.unwrap_or_default();
        Self {
            qpn: address.qpn.to_be(),
            qkey: address.qkey.to_be(),
            lid: address.lid.0.to_be(),
            sl: address.sl,
            path_bits: address.path_bits,
            grh_present: address.grh.is_some().into(),
            gid_index: grh.gid_index,
            hop_limit: grh.hop_limit,
            traffic_class: grh.traffic_class,
            gid: grh.gid.0,
            flow_label: grh.flow_label.to_be(),
            pkey_index: address.pkey_index,
            ..Self::default()
        }
    }

    pub(crate) fn address(&self) -> Address {
        Address {
            lid: Lid(u16::from_be(self.lid)),
            qpn: u32::from_be(self.qpn),
            qkey: u32::from_be(self.qkey),
            sl: self.sl,
            path_bits: self.path_bits,
            pkey_index: self.pkey_index,
            grh: (self.grh_present != 0).then_some(Grh {
                gid: Gid(self.gid),
                gid_index: self.gid_index,
                hop_limit: self.hop_limit,
                traffic_class: self.traffic_class,
                flow_label: u32::from_be(self.flow_label),
            }),
        }
    }
}

/// `ib_user_mad_reg_req`, whose longs are aligned to four bytes.
#[repr(C, packed(4))]
pub(crate) struct RegReq {
    pub(super) id: u32,
    method_mask: [c_ulong; 128 / c_ulong::BITS as usize],
    qpn: u8,
    mgmt_class: u8,
    mgmt_class_version: u8,
    oui: [u8; 3],
    rmpp_version: u8,
}

impl From<&Registration> for RegReq {
    fn from(agent: &Registration) -> Self {
        let [_, oui @ ..] = agent.oui.to_be_bytes();
        Self {
            id: 0,
            method_mask: std::array::from_fn(|i| {
                (agent.method_mask >> (i as u32 * c_ulong::BITS)) as c_ulong
            }),
            qpn: qpn(agent),
            mgmt_class: agent.class,
            mgmt_class_version: agent.class_version,
            oui,
            rmpp_version: (agent.rmpp == Rmpp::Kernel).into(),
        }
    }
}

/// `ib_user_mad_reg_req2`.
#[repr(C, align(8))]
pub(crate) struct RegReq2 {
    pub(super) id: u32,
    qpn: u32,
    mgmt_class: u8,
    mgmt_class_version: u8,
    res: u16,
    flags: u32,
    method_mask: [u64; 2],
    oui: u32,
    rmpp_version: u8,
    reserved: [u8; 3],
}

impl From<&Registration> for RegReq2 {
    fn from(agent: &Registration) -> Self {
        Self {
            id: 0,
            qpn: qpn(agent).into(),
            mgmt_class: agent.class,
            mgmt_class_version: agent.class_version,
            res: 0,
            flags: if agent.rmpp == Rmpp::User { USER_RMPP } else { 0 },
            method_mask: [agent.method_mask as u64, (agent.method_mask >> 64) as u64],
            oui: agent.oui,
            rmpp_version: (agent.rmpp != Rmpp::None).into(),
            reserved: [0; 3],
        }
    }
}
