//! The capability masks of a port. On a switch, those of port 0 stand for all ports.

use crate::wire::field::wire_flags;

wire_flags! {
    /// PortInfo's CapabilityMask.
    #[doc(alias = "mad_dump_portcapmask")]
    pub struct CapabilityMask(u32) {
        SM = 1, "IsSM";
        NOTICE = 2, "IsNoticeSupported";
        TRAP = 3, "IsTrapSupported";
        OPTIONAL_IPD = 4, "IsOptionalIPDSupported";
        AUTOMATIC_MIGRATION = 5, "IsAutomaticMigrationSupported";
        SL_MAPPING = 6, "IsSLMappingSupported";
        M_KEY_NVRAM = 7, "IsMKeyNVRAM";
        P_KEY_NVRAM = 8, "IsPKeyNVRAM";
        LED_INFO = 9, "IsLedInfoSupported";
        SM_DISABLED = 10, "IsSMdisabled";
        SYSTEM_IMAGE_GUID = 11, "IsSystemImageGUIDsupported";
        P_KEY_SWITCH_EXTERNAL_PORT_TRAP = 12, "IsPkeySwitchExternalPortTrapSupported";
        EXTENDED_SPEEDS = 14, "IsExtendedSpeedsSupported";
        CAPABILITY_MASK2 = 15, "IsCapabilityMask2Supported";
        COMMUNICATION_MANAGEMENT = 16, "IsCommunicatonManagementSupported";
        SNMP_TUNNELING = 17, "IsSNMPTunnelingSupported";
        REINIT = 18, "IsReinitSupported";
        DEVICE_MANAGEMENT = 19, "IsDeviceManagementSupported";
        VENDOR_CLASS = 20, "IsVendorClassSupported";
        DR_NOTICE = 21, "IsDRNoticeSupported";
        CAPABILITY_MASK_NOTICE = 22, "IsCapabilityMaskNoticeSupported";
        BOOT_MANAGEMENT = 23, "IsBootManagementSupported";
        LINK_ROUND_TRIP_LATENCY = 24, "IsLinkRoundTripLatencySupported";
        CLIENT_REREGISTRATION = 25, "IsClientRegistrationSupported";
        OTHER_LOCAL_CHANGES_NOTICE = 26, "IsOtherLocalChangesNoticeSupported";
        LINK_SPEED_WIDTH_PAIRS_TABLE = 27, "IsLinkSpeedWidthPairsTableSupported";
        VENDOR_SPECIFIC_MADS_TABLE = 28, "IsVendorSpecificMadsTableSupported";
        MULTICAST_P_KEY_TRAP_SUPPRESSION = 29, "IsMcastPkeyTrapSuppressionSupported";
        MULTICAST_FDB_TOP = 30, "IsMulticastFDBTopSupported";
        HIERARCHY_INFO = 31, "IsHierarchyInfoSupported";
    }
}

wire_flags! {
    /// PortInfo's CapabilityMask2, which is valid only if [`CapabilityMask::CAPABILITY_MASK2`] is
    /// set.
    #[doc(alias = "mad_dump_portcapmask2")]
    pub struct CapabilityMask2(u16) {
        SET_NODE_DESCRIPTION = 0, "IsSetNodeDescriptionSupported";
        PORT_INFO_EXTENDED = 1, "IsPortInfoExtendedSupported";
        VIRTUALIZATION = 2, "IsVirtualizationSupported";
        SWITCH_PORT_STATE_TABLE = 3, "IsSwitchPortStateTableSupported";
        LINK_WIDTH_2X = 4, "IsLinkWidth2xSupported";
        LINK_SPEED_HDR = 5, "IsLinkSpeedHDRSupported";
        M_KEY_PROTECT_BITS_EXT = 6, "IsMKeyProtectBitsExtSupported";
        ENHANCED_TRAP_128 = 7, "IsEnhancedTrap128Supported";
        PARTITION_TOP = 8, "IsPartitionTopSupported";
        ENHANCED_QOS_ARBITER = 9, "IsEnhancedQoSArbiterSupported";
        LINK_SPEED_NDR = 10, "IsLinkSpeedNDRSupported";
        EXTENDED_SPEEDS2 = 11, "IsExtendedSpeeds2Supported";
        LINK_SPEED_XDR = 12, "IsLinkSpeedXDRSupported";
    }
}
