//! An event as one line of text or JSON.

use std::io::{self, Write};

use ib_mad::health::{Event, EventKind, Finding};
use serde_json::{Value, json};

use crate::text::plain;
use crate::tools::ibfabric::{json, text};

pub(super) fn text(out: &mut impl Write, event: &Event) -> io::Result<()> {
    let (Event { before, after, .. }, mut line) = (event, String::new());
    match &event.places[..] {
        [] => {}
        [only] => line += &format!("{only}: "),
        [first, rest @ ..] => line += &format!("{first} and {} more: ", rest.len()),
    }
    let finding = event.raised.iter().chain(&event.cleared).next();
    line += &match (event.kind, finding) {
        (EventKind::FindingGone, Some(finding)) => format!("{}: no longer {before}", finding.kind),
        (EventKind::FindingNew | EventKind::FindingWorse, Some(finding)) => {
            format!("{}: {}: {after}", finding.kind, finding.summary)
        }
        (EventKind::SightLost | EventKind::SightBack, _) => after.clone(),
        _ => format!(
            "{before} -> {after}{}{}",
            kinds("raises", &event.raised),
            kinds("clears", &event.cleared)
        ),
    };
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
    let findings = |findings: &[Finding]| findings.iter().map(json::finding).collect::<Value>();
    let object = json!({
        "time": text::rfc3339(event.time),
        "event": event.kind.name(),
        "before": event.before,
        "after": event.after,
        "places": json::places(&event.places),
        "raised": findings(&event.raised),
        "cleared": findings(&event.cleared),
    });
    crate::output::json::write_line(out, &object)
}
