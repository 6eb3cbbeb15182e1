//! Reading a node name map, in the classic form or as a spreadsheet saves it.

use std::io::Read;
use std::str::FromStr;

use ib_umad::Guid;

use super::NameMap;
use crate::wire::text::lines;

/// No more columns than this are looked at.
const MAX_COLUMNS: usize = 256;

/// The headings that mark a column of names, in groups from the most to the least specific.
const NAME_HEADINGS: [&[&str]; 3] = [
    &["name", "nodename"],
    &["hostname", "switchname", "devicename"],
    &["node", "host", "switch", "device", "alias", "label", "description", "nodedescription"],
];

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
    #[error("it is unclear which column has the names; give it the heading Name")]
    NoNameColumn,
    #[error("the closing quote is missing")]
    OpenQuote,
    #[error("the name is not valid UTF-8; save the file as UTF-8")]
    Encoding,
}

impl FromStr for NameMap {
    type Err = ParseMapError;

    fn from_str(text: &str) -> Result<Self, ParseMapError> {
        let heading = Heading::find(text);
        let entries = lines(text).filter_map(|(line, text)| {
            let entry = match &heading {
                None => entry(text),
                Some(heading) => heading.entry(line, text),
            };
            entry.map_err(|problem| ParseMapError { line, problem }).transpose()
        });
        entries.collect()
    }
}

/// The line that names a table's columns.
struct Heading<'a> {
    line: usize,
    text: &'a str,
    columns: Result<Columns, Problem>,
}

impl<'a> Heading<'a> {
    /// Looks for a heading line above the first GUID.
    fn find(file: &'a str) -> Option<Self> {
        let has_guid = |text: &str| text.contains("0x") || text.contains("0X");
        let mut head = lines(file).take_while(|(_, text)| !has_guid(text) || is_comment(text));
        head.find_map(|(line, text)| Some(Self { line, text, columns: Columns::of(text)? }))
    }

    /// The entry on any line of its file.
    fn entry(&self, line: usize, text: &str) -> Result<Option<(Guid, String)>, Problem> {
        if line < self.line {
            // Above the heading, a line that is not an entry is a title.
            return entry(text).or(Ok(None));
        }
        let columns = self.columns.clone()?;
        if text == self.text { Ok(None) } else { columns.entry(text) }
    }
}

/// Where a table has the GUIDs and the names.
#[derive(Clone, Copy)]
struct Columns {
    separator: char,
    guid: usize,
    name: usize,
}

impl Columns {
    /// `None` unless the line is a heading.
    fn of(line: &str) -> Option<Result<Self, Problem>> {
        let mut separators = [',', ';', '\t'].into_iter().filter(|_| !is_comment(line));
        separators.find_map(|separator| {
            let letters = |cell: &String| cell.replace(|next: char| !next.is_alphabetic(), "");
            let cells = cells(line, separator).ok().filter(|cells| cells.len() > 1)?;
            let words: Vec<_> = cells.iter().map(|cell| letters(cell).to_lowercase()).collect();
            let guid = words.iter().position(|word| word == "guid" || word == "nodeguid")?;
            let name = name_column(&words).ok_or(Problem::NoNameColumn);
            Some(name.map(|name| Self { separator, guid, name }))
        })
    }

    fn entry(self, line: &str) -> Result<Option<(Guid, String)>, Problem> {
        if is_comment(line) || line.trim_matches(is_separator).is_empty() {
            return Ok(None);
        }
        let cells = cells(line, self.separator)?;
        let cell = |at: usize| cells.get(at).map_or("", String::as_str);
        checked(cell(self.guid), cell(self.name).into())
    }
}

/// The index of the name column. The first group of headings that matches must match only once.
fn name_column(headings: &[String]) -> Option<usize> {
    let columns = |words: &[&str]| -> Vec<usize> {
        (0..headings.len()).filter(|&at| words.contains(&headings[at].as_str())).collect()
    };
    let found = NAME_HEADINGS.into_iter().map(columns).find(|found| !found.is_empty())?;
    (found.len() == 1).then(|| found[0])
}

/// The cells of one line of a table.
fn cells(line: &str, separator: char) -> Result<Vec<String>, Problem> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).delimiter(separator as u8).buffer_capacity(256);
    // The line's end is a part of the last cell only if that cell's quote is still open.
    let mut reader = builder.from_reader(line.trim_start_matches(' ').as_bytes().chain(&b"\n"[..]));
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    if record.as_slice().contains('\n') {
        return Err(Problem::OpenQuote);
    }
    // After a space, the reader leaves a cell's quotes on.
    let bare = |cell: &str| {
        let quoted = cell
            .strip_prefix(' ')
            .and_then(|cell| cell.trim().strip_prefix('"')?.strip_suffix('"'));
        quoted.unwrap_or(cell.trim()).to_owned()
    };
    Ok(record.iter().take(MAX_COLUMNS).map(bare).collect())
}

fn is_comment(line: &str) -> bool {
    line.trim_start_matches(|next| is_separator(next) || next == '"').starts_with('#')
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | ';' | '\u{feff}')
}

/// The entry on a line without a heading, unless that is blank or a comment.
fn entry(line: &str) -> Result<Option<(Guid, String)>, Problem> {
    let line = line.trim_matches(is_separator);
    if line.is_empty() || is_comment(line) {
        return Ok(None);
    }
    let (guid, rest) = line.split_at(line.find(is_separator).unwrap_or(line.len()));
    let text = rest.trim_start_matches(is_separator);
    let gap = &rest[..rest.len() - text.len()];
    let separator = [',', ';', '\t'].into_iter().find(|&separator| gap.contains(separator));
    match (separator, guid.strip_prefix('"')) {
        // A spreadsheet saved a whole line of the classic form as one quoted cell.
        (_, Some(start)) if !start.ends_with('"') || text.is_empty() => {
            entry(cells(line, ',')?[0].trim_start_matches(|next| is_separator(next) || next == '"'))
        }
        (Some(separator @ (',' | ';')), _) => {
            let name = cells(text, separator)?.into_iter().next().unwrap_or_default();
            // A spreadsheet does not quote `rack #1`, so only `# ` starts a comment.
            let end = name.find("# ").filter(|_| !text.starts_with('"')).unwrap_or(name.len());
            checked(guid.trim_matches('"'), name[..end].trim_end().into())
        }
        _ => checked(guid.trim_matches('"'), classic_name(text, separator)?.into()),
    }
}

fn checked(guid: &str, name: String) -> Result<Option<(Guid, String)>, Problem> {
    let guid = guid.trim().parse()?;
    match name.trim() {
        "" => Err(Problem::NoName),
        text if text.contains(char::REPLACEMENT_CHARACTER) => Err(Problem::Encoding),
        _ => Ok(Some((guid, name))),
    }
}

/// A name in quotes, or else up to a comment, or up to the next tab if tabs separate.
fn classic_name(text: &str, tab: Option<char>) -> Result<&str, Problem> {
    match text.strip_prefix('"') {
        Some(quoted) => Ok(quoted.split_once('"').ok_or(Problem::OpenQuote)?.0),
        None => Ok(text.split(['#', tab.unwrap_or('#')]).next().unwrap_or_default().trim_end()),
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
            ("sep=;\nOur switches;\nName;Rack;Node GUID\n# old\nleaf #1;R7;0x1", "leaf #1"),
            ("GUID\tRack\tHost name\n0x1\t\tn1\n\u{feff}GUID\tRack\tHost name", "n1"),
            ("guid,label\n0x1,leaf1,", "leaf1"),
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
            ("guid,name,rack\n0x1,,R7", "name is missing"),
            ("guid,host,label\n0x1,n1,leaf1", "which column"),
            ("guid,rack\n0x1,R7", "which column"),
            ("guid,rack name,tag\n0x1,R7,leaf1", "which column"),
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
