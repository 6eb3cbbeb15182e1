//! Trees of waiting ports, planted by a [model](crate::traffic_model) of traffic.

use ib_mad::fabric::PortId;
use ib_mad::health::{Checks, Diagnosis, Finding, Kind, Severity, check};
use ib_mad::snapshot::Snapshot;
use ib_tests::fake::{Cable, Counter, Fake, Speed};
use ib_tests::topology;

use crate::traffic_model::Model;
use crate::{assert_says, places};

fn diagnose([before, now]: &[Snapshot; 2]) -> Diagnosis {
    let mut checks = Checks::default();
    checks.since = Some(before);
    let mut diagnosis = check(now, &checks);
    diagnosis.findings.retain(|finding| finding.kind == Kind::Congestion);
    diagnosis
}

/// Diagnoses the snapshots twice: with the forwarding tables and without them.
fn both_ways(mut snapshots: [Snapshot; 2]) -> [Diagnosis; 2] {
    let with_tables = diagnose(&snapshots);
    snapshots[1].tables = None;
    [with_tables, diagnose(&snapshots)]
}

/// Summarises a finding as its rule, its root port and the slowed hosts, such as `incast leaf1/1:
/// h00 h10 h20`.
fn brief(finding: &Finding) -> String {
    let root = &finding.places[0].end;
    let (name, port) = (root.name.split(' ').next().unwrap(), root.port.unwrap());
    format!("{} {name}/{port}: {}", finding.rule, finding.hosts.slowed.join(" "))
}

fn briefs(diagnosis: &Diagnosis) -> Vec<String> {
    let mut briefs: Vec<_> = diagnosis.findings.iter().map(brief).collect();
    briefs.sort();
    briefs
}

#[track_caller]
fn assert_trees(model: &Model, expected: &[&str]) {
    for (diagnosis, tables) in both_ways(model.snapshots()).iter().zip(["with", "without"]) {
        assert_eq!(briefs(diagnosis), expected, "{tables} tables: {:#?}", diagnosis.findings);
    }
}

fn slow_receiver() -> Model {
    let mut model = Model::new();
    model.send("h01>h21 h02>h21 h11>h21", 1.0).drain("h21", 0.3);
    model
}

const SLOW_RECEIVER: &str = "slow-receiver leaf2/2: h01 h02 h11 h21";

#[test]
fn a_slow_receiver_is_the_root_though_its_victims_wait_more() {
    let mut model = slow_receiver();
    // These streams fill their own links and cross the congested switches, but they never wait.
    model.send("h03>h23 h22>h20 h12>h13", 1.0).run();
    assert_trees(&model, &[SLOW_RECEIVER]);

    model.save();
    let finding = model.site.finds_one("--from @now --since @before", "congestion");
    assert_eq!(places(&finding)[..2], ["leaf2/2 h21/1", "spine1/3 leaf2/6"]);
    assert_eq!(finding["places"][0]["values"]["waiting_percent"], 70);
    assert_eq!(finding["places"][0]["values"]["sent_percent"], 30);
    assert_says(&finding["found"], "7 ports waited for up to 90% of 10 s");
}

#[test]
fn a_full_uplink_is_the_root_though_it_does_not_wait() {
    let mut model = Model::new();
    model.send("h01>h11 h02>h21", 1.0).send("h03>h32", 1.0).run();
    assert_trees(&model, &["link-full leaf0/6: h01 h02"]);
}

#[test]
fn all_full_uplinks_of_a_leaf_are_one_tree() {
    let mut model = Model::new();
    model.send("h00>h10 h01>h20 h02>h11 h03>h21", 1.0).run();
    assert_trees(&model, &["link-full leaf0/5: h00 h01 h02 h03"]);
    assert_eq!(diagnose(&model.snapshots()).findings[0].values["roots"], 2);
}

#[test]
fn a_narrow_link_is_full_at_its_own_rate() {
    let mut model = Model::new();
    let narrow = Cable::new(("leaf2", 6), ("spine1", 3)).degraded(Speed::Hdr, 1);
    model.site.change(|network| {
        let tables: Vec<_> = network.nodes.iter().map(|node| node.unicast.clone()).collect();
        network.unplug(("leaf2", 6));
        network.plug(&narrow);
        network.sweep();
        network.nodes.iter_mut().zip(tables).for_each(|(node, table)| node.unicast = table);
    });
    model.restart();
    model.send("h01>h21", 1.0).run();
    assert_trees(&model, &["link-full spine1/3: h01"]);
}

#[test]
fn incast_has_its_root_at_the_first_link_that_is_full() {
    let mut model = Model::new();
    model.send("h00>h21 h10>h21 h20>h21 h22>h21", 1.0).run();
    assert_trees(&model, &["incast leaf2/2: h00 h10 h20 h21 h22"]);

    let mut model = Model::new();
    model.send("h00>h21 h10>h21 h30>h21", 1.0).run();
    assert_trees(&model, &["link-full spine1/3: h00 h10 h30"]);
}

#[test]
fn two_trees_are_two_findings_even_where_they_cross() {
    let mut model = slow_receiver();
    model.send("h30>h12 h32>h12", 1.0).drain("h12", 0.5).run();
    assert_trees(&model, &["slow-receiver leaf1/3: h12 h30 h32", SLOW_RECEIVER]);

    // Both congestion trees pass through spine1.
    let mut model = Model::new();
    model.send("h01>h21 h02>h21", 1.0).drain("h21", 0.2);
    model.send("h11>h31", 1.0).drain("h31", 0.6).run();
    assert_trees(&model, &["slow-receiver leaf2/2: h01 h02 h21", "slow-receiver leaf3/2: h11 h31"]);
    assert_eq!(diagnose(&model.snapshots()).findings[0].values["ports_uncertain"], 1);

    // One leaf has a full uplink, and another that waits.
    let mut model = Model::new();
    model.send("h01>h11 h02>h21", 1.0).send("h03>h32", 1.0).drain("h32", 0.2).run();
    assert_trees(&model, &["link-full leaf0/6: h01 h02", "slow-receiver leaf3/3: h03 h32"]);
}

#[test]
fn only_the_tables_tell_two_like_trees_apart() {
    let mut model = Model::new();
    model.send("h00>h21", 1.0).drain("h21", 0.3).send("h10>h22", 1.0).drain("h22", 0.3).run();
    let [with_tables, without] = both_ways(model.snapshots());
    let trees = ["slow-receiver leaf2/2: h00 h21", "slow-receiver leaf2/3: h10 h22"];
    assert_eq!(briefs(&with_tables), trees);
    assert_eq!((without.findings.len(), with_tables.findings[0].values["ports_uncertain"]), (2, 0));
    assert!(without.findings.iter().all(|tree| tree.found.contains("may wait for another root")));
}

#[test]
fn busy_links_and_a_little_waiting_are_no_finding() {
    let mut random = fastrand::Rng::with_seed(14);
    let mut model = Model::new();
    model.send("h00>h10 h01>h11 h02>h12 h10>h20 h11>h21 h20>h30 h30>h00 h03>h13", 0.5);
    model.send("h22>h32 h32>h02 h23>h33", 0.45).send("h31>h01", 1.0).run();
    assert_trees(&model, &[]);
    for port in model.before.fabric.ports().filter(|port| port.peer().is_some()) {
        model.count(port.id(), 0.0, 0.04 * random.f64());
    }
    assert!(both_ways(model.snapshots()).iter().all(Diagnosis::is_healthy));

    // The sender always has data to send, and gets 93% of the link.
    let mut model = Model::new();
    model.send("h00>h10", 1.0).drain("h10", 0.93).run();
    assert_trees(&model, &[]);
}

#[test]
fn a_random_bottleneck_is_found_among_other_traffic_and_noise() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let mut hosts: Vec<_> = (0..16).map(|host| format!("h{}{}", host / 4, host % 4)).collect();
        random.shuffle(&mut hosts);
        let (mut model, receiver) = (Model::new(), hosts.pop().unwrap());
        let mut victims = hosts.split_off(hosts.len() - random.usize(1..6));
        for sender in &victims {
            model.send(&format!("{sender}>{receiver}"), 1.0);
        }
        for pair in hosts.chunks_exact(2) {
            model.send(&pair.join(">"), 0.08 * random.f64());
        }
        model.drain(&receiver, 0.05 + 0.5 * random.f64()).run();
        for port in model.before.fabric.ports().filter(|port| port.peer().is_some()) {
            model.count(port.id(), 0.0, 0.02 * random.f64());
        }
        let root = model.port(&receiver, 1).peer().unwrap();
        let root = format!("{}/{}", root.node(), root.number());
        victims.push(receiver);
        victims.sort();
        assert_trees(&model, &[&format!("slow-receiver {root}: {}", victims.join(" "))]);
    }
}

#[test]
fn a_queue_that_is_spread_over_all_spines_is_one_tree() {
    let model = Model::new();
    let count = |name: &str, port, sent, waiting| {
        model.count(model.port(name, port).id(), sent, waiting);
    };
    count("h00", 1, 0.3, 0.12);
    for spine in 0..3 {
        count("leaf0", 5 + spine, 0.1, 0.04);
        count(&format!("spine{spine}"), 3, 0.1, 0.04);
    }
    count("leaf2", 2, 0.3, 0.12);
    assert_trees(&model, &["slow-receiver leaf2/2: h00 h21"]);
}

#[test]
fn waiting_that_no_exit_shows_is_put_down_to_bursts_or_to_the_switch() {
    let model = Model::new();
    for sender in ["h10", "h11"] {
        model.count(model.port(sender, 1).id(), 0.2, 0.2);
    }
    // The length of an adapter's PortXmitWait tick is only assumed, so waiting at adapters alone
    // gives only a hint.
    let diagnosis = diagnose(&model.snapshots());
    assert_eq!((diagnosis.findings.len(), diagnosis.hints[0].rule), (0, "switch-holds-back"));
    assert_says(&diagnosis.hints[0].message.as_str().into(), "up to about 20%");
    model.count(model.port("spine0", 2).id(), 0.2, 0.2);
    assert_trees(&model, &["switch-holds-back spine0/2: h10 h11"]);
    model.count(model.port("leaf1", 4).id(), 0.6, 0.0);
    assert_trees(&model, &["bursts leaf1/4: h10 h11 h13"]);
}

#[test]
fn a_credit_loop_is_one_finding() {
    // With a single lane on each link, the tables alone prove the loop.
    let fake = Fake::from_topology(&topology::ring(5, 1));
    fake.change(|network| {
        for node in (0..5).map(|index| format!("ring{index:04}")) {
            (2..=3).for_each(|port| network.port((&node, port)).vls = 1);
        }
    });
    let mut model = Model::of(fake);
    let host = |index: usize| format!("gpu{:05}", index % 5);
    let routes = (0..5).map(|index| model.route(&host(index), &host(index + 2)));
    let held: Vec<Vec<PortId>> = routes.collect();
    held.iter().for_each(|exits| exits[..2].iter().for_each(|&port| model.count(port, 0.0, 1.0)));
    for diagnosis in both_ways(model.snapshots()) {
        let [tree] = &diagnosis.findings[..] else { panic!("{:#?}", diagnosis.findings) };
        assert_eq!((tree.rule, tree.severity), ("deadlock", Severity::Critical));
        assert_eq!((tree.values["roots"], tree.hosts.slowed.len()), (5, 5));
    }
    model.save();
    let finding = model.site.finds_one("--from @now --since @before --routes", "credit-loop");
    assert_says(&finding["places"], "links have stopped");

    // The same ports wait, but all for one host.
    model.restart();
    held.iter().for_each(|exits| exits[..2].iter().for_each(|&port| model.count(port, 0.2, 0.8)));
    assert_eq!(diagnose(&model.snapshots()).findings[0].rule, "waiting-in-circle");
    model.count(model.port("ring0003", 1).id(), 0.1, 0.9);
    assert_trees(
        &model,
        &["slow-receiver ring0003/1: gpu00000 gpu00001 gpu00002 gpu00003 gpu00004"],
    );
}

#[test]
fn a_switch_without_counters_does_not_split_a_tree() {
    let mut model = slow_receiver();
    model.run();
    let forget = |model: &Model, name: &str| {
        let (node, mut snapshots) = (model.port(name, 1).node().id(), model.snapshots());
        snapshots[1].counters.ports.retain(|reading| reading.node != node);
        both_ways(snapshots)
    };
    for diagnosis in forget(&model, "spine1") {
        assert_eq!(briefs(&diagnosis), [SLOW_RECEIVER]);
        assert_eq!(diagnosis.unchecked[0].what, "the counters of 1 node");
    }
    // The receiver's own counters show which of the leaf's ports is loaded.
    for diagnosis in forget(&model, "leaf2") {
        assert_eq!(briefs(&diagnosis), ["root-hidden leaf2/2: h01 h02 h11 h21"]);
    }
}

#[test]
fn a_counter_that_was_reset_or_is_full_is_not_taken_for_no_waiting() {
    let mut model = slow_receiver();
    model.site.count(("leaf2", 2), Counter::XmitWait, u64::MAX);
    model.site.count(("spine1", 3), Counter::XmitWait, u64::MAX - 1);
    model.restart();
    model.site.count(("leaf2", 2), Counter::XmitWait, 0);
    model.site.count(("spine1", 3), Counter::XmitWait, 0);
    model.run().site.count(("leaf2", 2), Counter::XmitWait, u64::MAX);
    for diagnosis in both_ways(model.snapshots()) {
        assert_eq!(briefs(&diagnosis), ["root-hidden leaf2/2: h01 h02 h11 h21"]);
        let unchecked = diagnosis.unchecked.iter().find(|part| part.what.contains("waiting"));
        let notes = unchecked.unwrap().places.iter().flat_map(|place| &place.note);
        let notes = notes.cloned().collect::<String>();
        assert!(notes.contains("ceiling") && notes.contains("reset"), "{notes}");
    }
}

#[test]
fn a_narrow_counter_that_fills_up_still_shows_the_tree() {
    let mut model = slow_receiver();
    model
        .site
        .change(|network| network.nodes.iter_mut().for_each(|node| node.pma_capabilities_2 = 0));
    model.restart();
    model.run();
    assert_trees(&model, &[SLOW_RECEIVER]);
    let root = diagnose(&model.snapshots()).findings[0].places[0].clone();
    assert_eq!(root.note.unwrap(), "root, sending 30%, waiting at least 14%");

    model.restart();
    model.save();
    let run = model.site.run("check --from @now --since @before");
    run.assert_status(2).assert_err(&["the waiting of 7 ports", "ceiling"]);
    model.site.finds("--from @now --since @before --ignore congestion", &[]);
}
