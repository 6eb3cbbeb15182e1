//! Replacing GUIDs in a cache, so that it still describes a fabric after a repair.

use ib_umad::Guid;

use super::read::{NodeRecord, Records};
use super::{Error, Key};
use crate::subnet::fabric::Fabric;
use crate::wire::smp::NodeType;

/// A GUID to replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edit {
    /// Replaces the GUID of a switch and of its ports.
    Switch {
        /// The GUID in the cache.
        old: Guid,
        /// The new GUID.
        new: Guid,
    },
    /// Replaces the node GUID of an adapter. Its ports keep their GUIDs.
    Adapter {
        /// The GUID in the cache.
        old: Guid,
        /// The new GUID.
        new: Guid,
    },
    /// Replaces a system image GUID in every node that has it.
    SystemImage {
        /// The GUID in the cache.
        old: Guid,
        /// The new GUID.
        new: Guid,
    },
    /// Replaces a port GUID. If a switch has the same GUID as its ports, its node GUID changes too.
    Port {
        /// The GUID of the port's node, after any earlier edits.
        node: Guid,
        /// The GUID in the cache.
        old: Guid,
        /// The new GUID.
        new: Guid,
    },
}

/// Why a cache cannot be edited.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// The file is not a valid cache.
    #[error(transparent)]
    Read(#[from] Error),
    /// The cache has no item of this kind with this GUID.
    #[error("it has no {0} with the GUID {1}")]
    NotFound(&'static str, Guid),
    /// Another item of this kind already has the new GUID, and a cache cannot hold duplicates.
    #[error("it already has a {0} with the GUID {1}")]
    Taken(&'static str, Guid),
}

/// Reads a cache as if these edits had been made to it, one after another.
#[doc(alias = "ibcacheedit")]
pub fn read_edited(bytes: &[u8], edits: &[Edit]) -> Result<Fabric, EditError> {
    let mut records = Records::parse(bytes)?;
    // Check the unedited file first, so that corruption is not blamed on an edit.
    records.clone().load()?;
    edits.iter().try_for_each(|&edit| records.apply(edit))?;
    Ok(records.load()?)
}

impl Records {
    fn apply(&mut self, edit: Edit) -> Result<(), EditError> {
        match edit {
            Edit::Switch { old, new } => {
                let node = self.find("switch", old, Some(NodeType::SWITCH))?;
                self.rename_node(node, new)?;
                self.rename_ports(node, |_| true, new)
            }
            Edit::Adapter { old, new } => {
                self.rename_node(self.find("adapter", old, Some(NodeType::CA))?, new)
            }
            Edit::SystemImage { old, new } => {
                let infos = self.nodes.iter_mut().map(|node| &mut node.info);
                let mut infos = infos.filter(|info| info.system_image_guid() == old).peekable();
                infos.peek().ok_or(EditError::NotFound("system image", old))?;
                infos.for_each(|info| info.set_system_image_guid(new));
                Ok(())
            }
            Edit::Port { node: guid, old, new } => {
                let node = self.find("node", guid, None)?;
                let NodeRecord { info, ports, .. } = &self.nodes[node];
                if info.is_switch() && guid == old {
                    return self.apply(Edit::Switch { old, new });
                }
                if ports.iter().all(|port| port.0 != old) {
                    return Err(EditError::NotFound("port of that node", old));
                }
                self.rename_ports(node, |guid| guid == old, new)
            }
        }
    }

    /// The index of a node.
    fn find(
        &self,
        what: &'static str,
        guid: Guid,
        node_type: Option<NodeType>,
    ) -> Result<usize, EditError> {
        let fits = |NodeRecord { info, .. }: &NodeRecord| {
            info.node_guid() == guid && node_type.is_none_or(|wanted| info.node_type() == wanted)
        };
        self.nodes.iter().position(fits).ok_or(EditError::NotFound(what, guid))
    }

    fn rename_node(&mut self, node: usize, new: Guid) -> Result<(), EditError> {
        if self.find("node", new, None).is_ok_and(|other| other != node) {
            return Err(EditError::Taken("node", new));
        }
        let old = self.nodes[node].info.node_guid();
        self.nodes[node].info.set_node_guid(new);
        let mentions = self.ports.iter_mut().map(|port| &mut port.node).chain([&mut self.origin]);
        mentions.filter(|guid| **guid == old).for_each(|guid| *guid = new);
        Ok(())
    }

    /// Gives a new GUID to each port of a node whose current GUID passes `is_chosen`.
    fn rename_ports(
        &mut self,
        node: usize,
        is_chosen: impl Fn(Guid) -> bool,
        new: Guid,
    ) -> Result<(), EditError> {
        let mut chosen = self.nodes[node].ports.clone();
        chosen.retain(|key| is_chosen(key.0));
        let mut listed = self.nodes.iter().flat_map(|node| &node.ports);
        if listed.any(|key| key.0 == new && !chosen.contains(key)) {
            return Err(EditError::Taken("port", new));
        }
        let NodeRecord { info, ports, .. } = &mut self.nodes[node];
        if is_chosen(info.port_guid()) {
            info.set_port_guid(new);
        }
        let records = self.ports.iter_mut();
        let mentions = records.flat_map(|port| port.peer.iter_mut().chain([&mut port.key]));
        let mentions = mentions.chain(ports).filter(|key| chosen.contains(key));
        mentions.for_each(|key: &mut Key| key.0 = new);
        Ok(())
    }
}
