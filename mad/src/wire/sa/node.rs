//! The record of a node's port.

use ib_umad::{Guid, Lid};

use super::Query;
use crate::wire::field::attribute;
use crate::wire::smp::{NodeDescription, NodeInfo, NodeType};

attribute! {
    /// A switch, or one port of an adapter or router (IBA 15.2.5.2).
    #[doc(alias = "ib_node_record_t")]
    pub struct NodeRecord[108] = SUBN_ADM, 0x0011 {
        lid, set_lid: Lid = 0, 16, "lid", Dec => 1 << 0;
        node_info, set_node_info: NodeInfo = 32, 320, "NodeInfo", Nested(NodeInfo::FIELDS);
        node_description, set_node_description: NodeDescription = 352, 512, "NodeDescription", Text => 1 << 14;
    }
}

impl Query<NodeRecord> {
    /// Asks for nodes of this type.
    pub fn set_node_type(&mut self, node_type: NodeType) -> &mut Self {
        self.select_info(1 << 4, |info| info.set_node_type(node_type))
    }

    /// Asks for the ports of the node with this GUID.
    pub fn set_node_guid(&mut self, guid: Guid) -> &mut Self {
        self.select_info(1 << 7, |info| info.set_node_guid(guid))
    }

    /// Asks for the port with this GUID.
    pub fn set_port_guid(&mut self, guid: Guid) -> &mut Self {
        self.select_info(1 << 8, |info| info.set_port_guid(guid))
    }

    fn select_info(&mut self, mask: u64, change: impl FnOnce(&mut NodeInfo)) -> &mut Self {
        self.select(mask, |record| {
            let mut info = record.node_info();
            change(&mut info);
            record.set_node_info(info);
        })
    }
}
