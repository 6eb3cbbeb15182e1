//! What the physical layer adds to the findings of other checks.

use crate::health::exam::Exam;
use crate::health::ports::is_up;
use crate::health::{Diagnosis, Endpoint, Finding, Kind, Place};
use crate::snapshot::Snapshot;

/// Names a finding's cages, and says in the firmware's words why its links are or were down.
pub(crate) fn explain(exam: &Exam<'_>, finding: &mut Finding) {
    name_cages(finding.places.iter_mut(), exam.snapshot);
    let went_down =
        |place: &Place| place.values.keys().any(|name| name.ends_with("link_downed_counter"));
    let is_about_down = matches!(finding.kind, Kind::CableMissing | Kind::PortNotActive);
    let is_flapping = finding.kind == Kind::LinkFlapping;
    for place in &mut finding.places {
        let wants_history = is_flapping || went_down(place);
        let reasons = place.ends().filter_map(|end| {
            let at = exam.fabric.port(end.port_id()?)?;
            let reading = super::port(exam.snapshot, at)?;
            let now = reading.trouble.as_ref().and_then(|trouble| trouble.text());
            let now = now.map(|text| format!("its firmware says \"{text}\""));
            let last = reading.last_down.and_then(|last| last.text());
            let last = last.map(|text| format!("it last went down for this: {text}"));
            let said: Vec<_> = now.into_iter().chain(last).collect();
            let is_wanted = wants_history || is_about_down && !is_up(at);
            (is_wanted && !said.is_empty()).then(|| format!("at {end} {}", said.join(", and ")))
        });
        let notes: Vec<_> = place.note.iter().cloned().chain(reasons).collect();
        place.note = (!notes.is_empty()).then(|| notes.join("; "));
    }
}

impl Diagnosis {
    /// Gives each end of a finding or hint its [cage](Endpoint::cage), if the snapshot has that.
    /// [`check`](crate::health::check) does so. Call it after
    /// [`read_cages`](crate::Client::read_cages) has added more.
    pub fn name_cages(&mut self, snapshot: &Snapshot) {
        let findings = self.findings.iter_mut().chain(&mut self.hints);
        name_cages(findings.flat_map(|finding| &mut finding.places), snapshot);
    }
}

pub(crate) fn name_cages<'a>(places: impl Iterator<Item = &'a mut Place>, snapshot: &Snapshot) {
    let label = |end: &Endpoint| snapshot.phy.as_ref()?.port(end.port_id()?)?.cage?.label();
    for end in places.flat_map(|place| std::iter::once(&mut place.end).chain(&mut place.peer)) {
        end.cage = label(end);
    }
}
