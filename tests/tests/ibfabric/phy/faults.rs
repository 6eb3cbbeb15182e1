//! Each fault of the physical layer is one finding, and what is normal is none.

use ib_tests::fake::{Counter, Fake, Speed};
use ib_tests::firmware::{Firmware, NO_ERRORS};
use ib_tests::topology;

use super::{assert_unchecked, fail, site, site_at, vendor_requests};
use crate::{Site, assert_says, places};

#[test]
fn a_sound_fabric_takes_under_five_requests_a_port() {
    let site = Site::of(Fake::from_topology(&topology::fat_tree(64)));
    Firmware::on(&site);
    let run = site.run("check --phy --json");
    assert_says(
        &run.assert_ok().json()["checked"],
        r#""bit-errors","optics","firmware","switch-health""#,
    );
    let ports = site.client().discover().unwrap().ports().filter(|port| port.number() > 0).count();
    assert!((3 * ports..=5 * ports).contains(&vendor_requests(&site).len()));
}

#[test]
fn both_ends_of_a_failing_cable_are_one_finding_that_names_it() {
    let (site, firmware) = site();
    firmware.port(("h12", 1), |port| (port.rates[1], port.errors[0]) = ((5, 12), 600));
    let finding = site.finds_one("--phy", "bit-errors");
    assert_eq!([&finding["rule"], &finding["severity"]], ["effective-ber", "warning"]);

    firmware.port(("leaf1", 3), fail);
    let finding = site.finds_one("--phy", "bit-errors");
    assert_eq!(places(&finding), ["leaf1/3 h12/1"]);
    assert_eq!([&finding["rule"], &finding["places"][0]["end"]["cage"]], ["symbol-ber", "2/1"]);
    assert_eq!(finding["values"]["errors_per_exabit"], 2_000_000);
    assert_eq!(finding["places"][0]["values"]["peer_effective_errors"], 600);
    let serial = firmware.port(("leaf1", 3), |port| port.serial.clone());
    site.run("check --phy").assert_out(&[
        "leaf1 port 3 (cage 2/1, 0x",
        &format!("cable AOC-200G-15M, serial {serial}"),
        "leaf1 port 3 receives damaged data on its link to h12 mlx5_0: symbol bit error rate 2e-12",
        "at the far end, effective bit error rate 5e-12",
    ]);
    site.run("report --phy @page.html");
    assert!(site.read("page.html").contains(&serial));
}

#[test]
fn the_limit_follows_speed_fec_and_chip() {
    for (speed, fec, process, rates, is_sound) in [
        (Speed::Hdr, 13, 3, [(1, 13), (1, 13)], true),
        (Speed::Hdr, 13, 3, [(2, 13), NO_ERRORS], false),
        (Speed::Hdr, 13, 4, [(2, 14), (2, 14)], false),
        (Speed::Ndr, 14, 4, [(9, 12), (1, 14)], true),
        (Speed::Ndr, 14, 4, [(2, 11), NO_ERRORS], false),
        (Speed::Ndr, 16, 4, [(9, 12), NO_ERRORS], true),
        (Speed::Ndr, 18, 4, [(9, 12), NO_ERRORS], true),
        (Speed::Ndr, 7, 4, [(9, 12), NO_ERRORS], false),
        (Speed::Edr, 3, 2, [(2, 13), (0, 0)], false),
        (Speed::Fdr, 0, 2, [(9, 13), (0, 0)], true),
    ] {
        let (site, firmware) = site_at(speed);
        firmware.node("leaf0", |node| node.process = process);
        firmware.port(("leaf0", 5), |port| {
            (port.fec, port.errors) = (fec, [9; 2]);
            port.rates[1..].copy_from_slice(&rates);
        });
        site.finds("--phy", if is_sound { &[] } else { &["bit-errors"] });
    }
}

#[test]
fn a_link_far_past_its_limit_is_critical_and_comes_first() {
    let (site, firmware) = site();
    for (end, rate) in [
        (("leaf0", 1), (2, 13)),
        (("leaf1", 1), (4, 11)),
        (("h10", 1), (3, 13)),
        (("leaf2", 1), (5, 10)),
    ] {
        firmware.port(end, |port| (port.rates[1], port.errors[0]) = (rate, 600));
    }
    let findings = site.finds("--phy", &["bit-errors"; 3]);
    let brief = |own: &serde_json::Value| format!("{} {}", own["severity"], places(own)[0]);
    assert_eq!(
        Vec::from_iter(findings.iter().map(brief)),
        [
            r#""critical" leaf2/1 h20/1"#,
            r#""critical" leaf1/1 h10/1"#,
            r#""warning" leaf0/1 h00/1"#
        ]
    );
    assert_says(&findings[0]["message"], "5000 times the limit");

    // One short burst gives a high rate, but has too few errors to be critical.
    firmware.port(("leaf2", 1), |port| (port.rates[1], port.seconds) = ((4, 11), 1));
    assert_eq!(site.finds("--phy", &["bit-errors"; 3])[1]["severity"], "warning");
}

#[test]
fn an_old_chip_counts_its_effective_errors_as_symbol_errors() {
    for (process, symbol_rate) in [(2, NO_ERRORS), (1, (0, 0)), (0, (0, 0)), (0, NO_ERRORS)] {
        let (site, firmware) = site_at(Speed::Edr);
        firmware.node("leaf0", |node| node.process = process);
        let count = |seconds, errors| {
            firmware.port(("leaf0", 5), |port| {
                (port.seconds, port.errors) = (seconds, [0, errors]);
                port.rates = [(4, 9), (5, 12), symbol_rate];
            })
        };
        count(600, 600);
        site.run("snapshot --phy @before.snap").assert_ok();
        count(700, 700);
        assert_eq!(
            site.finds_one("--phy --since @before.snap", "bit-errors")["rule"],
            "effective-ber"
        );
        let page = site.run("export --phy --once").out;
        let counted =
            |name| page.lines().any(|line| line.starts_with(name) && line.ends_with(" 700"));
        assert!(counted("ib_port_phy_effective_errors_total"), "{process}");
        assert!(!counted("ib_port_phy_symbol_errors_total"), "{process}");
    }
    let (site, firmware) = site();
    firmware.node("leaf0", |node| node.process = 0);
    firmware.port(("leaf0", 5), fail);
    assert_eq!(site.finds_one("--phy", "bit-errors")["rule"], "symbol-ber");
}

#[test]
fn fans_count_from_one() {
    let (site, firmware) = site();
    let mut fans = [0; 220];
    fans[5] = 0b111;
    firmware.node("spine1", |node| node.planted = Some((0x9001, fans)));
    site.finds("--phy", &[]);
}

#[test]
fn with_no_published_limit_or_no_rate_errors_are_unchecked() {
    let (site, firmware) = site_at(Speed::Xdr);
    site.finds("--phy", &[]);
    firmware.port(("leaf0", 5), fail);
    assert_unchecked(&site.run("check --phy --json"), &["no limit is published"]);
    site.finds_one("--phy --ber-limit symbol=1e-13", "bit-errors");
    firmware.port(("leaf0", 5), |port| port.rates = [(0, 0); 3]);
    assert_unchecked(&site.run("check --phy --json"), &["keeps no rate"]);
}

#[test]
fn raw_errors_alone_are_normal_and_limits_can_be_set() {
    let (site, firmware) = site();
    firmware.port(("leaf0", 5), |port| port.rates[0] = (3, 5));
    site.finds("--phy", &[]);
    site.run("check --phy -v").assert_ok().assert_out(&["HINT bit-errors"]);
    assert_eq!(site.finds_one("--phy --ber-limit RAW=1E-6", "bit-errors")["rule"], "raw-ber");
    firmware.port(("leaf0", 5), fail);
    site.finds("--phy --ber-limit symbol=2e-12,effective=off", &[]);
    for (options, word) in [
        ("--phy --ber-limit 1e-12", "KIND=RATE"),
        ("--phy --ber-limit total=1e-12", "effective"),
        ("--phy --ber-limit symbol=1e12", "below 1"),
        ("--phy --ber-limit symbol=nan", "below 1"),
        ("--ber-limit symbol=1e-12", "needs --phy"),
    ] {
        site.run(&format!("check {options}")).assert_refused(&[word]);
    }
}

#[test]
fn since_an_earlier_snapshot_the_rate_is_that_of_the_interval() {
    let (site, firmware) = site();
    let (mended, failing) = (("leaf0", 5), ("leaf3", 1));
    firmware.port(mended, fail);
    firmware.port(failing, |port| port.seconds = 1_000_000);
    site.run("snapshot --phy @before.snap").assert_ok();
    site.run("snapshot @plain.snap").assert_ok();
    firmware.port(mended, |port| port.seconds += 10);
    let rise = |errors| {
        firmware.port(failing, |port| {
            (port.seconds, port.errors, port.rates[2]) = (1_000_010, [errors; 2], (3, 16));
        })
    };
    rise(1);
    site.finds("--phy --since @before.snap", &[]);
    site.run("check --phy -v --since @before.snap").assert_out(&["not in this interval"]);
    rise(60);
    let finding = site.finds_one("--phy --since @before.snap", "bit-errors");
    assert_eq!(places(&finding), ["leaf3/1 h30/1"]);
    assert_says(&finding["found"], "symbol bit error rate 3e-11");
    site.finds("--phy --watch 1", &[]);

    // Counters that were cleared meanwhile hold only what is recent.
    rise(0);
    firmware.port(mended, |port| (port.seconds, port.errors) = (5, [70, 2]));
    assert_eq!(
        places(&site.finds_one("--phy --since @before.snap", "bit-errors")),
        ["leaf0/5 spine0/1"]
    );
    let run = site.run("check --phy --json --since @plain.snap");
    assert_says(&run.assert_status(1).json()["unchecked"], "the earlier snapshot lacks them");
}

#[test]
fn light_and_heat_are_held_against_the_modules_own_limits() {
    for knows_microwatts in [true, false] {
        let (site, firmware) = site();
        firmware.node("spine2", |node| node.knows_microwatts = knows_microwatts);
        site.finds("--phy", &[]);
        for (microwatts, decibels) in [(20, 4), (3981, 2)] {
            firmware.port(("spine2", 3), |port| port.rx_microwatts[1] = microwatts);
            let finding = site.finds_one("--phy", "optics");
            assert_eq!(places(&finding), ["spine2/3 leaf2/7"]);
            assert_eq!(
                finding["values"],
                serde_json::json!({
                    "alarms": 1, "lane": 2, "microwatts": microwatts, "decibels_past_limit": decibels,
                    "links": 1
                })
            );
        }
        firmware.port(("leaf2", 7), |port| port.celsius = 85);
        assert_eq!(site.finds_one("--phy", "optics")["expected"], "-10.0 C to 80.0 C");
    }
}

#[test]
fn a_stopped_fan_and_the_heat_that_follows_are_one_finding() {
    let (site, firmware) = site();
    firmware.node("spine1", |node| node.celsius = 105);
    site.finds("--phy", &[]);
    firmware.node("spine1", |node| node.rpm = [vec![9000; 11], vec![0]].concat());
    assert_eq!(site.finds_one("--phy", "switch-health")["found"], "fan 12 at 0 rpm");
    firmware.node("spine1", |node| node.celsius = 108);
    let finding = site.finds_one("--phy", "switch-health");
    assert_eq!([&finding["found"], &finding["severity"]], ["108 C", "critical"]);
    assert_eq!(finding["places"][0]["note"], "fan 12 at 0 rpm");
}

#[test]
fn a_known_fan_or_lane_does_not_hide_a_second() {
    let (site, firmware) = site();
    firmware.node("spine1", |node| node.rpm = vec![0, 9000]);
    firmware.port(("spine2", 3), |port| port.rx_microwatts[1] = 20);
    site.write("known", site.run("check --phy --json").out);
    site.finds("--phy --known @known", &[]);
    firmware.node("spine1", |node| node.rpm = vec![0, 0]);
    firmware.port(("spine2", 3), |port| port.rx_microwatts[2] = 20);
    for finding in site.finds("--phy --known @known", &["switch-health", "optics"]) {
        assert_eq!(finding["worse"], "alarms went from 1 to 2");
    }
}

#[test]
fn a_known_reading_may_waver_but_not_drift() {
    let (site, firmware) = site();
    let set = |chip: i16, rpm, module: i16, microwatts| {
        firmware.node("spine0", |node| node.celsius = chip);
        firmware.node("spine1", |node| node.rpm = vec![rpm]);
        firmware.port(("spine2", 2), |port| port.celsius = module);
        firmware.port(("spine2", 3), |port| port.rx_microwatts[1] = microwatts);
    };
    set(110, 1600, 82, 40);
    site.write("known", site.run("check --phy --json").out);
    for (chip, rpm, module, microwatts) in [(112, 1500, 84, 36), (106, 1900, 81, 48)] {
        set(chip, rpm, module, microwatts);
        site.finds("--phy --known @known", &[]);
    }
    set(118, 0, 90, 5);
    let kinds = ["switch-health", "switch-health", "optics", "optics"];
    let findings = site.finds("--phy --known @known", &kinds);
    let mut worse =
        Vec::from_iter(findings.iter().map(|finding| finding["worse"].as_str().unwrap()));
    worse.sort_unstable();
    assert_eq!(
        worse,
        [
            "celsius_past_limit went from 2 to 10",
            "celsius_past_limit went from 5 to 13",
            "decibels_past_limit went from 1 to 10",
            "percent_past_limit went from 20 to 100",
        ]
    );
}

#[test]
fn a_missing_or_flapping_link_says_why_it_went_down() {
    let (site, firmware) = site();
    site.run("snapshot --phy @good.snap").assert_ok();
    site.count(("leaf3", 2), Counter::LinkDowned, 9);
    firmware.port(("leaf3", 2), |port| port.down_reason = 2);
    let place = &site.finds_one("--phy --since @good.snap", "link-flapping")["places"][0];
    assert_says(&place["note"], "too many bit errors");
    assert_eq!(place["end"]["cage"], "1/2");

    site.count(("leaf3", 2), Counter::LinkDowned, 0);
    site.change(|network| network.unplug(("leaf2", 3)));
    firmware.port(("leaf2", 3), |port| {
        (port.is_up, port.trouble, port.down_reason) =
            (false, (1030, "Thermal shutdown".into()), 25);
    });
    site.run("snapshot --phy @now.snap").assert_ok();
    for source in ["--phy", "--from @now.snap"] {
        let run = site.run(&format!("check {source} --plan @good.snap"));
        run.assert_out(&[
            "leaf2 port 3 (cage 2/1",
            "\"Thermal shutdown\"",
            "the module was too hot",
        ]);
    }
}
