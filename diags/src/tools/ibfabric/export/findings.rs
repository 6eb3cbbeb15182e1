//! What `ibfabric check` would report, as metrics.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use ib_mad::fabric::Fabric;
use ib_mad::health::{self, Finding, Kind, Place, Standing};
use ib_mad::snapshot::Snapshot;

use super::labels::{End, Labeller};
use super::page::{Labels, Page};
use super::physical::Physical;
use crate::tools::ibfabric::standards::Standards;

pub(super) fn add(
    page: &mut Page<'_>,
    standards: &Standards,
    snapshot: &Snapshot,
    physical: &Physical,
    labeller: &Labeller,
) -> Result<()> {
    let mut checks = standards.checks();
    checks.names = Some(&labeller.names);
    let diagnosis = health::check(snapshot, &checks);
    let is_known = |finding: &&Finding| {
        standards.known.as_ref().is_some_and(|known| known.standing(finding) == Standing::Same)
    };
    let (known, of_registers): (Vec<_>, Vec<_>) = physical.findings.iter().partition(is_known);
    let findings = || diagnosis.findings.iter().chain(of_registers.iter().copied());

    let kinds = diagnosis.kinds().chain(physical.kinds.iter().copied());
    let mut counts: BTreeMap<Kind, f64> = kinds.map(|kind| (kind, 0.0)).collect();
    for finding in findings() {
        *counts.entry(finding.kind).or_default() += 1.0;
    }
    let counts = counts.into_iter().map(|(kind, count)| (Labels::of("kind", kind), count));
    page.add("findings", "What ibfabric check would report.", counts)?;
    if standards.known.is_some() {
        let count = (diagnosis.known.len() + known.len()) as f64;
        page.add_one("known_findings", "Findings that are left out, as known.", count)?;
    }
    let help = "Parts of the fabric or the plan that could not be judged.";
    page.add_one("unchecked_parts", help, diagnosis.unchecked.len() as f64)?;

    let each = findings().map(|finding| labels(finding, &snapshot.fabric, labeller));
    page.add("finding", "A finding of ibfabric check, at its first place.", distinct(each))?;
    let hosts = findings().flat_map(|finding| {
        let labels = Labels::of("kind", finding.kind).with("id", finding.id());
        finding.hosts.cut_off.iter().map(move |host| labels.clone().with("host", host))
    });
    page.add("host_cut_off", "A host that a finding cuts off.", distinct(hosts))
}

/// Prometheus refuses a series that comes twice, as it might where nodes share a GUID.
fn distinct(series: impl Iterator<Item = Labels>) -> impl Iterator<Item = (Labels, f64)> {
    let mut seen = HashSet::new();
    series.filter(move |labels| seen.insert(labels.clone())).map(|labels| (labels, 1.0))
}

/// No label may change while the fault stays, as a count would: its alert would start over.
fn labels(finding: &Finding, fabric: &Fabric, labeller: &Labeller) -> Labels {
    let labels = Labels::of("kind", finding.kind)
        .with("severity", finding.severity)
        .with("rule", finding.rule)
        .with("id", finding.id())
        .with("subject", &finding.subject)
        .with("summary", finding.summary);
    let ends = |place: &Place| labeller.ends(place, fabric);
    let Some((near, far)) = finding.places.first().map(ends) else {
        return labels.with("place", "the subnet");
    };
    let leads_to = |far: &End| {
        finding.places.iter().all(|place| {
            ends(place).1.is_some_and(|end| end.guid == far.guid && end.name == far.name)
        })
    };
    let place = match &far {
        // Such as a switch that is hung or gone.
        Some(far) if finding.places.len() > 1 && leads_to(far) => far.name.clone(),
        Some(far) => format!("{near} - {far}"),
        None => near.to_string(),
    };
    let labels = labels.with("place", place).with("node", &near.name);
    labels.with_known("node_guid", near.guid).with_known("port", near.port).with_peer(far)
}
