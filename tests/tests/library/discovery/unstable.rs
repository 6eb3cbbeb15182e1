//! Links that come, go or move while the fabric is discovered.

use std::time::Duration;

use ib_mad::fabric::{Fabric, FaultKind};
use ib_mad::health::{self, Checks, Kind};
use ib_mad::smp::{PortInfo, SmInfo};
use ib_mad::snapshot::Options;
use ib_tests::fake::{Cable, Fake, Network};

use super::{End, Ends, cables, discover, faults, names, tangle};

/// How many random fabrics each property is tried on.
const SEEDS: u64 = 150;

fn plug(network: &mut Network, [a, b]: &Ends) {
    network.plug(&Cable::new((&a.0, a.1), (&b.0, b.1)));
}

/// Before each try of a request, pulls or plugs in again each cable for which `is_due` says so.
fn flap(fake: &Fake, cables: Vec<Ends>, mut is_due: impl FnMut() -> bool + Send + 'static) {
    let mut cables: Vec<_> = cables.into_iter().map(|cable| (cable, true)).collect();
    let mut jitter = fastrand::Rng::with_seed(0);
    fake.hook(move |request, network| {
        for (cable, is_up) in cables.iter_mut().filter(|_| is_due()) {
            *is_up = !*is_up;
            match is_up {
                true => plug(network, cable),
                false => network.unplug((&cable[0].0, cable[0].1)),
            }
        }
        network.answer(request).delay(Duration::from_micros(jitter.u64(..500)))
    });
}

/// A random fabric whose subnet manager runs on a switch, or on a host with one cable.
fn managed_tangle(rng: &mut fastrand::Rng) -> (Fake, Vec<Ends>) {
    let (fake, cables) = tangle(rng);
    let has_one_address = |name: &&String| {
        name.starts_with('s') || cables.iter().filter(|[host, _]| host.0 == **name).count() == 1
    };
    let names: Vec<_> = cables.iter().flatten().map(|end| &end.0).filter(has_one_address).collect();
    fake.change(|network| {
        network.node("h0").sm_state = None;
        network.node(rng.choice(names).unwrap()).sm_state = Some(3);
        network.sweep();
    });
    (fake, cables.into_iter().collect())
}

/// Asserts that a snapshot of a fabric whose links change shows no node twice, and has a fault
/// wherever it lacks the peer of a link that is up.
fn assert_invents_nothing(fake: &Fake, seed: u64) -> Fabric {
    let snapshot = fake.client().snapshot(&Options::default()).unwrap();
    let fabric = &snapshot.fabric;
    assert!(!fabric.nodes().any(|node| node.shares_guid()), "seed {seed}: {:?}", names(fabric));
    let invented = [Kind::DuplicateGuid, Kind::MultipleMasters];
    let findings = health::check(&snapshot, &Checks::default()).findings;
    assert!(!findings.iter().any(|found| invented.contains(&found.kind)), "{seed}: {findings:?}");
    for port in fabric.switches().flat_map(|switch| switch.ports().skip(1)) {
        let is_loose = port.peer().is_none() && port.info().is_some_and(PortInfo::is_link_up);
        let mut faults = fabric.faults().iter();
        let is_named =
            faults.any(|fault| fault.port.map(|n| fault.node.port(n)) == Some(port.id()));
        assert!(!is_loose || is_named, "seed {seed}: {port}");
    }
    snapshot.fabric
}

#[test]
fn links_that_flap_invent_nothing_at_any_timing() {
    let mut doubted = 0;
    for seed in 0..SEEDS {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (fake, all) = managed_tangle(&mut rng);
        let count = if rng.bool() { 1 } else { rng.usize(2..6) };
        let flapping = rng.choose_multiple(all.iter().cloned(), count);
        let (period, is_regular, mut tries) = (1u32 << rng.u8(..9), rng.bool(), rng.u32(..256));
        flap(&fake, flapping, move || {
            tries += 1;
            (if is_regular { tries % period } else { rng.u32(..period) }) == 0
        });
        let fabric = assert_invents_nothing(&fake, seed);
        let is_named = fabric.nodes().all(|node| node.description().is_some());
        assert!(
            !is_named || cables(&fabric).iter().all(|cable| all.contains(cable)),
            "seed {seed}"
        );
        doubted += u32::from(fabric.faults().iter().any(|fault| fault.kind == FaultKind::Unstable));
    }
    assert!(doubted > 10, "the flaps hardly ever mattered: {doubted}");
}

#[test]
fn cables_that_come_go_and_move_invent_nothing() {
    for seed in 0..SEEDS {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (fake, mut plugged) = managed_tangle(&mut rng);
        let span = 2 * discover(&fake).requests();
        let mut moments: Vec<_> = (0..rng.usize(1..12)).map(|_| rng.u64(..span)).collect();
        let (mut free, mut tries) = (Vec::<End>::new(), 0);
        fake.hook(move |request, network| {
            tries += 1;
            for _ in moments.extract_if(.., |moment| *moment <= tries) {
                // Pulls up to two cables, and joins some of all the loose ends at random.
                for _ in 0..rng.usize(..=plugged.len().min(2)) {
                    let cable = plugged.swap_remove(rng.usize(..plugged.len()));
                    network.unplug((&cable[0].0, cable[0].1));
                    free.extend(cable);
                }
                rng.shuffle(&mut free);
                for _ in 0..rng.usize(..=free.len() / 2) {
                    plugged.push([free.remove(0), free.remove(0)]);
                    plug(network, plugged.last().unwrap());
                }
            }
            network.answer(request).delay(Duration::from_micros(rng.u64(..500)))
        });
        assert_invents_nothing(&fake, seed);
    }
}

#[test]
fn a_real_duplicate_is_found_also_beside_a_link_that_flaps() {
    let (mut tried, mut found, mut found_beside_flaps) = (0, 0, 0);
    for seed in 0..SEEDS / 2 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (fake, all) = tangle(&mut rng);
        let ends = all.iter().flatten().filter(|end| end.0.starts_with('s'));
        let switches: Vec<_> = ends.map(|end| end.0.clone()).collect();
        let twins = [(); 2].map(|()| rng.choice(&switches).unwrap().clone());
        let is_aside =
            |[a, b]: &&Ends| a.0 != "h0" && a.0.starts_with('h') && !twins.contains(&b.0);
        let Some(aside) = all.iter().find(is_aside).filter(|_| twins[0] != twins[1]) else {
            continue;
        };
        // If the cables between two switches with one GUID mirror each other, they look like
        // loopback cables.
        let mirror = |[a, b]: &Ends| [(a.0.clone(), b.1), (b.0.clone(), a.1)];
        let joins_twins =
            |[a, b]: &&Ends| a.0 != b.0 && twins.contains(&a.0) && twins.contains(&b.0);
        if all.iter().filter(joins_twins).any(|cable| all.contains(&mirror(cable))) {
            continue;
        }
        fake.change(|network| network.node(&twins[1]).guid = network.node(&twins[0]).guid);
        let count = |fabric: &Fabric| fabric.nodes().filter(|node| node.shares_guid()).count();
        tried += 1;

        // Discovery can miss a duplicate GUID. But if it reports any fault, its result must be
        // exact.
        let fabric = discover(&fake);
        if !fabric.faults().is_empty() {
            assert_eq!((cables(&fabric), count(&fabric)), (all.clone(), 2), "seed {seed}");
            found += 1;
        }
        flap(&fake, vec![aside.clone()], move || rng.u8(..20) == 0);
        let count = count(&discover(&fake));
        assert!(count <= 2, "seed {seed}");
        found_beside_flaps += count / 2;
    }
    assert!(
        found.min(found_beside_flaps) * 10 >= tried * 9,
        "{found}, {found_beside_flaps}/{tried}"
    );
}

#[test]
fn a_link_that_goes_down_before_its_probe_is_no_silent_node() {
    let fake = Fake::lab();
    fake.hook(|request, network| {
        if request.node.as_deref() == Some("gpu04") {
            network.unplug(("gpu04", 1));
        }
        network.answer(request)
    });
    let snapshot = fake.client().snapshot(&Options::default()).unwrap();
    assert_eq!(faults(&snapshot.fabric), [("leaf2".into(), Some(1), FaultKind::Unstable)]);
    let diagnosis = health::check(&snapshot, &Checks::default());
    assert!(diagnosis.findings.iter().all(|finding| finding.kind != Kind::SilentNode));
    assert!(format!("{:?}", diagnosis.unchecked).contains("went down during the discovery"));

    let mut file = Vec::new();
    snapshot.write(&mut file).unwrap();
    assert!(String::from_utf8_lossy(&file).contains(r#""kind":"unstable""#));
    let read = ib_mad::snapshot::Snapshot::read(&file[..]).unwrap();
    assert_eq!(faults(&read.fabric), faults(&snapshot.fabric));
}

#[test]
fn a_manager_that_two_routes_lead_to_counts_once() {
    let fake = Fake::lab();
    fake.change(|network| network.node("gpu04").sm_state = Some(2));
    fake.hook(|request, network| match request.is::<SmInfo>() {
        true => {
            let mut info = SmInfo::default();
            info.set_guid(ib_mad::Guid(network.node("login01").port_guid(1)));
            info.set_sm_state(ib_mad::smp::SmState::MASTER);
            request.reply(ib_mad::Layout::as_bytes(&info))
        }
        false => network.answer(request),
    });
    let snapshot = fake.client().snapshot(&Options::default()).unwrap();
    assert_eq!((snapshot.masters().count(), snapshot.gaps.len()), (1, 1));
}
