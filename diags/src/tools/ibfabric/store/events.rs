//! The events in a history: changes to the fabric, and findings that appeared or cleared.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use ib_mad::health::{self, ChangeKind, Finding, Place};
use ib_mad::names::NameMap;
use ib_mad::snapshot::Snapshot;
use rusqlite::{Connection, params};

use super::parts::State;
use super::values::Id;

/// A row of the table `event`, with its rows of `place`.
pub(super) struct Event {
    pub(super) kind: &'static str,
    pub(super) message: String,
    pub(super) places: Vec<(Id, u8)>,
}

/// An open finding, as it was when it first appeared. It keeps these labels while it lasts, even if
/// another of its places becomes the worst, because an alert restarts when a label changes.
#[derive(Clone)]
pub(crate) struct Open {
    pub(crate) id: String,
    pub(crate) labels: BTreeMap<String, String>,
    rule: String,
    message: String,
    /// The ports at fault when the finding first appeared.
    ports: Vec<(Id, u8)>,
    /// Its row in the table `finding`, or `None` if it has not been stored yet.
    row: Option<i64>,
}

fn keys(places: &[Place]) -> Vec<(Id, u8)> {
    let ends = places.iter().flat_map(Place::ends);
    ends.filter_map(|end| Some((end.guid?.into(), end.port.unwrap_or(0)))).collect()
}

/// What differs between the last sweep and this one. The counters and the routes have no events.
pub(super) fn changes(
    old: &State,
    new: &State,
    now: &Snapshot,
    names: &NameMap,
) -> Result<Vec<Event>> {
    if old.nodes.is_empty()
        || (old.nodes == new.nodes && old.ports == new.ports && old.managers == new.managers)
    {
        return Ok(Vec::new());
    }
    let changes =
        health::diff(&old.snapshot(now.time, false)?, now, Some(names)).changes.into_iter();
    let events = changes.filter(|change| change.kind != ChangeKind::Errors).map(|change| {
        let mut places = keys(&change.places);
        if change.kind == ChangeKind::Manager {
            let both = old.managers.keys().chain(new.managers.keys());
            let info = |state: &State, key| state.managers.get(key).and_then(|own| own.info);
            places.extend(both.filter(|&key| info(old, key) != info(new, key)));
        }
        Event { kind: change.kind.name(), message: change.message, places }
    });
    Ok(events.collect())
}

pub(super) fn save(db: &Connection, sweep: i64, events: &[Event]) -> Result<()> {
    let mut event = db.prepare("INSERT INTO event (sweep, kind, message) VALUES (?1, ?2, ?3)")?;
    let mut place = db.prepare("INSERT OR IGNORE INTO place VALUES (?1, ?2, ?3)")?;
    for Event { kind, message, places } in events {
        let id = event.insert(params![sweep, kind, message])?;
        for (node, port) in places {
            place.execute(params![node, port, id])?;
        }
    }
    Ok(())
}

/// The findings of one sweep, in their order, and those of the sweep before that have gone.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) open: Vec<Open>,
    gone: Vec<Open>,
}

impl Findings {
    pub(super) fn load(db: &Connection) -> Result<Self> {
        let mut query = db.prepare(
            "SELECT rowid, id, rule, message, labels, ports FROM finding WHERE until IS NULL",
        )?;
        let open = query.query_and_then([], |row| {
            let (row, id, rule, message, labels, ports): (_, _, _, _, String, String) =
                row.try_into()?;
            let (labels, ports) = (serde_json::from_str(&labels)?, serde_json::from_str(&ports)?);
            anyhow::Ok(Open { id, labels, rule, message, ports, row: Some(row) })
        });
        Ok(Self { open: open?.collect::<Result<_>>()?, gone: Vec::new() })
    }

    /// Matches a new sweep's findings to the open ones. A finding continues an open one that has
    /// the same id, or the same rule and a port in common. `label` gives the labels of a new
    /// finding.
    pub(super) fn followed_by(
        &self,
        findings: &[Finding],
        label: impl Fn(&Finding) -> BTreeMap<String, String>,
    ) -> Self {
        let (mut by_id, mut by_port) = (HashMap::new(), HashMap::new());
        for (index, old) in self.open.iter().enumerate() {
            by_id.insert(&*old.id, index);
            by_port.extend(old.ports.iter().map(|&port| ((&*old.rule, port), index)));
        }
        let mut left: Vec<_> = self.open.iter().cloned().map(Some).collect();
        let same: Vec<_> = findings.iter().map(|own| left[*by_id.get(own.id())?].take()).collect();
        let open = findings.iter().zip(same).map(|(finding, same)| {
            let faulty = finding.faulty_places();
            let ports = keys(if faulty.is_empty() { &finding.places } else { faulty });
            let at_port =
                || ports.iter().find_map(|&port| left[*by_port.get(&(finding.rule, port))?].take());
            same.or_else(at_port).unwrap_or_else(|| Open {
                id: finding.id().into(),
                labels: label(finding),
                rule: finding.rule.into(),
                message: finding.message.clone(),
                ports,
                row: None,
            })
        });
        Self { open: open.collect(), gone: left.into_iter().flatten().collect() }
    }

    /// Stores the findings that appeared or cleared, and adds an event for each.
    pub(super) fn save(
        &mut self,
        db: &Connection,
        sweep: i64,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let mut add = db.prepare("INSERT INTO finding VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL)")?;
        for new in self.open.iter_mut().filter(|own| own.row.is_none()) {
            let (labels, ports) =
                (serde_json::to_string(&new.labels)?, serde_json::to_string(&new.ports)?);
            new.row =
                Some(add.insert(params![new.id, new.rule, new.message, labels, ports, sweep])?);
            let message = format!("new finding {}: {}", new.rule, new.message);
            events.push(Event { kind: "finding-new", message, places: new.ports.clone() });
        }
        let mut close = db.prepare("UPDATE finding SET until = ?2 WHERE rowid = ?1")?;
        for old in &self.gone {
            close.execute(params![old.row, sweep])?;
            let subject = old.labels.get("subject").unwrap_or(&old.id);
            let message = format!("the finding {} about {subject} is no longer reported", old.rule);
            events.push(Event { kind: "finding-gone", message, places: old.ports.clone() });
        }
        Ok(())
    }
}
