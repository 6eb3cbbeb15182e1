//! Generates docs/reference/metrics.md from what the exporter prints with every feature on.

use std::sync::LazyLock;

use ib_mad::pma::Counter;
use regex::Regex;

use crate::page::{assert_current, code_list, escape, files, generated_title, read};
use crate::terminal::Terminal;
use crate::{assert_none, cluster};

const INTRODUCTION: &str = "\
These are the metrics of `ibfabric export`. The guide explains [how to set up the exporter and its alerts](../guide/monitoring.md).

A value that is unknown has no sample, and is never exported as 0. In the same way, a label is left out if its value is unknown.
";

/// The labels that many metrics share, with the words that stand for them in the page.
const SHARED_LABELS: [(&str, &[&str]); 2] = [
    ("port labels", &["node", "node_guid", "node_type", "port", "peer", "peer_guid", "peer_port"]),
    ("node labels", &["node", "node_guid", "node_type"]),
];

const OPTIONAL: [&str; 4] =
    ["--phy", "--history fabric.db", "--known known.json", "--drained drained.txt"];

struct Metric {
    name: String,
    kind: String,
    help: String,
    labels: Vec<String>,
    /// The option without which it is not exported.
    option: Option<&'static str>,
}

/// Every metric, in the order of the exporter's page.
static METRICS: LazyLock<Vec<Metric>> = LazyLock::new(|| {
    let (fake, _) = cluster::with_firmware();
    fake.change(|network| {
        // These capabilities give a node every optional counter.
        network.node("leaf0r0").pma_capabilities = 0x9300;
    });
    let terminal = Terminal::on(&fake);
    terminal.prepare("ibfabric check --json > known.json");
    std::fs::write(terminal.path("drained.txt"), "gpu015\n").unwrap();
    cluster::break_several_things(&fake);

    let export = |options| {
        parse(&terminal.ours(&format!("ibfabric export --once {options}")).assert_ok().out)
    };
    let mut metrics = export(OPTIONAL.join(" "));
    for option in OPTIONAL {
        let without = export(OPTIONAL.join(" ").replace(option, ""));
        for metric in &mut metrics {
            if !without.iter().any(|other| other.name == metric.name) {
                metric.option = option.split(' ').next();
            }
        }
    }
    metrics
});

fn parse(page: &str) -> Vec<Metric> {
    let label = Regex::new(r#"(\w+)="(?:[^"\\]|\\.)*""#).unwrap();
    let parse_one = |text: &str| {
        let mut lines = text.lines();
        let (name, help) = lines.next().unwrap().split_once(' ').unwrap();
        let kind = lines.next().unwrap().rsplit(' ').next().unwrap();
        // The sample with the most labels gives their order.
        let mut samples = Vec::from_iter(lines);
        samples.sort_by_cached_key(|sample| std::cmp::Reverse(sample.matches("=\"").count()));
        let mut labels = Vec::new();
        for found in samples.iter().flat_map(|sample| label.captures_iter(sample)) {
            if !labels.contains(&found[1].to_owned()) {
                labels.push(found[1].to_owned());
            }
        }
        Metric { name: name.into(), kind: kind.into(), help: help.into(), labels, option: None }
    };
    page.split("# HELP ").skip(1).map(parse_one).collect()
}

/// Such as "the port labels and `speed`". It is `None` if the metric has no labels.
fn labels_in_words(metric: &Metric) -> Option<String> {
    let has = |wanted: &&str| metric.labels.iter().any(|label| label == wanted);
    // A port may lack the labels of its peer, and still has the port labels.
    let shared = SHARED_LABELS
        .iter()
        .find(|(_, labels)| labels.iter().filter(|label| !label.starts_with("peer")).all(has));
    let is_own = |label: &&String| !shared.is_some_and(|(_, all)| all.contains(&label.as_str()));
    let own = Vec::from_iter(metric.labels.iter().filter(is_own));
    match (shared, own.len()) {
        (Some((name, _)), 0) => Some(format!("the {name}")),
        (Some((name, _)), _) => Some(format!("the {name} and {}", code_list(own))),
        (None, 0) => None,
        (None, 1) => Some(format!("the label {}", code_list(own))),
        (None, _) => Some(format!("the labels {}", code_list(own))),
    }
}

fn section(metrics: &[&Metric]) -> String {
    let mut text = format!("\n## {}\n\n", heading(metrics[0]));
    let common = labels_in_words(metrics[0])
        .filter(|first| metrics.iter().all(|own| labels_in_words(own).as_ref() == Some(first)));
    if let Some(labels) = &common {
        text += &format!("Each of these metrics has {labels}.\n\n");
    }
    for metric in metrics {
        text += &format!("- `{}` ({}): {}", metric.name, metric.kind, escape(&metric.help));
        if let Some(labels) = labels_in_words(metric).filter(|_| common.is_none()) {
            text += &format!(" It has {labels}.");
        }
        text += "\n";
    }
    text
}

/// The heading that a metric is listed under.
fn heading(metric: &Metric) -> String {
    match metric.option {
        Some(option) => format!("Only with {option}"),
        None if !metric.labels.iter().any(|label| label == "node_type") => {
            "Sweeps and findings".into()
        }
        None if metric.kind == "counter" => "Port counters".into(),
        None => "Nodes and ports".into(),
    }
}

#[test]
fn the_page_is_current() {
    let mut text = generated_title("Metrics", "the exporter's own output") + INTRODUCTION;
    text += "\n## Labels\n\nMany metrics share one of these [sets of labels](monitoring.md#labels):\n\n";
    for (name, labels) in SHARED_LABELS.iter().rev() {
        text += &format!("- The **{name}** are {}.\n", code_list(*labels));
    }
    let mut metrics = Vec::from_iter(METRICS.iter());
    metrics.sort_by_key(|metric| {
        (metric.option, METRICS.iter().position(|other| heading(other) == heading(metric)))
    });
    text.extend(metrics.chunk_by(|a, b| heading(a) == heading(b)).map(section));
    assert_current("docs/reference/metrics.md", &text);
}

/// The exporter prints a metric only if it has a sample, so the run above could miss one. This
/// looks in the exporter's source for the names of metrics and labels.
#[test]
fn the_run_has_every_metric_and_label_of_the_source() {
    let sources =
        files("diags/src/tools/ibfabric/export/", ".rs").into_iter().map(|path| read(&path));
    let source = String::from_iter(
        sources.map(|text| text.split("#[cfg(test)]").next().unwrap().to_owned()),
    );
    let names = |pattern| {
        let pattern = Regex::new(pattern).unwrap();
        let found = Vec::from_iter(pattern.captures_iter(&source).map(|found| found[1].to_owned()));
        assert!(!found.is_empty(), "the source has nothing that matches {pattern}");
        found
    };

    let mut missing = Vec::new();
    // A name is an argument of `Page::add` or its kin, or stands before its help, or is formatted.
    for pattern in [
        r#"\.add\w*\(\s*(?:&?ports,\s*)?"(\w+)""#,
        r#""([a-z_]+)",\s*"[A-Z1][^"]*\.""#,
        r#"let name = format!\("([^"]+)""#,
    ] {
        missing.extend(names(pattern).into_iter().filter(|name| {
            let whole = Regex::new(&format!("^ib_(port_)?{}$", name.replace("{}", ".+"))).unwrap();
            !METRICS.iter().any(|metric| whole.is_match(&metric.name))
        }));
    }
    let is_exported =
        |counter: &&Counter| METRICS.iter().any(|own| own.help == counter.description());
    missing.extend(Counter::ALL.iter().filter(|own| !is_exported(own)).map(ToString::to_string));
    let labels = names(r#"(?:\.with|\.with_known|Labels::of)\(\s*"(\w+)""#).into_iter();
    missing.extend(labels.filter(|label| !METRICS.iter().any(|own| own.labels.contains(label))));
    assert_none(missing.iter().map(|name| format!("make the run in {} export {name}", file!())));
}
