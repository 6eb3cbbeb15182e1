//! Which faults raise an alert. Each test records the exporter's metrics minute by minute, and runs
//! the packaged alert rules on them with promtool. Each page of metrics comes from a new exporter,
//! so every step also tests a restart.

use std::collections::BTreeMap;

use ib_tests::{Host, installed};
use serde_json::json;

use crate::*;

const RULES: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../diags/packaging/prometheus/alerts.yml");

struct Night {
    site: Site,
    /// The series of `ib_finding` in each minute.
    minutes: Vec<Vec<String>>,
}

impl Night {
    fn new(site: Site) -> Self {
        site.write("drained", "");
        let mut night = Self { site, minutes: Vec::new() };
        night.pass(1);
        night
    }

    fn pass(&mut self, minutes: usize) {
        let run = self.site.run("export --once --history @history --drained @drained");
        let series = run.assert_ok().out.lines().filter(|line| line.starts_with("ib_finding{"));
        let series: Vec<_> = series.map(|line| line.trim_end_matches(" 1").to_owned()).collect();
        self.minutes.extend(std::iter::repeat_n(series, minutes));
    }

    fn reboot(&mut self, host: u8, rails: u8) {
        let adapters = Vec::from_iter(
            (0..rails).map(|rail| (format!("gpu{host}_{rail}"), format!("leaf{rail}"))),
        );
        self.site.change(|network| {
            for (adapter, leaf) in &adapters {
                network.unplug((adapter, 1));
                *network
                    .port((leaf, host + 1))
                    .counters
                    .entry(Counter::XmitDiscards)
                    .or_default() += 900;
            }
        });
        self.pass(4);
        self.site.change(|network| {
            for (adapter, leaf) in &adapters {
                network.port((adapter, 1)).counters.clear();
                network.plug(&Cable::new((adapter, 1), (leaf, host + 1)));
                *network.port((leaf, host + 1)).counters.entry(Counter::LinkDowned).or_default() +=
                    2;
            }
        });
        self.pass(20);
    }

    /// Asserts that alerts fired for exactly these rules, and that all are still firing at the end.
    #[track_caller]
    fn fired(self, rules: &[&str]) {
        let mut series = BTreeMap::new();
        for name in self.minutes.iter().flatten() {
            let values =
                self.minutes.iter().map(|all| if all.contains(name) { "1" } else { "stale" });
            series.entry(name).or_insert_with(|| Vec::from_iter(values).join(" "));
        }
        let samples = Vec::from_iter(
            rules
                .iter()
                .map(|rule| json!({ "labels": format!("{{rule=\"{rule}\"}}"), "value": 1 })),
        );
        let (firing, end) =
            (r#"ALERTS{alertstate="firing"}"#, format!("{}m", self.minutes.len() - 1));
        let queries = [
            format!("count by (rule) (max_over_time({firing}[1d]))"),
            format!("count by (rule) ({firing})"),
        ];
        let test = json!({
            "interval": "1m",
            "input_series": Vec::from_iter(series.iter().map(|(name, values)| json!({ "series": name, "values": values }))),
            "promql_expr_test": queries.map(|query| json!({ "expr": query, "eval_time": end, "exp_samples": samples })),
        });
        let host = Host::new([]);
        host.write("night.yml", json!({ "rule_files": [RULES], "tests": [test] }).to_string());
        host.run(installed("promtool", "prometheus"), &["test", "rules", "night.yml"]).assert_ok();
    }
}

/// `gpu0` to `gpu9` have one adapter each, on `leaf0`.
fn single_links() -> Site {
    let (mut nodes, mut cables) = (Vec::new(), Vec::new());
    for host in 0..10 {
        let name = format!("gpu{host}_0");
        nodes.push(
            Node::adapter(&name, 1)
                .with(|node| node.description = format!("gpu{host} mlx5_0").into()),
        );
        cables.push(Cable::new((&name, 1), ("leaf0", host + 1)));
    }
    nodes.push(Node::switch("leaf0", 12));
    Site::of(Fake::new(nodes, cables))
}

#[test]
fn a_host_that_reboots_once_or_twice_wakes_nobody() {
    for (site, rails) in [(rails(), 2), (single_links(), 1)] {
        let mut night = Night::new(site);
        night.reboot(2, rails);
        night.reboot(2, rails);
        assert!(
            night.minutes.iter().any(|series| !series.is_empty()),
            "it was missed while it was down"
        );
        assert!(!night.minutes.concat().concat().contains("critical"), "{:?}", night.minutes);
        night.fired(&[]);
    }
}

#[test]
fn drained_hosts_may_be_off_and_others_may_not() {
    let mut night = Night::new(single_links());
    night.site.write("drained", "gpu[1-8]\n");
    for host in 1..=8 {
        night.site.change(|network| network.unplug((&format!("gpu{host}_0"), 1)));
    }
    night.pass(60);
    assert!(night.minutes.concat().is_empty());
    night.site.change(|network| network.unplug(("gpu9_0", 1)));
    night.pass(20);
    night.fired(&["link-lost"]);
}

#[test]
fn rising_discards_and_rising_errors_are_one_alert_each() {
    let mut night = Night::new(rails());
    for step in 1..=3 {
        night.site.count(("leaf1", 3), Counter::XmitDiscards, 15_000 * step);
        // The worse end changes, which must not start another alert.
        let end = if step == 2 { ("spine0", 1) } else { ("leaf0", 5) };
        night.site.count(end, Counter::LocalLinkIntegrityErrors, 3 * step);
        night.pass(12);
    }
    night.fired(&["errors-rising", "packets-dropped"]);
}

#[test]
fn an_uplink_that_flaps_is_one_alert_from_its_second_time() {
    let mut night = Night::new(rails());
    for times in 1..=3 {
        night.site.count(("leaf0", 6), Counter::LinkDowned, times);
        night.site.count(("spine1", 1), Counter::LinkDowned, times);
        night.pass(30);
        assert_eq!(night.minutes.last().unwrap().len(), usize::from(times > 1));
    }
    night.fired(&["link-keeps-going-down"]);
}

#[test]
fn a_standby_that_dies_is_one_alert() {
    let site = rails();
    site.change(|network| network.node("gpu3_0").sm_state = Some(STANDBY));
    let mut night = Night::new(site);
    night.site.change(|network| network.node("gpu3_0").sm_state = None);
    night.pass(5);
    night.pass(30);
    night.fired(&["standby-lost"]);
}

#[test]
fn a_link_that_stays_down_is_an_alert_until_it_is_back() {
    let mut night = Night::new(rails());
    night.site.change(|network| network.unplug(("leaf0", 5)));
    night.pass(240);
    night.pass(240);
    assert_eq!(night.minutes[1], night.minutes[480]);
    night.site.change(|network| network.plug(&Cable::new(("leaf0", 5), ("spine0", 1))));
    night.pass(1);
    assert_eq!(night.minutes.last().unwrap().len(), 0);
    night.fired(&["link-lost"]);
}
