//! The checks that compare parts of a fabric with each other and need no plan. A healthy fabric
//! must give no finding, and one fault must give one.

pub(crate) mod cluster;

use std::time::SystemTime;

use fastrand::Rng;
use ib_mad::health::{Blame, Checks, Finding, Kind, Plan, check};
use ib_mad::shape::Shape;
use ib_mad::snapshot::Snapshot;
use ib_tests::fake::Fake;

use self::cluster::Cluster;

const KINDS: [Kind; 3] = [Kind::UplinksUneven, Kind::RailMiswired, Kind::AdapterMissing];
const FAULTS: u64 = 10;

/// The seeds of a random test. `IB_TESTS_SEEDS` overrides their usual number.
pub(crate) fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("IB_TESTS_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

fn discover(fake: &Fake) -> Snapshot {
    Snapshot::new(SystemTime::UNIX_EPOCH, fake.client().discover().unwrap())
}

/// The findings about the shape.
fn judge(snapshot: &Snapshot, plan: Option<&Snapshot>) -> Vec<Finding> {
    let (mut checks, plan) = (Checks::default(), plan.map(|plan| Plan::from(&plan.fabric)));
    checks.plan = plan.as_ref();
    let mut findings = check(snapshot, &checks).findings;
    findings.retain(|finding| KINDS.contains(&finding.kind));
    findings
}

fn brief(findings: &[Finding]) -> Vec<String> {
    let line = |finding: &Finding| {
        let places: Vec<_> = finding.places.iter().map(ToString::to_string).collect();
        format!("{}: {}; {}", finding.rule, finding.message, places.join(", "))
    };
    findings.iter().map(line).collect()
}

#[test]
fn sound_fabrics_are_quiet() {
    let mut noise = Vec::new();
    for seed in seeds(48) {
        let rng = &mut Rng::with_seed(seed);
        let cluster = match seed % 8 {
            0 => Cluster::torus(rng),
            1 => Cluster::dragonfly(rng, seed % 16 == 1),
            2 => Cluster::director(rng),
            _ => Cluster::tree(rng),
        };
        let findings = brief(&judge(&discover(&cluster.start()), None));
        noise.extend(findings.into_iter().map(|finding| format!("seed {seed}: {finding}")));
    }
    assert!(noise.is_empty(), "{noise:#?}");
}

/// Plants a fault, if the cluster can have it. Returns the rule that must find it, and texts that
/// the finding must contain.
fn plant(cluster: &mut Cluster, fault: u64, rng: &mut Rng) -> Option<(&'static str, Vec<String>)> {
    // The first leaf has the local port.
    let host = rng.choice(&cluster.hosts[6..]).unwrap().clone();
    let leaf = rng.choice(&cluster.leaves[1..]).unwrap().clone();
    let leaf_of =
        |cluster: &Cluster, adapter: &str| cluster.peers[&cluster.ends(adapter)[0]].0.clone();
    let name = host[0].split(' ').next().unwrap().to_owned();
    match fault {
        0..=2 => {
            let switch = if fault == 2 { rng.choice(&cluster.spines)?.clone() } else { leaf };
            let mut uplinks = cluster.uplinks(&switch);
            let (all, lost) = (uplinks.len(), 1 + usize::from(fault == 1));
            rng.shuffle(&mut uplinks);
            let mut words =
                vec![format!("{switch} has {} uplink", all - lost), format!("have {all};")];
            for end in &uplinks[..lost] {
                words.push(format!("{switch} port {} <-> {}", end.1, cluster.pull(end).0));
            }
            Some(("uplinks-missing", words))
        }
        3 => {
            let adapter = rng.choice(&host).unwrap();
            let leaf = leaf_of(cluster, adapter);
            cluster.remove(adapter);
            Some(("host-lacks-adapter", vec![adapter.clone(), leaf]))
        }
        _ if !cluster.has_rails => None,
        4 => {
            cluster.cross(&host[0], &host[1]);
            Some((
                "adapter-on-other-rail",
                host[..2].iter().flat_map(|own| [own.clone(), leaf_of(cluster, own)]).collect(),
            ))
        }
        5 => {
            let other = leaf_of(cluster, &host[1]);
            let (_, port) = cluster.ends(&host[0])[0];
            cluster.remove(&host[0]);
            cluster.join((&host[0], port), (&other, 30));
            Some(("adapter-on-other-rail", vec![name, other]))
        }
        6 => {
            let is_beside = |other: &&Vec<String>| {
                **other != host && leaf_of(cluster, &other[0]) == leaf_of(cluster, &host[0])
            };
            let other = cluster.hosts.iter().find(is_beside)?.clone();
            cluster.cross(&host[0], &other[1]);
            Some(("adapter-on-other-rail", vec![host[0].clone(), other[1].clone()]))
        }
        7 => {
            let leaf = leaf_of(cluster, rng.choice(&host).unwrap());
            let mut beyond = cluster.ends(&leaf).into_iter().map(|end| &cluster.peers[&end].0);
            if beyond.any(|node| node.starts_with("store")) {
                return None;
            }
            cluster.remove(&leaf);
            Some(("host-lacks-adapter", vec!["a leaf seems to be down".into(), name]))
        }
        8 => {
            // The first card is gone, so each later card has taken the name of the one before it.
            let (leaf, last) = (leaf_of(cluster, &host[0]), host.len() - 1);
            (0..last).for_each(|rail| cluster.cross(&host[rail], &host[rail + 1]));
            cluster.remove(&host[last]);
            Some(("host-lacks-adapter", vec![name, leaf]))
        }
        _ => {
            let spine = cluster.peers[&cluster.uplinks(&leaf)[0]].0.clone();
            let mut ends = cluster.ends(&spine);
            ends.retain(|end| cluster.leaves.contains(&cluster.peers[end].0));
            ends.dedup_by_key(|end| cluster.peers[end].0.clone());
            let half = ends.get(..ends.len() / 2).filter(|half| half.len() >= 3)?;
            half.iter().for_each(|end| drop(cluster.pull(end)));
            Some(("uplinks-missing", vec![format!("uplinks-missing: {spine} ")]))
        }
    }
}

#[test]
fn one_fault_is_one_finding_with_its_evidence_unless_a_plan_tells_it() {
    let (mut wrong, mut planted) = (Vec::new(), [false; FAULTS as usize]);
    for seed in seeds(6 * FAULTS) {
        let rng = &mut Rng::with_seed(seed);
        let mut cluster = Cluster::tree(rng);
        let good = cluster.clone();
        let Some((rule, words)) = plant(&mut cluster, seed % FAULTS, rng) else {
            continue;
        };
        planted[(seed % FAULTS) as usize] = true;
        let now = discover(&cluster.start());
        let found = brief(&judge(&now, None));
        let tells =
            |line: &str| line.starts_with(rule) && words.iter().all(|word| line.contains(word));
        if !matches!(&found[..], [line] if tells(line)) {
            wrong.push(format!("seed {seed}: wanted {rule} {words:?}, found {found:?}"));
        }
        let again = brief(&judge(&now, Some(&discover(&good.start()))));
        wrong.extend(again.into_iter().map(|line| format!("seed {seed}, with a plan: {line}")));
    }
    assert!(wrong.is_empty() && !planted.contains(&false), "{planted:?} {wrong:#?}");
}

#[test]
fn what_does_not_answer_or_has_no_name_is_not_missing() {
    let mut noise = Vec::new();
    for seed in seeds(20) {
        let rng = &mut Rng::with_seed(seed);
        let cluster = Cluster::tree(rng);
        let (fake, adapter) =
            (cluster.start(), rng.choice(rng.clone().choice(&cluster.hosts).unwrap()).unwrap());
        fake.change(|network| match seed % 4 {
            0 => network.node(adapter).silent = true,
            1 => network.node(rng.choice(&cluster.leaves[1..]).unwrap()).silent = true,
            2 => network.node("spine01").silent = true,
            _ => {
                network.node(adapter).description =
                    b"MT4129 ConnectX7   Mellanox Technologies".into()
            }
        });
        let findings = brief(&judge(&discover(&fake), None));
        noise.extend(findings.into_iter().map(|finding| format!("seed {seed}: {finding}")));
    }
    assert!(noise.is_empty(), "{noise:#?}");
}

#[test]
fn leaves_under_a_director_are_alike_whichever_chips_they_are_on() {
    let mut cluster = Cluster::director(&mut Rng::with_seed(1));
    cluster.pull(&cluster.uplinks("leaf3")[2]);
    let found = brief(&judge(&discover(&cluster.start()), None));
    assert_eq!(found, ["uplinks-missing: leaf3 has 3 uplinks; its peers have 4; leaf3 port 55"]);
}

#[test]
fn a_spine_that_lacks_many_links_is_blamed_and_of_a_director_the_cables() {
    let blame = |cluster: &Cluster| {
        let findings = judge(&discover(&cluster.start()), None);
        assert_eq!(Vec::from_iter(findings.iter().map(|own| own.rule)), ["uplinks-missing"]);
        findings[0].blame.clone()
    };
    let mut cluster = Cluster::default();
    for leaf in (0..9).map(|leaf| format!("leaf{leaf}")) {
        (0..4).for_each(|host| cluster.attach(&format!("node{leaf}{host} HCA-1"), &leaf));
    }
    let chip = |blade| format!("MF0;big:MCS8500/L0{blade}/U1");
    for (spines, is_director) in
        [([0, 1, 2].map(|spine| format!("spine{spine}")), false), ([1, 2, 3].map(chip), true)]
    {
        let mut cluster = cluster.clone();
        for leaf in 0..9 {
            let short = usize::from((1..=3).contains(&leaf));
            cluster.add_uplinks(&format!("leaf{leaf}"), &spines[short..]);
        }
        match blame(&cluster) {
            Blame::Devices(devices) if !is_director => assert_eq!(devices[0].name, "spine0"),
            other => assert!(is_director && other == Blame::Cables, "{other:?}"),
        }
    }
}

#[test]
fn the_planes_of_a_cable_are_one_fault() {
    let rules = |change: fn(&mut Cluster)| -> Vec<_> {
        let mut cluster = Cluster::planes();
        change(&mut cluster);
        judge(&discover(&cluster.start()), None).iter().map(|finding| finding.rule).collect()
    };
    assert_eq!(rules(|_| {}), [""; 0]);
    assert_eq!(
        rules(|cluster| drop(cluster.pull(&("gpu3 mlx5_2".into(), 1)))),
        ["adapter-lacks-port"]
    );
    assert_eq!(
        rules(|cluster| cluster.cross("gpu3 mlx5_1", "gpu3 mlx5_2")),
        ["adapter-on-other-rail"]
    );
    assert_eq!(rules(|cluster| cluster.remove("gpu3 mlx5_1")), ["host-lacks-adapter"]);
    let uplink = |cluster: &mut Cluster| {
        (1..=4).for_each(|chip| drop(cluster.pull(&(format!("MF0;leaf2:Q3400_RA/U{chip}"), 34))));
    };
    assert_eq!(rules(uplink), ["uplinks-missing"]);
}

#[test]
fn adapters_and_leaves_have_rails_and_switches_their_like() {
    for seed in 0..8 {
        let cluster = Cluster::tree(&mut Rng::with_seed(seed));
        let fabric = discover(&cluster.start()).fabric;
        let shape = Shape::of(&fabric);
        let node = |name: &str| fabric.nodes().find(|node| node.to_string() == name).unwrap();
        let (host, leaf) = (&cluster.hosts[7], &cluster.leaves[1]);
        assert_eq!(shape.rails(), if cluster.has_rails { host.len() } else { 0 }, "{seed}");
        for (rail, adapter) in host.iter().enumerate() {
            assert_eq!(shape.rail(node(adapter)), cluster.has_rails.then_some(rail), "{seed}");
        }
        let has_one_rail = cluster.has_rails && host.len() <= 4;
        assert_eq!(shape.rail(node(leaf)), has_one_rail.then_some(1), "{seed}");
        assert_eq!(shape.uplinks(node(leaf)).count(), cluster.uplinks(leaf).len(), "{seed}");
        let like: Vec<_> = shape.like(node(leaf)).iter().map(ToString::to_string).collect();
        for other in &cluster.leaves {
            assert_eq!(like.contains(other), other.starts_with("leaf0"), "{seed} {other}");
        }
    }
}
