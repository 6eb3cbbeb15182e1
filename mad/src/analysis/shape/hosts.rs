//! Which host each adapter is in. Nothing else in the project decides that.

use std::collections::{HashMap, HashSet};

use super::carries_data;
use crate::analysis::grouping::commonest;
use crate::subnet::fabric::{Fabric, Node};
use crate::subnet::names::{HostList, NameMap, Parts, fold, is_name, without_domain};
use crate::wire::smp::NodeType;

/// The most adapters that one machine can have. If more adapters have the same host name, several
/// machines share that name.
pub(crate) const MAX_ADAPTERS: usize = 64;

/// A machine with its adapters.
///
/// Adapters belong together if they are called `gpu01 mlx5_0`, `gpu01 mlx5_1` and so on, in any
/// letter case and with or without a domain. An adapter that gives no host name is a host of its
/// own. So is each adapter whose host name cannot be one machine's: `localhost`, or a name with two
/// adapters that are called the same.
#[derive(Clone, Debug)]
pub struct Host<'a> {
    name: Option<String>,
    adapters: Vec<Node<'a>>,
}

impl<'a> Host<'a> {
    /// What a job scheduler calls it: its name without the domain. The name can stand in a
    /// [`HostList`], so it is safe to pass to a command.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Its adapters on this fabric, in the order of the nodes. There is at least one.
    pub fn adapters(&self) -> &[Node<'a>] {
        &self.adapters
    }
}

/// What an adapter's names say about it.
#[derive(Clone, Copy)]
pub(crate) struct Identity<'n> {
    /// The host's name as it is written, perhaps with a domain.
    pub(crate) host: &'n str,
    /// The adapter's name within the host, such as `mlx5_3`.
    pub(crate) adapter: Option<&'n str>,
}

impl<'n> Identity<'n> {
    /// Finds an adapter's host in its name from the name map, or in its description. A name of the
    /// form `gpu01 mlx5_3` is preferred. Next comes a single word, or a mapped name that adds a
    /// remark to the host name, such as `gpu01 ConnectX6` or `login (rack 4)`.
    pub(crate) fn of(mapped: Option<&'n str>, description: &'n str) -> Option<Self> {
        let with_adapter = |name: &'n str| {
            let Parts { host, adapter, .. } = Parts::of(name);
            Some(Self { host: host?, adapter: Some(adapter?) })
        };
        let first_word = |name: &'n str, allows_remark: bool| {
            let (host, rest) = name.trim().split_once(' ').unwrap_or((name.trim(), ""));
            let is_remark = host.contains(|c: char| c.is_ascii_digit()) || rest.starts_with('(');
            let fits = rest.is_empty() || (allows_remark && is_remark);
            (fits && !Parts::is_adapter(host)).then_some(Self { host, adapter: None })
        };
        let readings = [
            mapped.and_then(with_adapter),
            with_adapter(description),
            mapped.and_then(|name| first_word(name, true)),
            first_word(description, false),
        ];
        readings.into_iter().flatten().find(|own| is_host_name(own.host))
    }

    /// The host's name without its domain.
    pub(crate) fn short_name(self) -> String {
        without_domain(self.host).unwrap_or_else(|| self.host.into())
    }
}

fn is_host_name(word: &str) -> bool {
    is_name(word) && HostList::can_hold(word) && !is_localhost(word)
}

/// Whether this is the default name of a host that has not been given one.
fn is_localhost(host: &str) -> bool {
    host.split('.').next().is_some_and(|name| name.eq_ignore_ascii_case("localhost"))
}

/// A host name in a form that is the same for all its spellings: `gpu07` for `GPU07.lab`.
pub(crate) fn host_key(host: &str) -> String {
    let folded = fold(host);
    without_domain(&folded).unwrap_or(folded)
}

/// The hosts, each with the name of each of its adapters.
pub(super) fn of<'a>(fabric: &'a Fabric, names: &NameMap) -> Vec<(Host<'a>, Vec<Option<String>>)> {
    let is_adapter = |node: &Node<'_>| carries_data(*node) && node.node_type() != NodeType::ROUTER;
    let adapters = fabric.nodes().filter(is_adapter);
    let adapters: Vec<_> = adapters.map(|node| (node, node.to_string())).collect();
    let (mut nameless, mut named) = (Vec::new(), Vec::new());
    for (node, description) in &adapters {
        match Identity::of(names.get(node.guid()), description) {
            Some(identity) => named.push((*node, identity)),
            None => nameless.push(*node),
        }
    }

    let mut hosts = Vec::new();
    for namesakes in by_key(named, host_key) {
        if is_one_machine(&namesakes) {
            hosts.push(host(&namesakes, |identity| identity.short_name()));
            continue;
        }
        // Machines in different domains may have the same short name.
        for namesakes in by_key(namesakes, fold) {
            match is_one_machine(&namesakes) {
                true => hosts.push(host(&namesakes, |identity| identity.host.into())),
                false => nameless.extend(namesakes.iter().map(|&(node, _)| node)),
            }
        }
    }
    let alone = |node| (Host { name: None, adapters: vec![node] }, vec![None]);
    hosts.extend(nameless.into_iter().map(alone));
    hosts.sort_unstable_by_key(|(host, _)| host.adapters[0].id());
    hosts
}

type Named<'a, 'n> = (Node<'a>, Identity<'n>);

fn by_key<'a, 'n>(
    adapters: Vec<Named<'a, 'n>>,
    key: fn(&str) -> String,
) -> impl Iterator<Item = Vec<Named<'a, 'n>>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    adapters.into_iter().for_each(|own| groups.entry(key(own.1.host)).or_default().push(own));
    groups.into_values()
}

fn is_one_machine(adapters: &[Named<'_, '_>]) -> bool {
    let (mut names, mut seen) = (adapters.iter().filter_map(|own| own.1.adapter), HashSet::new());
    adapters.len() <= MAX_ADAPTERS && names.all(|name| seen.insert(name))
}

/// Builds a host from its adapters, with the spelling of its name that most of them use.
fn host<'a>(
    adapters: &[Named<'a, '_>],
    spell: fn(Identity<'_>) -> String,
) -> (Host<'a>, Vec<Option<String>>) {
    let name = commonest(adapters.iter().map(|&(_, identity)| spell(identity)));
    let (adapters, names) =
        adapters.iter().map(|(node, identity)| (*node, identity.adapter.map(Into::into))).unzip();
    (Host { name: name.map(|(name, _)| name), adapters }, names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_named_by_the_map_or_the_description() {
        let factory = "MT4123 ConnectX6 Mellanox Technologies";
        for (mapped, description, host) in [
            (None, "gpu5.lab mlx5_2", Some("gpu5")),
            (None, "gpu5", Some("gpu5")),
            (None, factory, None),
            (None, "mlx5_0", None),
            (None, "localhost.localdomain HCA-1", None),
            (None, "gpu[000-999] mlx5_0", None),
            (None, "a;id mlx5_0", None),
            (None, "-rf mlx5_0", None),
            (Some("gpu6 HCA-1"), "gpu5 mlx5_2", Some("gpu6")),
            (Some("rack 4, top"), "gpu5 mlx5_2", Some("gpu5")),
            (Some("gpu5 ConnectX6"), factory, Some("gpu5")),
            (Some("login (rack 4)"), "localhost mlx5_0", Some("login")),
            (Some("Storage server A"), factory, None),
        ] {
            let found = Identity::of(mapped, description).map(Identity::short_name);
            assert_eq!(found.as_deref(), host, "{mapped:?}, {description}");
        }
    }
}
