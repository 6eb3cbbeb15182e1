//! The text output of `ibfabric check`.

use ib_tests::fake::{Counter, Fake};
use ib_tests::topology;

use crate::Site;

#[test]
fn many_findings_fit_on_a_screen_with_the_worst_first() {
    let site = Site::of(Fake::from_topology(&topology::fat_tree(64)));
    for host in 0..40 {
        site.count((&format!("gpu{host:05}"), 1), Counter::SymbolErrors, 100 + host);
    }
    site.hang(&["spine0031"]);
    let run = site.run("check");
    assert!(run.out.lines().count() < 52, "{}", run.out);
    assert!(run.out.starts_with("CRITICAL silent-node"));
    run.assert_out(&["SymbolErrorCounter 139", "35 more", "32 at leaf0000"]);
    assert!(run.out.ends_with("Found 1 critical (1 silent-node), 40 warnings (40 errors).\n"));
    site.run("check --all").assert_out(&["SymbolErrorCounter 100"]);
    site.run("check --ignore errors").assert_out(&["40 ignored"]);
}

#[test]
fn names_come_from_the_map_and_stay_text() {
    let site = Site::new();
    let guid = site.change(|network| network.node("leaf1").guid);
    site.change(|network| network.node("h10").description = b"h10\x1b[2J\nx".into());
    site.count(("h10", 1), Counter::SymbolErrors, 99);
    site.write("map", format!("{guid:#x} \"rack 7\""));
    site.write("plan", "leaf0,9,\"evil\x1b[2J\",1");
    let run = site.run("check --node-name-map @map --plan @plan");
    run.assert_out(&[&format!("<-> rack 7 port 1 ({guid:#018x})"), "evil [2J"]);
    assert!(!run.out.contains('\x1b') && !run.err.contains('\x1b'));
}

#[test]
fn only_options_that_can_be_used_are_suggested() {
    let site = Site::new();
    site.run("snapshot --routes @a").assert_ok();
    site.run("check").assert_out(&["add --watch or --plan or --phy."]);
    site.run("check --from @a").assert_out(&["add --since or --plan."]);
}
