//! The rows of each view at one time, for the screen, the table and the JSON alike.

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use ib_mad::Guid;
use ib_mad::fabric::{NodeId, Port, PortId};
use ib_mad::names::{HostList, NameMap};
use ib_mad::shape::{Footprint, Shape};
use ib_mad::snapshot::Snapshot;
use ib_mad::traffic::{Doubt, Figure, Group, Grouping, Rates, Sharing, Sum, Traffic, Tree};

use crate::text::plain;
use crate::tools::ibfabric::text::{count, host_list, list};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum View {
    /// One row for each port, with its peer
    Ports,
    /// One row for each host, with the sum of its adapters
    Hosts,
    /// One row for each leaf switch, with the sum of its uplinks
    Uplinks,
    /// One row for all links from one tier to another
    Tiers,
    /// The congested ports, grouped under the port that causes the congestion
    Congestion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Order {
    /// The ports that send the highest share of their line rate first
    Load,
    /// The ports that spend the most time waiting to send first
    Wait,
    /// The ports with the most new errors first
    Errors,
}

impl Order {
    /// Puts the highest first. A load that is unknown comes last, whatever was counted of it.
    pub(super) fn sort(self, rows: &mut [&Row]) {
        let rank = |Row { rates, members, .. }: &Row| {
            let load = match rates.share().value() {
                None if members.is_empty() => -1.0,
                // Round the load, or idle ports would change places with each management packet.
                _ => (rates.share().at_least() * 1e4).round(),
            };
            match self {
                Self::Load => (load, rates.waiting.at_least()),
                Self::Wait => (rates.waiting.at_least(), load),
                Self::Errors => (rates.errors.at_least(), load),
            }
        };
        rows.sort_by(|a, b| {
            let (a, b) = (rank(a), rank(b));
            b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1))
        });
    }
}

/// The topology and its names, which serve all refreshes between two rounds of the watcher.
#[derive(Clone)]
pub(super) struct Scene {
    pub(super) snapshot: Arc<Snapshot>,
    /// The short name and the host of each node, safe for a terminal.
    names: Arc<[Arc<str>]>,
    hosts: Arc<[Option<Arc<str>>]>,
    /// The ports and nodes that `--hosts` selects.
    job: Option<Arc<Footprint>>,
}

impl Scene {
    pub(super) fn new(
        snapshot: &Arc<Snapshot>,
        shape: &Shape<'_>,
        names: &NameMap,
        hosts: Option<&HostList>,
    ) -> Result<Self> {
        let job = hosts.map(|hosts| Footprint::of(shape, snapshot.tables.as_ref(), hosts, names));
        if let Some((hosts, job)) = hosts.zip(job.as_ref()) {
            ensure!(
                job.absent().len() < hosts.len(),
                "no adapter in the fabric belongs to {hosts}"
            );
        }
        let nodes = || snapshot.fabric.nodes();
        Ok(Self {
            snapshot: snapshot.clone(),
            names: nodes().map(|node| plain(shape.label(node)).into()).collect(),
            hosts: nodes().map(|node| Some(shape.host_name(node)?.into())).collect(),
            job: job.map(Arc::new),
        })
    }

    pub(super) fn absent_hosts(&self) -> Option<String> {
        let absent = self.job.as_ref()?.absent();
        (!absent.is_empty()).then(|| format!("no adapter in the fabric belongs to {absent}"))
    }

    pub(super) fn port(&self, id: PortId) -> Option<Port<'_>> {
        self.snapshot.fabric.port(id)
    }

    pub(super) fn name(&self, port: PortId) -> Name {
        Name { text: self.names[port.node.index()].clone(), port: Some(port.number) }
    }

    fn has_port(&self, port: PortId) -> bool {
        self.job.as_ref().is_none_or(|job| job.has_port(port))
    }

    /// The host of an adapter, as findings call it, or else its own name.
    fn host(&self, adapter: NodeId) -> Arc<str> {
        self.hosts[adapter.index()].as_ref().unwrap_or(&self.names[adapter.index()]).clone()
    }
}

/// A port, which displays as `leaf1/7`, or a group of ports.
#[derive(Clone)]
pub(super) struct Name {
    pub(super) text: Arc<str>,
    pub(super) port: Option<u8>,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.port.map_or(Ok(()), |port| write!(f, "/{port}"))
    }
}

/// Identifies a row, even across a new discovery of the fabric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Port(Guid, u8),
    Node(Guid),
    Tier(Option<usize>, Option<usize>),
}

/// A port, or a sum of ports.
#[derive(Clone)]
pub(super) struct Row {
    pub(super) key: Key,
    /// The port, or the first of a sum.
    pub(super) port: PortId,
    pub(super) name: Name,
    pub(super) peer: Option<Name>,
    pub(super) rates: Rates,
    /// The ports of a sum.
    pub(super) members: Vec<PortId>,
    /// The lines above the root of a tree.
    pub(super) heading: Vec<String>,
}

impl Row {
    pub(super) fn doubt(&self) -> Option<Doubt> {
        let Rates { received, waiting, errors, .. } = self.rates;
        [self.rates.share(), received, waiting, errors].into_iter().find_map(Figure::doubt)
    }
}

/// The figures of one refresh.
pub(super) struct Board {
    pub(super) scene: Scene,
    pub(super) traffic: Traffic,
    /// The congestion trees, each with the hosts that it slows.
    pub(super) trees: Vec<(Tree, Vec<Arc<str>>)>,
    /// With `--hosts`, the ports of other adapters that may load the job's links.
    pub(super) others: Option<Vec<PortId>>,
    /// The rows of each view, indexed by [`View`].
    rows: [Vec<Row>; 5],
}

impl Board {
    pub(super) fn new(scene: Scene, shape: &Shape<'_>, traffic: Traffic) -> Self {
        let mut trees = traffic.congestion(&scene.snapshot, shape);
        trees.retain(|tree| tree.ports().any(|port| scene.has_port(port)));
        let with_hosts = |tree: Tree| {
            let mut hosts: Vec<_> = tree.adapters.iter().map(|&id| scene.host(id)).collect();
            hosts.sort_unstable();
            hosts.dedup();
            (tree, hosts)
        };
        let trees = trees.into_iter().map(with_hosts).collect();
        let mut board = Self { scene, traffic, trees, others: None, rows: Default::default() };
        board.others = board.others_on(shape, |port| board.scene.has_port(port));

        let is_shown = |port| board.scene.has_port(port);
        let ports = board.traffic.loads().iter().map(|load| load.port).filter(|&id| is_shown(id));
        let sums = |by| {
            let sums = board.traffic.sums(&board.scene.snapshot.fabric, shape, by, is_shown);
            sums.into_iter().filter_map(|sum| board.sum_row(sum)).collect()
        };
        board.rows = [
            ports.filter_map(|port| board.port_row(port)).collect(),
            sums(Grouping::Host),
            sums(Grouping::Uplinks),
            sums(Grouping::Tier),
            board.trees.iter().flat_map(|(tree, hosts)| board.tree_rows(tree, hosts)).collect(),
        ];
        board
    }

    /// In the fabric's order.
    pub(super) fn rows(&self, view: View) -> &[Row] {
        &self.rows[view as usize]
    }

    /// The view of congestion is not sorted, since each tree must stay under its root.
    pub(super) fn sorted(&self, view: View, order: Order) -> Vec<&Row> {
        let mut rows: Vec<_> = self.rows(view).iter().collect();
        if view != View::Congestion {
            order.sort(&mut rows);
        }
        rows
    }

    /// With `--hosts`, the ports of other adapters whose data may leave by these ports.
    pub(super) fn others_on(
        &self,
        shape: &Shape<'_>,
        ports: impl Fn(PortId) -> bool,
    ) -> Option<Vec<PortId>> {
        let job = self.scene.job.as_ref()?;
        let is_in_job = |adapter| job.has_node(adapter);
        Some(Sharing::new(&self.traffic, &self.scene.snapshot, shape, is_in_job).others(ports))
    }

    pub(super) fn port_row(&self, id: PortId) -> Option<Row> {
        let port = self.scene.port(id)?;
        Some(Row {
            key: Key::Port(port.node().guid(), id.number),
            port: id,
            name: self.scene.name(id),
            peer: port.peer().map(|peer| self.scene.name(peer.id())),
            rates: *self.traffic.get(id)?,
            members: Vec::new(),
            heading: Vec::new(),
        })
    }

    fn sum_row(&self, Sum { group, ports, rates, .. }: Sum) -> Option<Row> {
        let key = |node| Some(Key::Node(self.scene.snapshot.fabric.node(node)?.guid()));
        let tier = |tier| match tier {
            None => "hosts".into(),
            Some(0) => "leaves".into(),
            Some(1) => "spines".into(),
            Some(tier) => format!("tier {tier}"),
        };
        let (key, text) = match group {
            Group::Host(adapter) => (key(adapter)?, self.scene.host(adapter)),
            Group::Uplinks(leaf) => (key(leaf)?, self.scene.names[leaf.index()].clone()),
            Group::Tier { from, to } => {
                (Key::Tier(from, to), format!("{} to {}", tier(from), tier(to)).into())
            }
            _ => return None,
        };
        let (name, port) = (Name { text, port: None }, *ports.first()?);
        Some(Row { key, port, name, peer: None, rates, members: ports, heading: Vec::new() })
    }

    fn tree_rows(&self, tree: &Tree, hosts: &[Arc<str>]) -> Vec<Row> {
        let mut rows: Vec<_> = tree.ports().filter_map(|port| self.port_row(port)).collect();
        let mut heading = vec![format!("{}: {}", tree.cause.name(), tree.cause)];
        if let Some(hosts) = host_list(hosts) {
            heading.push(format!("slows {hosts}"));
        }
        if let Some(&other) = tree.alternatives.first() {
            heading.push(format!("the root may also be {}", self.scene.name(other)));
        }
        if tree.uncertain > 0 {
            heading.push(format!("{} may wait for another root", count(tree.uncertain, "port")));
        }
        if let Some(root) = rows.first_mut() {
            root.heading = heading;
        }
        rows
    }

    /// Such as `48 ports over 2.0 s, 1 with unknown figures; 1 tree of congestion`.
    pub(super) fn summary(&self) -> String {
        let (ports, seconds) = (self.rows(View::Ports), self.traffic.elapsed().as_secs_f64());
        let mut summary = format!("{} over {seconds:.1} s", count(ports.len(), "port"));
        let unknown = ports.iter().filter(|row| row.doubt().is_some()).count();
        if unknown > 0 {
            summary += &format!(", {unknown} with unknown figures");
        }
        match self.trees.len() {
            0 if unknown > 0 => summary + "; no congestion seen",
            0 => summary + "; no congestion",
            trees => format!("{summary}; {} of congestion", count(trees, "tree")),
        }
    }

    /// Names the first few of some other senders.
    pub(super) fn describe_others(&self, others: &[PortId], limit: usize) -> String {
        let describe = |&port: &PortId| {
            let load = self.traffic.get(port).map(|rates| rates.share().percent());
            format!("{} ({})", self.scene.names[port.node.index()], load.unwrap_or_default())
        };
        if others.is_empty() {
            "none seen".into()
        } else {
            list(others.iter().map(describe), limit)
        }
    }
}
