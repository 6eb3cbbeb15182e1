//! Each record's text, as the C tool has it, and its JSON.

mod administration;
mod multicast;
mod node;
mod tables;

pub(super) use self::multicast::{group, member};
pub(super) use self::node::manager_port;

/// Some bytes as one number. The C tool prints neighbouring fields and reserved bits that way.
/// They start at the byte of a field, or `after` it.
macro_rules! packed {
    ($record:expr, $layout:ident.$field:ident, $len:literal) => {
        packed!($record, const { $layout::field(stringify!($field)).unwrap().offset() }, $len)
    };
    ($record:expr, after $layout:ident.$field:ident, $len:literal) => {
        packed!(
            $record,
            const {
                let field = $layout::field(stringify!($field)).unwrap();
                field.offset() + field.width()
            },
            $len
        )
    };
    ($record:expr, $bit:expr, $len:literal) => {
        ib_mad::Layout::as_bytes($record)[$bit / 8..][..$len]
            .iter()
            .fold(0, |word, &byte| word << 8 | u64::from(byte))
    };
}
use packed;
