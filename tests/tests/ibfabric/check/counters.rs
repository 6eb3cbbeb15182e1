//! Errors, full counters and flapping links.

use std::time::Duration;

use ib_mad::health::{Checks, Kind, check};
use ib_tests::fake::Counter::{
    LinkDowned, RcvErrors, RcvRemotePhysicalErrors, SymbolErrors, XmitData, XmitDiscards, XmitWait,
};

use crate::{Site, assert_says, places};

#[test]
fn the_errors_of_both_ends_are_one_finding() {
    let site = Site::new();
    site.count(("leaf1", 5), SymbolErrors, 10);
    site.finds("", &[]);
    site.count(("leaf1", 5), SymbolErrors, 11);
    site.count(("spine0", 2), RcvErrors, 500);
    let finding = site.finds_one("", "errors");
    assert_eq!(places(&finding), ["spine0/2 leaf1/5"]);
    let message = "spine0 port 2 has counted errors on its link to leaf1 port 5: PortRcvErrors 500; \
                   at the far end, SymbolErrorCounter 11";
    assert_eq!(finding["message"], message);
}

#[test]
fn thresholds_come_from_a_file_and_then_from_options() {
    let site = Site::new();
    site.count(("h11", 1), XmitDiscards, 50);
    site.finds("", &[]);
    site.write("limits", "# site\r\nPortXmitDiscards=49\r\n");
    site.finds_one("--threshold-file @limits", "errors");
    site.finds("--threshold-file @limits --threshold portxmitdiscards=off", &[]);
    site.run("check --threshold Nonsense=1").assert_status(2).assert_err(&["SymbolErrorCounter"]);
}

#[test]
fn only_a_full_error_counter_is_saturated() {
    let site = Site::new();
    site.count(("leaf1", 1), XmitWait, u32::MAX.into());
    site.count(("leaf1", 1), XmitData, u64::MAX);
    site.finds("", &[]);
    site.count(("leaf1", 1), LinkDowned, 255);
    let finding = site.finds_one("--threshold LinkDownedCounter=1000", "counter-saturated");
    assert_eq!(places(&finding), ["leaf1/1 h10/1"]);
    site.ours(finding["command"].as_str().unwrap()).assert_ok();
    site.finds("", &[]);
}

#[test]
fn damage_that_is_passed_on_is_one_finding() {
    let site = Site::new();
    for host in ["h10", "h21", "h32"] {
        site.count((host, 1), RcvRemotePhysicalErrors, 900);
    }
    assert_eq!(places(&site.finds_one("", "errors")).len(), 3);
}

#[test]
fn a_rise_is_flapping_and_a_reset_is_not() {
    let site = Site::new();
    site.count(("leaf2", 6), LinkDowned, 4);
    site.run("snapshot @a").assert_ok();
    site.finds("--since @a", &[]);
    site.count(("leaf2", 6), LinkDowned, 7);
    let finding = site.finds_one("--since @a", "link-flapping");
    assert_eq!(places(&finding), ["leaf2/6 spine1/3"]);
    assert_eq!(finding["severity"], "critical");
    assert_says(&finding["found"], "LinkDownedCounter 7 (+3)");

    site.count(("leaf2", 6), LinkDowned, 1);
    let run = site.run("check --since @a");
    run.assert_status(2).assert_out(&["No findings in what"]).assert_err(&["leaf2", "were reset"]);
}

#[test]
fn a_switch_that_restarted_is_one_finding() {
    let site = Site::new();
    site.run("snapshot @a").assert_ok();
    for leaf in ["leaf0", "leaf1", "leaf2", "leaf3"] {
        site.count((leaf, 7), LinkDowned, 1);
    }
    assert_says(&site.finds_one("--since @a", "link-flapping"), "spine2 went down once on 4 links");
}

#[test]
fn watching_finds_what_rises_meanwhile() {
    let site = Site::new();
    site.count(("h10", 1), SymbolErrors, 5);
    site.hook(|request, network| {
        let errors = network.now().as_secs() / 10;
        network.port(("h22", 1)).counters.insert(SymbolErrors, errors);
        network.answer(request)
    });
    let finding = site.finds_one("--watch 30", "link-flapping");
    assert_eq!(places(&finding), ["h22/1 leaf2/3"]);
    assert_says(&finding["found"], "(+3)");
}

#[test]
fn a_bit_error_an_hour_is_no_rise_and_a_later_snapshot_is_no_baseline() {
    let site = Site::new();
    let take = || site.client().snapshot(&Default::default()).unwrap();
    let before = take();
    site.count(("h10", 1), SymbolErrors, 5);
    let mut after = take();
    let mut checks = Checks::default();
    checks.since = Some(&before);

    after.time = before.time + Duration::from_secs(4 * 3600);
    assert_eq!(check(&after, &checks).findings[0].kind, Kind::LinkFlapping);
    after.time = before.time + Duration::from_secs(5 * 3600);
    assert!(check(&after, &checks).is_healthy());
    after.time = before.time - Duration::from_secs(1);
    assert_eq!(check(&after, &checks).unchecked[0].what, "whether errors rise");
}
