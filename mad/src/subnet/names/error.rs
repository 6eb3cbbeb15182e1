//! Why a name was not resolved.

use ib_umad::Guid;

use super::Entry;

/// An error message lists at most this many candidates.
const MAX_LISTED: usize = 100;

/// Why a name does not identify exactly one node.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    /// No node has this name.
    #[error("no node is named {0:?}")]
    Unknown(String),
    /// Several nodes have this name. These are their ports.
    #[error(
        "several nodes are named {name:?}; give a LID or GUID instead:{list}",
        name = .0,
        list = list(.1)
    )]
    Ambiguous(String, Vec<Entry>),
    /// The node name map gives this name to the node with this GUID, but that node was not found.
    #[error("the node name map calls {1} {0:?}, but that node was not found")]
    Absent(String, Guid),
}

fn list(entries: &[Entry]) -> String {
    let listed = entries.iter().take(MAX_LISTED);
    let mut text: String = listed.map(|entry| format!("\n  {entry}")).collect();
    if entries.len() > MAX_LISTED {
        text += &format!("\n  and {} more", entries.len() - MAX_LISTED);
    }
    text
}
