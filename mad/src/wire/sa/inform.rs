//! Subscriptions to traps.

use ib_umad::{Gid, Lid};

use crate::wire::field::attribute;
use crate::wire::notice::TrapNumber;

attribute! {
    /// Which traps a port wants reported to it (IBA 13.4.8.3). A Set of it to the SA subscribes.
    #[doc(alias = "ib_inform_info_t")]
    pub struct InformInfo[36] = SUBN_ADM, 0x0003 {
        /// The port whose traps are wanted; zero to name it by LID.
        gid, set_gid: Gid = 0, 128, "gid", Ipv6;
        /// 0xFFFF stands for all ports.
        lid_range_begin, set_lid_range_begin: Lid = 128, 16, "lid_range_begin", Dec;
        lid_range_end, set_lid_range_end: Lid = 144, 16, "lid_range_end", Dec;
        /// 1 for the specification's traps, 0 for a vendor's.
        is_generic, set_is_generic: u8 = 176, 8, "is_generic", Hex;
        /// 1 to subscribe, 0 to stop.
        subscribe, set_subscribe: u8 = 184, 8, "subscribe", Hex;
        trap_type, set_trap_type: u16 = 192, 16, "trap_type", Hex;
        /// For a vendor's traps, the device ID.
        trap_number, set_trap_number: u16 = 208, 16, "trap_num", Dec;
        qpn, set_qpn: u32 = 224, 24, "qpn", Hex, secret;
        resp_time_value, set_resp_time_value: u8 = 251, 5, "resp_time_val", Hex;
        /// For a vendor's traps, the vendor ID.
        producer_type, set_producer_type: u32 = 264, 24, "node_type", Hex;
    }
}

impl InformInfo {
    /// A subscription to the generic traps with this number, from every port.
    pub fn for_trap(number: TrapNumber) -> Self {
        let mut info = Self::default();
        info.set_lid_range_begin(Lid::PERMISSIVE);
        info.set_is_generic(1);
        info.set_trap_type(u16::MAX);
        info.set_trap_number(number.0);
        // 4.096 µs * 2^19: a report is answered within two seconds.
        info.set_resp_time_value(19);
        info.set_producer_type(u32::MAX);
        info
    }
}

attribute! {
    /// One subscription of one port (IBA 15.2.5.11).
    #[doc(alias = "ib_inform_info_record_t")]
    pub struct InformInfoRecord[60] = SUBN_ADM, 0x00f3 {
        subscriber_gid, set_subscriber_gid: Gid = 0, 128, "SubscriberGID", Ipv6 => 1 << 0;
        subscriber_enum, set_subscriber_enum: u16 = 128, 16, "SubscriberEnum", Hex => 1 << 1;
        inform_info, set_inform_info: InformInfo = 192, 288, "InformInfo", Nested(InformInfo::FIELDS);
    }
}
