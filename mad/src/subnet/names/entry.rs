//! The ports at which named nodes can be reached.

use std::collections::{HashMap, HashSet};
use std::fmt;

use ib_umad::{Guid, Lid};

use super::{Index, Match, NameError, NameMap, Parts, Rule, stem};
use crate::subnet::fabric::{Fabric, Port};
use crate::wire::route::Route;
use crate::wire::sa::NodeRecord;
use crate::wire::smp::NodeDescription;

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
    /// The node's description.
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

impl From<NodeRecord> for Entry {
    fn from(record: NodeRecord) -> Self {
        let node = record.node_info();
        Self {
            node_guid: node.node_guid(),
            port_guid: node.port_guid(),
            port: if node.is_switch() { 0 } else { node.local_port_num() },
            lid: Some(record.lid()).filter(|lid| lid.is_unicast()),
            description: record.node_description(),
            route: None,
        }
    }
}

impl From<Port<'_>> for Entry {
    fn from(port: Port<'_>) -> Self {
        Self {
            node_guid: port.node().guid(),
            port_guid: port.guid(),
            port: port.number(),
            lid: port.lid(),
            description: port.node().description().copied().unwrap_or_default(),
            route: port.route(),
        }
    }
}

impl Index<Entry> {
    /// The ports that the SA has on record.
    pub fn of_records(records: impl IntoIterator<Item = NodeRecord>, map: &NameMap) -> Self {
        Self::of_entries(records.into_iter().map(Entry::from), map)
    }

    /// The ports of a fabric that have an address.
    pub fn of_ports(fabric: &Fabric, map: &NameMap) -> Self {
        Self::of_entries(fabric.end_ports().map(Entry::from), map)
    }

    /// The largest number of adapters on any host whose name differs from `host` only in its
    /// digits. If `host` shows fewer adapters, the rest may be down. This takes linear time.
    pub fn adapters_of_like_hosts(&self, host: &str) -> usize {
        let (wanted, mut adapters) = (stem(host), HashMap::<String, HashSet<Guid>>::new());
        for entry in self.keys() {
            if let Parts { host: Some(host), adapter: Some(_), .. } =
                Parts::of(&entry.description.text())
                && stem(host) == wanted
            {
                adapters.entry(host.into()).or_default().insert(entry.node_guid);
            }
        }
        adapters.values().map(HashSet::len).max().unwrap_or(0)
    }

    pub(crate) fn of_entries(entries: impl Iterator<Item = Entry>, map: &NameMap) -> Self {
        let item = |entry: Entry| {
            let (guid, description) = (entry.node_guid, entry.description.text().into_owned());
            (entry, guid, description)
        };
        Self::new(entries.map(item), map)
    }
}

impl<'a> Match<'a, Entry> {
    /// The ports, by number, of the one node that has the name. If several have it, the error is
    /// [`NameError::Ambiguous`].
    pub fn one(&self) -> Result<Vec<&'a Entry>, NameError> {
        one_node(self.name(), self.iter().collect())
    }

    /// The ports of the one node, host or switch that has the name: of all adapters of a host, and
    /// of all chips of a switch. Nodes that merely have the same description are
    /// [ambiguous](NameError::Ambiguous).
    pub fn machine(&self) -> Result<Vec<&'a Entry>, NameError> {
        let (name, mut nodes) = (stem(self.name()), HashMap::new());
        // Two adapters of one host never have the same description, so such nodes are namesakes.
        // A description that starts with another host name does not count: the map named that node.
        let is_repeated = |entry: &Entry| {
            let description = entry.description.text().into_owned();
            Parts::of(&description).host.is_some_and(|host| stem(host) == name)
                && *nodes.entry(description).or_insert(entry.node_guid) != entry.node_guid
        };
        match self.rule() {
            Rule::Map => Ok(self.iter().collect()),
            Rule::Host if !self.iter().any(is_repeated) => Ok(self.iter().collect()),
            _ => self.one(),
        }
    }
}

/// The ports that were found for a name, by number, if they are those of one node.
pub(crate) fn one_node<'a>(
    name: &str,
    mut ports: Vec<&'a Entry>,
) -> Result<Vec<&'a Entry>, NameError> {
    ports.sort_by_key(|entry| (entry.node_guid, entry.port, entry.lid));
    // Nodes that share a GUID show as one port number twice.
    let is_one = |a: &Entry, b: &Entry| a.node_guid == b.node_guid && a.port != b.port;
    match ports.windows(2).all(|pair| is_one(pair[0], pair[1])) {
        true => Ok(ports),
        false => Err(NameError::Ambiguous(name.into(), ports.into_iter().cloned().collect())),
    }
}
