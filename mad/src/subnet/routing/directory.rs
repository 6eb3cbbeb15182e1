//! Finding a node by its name.

use ib_umad::Guid;

use crate::fabric::Fabric;
use crate::sa::NodeRecord;
pub use crate::subnet::names::{Entry, NameError};
use crate::subnet::names::{Index, NameMap, Rule, one_node};

/// The names and addresses of a subnet's ports. Collect it from the SA's [`NodeRecord`]s, or make
/// it from a [`Fabric`]. It is an [`Index`] without a node name map.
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
pub struct Directory(Index<Entry>);

impl Directory {
    /// The ports, by number, of the one node that has this name, by the rules of
    /// [`Index::resolve`]. A node also has it if `is_alias` says so of its node GUID.
    pub fn find(
        &self,
        name: &str,
        is_alias: impl Fn(Guid) -> bool,
    ) -> Result<Vec<&Entry>, NameError> {
        let found = self.0.resolve(name);
        let mut ports: Vec<_> = self.0.keys().filter(|entry| is_alias(entry.node_guid)).collect();
        if ports.is_empty() {
            return found?.one();
        }
        let described = found.iter().filter(|found| found.rule() == Rule::Description);
        ports.extend(described.flat_map(|found| found.iter()).filter(|entry| {
            !is_alias(entry.node_guid) && entry.description.text().trim() == name.trim()
        }));
        one_node(name, ports)
    }
}

impl FromIterator<NodeRecord> for Directory {
    fn from_iter<I: IntoIterator<Item = NodeRecord>>(records: I) -> Self {
        Self(Index::of_records(records, &NameMap::default()))
    }
}

impl From<&Fabric> for Directory {
    fn from(fabric: &Fabric) -> Self {
        Self(Index::of_ports(fabric, &NameMap::default()))
    }
}

#[cfg(test)]
mod tests {
    use ib_umad::Lid;

    use super::*;
    use crate::smp::NodeDescription;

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
        let directory = Directory(Index::of_entries(entries, &NameMap::default()));
        match directory.find(name, |guid| guid == Guid(alias)) {
            Ok(found) => Ok(found.iter().map(|entry| entry.lid.unwrap().0).collect()),
            Err(NameError::Ambiguous(_, candidates)) => Err(candidates.len()),
            Err(_) => Err(0),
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
