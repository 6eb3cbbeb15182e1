//! Notices: the payload of a trap, or of the SA's report of a trap (IBA 13.4.8.2, 14.2.5.1).

use ib_umad::{Gid, Guid, Lid};

use super::payload::{self, WrongType};
use super::smp::{CapabilityMask, CapabilityMask2};
use crate::wire::field::{Layout, TooShort, Wire, attribute, wire_enum};
use crate::wire::header::Method;

wire_enum! {
    /// The number of a trap of subnet management.
    pub struct TrapNumber(u16) {
        GID_IN_SERVICE = 64, "a port came into service";
        GID_OUT_OF_SERVICE = 65, "a port went out of service";
        GROUP_CREATED = 66, "a multicast group was created";
        GROUP_DELETED = 67, "a multicast group was deleted";
        UNPATH = 68, "paths are no longer valid";
        REPATH = 69, "paths were computed again";
        LINK_STATE_CHANGED = 128, "a link of a switch changed state";
        LINK_INTEGRITY = 129, "link integrity errors passed their threshold";
        BUFFER_OVERRUN = 130, "buffer overruns passed their threshold";
        FLOW_CONTROL_WATCHDOG = 131, "flow control updates stopped";
        LOCAL_CHANGES = 144, "a port's capabilities, speeds or description changed";
        SYSTEM_IMAGE_GUID_CHANGED = 145, "the system image GUID changed";
        BAD_M_KEY = 256, "a request had a bad M_Key";
        BAD_P_KEY = 257, "a packet had a bad P_Key";
        BAD_Q_KEY = 258, "a packet had a bad Q_Key";
        BAD_SWITCH_P_KEY = 259, "a switch dropped a packet with a bad P_Key";
        /// In a subscription, this matches every trap.
        ANY = 0xffff, "any trap";
    } else "trap {}"
}

wire_enum! {
    /// The category of a notice.
    pub struct NoticeType(u8) {
        FATAL = 0, "Fatal";
        URGENT = 1, "Urgent";
        SECURITY = 2, "Security";
        SUBNET_MANAGEMENT = 3, "SubnetManagement";
        INFORMATIONAL = 4, "Informational";
        /// A Get of a node's queue of notices found none.
        EMPTY = 0x7f, "Empty";
    } else "type {}"
}

attribute! {
    /// The description of an event. Notice has the same ID in every class, and this type declares
    /// it for the SA's class. In an SMP it ends before [`issuer_gid`](Self::issuer_gid).
    #[doc(alias = "ib_mad_notice_attr_t")]
    pub struct Notice[80] = SUBN_ADM, 0x0002 {
        /// Whether the specification defines it, and not a vendor.
        is_generic, set_is_generic: bool = 0, 1, "NoticeIsGeneric", Dec;
        notice_type, set_notice_type: NoticeType = 1, 7, "NoticeType", NoticeType::FORMAT;
        /// 1 for an adapter, 2 a switch, 3 a router, 4 a class manager; or the vendor's ID.
        producer_type, set_producer_type: u32 = 8, 24, "NoticeProducerType", Dec;
        /// In a vendor's notice, the device ID.
        trap_number, set_trap_number: TrapNumber = 32, 16, "NoticeTrapNumber", Dec;
        issuer_lid, set_issuer_lid: Lid = 48, 16, "NoticeIssuerLID", Dec;
        toggle, set_toggle: bool = 64, 1, "NoticeToggle", Dec;
        count, set_count: u16 = 65, 15, "NoticeCount", Dec;
        /// The raw details, which [`details`](Self::details) decodes. In a trap about a bad key,
        /// they contain that key.
        data_details, set_data_details: [u8; 54] = 80, 432, "NoticeDataDetails", Bytes, secret;
        issuer_gid, set_issuer_gid: Gid = 512, 128, "NoticeIssuerGID", Ipv6;
    }
}

/// What a notice of subnet management is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Details {
    /// Traps 64 to 67: the port or the multicast group.
    Gid(Gid),
    /// Trap 128: the switch. It does not say which link.
    Switch(Lid),
    /// Traps 129 to 131: the LID of the node, and the number of its port.
    Port(Lid, u8),
    /// Trap 144.
    #[non_exhaustive]
    LocalChanges {
        /// The port.
        lid: Lid,
        /// Its capabilities now.
        capabilities: (CapabilityMask, CapabilityMask2),
        /// Whether the node has a new description.
        description_changed: bool,
    },
    /// Trap 145: the node, and its new system image GUID.
    SystemImage(Lid, Guid),
    /// Trap 256.
    #[non_exhaustive]
    BadMKey {
        /// Who sent the request.
        source: Lid,
        /// Its method.
        method: Method,
        /// Its AttributeID.
        attribute: u16,
    },
    /// Traps 257 to 259.
    #[non_exhaustive]
    BadPacketKey {
        /// Who sent the packet.
        source: Lid,
        /// The packet's destination.
        destination: Lid,
    },
}

impl Notice {
    /// The decoded details, if this is a generic subnet management notice that has any.
    pub fn details(&self) -> Option<Details> {
        fn at<T: Wire>(details: &[u8], byte: usize) -> T {
            T::get(details, byte * 8, T::BITS)
        }

        let bytes = &self.is_generic().then(|| self.data_details())?;
        Some(match self.trap_number().0 {
            64..=67 => Details::Gid(at(bytes, 6)),
            128 => Details::Switch(at(bytes, 0)),
            129..=131 => Details::Port(at(bytes, 2), at(bytes, 4)),
            144 => Details::LocalChanges {
                lid: at(bytes, 2),
                capabilities: (at(bytes, 6), at(bytes, 12)),
                // The flags count only if OtherLocalChanges is set.
                description_changed: at::<u8>(bytes, 5) & at::<u8>(bytes, 11) & 1 != 0,
            },
            145 => Details::SystemImage(at(bytes, 2), at(bytes, 6)),
            256 => Details::BadMKey {
                source: at(bytes, 2),
                method: at(bytes, 6),
                attribute: at(bytes, 8),
            },
            257..=259 => Details::BadPacketKey { source: at(bytes, 2), destination: at(bytes, 4) },
            _ => return None,
        })
    }

    /// The notice in a MAD of any class.
    pub(crate) fn read(mad: &[u8]) -> Result<Self, WrongType> {
        /// The length without IssuerGID.
        const SHORT: usize = 64;

        let class = payload::check_id::<Self>(<Self as crate::wire::field::Attribute>::ID, mad)?;
        let data = payload::data(class, class.data_range().start, mad);
        if let Ok(notice) = Self::from_bytes(data) {
            return Ok(notice);
        }
        let short = data.get(..SHORT).ok_or(TooShort::new(Self::NAME, SHORT, data.len()))?;
        let mut notice = Self::default();
        notice.0[..SHORT].copy_from_slice(short);
        Ok(notice)
    }
}
