//! The exporter's metrics. The baseline has a line for each: its name, its type and its labels,
//! and the values of those labels that are words of ours.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::changelog::Removed;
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

fn broken(baseline: &str, metrics: &Metrics, removed: &Removed) -> Vec<String> {
    let lost = |line: &str| {
        let (name, facts) = line.split_once(' ').unwrap();
        let Some(kept) = metrics.get(name) else {
            return Vec::from_iter((!removed.has_word(name)).then(|| format!("{name} is gone")));
        };
        // The changelog must name a removed label or label value. For a changed type it must name
        // the metric.
        let is_named = |fact: &str| match fact.split_once('=') {
            Some((label, _)) if !kept.iter().any(|own| own.starts_with(&format!("{label}="))) => {
                removed.has_word(label)
            }
            Some((_, value)) => removed.has_word(value),
            None => removed.has_word(if fact.starts_with('(') { name } else { fact }),
        };
        let lost = facts.split(' ').filter(|fact| !kept.contains(*fact) && !is_named(fact));
        lost.map(|fact| format!("{name} has lost {fact}")).collect()
    };
    baseline.lines().flat_map(lost).collect()
}

#[test]
fn every_metric_and_label_stays_or_is_named_in_the_changelog() {
    let metrics = exported();
    assert_kept(|release, removed| broken(&baseline(release, "metrics"), &metrics, removed));
}

#[test]
fn a_lost_metric_or_label_is_noticed() {
    let page = "# TYPE ib_a gauge\nib_a{kind=\"x\",node=\"port=\\\"1\\\"\"} 1\n";
    let judge = |names: &str| {
        let removed = Removed::parse(&format!("\n### Removed\n{names}\n## 1.0\n"), "1.0");
        broken("ib_a (counter) kind=x kind=y node port\nib_b (gauge)", &parse(page), &removed)
    };
    assert_eq!(
        judge("`kind`"),
        ["ib_a has lost (counter)", "ib_a has lost kind=y", "ib_a has lost port", "ib_b is gone"]
    );
    assert_eq!(judge("`ib_b`, `kind=\"y\"` and `port`"), ["ib_a has lost (counter)"]);
}
