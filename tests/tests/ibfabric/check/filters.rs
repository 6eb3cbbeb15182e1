//! A filter hides only what it names, and the output says that it was used.

use ib_tests::fake::Counter::{LinkDowned, SymbolErrors, XmitDiscards};
use ib_tests::fake::{Cable, Speed};

use crate::{MASTER, STANDBY, Site, assert_says, harmed, places, rails, saved};

fn accept(site: &Site, options: &str) {
    site.write("known", site.run(&format!("check --json {options}")).out);
}

#[test]
fn a_job_is_told_of_its_hung_adapter_and_of_no_other() {
    let site = rails();
    site.hang(&["gpu2_1"]);
    let finding = site.finds_one("--hosts gpu[1-2]", "silent-node");
    assert_eq!(finding["message"], "gpu2 mlx5_1 does not answer at leaf1 port 3");
    site.finds("--hosts gpu[1,3]", &[]);
    site.run("show gpu2").assert_out(&["gpu2 mlx5_1 does not answer"]);
    site.run("show gpu3").assert_out(&["No findings"]);

    // If the silent adapter's name is unknown, it may belong to any host that lacks an adapter.
    let unnamed = site.unnamed();
    site.finds_one(&format!("{unnamed} --hosts gpu[1-2]"), "silent-node");
    site.finds(&format!("{unnamed} --hosts gpu[1,3]"), &[]);
    site.run(&format!("show gpu2 {unnamed}")).assert_out(&["leaf1 port 3 does not answer"]);
}

#[test]
fn a_job_is_told_of_its_hung_leaf_and_of_its_hung_host() {
    let site = rails();
    site.hang(&["leaf1"]);
    for options in ["", site.unnamed()] {
        site.finds_one(&format!("--hosts gpu[1-2] {options}"), "silent-node");
        site.run(&format!("show gpu2 {options}")).assert_out(&["silent-node"]);
    }

    let site = rails();
    site.hang(&["gpu2_0", "gpu2_1"]);
    let finding = site.finds_one("--hosts gpu[1-2]", "silent-node");
    assert_eq!(finding["message"], "gpu2 does not answer on 2 links");
    assert_eq!(harmed(&finding), ["gpu2", ""]);
    site.run("show gpu2").assert_out(&["gpu2 does not answer"]);
}

#[test]
fn a_snapshot_keeps_what_the_sa_said() {
    let site = rails();
    site.hang(&["leaf1"]);
    let live = site.finds_one("", "silent-node");
    assert_eq!(saved(site).finds_one("--from @a", "silent-node"), live);
    assert_eq!(live["message"], "leaf1 does not answer on 2 links");
}

#[test]
fn a_change_of_master_concerns_every_job() {
    let site = Site::new();
    site.change(|network| network.node("h30").sm_state = Some(STANDBY));
    let site = saved(site);
    site.change(|network| {
        (network.node("h00").sm_state, network.node("h30").sm_state) = (None, Some(MASTER));
        network.sweep();
    });
    site.finds_one("--since @a --hosts h[10-11]", "sm-changed");
    site.run("show h10 --since @a").assert_out(&["has taken over as master"]);
}

#[test]
fn the_verdict_says_what_limited_it() {
    let site = Site::new();
    site.count(("h30", 1), SymbolErrors, 99);
    site.run("check --hosts h[10-11]").assert_ok().assert_out(&["No findings for h[10-11]."]);
    site.run("check --hosts h30").assert_out(&["Found 1 warning (1 errors) for h30."]);
    assert_eq!(site.run("check --json --hosts h10,h11").json()["hosts"], "h[10-11]");
    site.run("report --hosts h[10-11] @page.html").assert_ok();
    assert!(site.read("page.html").contains("Fabric report: no findings for h[10-11]"));
}

#[test]
fn ignoring_one_kind_leaves_the_others_at_that_cable() {
    let site = Site::new();
    site.count(("leaf1", 2), SymbolErrors, 65535);
    site.count(("leaf1", 2), LinkDowned, 200);
    site.finds_one("", "counter-saturated");
    let finding = site.finds_one("--ignore counter-saturated", "errors");
    assert_says(&finding["message"], "LinkDownedCounter 200");

    let site = Site::new();
    site.replug(("h11", 1), Cable::new(("h11", 1), ("leaf1", 2)).degraded(Speed::Sdr, 2));
    site.finds_one("", "link-width");
    site.finds_one("--ignore link-width", "link-speed");
    site.run("check --ignore link-width,link-speed").assert_ok().assert_out(&["1 ignored"]);
}

#[test]
fn a_known_count_does_not_cover_errors_after_a_reset() {
    let site = Site::new();
    site.count(("leaf1", 2), SymbolErrors, 60000);
    accept(&site, "");
    site.count(("leaf1", 2), SymbolErrors, 25000);
    assert_says(&site.finds_one("--known @known", "errors")["worse"], "from 60000 to 25000");
}

#[test]
fn a_cable_that_is_known_as_moved_does_not_cover_its_discards() {
    let site = saved(Site::new());
    site.replug(("h11", 1), Cable::new(("h11", 1), ("leaf1", 9)));
    accept(&site, "--plan @a");
    site.finds("--plan @a --known @known", &[]);
    site.count(("leaf1", 9), XmitDiscards, 5000);
    let finding = site.finds_one("--plan @a --known @known", "errors");
    assert_eq!(places(&finding), ["leaf1/9 h11/1"]);
}

#[test]
fn a_host_that_is_known_for_a_fault_is_missed_when_it_vanishes() {
    let site = rails();
    site.change(|network| network.unplug(("gpu2_1", 1)));
    accept(&site, "");
    site.finds("--known @known", &[]);
    site.change(|network| network.unplug(("gpu2_0", 1)));
    assert_eq!(site.finds_one("--known @known", "cable-missing")["message"], "host gpu2 is down");
}

#[test]
fn cron_hears_only_of_what_is_urgent_enough() {
    let site = Site::new();
    let run = site.run("check --quiet --watch 1");
    assert_eq!((run.status, &*run.out, &*run.err), (0, "", ""));
    site.count(("h30", 1), SymbolErrors, 99);
    let run = site.run("check -q --min-severity Critical");
    assert_eq!((run.status, &*run.out, &*run.err), (0, "", ""));
    site.run("check --min-severity critical").assert_out(&["No critical findings; 1 less severe."]);
    site.hang(&["h11"]);
    let run = site.run("check -q --min-severity critical");
    run.assert_status(1).assert_out(&["h11 mlx5_0 does not answer"]);
    assert!(!run.out.contains("h30") && !run.out.contains("Examined"), "{}", run.out);
    site.run("check --min-severity high").assert_status(2).assert_err(&["critical, warning, hint"]);
}
