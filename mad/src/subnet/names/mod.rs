//! Node names: how to display a node, and how to find nodes by name.
//!
//! | To | Use |
//! |---|---|
//! | Read a site's node name map, and show a node by its name | [`NameMap`] |
//! | Tell a name from a number | [`is_name`] |
//! | Find the nodes that a name means | [`Index::resolve`] |
//! | Find the one node that a name means | [`Match::one`] |
//! | Take a description apart into host, adapter, model and slot | [`Parts`] |
//! | Read and print `gpu[008-015],login1` | [`HostList`] |
//!
//! ```no_run
//! use ib_mad::names::{Index, NameMap};
//!
//! let map: NameMap = "0x0002c90200001000 \"rack 1 top\"".parse()?;
//! let fabric = ib_mad::Client::open(None, None)?.discover()?;
//! let index = Index::of_nodes(&fabric, &map);
//! for node in index.resolve("gpu04")?.iter().filter_map(|&id| fabric.node(id)) {
//!     println!("{} is {}", map.label(node), node.guid());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod entry;
mod error;
mod host_list;
mod index;
mod map;
mod map_text;
mod parts;
#[cfg(feature = "serde")]
mod pseudonyms;
mod spelling;

pub use self::entry::Entry;
pub use self::error::NameError;
pub use self::host_list::{HostList, HostListError};
pub use self::index::{Index, Match, Rule};
pub use self::map::NameMap;
pub use self::map_text::ParseMapError;
pub use self::parts::{Blade, Parts, is_factory_description};
#[cfg(feature = "serde")]
pub(crate) use self::pseudonyms::Pseudonyms;
pub(crate) use self::spelling::{fold, stem, without_domain};

/// Whether a text can be a node name. Text that looks like a number is never a name, even if it is
/// malformed, so that `010`, `1/3` or `0x1g` cannot select a host with that description. `4036-gpu`
/// is a name.
pub fn is_name(text: &str) -> bool {
    let text = text.trim().trim_start_matches(['+', '-']);
    text.contains(char::is_alphabetic) && !text.starts_with("0x") && !text.starts_with("0X")
}

/// Whether a character can control a terminal or reorder the text around it.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_looks_like_a_number_is_a_name() {
        for text in ["5", "010", "70000", "0x1g", "0X", "-1", "+0x5", " 5", "1/3", "0,1", "1.5", ""]
        {
            assert!(!is_name(text), "{text}");
        }
        for text in ["gpu04", "4036-spine", "beef", "r1 n2"] {
            assert!(is_name(text), "{text}");
        }
    }
}
