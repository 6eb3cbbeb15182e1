//! Which nodes a name means.

use std::collections::{HashMap, HashSet};

use ib_umad::Guid;

use super::{NameError, NameMap, Parts, fold, without_domain};
use crate::subnet::fabric::{Fabric, NodeId};

/// The rule by which a name was resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// It is a name in the node name map.
    Map,
    /// It is a whole description.
    Description,
    /// It is a host's or a managed switch's name, which stands for all its adapters or chips.
    Host,
}

/// An index of nodes or ports by name. It is built in linear time, and a lookup takes constant
/// time. `K` is the key that a lookup returns for each node or port.
#[derive(Clone, Debug)]
pub struct Index<K> {
    keys: Vec<K>,
    /// Whole names as they are written.
    exact: WholeNames,
    /// Whole names in [`fold`]ed form.
    folded: WholeNames,
    /// Folded whole names that have a domain, without it.
    short: WholeNames,
    /// Folded host names, with and without their domain.
    hosts: Table,
    /// Folded host names that have no domain.
    bare_hosts: Table,
}

/// Whole names in one spelling: those from the map, and the nodes' own descriptions.
#[derive(Clone, Debug, Default)]
struct WholeNames {
    mapped: Table,
    described: Table,
}

type Table = HashMap<String, Group>;

/// The nodes that share one name.
#[derive(Clone, Debug, Default)]
struct Group {
    /// Positions in `Index::keys`, rising.
    present: Vec<usize>,
    /// Nodes of the map that are not in the index, rising.
    absent: Vec<Guid>,
}

/// A member of a [`Group`].
#[derive(Clone, Copy)]
enum Member {
    Present(usize),
    Absent(Guid),
}

/// The nodes or ports that a name matches. There is always at least one.
#[derive(Clone, Debug)]
pub struct Match<'a, K> {
    name: String,
    rule: Rule,
    keys: &'a [K],
    group: &'a Group,
}

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self::new(std::iter::empty::<(K, Guid, &str)>(), &NameMap::default())
    }
}

impl Index<NodeId> {
    /// The nodes of a fabric.
    pub fn of_nodes(fabric: &Fabric, map: &NameMap) -> Self {
        let items = fabric.nodes().map(|node| {
            let description = node.description().map(|description| description.text());
            (node.id(), node.guid(), description.unwrap_or_default())
        });
        Self::new(items, map)
    }
}

impl<K> Index<K> {
    /// Indexes any list of keys, each with its node's GUID and description.
    pub fn new<D: AsRef<str>>(
        items: impl IntoIterator<Item = (K, Guid, D)>,
        map: &NameMap,
    ) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        let mut index = Self {
            keys: Vec::with_capacity(items.len()),
            exact: WholeNames::default(),
            folded: WholeNames::default(),
            short: WholeNames::default(),
            hosts: Table::new(),
            bare_hosts: Table::new(),
        };
        let present: HashSet<Guid> = items.iter().map(|&(_, guid, _)| guid).collect();
        let mut absent: Vec<_> = map.iter().filter(|(guid, _)| !present.contains(guid)).collect();
        absent.sort_unstable();
        for (guid, name) in absent {
            index.add_mapped(name, Member::Absent(guid));
        }
        for (position, (_, guid, _)) in items.iter().enumerate() {
            if let Some(name) = map.get(*guid) {
                index.add_mapped(name, Member::Present(position));
            }
        }
        for (position, (key, guid, description)) in items.into_iter().enumerate() {
            index.add_described(description.as_ref(), position, map.get(guid).is_some());
            index.keys.push(key);
        }
        // These tables were filled in two passes, so their groups are out of order.
        let tables = [&mut index.exact, &mut index.folded, &mut index.short];
        let tables = tables.map(|whole| &mut whole.mapped).into_iter();
        for table in tables.chain([&mut index.hosts, &mut index.bare_hosts]) {
            for group in table.values_mut() {
                group.present.sort_unstable();
                group.present.dedup();
            }
        }
        index
    }

    /// Finds everything that a name matches. The first of these rules that matches anything is
    /// used:
    ///
    /// 1. A name in the map, or else a whole description, as it is written.
    /// 2. The same in any letter case and spacing; then with the node's domain left out.
    /// 3. The host name at the start of a description, in any letter case, with or without its
    ///    domain. That of `MF0;leaf1:MQM8700/U1` is `leaf1`.
    /// 4. Rules 2 and 3 without the name's own domain, for nodes that give none.
    ///
    /// If a node of the name map is absent, its name never matches another node in its place. If
    /// the node is present, its name also matches unmapped nodes that have that name as their
    /// description.
    pub fn resolve(&self, name: &str) -> Result<Match<'_, K>, NameError> {
        let folded = fold(name);
        let by_host = |group| (Rule::Host, group);
        let found = (self.exact.find(name.trim()))
            .or_else(|| self.folded.find(&folded))
            .or_else(|| self.short.find(&folded))
            .or_else(|| self.hosts.get(&folded).map(by_host))
            .or_else(|| {
                let short = without_domain(&folded)?;
                self.folded.find(&short).or_else(|| self.bare_hosts.get(&short).map(by_host))
            });
        let (rule, group) = found.ok_or_else(|| NameError::Unknown(name.into()))?;
        match (&group.present[..], &group.absent[..]) {
            ([], &[guid, ..]) => Err(NameError::Absent(name.into(), guid)),
            _ => Ok(Match { name: name.into(), rule, keys: &self.keys, group }),
        }
    }

    /// Every key, in the order in which they were given.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &K> {
        self.keys.iter()
    }

    fn add_mapped(&mut self, name: &str, member: Member) {
        let folded = fold(name);
        add(&mut self.exact.mapped, name.trim().into(), member);
        if let Some(short) = without_domain(&folded) {
            add(&mut self.short.mapped, short, member);
        }
        add(&mut self.folded.mapped, folded, member);
        // `gpu1 mlx5_0` starts with a host name, but `rack 1 top` does not.
        let parts = Parts::of(name);
        if parts.adapter.is_some() || parts.model.is_some() {
            self.add_host(parts, member);
        }
    }

    fn add_described(&mut self, description: &str, position: usize, is_mapped: bool) {
        let folded = fold(description);
        self.exact.add_described(description.trim().into(), position, is_mapped);
        if let Some(short) = without_domain(&folded) {
            self.short.add_described(short, position, is_mapped);
        }
        self.folded.add_described(folded, position, is_mapped);
        if !description.is_ascii() {
            // The tools print a space for each such byte, and users type what they see.
            let printed = description.replace(|character: char| !character.is_ascii(), " ");
            self.short.add_described(fold(&printed), position, is_mapped);
        }
        self.add_host(Parts::of(description), Member::Present(position));
    }

    fn add_host(&mut self, parts: Parts<'_>, member: Member) {
        let host = fold(parts.host.unwrap_or_default());
        match without_domain(&host) {
            Some(short) => add(&mut self.hosts, short, member),
            None => add(&mut self.bare_hosts, host.clone(), member),
        }
        add(&mut self.hosts, host, member);
    }
}

impl WholeNames {
    fn find(&self, name: &str) -> Option<(Rule, &Group)> {
        let mapped = self.mapped.get(name).map(|group| (Rule::Map, group));
        mapped.or_else(|| Some((Rule::Description, self.described.get(name)?)))
    }

    /// Adds a description, after all names of the map are in. Where the map has the same name, the
    /// node joins that group only if it is shown by this name, and the mapped node is present.
    fn add_described(&mut self, name: String, position: usize, is_mapped: bool) {
        match self.mapped.get_mut(&name) {
            Some(group) if !is_mapped && !group.present.is_empty() => group.present.push(position),
            Some(_) => {}
            None => add(&mut self.described, name, Member::Present(position)),
        }
    }
}

fn add(table: &mut Table, name: String, member: Member) {
    if name.is_empty() {
        return;
    }
    let group = table.entry(name).or_default();
    match member {
        Member::Present(position) => group.present.push(position),
        Member::Absent(guid) => group.absent.push(guid),
    }
}

impl<'a, K> Match<'a, K> {
    /// The name as it was asked for.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rule that found it.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The keys, in the order in which the index got them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a K> + Clone + use<'a, K> {
        let keys = self.keys;
        self.group.present.iter().map(move |&position| &keys[position])
    }

    /// The nodes that have this name in the map too, but are not in the index.
    pub fn absent(&self) -> &'a [Guid] {
        &self.group.absent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODES: [&str; 14] = [
        "gpu1 mlx5_0",
        "gpu1 mlx5_1",
        "gpu10.example.org mlx5_0",
        "MF0;leaf-3.example.org:MQM8700/U1",
        "core",
        "core HCA-1",
        "Twin",
        "twin",
        "",
        "4036-gpu  mlx5_0",
        "köln\u{1b}7 top",
        "leaf2",
        "MT4123 ConnectX6   Mellanox Technologies",
        "MT4123 ConnectX6   Mellanox Technologies",
    ];

    /// The rule and the positions in `NODES`. A node's GUID is its position plus 100.
    fn resolve(name: &str, map: &str) -> Result<(Rule, Vec<u64>), NameError> {
        let items = (0..).zip(NODES).map(|(key, text)| (key, Guid(key + 100), text));
        let index = Index::new(items, &map.parse().unwrap());
        index.resolve(name).map(|found| (found.rule(), found.iter().copied().collect()))
    }

    #[test]
    fn descriptions_come_before_host_names() {
        for (name, rule, keys) in [
            ("gpu1 mlx5_1", Rule::Description, &[1][..]),
            (" GPU1   MLX5_1", Rule::Description, &[1]),
            ("gpu1.lab mlx5_1", Rule::Description, &[1]),
            ("gpu10 mlx5_0", Rule::Description, &[2]),
            ("core", Rule::Description, &[4]),
            ("Twin", Rule::Description, &[6]),
            ("TWIN", Rule::Description, &[6, 7]),
            ("k  ln 7 top", Rule::Description, &[10]),
            ("KÖLN 7 top", Rule::Description, &[10]),
            ("gpu1", Rule::Host, &[0, 1]),
            ("gpu1.lab", Rule::Host, &[0, 1]),
            ("GPU10", Rule::Host, &[2]),
            ("gpu10.Example.org", Rule::Host, &[2]),
            ("leaf-3", Rule::Host, &[3]),
            ("4036-gpu", Rule::Host, &[9]),
        ] {
            assert_eq!(resolve(name, ""), Ok((rule, keys.into())), "{name}");
        }
        for name in ["gpu", "mlx5_0", "", " ", ".", "MF0", "gpu10.other.org", "leaf2.1", "gpu01"] {
            assert_eq!(resolve(name, ""), Err(NameError::Unknown(name.into())));
        }
    }

    #[test]
    fn the_map_comes_first() {
        assert_eq!(resolve("gpu1", "101 gpu1"), Ok((Rule::Map, vec![1])));
        assert_eq!(resolve("Top", "104 top.lab"), Ok((Rule::Map, vec![4])));
        assert_eq!(resolve("core", "104 top"), Ok((Rule::Description, vec![4])));
        assert_eq!(resolve("core", "104 leaf2\n111 core"), Ok((Rule::Map, vec![11])));
        // Both nodes are shown as `core`.
        assert_eq!(resolve("core", "111 core"), Ok((Rule::Map, vec![4, 11])));
        assert_eq!(resolve("n7", "113 n7 HCA-1\n112 n7 HCA-2"), Ok((Rule::Host, vec![12, 13])));
        assert_eq!(resolve("gpu1", "101 gpu1 HCA-2"), Ok((Rule::Host, vec![0, 1])));
        assert!(resolve("rack", "104 rack 1 top").is_err());
    }

    #[test]
    fn the_name_of_an_absent_node_never_means_its_namesake() {
        for name in ["leaf2", "LEAF2", "leaf2.lab", "gpu1"] {
            let absent = Guid(if name == "gpu1" { 8 } else { 7 });
            assert_eq!(
                resolve(name, "7 leaf2\n8 gpu1"),
                Err(NameError::Absent(name.into(), absent))
            );
        }
        let index = Index::new([((), Guid(1), "")], &"1 gpu1\n2 gpu1".parse().unwrap());
        assert_eq!(index.resolve("gpu1").unwrap().absent(), [Guid(2)]);
    }
}
