//! Saved output of `ibnetdiscover`, and the topology files of ibsim.
//!
//! The plain listing and the output of `--full`, `--grouping` and `--ports` can be read, from any
//! version. Other lines, such as a title, a shell prompt or a warning, are skipped. Text copied
//! from a terminal is accepted even if it has lost its tabs.
//!
//! ```
//! let saved = ib_mad::fabric::text::read(
//!     r#"Switch 36 "S-0002c90200001000" # "leaf1" enhanced port 0 lid 10 lmc 0
//!        [7] "H-0002c9030000d000"[1](2c9030000d001) # "gpu04 mlx5_0" lid 5 4xHDR"#,
//! )?;
//! let [switch, host] = &saved.cables[0].ends;
//! assert_eq!(switch.port, 7);
//! assert_eq!(saved.nodes[host.node].name(), "gpu04 mlx5_0");
//! # Ok::<(), ib_mad::fabric::text::Error>(())
//! ```

mod cables;
mod line;
mod reader;

use ib_umad::{Guid, Lid};

pub(crate) use self::cables::Cables;
#[cfg(feature = "import")]
pub(crate) use self::line::lmc;
use self::reader::Reader;
use super::builder::MAX_PORTS;
use crate::wire::link::{Speed, Width};
use crate::wire::smp::{NodeType, PortState};

/// The size of the longest text that is read, which is several times that of a full subnet.
pub const MAX_BYTES: u64 = 128 << 20;

/// The nodes and cables of a topology file. Names are kept as written, even control characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topology {
    /// The nodes with a record, in the order of the text, and then those that are only mentioned.
    pub nodes: Vec<Node>,
    /// Each cable once.
    pub cables: Vec<ListedCable>,
}

/// A node in a topology file. A field that the file does not give is `None`.
///
/// The output of `--ports` has no node GUIDs, so each adapter port appears as a separate node. Use
/// [`End::guid`] to identify it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// What the text calls it: `S-0002c90200001000`, any name for ibsim, or a port GUID.
    pub id: String,
    /// Whether the node is an adapter, a switch or a router.
    pub node_type: Option<NodeType>,
    /// Its node GUID.
    pub guid: Option<Guid>,
    /// Its description, or the name that the writer's node name map had for it.
    pub description: Option<String>,
    /// The node's own record. This is `None` for a node that is only mentioned as a peer, as in the
    /// output of `--ports` or in a truncated file.
    pub record: Option<Record>,
}

impl Node {
    /// Its description, or else its ID.
    pub fn name(&self) -> &str {
        self.description.as_deref().unwrap_or(&self.id)
    }
}

/// The lines that introduce a node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// The number of its `Switch`, `Ca` or `Rt` line, from 1.
    pub line: usize,
    /// How many ports it has.
    pub num_ports: u8,
    /// Its `vendid`.
    pub vendor_id: Option<u32>,
    /// Its `devid`.
    pub device_id: Option<u16>,
    /// Its `sysimgguid`.
    pub system_image_guid: Option<Guid>,
    /// The LID of a switch, or of another node's first port that has one.
    pub lid: Option<Lid>,
    /// What follows the `#`.
    pub comment: String,
}

/// A cable in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListedCable {
    /// Its ends.
    pub ends: [End; 2],
    /// The width of its link.
    pub width: Option<Width>,
    /// The speed of its link.
    pub speed: Option<Speed>,
    /// The number of the first line that has it.
    pub line: usize,
}

/// One end of a [`ListedCable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct End {
    /// The index of its node in [`Topology::nodes`].
    pub node: usize,
    /// The number of its port.
    pub port: u8,
    /// Its port GUID.
    pub guid: Option<Guid>,
    /// Its LID, or its switch's.
    pub lid: Option<Lid>,
    /// Its LMC, unless it is a switch's port.
    pub lmc: Option<u8>,
    /// Its state. Only a list of links, such as `opensm-subnet.lst`, gives it.
    pub state: Option<PortState>,
}

/// Why a text is not a topology. Lines count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No line looks like part of a topology, so the text may be in another format.
    #[error("it is not the output of ibnetdiscover: it has no Switch, Ca or Rt record")]
    NotATopology,
    /// It is longer than [`MAX_BYTES`], or has more nodes or ports than a fabric can.
    #[error("it is larger than the limit of {} MiB or {MAX_PORTS} ports", MAX_BYTES >> 20)]
    TooLarge,
    /// This line cannot be read, for this reason.
    #[error("line {0}: {1}")]
    Line(usize, &'static str),
    /// These two lines are records of one node.
    #[error("lines {0} and {1} define the same node: two runs in one file, or a shared GUID")]
    TwoRecords(usize, usize),
    /// These two lines give one port different cables.
    #[error("lines {0} and {1} give one port two different cables")]
    TwoCables(usize, usize),
}

/// Reads nodes and cables. A text that contradicts itself is refused.
pub fn read(text: &str) -> Result<Topology, Error> {
    Reader::strict().read(text)
}

/// Reads the nodes alone. Two records of one node give two nodes, and cables may disagree.
pub fn read_nodes(text: &str) -> Result<Vec<Node>, Error> {
    Ok(Reader::default().read(text)?.nodes)
}

/// Whether any line is a node or a cable, or other output of `ibnetdiscover`.
#[cfg(feature = "import")]
pub(crate) fn is_topology(text: &str) -> bool {
    crate::wire::text::lines(text).any(|(_, text)| line::is_of_ibnetdiscover(text))
}

#[cfg(test)]
mod tests;
