//! The sections of the file: `START_NAME`, a line of headings, rows, and `END_NAME`.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};

use csv::{ReaderBuilder, StringRecord, Trim};

use crate::analysis::import::Error;

/// The limit on the file's size. It can be high, since most of a large file is in sections that are
/// skipped and take no memory.
const MAX_BYTES: u64 = 1 << 30;
const MAX_KEPT_BYTES: usize = 256 << 20;
const MAX_LINE: usize = 1 << 20;

/// The text of the sections that were asked for, by name.
pub(super) struct Sections(HashMap<&'static str, Section>);

struct Section {
    /// The number of its `START_` line.
    line: usize,
    text: String,
}

/// The name on a line such as `START_NODES`. A spreadsheet may have added commas.
pub(super) fn marker<'l>(line: &'l str, prefix: &str) -> Option<&'l str> {
    let line = line.trim_matches(|next: char| next.is_whitespace() || ",\u{feff}".contains(next));
    let (start, name) = line.split_at_checked(prefix.len())?;
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (start.eq_ignore_ascii_case(prefix) && is_name && !name.is_empty()).then_some(name)
}

impl Sections {
    pub(super) fn read(file: &mut dyn Read, wanted: &[&'static str]) -> Result<Self, Error> {
        let mut file = BufReader::new(file.take(MAX_BYTES + 1));
        let (mut sections, mut bytes, mut kept) = (HashMap::new(), Vec::new(), 0);
        let mut open: Option<(&'static str, Section)> = None;
        for line in 1.. {
            bytes.clear();
            let length = read_line(&mut file, &mut bytes)?;
            if file.get_ref().limit() == 0 || kept > MAX_KEPT_BYTES {
                return Err(Error::unfit(format!(
                    "it is larger than the limit of {} MiB, or of {} MiB in the sections that are read",
                    MAX_BYTES >> 20,
                    MAX_KEPT_BYTES >> 20
                )));
            } else if length > MAX_LINE {
                return Err(Error::Line(line, "it is longer than 1 MiB".into()));
            } else if length == 0 {
                break;
            }
            let text = String::from_utf8_lossy(&bytes);
            let (start, end) = (marker(&text, "START_"), marker(&text, "END_"));
            match &mut open {
                Some(_) if start.is_some() => break,
                Some(_) if end.is_some() => sections.extend(open.take()),
                Some((_, section)) => {
                    kept += text.len();
                    section.text += &text;
                }
                None => {
                    let is_it =
                        |name: &&&str| start.is_some_and(|own| own.eq_ignore_ascii_case(name));
                    open = wanted
                        .iter()
                        .find(is_it)
                        .map(|&name| (name, Section { line, text: String::new() }));
                    if let Some((name, _)) =
                        open.as_ref().filter(|(name, _)| sections.contains_key(name))
                    {
                        return Err(Error::Line(
                            line,
                            format!("a second section {name} begins; are two files joined?"),
                        ));
                    }
                }
            }
        }
        match open {
            Some((name, section)) => Err(Error::Line(
                section.line,
                format!("the section {name} has no end; the file seems cut short"),
            )),
            None => Ok(Self(sections)),
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Calls `visit` for each row of a section, if the file has that section. An error from `visit`
    /// stops the reading.
    pub(super) fn each(
        &self,
        name: &str,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), String>,
    ) -> Result<(), Error> {
        let Some(section) = self.0.get(name) else {
            return Ok(());
        };
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).trim(Trim::All);
        let mut reader = builder.from_reader(section.text.as_bytes());
        let (mut columns, mut cells) = (HashMap::new(), StringRecord::new());
        let error = |line, reason| Error::Line(line, format!("in the section {name}, {reason}"));
        while reader
            .read_record(&mut cells)
            .map_err(|cause| error(section.line, cause.to_string()))?
        {
            // The reader has passed the line's end by now.
            let line = section.line + reader.position().line() as usize - 1;
            if cells.iter().all(str::is_empty) {
                continue;
            } else if columns.is_empty() {
                columns.extend(cells.iter().map(key).zip(0..).filter(|(key, _)| !key.is_empty()));
            } else {
                visit(&Row { columns: &columns, cells: &cells })
                    .map_err(|reason| error(line, reason))?;
            }
        }
        Ok(())
    }
}

/// Reads a line that ends in LF, CRLF or CR, and gives it an LF. It stops past [`MAX_LINE`].
fn read_line(file: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    while line.len() <= MAX_LINE {
        let buffer = file.fill_buf()?;
        let length = buffer.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(buffer.len());
        let end = buffer.get(length).copied();
        line.extend(&buffer[..length]);
        file.consume(length + usize::from(end.is_some()));
        if end == Some(b'\r') && file.fill_buf()?.starts_with(b"\n") {
            file.consume(1);
        }
        line.extend(end.map(|_| b'\n'));
        if end.is_some() || length == 0 {
            break;
        }
    }
    Ok(line.len())
}

/// Headings are compared in any letter case, and `PortNumber` is `PortNum`.
fn key(heading: &str) -> String {
    heading.to_ascii_lowercase().replace("portnumber", "portnum")
}

pub(super) struct Row<'r> {
    columns: &'r HashMap<String, usize>,
    cells: &'r StringRecord,
}

impl Row<'_> {
    /// The cell under a heading, unless it says that there is no value.
    pub(super) fn text(&self, heading: &str) -> Option<&str> {
        let cell = self.cells.get(*self.columns.get(&heading.to_ascii_lowercase())?)?;
        let is_absent =
            ["", "N/A", "NA", "ERR", "-1"].iter().any(|own| cell.eq_ignore_ascii_case(own));
        (!is_absent).then_some(cell)
    }

    /// Parses a cell as a number. The error never shows the cell, since in a row whose cells have
    /// shifted it may be an M_Key.
    pub(super) fn number<T: TryFrom<u64>>(&self, heading: &str) -> Result<Option<T>, String> {
        let parse = |cell: &str| match cell.strip_prefix("0x").or(cell.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => cell.parse().ok(),
        };
        let number = |cell| parse(cell).and_then(|number| number.try_into().ok());
        let bad = || format!("{heading} is not a number of the right size");
        self.text(heading).map(|cell| number(cell).ok_or_else(bad)).transpose()
    }

    pub(super) fn needed<T: TryFrom<u64>>(&self, heading: &str) -> Result<T, String> {
        self.number(heading)?.ok_or_else(|| {
            match self.columns.contains_key(&heading.to_ascii_lowercase()) {
                true => format!("{heading} has no value"),
                false => format!("the column {heading} is missing"),
            }
        })
    }

    /// Fails if the row has lost or gained a cell, so that the others are under the wrong headings.
    pub(super) fn check_length(&self) -> Result<(), String> {
        let columns = self.columns.values().max().map_or(0, |last| last + 1);
        let is_whole =
            self.cells.len() >= columns && self.cells.iter().skip(columns).all(str::is_empty);
        is_whole.then_some(()).ok_or_else(|| {
            format!("the row has {} cells under {columns} headings", self.cells.len())
        })
    }
}
