//! Layouts and dumps against libibmad's field table.

use ib_mad::header::{MadHeader, SaHeader, Smp, VendorHeader};
use ib_mad::smp::*;
use ib_mad::vendor::MlnxExtPortInfo;
use ib_mad::{ClassPortInfo, Layout};
use ib_tests::layout::{assert_dump, assert_layout, c_fields};

#[test]
fn node_switch_and_manager() {
    assert_dump::<NodeInfo>("IB_NODE_FIRST_F..IB_NODE_LAST_F", &[]);
    assert_layout::<NodeDescription>("IB_NODE_DESC_F", &[]);
    assert_dump::<SwitchInfo>("IB_SW_FIRST_F..IB_SW_LAST_F", &[]);
    assert_dump::<SmInfo>("IB_SMINFO_GUID_F..IB_SMINFO_STATE_F IB_SMINFO_STATE_F", &[]);
    assert_layout::<LinearForwardingTable>("IB_LINEAR_FORW_TBL_F", &[]);
    assert_layout::<MulticastForwardingTable>("IB_MULTICAST_FORW_TBL_F", &[]);
}

#[test]
fn port_info() {
    let fields =
        "IB_PORT_FIRST_F..IB_PORT_LAST_F IB_PORT_CAPMASK2_F..IB_PORT_LINK_SPEED_EXT_LAST_F";
    // libibmad 44 knows neither XDR's fields nor the names of its two capabilities.
    let xdr = [
        "capability_mask2",
        "link_speed_ext_active2",
        "link_speed_ext_supported2",
        "link_speed_ext_enabled2",
    ];
    assert_dump::<PortInfo>(fields, &xdr);
}

#[test]
fn mellanox_port_info() {
    assert_dump::<MlnxExtPortInfo>(
        "IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F..IB_MLNX_EXT_PORT_LAST_F",
        &[],
    );
}

#[test]
fn port_info_extended_differs_only_where_libibmad_is_wrong() {
    let later = ["hdr", "ndr"]
        .map(|speed| ["supported", "enabled"].map(|mask| format!("{speed}_fec_mode_{mask}")));
    let later: Vec<_> = later.as_flattened().iter().map(String::as_str).collect();
    assert_dump::<PortInfoExtended>("IB_PORT_EXT_FIRST_F..IB_PORT_EXT_LAST_F", &later);

    let theirs = c_fields(
        "IB_PORT_EXT_HDR_FEC_MODE_SUPPORTED_F..IB_PORT_EXT_HDR_FEC_MODE_LAST_F \
         IB_PORT_EXT_NDR_FEC_MODE_SUPPORTED_F..IB_PORT_EXT_NDR_FEC_MODE_LAST_F",
    );
    assert_eq!(theirs.len(), later.len());
    for (name, theirs) in later.iter().zip(theirs) {
        let ours = PortInfoExtended::field(name).unwrap();
        assert_eq!((ours.label(), ours.offset() ^ 16), (&*theirs.label, theirs.offset));
    }
}

#[test]
fn class_port_info() {
    // libibmad's flow label fields include the SL before them, and it prints GIDs as plain hex.
    let exceptions = [
        "redirect_fl",
        "IB_CPI_REDIRECT_FL_F",
        "trap_fl",
        "IB_CPI_TRAP_FL_F",
        "redirect_gid",
        "trap_gid",
    ];
    assert_dump::<ClassPortInfo>(
        "IB_CPI_BASEVER_F..IB_CPI_TRAP_QKEY_F IB_CPI_TRAP_QKEY_F",
        &exceptions,
    );
}

/// Asserts that each of our fields, given as `name=C_NAME`, has the bits of libibmad's.
fn assert_bits<L: Layout>(pairs: &str) {
    for (name, symbol) in pairs.split_whitespace().map(|pair| pair.split_once('=').unwrap()) {
        let ours = L::FIELDS.iter().find(|field| field.name() == name).unwrap();
        let theirs = &c_fields(&format!("IB_{symbol}_F"))[0];
        assert_eq!((ours.offset(), ours.width()), (theirs.offset, theirs.width), "{name}");
    }
}

#[test]
fn headers() {
    assert_bits::<MadHeader>(
        "base_version=MAD_BASEVER class=MAD_MGMTCLASS class_version=MAD_CLASSVER
         direction=DRSMP_DIRECTION hop_pointer=DRSMP_HOPPTR
         hop_count=DRSMP_HOPCNT transaction_id=MAD_TRID attribute_id=MAD_ATTRID
         attribute_modifier=MAD_ATTRMOD",
    );
    assert_bits::<Smp>(
        "m_key=MAD_MKEY dr_slid=DRSMP_DRSLID dr_dlid=DRSMP_DRDLID
         initial_path=DRSMP_PATH return_path=DRSMP_RPATH",
    );
    assert_bits::<SaHeader>(
        "rmpp_version=SA_RMPP_VERS rmpp_type=SA_RMPP_TYPE rmpp_response_time=SA_RMPP_RESP
         rmpp_flags=SA_RMPP_FLAGS rmpp_status=SA_RMPP_STATUS rmpp_segment=SA_RMPP_SEGNUM
         rmpp_payload_length=SA_RMPP_LEN sm_key=SA_MKEY attribute_offset=SA_ATTROFFS
         component_mask=SA_COMPMASK",
    );
    assert_bits::<VendorHeader>("oui=VEND2_OUI");

    // libibmad's status field includes the direction bit.
    let (status, theirs) = (MadHeader::field("status").unwrap(), &c_fields("IB_MAD_STATUS_F")[0]);
    assert_eq!((status.offset() - 1, status.width() + 1), (theirs.offset, theirs.width));

    // libibmad has separate fields for the method and the response bit.
    let method = MadHeader::field("method").unwrap();
    let theirs = c_fields("IB_MAD_RESPONSE_F IB_MAD_METHOD_F");
    assert_eq!(
        (method.offset(), method.width()),
        (theirs[0].offset, theirs[0].width + theirs[1].width)
    );
}
