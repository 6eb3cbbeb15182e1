//! What a node says of itself.

use std::borrow::Cow;
use std::fmt;

use ib_umad::Guid;

use crate::wire::field::{Layout, attribute, until_nul, wire_enum};

wire_enum! {
    /// The kind of a node.
    #[doc(alias = "MAD_NODE_TYPE", alias = "mad_dump_node_type")]
    pub struct NodeType(u8) {
        CA = 1, "Channel Adapter";
        SWITCH = 2, "Switch";
        ROUTER = 3, "Router";
    } else "?({})?"
}

attribute! {
    /// A node's identity, as seen through the port by which the request arrived (IBA 14.2.5.3).
    #[doc(alias = "IB_ATTR_NODE_INFO", alias = "ib_node_info_t", alias = "mad_dump_nodeinfo")]
    pub struct NodeInfo[40] = SUBN, 0x0011 {
        base_version, set_base_version: u8 = 0, 8, "BaseVers", Dec;
        class_version, set_class_version: u8 = 8, 8, "ClassVers", Dec;
        node_type, set_node_type: NodeType = 16, 8, "NodeType", NodeType::FORMAT;
        /// The number of ports, not counting a switch's port 0.
        num_ports, set_num_ports: u8 = 24, 8, "NumPorts", Dec;
        system_image_guid, set_system_image_guid: Guid = 32, 64, "SystemGuid", Hex;
        node_guid, set_node_guid: Guid = 96, 64, "Guid", Hex;
        port_guid, set_port_guid: Guid = 160, 64, "PortGuid", Hex;
        partition_cap, set_partition_cap: u16 = 224, 16, "PartCap", Dec;
        device_id, set_device_id: u16 = 240, 16, "DevId", Hex;
        revision, set_revision: u32 = 256, 32, "Revision", Hex;
        /// The port by which the request arrived.
        local_port_num, set_local_port_num: u8 = 288, 8, "LocalPort", Dec;
        vendor_id, set_vendor_id: u32 = 296, 24, "VendorId", Hex;
    }
}

impl NodeInfo {
    /// Whether the node is a switch.
    pub fn is_switch(&self) -> bool {
        self.node_type() == NodeType::SWITCH
    }

    /// Whether the node has a port of this number. Only a switch has a port 0.
    pub fn has_port(&self, port: u8) -> bool {
        port <= self.num_ports() && (port > 0 || self.is_switch())
    }
}

attribute! {
    /// A node's description (IBA 14.2.5.2). Any host can set its description to any bytes.
    ///
    /// It displays as the C tools show it, safe for a terminal: each byte that is not printable
    /// ASCII becomes a space.
    #[doc(alias = "IB_ATTR_NODE_DESC", alias = "clean_nodedesc", alias = "mad_dump_nodedesc")]
    pub struct NodeDescription[64] = SUBN, 0x0010 {
        node_string, set_node_string: [u8; 64] = 0, 512, "NodeDesc", Text;
    }
}

impl NodeDescription {
    /// A description of this text, unless it is longer than 64 bytes.
    pub fn new(text: &str) -> Option<Self> {
        let mut description = Self::default();
        description.0.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        Some(description)
    }

    /// The text as it was sent, control characters included.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(until_nul(&self.0))
    }
}

impl fmt::Display for NodeDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Self::FIELDS[0].text(&self.0))
    }
}
