//! Forward error correction settings.

use crate::wire::field::attribute;

attribute! {
    /// The FEC modes of the port that the modifier names. Only ports with
    /// [`PORT_INFO_EXTENDED`](super::CapabilityMask2::PORT_INFO_EXTENDED) have it.
    #[doc(alias = "IB_ATTR_PORT_INFO_EXT", alias = "ib_port_info_ext_t")]
    #[doc(alias = "mad_dump_portinfo_ext")]
    pub struct PortInfoExtended[64] = SUBN, 0x0033 {
        capability_mask, set_capability_mask: u32 = 0, 32, "CapMask", Hex;
        fec_mode_active, set_fec_mode_active: u16 = 32, 16, "FECModeActive", Dec;
        fdr_fec_mode_supported, set_fdr_fec_mode_supported: u16 = 48, 16, "FDRFECModeSupported", Hex;
        fdr_fec_mode_enabled, set_fdr_fec_mode_enabled: u16 = 64, 16, "FDRFECModeEnabled", Hex;
        edr_fec_mode_supported, set_edr_fec_mode_supported: u16 = 80, 16, "EDRFECModeSupported", Hex;
        edr_fec_mode_enabled, set_edr_fec_mode_enabled: u16 = 96, 16, "EDRFECModeEnabled", Hex;
        // libibmad 44 reads each of these four from the other half of its 32-bit word.
        hdr_fec_mode_supported, set_hdr_fec_mode_supported: u16 = 112, 16, "HDRFECModeSupported", Hex;
        hdr_fec_mode_enabled, set_hdr_fec_mode_enabled: u16 = 128, 16, "HDRFECModeEnabled", Hex;
        ndr_fec_mode_supported, set_ndr_fec_mode_supported: u16 = 144, 16, "NDRFECModeSupported", Hex;
        ndr_fec_mode_enabled, set_ndr_fec_mode_enabled: u16 = 160, 16, "NDRFECModeEnabled", Hex;
    }
}
