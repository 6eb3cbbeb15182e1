//! One random fault, or some lost reads, in a random fabric.

use std::collections::BTreeMap;

use fastrand::Rng;
use ib_mad::health::{ChangeKind, Checks, Diagnosis, Endpoint, Finding, Kind, Plan, check, diff};
use ib_mad::phy::Detail;
use ib_mad::pma::PortCounters;
use ib_mad::smp::NodeInfo;
use ib_mad::snapshot::{Options, Snapshot};
use ib_tests::fake::{Answer, Cable, Counter, Fake, Network, Node, Request, Speed};
use ib_tests::firmware::Firmware;

use crate::{INIT, MASTER, spread};

const SEEDS: u64 = 3 * FAULTS;
const FAULTS: u64 = 17;
const AGGREGATION_NODE: u16 = 0xcf09;
const SWITCH_PORTS: u8 = 20;

type End = (String, u8);

fn borrow(end: &End) -> (&str, u8) {
    (&end.0, end.1)
}

struct Planted {
    kind: Kind,
    /// Whether it is found without a plan or an earlier snapshot.
    needs_no_baseline: bool,
    /// The ports at fault. Its finding must name one of their cables, or their node.
    ends: Vec<End>,
}

/// A fat tree of two or three tiers, with one to three rails. No single fault cuts off more than
/// the hosts of one leaf.
#[derive(Default)]
struct Tree {
    nodes: Vec<Node>,
    /// Each cable, from both ends.
    peers: BTreeMap<End, End>,
    /// The adapters of each host. Programs run on the first.
    hosts: Vec<Vec<String>>,
    switches: Vec<String>,
}

impl Tree {
    fn new(rng: &mut Rng) -> Self {
        let mut tree = Self::default();
        let (pods, groups, rails) = (rng.usize(1..=2), rng.usize(1..=2), rng.usize(1..=3));
        let (groups, spines, parallel) =
            (groups.max(4 - rails), rng.usize(2..=3), rng.usize(1..=2));
        let (hosts, first_uplink) = (rng.u8(3..=4), rng.u8(5..=6));
        for pod in 0..pods {
            for group in 0..groups {
                let leaf = |rail| format!("leaf{pod}{group}{rail}");
                for host in 1..=hosts {
                    let adapters =
                        (0..rails).map(|rail| format!("h{pod}{group}{host} mlx5_{rail}"));
                    let adapters: Vec<_> = adapters.collect();
                    for (rail, adapter) in adapters.iter().enumerate() {
                        tree.nodes.push(Node::adapter(adapter, 1));
                        tree.join((adapter, 1), (&leaf(rail), host));
                    }
                    tree.hosts.push(adapters);
                }
                for rail in 0..rails {
                    for (uplink, port) in (0..spines * parallel).zip(first_uplink..) {
                        let spine = format!("spine{pod}{}", uplink / parallel);
                        tree.join((&leaf(rail), port), (&spine, tree.free_port(&spine)));
                    }
                }
            }
            for (spine, core) in (0..spines * 2).map(|n| (n / 2, n % 2)).filter(|_| pods > 1) {
                let (spine, core) = (format!("spine{pod}{spine}"), format!("core{core}"));
                tree.join((&spine, tree.free_port(&spine)), (&core, tree.free_port(&core)));
            }
        }
        let names = tree.peers.keys().map(|(name, _)| name.clone());
        tree.switches = names.filter(|name| !name.starts_with('h')).collect();
        tree.switches.dedup();
        tree.nodes.extend(tree.switches.iter().map(|name| Node::switch(name, SWITCH_PORTS)));
        tree
    }

    fn join(&mut self, a: (&str, u8), b: (&str, u8)) {
        let [a, b] = [a, b].map(|(name, port)| (name.to_owned(), port));
        self.peers.extend([(a.clone(), b.clone()), (b, a)]);
    }

    fn ends(&self, node: &str) -> Vec<End> {
        self.peers.keys().filter(|(name, _)| name == node).cloned().collect()
    }

    fn free_port(&self, switch: &str) -> u8 {
        self.ends(switch).last().map_or(1, |(_, port)| port + 1)
    }

    fn cable(&self, end: &End) -> Cable {
        Cable::new(borrow(end), borrow(&self.peers[end]))
    }

    fn start(&self, rng: &mut Rng) -> Fake {
        let first_ends = self.peers.iter().filter(|(a, b)| a < b);
        let mut cables: Vec<_> = first_ends.map(|(end, _)| self.cable(end)).collect();
        let (mut nodes, has_sharp) = (self.nodes.clone(), rng.bool());
        for switch in self.switches.iter().filter(|_| has_sharp) {
            let name = format!("sharp of {switch}");
            nodes.push(Node::adapter(&name, 1).with(|node| node.device_id = AGGREGATION_NODE));
            cables.push(Cable::new((&name, 1), (switch, SWITCH_PORTS)).speed(Speed::Sdr));
        }
        spread(Fake::new(nodes, cables))
    }

    /// Plants a fault.
    fn plant(&self, fault: u64, rng: &mut Rng, fake: &Fake) -> Planted {
        let host = rng.choice(&self.hosts[1..]).unwrap();
        let switch =
            rng.choice(self.switches.iter().filter(|name| *name != "leaf000").collect::<Vec<_>>());
        let switch = switch.unwrap();
        let of_host: Vec<_> = host.iter().flat_map(|adapter| self.ends(adapter)).collect();
        let of_switch = self.ends(switch);
        let end = rng.choice(&of_switch).unwrap();
        let pull =
            |ends: &[End]| fake.change(|net| ends.iter().for_each(|end| net.unplug(borrow(end))));
        let count = |end: &End, counter, value| {
            fake.change(|network| network.port(borrow(end)).counters.insert(counter, value));
        };
        let replug = |cable: Cable| {
            pull(std::slice::from_ref(end));
            fake.change(|network| {
                network.plug(&cable);
                for end in [end, &self.peers[end]] {
                    network.port(borrow(end)).counters.clear();
                }
            })
        };
        let is_of_host = matches!(fault, 1 | 3 | 5 | 13) || (fault == 14 && rng.bool());
        let ends = match fault {
            _ if is_of_host => of_host.clone(),
            0 | 7..=10 | 12 => vec![end.clone()],
            _ => of_switch.clone(),
        };
        let (kind, needs_no_baseline) = match fault {
            0..=2 => {
                pull(&ends);
                (Kind::CableMissing, false)
            }
            3 | 4 => {
                for end in &ends {
                    count(&self.peers[end], Counter::LinkDowned, rng.u64(1..=2));
                }
                (Kind::LinkFlapping, false)
            }
            5 => {
                fake.change(|network| {
                    host.iter().for_each(|name| network.node(name).silent = true)
                });
                (Kind::SilentNode, host.len() == 1)
            }
            6 => {
                fake.change(|network| network.node(switch).silent = true);
                (Kind::SilentNode, true)
            }
            7 => {
                self.lose_all_through(end, fake);
                (Kind::SilentNode, true)
            }
            8 => {
                replug(self.cable(end).degraded(Speed::Hdr, 1));
                (Kind::LinkWidth, true)
            }
            9 => {
                replug(self.cable(end).degraded(Speed::Fdr, 4));
                (Kind::LinkSpeed, true)
            }
            10 => {
                count(end, Counter::SymbolErrors, 500);
                count(&self.peers[end], Counter::RcvErrors, 40);
                (Kind::Errors, true)
            }
            11 => {
                let ends = of_switch.iter().flat_map(|end| [end, &self.peers[end]]);
                fake.change(|network| ends.for_each(|end| network.port(borrow(end)).state = INIT));
                (Kind::PortNotActive, true)
            }
            12 => {
                pull(std::slice::from_ref(end));
                let cable = Cable::new((switch, SWITCH_PORTS - 1), borrow(&self.peers[end]));
                fake.change(|network| network.plug(&cable));
                (Kind::CableMoved, false)
            }
            13 => {
                fake.change(|network| {
                    network.port((&host[0], 1)).lid = network.port((switch, 0)).lid;
                });
                (Kind::DuplicateLid, true)
            }
            14 => {
                let (node, twin) =
                    if is_of_host { (&host[0], &*self.hosts[0][0]) } else { (switch, "leaf000") };
                fake.change(|network| network.node(node).guid = network.node(twin).guid);
                (Kind::DuplicateGuid, true)
            }
            15 => {
                let switch = switch.clone();
                fake.hook(move |request, network| match request.node.as_ref() {
                    Some(node) if *node == switch && !request.is::<NodeInfo>() => Answer::none(),
                    _ => network.answer(request),
                });
                (Kind::SilentNode, true)
            }
            _ => {
                fake.change(|network| network.node(switch).sm_state = Some(MASTER));
                (Kind::MultipleMasters, true)
            }
        };
        Planted { kind, needs_no_baseline, ends }
    }

    /// Whether a finding names the cable at one of these ports, or the node itself.
    fn names(&self, finding: &Finding, ends: &[End]) -> bool {
        let is_at = |named: &Endpoint, end: &End| match named.port {
            None | Some(0) => named.name == end.0,
            Some(port) => [end, &self.peers[end]].contains(&&(named.name.clone(), port)),
        };
        let mut named = finding.places.iter().flat_map(|place| place.ends());
        named.any(|named| ends.iter().any(|end| is_at(named, end)))
    }

    /// Loses each directed request that crosses the cable at `dead`.
    fn lose_all_through(&self, dead: &End, fake: &Fake) {
        let (peers, origin) = (self.peers.clone(), self.hosts[0][0].clone());
        let dead = [dead.clone(), peers[dead].clone()];
        fake.hook(move |request, network| {
            let path = request.path().unwrap_or_default();
            let passes = path.iter().try_fold(origin.clone(), |node, &port| match (node, port) {
                exit if dead.contains(&exit) => None,
                exit => Some(peers.get(&exit).map(|(peer, _)| peer.clone()).unwrap_or_default()),
            });
            passes.map_or_else(Answer::none, |_| network.answer(request))
        });
    }
}

fn take(fake: &Fake) -> Snapshot {
    let mut options = Options::default();
    options.tables = true;
    fake.client().snapshot(&options).unwrap()
}

fn judge(now: &Snapshot, plan: Option<&Snapshot>, since: Option<&Snapshot>) -> Diagnosis {
    let (mut checks, plan) = (Checks::default(), plan.map(|plan| Plan::from(&plan.fabric)));
    (checks.plan, checks.since, checks.routes) = (plan.as_ref(), since, true);
    // The fake takes shortest routes, which can loop once a link is gone.
    checks.ignore = &[Kind::CreditLoop];
    check(now, &checks)
}

fn kinds(diagnosis: &Diagnosis) -> Vec<Kind> {
    diagnosis.findings.iter().map(|finding| finding.kind).collect()
}

#[test]
fn one_fault_is_one_finding() {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let tree = Tree::new(&mut rng);
        let fake = tree.start(&mut rng);
        let good = take(&fake);
        let Planted { kind, needs_no_baseline, ends } = tree.plant(seed % FAULTS, &mut rng, &fake);
        let now = take(&fake);
        for (plan, since) in
            [(None, None), (Some(&good), None), (None, Some(&good)), (Some(&good), Some(&good))]
        {
            let expected = match kind {
                Kind::Errors if since.is_some() => Kind::LinkFlapping,
                Kind::LinkFlapping if since.is_none() => continue,
                _ if plan.or(since).is_none() && !needs_no_baseline => continue,
                kind => kind,
            };
            let diagnosis = judge(&now, plan, since);
            let case = (seed, plan.is_some(), since.is_some());
            assert_eq!(kinds(&diagnosis), [expected], "{case:?}: {:?}", diagnosis.findings);
            let finding = &diagnosis.findings[0];
            assert!(tree.names(finding, &ends), "{case:?}: not at {ends:?}: {finding:?}");
        }
    }
}

#[test]
fn one_fault_of_the_physical_layer_is_one_finding() {
    let (mut options, mut checks) = (Options::default(), Checks::default());
    (options.phy, checks.phy) = (Some(Detail::Full), true);
    for seed in 0..10 {
        let mut rng = Rng::with_seed(seed);
        let tree = Tree::new(&mut rng);
        let fake = tree.start(&mut rng);
        let (firmware, switch) = (Firmware::on(&fake), rng.choice(&tree.switches).unwrap());
        let end = rng.choice(tree.ends(switch)).unwrap();
        let kind = match seed % 5 {
            0 => {
                firmware.port(borrow(&end), crate::phy::fail);
                Kind::BitErrors
            }
            1 => {
                firmware.port(borrow(&end), |port| port.rx_microwatts[rng.usize(..4)] = 20);
                Kind::Optics
            }
            2 => {
                firmware.port(borrow(&end), |port| port.celsius = 90);
                Kind::Optics
            }
            3 => {
                firmware.node(switch, |node| node.version[2] -= 1);
                Kind::FirmwareMismatch
            }
            _ => {
                firmware.node(switch, |node| (node.rpm[0], node.celsius) = (0, 110));
                Kind::SwitchHealth
            }
        };
        let diagnosis = check(&fake.client().snapshot(&options).unwrap(), &checks);
        assert_eq!(kinds(&diagnosis), [kind], "seed {seed}: {diagnosis:?}");
        assert!(diagnosis.unchecked.is_empty(), "seed {seed}: {diagnosis:?}");
        assert!(tree.names(&diagnosis.findings[0], &[end]), "seed {seed}: {diagnosis:?}");
    }
}

#[test]
fn lost_reads_are_never_health_nor_a_fault_of_the_cabling() {
    let key = |request: &Request| {
        let is_pma = request.class() == 4;
        let port = if is_pma { request.data()[1].into() } else { request.modifier() };
        (request.node.clone(), request.class(), request.attribute(), port)
    };
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let tree = Tree::new(&mut rng);
        let fake = tree.start(&mut rng);
        let good = take(&fake);
        // Lose only SMPs and PortCounters, because other requests have fallbacks. Spare the local
        // node, because nothing can be discovered without it.
        let mut needed = fake.take_requests();
        needed.retain(|request| request.is_smp() || request.is::<PortCounters>());
        needed.retain(|request| request.node.as_ref() != Some(&tree.hosts[0][0]));
        let lost: Vec<_> = (0..rng.u8(1..=3)).map(|_| key(rng.choice(&needed).unwrap())).collect();
        let case = format!("seed {seed}, {lost:x?}");
        fake.hook(move |request, network: &mut Network| match lost.contains(&key(request)) {
            true => Answer::none(),
            false => network.answer(request),
        });
        let holed = take(&fake);
        let mut later = good.clone();
        later.time = holed.time;

        for baseline in [None, Some(&good)] {
            let diagnosis = judge(&holed, baseline, baseline);
            assert!(!diagnosis.is_healthy(), "{case}");
            let is_silence = kinds(&diagnosis).iter().all(|&kind| kind == Kind::SilentNode);
            assert!(is_silence, "{case}: {:?}", diagnosis.findings);
        }
        let diagnosis = judge(&later, Some(&holed), Some(&holed));
        assert!(diagnosis.findings.is_empty(), "{case}: {:?}", diagnosis.findings);

        let difference = diff(&good, &holed, None);
        let is_silence =
            difference.changes.iter().all(|change| change.kind == ChangeKind::NodeSilent);
        assert!(is_silence && !difference.unchecked.is_empty(), "{case}: {difference:?}");
    }
}
