//! The planes of XDR cables.

use std::collections::BTreeSet;

use ib_tests::fake::Fake;
use ib_tests::firmware::Firmware;

use super::{assert_unchecked, fail, vendor_requests};
use crate::{Site, assert_says};

const LIMIT: &str = "--phy --ber-limit symbol=1e-13";

fn chip(switch: &str, plane: u8) -> String {
    format!("MF0;{switch}:Q3400_RA/U{plane}")
}

fn site() -> (Site, Firmware) {
    let site = Site::of(Fake::xdr(false));
    let firmware = Firmware::on(&site);
    (site, firmware)
}

#[test]
fn each_plane_of_an_adapter_is_read_as_a_plane_of_its_first_port() {
    let (site, _) = site();
    site.finds("--phy", &[]);
    let requests = vendor_requests(&site);
    let of_gpu = requests.iter().filter(|sent| sent.node.as_deref() == Some("gpu5"));
    let indexes = of_gpu.filter(|sent| sent.modifier() == 0x5008).map(|sent| &sent.mad[36..44]);
    let expected = [1, 2, 3, 4].map(|plane| [0, 1, 0, 0x16, 0, 0, plane, 0]);
    assert_eq!(Vec::from_iter(indexes), expected);
    site.run("show gpu5 3 --phy").assert_out(&["plane    3", "symbol no errors"]);
}

#[test]
fn a_finding_names_the_plane_and_the_cage_and_a_cable_has_one() {
    let (site, firmware) = site();
    firmware.port(("gpu5", 3), fail);
    assert_unchecked(&site.run("check --phy --json"), &["gpu5", "no limit is published"]);
    let finding = site.finds_one(LIMIT, "bit-errors");
    assert_says(&finding["message"], "on plane 3");
    assert_eq!(finding["places"][0]["peer"]["cage"], "1/2");

    firmware.port((&chip("leaf1", 1), 2), fail);
    let finding = site.finds_one(LIMIT, "bit-errors");
    assert_says(&finding, "on plane 1");
    assert_says(&finding, "on plane 3");
    firmware.port((&chip("leaf0", 2), 9), fail);
    firmware.port((&chip("spine", 4), 1), fail);
    firmware.port((&chip("spine", 4), 2), fail);
    site.finds(LIMIT, &["bit-errors"; 3]);
}

#[test]
fn a_plane_has_one_lane_of_its_module() {
    for lacks in [vec![], vec![0x5002], vec![0x5002, 0x504a]] {
        let (site, firmware) = site();
        for (plane, number) in (1..=4).flat_map(|plane| [(plane, 1), (plane, 2)]) {
            firmware.node(&chip("leaf0", plane), |node| node.lacks.clone_from(&lacks));
            firmware.port((&chip("leaf0", plane), number), |port| {
                (port.serial, port.lanes) = ("TWIN".into(), vec![4 * (number - 1) + plane - 1]);
                port.rx_microwatts = vec![800, 800, 800, 800, 800, 800, 5, 800];
            });
        }
        // This firmware gives each plane the lanes of the whole port.
        (1..=4).for_each(|plane| firmware.port(("gpu6", plane), |port| port.rx_microwatts[1] = 5));
        firmware.node("gpu6", |node| node.lacks = lacks);
        let findings = site.finds("--phy", &["optics"; 2]);
        let messages =
            BTreeSet::from_iter(findings.iter().filter_map(|own| own["message"].as_str()));
        assert_eq!(
            Vec::from_iter(messages.iter().filter_map(|own| own.split(',').next())),
            [
                "gpu6 mlx5_0 port 2 receives 0.005 mW on lane 2 (plane 2)",
                "leaf0/U3 port 2 receives 0.005 mW on lane 7 (plane 3)"
            ]
        );
    }
}

#[test]
fn the_last_plane_that_is_up_is_still_read_as_that_plane() {
    let (site, firmware) = site();
    site.change(|network| [1, 2, 4].map(|plane| network.unplug(("gpu5", plane))));
    for plane in [1, 2, 4] {
        firmware.port((&chip("leaf1", plane), 2), |port| port.is_up = false);
    }
    firmware.port(("gpu5", 3), fail);
    let findings = site.finds(LIMIT, &["bit-errors", "plane-missing"]);
    assert_says(&findings[0]["message"], "on plane 3");
}
