//! The technician's work list: a line for each cable or device to touch, rack by rack.

mod task;

use std::collections::HashMap;

use anyhow::Result;
use ib_mad::health::Finding;
use maud::{Markup, html};
use serde_json::{Value, json};

use self::task::{Task, Thing};
use super::devices::Devices;
use super::findings::{advice, badge, unbroken};
use crate::tools::ibfabric::text::{count, natural_order};
use crate::tools::ibfabric::{phy, table};

/// The CSV columns. An existing file is recognised as a work list by the first two.
#[rustfmt::skip]
const COLUMNS: [&str; 18] = [
    "severity", "touch", "what", "now", "belongs", "device", "port", "cage", "peer", "peer_port",
    "peer_cage", "serial", "kind", "expected", "found", "next", "device_guid", "plan_line",
];

/// The page shows the most urgent lines, up to this many. The CSV file has all.
const MAX_SHOWN: usize = 2000;

pub(super) struct WorkList<'w, 'a> {
    devices: &'w Devices<'a>,
    /// The most urgent first.
    tasks: Vec<Task<'a>>,
}

/// Sorts tasks by rack, then by device name, which is the best guess at their order in the room.
fn by_rack<'t, 'a>(tasks: &'t [Task<'a>]) -> Vec<&'t Task<'a>> {
    let mut tasks = Vec::from_iter(tasks);
    tasks.sort_by_cached_key(|task| {
        let end = task.ends().min_by_key(|end| end.host.is_some());
        let end = end.map(|end| (natural_order(&end.label), end.port));
        (task.rack().is_none(), task.rack().map(natural_order), end)
    });
    tasks
}

impl<'w, 'a> WorkList<'w, 'a> {
    pub(super) fn new(devices: &'w Devices<'a>) -> Self {
        let (mut tasks, mut indices) = (Vec::<Task<'_>>::new(), HashMap::new());
        for task in devices.diagnosis.findings.iter().flat_map(Task::all) {
            // Findings about the same device, or the same cable from either end, share a line.
            let mut ends: Vec<_> = task.ends().map(|end| (&end.name, end.guid, end.port)).collect();
            ends.truncate(if matches!(task.thing, Thing::Device(_)) { 1 } else { 2 });
            ends.sort_unstable();
            let index = *indices.entry((task.is_cable(), ends)).or_insert(tasks.len());
            match tasks.get_mut(index) {
                Some(same) => {
                    same.cable = task.cable.filter(|own| own.belongs.is_some()).or(same.cable);
                    same.findings.extend(task.findings);
                }
                None => tasks.push(task),
            }
        }
        Self { devices, tasks }
    }

    pub(super) fn len(&self) -> usize {
        self.tasks.len()
    }

    pub(super) fn html(&self) -> Markup {
        let cables = self.tasks.iter().filter(|task| task.is_cable()).count();
        let shown = by_rack(&self.tasks[..self.len().min(MAX_SHOWN)]);
        let has_labels = shown.iter().any(|task| !self.labels(task).is_empty());
        html! {
            section #work {
                h2 {
                    "Work list "
                    span.quiet { (count(cables, "cable")) ", " (count(self.len() - cables, "device")) }
                }
                @if self.len() > MAX_SHOWN {
                    p { "These are the " (MAX_SHOWN) " most urgent lines. The CSV file has all " (self.len()) "." }
                }
                p.screen {
                    button #print-work type="button" { "Print the list" } " "
                    button #save-work type="button" { "Save as CSV" }
                }
                table {
                    thead { tr {
                        th { "Done" } th { "Touch" } @if has_labels { th { "Labels" } } th { "Why" }
                    } }
                    tbody { @for task in shown { (self.row(task, has_labels)) } }
                }
            }
        }
    }

    fn row(&self, task: &Task<'_>, has_labels: bool) -> Markup {
        let (worst, _) = task.findings[0];
        let places = [("Now: ", task.now()), ("Belongs: ", task.belongs())];
        html! {
            tr {
                td { input type="checkbox" aria-label="Done"; }
                td {
                    div { b { bdi { (unbroken(&task.what())) } } }
                    @for (label, place) in places.iter().filter(|(_, place)| !place.is_empty()) {
                        div { span.quiet { (label) } bdi { (unbroken(place)) } }
                    }
                }
                @if has_labels { td { @for label in self.labels(task) { div { (unbroken(&label)) } } } }
                td {
                    @for &(finding, note) in &task.findings {
                        div { (badge(finding.severity)) " " (unbroken(&finding.message)) @if let Some(note) = note { span.quiet { " (" (unbroken(note)) ")" } } }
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
        let phy = self.devices.snapshot.phy.as_ref().filter(|_| task.is_cable())?;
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
        let rows = by_rack(&self.tasks).into_iter().map(|task| self.record(task, &headings));
        let text = table::csv(&[&COLUMNS[..], &headings].concat(), &Vec::from_iter(rows))?;
        // Excel reads UTF-8 only after a byte-order mark.
        Ok(if text.is_ascii() { text } else { format!("\u{feff}{text}") })
    }

    fn record(&self, task: &Task<'_>, headings: &[&str]) -> table::Row {
        let (worst, _) = task.findings[0];
        let touch = if task.is_cable() { "cable" } else { "device" };
        let mut row = vec![json!(worst.severity.name()), json!(touch)];
        row.extend([task.what(), task.now(), task.belongs()].map(Value::from));
        // An unidentified device's neighbour is healthy, so keep it out of the device columns.
        let mut ends = task.ends();
        let device = if matches!(task.thing, Thing::Unidentified) { None } else { ends.next() };
        for end in [device, ends.next()] {
            let cells = end.map(|end| {
                let cage = end.cage.as_ref().map(|cage| format!("cage {cage}"));
                [json!(*end.label), json!(end.port), json!(cage)]
            });
            row.extend(cells.unwrap_or_default());
        }
        let each = |text: fn(&Finding, Option<&str>) -> String| {
            let texts = task.findings.iter().map(|&(finding, note)| text(finding, note));
            json!(texts.collect::<Vec<_>>().join(" / "))
        };
        row.extend([
            json!(self.serials(task)),
            each(|finding, _| finding.kind.to_string()),
            // A finding's own text is about its first cable.
            match task.cable.and_then(|cable| cable.belongs.as_deref()) {
                Some([end, peer]) => json!(format!("{end} <-> {peer}")),
                None => each(|finding, _| finding.expected.clone()),
            },
            each(|finding, note| note.unwrap_or(&finding.found).to_owned()),
            json!(worst.advice.replace('`', "")),
            json!(device.and_then(|end| Some(end.guid?.to_string()))),
            json!(task.cable.and_then(|cable| Some(cable.rows.first()?.line))),
        ]);
        row.extend(headings.iter().map(|&wanted| {
            let notes = task.notes().filter(|&(heading, _)| heading == wanted);
            json!(notes.map(|(_, text)| text).collect::<Vec<_>>().join(" / "))
        }));
        row.into_iter().map(never_a_date).collect()
    }
}

/// A spreadsheet takes `2/1` or `3-12` for a date, unless an apostrophe comes first.
fn never_a_date(cell: Value) -> Value {
    let is_number = |part: &str| (1..=2).contains(&part.len()) && part.parse::<u8>().is_ok();
    match cell.as_str() {
        Some(text) if text.contains(['/', '-']) && text.split(['/', '-']).all(is_number) => {
            json!(format!("'{text}"))
        }
        _ => cell,
    }
}
