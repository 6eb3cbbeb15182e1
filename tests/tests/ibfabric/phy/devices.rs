//! The checks of whole devices: firmware, PCIe links and power supplies.

use serde_json::json;

use super::{assert_unchecked, site};
use crate::{assert_says, harmed, places};

const WANTED: &str = "--phy --firmware MT_0000000223=20.43.1014";

fn hosts() -> impl Iterator<Item = String> {
    (0..16).map(|number| format!("h{}{}", number / 4, number % 4))
}

#[test]
fn firmware_is_compared_among_devices_of_one_psid() {
    let (site, firmware) = site();
    firmware.node("h30", |node| (node.psid, node.version) = ("MT_0000000838".into(), [28, 1, 1]));
    site.finds("--phy", &[]);
    for host in ["h01", "h21"] {
        firmware.node(host, |node| node.version = [20, 43, 14]);
    }
    let finding = site.finds_one("--phy", "firmware-mismatch");
    assert_eq!(places(&finding), ["h01", "h21"]);
    assert_eq!(finding["found"], "20.43.0014");
    assert_eq!(finding["expected"], "20.39.1002, as on 13 nodes with PSID MT_0000000223");
}

#[test]
fn during_an_upgrade_the_devices_that_lack_the_wanted_firmware_are_the_fault() {
    let (site, firmware) = site();
    for host in ["h01", "h21"] {
        firmware.node(host, |node| node.version = [20, 43, 1014]);
    }
    let finding = site.finds_one(WANTED, "firmware-mismatch");
    assert_eq!([&finding["rule"], &finding["found"]], ["firmware-unwanted", "20.39.1002"]);
    assert!(places(&finding).len() == 14 && !places(&finding).contains(&"h01".into()));
    site.finds(&format!("{WANTED},mt_0000000223=20.39.1002"), &[]);
    site.run(&format!("show h00 {WANTED}")).assert_out(&["instead of 20.43.1014"]);
    site.run(&format!("show h01 {WANTED}")).assert_out(&["No findings"]);
    let page = site.run(&format!("export --once {WANTED}")).out;
    assert!(page.contains("firmware-unwanted"), "{page}");

    // The switches have no wanted version, so they are still compared with each other.
    hosts().for_each(|host| firmware.node(&host, |node| node.version = [20, 43, 1014]));
    firmware.node("spine1", |node| node.version[2] = 1);
    assert_eq!(site.finds_one(WANTED, "firmware-mismatch")["rule"], "firmware-differs");
}

#[test]
fn the_wanted_firmware_may_come_from_a_file_which_the_option_overrides() {
    let (site, firmware) = site();
    site.write("wanted.csv", site.run("inventory --summary --csv").out);
    site.finds("--phy --firmware-file @wanted.csv", &[]);
    hosts().for_each(|host| firmware.node(&host, |node| node.version = [20, 43, 1014]));
    site.run("snapshot --phy @all.snap").assert_ok();
    site.finds_one("--from @all.snap --firmware-file @wanted.csv", "firmware-mismatch");
    site.finds(&format!("{WANTED} --firmware-file @wanted.csv"), &[]);

    site.write("bad", "MT_0000000223=20.43.1014\nMT_0000000063=latest\n");
    for (options, word) in [
        ("--phy --firmware-file @bad", "line 2"),
        ("--phy --firmware 20.43.1014", "PSID=VERSION"),
        ("--phy --firmware MT_0000000223=20.43", "three numbers"),
        ("--firmware MT_0000000223=20.43.1014", "needs --phy"),
    ] {
        site.run(&format!("check {options}")).assert_refused(&[word]);
    }
}

#[test]
fn a_mistyped_psid_does_not_pass_in_silence() {
    let (site, _) = site();
    let typo = "check --phy --firmware MT_000000223=20.43.1014";
    assert_unchecked(&site.run(&format!("{typo} --json")), &["no device has PSID MT_000000223"]);
    let run = site.run(&format!("{typo},MT_0000000063=27.2010.6102 -v"));
    run.assert_ok().assert_out(&["no device has PSID MT_000000223"]);
}

#[test]
fn the_inventory_counts_devices_and_modules_by_their_firmware() {
    let (site, firmware) = site();
    firmware.node("h01", |node| node.version = [20, 100, 1]);
    firmware.port(("leaf0", 1), |port| port.module_firmware = 0x2e82_0017);
    (3..=4).for_each(|number| firmware.port(("leaf1", number), |port| port.serial = "TWIN".into()));
    let counts = |options: &str| {
        let json = site.run(&format!("inventory --json {options}")).json();
        let rows = json["counts"].as_array().unwrap().iter();
        json!(Vec::from_iter(rows.map(|row| [&row["firmware"], &row["count"]])))
    };
    assert_eq!(counts(""), json!([["20.39.1002", 15], ["20.100.0001", 1], ["27.2010.6102", 7]]));
    assert_eq!(counts("--cables --summary"), json!([["38.100.121", 54], ["46.130.23", 1]]));
    let cable = &site.run("inventory --cables --json").json()["cables"][0];
    assert_eq!([&cable["firmware"], &cable["peer_firmware"]], ["46.130.23", "38.100.121"]);
    site.run("inventory").assert_out(&["h01", "COUNT"]);
    assert!(!site.run("inventory --summary").assert_out(&["COUNT"]).out.contains("h01"));
}

#[test]
fn a_degraded_pcie_link_is_found_and_slows_its_host() {
    let (site, firmware) = site();
    for (link, slot, found, source) in [
        ((8, 4), 4, "Gen4 x8", "peers"),
        ((16, 1), 5, "Gen1 x16", "port"),
        ((16, 3), 0, "Gen3 x16", "peers"),
    ] {
        firmware.node("h12", |node| (node.pcie, node.slot_generation) = (link, slot));
        let finding = site.finds_one("--phy", "pcie-link");
        let message = format!("h12 mlx5_0 has a PCIe link of {found} instead of Gen4 x16");
        assert_eq!([&finding["message"], &finding["source"]], [&message, source]);
        assert_eq!(harmed(&finding), ["", "h12"]);
    }
    site.run("show h12 --phy").assert_out(&["PCIe     Gen3 x16 (the card can do Gen4 x16)"]);
    firmware.node("h12", |node| node.slot_generation = 3);
    site.finds("--phy", &[]);
    firmware.node("h12", |node| node.lacks = vec![0x9050]);
    assert_unchecked(&site.run("check --phy --json"), &["the PCIe link of 1 adapter", "MPEIN"]);
    site.finds("--phy --ignore pcie-link", &[]);
}

#[test]
fn narrow_slots_in_all_hosts_are_a_hint_but_a_lone_card_must_carry_its_link() {
    let (site, firmware) = site();
    hosts().for_each(|host| firmware.node(&host, |node| node.pcie.0 = 8));
    let hints = &site.run("check --phy --json -v").assert_ok().json()["hints"];
    assert_eq!((hints.as_array().unwrap().len(), places(&hints[0]).len()), (1, 16));
    site.run("show h12 --phy").assert_out(&["No findings"]);
    firmware.node("h12", |node| node.pcie.0 = 4);
    assert_eq!(site.finds_one("--phy", "pcie-link")["expected"], "Gen4 x8");
    firmware.node("h12", |node| node.psid = "MT_0000000838".into());
    assert_eq!(site.finds_one("--phy", "pcie-link")["expected"], "Gen4 x16");
}

#[test]
fn pcie_links_count_as_checked_only_if_the_snapshot_has_some() {
    let (site, firmware) = site();
    assert_says(&site.run("check --phy --json").json()["checked"], "pcie");
    hosts().for_each(|host| firmware.node(&host, |node| node.planted = Some((0x9050, [0; 220]))));
    assert!(!site.run("check --phy --json").assert_ok().out.contains("pcie"));
    assert!(!site.run("check --phy").assert_ok().out.contains("--phy"));
}

#[test]
fn a_power_supply_is_shown_and_is_never_more_than_a_hint() {
    let (site, firmware) = site();
    for (state, words) in [
        ([0x00, 0x00, 0], "supply 2 seems to be missing"),
        ([0x50, 0x00, 2], "supply 2 seems to deliver no power"),
        ([0x50, 0x10, 1], "supply 2 seems to have a failed fan"),
    ] {
        firmware.node("spine1", |node| node.supplies[1] = state);
        site.run("check --phy -v").assert_ok().assert_out(&["HINT switch-health", words]);
        site.run("show spine1 --phy")
            .assert_out(&["supply 1 seems to work, 165 W, SUPPLY-AC, serial PS0001", words]);
    }
    // A switch that answers has power, so these bytes must mean something else.
    firmware.node("spine1", |node| node.supplies = [[0; 3]; 2]);
    firmware.node("spine2", |node| node.lacks = vec![0x900d]);
    assert_eq!(site.run("check --phy --json -v").assert_ok().json()["hints"], json!([]));
}
