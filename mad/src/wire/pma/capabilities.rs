//! What a performance agent says that it can do.

use crate::wire::class_port_info::ClassPortInfo;

/// Where CapabilityMask2 begins.
const MASK2_SHIFT: u32 = 16;

bitflags::bitflags! {
    /// Both capability masks of PerfMgt's [`ClassPortInfo`]. Bits with no name are kept.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Capabilities: u64 {
        /// [`ALL_PORTS`](super::ALL_PORTS) selects the sum of all ports.
        #[doc(alias = "IB_PM_ALL_PORT_SELECT")]
        const ALL_PORT_SELECT = 1 << 8;
        /// PortCountersExtended has data and packets, and unicast and multicast packets.
        #[doc(alias = "IB_PM_EXT_WIDTH_SUPPORTED")]
        const EXTENDED_WIDTH = 1 << 9;
        /// PortCountersExtended has data and packets, but not unicast and multicast packets.
        #[doc(alias = "IB_PM_EXT_WIDTH_NOIETF_SUP")]
        const EXTENDED_WIDTH_NO_IETF = 1 << 10;
        /// The agent supports PortXmitWait.
        #[doc(alias = "IB_PM_PC_XMIT_WAIT_SUP")]
        const XMIT_WAIT = 1 << 12;
        /// PortExtendedSpeedsCounters has a form for Reed-Solomon error correction.
        #[doc(alias = "IS_PM_RSFEC_COUNTERS_SUP")]
        const RS_FEC_COUNTERS = 1 << 14;
        /// The agent supports QP1Dropped.
        #[doc(alias = "IB_PM_IS_QP1_DROP_SUP")]
        const QP1_DROPPED = 1 << 15;
        /// PortCountersExtended has the error counters too.
        #[doc(alias = "IB_PM_IS_ADDL_PORT_CTRS_EXT_SUP")]
        const EXTENDED_ERRORS = 1 << (MASK2_SHIFT + 1);
    }
}

impl Capabilities {
    /// From CapabilityMask and CapabilityMask2.
    pub const fn new(mask: u16, mask2: u32) -> Self {
        Self::from_bits_retain(mask as u64 | (mask2 as u64) << MASK2_SHIFT)
    }

    /// CapabilityMask.
    pub const fn mask(self) -> u16 {
        self.bits() as u16
    }

    /// CapabilityMask2.
    pub const fn mask2(self) -> u32 {
        (self.bits() >> MASK2_SHIFT) as u32
    }

    /// Whether the agent has [`PortCountersExtended`](super::PortCountersExtended).
    pub const fn has_extended(self) -> bool {
        self.intersects(Self::EXTENDED_WIDTH.union(Self::EXTENDED_WIDTH_NO_IETF))
    }
}

impl From<ClassPortInfo> for Capabilities {
    fn from(info: ClassPortInfo) -> Self {
        Self::new(info.capability_mask(), info.capability_mask2())
    }
}
