//! The rows of a port.

use ib_mad::link::Width;
use ib_umad::Gid;
use ib_verbs::{GidEntry, GidType, LinkLayer, PortAttr, TransportType};
use serde_json::{Value, json};

use super::sheet::{Sheet, name, numbers};
use crate::host::{Port, hex_groups, or_unknown, verbs};
use crate::output::json::string;

const STATES: [&str; 4] = ["PORT_DOWN", "PORT_INIT", "PORT_ARMED", "PORT_ACTIVE"];
/// The C tool's spellings, including its typo, since scripts match them.
const PHYSICAL_STATES: [&str; 7] = [
    "SLEEP",
    "POLLING",
    "DISABLED",
    "PORT_CONFIGURATION TRAINNING",
    "LINK_UP",
    "LINK_ERROR_RECOVERY",
    "PHY TEST",
];
const LINK_LAYERS: [&str; 3] = ["Unspecified", "InfiniBand", "Ethernet"];
const DATA_LANES: [u8; 5] = [1, 2, 4, 8, 15];

pub(super) fn sheet(
    device: &ib_verbs::Device,
    port: &Port,
    attr: &PortAttr,
    verbose: bool,
    gids: Option<&[GidEntry]>,
) -> Sheet {
    let mut sheet = Sheet::new(3, 6);
    let state = attr.state.raw();
    sheet.line(format_args!("\t\tport:\t{}", port.number));
    sheet.text_row(
        "state",
        format_args!("{} ({state})", name(&STATES, 1, state).unwrap_or("invalid state")),
    );
    sheet.coded("max_mtu", attr.max_mtu.bytes(), "MTU", attr.max_mtu.raw());
    sheet.coded("active_mtu", attr.active_mtu.bytes(), "MTU", attr.active_mtu.raw());
    sheet.text_row("sm_lid", attr.sm_lid);
    sheet.text_row("port_lid", attr.lid);
    sheet.text_row("port_lmc", format_args!("{:#04x}", attr.lmc));
    sheet.text_row("link_layer", name(&LINK_LAYERS, 0, attr.link_layer.raw()).unwrap_or("Unknown"));
    sheet.text_row("rate", or_unknown(port.rate.as_ref()));
    // With -v, the C tool has this row too, further down.
    let state_comes_later = verbose && device.transport_type() == TransportType::InfiniBand;
    if !state_comes_later {
        physical_state(&mut sheet, attr);
    }
    sheet
        .text_row("cap_mask", or_unknown(port.capability_mask.map(|mask| format!("{mask:#010x}"))));
    if verbose {
        details(&mut sheet, attr);
    }
    if state_comes_later {
        physical_state(&mut sheet, attr);
    }
    if let Some(gids) = gids {
        gid_table(&mut sheet, gids, attr.link_layer == LinkLayer::Ethernet);
    }
    sheet.line("");
    sheet
}

fn physical_state(sheet: &mut Sheet, attr: &PortAttr) {
    let state = name(&PHYSICAL_STATES, 1, attr.phys_state).unwrap_or("invalid physical state");
    sheet.text_row("phys_state", format_args!("{state} ({})", attr.phys_state));
}

fn details(sheet: &mut Sheet, attr: &PortAttr) {
    sheet.row("max_msg_sz", format_args!("{:#x}", attr.max_msg_sz), attr.max_msg_sz);
    sheet.row("port_cap_flags", format_args!("{:#010x}", attr.port_cap_flags), attr.port_cap_flags);
    sheet.row(
        "port_cap_flags2",
        format_args!("{:#06x}", attr.port_cap_flags2),
        attr.port_cap_flags2,
    );
    let lanes = DATA_LANES.get(usize::from(attr.max_vl_num).wrapping_sub(1));
    sheet.coded("max_vl_num", lanes.copied(), "value", attr.max_vl_num);
    for (label, count) in
        [("bad_pkey_cntr", attr.bad_pkey_cntr), ("qkey_viol_cntr", attr.qkey_viol_cntr)]
    {
        sheet.row(label, format_args!("{count:#x}"), count);
    }
    numbers!(sheet, attr; sm_sl pkey_tbl_len gid_tbl_len subnet_timeout init_type_reply);
    let width = Width::from_code(attr.active_width).map_or("invalid widthX", Width::label);
    sheet.text_row("active_width", format_args!("{width} ({})", attr.active_width));
    let speed = verbs::speed(attr)
        .map_or("invalid speed".into(), |speed| format!("{:.1} Gbps", speed.rate_gbps(Width::X1)));
    sheet.text_row("active_speed", format_args!("{speed} ({})", attr.active_speed));
}

fn gid_table(sheet: &mut Sheet, entries: &[GidEntry], ethernet: bool) {
    let mut list = Vec::new();
    // An InfiniBand port fills its unused entries with the subnet prefix alone.
    for entry in entries.iter().filter(|entry| entry.gid.interface_id() != 0) {
        let gid = Gid(entry.gid.0);
        let (kind, text) = match entry.gid_type {
            GidType::RoceV2 => ("RoCE v2", gid.to_string()),
            _ if ethernet => ("RoCE v1", hex_groups(&gid.0)),
            _ => ("InfiniBand", hex_groups(&gid.0)),
        };
        let text = if ethernet { format!("{text}, {kind}") } else { text };
        sheet.text_row(&format!("GID[{:3}]", entry.index), text);
        list.push(json!({ "index": entry.index, "gid": string(gid), "type": kind }));
    }
    sheet.value("gids", Value::Array(list));
}
