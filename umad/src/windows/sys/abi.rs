//! The structures of the Windows `<infiniband/umad.h>`. They differ from those of Linux.

use std::ffi::{c_int, c_uint};

use crate::{Address, Gid, Grh, Lid};

pub(super) const NAME_SIZE: usize = 64;
pub(super) const MAX_DEVICES: usize = 20;
const MAX_PORTS: usize = 10;

/// The version of a GRH, in the top four bits of its first word.
const GRH_VERSION: u32 = 6 << 28;

/// `ib_user_mad_t`, up to its data. `qpn`, `qkey` and `lid` are big-endian.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Header {
    agent_id: u32,
    reserved_id: u32,
    qpn: u32,
    qkey: u32,
    flow_label: u32,
    pkey_index: u16,
    hop_limit: u8,
    gid_index: u8,
    gid: [u8; 16],
    traffic_class: u8,
    reserved_grh: u8,
    lid: u16,
    sl: u8,
    path_bits: u8,
    reserved_rate: u8,
    grh_present: u8,
    pub(super) status: u32,
    timeout_ms: u32,
    retries: u32,
    length: u32,
}

impl Header {
    pub(super) const SIZE: usize = size_of::<Self>();

    pub(super) fn new(address: &Address) -> Self {
        let grh = address.grh.unwrap_or_default();
        // The driver takes this field for a bare flow label or for the GRH's whole first word,
        // and mistakes most labels for such a word (`WmConvertGrh`). The whole word is unambiguous.
        let first_word = GRH_VERSION | u32::from(grh.traffic_class) << 20 | grh.flow_label;
        Self {
            qpn: address.qpn.to_be(),
            qkey: address.qkey.to_be(),
            flow_label: first_word.to_be(),
            pkey_index: address.pkey_index,
            hop_limit: grh.hop_limit,
            gid: grh.gid.0,
            traffic_class: grh.traffic_class,
            lid: address.lid.0.to_be(),
            sl: address.sl,
            path_bits: address.path_bits,
            grh_present: address.grh.is_some().into(),
            ..Self::default()
        }
    }

    /// The address of a received message, whose flow label `umad_recv` has put in host order.
    pub(super) fn address(&self) -> Address {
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
                flow_label: self.flow_label,
            }),
        }
    }
}

/// `umad_port_t`. The GID's two halves and the P_Keys are big-endian.
#[repr(C)]
pub(super) struct Port {
    ca_name: [u8; NAME_SIZE],
    portnum: c_int,
    pub(super) base_lid: c_uint,
    pub(super) lmc: c_uint,
    pub(super) sm_lid: c_uint,
    pub(super) sm_sl: c_uint,
    pub(super) state: c_uint,
    pub(super) phys_state: c_uint,
    pub(super) rate: c_uint,
    capmask: u32,
    pub(super) gid_prefix: u64,
    pub(super) port_guid: u64,
    pub(super) pkeys_size: c_uint,
    pub(super) pkeys: *const u16,
    link_layer: [u8; NAME_SIZE],
    pub(super) transport: u8,
    pub(super) ext_active_speed: u8,
    link_encoding: u8,
}

/// `umad_ca_t`. The GUIDs are big-endian, and each port is at the index of its number.
#[repr(C)]
pub(super) struct Ca {
    ca_name: [u8; NAME_SIZE],
    pub(super) node_type: c_uint,
    numports: c_int,
    pub(super) fw_ver: [u8; 20],
    pub(super) ca_type: [u8; 40],
    pub(super) hw_ver: [u8; 20],
    pub(super) node_guid: u64,
    pub(super) system_guid: u64,
    pub(super) ports: [*const Port; MAX_PORTS],
}
