//! The hosts by their names, whether they are seen or only planned.

use std::collections::HashMap;
use std::sync::Arc;

use crate::fabric::Node;
use crate::health::exam::Exam;
use crate::names::index::{fold, without_domain};
use crate::names::is_name;
use crate::shape::host_of_adapter;

pub(super) type HostId = usize;

pub(super) struct Roster {
    names: Vec<Arc<str>>,
    /// By folded name.
    ids: HashMap<String, HostId>,
    /// The host of each node that is an adapter.
    by_node: Vec<Option<HostId>>,
}

impl Roster {
    pub(super) fn new(exam: &Exam<'_>) -> Self {
        let by_node = vec![None; exam.fabric.nodes().len()];
        let mut roster = Self { names: Vec::new(), ids: HashMap::new(), by_node };
        for host in exam.shape.hosts() {
            for &adapter in host.adapters() {
                let label = exam.name(adapter);
                let name = match exam.mapped_name(adapter.guid()) {
                    Some(mapped) => host_of_adapter(mapped).or(host.name()),
                    None => host.name(),
                };
                let name = name.or_else(|| host_name(&label));
                let id = roster.add(&name.map_or_else(|| adapter.guid().to_string(), Into::into));
                roster.by_node[adapter.id().index()] = Some(id);
            }
        }
        roster
    }

    /// The host with this name, which is new if none has it.
    pub(super) fn add(&mut self, name: &str) -> HostId {
        let name = without_domain(name).unwrap_or_else(|| name.into());
        *self.ids.entry(fold(&name)).or_insert_with(|| {
            self.names.push(name.into());
            self.names.len() - 1
        })
    }

    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    pub(super) fn of(&self, adapter: Node<'_>) -> Option<HostId> {
        self.by_node[adapter.id().index()]
    }

    pub(super) fn names(&self, hosts: Vec<HostId>) -> Vec<Arc<str>> {
        let mut names: Vec<_> = hosts.into_iter().map(|host| self.names[host].clone()).collect();
        names.sort_unstable();
        names
    }
}

/// The host in an adapter's name: `gpu01` in `gpu01 mlx5_0`, and in `gpu01` alone.
pub(crate) fn host_name(adapter: &str) -> Option<&str> {
    let word = adapter.trim();
    let is_host = is_name(word) && !word.contains(' ') && !word.starts_with("localhost");
    host_of_adapter(adapter).or(is_host.then_some(word))
}
