//! `ibfabric show --phy`.

use std::collections::BTreeSet;

use serde_json::json;

use super::{fail, site, vendor_requests};

#[test]
fn a_cable_is_shown_with_both_its_ends_and_no_other_node_is_asked() {
    let (site, firmware) = site();
    firmware.port(("leaf1", 3), fail);
    firmware.port(("h12", 1), |port| port.down_reason = 23);
    site.run("show h12 --phy").assert_ok().assert_out(&[
        "firmware 20.39.1002, PSID MT_0000000223",
        "raw 4e-9, effective no errors, symbol no errors",
        "was down the cable was unplugged",
        "firmware 27.2010.6102",
        "cage     2/1",
        "raw 3e-5, effective 7e-11, symbol 2e-12, over 10 min",
        "0: 1000000000000, 1: 1000000000, 2: 1000000, 3: 1000, 4: 1, 5: 0",
        "0.794, 0.795, 0.796, 0.797 mW (0.050 to 2.512)",
        "1 finding,",
    ]);
    let asked: BTreeSet<_> =
        vendor_requests(&site).into_iter().flat_map(|sent| sent.node).collect();
    assert_eq!(Vec::from_iter(asked), ["h12", "leaf1"]);

    let json = site.run("show leaf1 3 --phy --json").json();
    assert_eq!(json["unchecked"], json!([]));
    let (node, port) = (&json["nodes"][0], &json["nodes"][0]["ports"][0]);
    assert_eq!([&node["phy"]["celsius"], &port["phy"]["effective_ber"]], [53.0, 7e-11]);
    assert_eq!(port["peer"]["phy"]["symbol_ber"], 0.0);
    let lane = json!({ "value": 0.795, "low": 0.05, "high": 2.512, "lane": 2 });
    assert_eq!(port["phy"]["module"]["rx_milliwatts"][1], lane);
    assert_eq!(site.run("show leaf1 3 --json").json()["nodes"][0]["phy"], json!(null));
}

#[test]
fn a_switch_has_a_line_for_each_cable_and_says_what_was_not_read() {
    let (site, firmware) = site();
    firmware.port(("leaf1", 9), |port| port.trouble = (1029, "Unsupported cable".into()));
    let run = site.run("show leaf1 --phy");
    run.assert_out(&[
        "53 C (at most 105)",
        "6123, 6123 rpm",
        "cage 5/1, Unsupported cable",
        "No findings,",
    ]);
    assert_eq!(run.out.matches("symbol no errors").count(), 7);

    firmware.node("leaf1", |node| node.answers = 0);
    site.run("show leaf1 3 --phy")
        .assert_out(&["not read Get GeneralInfo", "NOT CHECKED: the physical layer."]);
}
