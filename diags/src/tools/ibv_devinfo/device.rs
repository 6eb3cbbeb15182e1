//! The rows of a device.

use ib_verbs::{
    Context, DeviceAttr, DeviceAttrEx, DeviceCaps, OdpCaps, OdpOperations, QpTypes, RawPacketCaps,
    TagMatchingFlags,
};

use super::sheet::{Sheet, name, numbers};
use crate::host::hex_groups;
use crate::text::plain;

const TRANSPORTS: [&str; 5] = ["InfiniBand", "iWARP", "usNIC", "usNIC UDP", "unspecified"];
const ATOMICS: [&str; 3] = ["ATOMIC_NONE", "ATOMIC_HCA", "ATOMIC_GLOB"];
const RAW_PACKET_OFFLOADS: [(RawPacketCaps, &str); 4] = [
    (RawPacketCaps::CVLAN_STRIPPING, "C-VLAN stripping offload"),
    (RawPacketCaps::SCATTER_FCS, "Scatter FCS offload"),
    (RawPacketCaps::IP_CSUM, "IP csum offload"),
    (RawPacketCaps::DELAY_DROP, "Delay drop"),
];
const OFFLOAD_QP_TYPES: [(QpTypes, &str); 2] =
    [(QpTypes::RAW_PACKET, "SUPPORT_RAW_PACKET"), (QpTypes::UD, "SUPPORT_UD")];
const PACING_QP_TYPES: [(QpTypes, &str); 3] =
    [OFFLOAD_QP_TYPES[0], OFFLOAD_QP_TYPES[1], (QpTypes::RC, "SUPPORT_RC")];

pub(super) fn sheet(context: &Context, attr: &DeviceAttrEx, verbose: bool) -> Sheet {
    let mut sheet = Sheet::new(1, 5);
    identity(&mut sheet, context.device(), &attr.base);
    if verbose {
        limits(&mut sheet, &attr.base);
        paging(&mut sheet, attr);
        clock(&mut sheet, attr);
        ethernet_offloads(&mut sheet, attr);
        other_offloads(&mut sheet, attr);
        sheet.plain("num_comp_vectors", context.num_comp_vectors());
    }
    sheet
}

fn identity(sheet: &mut Sheet, device: &ib_verbs::Device, attr: &DeviceAttr) {
    let transport = device.transport_type().raw();
    sheet.line(format_args!("hca_id:\t{}", plain(device.name())));
    sheet.coded("transport", name(&TRANSPORTS, 0, transport), "transport", transport);
    if !attr.fw_ver.is_empty() {
        sheet.text_row("fw_ver", plain(&attr.fw_ver));
    }
    sheet.text_row("node_guid", hex_groups(&attr.node_guid.to_be_bytes()));
    sheet.text_row("sys_image_guid", hex_groups(&attr.sys_image_guid.to_be_bytes()));
    sheet.row("vendor_id", format_args!("0x{:04x}", attr.vendor_id), attr.vendor_id);
    sheet.plain("vendor_part_id", attr.vendor_part_id);
    sheet.row("hw_ver", format_args!("0x{:X}", attr.hw_ver), attr.hw_ver);
    let board = device.board_id();
    if let Some(board) = &board {
        sheet.text_row("board_id", plain(board));
    }
    sheet.value("board_id", board);
    sheet.text_row("phys_port_cnt", attr.phys_port_cnt);
}

fn limits(sheet: &mut Sheet, attr: &DeviceAttr) {
    sheet.plain("max_mr_size", format!("{:#x}", attr.max_mr_size));
    sheet.plain("page_size_cap", format!("{:#x}", attr.page_size_cap));
    numbers!(sheet, attr; max_qp max_qp_wr);
    capabilities(
        sheet,
        "device_cap_flags",
        format!("{:#010x}", attr.device_cap_flags.bits()),
        attr.device_cap_flags,
    );
    numbers!(sheet, attr; max_sge max_sge_rd max_cq max_cqe max_mr max_pd max_qp_rd_atom max_ee_rd_atom);
    numbers!(sheet, attr; max_res_rd_atom max_qp_init_rd_atom max_ee_init_rd_atom);
    let atomic = attr.atomic_cap.raw();
    sheet.coded("atomic_cap", name(&ATOMICS, 0, atomic), "atomic capability", atomic);
    numbers!(sheet, attr; max_ee max_rdd max_mw max_raw_ipv6_qp max_raw_ethy_qp max_mcast_grp);
    numbers!(sheet, attr; max_mcast_qp_attach max_total_mcast_qp_attach max_ah max_fmr);
    if attr.max_fmr != 0 {
        numbers!(sheet, attr; max_map_per_fmr);
    }
    numbers!(sheet, attr; max_srq);
    if attr.max_srq != 0 {
        numbers!(sheet, attr; max_srq_wr max_srq_sge);
    }
    numbers!(sheet, attr; max_pkeys local_ca_ack_delay);
}

fn capabilities(sheet: &mut Sheet, label: &str, mask: String, caps: DeviceCaps) {
    sheet.text_row(label, mask);
    sheet.flags(
        label,
        caps.iter_names().map(|(name, _)| name),
        caps.difference(DeviceCaps::all()).bits(),
    );
}

fn paging(sheet: &mut Sheet, attr: &DeviceAttrEx) {
    let general = attr.general_odp_caps;
    sheet.line("\tgeneral_odp_caps:");
    let names = general.iter_names().map(|(name, _)| format!("ODP_{name}"));
    sheet.flags("general_odp_caps", names, general.difference(OdpCaps::all()).bits());
    for (label, caps) in [
        ("rc_odp_caps", attr.rc_odp_caps),
        ("uc_odp_caps", attr.uc_odp_caps),
        ("ud_odp_caps", attr.ud_odp_caps),
        ("xrc_odp_caps", attr.xrc_odp_caps),
    ] {
        paged_operations(sheet, label, caps);
    }
}

fn paged_operations(sheet: &mut Sheet, label: &str, caps: OdpOperations) {
    sheet.line(format_args!("\t{label}:"));
    let names =
        caps.iter_names().map(|(name, _)| format!("SUPPORT_{}", name.trim_end_matches("_RECV")));
    sheet.flags(label, names, caps.difference(OdpOperations::all()).bits().into());
    if caps.is_empty() {
        sheet.line("\t\t\t\t\tNO SUPPORT");
    }
}

fn clock(sheet: &mut Sheet, attr: &DeviceAttrEx) {
    let mask = (attr.completion_timestamp_mask != 0)
        .then(|| format!("{:#018x}", attr.completion_timestamp_mask));
    match &mask {
        Some(mask) => sheet.line(format_args!("\tcompletion timestamp_mask:\t\t\t{mask}")),
        None => sheet.line("\tcompletion_timestamp_mask not supported"),
    }
    sheet.value("completion_timestamp_mask", mask);
    let khz = Some(attr.hca_core_clock).filter(|&khz| khz != 0);
    match khz {
        Some(khz) => sheet.text_row("hca_core_clock", format_args!("{khz}kHZ")),
        None => sheet.line("\tcore clock not supported"),
    }
    sheet.value("hca_core_clock_khz", khz);
}

fn ethernet_offloads(sheet: &mut Sheet, attr: &DeviceAttrEx) {
    if !attr.raw_packet_caps.is_empty() {
        sheet.line("\traw packet caps:");
    }
    let offloads =
        RAW_PACKET_OFFLOADS.iter().filter(|(flag, _)| attr.raw_packet_caps.contains(*flag));
    sheet.flags("raw_packet_caps", offloads.map(|(_, name)| name), 0);
    let all = attr.device_cap_flags_ex.bits();
    capabilities(
        sheet,
        "device_cap_flags_ex",
        format!("0x{all:X}"),
        DeviceCaps::from_bits_retain(all >> 32 << 32),
    );

    let (tso, rss, pacing) = (attr.tso_caps, attr.rss_caps, attr.packet_pacing_caps);
    sheet.line("\ttso_caps:");
    sheet.unaligned("max_tso", "\t\tmax_tso:\t\t\t", tso.max_tso, "");
    if tso.max_tso != 0 {
        queue_pairs(sheet, "tso_supported_qp", tso.supported_qpts, &OFFLOAD_QP_TYPES);
    }
    sheet.line("\trss_caps:");
    for (key, number) in [
        ("max_rwq_indirection_tables", rss.max_rwq_indirection_tables),
        ("max_rwq_indirection_table_size", rss.max_rwq_indirection_table_size),
    ] {
        sheet.unaligned(key, &format!("\t\t{key}:\t\t\t"), number, "");
    }
    for (key, mask) in [
        ("rx_hash_function", format!("{:#x}", rss.rx_hash_function)),
        ("rx_hash_fields_mask", format!("0x{:X}", rss.rx_hash_fields_mask)),
    ] {
        sheet.unaligned(key, &format!("\t\t{key}:\t\t\t\t"), mask, "");
    }
    if !rss.supported_qpts.is_empty() {
        queue_pairs(sheet, "rss_supported_qp", rss.supported_qpts, &OFFLOAD_QP_TYPES);
    }
    numbers!(sheet, attr; max_wq_type_rq);
    sheet.line("\tpacket_pacing_caps:");
    sheet.unaligned(
        "qp_rate_limit_min_kbps",
        "\t\tqp_rate_limit_min:\t",
        pacing.qp_rate_limit_min,
        "kbps",
    );
    sheet.unaligned(
        "qp_rate_limit_max_kbps",
        "\t\tqp_rate_limit_max:\t",
        pacing.qp_rate_limit_max,
        "kbps",
    );
    if pacing.qp_rate_limit_max != 0 {
        queue_pairs(sheet, "packet_pacing_supported_qp", pacing.supported_qpts, &PACING_QP_TYPES);
    }
}

fn queue_pairs(sheet: &mut Sheet, key: &str, types: QpTypes, named: &[(QpTypes, &str)]) {
    let unknown = named.iter().fold(types, |rest, (flag, _)| rest.difference(*flag));
    let names = named.iter().filter(|(flag, _)| types.contains(*flag)).map(|(_, name)| name);
    sheet.line("\t\tsupported_qp:");
    sheet.flags(key, names, unknown.bits().into());
}

fn other_offloads(sheet: &mut Sheet, attr: &DeviceAttrEx) {
    let (tags, moderation) = (attr.tm_caps, attr.cq_mod_caps);
    if tags.max_num_tags == 0 {
        sheet.line("\ttag matching not supported");
    } else {
        numbers!(sheet, tags; max_rndv_hdr_size max_num_tags max_ops);
        sheet.unaligned("tm_max_sge", "\tmax_sge:\t\t\t", tags.max_sge, "");
        sheet.line("\tflags:");
        sheet.flags(
            "tm_flags",
            tags.flags.contains(TagMatchingFlags::RC).then_some("IBV_TM_CAP_RC"),
            0,
        );
    }
    if moderation.max_cq_count != 0 && moderation.max_cq_period != 0 {
        sheet.line("\n\tcq moderation caps:");
        sheet.unaligned("max_cq_count", "\t\tmax_cq_count:\t", moderation.max_cq_count, "");
        sheet.unaligned(
            "max_cq_period_us",
            "\t\tmax_cq_period:\t",
            moderation.max_cq_period,
            " us\n",
        );
    }
    if attr.max_dm_size != 0 {
        sheet.unaligned(
            "max_dm_size",
            "\tmaximum available device memory:\t",
            attr.max_dm_size,
            "Bytes\n",
        );
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The bits and names are those of rdma-core 65. The guest tests compare the rest with version
    /// 44.
    #[test]
    fn the_flags_of_later_versions_have_their_names() {
        let (mut sheet, types) = (Sheet::new(1, 5), QpTypes::from_bits_retain(0x14));
        capabilities(&mut sheet, "device", String::new(), DeviceCaps::from_bits_retain(3 << 41));
        paged_operations(&mut sheet, "odp", OdpOperations::from_bits_retain(0xc0));
        queue_pairs(&mut sheet, "pacing", types, &PACING_QP_TYPES);
        queue_pairs(&mut sheet, "tso", types, &OFFLOAD_QP_TYPES);
        let expected = json!({
            "device": ["CC_DMA_BOUNCE", "Unknown flags: 0x40000000000"],
            "odp": ["SUPPORT_FLUSH", "SUPPORT_ATOMIC_WRITE"],
            "pacing": ["SUPPORT_UD", "SUPPORT_RC"],
            "tso": ["SUPPORT_UD", "Unknown flags: 0x4"],
        });
        assert_eq!(Value::from(sheet.values), expected);
    }
}
