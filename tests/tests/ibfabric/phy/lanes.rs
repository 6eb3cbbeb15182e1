//! Each port is judged by its own lanes of a module.

use ib_tests::fake::{Cable, Fake, Speed};
use ib_tests::firmware::Firmware;
use serde_json::json;

use super::{assert_unchecked, site, vendor_requests};
use crate::{Site, places, tree};

const PMLP: u16 = 0x5002;
const PLLP: u16 = 0x504a;

/// Ports 3 and 4 of leaf1 share a module, and all links have this many lanes.
fn twin(width: u8, lanes: [&[u8]; 2]) -> (Site, Firmware) {
    let (nodes, cables) = tree();
    let cables = cables.into_iter().map(|cable| cable.speed(Speed::Ndr).lanes(width));
    let site = Site::of(Fake::new(nodes, cables));
    let firmware = Firmware::on(&site);
    for (number, lanes) in [3, 4].into_iter().zip(lanes) {
        firmware.port(("leaf1", number), |port| {
            (port.serial, port.lanes) = ("TWIN".into(), lanes.into())
        });
    }
    (site, firmware)
}

fn shine(firmware: &Firmware, light: &[u16]) {
    for number in [3, 4] {
        firmware.port(("leaf1", number), |port| port.rx_microwatts = light.into());
    }
}

#[test]
fn the_ports_of_a_twin_cage_keep_their_lanes_at_half_width() {
    for lacks in [&[][..], &[PMLP], &[PMLP, PLLP]] {
        let (site, firmware) = twin(2, [&[0, 1, 2, 3], &[4, 5, 6, 7]]);
        firmware.node("leaf1", |node| node.lacks = lacks.into());
        shine(&firmware, &[800, 800, 0, 0, 800, 800, 0, 0]);
        site.finds("--phy", &[]);
        shine(&firmware, &[800, 800, 800, 800, 800, 0, 0, 0]);
        site.run("snapshot --phy @all.snap").assert_ok();
        for source in ["--phy", "--from @all.snap"] {
            let finding = site.finds_one(source, "optics");
            assert_eq!(places(&finding), ["leaf1/4 h13/1"], "{lacks:x?}");
            assert_eq!(finding["found"], "0.000 mW on lane 6");
        }
    }
}

#[test]
fn the_register_counts_for_more_than_the_place_in_the_cage() {
    let (site, firmware) = twin(4, [&[7, 6, 5, 4], &[3, 2, 1, 0]]);
    shine(&firmware, &[800; 8]);
    site.finds("--phy", &[]);
    let asked = vendor_requests(&site).iter().any(|sent| sent.modifier() == u32::from(PMLP));
    assert!(!asked, "a sound module costs no further request");
    shine(&firmware, &[800, 5, 800, 800, 800, 800, 800, 800]);
    assert_eq!(places(&site.finds_one("--phy", "optics")), ["leaf1/4 h13/1"]);
    let json = site.run("show leaf1 3 --phy --json").json();
    let lanes = &json["nodes"][0]["ports"][0]["phy"]["module"]["rx_milliwatts"];
    assert_eq!(json!([0, 1, 2, 3].map(|at| &lanes[at]["lane"])), json!([8, 7, 6, 5]));
}

#[test]
fn a_split_module_of_four_lanes_gives_each_port_two() {
    let (site, firmware) = twin(2, [&[0, 1], &[2, 3]]);
    shine(&firmware, &[800, 800, 5, 800]);
    for lacks in [vec![], vec![PMLP]] {
        firmware.node("leaf1", |node| node.lacks = lacks);
        assert_eq!(places(&site.finds_one("--phy", "optics")), ["leaf1/4 h13/1"]);
    }
}

#[test]
fn a_port_is_not_passed_on_the_light_of_another() {
    let (site, firmware) = twin(4, [&[0, 1, 2, 3], &[4, 5, 6, 7]]);
    shine(&firmware, &[800; 4]);
    assert_eq!(places(&site.finds_one("--phy", "optics")), ["leaf1/4 h13/1"]);
    firmware.node("leaf1", |node| node.lacks = vec![PMLP]);
    assert_unchecked(&site.run("check --phy --json"), &["leaf1", "which lanes"]);
}

#[test]
fn lanes_that_carry_nothing_of_a_link_are_not_its_fault() {
    let (site, firmware) = site();
    firmware.port(("leaf0", 1), |port| (port.cable_type, port.rx_microwatts) = (3, vec![1; 4]));
    firmware.port(("leaf0", 2), |port| port.rx_microwatts.clear());
    // Ports 3 and 4 share a module of eight lanes, and the first of them is down.
    site.change(|network| network.unplug(("leaf1", 3)));
    firmware.port(("leaf1", 3), |port| port.is_up = false);
    let twin = |light: [u16; 8]| {
        for number in [3, 4] {
            firmware.port(("leaf1", number), |port| {
                (port.serial, port.rx_microwatts) = ("TWIN".into(), light.into());
                port.lanes = (0..4).map(|lane| lane + 4 * (number - 3)).collect();
            });
        }
    };
    twin([1, 1, 1, 1, 800, 800, 800, 800]);
    site.finds("--phy", &[]);
    twin([1, 1, 1, 1, 800, 800, 9, 800]);
    assert_eq!(site.finds_one("--phy", "optics")["values"]["lane"], 7);
    twin([800; 8]);
    firmware.port(("leaf0", 2), |port| port.cable_type = 2);
    assert_unchecked(&site.run("check --phy --json"), &["leaf0", "how much light"]);
}

#[test]
fn a_dark_lane_is_found_on_a_link_that_has_dropped_it() {
    let (site, firmware) = site();
    let narrow = Cable::new(("h12", 1), ("leaf1", 3)).speed(Speed::Hdr).degraded(Speed::Hdr, 1);
    site.replug(("h12", 1), narrow);
    site.wait(std::time::Duration::from_secs(60));
    firmware.port(("leaf1", 3), |port| port.rx_microwatts[2] = 2);
    site.finds("--phy", &["link-width", "optics"]);
}
