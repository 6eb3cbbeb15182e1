//! A part of the result that is missing.

use std::fmt::{self, Display};

use ib_umad::Guid;
use serde::Serialize;

/// One entry of the JSON's `errors`. The message is complete alone; the other fields are for
/// programs.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Problem {
    message: String,
    node_guid: Option<String>,
    port: Option<u8>,
}

impl Problem {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), node_guid: None, port: None }
    }

    /// Ties it to a node, and perhaps to a port there.
    pub(crate) fn at(self, node: Guid, port: Option<u8>) -> Self {
        Self { node_guid: Some(node.to_string()), port, ..self }
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
