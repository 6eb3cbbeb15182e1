//! The hosts by their names, whether they are seen or only planned.

use std::collections::HashMap;
use std::sync::Arc;

use crate::fabric::Node;
use crate::health::Endpoint;
use crate::health::exam::Exam;
use crate::names::without_domain;
use crate::shape::{host_in_name, host_key};

pub(super) type HostId = usize;

pub(super) struct Roster {
    names: Vec<Arc<str>>,
    /// By [`host_key`].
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

    /// The host of an adapter that is not in the fabric, by its name or else its GUID.
    pub(super) fn add_absent(&mut self, adapter: &Endpoint) -> Option<HostId> {
        match host_in_name(&adapter.name) {
            Some(name) => Some(self.add(name)),
            None => Some(self.add(&adapter.guid?.to_string())),
        }
    }

    /// The host with this name, which is new if none has it.
    fn add(&mut self, name: &str) -> HostId {
        *self.ids.entry(host_key(name)).or_insert_with(|| {
            self.names.push(without_domain(name).as_deref().unwrap_or(name).into());
            self.names.len() - 1
        })
    }

    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    pub(super) fn of(&self, adapter: Node<'_>) -> Option<HostId> {
        self.by_node[adapter.id().index()]
    }

    pub(super) fn name(&self, host: HostId) -> Arc<str> {
        self.names[host].clone()
    }

    pub(super) fn names(&self, hosts: Vec<HostId>) -> Vec<Arc<str>> {
        let mut names: Vec<_> = hosts.into_iter().map(|host| self.name(host)).collect();
        names.sort_unstable();
        names
    }
}
