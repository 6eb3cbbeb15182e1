//! The headers that stand before an attribute (IBA 13.4, 14.2.1, 15.2.1).

use std::fmt;

use ib_umad::Lid;

pub use super::class::Class;
pub use super::keys::{blank_keys, blank_keys_of};
use crate::wire::field::{attribute, wire_enum, wire_number};

/// The length of every MAD but a reassembled RMPP transfer.
#[doc(alias = "IB_MAD_SIZE")]
pub const MAD_LEN: usize = 256;

wire_enum! {
    /// A method, with its response bit.
    #[doc(alias = "MAD_METHODS")]
    pub struct Method(u8) {
        GET = 0x01, "Get";
        SET = 0x02, "Set";
        SEND = 0x03, "Send";
        TRAP = 0x05, "Trap";
        REPORT = 0x06, "Report";
        TRAP_REPRESS = 0x07, "TrapRepress";
        GET_TABLE = 0x12, "GetTable";
        DELETE = 0x15, "Delete";
        GET_RESP = 0x81, "GetResp";
        REPORT_RESP = 0x86, "ReportResp";
        GET_TABLE_RESP = 0x92, "GetTableResp";
        DELETE_RESP = 0x95, "DeleteResp";
    } else "method {:#04x}"
}

impl Method {
    const RESPONSE: u8 = 0x80;

    /// Whether it answers a request.
    pub const fn is_response(self) -> bool {
        self.0 & Self::RESPONSE != 0 || matches!(self, Self::TRAP_REPRESS)
    }

    /// The method that answers it.
    pub const fn response(self) -> Self {
        match self {
            Self::SET => Self::GET_RESP,
            Self::TRAP => Self::TRAP_REPRESS,
            _ => Self(self.0 | Self::RESPONSE),
        }
    }
}

/// The status word of a reply. Its high byte belongs to the class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Status(pub u16);

wire_number!(Status, 16, |n| Status(n as u16), |status| status.0.into());

impl Status {
    /// Success.
    pub const OK: Self = Self(0);
    /// The agent was busy and discarded the request. It can be sent again later.
    pub const BUSY: Self = Self(0x0001);
    /// The request must be sent elsewhere; the payload is a
    /// [`ClassPortInfo`](crate::ClassPortInfo).
    pub const REDIRECT: Self = Self(0x0002);
    /// The agent does not know the class version.
    pub const BAD_VERSION: Self = Self(0x0004);
    /// The agent does not know the method.
    pub const UNSUPPORTED_METHOD: Self = Self(0x0008);
    /// The agent does not offer the attribute with this method.
    pub const UNSUPPORTED_ATTRIBUTE: Self = Self(0x000c);
    /// A field of the attribute, or the modifier, is out of range.
    pub const INVALID_VALUE: Self = Self(0x001c);
    /// From the SA: the request makes no sense, or needs the SM_Key.
    pub const SA_INVALID_REQUEST: Self = Self(0x0200);
    /// From the SA: no record matches a Get.
    pub const SA_NO_RECORDS: Self = Self(0x0300);
    /// From the SA: more than one record matches a Get.
    pub const SA_TOO_MANY_RECORDS: Self = Self(0x0400);
    /// From the SA: a GID in the query belongs to no port.
    pub const SA_INVALID_GID: Self = Self(0x0500);

    /// Whether the busy bit is set.
    pub const fn is_busy(self) -> bool {
        self.0 & Self::BUSY.0 != 0
    }

    /// Whether the redirect bit is set.
    pub const fn is_redirect(self) -> bool {
        self.0 & Self::REDIRECT.0 != 0
    }

    /// Whether the agent lacks the version, method or attribute.
    pub const fn is_unsupported(self) -> bool {
        matches!(
            self.code(),
            Self::BAD_VERSION | Self::UNSUPPORTED_METHOD | Self::UNSUPPORTED_ATTRIBUTE
        )
    }

    const fn code(self) -> Self {
        Self(self.0 & 0x001c)
    }

    /// What it means in a reply of this class, if the specification says.
    pub const fn meaning(self, class: Class) -> Option<&'static str> {
        Some(match (self.code(), class, self.0 >> 8) {
            (Self::BAD_VERSION, ..) => "class version not supported",
            (Self::UNSUPPORTED_METHOD, ..) => "method not supported",
            (Self::UNSUPPORTED_ATTRIBUTE, ..) => "attribute not supported",
            (Self::INVALID_VALUE, ..) => "invalid value in the attribute or its modifier",
            (_, Class::SUBN_ADM, 1) => "the SA is out of resources",
            (_, Class::SUBN_ADM, 2) => "the SA finds the request invalid, or wants its SM_Key",
            (_, Class::SUBN_ADM, 3) => "no record matches",
            (_, Class::SUBN_ADM, 4) => "more than one record matches",
            (_, Class::SUBN_ADM, 5) => "invalid GID",
            (_, Class::SUBN_ADM, 6) => "too few components given",
            (_, Class::SUBN_ADM, 7) => "request denied",
            _ if self.is_busy() => "busy",
            _ if self.is_redirect() => "redirect",
            _ => return None,
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#06x}", self.0)
    }
}

attribute! {
    /// The header that every MAD starts with (IBA 13.4.2).
    #[doc(alias = "umad_hdr")]
    pub struct MadHeader[24] {
        base_version, set_base_version: u8 = 0, 8, "MadBaseVersion", Dec;
        class, set_class: Class = 8, 8, "MadMgmtClass", Hex;
        class_version, set_class_version: u8 = 16, 8, "MadClassVersion", Dec;
        method, set_method: Method = 24, 8, "MadMethod", Hex;
        /// In a directed-route SMP, whether the SMP is on its way back. In other MADs, this is the
        /// top bit of the status.
        direction, set_direction: bool = 32, 1, "DrSmpDirection", Dec;
        /// The status without its top bit; see [`full_status`](Self::full_status).
        status, set_status: Status = 33, 15, "DrSmpStatus", Hex;
        hop_pointer, set_hop_pointer: u8 = 48, 8, "DrSmpHopPtr", Dec;
        hop_count, set_hop_count: u8 = 56, 8, "DrSmpHopCnt", Dec;
        /// The kernel overwrites the upper half in requests.
        transaction_id, set_transaction_id: u64 = 64, 64, "MadTRID", Hex;
        attribute_id, set_attribute_id: u16 = 128, 16, "MadAttr", Hex;
        attribute_modifier, set_attribute_modifier: u32 = 160, 32, "MadModifier", Hex;
    }
}

impl MadHeader {
    /// The status, with all the bits that it has in this class.
    pub fn full_status(&self) -> Status {
        let top = self.direction() && self.class() != Class::SUBN_DIRECTED;
        Status(u16::from(top) << 15 | self.status().0)
    }
}

attribute! {
    /// A whole SMP (IBA 14.2.1). The `dr_` fields and the paths belong to directed routes.
    #[doc(alias = "umad_smp")]
    pub struct Smp[256] {
        header, set_header: MadHeader = 0, 192, "MadHeader", Nested(MadHeader::FIELDS);
        m_key, set_m_key: u64 = 192, 64, "MadMkey", Hex, secret;
        dr_slid, set_dr_slid: Lid = 256, 16, "DrSmpSLID", Dec;
        dr_dlid, set_dr_dlid: Lid = 272, 16, "DrSmpDLID", Dec;
        data, set_data: [u8; 64] = 512, 512, "SmpData", Bytes, secret;
        /// The port by which to leave at each hop. Entry 0 is unused.
        initial_path, set_initial_path: [u8; 64] = 1024, 512, "DrSmpPath", Bytes;
        return_path, set_return_path: [u8; 64] = 1536, 512, "DrSmpRetPath", Bytes;
    }
}

attribute! {
    /// The headers of an SA MAD: common, RMPP and SA (IBA 15.2.1.1).
    #[doc(alias = "umad_sa_packet")]
    pub struct SaHeader[56] {
        header, set_header: MadHeader = 0, 192, "MadHeader", Nested(MadHeader::FIELDS);
        rmpp_version, set_rmpp_version: u8 = 192, 8, "RmppVers", Dec;
        rmpp_type, set_rmpp_type: u8 = 200, 8, "RmppType", Dec;
        rmpp_response_time, set_rmpp_response_time: u8 = 208, 5, "RmppResp", Dec;
        /// Bit 0 is Active, bit 1 First and bit 2 Last.
        rmpp_flags, set_rmpp_flags: u8 = 213, 3, "RmppFlags", Hex;
        rmpp_status, set_rmpp_status: u8 = 216, 8, "RmppStatus", Hex;
        rmpp_segment, set_rmpp_segment: u32 = 224, 32, "RmppSegNum", Dec;
        rmpp_payload_length, set_rmpp_payload_length: u32 = 256, 32, "RmppPayload", Dec;
        sm_key, set_sm_key: u64 = 288, 64, "SaSMkey", Hex, secret;
        /// The distance between records, in units of eight bytes.
        attribute_offset, set_attribute_offset: u16 = 352, 16, "SaAttrOffs", Dec;
        component_mask, set_component_mask: u64 = 384, 64, "SaCompMask", Hex;
    }
}

impl SaHeader {
    /// The distance between records, in bytes.
    pub(crate) fn stride(&self) -> usize {
        usize::from(self.attribute_offset()) * 8
    }
}

attribute! {
    /// The headers of a MAD of a vendor class that carries an OUI (IBA 16.5.1).
    #[doc(alias = "umad_vendor_packet")]
    pub struct VendorHeader[40] {
        header, set_header: MadHeader = 0, 192, "MadHeader", Nested(MadHeader::FIELDS);
        oui, set_oui: u32 = 296, 24, "OUI", Hex;
    }
}
