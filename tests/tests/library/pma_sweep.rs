//! The sweep of a fabric's counters, on the fake fabric.

use std::time::Duration;

use ib_mad::engine::Job;
use ib_mad::fabric::Fabric;
use ib_mad::pma::*;
use ib_mad::sa::PathRecord;
use ib_mad::{ClassPortInfo, Layout, Lid};
use ib_tests::fake::{self, Answer, Fake, Request};
use ib_tests::topology;

/// The lab's switches have 12, 12 and 8 ports, two of them a port 0 too; its other nodes have 7.
const LAB_PORTS: usize = 41;

struct Swept {
    fabric: Fabric,
    readings: Readings,
    requests: Vec<Request>,
    time: Duration,
}

impl Swept {
    /// Discovers the healthy fabric, lets `spoil` change it, and then sweeps its counters.
    fn new(fake: &Fake, options: SweepOptions, spoil: impl FnOnce(&Fake)) -> Self {
        let mut client = fake.client();
        let fabric = client.discover().unwrap();
        spoil(fake);
        fake.take_requests();
        let start = fake.elapsed();
        let readings = client.run(Sweep::new(&fabric, options)).unwrap();
        Self { fabric, readings, requests: fake.take_requests(), time: fake.elapsed() - start }
    }

    fn get(&self, name: &str, port: u8, counter: Counter) -> Option<Reading> {
        let node = self.fabric.nodes().find(|node| node.to_string().starts_with(name))?;
        self.readings.get(node.id().port(port))?.counters.get(counter)
    }

    fn failures(&self) -> Vec<(String, Option<u8>)> {
        let name = |failure: &SweepFailure| self.fabric.node(failure.node).unwrap().to_string();
        self.readings.failures.iter().map(|failure| (name(failure), failure.port)).collect()
    }
}

fn count(fake: &Fake, port: fake::End, counter: fake::Counter, value: u64) {
    fake.change(|network| network.port(port).counters.insert(counter, value));
}

fn options(scope: Scope, reset: &[Counter]) -> SweepOptions {
    let mut options = SweepOptions::default();
    (options.scope, options.reset) = (scope, reset.to_vec());
    options
}

#[test]
fn each_agent_is_read_in_the_widest_form_that_it_has() {
    let fake = Fake::lab();
    fake.change(|network| {
        network.node("qdr02").pma_capabilities = 0;
        network.node("gpu04").pma_capabilities_2 = 2;
    });
    for name in ["qdr02", "gpu04", "leaf1"] {
        count(&fake, (name, 1), fake::Counter::XmitData, 5 << 32);
        count(&fake, (name, 1), fake::Counter::LinkDowned, 300);
    }
    let swept = Swept::new(&fake, SweepOptions::default(), |_| {});
    assert_eq!((swept.readings.ports.len(), swept.failures()), (LAB_PORTS, vec![]));
    assert!(!swept.requests.iter().any(Request::is_set));

    let value =
        |name, counter| swept.get(name, 1, counter).map(|read| (read.value(), read.is_saturated()));
    assert_eq!(value("qdr02", Counter::PortXmitData), Some((0xffff_ffff * 4, true)));
    assert_eq!(value("leaf1", Counter::PortXmitData), Some((20 << 32, false)));
    assert_eq!(value("leaf1", Counter::LinkDownedCounter), Some((255, true)));
    assert_eq!(value("gpu04", Counter::LinkDownedCounter), Some((300, false)));
    assert_eq!(value("qdr02", Counter::PortXmitWait), None);
    assert_eq!(value("leaf1", Counter::PortXmitWait), Some((0, false)));

    // There is one request for each of the ten agents, and there are two for each port, except for
    // two ports that need only one.
    assert_eq!(swept.requests.len(), 10 + 2 * LAB_PORTS - 2);
}

#[test]
fn a_clean_sum_spares_a_switchs_ports() {
    let fake = Fake::lab();
    count(&fake, ("leaf2", 4), fake::Counter::RcvErrors, 6);
    count(&fake, ("spine1", 1), fake::Counter::RcvErrors, 5);
    let mut options = options(Scope::Errors, &[]);
    options.thresholds.set(Counter::PortRcvErrors, 5);
    let swept = Swept::new(&fake, options, |_| {});
    let raw = |name, port, counter| swept.get(name, port, counter).map(Reading::raw);
    assert_eq!(raw("spine1", ALL_PORTS, Counter::PortRcvErrors), Some(5));
    assert_eq!(raw("spine1", 1, Counter::PortRcvErrors), None);
    assert_eq!(raw("leaf2", 4, Counter::PortRcvErrors), Some(6));
    assert_eq!(raw("leaf2", 4, Counter::PortRcvData), Some(0));
    assert_eq!(raw("leaf2", 5, Counter::PortRcvData), None);
}

#[test]
fn dead_agents_cost_one_timeout_between_them() {
    let fake = Fake::from_topology(&topology::fat_tree(64));
    let swept = Swept::new(&fake, SweepOptions::default(), |fake| {
        fake.hook(|request, network| match request.node.as_deref() {
            Some("leaf0001" | "spine0003" | "gpu00007") => Answer::none(),
            _ => network.answer(request),
        });
    });
    let mut failures = swept.failures();
    failures.sort();
    let expected = [("gpu00007 mlx5_0", Some(1)), ("leaf0001", None), ("spine0003", None)];
    assert_eq!(failures, expected.map(|(name, port)| (name.to_owned(), port)));
    assert_eq!(swept.readings.ports.len(), 63 + 32 * 65);
    assert_eq!(swept.time.as_secs(), 4);
}

#[test]
fn an_agent_that_falls_short_gives_what_it_has() {
    const CLASS_PORT_INFO: u16 = 0x01;
    const EXTENDED: u16 = 0x1d;

    let fake = Fake::lab();
    count(&fake, ("leaf1", 3), fake::Counter::XmitData, 9);
    let swept = Swept::new(&fake, SweepOptions::default(), |fake| {
        fake.hook(|request, network| match (request.node.as_deref(), request.attribute()) {
            (Some("leaf1"), CLASS_PORT_INFO) | (Some("slow05"), EXTENDED) => Answer::none(),
            (Some("qdr02"), CLASS_PORT_INFO) | (Some("gpu04"), EXTENDED) => {
                request.refuse(Request::UNSUPPORTED)
            }
            _ => network.answer(request),
        });
    });
    assert_eq!((swept.readings.ports.len(), swept.failures().len()), (LAB_PORTS, 4));
    assert_eq!(swept.get("leaf1", 3, Counter::PortXmitData).unwrap().raw(), 9);
    for name in ["qdr02", "gpu04"] {
        assert_eq!(swept.get(name, 1, Counter::PortXmitData).unwrap().bits(), 32);
    }
    assert_eq!(swept.get("slow05", 1, Counter::PortXmitData), None);
    assert!(swept.get("slow05", 1, Counter::PortRcvErrors).is_some());
}

#[test]
fn loss_busy_and_redirects_change_nothing() {
    let fake = Fake::lab();
    count(&fake, ("gpu04", 1), fake::Counter::SymbolErrors, 7);
    let calm = Swept::new(&fake, SweepOptions::default(), |_| {});
    let rough = Swept::new(&fake, SweepOptions::default(), |fake| {
        let mut random = fastrand::Rng::with_seed(1);
        fake.hook(move |request, network| {
            let mut info = ClassPortInfo::default();
            info.set_redirect_lid(Lid(request.lid));
            info.set_redirect_qp(1);
            match random.u8(..20) {
                0 => Answer::none(),
                1 | 2 => request.reply_with(2, info.as_bytes()),
                3..8 => request.refuse(Request::BUSY),
                _ => network.answer(request),
            }
        });
    });
    assert_eq!(rough.readings.ports, calm.readings.ports);
    assert!(rough.requests.len() > calm.requests.len() + 20);
}

#[test]
fn ports_with_no_lid_of_their_own_are_not_asked() {
    let fake = Fake::lab();
    fake.change(|network| {
        network.port(("slow05", 1)).lid = 5;
        network.port(("qdr02", 1)).lid = 0;
    });
    let swept = Swept::new(&fake, SweepOptions::default(), |_| {});
    let errors: Vec<_> =
        swept.readings.failures.iter().map(|failure| failure.error.clone()).collect();
    let shared = SweepError::SharedLid(Lid(5));
    assert_eq!(errors, [SweepError::NoLid, shared.clone(), shared]);
    assert!(swept.requests.iter().all(|request| ![0, 5].contains(&request.lid)));
}

#[test]
fn a_lid_within_the_lmc_of_another_port_is_not_asked() {
    let fake = Fake::lab();
    fake.change(|network| {
        (network.port(("qdr02", 1)).lid, network.port(("qdr02", 1)).lmc) = (40, 2);
        network.port(("gpu04", 1)).lid = 43;
        network.sweep();
    });
    let swept = Swept::new(&fake, SweepOptions::default(), |_| {});
    assert_eq!(swept.failures(), [("gpu04 mlx5_0".into(), Some(1))]);
    assert_eq!(swept.readings.failures[0].error, SweepError::SharedLid(Lid(43)));
    assert!(swept.requests.iter().all(|request| request.lid != 43));
    assert_eq!(Vec::from_iter(swept.fabric.lid_clashes().iter().map(Vec::len)), [2]);
}

#[test]
fn a_lid_that_now_leads_elsewhere_gives_and_loses_no_counters() {
    for reset in [&[][..], &[Counter::SymbolErrorCounter]] {
        let fake = Fake::lab();
        for name in ["gpu04", "qdr02", "slow05"] {
            count(&fake, (name, 1), fake::Counter::SymbolErrors, 9);
        }
        let mut options = options(Scope::All, reset);
        options.confirm_lids = true;
        let swept = Swept::new(&fake, options, |fake| {
            fake.change(|network| {
                let lid = std::mem::replace(&mut network.port(("gpu04", 1)).lid, 40);
                network.port(("qdr02", 1)).lid = lid;
                (network.port(("slow05", 1)).m_key, network.port(("slow05", 1)).m_key_protect) =
                    (7, 2);
                network.sweep();
            });
        });
        let errors: Vec<_> = swept.readings.failures.iter().map(|failure| &failure.error).collect();
        assert!(
            matches!(errors[..], [_, SweepError::WrongPort(Lid(5), _), SweepError::Unconfirmed(_)]),
            "{errors:?}"
        );
        assert_eq!(swept.get("gpu04", 1, Counter::SymbolErrorCounter), None);
        assert_eq!(swept.get("slow05", 1, Counter::SymbolErrorCounter).is_some(), reset.is_empty());
        for name in ["gpu04", "qdr02", "slow05"] {
            let left =
                fake.change(|network| network.port((name, 1)).counters.values().sum::<u64>());
            assert_eq!(left, 9, "{name}");
        }
    }
}

#[test]
fn only_what_was_asked_for_and_read_is_reset() {
    let fake = Fake::lab();
    for port in [("leaf1", 1), ("leaf1", 2), ("leaf2", 1)] {
        count(&fake, port, fake::Counter::LinkDowned, 3);
        count(&fake, port, fake::Counter::SymbolErrors, 4);
    }
    let swept = Swept::new(&fake, options(Scope::Errors, &[Counter::LinkDownedCounter]), |fake| {
        fake.hook(|request, network| match (request.lid, request.data()[1]) {
            (10, 2) if !request.is_set() => Answer::none(),
            _ => network.answer(request),
        });
    });
    assert_eq!(swept.failures(), [("leaf1".into(), Some(2))]);
    assert_eq!(swept.get("leaf1", 1, Counter::LinkDownedCounter).unwrap().raw(), 3);
    let left = |port| fake.change(|network| network.port(port).counters.values().sum::<u64>());
    assert_eq!([("leaf1", 1), ("leaf1", 2), ("leaf2", 1)].map(left), [4, 7, 4]);
}

#[test]
fn requests_take_the_service_level_of_their_path() {
    let fake = Fake::lab();
    fake.hook(|request, network| {
        network.answer(request).edit(|records| {
            for record in records.chunks_exact_mut(PathRecord::LEN) {
                // The SL becomes the low byte of the DLID.
                record[53] = record[41];
            }
        })
    });
    let mut client = fake.client();
    let mut options = SweepOptions::default();
    options.service_levels = client.service_levels().unwrap();
    fake.hook(|request, network| network.answer(request));
    let fabric = client.discover().unwrap();

    let mut sweep = Sweep::new(&fabric, options);
    let requests: Vec<_> = std::iter::from_fn(|| sweep.poll_request()).collect();
    assert_eq!(requests.len(), 10);
    for (_, request) in requests {
        let ib_mad::Destination::Address(address) = request.destination() else {
            panic!("{request:?} has no service level");
        };
        assert_eq!(u16::from(address.sl), address.lid.0);
    }
}

#[test]
fn whatever_agents_say_each_port_is_read_or_has_a_failure() {
    let fake = Fake::lab();
    let (mut read, mut failed) = (0, 0);
    for seed in 0..30 {
        fake.hook(|request, network| network.answer(request));
        let scope = [Scope::All, Scope::Traffic, Scope::Errors][seed as usize % 3];
        let mut options = options(scope, &Counter::ALL[..seed as usize % 5 * 5]);
        options.details = true;
        let swept = Swept::new(&fake, options, |fake| {
            let mut random = fastrand::Rng::with_seed(seed);
            fake.hook(move |request, _| {
                let (data, length) = ([(); 192].map(|()| random.u8(..)), random.usize(..1000));
                let status = if random.u8(..8) == 0 { random.u16(..32) } else { 0 };
                request.reply_with(status, &data).edit_mad(|mad| mad.truncate(length))
            });
        });
        for port in swept.fabric.nodes().flat_map(Sweep::ports_of) {
            let (id, readings) = (port.id(), &swept.readings);
            let covers = |failure: &SweepFailure| {
                failure.node == id.node && failure.port.is_none_or(|n| n == id.number)
            };
            assert!(
                readings.get(id).is_some() || readings.failures.iter().any(covers),
                "{seed}: {port}"
            );
        }
        read += swept.readings.ports.len();
        failed += swept.readings.failures.len();
    }
    assert!(read > 0 && failed > 0, "{read} ports were read, and there were {failed} failures");
}
