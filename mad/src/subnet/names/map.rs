//! The node name map: a site's own names for node GUIDs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::str::FromStr;

use ib_umad::Guid;

use crate::fabric::Node;
use crate::smp::NodeDescription;

/// A site's own names for nodes, by node GUID. Names are kept as they were written.
///
/// Each line of its text has a GUID and a name, which may be quoted. It may also be a spreadsheet's
/// table with a heading, of which the first two columns count. `#` starts a comment. Of two names
/// for one GUID the first counts, as in the C tools.
///
/// ```
/// use ib_mad::Guid;
/// use ib_mad::names::NameMap;
///
/// let map: NameMap = "0x10 \"rack #1\" # the top\n0x11,leaf2,,".parse()?;
/// assert_eq!([0x10, 0x11].map(|guid| map.get(Guid(guid))), [Some("rack #1"), Some("leaf2")]);
/// # Ok::<(), ib_mad::names::ParseMapError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(alias = "nn_map_t")]
pub struct NameMap(HashMap<Guid, String>);

/// A line of a node name map that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not a GUID and a \"name\": {problem}")]
#[non_exhaustive]
pub struct ParseMapError {
    /// Its number, from 1.
    pub line: usize,
    problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Problem {
    #[error(transparent)]
    Guid(#[from] ib_umad::ParseError),
    #[error("the name is missing")]
    NoName,
    #[error("the closing quote is missing")]
    OpenQuote,
    #[error("the name has bytes that are no UTF-8; save the file as UTF-8")]
    Encoding,
}

impl NameMap {
    /// The name of the node with this node GUID, if the map has one.
    pub fn get(&self, guid: Guid) -> Option<&str> {
        self.0.get(&guid).map(String::as_str)
    }

    /// What a node is called: its name in the map, or else its description with a space for each
    /// byte that cannot be printed. The C tools show this, even if it is empty.
    #[doc(alias = "remap_node_name")]
    pub fn name(&self, guid: Guid, description: &NodeDescription) -> Cow<'_, str> {
        self.get(guid).map_or_else(|| description.to_string().into(), Cow::from)
    }

    /// The [`name`](Self::name) of a node of a fabric.
    pub fn name_of(&self, node: Node<'_>) -> Cow<'_, str> {
        self.name(node.guid(), &node.description().copied().unwrap_or_default())
    }

    /// The [`name`](Self::name) of a node, or its GUID if that is blank: for a sentence or a label.
    pub fn label(&self, node: Node<'_>) -> Cow<'_, str> {
        match self.name_of(node) {
            name if name.trim().is_empty() => node.guid().to_string().into(),
            name => name,
        }
    }

    /// Every entry, in no order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Guid, &str)> {
        self.0.iter().map(|(guid, name)| (*guid, name.as_str()))
    }
}

impl AsRef<HashMap<Guid, String>> for NameMap {
    fn as_ref(&self) -> &HashMap<Guid, String> {
        &self.0
    }
}

impl From<HashMap<Guid, String>> for NameMap {
    fn from(names: HashMap<Guid, String>) -> Self {
        Self(names)
    }
}

impl From<NameMap> for HashMap<Guid, String> {
    fn from(map: NameMap) -> Self {
        map.0
    }
}

impl FromIterator<(Guid, String)> for NameMap {
    fn from_iter<I: IntoIterator<Item = (Guid, String)>>(entries: I) -> Self {
        let mut names = HashMap::new();
        for (guid, name) in entries {
            names.entry(guid).or_insert(name);
        }
        Self(names)
    }
}

impl FromStr for NameMap {
    type Err = ParseMapError;

    fn from_str(text: &str) -> Result<Self, ParseMapError> {
        let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')));
        let entries = lines.filter_map(|(line, text)| {
            entry(text).map_err(|problem| ParseMapError { line, problem }).transpose()
        });
        entries.collect()
    }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | ';' | '\u{feff}')
}

/// The entry on a line, unless that is blank, a comment or a heading.
fn entry(line: &str) -> Result<Option<(Guid, String)>, Problem> {
    let line = line.trim_matches(is_separator);
    let (first, rest) = match line.strip_prefix('"') {
        Some(quoted) => unquote(quoted)?,
        None => {
            let (first, rest) = line.split_at(line.find(is_separator).unwrap_or(line.len()));
            (first.into(), rest)
        }
    };
    if line.starts_with('"') && rest.is_empty() && !first.starts_with('"') {
        // A spreadsheet took a whole line of the classic form for one cell.
        return entry(first.trim_start_matches(|next| is_separator(next) || next == '"'));
    }
    let first = first.trim();
    if line.is_empty() || first.starts_with('#') || is_heading(line) {
        return Ok(None);
    }
    let (guid, name) = (first.parse()?, name(rest)?);
    match name.trim() {
        "" => Err(Problem::NoName),
        text if text.contains(char::REPLACEMENT_CHARACTER) => Err(Problem::Encoding),
        _ => Ok(Some((guid, name))),
    }
}

fn is_heading(line: &str) -> bool {
    let words = line.split(|character: char| !character.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).take(2).collect();
    let first_words = words.concat().to_ascii_lowercase();
    (first_words.starts_with("guid") || first_words.starts_with("nodeguid")) && !line.contains("0x")
}

/// The name in what follows a GUID.
fn name(rest: &str) -> Result<String, Problem> {
    let text = rest.trim_start_matches(is_separator);
    if let Some(quoted) = text.strip_prefix('"') {
        return Ok(unquote(quoted)?.0);
    }
    let gap = &rest[..rest.len() - text.len()];
    let end = match [',', ';', '\t'].into_iter().find(|&separator| gap.contains(separator)) {
        Some(separator @ (',' | ';')) => {
            // A spreadsheet does not quote `rack #1`.
            let cell = text.find(separator).unwrap_or(text.len());
            text[..cell].find("# ").unwrap_or(cell)
        }
        Some(tab) => text.find([tab, '#']).unwrap_or(text.len()),
        None => text.find('#').unwrap_or(text.len()),
    };
    Ok(text[..end].trim_end().into())
}

/// The text up to the closing quote, and what follows that. `""` stands for a quote.
fn unquote(mut rest: &str) -> Result<(String, &str), Problem> {
    let mut text = String::new();
    loop {
        let (part, after) = rest.split_once('"').ok_or(Problem::OpenQuote)?;
        text.push_str(part);
        match after.strip_prefix('"') {
            Some(more) => rest = more,
            None => return Ok((text, after)),
        }
        text.push('"');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_reads_the_same_however_it_was_saved() {
        for (text, name) in [
            ("# racks\r\n0x1\t\"rack #1 \" # top\r\n\r\n0x1 \"again\"", "rack #1 "),
            (" 0X1 core 2, left # bare", "core 2, left"),
            ("1,leaf1,,", "leaf1"),
            ("0x1 leaf1;;\r;;\r", "leaf1"),
            ("\u{feff}Node GUID;Name;Rack\n;;\n0x1;leaf 1, top;R7", "leaf 1, top"),
            ("\"guid\",\"name\"\n\"0x1\",\"19\"\" rack\",\"\"", "19\" rack"),
            ("\"# a, b\",,\n\"0x1 \"\"leaf1\"\"\",,", "leaf1"),
            (",0x1, rack #1 ,note", "rack #1"),
            ("0x1,leaf1 # a comment, too", "leaf1"),
            ("0x1\tleaf 1\tR7", "leaf 1"),
            ("# K\u{fffd}ln\n0x1 \"Köln\" # K\u{fffd}ln", "Köln"),
        ] {
            let map: NameMap = text.parse().unwrap();
            assert_eq!(map.iter().collect::<Vec<_>>(), [(Guid(1), name)], "{text}");
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        for (text, cause) in [
            ("\nOur switches", "line 2"),
            ("guid 0x1 leaf1", "line 1"),
            ("0x1", "name is missing"),
            ("0x1,,", "name is missing"),
            ("0x1 \"a", "quote"),
            ("0002c9 a", "0002c9"),
            ("7.8E+14,a", "7.8E+14"),
            ("0x1 K\u{fffd}ln", "UTF-8"),
        ] {
            let message = text.parse::<NameMap>().unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
