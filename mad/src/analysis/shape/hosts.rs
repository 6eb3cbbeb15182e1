//! Which adapters are in one host.

use std::collections::{HashMap, HashSet};

use super::carries_data;
use crate::fabric::{Fabric, Node};
use crate::names::{Parts, is_name};
use crate::names::{fold, without_domain};
use crate::smp::NodeType;

/// No machine has more adapters, so a name that more have is shared by several.
pub(crate) const MAX_ADAPTERS: usize = 64;

/// A machine with its adapters.
///
/// Adapters belong together if they are described as `gpu01 mlx5_0`, `gpu01 mlx5_1` and so on. One
/// with any other description is a host of its own, and so is each of those whose host name
/// cannot be one machine's: `localhost`, or a name with two adapters that are called the same.
#[derive(Clone, Debug)]
pub struct Host<'a> {
    name: Option<String>,
    adapters: Vec<Node<'a>>,
}

impl<'a> Host<'a> {
    /// Its name, if its adapters give one that is its alone. It is text from the fabric.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Its adapters on this fabric, in the order of the nodes. There is at least one.
    pub fn adapters(&self) -> &[Node<'a>] {
        &self.adapters
    }
}

/// The host in a name such as `gpu01 mlx5_3` or `gpu01 HCA-4`.
pub(crate) fn host_of_adapter(name: &str) -> Option<&str> {
    let parts = Parts::of(name);
    parts.adapter.and(parts.host).filter(|host| !is_localhost(host))
}

/// The same, or the whole name if that is one word, such as `gpu01`.
pub(crate) fn host_in_name(adapter: &str) -> Option<&str> {
    let word = adapter.trim();
    let is_host = is_name(word) && !word.contains(' ') && !is_localhost(word);
    host_of_adapter(adapter).or(is_host.then_some(word))
}

/// Whether it is the name of a host that has been given none.
pub(crate) fn is_localhost(host: &str) -> bool {
    host.split('.').next() == Some("localhost")
}

/// What all spellings of a host's name have in common: `gpu07` for `GPU07.lab`.
pub(crate) fn host_key(host: &str) -> String {
    let folded = fold(host);
    without_domain(&folded).unwrap_or(folded)
}

pub(super) fn of(fabric: &Fabric) -> Vec<Host<'_>> {
    let is_adapter = |node: &Node<'_>| carries_data(*node) && node.node_type() != NodeType::ROUTER;
    let adapters = fabric.nodes().filter(is_adapter);
    let adapters: Vec<_> = adapters.map(|node| (node, node.to_string())).collect();

    let mut seen = HashSet::new();
    let repeated = adapters.iter().filter(|(_, description)| !seen.insert(description.trim()));
    let shared: HashSet<_> = repeated.filter_map(|(_, text)| host_of_adapter(text)).collect();

    let (mut hosts, mut indices) = (Vec::<Host<'_>>::new(), HashMap::new());
    for (adapter, description) in &adapters {
        let name = host_of_adapter(description).filter(|name| !shared.contains(name));
        let index = name.map_or(hosts.len(), |name| *indices.entry(name).or_insert(hosts.len()));
        if index == hosts.len() {
            hosts.push(Host { name: name.map(str::to_owned), adapters: Vec::new() });
        }
        hosts[index].adapters.push(*adapter);
    }
    hosts
}
