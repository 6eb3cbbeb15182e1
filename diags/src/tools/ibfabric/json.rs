//! Findings and changes as JSON.

use std::sync::Arc;

use ib_mad::health::{Change, Endpoint, Finding, Manager, Place, Row, Unchecked};
use ib_mad::snapshot::Snapshot;
use serde_json::{Value, json};

use super::text;
use crate::output::json::string;

pub(super) fn census(snapshot: &Snapshot) -> Value {
    let [switches, other_nodes, links] = text::counts(snapshot);
    let time = text::rfc3339(snapshot.time);
    json!({ "time": time, "switches": switches, "other_nodes": other_nodes, "links": links })
}

pub(super) fn finding(finding: &Finding) -> Value {
    json!({
        "id": finding.id(),
        "kind": finding.kind.name(),
        "rule": finding.rule,
        "severity": finding.severity.name(),
        "summary": finding.summary,
        "expected": finding.expected,
        "found": finding.found,
        "values": finding.values,
        "advice": finding.advice,
        "command": finding.command,
        "places": places(&finding.places),
        "hosts": { "cut_off": hosts(&finding.hosts.cut_off), "slowed": hosts(&finding.hosts.slowed) },
        "worse": finding.worse,
    })
}

pub(super) fn hosts(hosts: &[Arc<str>]) -> Value {
    hosts.iter().map(|host| &**host).collect()
}

pub(super) fn manager(manager: &Manager) -> Value {
    json!({
        "end": end(&manager.end),
        "port_guid": string(manager.guid),
        "state": manager.state.to_string(),
        "priority": manager.priority,
    })
}

pub(super) fn change(change: &Change) -> Value {
    json!({
        "kind": change.kind.name(),
        "before": change.before,
        "after": change.after,
        "places": places(&change.places),
    })
}

pub(super) fn unchecked(part: &Unchecked) -> Value {
    json!({ "what": part.what, "reason": part.reason, "places": places(&part.places) })
}

pub(super) fn places(places: &[Place]) -> Value {
    let place = |place: &Place| {
        json!({
            "end": end(&place.end),
            "peer": place.peer.as_ref().map(end),
            "note": place.note,
            "values": place.values,
            "plan_rows": Vec::from_iter(place.rows.iter().map(|own| row(own))),
        })
    };
    places.iter().map(place).collect()
}

fn row(row: &Row) -> Value {
    let notes = row.notes.iter().map(|note| json!({ "heading": *note.heading, "text": note.text }));
    json!({ "line": row.line, "notes": Vec::from_iter(notes) })
}

pub(super) fn end(end: &Endpoint) -> Value {
    json!({
        "name": end.name,
        "node_guid": end.guid.map(string),
        "port": end.port,
        "cage": end.cage,
        "lid": end.lid.map(|lid| lid.0),
    })
}
