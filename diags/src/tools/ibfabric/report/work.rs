//! The technician's work list: a line for each cable or device to touch.

use std::collections::HashMap;

use anyhow::Result;
use ib_mad::health::{Blame, Endpoint, Finding, Place};
use maud::{Markup, html};
use serde_json::json;

use super::devices::Devices;
use super::findings::{advice, badge};
use crate::tools::ibfabric::text::count;
use crate::tools::ibfabric::{phy, table};

#[rustfmt::skip]
const COLUMNS: [&str; 15] = [
    "severity", "touch", "device", "port", "cage", "peer", "peer_port", "peer_cage", "serial",
    "kind", "expected", "found", "next", "device_guid", "plan_line",
];

struct Task<'a> {
    /// The device, unless a cable is meant.
    device: Option<&'a Endpoint>,
    /// The cable, or one by which the device can be found.
    cable: Option<&'a Place>,
    /// All that is wrong with it, worst first, each with its note about this cable.
    findings: Vec<(&'a Finding, Option<&'a str>)>,
}

pub(super) struct WorkList<'w, 'a> {
    devices: &'w Devices<'a>,
    tasks: Vec<Task<'a>>,
}

impl<'w, 'a> WorkList<'w, 'a> {
    pub(super) fn new(devices: &'w Devices<'a>) -> Self {
        let (mut tasks, mut indices) = (Vec::<Task<'_>>::new(), HashMap::new());
        for task in devices.diagnosis.findings.iter().flat_map(Task::all) {
            // Findings about the same device, or the same cable from either end, share a line.
            let mut ends: Vec<_> = task.ends().map(|end| (&end.name, end.guid, end.port)).collect();
            ends.truncate(if task.device.is_some() { 1 } else { 2 });
            ends.sort_unstable();
            let index = *indices.entry(ends).or_insert(tasks.len());
            match tasks.get_mut(index) {
                Some(same) => same.findings.extend(task.findings),
                None => tasks.push(task),
            }
        }
        Self { devices, tasks }
    }

    pub(super) fn len(&self) -> usize {
        self.tasks.len()
    }

    pub(super) fn html(&self) -> Markup {
        let cables = self.tasks.iter().filter(|task| task.device.is_none()).count();
        let has_labels = self.tasks.iter().any(|task| !self.labels(task).is_empty());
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
                    tbody { @for task in &self.tasks { (self.row(task, has_labels)) } }
                }
            }
        }
    }

    fn row(&self, task: &Task<'_>, has_labels: bool) -> Markup {
        let (worst, _) = task.findings[0];
        html! {
            tr {
                td { input type="checkbox" aria-label="Done"; }
                td {
                    @for (index, end) in task.ends().enumerate() {
                        div {
                            @if index > 0 && task.device.is_some() { span.quiet { "cabled to " } }
                            b { bdi { (end) } }
                            @if let Some(cage) = &end.cage { " (cage " (cage) ")" }
                        }
                    }
                }
                @if has_labels { td { @for label in self.labels(task) { div { (label) } } } }
                td {
                    @for &(finding, note) in &task.findings {
                        div { (badge(finding.severity)) " " (finding.summary) ": " (note.unwrap_or(&finding.found)) }
                    }
                    div.quiet { (advice(worst)) }
                }
            }
        }
    }

    /// What is written on the cable, or about it in the plan.
    fn labels(&self, task: &Task<'_>) -> Vec<String> {
        let notes = task.notes().map(|(heading, text)| format!("{heading}: {text}"));
        notes.chain(self.serials(task).map(|serials| format!("Serial: {serials}"))).collect()
    }

    /// The serial number of a cable, or those of the two modules at its ends.
    fn serials(&self, task: &Task<'_>) -> Option<String> {
        let phy = self.devices.snapshot.phy.as_ref().filter(|_| task.device.is_none())?;
        let ports = task.ends().filter_map(|end| self.devices.port(self.devices.end(end)?));
        let modules = ports.filter_map(|port| phy::module(phy, port));
        let mut serials: Vec<_> = modules.filter_map(|module| module.serial_text()).collect();
        serials.dedup();
        (!serials.is_empty()).then(|| serials.join(", "))
    }

    /// The plan's own columns follow ours.
    pub(super) fn csv(&self) -> Result<String> {
        let mut headings = Vec::new();
        for (heading, _) in self.tasks.iter().flat_map(Task::notes) {
            if !headings.contains(&heading) {
                headings.push(heading);
            }
        }
        let rows: Vec<_> = self.tasks.iter().map(|task| self.record(task, &headings)).collect();
        table::csv(&[&COLUMNS[..], &headings].concat(), &rows)
    }

    fn record(&self, task: &Task<'_>, headings: &[&str]) -> table::Row {
        let (worst, _) = task.findings[0];
        let touch = if task.device.is_some() { "device" } else { "cable" };
        let mut row = vec![json!(worst.severity.name()), json!(touch)];
        for end in [task.ends().next(), task.ends().nth(1)] {
            let cells = end.map(|end| [json!(end.name), json!(end.port), json!(end.cage)]);
            row.extend(cells.unwrap_or_default());
        }
        let each = |text: fn(&Finding, Option<&str>) -> String| {
            let texts = task.findings.iter().map(|&(finding, note)| text(finding, note));
            json!(texts.collect::<Vec<_>>().join(" / "))
        };
        row.extend([
            json!(self.serials(task)),
            each(|finding, _| finding.kind.to_string()),
            each(|finding, _| finding.expected.clone()),
            each(|finding, note| note.unwrap_or(&finding.found).to_owned()),
            json!(worst.advice.replace('`', "")),
            json!(task.ends().next().and_then(|end| Some(end.guid?.to_string()))),
            json!(task.cable.and_then(|cable| Some(cable.rows.first()?.line))),
        ]);
        row.extend(headings.iter().map(|&wanted| {
            let notes = task.notes().filter(|&(heading, _)| heading == wanted);
            json!(notes.map(|(_, text)| text).collect::<Vec<_>>().join(" / "))
        }));
        row
    }
}

impl<'a> Task<'a> {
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
                let task = |device: &'a Endpoint| Self {
                    device: Some(device),
                    cable: cables.get(&(device.node, &device.name)).copied(),
                    findings: vec![(finding, None)],
                };
                devices.iter().map(task).collect()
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
