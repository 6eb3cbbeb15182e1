//! `--known`.

use ib_tests::fake::Counter::{LinkDowned, SymbolErrors};
use ib_tests::fake::{Cable, Fake, Speed};
use serde_json::{Value, json};

use crate::{Site, assert_says, places, tree};

fn narrow(site: &Site, lanes: u8) {
    site.replug(("h11", 1), Cable::new(("h11", 1), ("leaf1", 2)).degraded(Speed::Hdr, lanes));
}

/// Saves the output of a check as the file `known`.
fn accept(site: &Site, options: &str) -> Value {
    let run = site.run(&format!("check --json {options}"));
    site.write("known", &run.out);
    run.json()
}

#[test]
fn known_findings_pass_run_after_run_until_they_get_worse() {
    let site = Site::new();
    narrow(&site, 2);
    site.count(("leaf2", 1), SymbolErrors, 50);
    let id = accept(&site, "")["findings"][0]["id"].clone();
    site.change(|network| network.node("h11").description = b"new mlx5_0".into());
    for _ in 0..3 {
        site.run("check --known @known").assert_ok().assert_out(&["No new findings; 2 known."]);
        assert_eq!(accept(&site, "--known @known")["known_findings"][0]["id"], id);
    }
    narrow(&site, 1);
    assert_eq!(site.finds_one("--known @known", "link-width")["worse"], "lanes went from 2 to 1");
    accept(&site, "--known @known");
    narrow(&site, 2);
    site.finds("--known @known", &[]);

    for (port, counter, value, worse) in [
        (("leaf2", 1), SymbolErrors, 51, "went from 50 to 51"),
        (("leaf2", 1), LinkDowned, 20, "link_downed"),
    ] {
        site.count(port, counter, value);
        assert_says(&site.finds_one("--known @known", "errors")["worse"], worse);
        accept(&site, "--known @known");
    }
    site.count(("h20", 1), SymbolErrors, 45);
    assert_eq!(site.finds_one("--known @known", "errors")["found"], "SymbolErrorCounter 45");
    accept(&site, "--known @known");
    // The other end is now the worse one, and so comes first.
    site.count(("leaf2", 1), SymbolErrors, 0);
    site.finds("--known @known", &[]);
}

#[test]
fn a_new_place_is_not_hidden_by_the_finding_that_it_joins() {
    let site = Site::new();
    let passed_on = ib_tests::fake::Counter::RcvRemotePhysicalErrors;
    site.count(("leaf1", 5), passed_on, 500);
    accept(&site, "");
    site.count(("leaf2", 5), passed_on, 400);
    assert_eq!(places(&site.finds_one("--known @known", "errors")), ["leaf2/5 spine0/3"]);
}

#[test]
fn what_a_known_fault_hides_stays_unchecked() {
    let site = Site::new();
    site.hang(&["h12"]);
    accept(&site, "");
    site.finds("--known @known", &[]);
    site.hang(&["leaf3"]);
    accept(&site, "");
    site.run("check --known @known").assert_status(2).assert_out(&["what is beyond 3 links"]);
}

#[test]
fn the_first_releases_json_is_compared_by_its_sentences() {
    let site = Site::new();
    narrow(&site, 2);
    let guid = |name| format!("{:#018x}", site.change(|network| network.node(name).guid));
    let end = |name, port| json!({ "name": name, "node_guid": guid(name), "port": port, "lid": 1 });
    let place = json!({ "end": end("leaf1", 2), "peer": end("h11", 1), "note": null });
    let finding = json!({ "kind": "link-width", "severity": "warning", "found": "2x HDR", "places": [place] });
    site.write("known", format!("\u{feff}{}\r\n", json!({ "schema": 1, "findings": [finding] })));
    site.finds("--known @known", &[]);
    narrow(&site, 1);
    assert_eq!(site.finds_one("--known @known", "link-width")["worse"], "lanes went from 2 to 1");
}

#[test]
fn findings_of_another_fabric_hide_nothing() {
    let site_from = |first: u64| {
        let (mut nodes, cables) = tree();
        nodes.iter_mut().zip(first..).for_each(|(node, number)| node.guid = number << 8);
        Site::of(Fake::without_sm(nodes, cables))
    };
    let (here, there) = (site_from(1), site_from(1000));
    here.write("known", there.run("check --json").out);
    here.run("check --known @known").assert_status(1).assert_err(&["another fabric"]);
}

#[test]
fn a_file_that_is_no_check_is_refused() {
    let site = Site::new();
    for (text, why) in
        [("", "empty"), ("{\"changes\": []}", "findings"), ("No findings.", "line 1")]
    {
        site.write("known", text);
        site.run("check --known @known").assert_status(2).assert_err(&["known findings", why]);
    }
}
