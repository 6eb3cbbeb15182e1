//! An event as one line of text or JSON.

use std::io::{self, Write};

use ib_mad::health::{Event, EventKind, Finding};
use serde_json::json;

use crate::text::plain;
use crate::tools::ibfabric::text;

pub(super) fn text(out: &mut impl Write, event: &Event) -> io::Result<()> {
    let mut line = event.message.clone();
    let finding = event.raised.iter().chain(&event.cleared).next();
    match (event.kind, finding) {
        (EventKind::FindingGone | EventKind::FindingNew | EventKind::FindingWorse, Some(own)) => {
            line = format!("{}: {line}", own.kind);
        }
        _ => line.extend([kinds("raises", &event.raised), kinds("clears", &event.cleared)]),
    }
    let [(_, cut_off), _] = text::harmed(&event.raised);
    line.extend(text::host_list(&cut_off).map(|hosts| format!("; cuts off {hosts}")));
    writeln!(
        out,
        "{} {} {}",
        text::rfc3339(event.time).unwrap_or_default(),
        event.kind,
        plain(&line)
    )
}

fn kinds(verb: &str, findings: &[Finding]) -> String {
    let mut kinds: Vec<_> = findings.iter().map(|finding| finding.kind.name()).collect();
    kinds.sort_unstable();
    kinds.dedup();
    if kinds.is_empty() { String::new() } else { format!("; {verb} {}", kinds.join(", ")) }
}

pub(super) fn json(out: &mut impl Write, event: &Event) -> io::Result<()> {
    let object = json!({
        "time": text::rfc3339(event.time),
        "event": event.kind.name(),
        "message": event.message,
        "before": event.before,
        "after": event.after,
        "places": event.places,
        "raised": event.raised,
        "cleared": event.cleared,
    });
    crate::output::json::write_line(out, &object)
}
