//! Accounting for a plan's rows: those that could not be checked, and those behind each finding.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Row;
use super::compare::{Comparison, Entry};
use crate::fabric::PortId;
use crate::health::exam::Exam;
use crate::health::{Endpoint, Place, ports, words};

/// So many lines get an entry each. The rest share one.
const LINES_APART: usize = 20;

/// Lists what the plan says, but could not be compared.
pub(crate) fn skip_unread(exam: &mut Exam<'_>, plan: &Comparison<'_, '_>) {
    let mut unread = plan.unread.clone();
    for (port, entry) in plan.kept() {
        let Some(link) = port.peer().map(|peer| ports::rate(port, peer)) else {
            continue;
        };
        let is_missed = |noted| plan.share_of(noted, entry, port).is_missed_by(link);
        for cable in plan.mentions(entry).iter().filter(|cable| is_missed(cable.noted)) {
            let reason = format!(
                "a column that is not understood says {}, but the link is {link}; name the columns, \
                 with it if it is the link's rate",
                cable.noted
            );
            unread.extend(cable.row.as_ref().map(|row| (row.line, reason)));
        }
    }
    unread.sort();
    unread.dedup();
    let rest = unread.split_off(unread.len().min(LINES_APART));
    for (line, reason) in unread {
        exam.skip(format!("line {line} of the plan"), reason);
    }
    if let Some((first, reason)) = rest.first() {
        let mut lines: Vec<_> = rest.iter().map(|&(line, _)| line).collect();
        lines.dedup();
        let runs = lines.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        let runs = runs.collect::<Vec<_>>().join(", ");
        let what = format!("{} of the plan", words::count(lines.len(), "further line"));
        exam.skip(what, format!("{runs}; in line {first}, {reason}"));
    }
}

/// Gives each place of the findings the rows that have its cable.
pub(crate) fn attach_rows(exam: &mut Exam<'_>, plan: &Comparison<'_, '_>) {
    let rows = |entry: Entry<'_>| -> Vec<Arc<Row>> {
        plan.mentions(entry).iter().filter_map(|cable| cable.row.clone()).collect()
    };
    let mut by_ends = HashMap::<_, Vec<_>>::new();
    let mut by_port = HashMap::<PortId, Vec<_>>::new();
    for entry in plan.unplugged() {
        let [a, b] = [0, 1].map(|side| plan.end(exam, entry, side));
        by_ends.entry(pair(&a, &b)).or_default().extend(rows(entry));
    }
    // Only a cable that is as planned has its other planes at the ports that its row names.
    let kept = plan.kept().map(|(port, entry)| {
        let planes = [0, 1].into_iter().filter_map(|side| plan.planes_at(entry, side));
        (port, entry, planes.flatten().collect())
    });
    let moved = plan.moved.iter().map(|moved| (moved.port, moved.entry, Vec::new()));
    for (port, entry, planes) in kept.chain(moved) {
        let ends: BTreeSet<_> = ports::both_ends(port).chain(planes).map(|end| end.id()).collect();
        for end in ends {
            by_port.entry(end).or_default().extend(rows(entry));
        }
    }
    let find = |place: &Place| {
        let unplugged = place.peer.as_ref().and_then(|peer| by_ends.get(&pair(&place.end, peer)));
        unplugged.or_else(|| by_port.get(&place.end.port_id()?)).cloned()
    };
    for place in exam.findings.iter_mut().flat_map(|finding| &mut finding.places) {
        place.rows = find(place).unwrap_or_default();
    }
}

/// The same for a cable from either end.
fn pair(a: &Endpoint, b: &Endpoint) -> impl std::hash::Hash + Eq + use<> {
    let mut ends = [a, b].map(|end| (end.name.clone(), end.guid, end.port));
    ends.sort();
    ends
}
