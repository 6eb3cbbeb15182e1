//! Finding a node by its name.

use std::fmt;

use ib_umad::{Guid, Lid};

use crate::Route;
use crate::fabric::Fabric;
use crate::sa::NodeRecord;
use crate::smp::NodeDescription;
use crate::subnet::names::Parts;

/// An error names no more candidates than this.
const MAX_LISTED: usize = 100;

/// A port that has an address: port 0 of a switch, or any port of another node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its node's GUID.
    pub node_guid: Guid,
    /// Its own GUID.
    pub port_guid: Guid,
    /// Its number.
    pub port: u8,
    /// Its base LID, if it has one.
    pub lid: Option<Lid>,
    /// What its node calls itself.
    pub description: NodeDescription,
    /// The route by which discovery reached it, if that is how it was found.
    pub route: Option<Route>,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lid, self.route) {
            (None, Some(Route::Directed(path))) => write!(f, "directed route {path}, ")?,
            (None, _) => {}
            (Some(lid), _) => write!(f, "LID {lid}, ")?,
        }
        let Self { port_guid, port, description, .. } = self;
        write!(f, "port GUID {port_guid}, port {port} of \"{description}\"")
    }
}

/// Why a name is not that of one node.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    /// No node has this name.
    #[error("no node is named {0:?}")]
    Unknown(String),
    /// Several nodes have this name. These are their ports.
    #[error("several nodes are named {name:?}; give a LID or GUID instead:{list}", name = .0, list = list(.1))]
    Ambiguous(String, Vec<Entry>),
}

fn list(entries: &[Entry]) -> String {
    let listed = entries.iter().take(MAX_LISTED);
    let mut text: String = listed.map(|entry| format!("\n  {entry}")).collect();
    if entries.len() > MAX_LISTED {
        text += &format!("\n  and {} more", entries.len() - MAX_LISTED);
    }
    text
}

/// The names and addresses of a subnet's ports. Collect it from the SA's [`NodeRecord`]s, or make
/// it from a [`Fabric`].
///
/// ```no_run
/// use ib_mad::routing::Directory;
/// use ib_mad::sa::{NodeRecord, Query};
///
/// let records = ib_mad::Client::open(None, None)?.sa_table(&Query::<NodeRecord>::new())?;
/// let directory: Directory = records.iter().collect();
/// for port in directory.find("gpu04", |_| false)? {
///     println!("{port}");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Directory(Vec<Entry>);

impl Directory {
    /// The ports, by number, of the one node that has this name.
    ///
    /// A node has a name if that is its whole description, or if `is_alias` says so of its node
    /// GUID. Only if none has, a name may also be the host name at the start of a description, in
    /// either case and with or without its domain.
    pub fn find(
        &self,
        name: &str,
        is_alias: impl Fn(Guid) -> bool,
    ) -> Result<Vec<&Entry>, NameError> {
        let is_whole = |entry: &&Entry| {
            let text = entry.description.text();
            is_alias(entry.node_guid) || (text.trim() == name.trim() && !text.trim().is_empty())
        };
        let mut found: Vec<&Entry> = self.0.iter().filter(is_whole).collect();
        if found.is_empty() {
            found.extend(self.0.iter().filter(|entry| is_host(&entry.description.text(), name)));
        }
        found.sort_by_key(|entry| (entry.node_guid, entry.port, entry.lid));
        // Nodes that share a GUID show as one port number twice.
        let is_one = |a: &Entry, b: &Entry| a.node_guid == b.node_guid && a.port != b.port;
        match found.as_slice() {
            [] => Err(NameError::Unknown(name.into())),
            all if all.windows(2).all(|pair| is_one(pair[0], pair[1])) => Ok(found),
            _ => Err(NameError::Ambiguous(name.into(), found.into_iter().cloned().collect())),
        }
    }
}

fn is_host(description: &str, name: &str) -> bool {
    let fits = |form: &str| !name.is_empty() && form.eq_ignore_ascii_case(name);
    Parts::of(description)
        .host
        .is_some_and(|host| fits(host) || host.split('.').next().is_some_and(fits))
}

impl FromIterator<NodeRecord> for Directory {
    fn from_iter<I: IntoIterator<Item = NodeRecord>>(records: I) -> Self {
        let entry = |record: NodeRecord| {
            let node = record.node_info();
            Entry {
                node_guid: node.node_guid(),
                port_guid: node.port_guid(),
                port: if node.is_switch() { 0 } else { node.local_port_num() },
                lid: Some(record.lid()).filter(|lid| lid.is_unicast()),
                description: record.node_description(),
                route: None,
            }
        };
        Self(records.into_iter().map(entry).collect())
    }
}

impl From<&Fabric> for Directory {
    fn from(fabric: &Fabric) -> Self {
        let entries = fabric.end_ports().map(|port| Entry {
            node_guid: port.node().guid(),
            port_guid: port.guid(),
            port: port.number(),
            lid: port.lid(),
            description: port.node().description().copied().unwrap_or_default(),
            route: port.route(),
        });
        Self(entries.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lids(name: &str, alias: u64) -> Result<Vec<u16>, usize> {
        let nodes = [
            (1, 1, "gpu1 mlx5_0"),
            (2, 1, "gpu1 mlx5_1"),
            (3, 2, "gpu10.example.org mlx5_0"),
            (3, 1, "gpu10.example.org mlx5_0"),
            (4, 0, "MF0;leaf-3:MQM8700/U1"),
            (5, 0, "core"),
            (6, 1, "core HCA-1"),
            (7, 1, "twin"),
            (7, 1, "twin"),
            (8, 1, ""),
        ];
        let entries = (1..).zip(nodes).map(|(lid, (guid, port, text))| Entry {
            node_guid: Guid(guid),
            port_guid: Guid(guid),
            port,
            lid: Some(Lid(lid)),
            description: NodeDescription::new(text).unwrap(),
            route: None,
        });
        match Directory(entries.collect()).find(name, |guid| guid == Guid(alias)) {
            Ok(found) => Ok(found.iter().map(|entry| entry.lid.unwrap().0).collect()),
            Err(NameError::Ambiguous(_, candidates)) => Err(candidates.len()),
            Err(NameError::Unknown(_)) => Err(0),
        }
    }

    #[test]
    fn a_name_is_a_description_an_alias_or_a_host() {
        assert_eq!(lids("gpu1 mlx5_1", 0), Ok(vec![2]));
        assert_eq!(lids("gpu1", 2), Ok(vec![2]));
        assert_eq!(lids("GPU10", 0), Ok(vec![4, 3]));
        assert_eq!(lids("gpu10.example.org", 0), Ok(vec![4, 3]));
        assert_eq!(lids("leaf-3", 0), Ok(vec![5]));
        assert_eq!(lids("core", 0), Ok(vec![6]));
    }

    #[test]
    fn a_name_of_no_node_or_of_several_is_refused() {
        for name in ["gpu", "mlx5_0", "", " ", "MF0"] {
            assert_eq!(lids(name, 0), Err(0), "{name}");
        }
        assert_eq!(lids("gpu1", 0), Err(2));
        assert_eq!(lids("twin", 0), Err(2));
        assert_eq!(lids("core", 1), Err(2));
    }
}
