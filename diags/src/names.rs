//! The node name map: a site's own names for node GUIDs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ib_mad::smp::NodeDescription;
use ib_umad::Guid;

use crate::output::Stderr;
use crate::{cli, text};

const DEFAULT_PATH: &str = "/etc/rdma/ib-node-name-map";
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Names(HashMap<Guid, String>);

impl Names {
    /// Reads the map that the user names, or else the system's. A fault in the system's is only
    /// mentioned: it must not keep anyone from looking at a broken fabric.
    pub(crate) fn load(path: Option<&Path>, err: &Stderr) -> Result<Self> {
        let default = Path::new(DEFAULT_PATH);
        match path {
            Some(path) => Self::read(path),
            None if default.exists() => Ok(Self::read(default).unwrap_or_else(|error| {
                err.say(format_args!("going on without names: {error:#}"));
                Self::default()
            })),
            None => Ok(Self::default()),
        }
    }

    fn read(path: &Path) -> Result<Self> {
        let text = text::read(path, "node name map", MAX_BYTES)?;
        Self::parse(&text).with_context(|| format!("node name map {}", path.display()))
    }

    /// Of two names for one GUID the first counts, as in the C tools.
    fn parse(text: &str) -> Result<Self> {
        let mut names = HashMap::new();
        for (number, line) in text::lines(text) {
            let (guid, name) = entry(line)
                .with_context(|| format!("line {number} is not a GUID and a \"name\""))?;
            names.entry(guid).or_insert_with(|| text::plain(name));
        }
        Ok(Self(names))
    }

    /// The name of the node with this node GUID, if the map has one.
    pub(crate) fn get(&self, guid: Guid) -> Option<&str> {
        self.0.get(&guid).map(String::as_str)
    }

    /// What to call a node: its name in the map, or else its description. Safe for a terminal.
    pub(crate) fn name(&self, guid: Guid, description: &NodeDescription) -> Cow<'_, str> {
        self.get(guid).map_or_else(|| description.to_string().into(), Cow::from)
    }

    /// Every entry, in no order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Guid, &str)> {
        self.0.iter().map(|(guid, name)| (*guid, name.as_str()))
    }
}

fn entry(line: &str) -> Result<(Guid, &str)> {
    let is_separator = |c: char| c.is_whitespace() || c == ',' || c == ';';
    let (guid, rest) = line.split_once(is_separator).unwrap_or((line, ""));
    let guid = Guid(cli::number(guid)?);
    let rest = rest.trim_start_matches(is_separator);
    let name = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').context("the closing quote is missing")?.0,
        None => rest.split('#').next().unwrap_or_default().trim_end(),
    };
    ensure!(!name.is_empty(), "the name is missing");
    Ok((guid, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_be_quoted_bare_or_followed_by_comments() {
        let text = "# racks\r\n0x1\t\"rack #1 \" # top\r\n\r\n 0X2 core 2 # bare\n3,\"a\x1b[2J\"\n0x1 \"again\"";
        let names = Names::parse(text).unwrap();
        let found = [1, 2, 3, 4].map(|guid| names.get(Guid(guid)));
        assert_eq!(found, [Some("rack #1 "), Some("core 2"), Some("a [2J"), None]);
    }

    #[test]
    fn a_bad_line_is_named() {
        for (text, cause) in [
            ("\nGUID name", "line 2"),
            ("0x1", "name is missing"),
            ("0x1 \"a", "quote"),
            ("0002c9 a", "0002c9"),
        ] {
            let message = format!("{:#}", Names::parse(text).unwrap_err());
            assert!(message.contains(cause), "{message}");
        }
    }
}
