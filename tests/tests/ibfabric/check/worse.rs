//! Properties that are tested on random fabrics: one more fault never makes a failing check pass, a
//! filter hides only what it names, and a finding keeps its ID.

use fastrand::Rng;
use ib_mad::health::rule::Worse;
use ib_mad::health::{Checks, Diagnosis, Kind, Known, Severity, check};
use ib_mad::names::is_name;
use ib_mad::snapshot::Snapshot;
use ib_tests::fake::Counter::{LinkDowned, SymbolErrors, XmitData, XmitDiscards};
use ib_tests::fake::{Cable, Fake, Speed};

use super::layout::cluster::{Cluster, End};
use super::layout::seeds;

/// A cluster whose switches have counted traffic on every link, as those in use have.
fn running(cluster: &Cluster) -> Fake {
    let fake = cluster.start();
    fake.change(|network| {
        for (node, port) in cluster.peers.keys() {
            network.port((node, *port)).counters.insert(XmitData, 72);
        }
    });
    fake
}

/// Damages one cable, or one device. A cable that was pulled before is left out.
fn damage(fake: &Fake, cluster: &mut Cluster, rng: &mut Rng) -> String {
    let Some((near, far)) = rng.choice(&cluster.peers).map(|(a, b)| (a.clone(), b.clone())) else {
        return String::new();
    };
    let (end, kind) = ((&*near.0, near.1), rng.u8(..8));
    let pull = |cluster: &mut Cluster, end: &End| {
        cluster.pull(end);
        fake.change(|network| network.unplug((&end.0, end.1)));
    };
    match kind {
        0 | 1 => pull(cluster, &near),
        2 => cluster.ends(&near.0).iter().for_each(|end| pull(cluster, end)),
        3 => fake.change(|network| network.node(&near.0).silent = true),
        4 => fake.change(|network| {
            let (speed, lanes) =
                [(Speed::Sdr, 4), (Speed::Hdr, 1), (Speed::Edr, 2)][rng.usize(..3)];
            network.unplug(end);
            network.plug(&Cable::new(end, (&far.0, far.1)).degraded(speed, lanes));
        }),
        _ => fake.change(|network| {
            let counter = [SymbolErrors, LinkDowned, XmitDiscards][usize::from(kind - 5)];
            *network.port(end).counters.entry(counter).or_default() += rng.u64(101..=120);
        }),
    }
    format!("{kind} at {near:?}")
}

fn sweep(fake: &Fake) -> Snapshot {
    fake.client().snapshot(&Default::default()).unwrap()
}

/// The kind and the rule of each observation of a fault.
fn observed(diagnosis: &Diagnosis) -> Vec<(Kind, &'static str)> {
    let places = diagnosis.findings.iter().flat_map(|finding| &finding.places);
    let rules = places.flat_map(|place| &place.observations).map(|own| own.rule);
    let faults = rules.filter(|rule| rule.severity != Severity::Hint);
    let mut all = Vec::from_iter(faults.map(|rule| (rule.kind, rule.name)));
    all.sort_unstable();
    all
}

#[test]
fn one_more_fault_never_makes_a_check_pass() {
    for seed in seeds(12) {
        let rng = &mut Rng::with_seed(seed);
        let mut cluster = Cluster::tree(rng);
        let (fake, mut done) = (running(&cluster), Vec::new());
        assert!(check(&sweep(&fake), &Checks::default()).is_healthy(), "seed {seed}");
        for _ in 0..8 {
            done.push(damage(&fake, &mut cluster, rng));
            let diagnosis = check(&sweep(&fake), &Checks::default());
            assert!(!diagnosis.is_healthy(), "seed {seed} passes after {done:?}");
        }
    }
}

#[test]
fn a_filter_hides_only_what_it_names() {
    let mut hosts_tried = 0;
    for seed in seeds(12) {
        let rng = &mut Rng::with_seed(1000 + seed);
        let mut cluster = Cluster::tree(rng);
        let fake = running(&cluster);
        (0..6).for_each(|_| drop(damage(&fake, &mut cluster, rng)));
        let snapshot = sweep(&fake);
        let all = check(&snapshot, &Checks::default());
        assert!(!all.findings.is_empty(), "seed {seed}");
        for finding in &all.findings {
            let (kinds, mut checks) = ([finding.kind], Checks::default());
            checks.ignore = &kinds;
            let mut others = observed(&all);
            others.retain(|&(kind, _)| kind != finding.kind);
            assert_eq!(observed(&check(&snapshot, &checks)), others, "seed {seed}: {finding}");

            // `--hosts` must keep the finding for a host that is cut off, or that has the fault
            // itself.
            let ends = finding.faulty_places().iter().flat_map(|place| place.ends());
            let hosts =
                finding.hosts.cut_off.iter().chain(ends.filter_map(|end| end.host.as_ref()));
            if let Some(host) = rng.choice(Vec::from_iter(hosts.filter(|own| is_name(own)))) {
                let (hosts, mut checks) = (host.parse().unwrap(), Checks::default());
                checks.hosts = Some(&hosts);
                let mut told = check(&snapshot, &checks).findings.into_iter();
                assert!(told.any(|own| own.rule == finding.rule), "seed {seed}, {host}: {finding}");
                hosts_tried += 1;
            }
        }

        let stored = Known::from_json(&serde_json::to_string(&all).unwrap()).unwrap();
        for known in [Known::from_iter(&all.findings), stored] {
            let mut checks = Checks::default();
            checks.known = Some(&known);
            assert_eq!(check(&snapshot, &checks).findings, [], "seed {seed}");
        }
        // With `--known`, any change of a value that the rule does not list counts as worse. Only
        // counters may be unlisted.
        let places = all.findings.iter().flat_map(|finding| &finding.places);
        for own in places.flat_map(|place| &place.observations) {
            for name in own.values.keys().filter(|name| own.rule.worse(name) == Worse::Changed) {
                assert!(name.contains("_counter") || name.starts_with("port_"), "{name}");
            }
        }
    }
    assert!(hosts_tried > 0, "no finding named a host");
}

#[test]
fn a_finding_keeps_its_id_when_its_worst_place_changes() {
    let site = crate::Site::new();
    let id = |options| site.finds_one(options, "errors")["id"].clone();
    site.count(("leaf1", 2), SymbolErrors, 20);
    let first = id("");
    site.count(("h11", 1), SymbolErrors, 900);
    site.change(|network| network.node("leaf1").description = b"renamed".into());
    assert_eq!(id(""), first);
}
