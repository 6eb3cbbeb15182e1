//! A row of the section PORTS, which has PortInfo's codes.

use super::sections::Row;
use crate::wire::field::Layout;
use crate::wire::smp::{CapabilityMask, CapabilityMask2, PortInfo};
use crate::wire::vendor::MlnxExtPortInfo;

/// Each column with its field of PortInfo. `MKey` must never be among them.
const FIELDS: [(&str, &str); 25] = [
    ("GIDPrfx", "gid_prefix"),
    ("MSMLID", "master_sm_lid"),
    ("LID", "lid"),
    ("CapMsk", "capability_mask"),
    ("CapMsk2", "capability_mask2"),
    ("LocalPortNum", "local_port_num"),
    ("LinkWidthActv", "link_width_active"),
    ("LinkWidthSup", "link_width_supported"),
    ("LinkWidthEn", "link_width_enabled"),
    ("LMC", "lmc"),
    ("LinkDownDefState", "link_down_default_state"),
    ("PortPhyState", "physical_state"),
    ("PortState", "port_state"),
    ("VLCap", "vl_cap"),
    ("OpVLs", "operational_vls"),
    ("MSMSL", "master_sm_sl"),
    ("NMTU", "neighbor_mtu"),
    ("MTUCap", "mtu_cap"),
    ("HoQLife", "hoq_life"),
    ("VLStallCnt", "vl_stall_count"),
    ("PartEnfInb", "partition_enforcement_inbound"),
    ("PartEnfOutb", "partition_enforcement_outbound"),
    ("PKeyViolations", "p_key_violations"),
    ("QKeyViolations", "q_key_violations"),
    ("SubnTmo", "subnet_timeout"),
];

/// Builds the PortInfo of a row. Returns `None` if the row has no state, as when the port did not
/// answer.
pub(super) fn info(
    row: &Row<'_>,
    is_port_0: bool,
) -> Result<Option<(PortInfo, Option<MlnxExtPortInfo>)>, String> {
    if row.number::<u8>("PortState")?.is_none() {
        return Ok(None);
    }
    let mut bytes = [0; PortInfo::LEN];
    for (column, name) in FIELDS {
        if let Some((field, value)) = PortInfo::field(name).zip(row.number::<u64>(column)?) {
            if field.width() < 64 && value >> field.width() != 0 {
                return Err(format!("{column} is not a number of the right size"));
            }
            field.set_number(&mut bytes, value);
        }
    }
    let mut info = PortInfo::from_bytes(&bytes).map_err(|error| error.to_string())?;
    let speeds = |column| Ok::<_, String>(row.number::<u32>(column)?.unwrap_or(0).to_le_bytes());
    let (active, supported, enabled) =
        (speeds("LinkSpeedActv")?, speeds("LinkSpeedSup")?, speeds("LinkSpeedEn")?);
    // A speed column packs four fields, one per byte: LinkSpeed, LinkSpeedExt, Mellanox's speed and
    // LinkSpeedExt2.
    info.set_link_speed_active(highest(active[0] & 0xf));
    info.set_link_speed_supported(supported[0] & 0xf);
    info.set_link_speed_enabled(enabled[0] & 0xf);
    info.set_link_speed_ext_active(highest(active[1] & 0xf));
    info.set_link_speed_ext_supported(supported[1] & 0xf);
    info.set_link_speed_ext_enabled(enabled[1] & 0xf);
    info.set_link_speed_ext_active2(highest(active[3] & 3));
    info.set_link_speed_ext_supported2(supported[3] & 3);
    info.set_link_speed_ext_enabled2(enabled[3] & 3);
    if is_port_0 || !info.capability_mask().is_empty() {
        // ibdiagnet has already applied the capability masks, so mark the extended speed fields as
        // valid.
        info.set_capability_mask(
            info.capability_mask()
                | CapabilityMask::EXTENDED_SPEEDS
                | CapabilityMask::CAPABILITY_MASK2,
        );
        info.set_capability_mask2(info.capability_mask2() | CapabilityMask2::EXTENDED_SPEEDS2);
    }
    let has_fdr10 = (active[2] | supported[2]) & 1 != 0;
    let mlnx = has_fdr10.then(|| {
        let mut mlnx = MlnxExtPortInfo::default();
        mlnx.set_link_speed_active(active[2] & 1);
        mlnx.set_link_speed_supported(supported[2] & 1);
        mlnx.set_link_speed_enabled(enabled[2] & 1);
        mlnx
    });
    if active[2] & 1 != 0 {
        info.set_link_speed_active(crate::wire::link::Speed::Qdr.code().1);
    }
    Ok(Some((info, mlnx)))
}

fn highest(bits: u8) -> u8 {
    bits.checked_ilog2().map_or(0, |bit| 1 << bit)
}
