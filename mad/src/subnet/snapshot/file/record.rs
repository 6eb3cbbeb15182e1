//! The records of a snapshot file. Their keys and values define the format, so those of every
//! earlier version must stay readable.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize, Serializer};

use crate::subnet::fabric::{FaultKind, NodeId, PortId};
use crate::wire::field::Layout;
use crate::wire::pma::{PortCounters, PortCountersExtended};
use crate::wire::smp::{
    NodeDescription, NodeInfo, PortInfo, SlToVlMappingTable, SmInfo, SwitchInfo,
};
use crate::wire::vendor::MlnxExtPortInfo;

/// The first line.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) format: String,
    pub(super) version: u32,
    pub(super) time_ms: u64,
    pub(super) origin: Place,
    pub(super) tables: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) partitions: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) counters_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) phy_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sa: Option<Sa>,
}

/// Present in the header if the SA was asked.
#[derive(Serialize, Deserialize)]
pub(super) struct Sa {
    pub(super) silence: Option<String>,
}

/// One end of a cable that the SA knows.
#[derive(Serialize, Deserialize)]
pub(super) struct SaPort {
    pub(super) guid: String,
    pub(super) description: String,
    pub(super) switch: bool,
    pub(super) port: u8,
}

/// Any other line.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Record {
    Node(Node),
    Fault {
        node: u32,
        port: Option<u8>,
        #[serde(with = "FaultWord")]
        kind: FaultKind,
        /// Version 1 gave an unstable link as `unread`, with this key.
        #[serde(default, skip_serializing)]
        unstable: bool,
        detail: String,
    },
    Manager {
        port: Place,
        info: Attribute<SmInfo>,
    },
    Table {
        node: u32,
        first_lid: u16,
        ports: Bytes,
    },
    Gap {
        node: u32,
        port: Option<u8>,
        part: Part,
        detail: String,
    },
    Adaptive {
        node: u32,
        on: bool,
    },
    Levels {
        port: Place,
        by_lid: Bytes,
    },
    Lanes {
        port: Place,
        entry: u8,
        table: Attribute<SlToVlMappingTable>,
    },
    #[serde(rename = "sa_cable")]
    SaCable([SaPort; 2]),
    End {
        crc32: u32,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Node {
    pub(super) info: Attribute<NodeInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) description: Option<Attribute<NodeDescription>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) switch_info: Option<Attribute<SwitchInfo>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) phy: Option<Box<super::phy::Node>>,
    pub(super) ports: Vec<Port>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Port {
    pub(super) number: u8,
    /// Left out where it is the port GUID of the node's NodeInfo.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) guid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) info: Option<Attribute<PortInfo>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mlnx: Option<Attribute<MlnxExtPortInfo>>,
    /// Given at the later end of a cable only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) peer: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) counters: Option<Counters>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) phy: Option<Box<super::phy::Port>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) p_keys: Option<Vec<u16>>,
    /// Version 1 had this in place of a gap record.
    #[serde(skip_serializing)]
    pub(super) p_keys_error: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Counters {
    pub(super) masks: (u16, u32),
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) basic: Option<Attribute<PortCounters>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) extended: Option<Attribute<PortCountersExtended>>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FaultKind", rename_all = "kebab-case")]
enum FaultWord {
    SilentPeer,
    BadPeer,
    Unread,
    DuplicateGuid,
    HopLimit,
    SizeLimit,
    Unstable,
}

/// The part that a gap belongs to. In memory, gaps of the last two kinds are stored with their
/// readings instead of in `Snapshot::gaps`.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Part {
    Counters,
    Manager,
    Table,
    Phy,
    Partitions,
}

/// A node's index and a port's number.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Place(u32, u8);

impl From<PortId> for Place {
    fn from(port: PortId) -> Self {
        Self(port.node.0, port.number)
    }
}

impl From<Place> for PortId {
    fn from(Place(node, number): Place) -> Self {
        NodeId(node).port(number)
    }
}

/// A string of base64.
pub(super) struct Bytes(pub(super) Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Bytes;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string of base64")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Bytes, E> {
                BASE64_STANDARD.decode(text).map(Bytes).map_err(E::custom)
            }
        }

        deserializer.deserialize_str(Visitor)
    }
}

/// An attribute's bytes, without its keys and without the zeros at its end.
pub(super) struct Attribute<L>(pub(super) L);

impl<L: Layout> Serialize for Attribute<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = self.0.without_keys().as_bytes().to_vec();
        let last = bytes.iter().rposition(|&byte| byte != 0);
        bytes.truncate(last.map_or(0, |last| last + 1));
        Bytes(bytes).serialize(serializer)
    }
}

impl<'de, L: Layout> Deserialize<'de> for Attribute<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Bytes(mut bytes) = Bytes::deserialize(deserializer)?;
        bytes.resize(L::LEN, 0);
        L::from_bytes(&bytes).map(Self).map_err(de::Error::custom)
    }
}
