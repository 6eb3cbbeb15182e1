//! What a plan keeps of the file that it was read from.

use std::fmt;
use std::sync::Arc;

/// A cable's line in a plan's file, with the other cells of that line. It displays as `line 7,
/// Rack: R07, Label: C-0193`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The number of its line, from 1.
    pub line: usize,
    /// Its cells in the columns that are not understood, in their order.
    pub notes: Vec<Note>,
}

/// A cell that means nothing to a check, but may to a technician. Its texts are as in the file, so
/// escape them for wherever they go.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The heading of its column, or a text such as `column 5` if there is none.
    pub heading: Arc<str>,
    /// What it says.
    pub text: String,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.line)?;
        self.notes.iter().try_for_each(|note| write!(f, ", {}: {}", note.heading, note.text))
    }
}

/// A row that was not understood, or not in full.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Unread {
    pub(crate) line: usize,
    pub(crate) reason: String,
    /// The cells that may name devices. Cables of those devices are not reported as extra, since
    /// this row may describe them.
    pub(crate) names: Vec<String>,
    /// Whether the row is certainly a problem. If not, it is taken for a title or a note, unless
    /// one of `names` is the name of a node.
    pub(crate) is_certain: bool,
}
