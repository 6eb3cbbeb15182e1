//! The SA's records against OpenSM's `ib_types.h`.

use std::process::Command;

use ib_mad::sa::*;
use ib_mad::smp::PortInfoExtended;
use ib_mad::{Attribute, Layout};
use regex::Regex;

const HEADER: &str = "/usr/include/infiniband/iba/ib_types.h";

/// The last number in the definition of each macro.
fn definitions() -> impl Fn(&str) -> u64 {
    let text = std::fs::read_to_string(HEADER).expect("the Debian package libopensm-dev is needed");
    move |name| {
        let pattern = Regex::new(&format!(r"(?m)^#define\s+{name}\s.*\b(0x\w+|\d+)\)+$")).unwrap();
        let found = pattern.captures(&text).unwrap_or_else(|| panic!("no {name}"));
        let number = &found[1];
        number
            .strip_prefix("0x")
            .map_or(number.parse(), |hex| u64::from_str_radix(hex, 16))
            .unwrap()
    }
}

#[test]
fn attribute_ids_and_component_masks() {
    let value = definitions();
    macro_rules! check {
        ($record:ty, $id:literal, $prefix:literal: $($setter:ident $bit:ident),*) => {
            assert_eq!(u64::from(<$record>::ID), value(concat!("IB_MAD_ATTR_", $id, "_RECORD")));
            $(assert_eq!(
                Query::<$record>::new().$setter(Default::default()).mask(),
                1 << value(concat!("IB_", $prefix, "_COMPMASK_", stringify!($bit))),
                stringify!($record, $setter)
            );)*
        };
    }
    check!(NodeRecord, "NODE", "NR": set_lid LID, set_node_type NODETYPE, set_node_guid NODEGUID,
        set_port_guid PORTGUID, set_node_description NODEDESC);
    check!(PortInfoRecord, "PORTINFO", "PIR": set_lid LID, set_port_num PORTNUM,
        set_options OPTIONS, set_capabilities CAPMASK);
    check!(SlToVlMappingTableRecord, "SLVL", "SLVL": set_lid LID, set_in_port IN_PORT, set_out_port OUT_PORT);
    check!(VlArbitrationTableRecord, "VLARB", "VLA": set_lid LID, set_port_num OUT_PORT, set_block_num BLOCK);
    check!(PKeyTableRecord, "PKEY_TBL", "PKEY": set_lid LID, set_port_num PORT, set_block_num BLOCK);
    check!(GuidInfoRecord, "GUIDINFO", "GIR": set_lid LID, set_block_num BLOCKNUM);
    check!(SwitchInfoRecord, "SWITCH_INFO", "SWIR": set_lid LID);
    check!(SmInfoRecord, "SMINFO", "SMIR": set_lid LID);
    check!(LinearForwardingTableRecord, "LFT", "LFTR": set_lid LID, set_block_num BLOCK);
    check!(MulticastForwardingTableRecord, "MFT", "MFTR": set_lid LID, set_position POSITION, set_block_num BLOCK);
    check!(LinkRecord, "LINK", "LR": set_from_lid FROM_LID, set_from_port FROM_PORT,
        set_to_lid TO_LID, set_to_port TO_PORT);
    check!(InformInfoRecord, "INFORM_INFO", "IIR": set_subscriber_gid SUBSCRIBERGID, set_subscriber_enum ENUM);
    check!(ServiceRecord, "SERVICE", "SR": set_service_id SID, set_service_gid SGID,
        set_service_p_key SPKEY, set_service_lease SLEASE, set_service_key SKEY);
    check!(McMemberRecord, "MCMEMBER", "MCR": set_mgid MGID, set_port_gid PORT_GID, set_q_key QKEY,
        set_mlid MLID, set_mtu_selector MTU_SEL, set_mtu MTU, set_tclass TCLASS, set_p_key PKEY,
        set_rate_selector RATE_SEL, set_rate RATE, set_packet_life_time_selector LIFE_SEL,
        set_packet_life_time LIFE, set_sl SL, set_flow_label FLOW, set_hop_limit HOP,
        set_scope SCOPE, set_join_state JOIN_STATE, set_proxy_join PROXY, set_is_proxy_join PROXY);
    check!(PathRecord, "PATH", "PR": set_dgid DGID, set_sgid SGID, set_dlid DLID, set_slid SLID,
        set_raw_traffic RAWTRAFFIC, set_flow_label FLOWLABEL, set_hop_limit HOPLIMIT,
        set_tclass TCLASS, set_reversible REVERSIBLE, set_num_path NUMBPATH, set_p_key PKEY,
        set_qos_class QOS_CLASS, set_sl SL, set_mtu_selector MTUSELEC, set_mtu MTU,
        set_rate_selector RATESELEC, set_rate RATE, set_packet_life_time_selector PKTLIFETIMESELEC,
        set_packet_life_time PKTLIFETIME);

    let bits = |first, last| (value(first)..=value(last)).map(|bit| 1 << bit).sum::<u64>();
    let service = Query::<ServiceRecord>::new;
    assert_eq!(service().set_service_name([0; 64]).mask(), 1 << value("IB_SR_COMPMASK_SNAME"));
    assert_eq!(
        service().set_service_data([0; 64]).mask(),
        bits("IB_SR_COMPMASK_SDATA8_0", "IB_SR_COMPMASK_SDATA64_1")
    );
    assert_eq!(
        Query::<PathRecord>::new().set_service_id(0).mask(),
        bits("IB_PR_COMPMASK_SERVICEID_MSB", "IB_PR_COMPMASK_SERVICEID_LSB")
    );
    assert_eq!(u64::from(InformInfo::ID), value("IB_MAD_ATTR_INFORM_INFO"));
}

/// C that asserts the stride of a structure, and the byte of each `ours=theirs` in `members`.
fn assertions<L: Layout>(c_type: &str, members: &str) -> String {
    let stride = L::LEN.next_multiple_of(8);
    let mut source =
        format!("_Static_assert((sizeof({c_type}) + 7) / 8 * 8 == {stride}, \"{c_type}\");\n");
    for member in members.split_whitespace() {
        let (ours, theirs) = member.split_once('=').unwrap_or((member, member));
        let byte = L::FIELDS.iter().find(|field| field.name() == ours).unwrap().offset() / 8;
        source += &format!(
            "_Static_assert(offsetof({c_type}, {theirs}) == {byte}, \"{c_type} {ours}\");\n"
        );
    }
    source
}

#[test]
fn offsets_and_sizes() {
    #[rustfmt::skip]
    let source = [
        format!("#include <stddef.h>\n#include <{HEADER}>\n"),
        assertions::<NodeRecord>("ib_node_record_t", "lid node_info node_description=node_desc"),
        assertions::<PortInfoRecord>("ib_portinfo_record_t", "lid port_num options port_info"),
        assertions::<SlToVlMappingTableRecord>("ib_slvl_table_record_t", "lid in_port=in_port_num out_port=out_port_num table=slvl_tbl"),
        assertions::<VlArbitrationTableRecord>("ib_vl_arb_table_record_t", "lid port_num block_num table=vl_arb_tbl"),
        assertions::<PKeyTableRecord>("ib_pkey_table_record_t", "lid port_num block_num table=pkey_tbl"),
        assertions::<GuidInfoRecord>("ib_guidinfo_record_t", "lid block_num table=guid_info"),
        assertions::<SwitchInfoRecord>("ib_switch_info_record_t", "lid switch_info"),
        assertions::<SmInfoRecord>("ib_sminfo_record_t", "lid sm_info"),
        assertions::<LinearForwardingTableRecord>("ib_lft_record_t", "lid block_num table=lft"),
        assertions::<MulticastForwardingTableRecord>("ib_mft_record_t", "lid position=position_block_num table=mft"),
        assertions::<LinkRecord>("ib_link_record_t", "from_lid from_port=from_port_num to_port=to_port_num to_lid"),
        assertions::<InformInfoRecord>("ib_inform_info_record_t", "subscriber_gid subscriber_enum inform_info"),
        assertions::<InformInfo>("ib_inform_info_t", "gid lid_range_begin lid_range_end is_generic subscribe trap_type
            trap_number=g_or_v.generic.trap_num qpn=g_or_v.generic.qpn_resp_time_val producer_type=g_or_v.generic.node_type_msb"),
        assertions::<ServiceRecord>("ib_service_record_t", "service_id service_gid service_p_key=service_pkey service_lease
            service_key service_name service_data=service_data8"),
        assertions::<McMemberRecord>("ib_member_rec_t", "mgid port_gid q_key=qkey mlid mtu tclass p_key=pkey rate
            packet_life_time=pkt_life sl=sl_flow_hop scope=scope_state"),
        assertions::<PathRecord>("ib_path_rec_t", "service_id dgid sgid dlid slid raw_traffic=hop_flow_raw tclass num_path
            p_key=pkey qos_class=qos_class_sl mtu rate packet_life_time=pkt_life preference"),
        assertions::<PortInfoExtended>("ib_port_info_ext_t", "fec_mode_active edr_fec_mode_enabled=edr_fec_mode_enable
            hdr_fec_mode_supported=hdr_fec_mode_sup hdr_fec_mode_enabled=hdr_fec_mode_enable ndr_fec_mode_supported=reserved"),
    ];
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("check.c"), source.concat()).unwrap();
    let mut gcc = Command::new(ib_tests::installed("gcc", "gcc"));
    gcc.args(["-fsyntax-only", "-I/usr/include/infiniband", "check.c"]);
    let output = gcc.current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
