//! The technician's work list: a line for each cable or device to touch.

use std::collections::HashMap;

use anyhow::Result;
use ib_mad::health::{Blame, Endpoint, Finding, Place};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::devices::Devices;
use super::findings::{advice, badge};
use super::readings;
use crate::tools::ibfabric::inventory::print_csv;
use crate::tools::ibfabric::text::count;

#[rustfmt::skip]
const COLUMNS: [&str; 15] = [
    "severity", "touch", "device", "port", "cage", "peer", "peer_port", "peer_cage", "serial",
    "kind", "expected", "found", "next", "device_guid", "plan_line",
];

struct Job<'a> {
    /// The device, unless a cable is meant.
    device: Option<&'a Endpoint>,
    /// The cable, or one by which the device can be found.
    cable: Option<&'a Place>,
    /// All that is wrong with it, worst first, each with its note about this cable.
    findings: Vec<(&'a Finding, Option<&'a str>)>,
}

pub(super) struct WorkList<'w, 'a> {
    devices: &'w Devices<'a>,
    jobs: Vec<Job<'a>>,
}

impl<'w, 'a> WorkList<'w, 'a> {
    pub(super) fn new(devices: &'w Devices<'a>) -> Self {
        let (mut jobs, mut indices) = (Vec::<Job<'_>>::new(), HashMap::new());
        for job in devices.diagnosis.findings.iter().flat_map(Job::all) {
            let mut ends: Vec<_> = job.ends().map(|end| (&end.name, end.guid, end.port)).collect();
            ends.truncate(if job.device.is_some() { 1 } else { 2 });
            ends.sort_unstable();
            let index = *indices.entry(ends).or_insert(jobs.len());
            match jobs.get_mut(index) {
                Some(same) => same.findings.extend(job.findings),
                None => jobs.push(job),
            }
        }
        Self { devices, jobs }
    }

    pub(super) fn len(&self) -> usize {
        self.jobs.len()
    }

    pub(super) fn html(&self) -> Markup {
        let cables = self.jobs.iter().filter(|job| job.device.is_none()).count();
        let has_labels = self.jobs.iter().any(|job| !self.labels(job).is_empty());
        html! {
            section #work {
                h2 {
                    "Work list "
                    span.quiet { (count(cables, "cable")) ", " (count(self.len() - cables, "device")) }
                }
                p.screen {
                    button #print-work type="button" { "Print the list" } " "
                    button #save-work type="button" { "Save as CSV" }
                }
                table {
                    thead { tr {
                        th { "Done" } th { "Where" } @if has_labels { th { "Labels" } } th { "What" }
                    } }
                    tbody { @for job in &self.jobs { (self.row(job, has_labels)) } }
                }
            }
        }
    }

    fn row(&self, job: &Job<'_>, has_labels: bool) -> Markup {
        let (worst, _) = job.findings[0];
        html! {
            tr {
                td { input type="checkbox" aria-label="Done"; }
                td {
                    @for (index, end) in job.ends().enumerate() {
                        div {
                            @if index > 0 && job.device.is_some() { span.quiet { "cabled to " } }
                            b { bdi { (self.devices.label(end)) } }
                            @if let Some(cage) = &end.cage { " (cage " (cage) ")" }
                        }
                    }
                }
                @if has_labels { td { @for label in self.labels(job) { div { (label) } } } }
                td {
                    @for &(finding, note) in &job.findings {
                        div { (badge(finding.severity)) " " (finding.summary) ": " (note.unwrap_or(&finding.found)) }
                    }
                    div.quiet { (advice(worst)) }
                }
            }
        }
    }

    /// What is written on the cable, or about it in the plan.
    fn labels(&self, job: &Job<'_>) -> Vec<String> {
        let notes = job.notes().map(|(heading, text)| format!("{heading}: {text}"));
        notes.chain(self.serials(job).map(|serials| format!("Serial: {serials}"))).collect()
    }

    /// One of a cable, or those of the modules at its two ends.
    fn serials(&self, job: &Job<'_>) -> Option<String> {
        let phy = self.devices.snapshot.phy.as_ref().filter(|_| job.device.is_none())?;
        let ports = job.ends().filter_map(|end| self.devices.port(self.devices.end(end)?));
        let modules = ports.filter_map(|port| readings::module(phy, port));
        let mut serials: Vec<_> = modules.filter_map(|module| module.serial_text()).collect();
        serials.dedup();
        (!serials.is_empty()).then(|| serials.join(", "))
    }

    /// The plan's own columns follow ours.
    pub(super) fn csv(&self) -> Result<String> {
        let mut headings = Vec::new();
        for (heading, _) in self.jobs.iter().flat_map(Job::notes) {
            if !headings.contains(&heading) {
                headings.push(heading);
            }
        }
        let rows: Vec<_> = self.jobs.iter().map(|job| self.record(job, &headings)).collect();
        let mut csv = Vec::new();
        print_csv(&mut csv, &[&COLUMNS[..], &headings].concat(), &rows)?;
        Ok(String::from_utf8(csv)?)
    }

    fn record(&self, job: &Job<'_>, headings: &[&str]) -> Vec<Value> {
        let (worst, _) = job.findings[0];
        let touch = if job.device.is_some() { "device" } else { "cable" };
        let mut row = vec![json!(worst.severity.name()), json!(touch)];
        for end in [job.ends().next(), job.ends().nth(1)] {
            let cells = end.map(|end| [json!(end.name), json!(end.port), json!(end.cage)]);
            row.extend(cells.unwrap_or_default());
        }
        let each = |text: fn(&Finding, Option<&str>) -> String| {
            let texts = job.findings.iter().map(|&(finding, note)| text(finding, note));
            json!(texts.collect::<Vec<_>>().join(" / "))
        };
        row.extend([
            json!(self.serials(job)),
            each(|finding, _| finding.kind.to_string()),
            each(|finding, _| finding.expected.clone()),
            each(|finding, note| note.unwrap_or(&finding.found).to_owned()),
            json!(worst.advice.replace('`', "")),
            json!(job.ends().next().and_then(|end| Some(end.guid?.to_string()))),
            json!(job.cable.and_then(|cable| Some(cable.rows.first()?.line))),
        ]);
        row.extend(headings.iter().map(|&wanted| {
            let notes = job.notes().filter(|&(heading, _)| heading == wanted);
            json!(notes.map(|(_, text)| text).collect::<Vec<_>>().join(" / "))
        }));
        row
    }
}

impl<'a> Job<'a> {
    fn all(finding: &'a Finding) -> Vec<Self> {
        let places = || finding.places.iter();
        let of_cable = |cable: &'a Place| {
            let note = cable.note.as_deref().filter(|_| finding.places.len() > 1);
            Self { device: None, cable: Some(cable), findings: vec![(finding, note)] }
        };
        match &finding.blame {
            Blame::Cables => places().map(of_cable).collect(),
            // Any one cable leads to it.
            Blame::Unidentified => places().take(1).map(of_cable).collect(),
            Blame::Devices(devices) => {
                let mut cables = HashMap::new();
                for place in places().rev() {
                    cables.extend(place.ends().map(|end| ((end.node, &end.name), place)));
                }
                let job = |device: &'a Endpoint| Self {
                    device: Some(device),
                    cable: cables.get(&(device.node, &device.name)).copied(),
                    findings: vec![(finding, None)],
                };
                devices.iter().map(job).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The ends of the cable, or the device and what it is cabled to.
    fn ends(&self) -> impl Iterator<Item = &'a Endpoint> + use<'a> {
        let device = self.device;
        let ends = self.cable.into_iter().flat_map(Place::ends);
        device
            .into_iter()
            .chain(ends.filter(move |end| device.is_none_or(|own| !own.is_device(end))))
    }

    /// The headings and texts of the plan's other columns, such as rack and label.
    fn notes(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let rows = self.cable.into_iter().flat_map(|cable| &cable.rows);
        rows.flat_map(|row| &row.notes).map(|note| (&*note.heading, note.text.as_str()))
    }
}
