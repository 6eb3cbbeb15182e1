//! The devices that know FDR10's vendor attribute.

pub(crate) const BULL: u32 = 0x119f;

/// Whether a node with these NodeInfo IDs may be asked for
/// [`MlnxExtPortInfo`](crate::vendor::MlnxExtPortInfo).
///
/// Mellanox's own device IDs count under any vendor ID, since others sell its chips as theirs.
#[doc(alias = "is_mlnx_ext_port_info_supported")]
pub fn has_mlnx_ext_port_info(vendor_id: u32, device_id: u16) -> bool {
    match device_id {
        // Switches, from SwitchX to Quantum.
        0xc738..=0xc73b | 0xc839 | 0xcb20 | 0xcf08 | 0xcf09 | 0xd2f0 => true,
        // Adapters, from ConnectX-3 to ConnectX-6, and BlueField.
        0x1003..=0x101b | 0xa2d2 => true,
        0x1b02
        | 0x1b33
        | 0x1b40
        | 0x1b41
        | 0x1b50
        | 0x1b60
        | 0x1b61
        | 0x1b73
        | 0x1b83
        | 0x1b93
        | 0x1b94
        | 0x1ba0
        | 0x1bb4
        | 0x1bb5
        | 0x1bc4..=0x1bc6
        | 0x1bd0..=0x1bd5
        | 0x1bf0 => vendor_id == BULL,
        _ => false,
    }
}
