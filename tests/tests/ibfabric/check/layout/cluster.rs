//! Random fabrics with the topologies that real clusters have.

use std::collections::BTreeMap;

use fastrand::Rng;
use ib_tests::fake::{Cable, Fake, Node};

pub(crate) type End = (String, u8);

const PORTS: u8 = 64;
const FIRST_UPLINK: u8 = 33;
const BACKPLANE: u8 = 60;

const NAMINGS: [[&str; 8]; 4] = [
    ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3", "mlx5_4", "mlx5_5", "mlx5_6", "mlx5_7"],
    ["mlx5_0", "mlx5_3", "mlx5_4", "mlx5_5", "mlx5_6", "mlx5_9", "mlx5_10", "mlx5_11"],
    ["HCA-1", "HCA-2", "HCA-5", "HCA-6", "HCA-7", "HCA-8", "HCA-11", "HCA-12"],
    ["ibp24s0", "ibp64s0", "ibp79s0", "ibp94s0", "ibp154s0", "ibp192s0", "ibp206s0", "ibp220s0"],
];

/// Nodes are named by their descriptions. Programs run on a host of their own, on the first leaf.
#[derive(Clone, Default)]
pub(crate) struct Cluster {
    nodes: Vec<(String, bool)>,
    /// Each cable, from both ends.
    pub(crate) peers: BTreeMap<End, End>,
    /// The adapters of each GPU host of a full group, by rail.
    pub(crate) hosts: Vec<Vec<String>>,
    /// The leaves of those hosts.
    pub(crate) leaves: Vec<String>,
    /// The spines that have cores above them.
    pub(crate) spines: Vec<String>,
    pub(crate) has_rails: bool,
}

impl Cluster {
    /// A fat tree of two or three tiers, with irregularities that are normal and must not be
    /// reported as faults.
    pub(crate) fn tree(rng: &mut Rng) -> Self {
        let mut cluster = Self { has_rails: rng.u8(..4) > 0, ..Self::default() };
        let (pods, rails) = (rng.usize(1..=2), [2, 4, 4, 8][rng.usize(..4)]);
        let (spines, parallel, per_leaf) = (rng.u8(3..=4), rng.u8(1..=2), rng.u8(5..=6));
        let (names, ports) = (&NAMINGS[rng.usize(..4)][..rails], rng.u8(1..=2));
        let leaves_per_group = if cluster.has_rails { rails.min(4) } else { 1 };
        let mut number = 0;
        for pod in 0..pods {
            let above: Vec<_> = (0..spines).map(|spine| format!("spine{pod}{spine}")).collect();
            let uplinks: Vec<_> =
                above.iter().flat_map(|spine| vec![spine; parallel.into()]).collect();
            let full = if leaves_per_group < 4 { 3 } else { 2 } - pod.min(leaves_per_group / 4);
            for group in 0..full + usize::from(rng.bool()) {
                let leaves: Vec<_> =
                    (0..leaves_per_group).map(|rail| format!("leaf{pod}{group}r{rail}")).collect();
                // A last group has few hosts or none, and may have uplinks to match.
                let hosts = if group < full { per_leaf } else { rng.u8(..=per_leaf / 2) };
                for host in 0..hosts {
                    let adapters = names.iter().map(|name| format!("gpu{number:03} {name}"));
                    let adapters: Vec<_> = adapters.collect();
                    for (rail, adapter) in adapters.iter().enumerate() {
                        let port = 1 + host + (rail / leaves.len()) as u8 * per_leaf;
                        match cluster.has_rails {
                            true => {
                                cluster.join((adapter, ports), (&leaves[rail % leaves.len()], port))
                            }
                            false => cluster.attach(adapter, &leaves[0]),
                        }
                    }
                    cluster.hosts.extend((group < full).then_some(adapters));
                    number += 1;
                }
                let step = if group < full { 1 } else { rng.usize(1..=2) };
                for leaf in &leaves {
                    cluster.add_uplinks(leaf, uplinks.iter().copied().step_by(step));
                }
                cluster.leaves.extend(leaves.into_iter().filter(|_| group < full));
            }
            cluster.spines.extend(above.into_iter().filter(|_| pods > 1));
        }
        let cores = ["core0", "core1", "core2", "core3"].map(String::from);
        for spine in cluster.spines.clone() {
            cluster.add_uplinks(&spine, &cores);
        }
        cluster.add_services(rng, names, spines);
        cluster
    }

    fn add_services(&mut self, rng: &mut Rng, names: &[&str], spines: u8) {
        for host in 0..rng.u8(..4) {
            for name in &names[..2] {
                let leaf = rng.choice(&self.leaves).unwrap().clone();
                self.attach(&format!("store{host} {name}"), &leaf);
            }
        }
        if rng.bool() {
            self.attach(&format!("login1 {}", names[0]), &self.leaves[0].clone());
            self.attach(&format!("ufm1 {}", names[0]), "spine00");
        }
        if rng.bool() {
            (0..rng.u8(1..=8))
                .for_each(|host| self.attach(&format!("admin{host} {}", names[0]), "mgmt"));
            let above: Vec<_> =
                (0..rng.u8(1..spines)).map(|spine| format!("spine0{spine}")).collect();
            self.add_uplinks("mgmt", &above[..above.len().min(2)]);
        }
    }

    /// Some switches have fewer hosts, or none.
    pub(crate) fn torus(rng: &mut Rng) -> Self {
        let (mut cluster, side, wraps) = (Self::default(), rng.usize(3..=5), rng.bool());
        let name = |x: usize, y: usize| format!("switch{}{}", x % side, y % side);
        let places = || (0..side * side).map(|index| (index / side, index % side));
        places().for_each(|(x, y)| cluster.add_plain_hosts(rng, &name(x, y)));
        for (x, y) in places() {
            if wraps || x + 1 < side {
                cluster.join((&name(x, y), 33), (&name(x + 1, y), 34));
            }
            if wraps || y + 1 < side {
                cluster.join((&name(x, y), 35), (&name(x, y + 1), 36));
            }
        }
        cluster
    }

    /// A dragonfly: fully connected groups of switches. With `is_plus`, each group has leaves and
    /// spines instead.
    pub(crate) fn dragonfly(rng: &mut Rng, is_plus: bool) -> Self {
        let (mut cluster, groups) = (Self::default(), rng.usize(3..=5));
        let name = |group, index| format!("switch{group}{index}");
        let top = |group, index| {
            if is_plus { format!("spine{group}{index}") } else { name(group, index) }
        };
        for (group, index) in (0..groups * 4).map(|number| (number / 4, number % 4)) {
            cluster.add_plain_hosts(rng, &name(group, index));
            let within = if is_plus { 0..4 } else { 0..index };
            within.for_each(|other| cluster.attach(&name(group, index), &top(group, other)));
        }
        for (a, b) in (0..groups).flat_map(|a| (0..a).map(move |b| (a, b))) {
            cluster.attach(&top(a, b), &top(b, a - 1));
        }
        cluster
    }

    fn add_plain_hosts(&mut self, rng: &mut Rng, switch: &str) {
        let hosts = if self.nodes.is_empty() { 4 } else { [0, 1, 4, 4, 4][rng.usize(..5)] };
        for _ in 0..hosts {
            self.attach(&format!("node{} HCA-1", self.nodes.len()), switch);
        }
    }

    /// Leaves with four uplinks each, to any chips of a director that has hosts of its own too.
    pub(crate) fn director(rng: &mut Rng) -> Self {
        let mut cluster = Self::default();
        let chip = |blade: u8| format!("MF0;big:MCS8500/L{blade:02}/U1");
        for leaf in (0..5).map(|leaf| format!("leaf{leaf}")) {
            (0..4).for_each(|host| cluster.attach(&format!("node{leaf}{host} HCA-1"), &leaf));
            cluster.add_uplinks(&leaf, &[(); 4].map(|()| chip(rng.u8(1..=6))));
            cluster.leaves.push(leaf);
        }
        cluster.attach("ufm1 HCA-1", &chip(7));
        let back = [1, 2, 3].map(|blade| format!("MF0;big:MCS8500/S{blade:02}/U1"));
        (1..=7)
            .for_each(|blade| cluster.add_uplinks(&chip(blade), &back[usize::from(blade == 3)..]));
        cluster
    }

    /// Switches of four chips, and adapters with a port for each.
    pub(crate) fn planes() -> Self {
        let mut cluster = Self { has_rails: true, ..Self::default() };
        let chip = |switch: &str, plane: u8| format!("MF0;{switch}:Q3400_RA/U{plane}");
        for host in 1..=5 {
            let adapters: Vec<_> = (0..4).map(|rail| format!("gpu{host} mlx5_{rail}")).collect();
            for (rail, plane) in (0..16).map(|number| (number / 4, 1 + number % 4)) {
                cluster.join(
                    (&adapters[usize::from(rail)], plane),
                    (&chip(&format!("leaf{rail}"), plane), host),
                );
            }
            cluster.hosts.push(adapters);
        }
        for plane in 1..=4 {
            for switch in ["leaf0", "leaf1", "leaf2", "leaf3", "spine0", "spine1", "spine2"] {
                cluster.join(
                    (&chip(switch, plane), BACKPLANE),
                    (&chip(switch, plane % 4 + 1), BACKPLANE + 1),
                );
                if switch.starts_with("leaf") {
                    cluster.add_uplinks(
                        &chip(switch, plane),
                        &["spine0", "spine1", "spine2"].map(|spine| chip(spine, plane)),
                    );
                }
            }
        }
        cluster
    }

    pub(crate) fn join(&mut self, a: (&str, u8), b: (&str, u8)) {
        let [a, b] = [a, b].map(|(name, port)| (name.to_owned(), port));
        for (name, _) in [&a, &b] {
            if !self.nodes.iter().any(|(known, _)| known == name) {
                self.nodes.push((name.clone(), !name.contains(' ')));
            }
        }
        self.peers.extend([(a.clone(), b.clone()), (b, a)]);
    }

    fn free_port(&self, node: &str, first: u8) -> u8 {
        (first..).find(|&port| !self.peers.contains_key(&(node.to_owned(), port))).unwrap()
    }

    /// Joins the first free ports.
    pub(crate) fn attach(&mut self, a: &str, b: &str) {
        self.join((a, self.free_port(a, 1)), (b, self.free_port(b, 1)));
    }

    /// Gives a switch an uplink to each of these.
    pub(crate) fn add_uplinks<'s>(
        &mut self,
        switch: &str,
        above: impl IntoIterator<Item = &'s String>,
    ) {
        let first = if self.has_rails { FIRST_UPLINK } else { FIRST_UPLINK + 20 };
        for upper in above {
            self.join((switch, self.free_port(switch, first)), (upper, self.free_port(upper, 1)));
        }
    }

    pub(crate) fn ends(&self, node: &str) -> Vec<End> {
        self.peers.keys().filter(|(name, _)| name == node).cloned().collect()
    }

    /// The ports of a leaf or spine that lead up.
    pub(crate) fn uplinks(&self, switch: &str) -> Vec<End> {
        let mut ends = self.ends(switch);
        ends.retain(|end| {
            (FIRST_UPLINK..=PORTS).contains(&end.1) && !self.peers[end].0.contains(' ')
        });
        ends.retain(|end| !switch.starts_with("spine") || self.peers[end].0.starts_with("core"));
        ends
    }

    /// Removes the cable at a port, and returns its far end.
    pub(crate) fn pull(&mut self, end: &End) -> End {
        let far = self.peers.remove(end).unwrap();
        self.peers.remove(&far);
        far
    }

    pub(crate) fn remove(&mut self, node: &str) {
        self.ends(node).iter().for_each(|end| drop(self.pull(end)));
    }

    /// Plugs the cables of two adapters into each other's ports.
    pub(crate) fn cross(&mut self, a: &str, b: &str) {
        for (a, b) in self.ends(a).into_iter().zip(self.ends(b)) {
            let (far_a, far_b) = (self.pull(&a), self.pull(&b));
            self.join((&a.0, a.1), (&far_b.0, far_b.1));
            self.join((&b.0, b.1), (&far_a.0, far_a.1));
        }
    }

    pub(crate) fn start(&self) -> Fake {
        let nodes = self.nodes.iter().map(|(name, is_switch)| match is_switch {
            true => Node::switch(name, PORTS),
            false => Node::adapter(name, 4),
        });
        let cables = self.peers.iter().filter(|(a, b)| a < b);
        let local = Node::adapter("local mlx5_0", 1);
        let (_, (switch, _)) = self.peers.iter().find(|(end, _)| end.0 == self.nodes[0].0).unwrap();
        let cables = cables.map(|(a, b)| Cable::new((&a.0, a.1), (&b.0, b.1)));
        let cables = cables.chain([Cable::new(("local mlx5_0", 1), (switch, PORTS))]);
        Fake::new([local].into_iter().chain(nodes), cables)
    }
}
