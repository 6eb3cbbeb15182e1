//! The hosts by their names, whether they are seen or only planned.

use std::collections::HashMap;
use std::sync::Arc;

use crate::fabric::Node;
use crate::health::exam::Exam;
use crate::names::index::{fold, without_domain};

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
                let name = exam.shape.host_name(adapter, &exam.names);
                let id = roster.add(&name.unwrap_or_else(|| adapter.guid().to_string()));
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
