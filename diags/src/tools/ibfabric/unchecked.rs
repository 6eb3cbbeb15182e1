//! What could not be read or judged: its lines on standard error, and its exit status.

use ib_mad::health::{self, Unchecked};
use ib_mad::snapshot::Snapshot;

use super::text;
use crate::context::Context;
use crate::output::Problem;

/// How many places or nodes a line names.
pub(super) const NAMED: usize = 3;

/// 1 if anything was found, else 2 if a part is unchecked, else 0.
pub(super) fn status(found: usize, unchecked: &[Unchecked]) -> u8 {
    match (found, unchecked) {
        (1.., _) => 1,
        (0, [_, ..]) => 2,
        (0, []) => 0,
    }
}

/// Reports each unchecked part as a problem. `label`, such as `not saved`, starts its line.
pub(super) fn report(cx: &mut Context, label: &str, unchecked: &[Unchecked]) {
    for Unchecked { what, reason, places, .. } in unchecked {
        let ends = text::list(places.iter().map(|place| &place.end), NAMED);
        let ends = if places.is_empty() { ends } else { format!(" ({ends})") };
        let problem = Problem::new(format!("{label}: {what}{ends}: {reason}"));
        cx.problem(
            match places.first().and_then(|place| Some((place.end.guid?, place.end.port))) {
                Some((guid, port)) => problem.at(guid, port),
                None => problem,
            },
        );
    }
}

/// Reports the parts of the fabric that are missing from a snapshot, as [`report`] does.
pub(super) fn report_missing(cx: &mut Context, label: &str, snapshot: &Snapshot) {
    let missing = health::missing(snapshot, Some(&cx.names));
    report(cx, label, &missing);
}
