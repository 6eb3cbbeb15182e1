//! What `ibfabric check` would report, as metrics.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use ib_mad::fabric::Fabric;
use ib_mad::health::{Finding, Kind, Place};

use super::labels::{End, Labeller};
use super::monitor::Monitor;
use super::page::{Labels, Page};
use crate::tools::ibfabric::store::Open;

/// The labels that say where a finding is, in the order in which they are written.
const PLACE_LABELS: [&str; 8] =
    ["subject", "place", "node", "node_guid", "port", "peer", "peer_guid", "peer_port"];

pub(super) fn add(page: &mut Page<'_>, monitor: &Monitor) -> Result<()> {
    let (verdict, checks) = (&monitor.verdict, monitor.standards.checks());
    let mut counts: BTreeMap<Kind, f64> = verdict.kinds.iter().map(|&kind| (kind, 0.0)).collect();
    for (finding, _) in &verdict.findings {
        *counts.entry(finding.kind).or_default() += 1.0;
    }
    let counts = counts.into_iter().map(|(kind, count)| (Labels::of("kind", kind), count));
    page.add(
        "findings",
        "The number of findings of each kind that ibfabric check would report.",
        counts,
    )?;
    if checks.known.is_some() {
        let count = verdict.known as f64;
        page.add_one("known_findings", "The number of findings left out by --known.", count)?;
    }
    if checks.drained.is_some() {
        let help = "The number of findings left out because --drained lists their hosts.";
        page.add_one("drained_findings", help, verdict.drained as f64)?;
    }
    let help = "The number of parts of the fabric or the plan that could not be checked.";
    page.add_one("unchecked_parts", help, verdict.unchecked as f64)?;

    let each = verdict.findings.iter().map(|(finding, open)| labels(finding, open));
    page.add(
        "finding",
        "Is 1 for each open finding, labelled with the place where it first appeared.",
        distinct(each),
    )?;
    let hosts = verdict.findings.iter().flat_map(|(finding, open)| {
        let labels = Labels::of("kind", finding.kind).with("id", &open.id);
        finding.hosts.cut_off.iter().map(move |host| labels.clone().with("host", host))
    });
    page.add("host_cut_off", "Is 1 for each host that a finding cuts off.", distinct(hosts))
}

/// Drops duplicate series, which Prometheus refuses. They can arise when nodes share a GUID.
fn distinct(series: impl Iterator<Item = Labels>) -> impl Iterator<Item = (Labels, f64)> {
    let mut seen = HashSet::new();
    series.filter(move |labels| seen.insert(labels.clone())).map(|labels| (labels, 1.0))
}

/// The labels must not change while the fault lasts, or its alert would restart. So no label holds
/// a count.
fn labels(finding: &Finding, open: &Open) -> Labels {
    let labels = Labels::of("kind", finding.kind)
        .with("severity", finding.severity)
        .with("rule", finding.rule)
        .with("id", &open.id)
        .with("summary", finding.summary);
    PLACE_LABELS.iter().fold(labels, |labels, &name| labels.with_known(name, open.labels.get(name)))
}

/// The values of the [`PLACE_LABELS`] for a new finding.
pub(super) fn place_labels(
    finding: &Finding,
    fabric: &Fabric,
    labeller: &Labeller,
) -> BTreeMap<String, String> {
    let named = |values: Vec<Option<String>>| {
        let values = [Some(finding.subject.clone())].into_iter().chain(values);
        PLACE_LABELS
            .into_iter()
            .zip(values)
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect()
    };
    let ends = |place: &Place| labeller.ends(place, fabric);
    let Some((near, far)) = finding.places.first().map(ends) else {
        return named(vec![Some("the subnet".into())]);
    };
    let leads_to = |far: &End| {
        finding.places.iter().all(|place| {
            ends(place).1.is_some_and(|end| end.guid == far.guid && end.name == far.name)
        })
    };
    let place = match &far {
        // All the links lead to one device, such as a switch that is hung or down, so name that.
        Some(far) if finding.places.len() > 1 && leads_to(far) => far.name.clone(),
        Some(far) => format!("{near} - {far}"),
        None => near.to_string(),
    };
    let of_end = |End { name, guid, port }| {
        [Some(name), guid.map(|guid| guid.to_string()), port.map(|port| port.to_string())]
    };
    named([Some(place)].into_iter().chain([near].into_iter().chain(far).flat_map(of_end)).collect())
}
