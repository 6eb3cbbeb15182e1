//! Converts a plan's cables for use in findings: their ends, their rows, and the rows that could
//! not be checked.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::analysis::health::evidence::Evidence;
use crate::analysis::health::rule::Observations;
use crate::analysis::health::{Endpoint, words};
use crate::analysis::plan::{Comparison, Entry, Label, Row};
use crate::analysis::ports;
use crate::subnet::fabric::PortId;

/// This many unchecked lines of a plan are reported one by one. The rest are reported together.
const LINES_APART: usize = 20;

/// One end of an entry, by its name in the fabric if it is there.
pub(super) fn end(
    evidence: &Evidence<'_>,
    plan: &Comparison<'_, '_>,
    entry: Entry<'_>,
    side: usize,
) -> Endpoint {
    let (socket, (nodes, port)) = (&entry.cable.ends[side], plan.candidates(entry, side));
    match (plan.port_at(entry, side), &nodes[..]) {
        (Some(port), _) => evidence.end(port),
        (None, [node]) => Endpoint { port, lid: None, ..evidence.device(*node) },
        (None, _) => {
            let mapped = socket.guid.and_then(|guid| evidence.shape.names().get(guid));
            let name = match (mapped, &socket.label) {
                (Some(name), _) => name.into(),
                (None, Some(chip @ Label::Chip { .. })) => format!("{} {chip}", socket.name),
                (None, _) => socket.name.clone(),
            };
            let host = nodes.first().and_then(|&node| evidence.host(node)).cloned();
            Endpoint { guid: socket.guid, port: socket.port, ..Endpoint::named(name, host) }
        }
    }
}

/// Reports as unchecked the parts of the plan that could not be compared with the fabric.
pub(crate) fn skip_unread(plan: &Comparison<'_, '_>, out: &mut Observations) {
    for (socket, nodes) in plan.ambiguous() {
        let reason = format!("{nodes} nodes have that name; use GUIDs, or a name map");
        out.skip(format!("the cables of \"{}\"", socket.name), reason);
    }
    for tie in plan.ties() {
        let reason = format!(
            "the cables fit equally well in more than one way; name {} in a node name map",
            words::list(&tie.nodes)
        );
        out.skip(format!("which unnamed node is {}", words::list(&tie.devices)), reason);
    }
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
        out.skip(format!("line {line} of the plan"), reason);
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
        out.skip(what, format!("{runs}; in line {first}, {reason}"));
    }
}

/// For each linked port, the rows of the plan that describe its cable.
pub(crate) fn rows_by_port(plan: &Comparison<'_, '_>) -> HashMap<PortId, Vec<Arc<Row>>> {
    let mut by_port = HashMap::<PortId, Vec<_>>::new();
    // Add the other planes only for a cable that is as planned. Those of a moved cable are not at
    // the ports that its row names.
    let kept = plan.kept().map(|(port, entry)| {
        let planes = [0, 1].into_iter().filter_map(|side| plan.planes_at(entry, side));
        (port, entry, planes.flatten().collect())
    });
    let moved = plan.moved.iter().map(|moved| (moved.port, moved.entry, Vec::new()));
    for (port, entry, planes) in kept.chain(moved).filter(|own| own.1.cable.row.is_some()) {
        let ends: BTreeSet<_> = ports::both_ends(port).chain(planes).map(|end| end.id()).collect();
        for end in ends {
            by_port.entry(end).or_default().extend(plan.rows(entry));
        }
    }
    by_port
}
