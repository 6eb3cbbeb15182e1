//! Queries of devices and ports.

use std::mem::{offset_of, zeroed};
use std::ptr;

use libc::c_int;

use super::{check, extended_verb, ffi, text};
use crate::*;

/// `ibv_gid_entry`, which rdma-sys lacks.
#[repr(C, align(8))]
#[derive(Default)]
struct RawGidEntry {
    gid: [u8; 16],
    gid_index: u32,
    port_num: u32,
    gid_type: u32,
    ndev_ifindex: u32,
}

/// `ibv_port_attr` in 32-bit words, with the `active_speed_ex` that older headers lack.
type RawPortAttr = [u32; 14];
const _: () = assert!(size_of::<ffi::ibv_port_attr>() >= 52);
const _: () = assert!(offset_of!(ffi::ibv_port_attr, port_cap_flags2) == 48);

#[repr(C)]
union PortAttrBuffer {
    attr: ffi::ibv_port_attr,
    words: RawPortAttr,
}

// rdma-sys lacks this when it is built on older headers.
unsafe extern "C" {
    fn _ibv_query_gid_ex(
        context: *mut ffi::ibv_context,
        port: u32,
        index: u32,
        entry: *mut RawGidEntry,
        flags: u32,
        entry_size: usize,
    ) -> c_int;
}

/// Builds a structure whose first fields are copied from the C fields of the same names.
macro_rules! copy {
    ($name:ident, $raw:expr, [$($same:ident)*] $(, $field:ident: $value:expr)* $(,)?) => {
        $name { $($same: $raw.$same,)* $($field: $value,)* }
    };
}

impl Context {
    /// The device's identity and limits.
    #[doc(alias = "ibv_query_device")]
    pub fn query(&self) -> Result<DeviceAttr> {
        // SAFETY: the structure holds only numbers, and the context is open.
        unsafe {
            let mut raw = zeroed();
            check("ibv_query_device", ffi::ibv_query_device(self.as_raw(), &mut raw))?;
            Ok(device_attr(&raw))
        }
    }

    /// As [`query`](Self::query), with the extended attributes, which are zero if the provider has
    /// none.
    #[doc(alias = "ibv_query_device_ex")]
    pub fn query_ex(&self) -> Result<DeviceAttrEx> {
        // SAFETY: the structure holds only numbers, and the context is open.
        unsafe {
            let mut raw = zeroed();
            let status = ffi::ibv_query_device_ex(self.as_raw(), ptr::null(), &mut raw);
            check("ibv_query_device_ex", status)?;
            Ok(device_attr_ex(&raw))
        }
    }

    pub(crate) fn query_port(&self, port: u8) -> Result<PortAttr> {
        // SAFETY: both views of the buffer hold only numbers, the provider is told its size, and
        // the context is open.
        unsafe {
            let mut raw: PortAttrBuffer = zeroed();
            let attr = (&raw mut raw).cast();
            let status = match extended_verb!(self.as_raw(), query_port) {
                Some(query) => query(self.as_raw(), port, attr, size_of::<PortAttrBuffer>()),
                None => ffi::query_port_without_provider(self.as_raw(), port, attr),
            };
            check("ibv_query_port", status).map_err(|error| self.port_refusal(error, port))?;
            Ok(port_attr(&raw.attr, raw.words[13]))
        }
    }

    pub(crate) fn query_gid(&self, port: u8, index: u32) -> Result<Option<GidEntry>> {
        let mut raw = RawGidEntry::default();
        let size = size_of_val(&raw);
        // SAFETY: the library is told the entry's size, and the context is open.
        let status =
            unsafe { _ibv_query_gid_ex(self.as_raw(), port.into(), index, &mut raw, 0, size) };
        match check("ibv_query_gid_ex", status) {
            Err(error) if error.errno() == Some(libc::ENODATA) => return Ok(None),
            other => other.map_err(|error| self.gid_refusal(error, port, index))?,
        }
        Ok((raw.gid != [0; 16]).then(|| GidEntry {
            index,
            gid: Gid(raw.gid),
            gid_type: GidType::from_raw(raw.gid_type),
            ndev_ifindex: Some(raw.ndev_ifindex).filter(|&index| index != 0),
        }))
    }

    pub(crate) fn query_pkey(&self, port: u8, index: u16) -> Result<u16> {
        let mut pkey = 0;
        // SAFETY: `pkey` is writable, and the context is open.
        let status = unsafe { ffi::ibv_query_pkey(self.as_raw(), port, index.into(), &mut pkey) };
        check("ibv_query_pkey", status).map_err(|error| self.pkey_refusal(error, port, index))?;
        Ok(u16::from_be(pkey))
    }
}

fn device_attr(raw: &ffi::ibv_device_attr) -> DeviceAttr {
    copy! {
        DeviceAttr, raw,
        [max_mr_size page_size_cap vendor_id vendor_part_id hw_ver max_qp max_qp_wr max_sge
         max_sge_rd max_cq max_cqe max_mr max_pd max_qp_rd_atom max_ee_rd_atom max_res_rd_atom
         max_qp_init_rd_atom max_ee_init_rd_atom max_ee max_rdd max_mw max_raw_ipv6_qp
         max_raw_ethy_qp max_mcast_grp max_mcast_qp_attach max_total_mcast_qp_attach max_ah max_fmr
         max_map_per_fmr max_srq max_srq_wr max_srq_sge max_pkeys local_ca_ack_delay phys_port_cnt],
        fw_ver: text(&raw.fw_ver),
        node_guid: u64::from_be(raw.node_guid),
        sys_image_guid: u64::from_be(raw.sys_image_guid),
        device_cap_flags: DeviceCaps::from_bits_retain(raw.device_cap_flags.into()),
        atomic_cap: AtomicCap::from_raw(raw.atomic_cap),
    }
}

fn device_attr_ex(raw: &ffi::ibv_device_attr_ex) -> DeviceAttrEx {
    let odp = &raw.odp_caps.per_transport_caps;
    copy! {
        DeviceAttrEx, raw,
        [completion_timestamp_mask hca_core_clock max_wq_type_rq max_dm_size phys_port_cnt_ex],
        base: device_attr(&raw.orig_attr),
        general_odp_caps: OdpCaps::from_bits_retain(raw.odp_caps.general_caps),
        rc_odp_caps: OdpOperations::from_bits_retain(odp.rc_odp_caps),
        uc_odp_caps: OdpOperations::from_bits_retain(odp.uc_odp_caps),
        ud_odp_caps: OdpOperations::from_bits_retain(odp.ud_odp_caps),
        xrc_odp_caps: OdpOperations::from_bits_retain(raw.xrc_odp_caps),
        device_cap_flags_ex: DeviceCaps::from_bits_retain(raw.device_cap_flags_ex),
        raw_packet_caps: RawPacketCaps::from_bits_retain(raw.raw_packet_caps),
        tso_caps: copy! {
            TsoCaps, raw.tso_caps, [max_tso],
            supported_qpts: QpTypes::from_bits_retain(raw.tso_caps.supported_qpts),
        },
        rss_caps: copy! {
            RssCaps, raw.rss_caps,
            [max_rwq_indirection_tables max_rwq_indirection_table_size rx_hash_fields_mask
             rx_hash_function],
            supported_qpts: QpTypes::from_bits_retain(raw.rss_caps.supported_qpts),
        },
        packet_pacing_caps: copy! {
            PacketPacingCaps, raw.packet_pacing_caps, [qp_rate_limit_min qp_rate_limit_max],
            supported_qpts: QpTypes::from_bits_retain(raw.packet_pacing_caps.supported_qpts),
        },
        tm_caps: copy! {
            TagMatchingCaps, raw.tm_caps, [max_rndv_hdr_size max_num_tags max_ops max_sge],
            flags: TagMatchingFlags::from_bits_retain(raw.tm_caps.flags),
        },
        cq_mod_caps: copy! { CqModerationCaps, raw.cq_mod_caps, [max_cq_count max_cq_period] },
    }
}

fn port_attr(raw: &ffi::ibv_port_attr, active_speed_ex: u32) -> PortAttr {
    copy! {
        PortAttr, raw,
        [port_cap_flags port_cap_flags2 max_msg_sz bad_pkey_cntr qkey_viol_cntr pkey_tbl_len lid
         sm_lid lmc max_vl_num sm_sl subnet_timeout init_type_reply active_width phys_state],
        state: PortState::from_raw(raw.state),
        max_mtu: Mtu::from_raw(raw.max_mtu),
        active_mtu: Mtu::from_raw(raw.active_mtu),
        gid_tbl_len: raw.gid_tbl_len.try_into().unwrap_or(0),
        active_speed: if active_speed_ex == 0 { raw.active_speed.into() } else { active_speed_ex },
        link_layer: LinkLayer::from_raw(raw.link_layer),
        grh_required: raw.flags & 1 != 0,
    }
}
