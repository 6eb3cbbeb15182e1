//! The exporter's metrics. The baseline has a line for each: its name, its type and its labels,
//! and the values of those labels that are words of ours.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::{assert_kept, baseline, sick_lab};

const OUR_WORDS: [&str; 4] = ["kind", "part", "node_type", "counter"];

type Metrics = BTreeMap<String, BTreeSet<String>>;

fn parse(page: &str) -> Metrics {
    let label = Regex::new(r#"(\w+)="((?:[^"\\]|\\.)*)""#).unwrap();
    let mut metrics = Metrics::new();
    for line in page.lines() {
        if let Some((name, kind)) =
            line.strip_prefix("# TYPE ").and_then(|rest| rest.split_once(' '))
        {
            metrics.entry(name.into()).or_default().insert(format!("({kind})"));
        } else if let Some((name, labels)) = line.split_once('{').filter(|_| !line.starts_with('#'))
        {
            let facts = label.captures_iter(labels).map(|found| match &found[1] {
                name if OUR_WORDS.contains(&name) => format!("{name}={}", &found[2]),
                name => name.into(),
            });
            metrics.entry(name.into()).or_default().extend(facts);
        }
    }
    metrics
}

fn exported() -> Metrics {
    parse(&sick_lab().ours("ibfabric export --once").assert_ok().out)
}

pub(super) fn record() -> String {
    let line = |(name, facts)| format!("{name} {}\n", Vec::from_iter(facts).join(" "));
    exported().into_iter().map(line).collect()
}

fn broken(baseline: &str, metrics: &Metrics) -> Vec<String> {
    let lost = |line: &str| {
        let (name, facts) = line.split_once(' ').unwrap();
        let Some(kept) = metrics.get(name) else { return vec![format!("{name} is gone")] };
        let lost = facts.split(' ').filter(|fact| !kept.contains(*fact));
        lost.map(|fact| format!("{name} has lost {fact}")).collect()
    };
    baseline.lines().flat_map(lost).collect()
}

#[test]
fn every_metric_keeps_its_type_and_labels() {
    let metrics = exported();
    assert_kept(|release| broken(&baseline(release, "metrics"), &metrics));
}

#[test]
fn a_lost_metric_or_label_is_noticed() {
    let page = "# TYPE ib_a gauge\nib_a{kind=\"x\",node=\"port=\\\"1\\\"\"} 1\n";
    assert_eq!(
        broken("ib_a (counter) kind=x kind=y node port\nib_b (gauge)", &parse(page)),
        ["ib_a has lost (counter)", "ib_a has lost kind=y", "ib_a has lost port", "ib_b is gone"]
    );
}
