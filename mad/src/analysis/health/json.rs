//! Findings as JSON. docs/reference/json.md describes the form, and `filter/stored.rs` reads it
//! back.

use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{
    Change, Diagnosis, Endpoint, Finding, Harm, ManagerReport, Note, Observed, Place, Row,
};
use super::{Rule, Source, Unchecked};

/// Makes a type serialize as an object with these keys.
macro_rules! object {
    ($type:ty, $own:ident => { $($key:literal: $value:expr,)* }) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let ($own, mut map) = (self, serializer.serialize_map(None)?);
                $(map.serialize_entry($key, &$value)?;)*
                map.end()
            }
        }
    };
}

fn each<T: ?Sized>(items: &[Arc<T>]) -> Vec<&T> {
    items.iter().map(|item| &**item).collect()
}

object!(Diagnosis, own => {
    "healthy": own.is_healthy(),
    "local_port": own.local_port,
    "managers": own.managers,
    "checked": own.checked,
    "hosts": own.hosts.as_ref().map(ToString::to_string),
    "findings": own.findings,
    "ignored": own.ignored,
    "drained": own.drained,
    "below_severity": own.below_severity,
    "known": own.known.len(),
    "known_findings": own.known,
    "unchecked": own.unchecked,
});

object!(Finding, own => {
    "id": own.id,
    "kind": own.kind.name(),
    "rule": own.rule,
    "severity": own.severity.name(),
    "message": own.message,
    "summary": own.summary,
    "expected": own.expected,
    "source": own.source.map(Source::name),
    "found": own.found,
    "values": own.values,
    "advice": own.advice,
    "command": own.command,
    "places": own.places,
    "hosts": own.hosts,
    "worse": own.worse,
});

object!(Rule, own => {
    "rule": own.name,
    "kind": own.kind.name(),
    "severity": own.severity.name(),
    "checks": Vec::from_iter(own.checks.iter().map(|check| check.name)),
    "explains": own.explains.names(),
    "summary": own.summary,
    "manual": own.manual,
    "advice": own.advice,
});

object!(Harm, own => { "cut_off": each(&own.cut_off), "slowed": each(&own.slowed), });

object!(Place, own => {
    "end": own.end,
    "peer": own.peer,
    "linked": own.is_linked,
    "note": own.note,
    "values": own.values,
    "observations": own.observations,
    "plan_rows": each(&own.rows),
});

object!(Observed, own => { "rule": own.rule.name, "at": own.at, "values": own.values, });

object!(Endpoint, own => {
    "name": own.name,
    "node_guid": own.guid.map(|guid| guid.to_string()),
    "port": own.port,
    "cage": own.cage,
    "lid": own.lid.map(|lid| lid.0),
});

object!(Row, own => { "line": own.line, "notes": own.notes, });

object!(Note, own => { "heading": &*own.heading, "text": own.text, });

object!(Unchecked, own => { "what": own.what, "reason": own.reason, "places": own.places, });

object!(ManagerReport, own => {
    "end": own.end,
    "port_guid": own.guid.to_string(),
    "state": own.state.to_string(),
    "priority": own.priority,
});

object!(Change, own => {
    "kind": own.kind.name(),
    "message": own.message,
    "before": own.before,
    "after": own.after,
    "places": own.places,
});
