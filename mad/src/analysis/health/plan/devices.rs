//! Which nodes of a fabric the devices of a plan are.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use ib_umad::Guid;

use super::{Plan, Socket};
use crate::fabric::{Node, NodeId};
use crate::health::exam::Exam;
use crate::subnet::names::Parts;

/// A name of more adapters than this is no host's, but a default description.
const MAX_ADAPTERS: usize = 64;

pub(super) struct Device<'p> {
    /// Its first mention.
    pub(super) socket: &'p Socket,
    /// What it may be, in order; none if it is not in the fabric.
    pub(super) nodes: Rc<[NodeId]>,
    /// Its name is that of several switches, or of very many nodes.
    pub(super) is_ambiguous: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Guid(Guid),
    Name(String),
}

pub(super) struct Devices<'p> {
    pub(super) all: Vec<Device<'p>>,
    indices: HashMap<Key, usize>,
}

impl<'p> Devices<'p> {
    pub(super) fn new(plan: &'p Plan, exam: &Exam<'_>) -> Self {
        let (mut sockets, mut indices) = (Vec::new(), HashMap::new());
        for socket in plan.cables.iter().flat_map(|it| &it.ends).chain(&plan.open) {
            indices.entry(key(socket)).or_insert_with(|| {
                sockets.push(socket);
                sockets.len() - 1
            });
        }
        let index = Index::new(exam);
        let mut all: Vec<_> = sockets.into_iter().map(|it| index.device(exam, it)).collect();
        find_replacements(&mut all, &index);
        Self { all, indices }
    }

    /// The index of the device of one of the plan's sockets.
    pub(super) fn of(&self, socket: &Socket) -> usize {
        self.indices[&key(socket)]
    }
}

fn key(socket: &Socket) -> Key {
    socket.guid.map_or_else(|| Key::Name(normal(&socket.name)), Key::Guid)
}

fn normal(name: &str) -> String {
    let words: Vec<_> = name.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

/// A name with the domain of its host name left out.
fn without_domain(name: &str) -> String {
    let (host, rest) = name.split_at(name.find(' ').unwrap_or(name.len()));
    [host.split('.').next().unwrap_or(host), rest].concat()
}

/// A new adapter or switch in the place of an old one is no fault of the cabling.
fn find_replacements(devices: &mut [Device<'_>], index: &Index) {
    let taken: HashSet<NodeId> = devices.iter().flat_map(|it| it.nodes.to_vec()).collect();
    let mut namesakes = HashMap::<_, usize>::new();
    for device in devices.iter() {
        *namesakes.entry(&device.socket.name).or_default() += 1;
    }
    for device in devices.iter_mut().filter(|it| it.nodes.is_empty()) {
        let name = &device.socket.name;
        if let Some(nodes) = index.names.get(&normal(name))
            && matches!(**nodes, [node] if !taken.contains(&node))
            && namesakes[name] == 1
        {
            device.nodes = nodes.clone();
        }
    }
}

type Table<K> = HashMap<K, Rc<[NodeId]>>;

struct Index {
    node_guids: Table<Guid>,
    port_guids: Table<Guid>,
    names: Table<String>,
    short_names: Table<String>,
}

impl Index {
    fn new(exam: &Exam<'_>) -> Self {
        let names = |node: Node<'_>| -> Vec<String> {
            let description = node.description().map(|it| it.text());
            let names = description.as_deref().into_iter();
            names.chain(exam.mapped_name(node.guid())).map(normal).collect()
        };
        let short_names = |node: Node<'_>| -> Vec<String> {
            let description = node.description().map(|it| it.text()).unwrap_or_default();
            let host = Parts::of(&description).host.map(normal);
            let short = host.iter().cloned().chain(names(node));
            short.map(|it| without_domain(&it)).chain(host.clone()).collect()
        };
        Self {
            node_guids: table(exam, |node| vec![node.guid()]),
            port_guids: table(exam, |node| node.end_ports().map(|it| it.guid()).collect()),
            names: table(exam, names),
            short_names: table(exam, short_names),
        }
    }

    fn device<'p>(&self, exam: &Exam<'_>, socket: &'p Socket) -> Device<'p> {
        let nodes = match key(socket) {
            Key::Guid(guid) => self.node_guids.get(&guid).or(self.port_guids.get(&guid)),
            Key::Name(name) => (self.names.get(&name))
                .or_else(|| self.short_names.get(&name))
                .or_else(|| self.without_own_domain(exam, &name)),
        };
        let nodes = nodes.cloned().unwrap_or_default();
        let is_switch = |&id: &NodeId| exam.fabric.node(id).is_some_and(|it| it.is_switch());
        let is_ambiguous = nodes.len() > MAX_ADAPTERS
            || (nodes.len() > 1 && socket.guid.is_none() && nodes.iter().any(is_switch));
        Device { socket, nodes, is_ambiguous }
    }

    /// The nodes that a name with a domain fits, if they give none themselves.
    fn without_own_domain(&self, exam: &Exam<'_>, name: &str) -> Option<&Rc<[NodeId]>> {
        let nodes = self.short_names.get(&without_domain(name))?;
        let description = exam.fabric.node(nodes[0])?.description()?.text();
        (!Parts::of(&description).host?.contains('.')).then_some(nodes)
    }
}

fn table<K: std::hash::Hash + Eq>(exam: &Exam<'_>, keys: impl Fn(Node<'_>) -> Vec<K>) -> Table<K> {
    let mut table = HashMap::<K, Vec<NodeId>>::new();
    for node in exam.fabric.nodes() {
        for key in keys(node) {
            let nodes = table.entry(key).or_default();
            if nodes.last() != Some(&node.id()) {
                nodes.push(node.id());
            }
        }
    }
    table.into_iter().map(|(key, nodes)| (key, nodes.into())).collect()
}
