//! Events. Each cause gives one event, and data that could not be read gives none.

use std::collections::BTreeSet;

use ib_mad::health::{Checks, Event, Events, Finding};
use ib_mad::snapshot::Options;
use ib_mad::watch::Watcher;
use ib_tests::fake::{Answer, Cable, Counter, Network, Speed};

use crate::{INIT, MASTER, Site};

struct Scene {
    site: Site,
    watcher: Watcher,
    events: Events,
}

impl Scene {
    fn new() -> Self {
        let mut scene = Self {
            site: Site::new(),
            watcher: Watcher::new(Options::default()),
            events: Events::default(),
        };
        scene.tells(|_| {}, &[]);
        scene
    }

    /// Asserts that a change gives exactly these events. Each is given as its kind and a name that
    /// it must mention.
    #[track_caller]
    fn tells(
        &mut self,
        change: impl FnOnce(&mut Network),
        expected: &[(&str, &str)],
    ) -> Vec<Event> {
        self.site.change(change);
        let round = self.site.client().watch(&mut self.watcher).unwrap();
        let events = self.events.advance(round.snapshot, &Checks::default());
        let fits = |(event, (kind, name)): (&Event, &(&str, &str))| {
            event.kind.name() == *kind
                && format!("{:?} {}", event.places, event.after).contains(name)
        };
        assert!(
            events.len() == expected.len() && events.iter().zip(expected).all(fits),
            "{events:#?}"
        );
        events
    }
}

fn host_cable() -> Cable {
    Cable::new(("h21", 1), ("leaf2", 2))
}

fn uplink(spine: u8) -> Cable {
    Cable::new(("leaf2", 5 + spine), (&format!("spine{spine}"), 3))
}

#[test]
fn each_cause_is_one_event() {
    let mut scene = Scene::new();
    scene.tells(|network| network.unplug(("h21", 1)), &[("link-down", "h21")]);
    let narrow = host_cable().degraded(Speed::Hdr, 1);
    let up = scene.tells(|network| network.plug(&narrow), &[("link-up", "h21")]);
    assert_eq!(up[0].raised[0].kind.name(), "link-width");
    let replug = |network: &mut Network| {
        network.unplug(("h21", 1));
        network.plug(&host_cable());
    };
    assert_eq!(scene.tells(replug, &[("link-rate", "h21")])[0].cleared.len(), 1);
    scene.tells(replug, &[("link-flapped", "h21")]);

    scene.tells(|network| network.unplug(("leaf2", 5)), &[("link-down", "spine0")]);
    scene.tells(|network| network.plug(&uplink(0)), &[("link-up", "spine0")]);
    scene.tells(
        |network| (5..8).for_each(|port| network.unplug(("leaf2", port))),
        &[("node-gone", "leaf2")],
    );
    scene.tells(
        |network| (0..3).for_each(|spine| network.plug(&uplink(spine))),
        &[("node-up", "leaf2")],
    );
    scene.tells(|network| network.node("h12").silent = true, &[("node-silent", "h12")]);
    scene.tells(|_| {}, &[]);
    scene.tells(|network| network.node("h12").silent = false, &[("node-answers", "h12")]);

    let lost = scene.tells(|network| network.node("h00").sm_state = None, &[("manager", "")]);
    assert_eq!(lost[0].raised[0].kind.name(), "no-sm");
    let take_over = |network: &mut Network| {
        network.node("h30").sm_state = Some(MASTER);
        network.sweep();
    };
    scene.tells(take_over, &[("manager", "h30")]);
    scene.tells(|_| {}, &[]);
    assert!(scene.events.findings().is_empty());
}

#[test]
fn a_link_gets_one_round_to_become_active() {
    let mut scene = Scene::new();
    let plug_in_init = |network: &mut Network| {
        network.plug(&host_cable());
        [("h21", 1), ("leaf2", 2)].into_iter().for_each(|end| network.port(end).state = INIT);
    };
    for is_stuck in [false, true] {
        scene.tells(|network| network.unplug(("h21", 1)), &[("link-down", "h21")]);
        scene.tells(plug_in_init, &[("link-up", "h21")]);
        if is_stuck {
            scene.tells(|_| {}, &[("finding-new", "h21")]);
        }
        scene.tells(Network::sweep, if is_stuck { &[("link-state", "h21")] } else { &[] });
    }
}

#[test]
fn what_cannot_be_read_has_not_gone() {
    let mut scene = Scene::new();
    let errors = |count| {
        move |network: &mut Network| {
            network.port(("h22", 1)).counters.insert(Counter::SymbolErrors, count);
        }
    };
    scene.tells(errors(500), &[("finding-new", "h22")]);
    scene.tells(errors(900), &[]);
    scene.site.hook(|request, network| match request.node.as_deref() {
        Some("h22") if !request.is_smp() => Answer::none(),
        _ => network.answer(request),
    });
    scene.tells(|_| {}, &[]);
    scene.site.hook(|request, network| network.answer(request));

    scene.tells(|network| network.node("leaf2").silent = true, &[("node-silent", "leaf2")]);
    scene.tells(|network| network.unplug(("h21", 1)), &[]);
    scene.tells(
        |network| network.node("leaf2").silent = false,
        &[("node-answers", "leaf2"), ("link-down", "h21")],
    );

    scene.tells(|network| network.unplug(("h00", 1)), &[("sight-lost", "")]);
    scene.tells(|_| {}, &[]);
    let back = [("sight-back", ""), ("link-flapped", "h00")];
    scene.tells(|network| network.plug(&Cable::new(("h00", 1), ("leaf0", 1))), &back);
    scene.tells(errors(0), &[("finding-gone", "h22")]);

    scene.tells(|network| network.node("h12").silent = true, &[("node-silent", "h12")]);
    scene.tells(|network| network.unplug(("h12", 1)), &[("link-down", "h12")]);
    assert!(scene.events.findings().is_empty());
}

#[test]
fn what_was_told_between_two_silences_is_not_told_again() {
    let mut scene = Scene::new();
    scene.tells(|network| network.node("h12").silent = true, &[("node-silent", "h12")]);
    scene.tells(|network| network.unplug(("h21", 1)), &[("link-down", "h21")]);
    scene.tells(|network| network.node("leaf2").silent = true, &[("node-silent", "leaf2")]);
    scene.tells(|network| network.node("leaf2").silent = false, &[("node-answers", "leaf2")]);
}

#[test]
fn a_link_that_falls_during_a_discovery_is_still_told() {
    let mut scene = Scene::new();
    scene.watcher = Watcher::new(Options::default());
    scene.site.hook(|request, network| {
        if request.node.as_deref() == Some("h21") {
            network.unplug(("h21", 1));
        }
        network.answer(request)
    });
    scene.tells(|_| {}, &[]);
    scene.tells(|_| {}, &[("link-down", "h21")]);
}

#[test]
fn errors_that_go_on_rising_are_no_news() {
    let mut scene = Scene::new();
    scene.site.count(("h22", 1), Counter::SymbolErrors, 65535);
    scene.site.count(("h22", 1), Counter::RcvErrors, 500);
    scene.tells(|_| {}, &[("finding-new", "h22")]);
    scene.site.count(("h22", 1), Counter::RcvErrors, 900);
    scene.tells(|_| {}, &[]);
}

#[test]
fn a_finding_is_cleared_under_the_id_under_which_it_was_raised() {
    let mut scene = Scene::new();
    let stall = |host: &'static str, leaf: &'static str, state| {
        move |network: &mut Network| {
            [(host, 1), (leaf, 2)].into_iter().for_each(|end| network.port(end).state = state);
        }
    };
    let mut all = Vec::new();
    let mut step = |change: &dyn Fn(&mut Network)| {
        scene.site.change(change);
        let round = scene.site.client().watch(&mut scene.watcher).unwrap();
        all.extend(scene.events.advance(round.snapshot, &Checks::default()));
    };
    step(&|network| network.node("h21").silent = true);
    step(&|network| network.node("h22").silent = true);
    step(&|network| network.node("h21").silent = false);
    step(&stall("h11", "leaf1", INIT));
    step(&|network| network.node("h22").silent = false);
    step(&stall("h11", "leaf1", 4));
    let ids = |of: fn(&Event) -> &[Finding]| {
        BTreeSet::from_iter(all.iter().flat_map(of).map(Finding::id).map(str::to_owned))
    };
    assert_eq!(ids(|event| &event.raised).len(), 3, "{all:#?}");
    assert_eq!(ids(|event| &event.raised), ids(|event| &event.cleared));
    let messages = Vec::from_iter(all.iter().map(|event| &*event.message));
    assert!(messages.contains(&"h21 mlx5_0 answers again"), "{messages:?}");
}
