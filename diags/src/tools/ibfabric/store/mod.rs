//! The history: what changed from sweep to sweep, in an SQLite file.
//! docs/reference/history.md describes the format.
//!
//! A fabric is split into [`parts`], and a sweep stores those that differ from the previous sweep.
//! Events and counter rises are stored too, so that [`query`] does not have to compare sweeps.

mod events;
mod expected;
mod fabric;
mod file;
mod parts;
mod phy;
pub(super) mod query;
mod rises;
mod values;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context as _, Result, bail, ensure};
use ib_mad::health::{Finding, Past};
use ib_mad::names::NameMap;
use ib_mad::shape::Shape;
use ib_mad::snapshot::Snapshot;
use rusqlite::{Connection, OptionalExtension, params};

use self::events::Event;
pub(super) use self::events::{Findings, Open};
use self::expected::AcceptedLosses;
use self::fabric::Ids;
pub(super) use self::parts::Phy;
use self::parts::{Loss, State};
pub(super) use self::rises::RESTART;
use self::rises::{Rise, Sent};
pub(super) use self::values::Id;
use super::text;

const DAY_MS: i64 = 86_400_000;
/// A check judges the counters by their rise in this time.
const PERIOD_MS: i64 = DAY_MS;

/// The number and the time of a sweep. The numbers give the order, since a clock may step back.
#[derive(Clone, Copy)]
struct Sweep {
    id: i64,
    time_ms: i64,
}

/// What a history knows of the time up to one snapshot.
pub(super) struct Memory {
    pub(super) past: Past,
    /// The last readings of the physical layer.
    phy: std::rc::Rc<parts::Parts<Phy>>,
}

/// A history, as of its last sweep.
pub(super) struct Store {
    db: Connection,
    /// Declared after `db` so that it is dropped later: closing the file would drop SQLite's locks.
    _lock: Option<crate::platform::Claim>,
    last: Option<Sweep>,
    state: State,
    findings: Findings,
    sent: Sent,
}

/// A sweep that has been compared with the last one, and is yet to be stored.
pub(super) struct Step {
    pub(super) past: Past,
    time_ms: i64,
    state: State,
    rises: Vec<Rise>,
    events: Vec<Event>,
}

pub(super) fn millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis().try_into().unwrap_or(i64::MAX)
}

fn time(millis: i64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(millis.max(0) as u64)
}

fn reading(path: &Path) -> String {
    format!("cannot read the history {}", path.display())
}

/// The past of a fabric that has just been swept, or read from a file. Nothing is stored.
pub(super) fn recall(path: &Path, snapshot: &Snapshot, names: &NameMap) -> Result<Memory> {
    let recall = || {
        let db = file::open(path)?;
        db.execute_batch("BEGIN")?;
        let sweep = sweep_at(&db, snapshot.time)?;
        let state = State::load(&db, sweep.id, false)?;
        let (findings, sent) = Default::default();
        let store = Store { db, _lock: None, last: Some(sweep), state, findings, sent };
        let step = store.compare(snapshot, &Shape::with_names(&snapshot.fabric, names))?;
        anyhow::Ok(Memory { past: step.past, phy: step.state.phy })
    };
    recall().with_context(|| reading(path))
}

/// Fails if the file is not a history. Call it before a sweep, so that the error comes at once.
pub(super) fn validate(path: &Path) -> Result<()> {
    file::open(path).map(drop).with_context(|| reading(path))
}

/// The fabric as the last sweep up to this time found it.
pub(super) fn restore(path: &Path, at: SystemTime) -> Result<(Snapshot, Memory)> {
    let restore = || {
        let db = file::open(path)?;
        db.execute_batch("BEGIN")?;
        let sweep = sweep_at(&db, at)?;
        let state = State::load(&db, sweep.id, true)?;
        let past = past(
            &db,
            &state,
            Some(sweep),
            &AcceptedLosses::load(&db, millis(at), false)?,
            sweep.time_ms,
        )?;
        anyhow::Ok((state.snapshot(time(sweep.time_ms), true)?, Memory { past, phy: state.phy }))
    };
    restore().with_context(|| reading(path))
}

impl Memory {
    pub(super) fn phy(&self, port: ib_mad::fabric::Port<'_>) -> Option<&Phy> {
        self.phy.get(&(port.node().guid().into(), port.number()))
    }
}

fn sweep(db: &Connection, clause: &str, values: impl rusqlite::Params) -> Result<Option<Sweep>> {
    let query = format!("SELECT id, time_ms FROM sweep {clause} LIMIT 1");
    Ok(db
        .query_row(&query, values, |row| Ok(Sweep { id: row.get(0)?, time_ms: row.get(1)? }))
        .optional()?)
}

fn sweep_at(db: &Connection, at: SystemTime) -> Result<Sweep> {
    let last =
        sweep(db, "ORDER BY id DESC", [])?.context("no sweep has been recorded in it yet")?;
    if last.time_ms <= millis(at) {
        return Ok(last);
    }
    if let Some(found) =
        sweep(db, "WHERE time_ms <= ?1 ORDER BY time_ms DESC, id DESC", [millis(at)])?
    {
        return Ok(found);
    }
    let first = sweep(db, "ORDER BY time_ms", [])?.unwrap_or(last);
    bail!("it begins at {}, which is after {}", text::moment(time(first.time_ms)), text::moment(at))
}

/// The number of the first sweep after a time, or `i64::MAX` if there is none.
fn first_after(db: &Connection, time_ms: i64) -> Result<i64> {
    Ok(sweep(db, "WHERE +time_ms > ?1 ORDER BY id", [time_ms])?.map_or(i64::MAX, |first| first.id))
}

/// The expected cables and managers, and the counter rises stored in the day before `now_ms` by the
/// sweeps up to `last`.
fn past(
    db: &Connection,
    state: &State,
    last: Option<Sweep>,
    forgotten: &AcceptedLosses,
    now_ms: i64,
) -> Result<Past> {
    let last = last.map_or(0, |last| last.id);
    let first = first_after(db, now_ms - PERIOD_MS)?.min(last + 1);
    // Those rises began with the sweep before the first of them.
    let before = sweep(db, "WHERE id < ?1 ORDER BY id DESC", [first])?;
    let start = before.or(sweep(db, "ORDER BY id", [])?).map_or(now_ms, |start| start.time_ms);
    let mut past =
        state.past(Duration::from_millis(now_ms.saturating_sub(start).max(0) as u64), forgotten);
    let mut query = db.prepare(
        "SELECT node, port, counter, amount, time_ms FROM rise INDEXED BY rise_sweep
         CROSS JOIN sweep ON sweep.id = sweep WHERE sweep BETWEEN ?1 AND ?2 AND NOT in_reboot",
    )?;
    for row in query.query_map([first, last], |row| <(Id, u8, String, i64, i64)>::try_from(row))? {
        let (node, port, counter, amount, time_ms) = row?;
        if forgotten.time((node, port)) < Some(time_ms) {
            rises::add(&mut past, (node, port), &counter, amount.unsigned_abs());
        }
    }
    Ok(past)
}

impl Store {
    /// Opens or makes a file to record to. With none, the history lasts as long as the program.
    pub(super) fn open(path: Option<&Path>) -> Result<Self> {
        let (db, lock) = match path {
            Some(path) => file::open_to_record(path).map(|(db, lock)| (db, Some(lock)))?,
            None => (file::in_memory()?, None),
        };
        let last = sweep(&db, "ORDER BY id DESC", [])?;
        let state = State::load(&db, last.map_or(0, |last| last.id), true)?;
        Ok(Self {
            findings: Findings::load(&db)?,
            db,
            _lock: lock,
            last,
            state,
            sent: Sent::default(),
        })
    }

    /// When the last sweep was made.
    pub(super) fn last_time(&self) -> Option<SystemTime> {
        self.last.map(|last| time(last.time_ms))
    }

    /// Whether a sweep of this very time is stored.
    pub(super) fn has(&self, at: SystemTime) -> Result<bool> {
        Ok(sweep(&self.db, "WHERE time_ms = ?1", [millis(at)])?.is_some())
    }

    /// Compares a sweep with the last, and tells what has changed. `phy` is a new reading of the
    /// physical layer, if there is one.
    pub(super) fn step(
        &self,
        snapshot: &Snapshot,
        phy: Option<&Snapshot>,
        names: &NameMap,
    ) -> Result<Step> {
        let mut step = self.compare(snapshot, &Shape::with_names(&snapshot.fabric, names))?;
        step.events = events::changes(&self.state, &step.state, snapshot, names)?;
        if let Some(phy) = phy {
            let (parts, events) =
                phy::update(&self.state.phy, phy, &Shape::with_names(&phy.fabric, names));
            step.state.phy = parts.into();
            step.events.extend(events);
        }
        Ok(step)
    }

    fn compare(&self, snapshot: &Snapshot, shape: &Shape<'_>) -> Result<Step> {
        let old = &self.state;
        ensure!(
            !old.is_foreign(snapshot),
            "it is the history of another fabric; give each fabric a file of its own"
        );
        let (ids, time_ms) = (Ids::of(&snapshot.fabric), millis(snapshot.time));
        let loss =
            Loss { seen_ms: self.last.map_or(time_ms, |last| last.time_ms), since_ms: time_ms };
        let forgotten = AcceptedLosses::load(&self.db, time_ms, true)?;
        let mut state = fabric::cut(snapshot, &ids, old);
        state.cables = expected::cables(shape, snapshot, &ids, old, (loss, &forgotten));
        state.managers = expected::managers(shape, snapshot, &ids, old, loss);
        state.phy = old.phy.clone();
        let rises = rises::between(old, &state, snapshot, &ids, &self.sent);
        let mut past = past(&self.db, &state, self.last, &forgotten, time_ms)?;
        for rise in rises.iter().filter(|rise| !rise.in_reboot) {
            rises::add(&mut past, rise.at, rise.counter, rise.amount);
        }
        Ok(Step { past, time_ms, state, rises, events: Vec::new() })
    }

    /// Matches these findings to those of the last sweep. `label` gives the labels of new findings.
    pub(super) fn follow(
        store: Option<&Self>,
        findings: &[Finding],
        label: impl Fn(&Finding) -> BTreeMap<String, String>,
    ) -> Findings {
        store.map_or(&Findings::default(), |store| &store.findings).followed_by(findings, label)
    }

    /// Stores a sweep whole or not at all, and drops what is older than `keep`. After a failure the
    /// next sweep is compared with the last that was stored, so no rise is lost.
    pub(super) fn commit(
        &mut self,
        mut step: Step,
        snapshot: &Snapshot,
        mut findings: Findings,
        keep: Duration,
    ) -> Result<()> {
        let sweep = Sweep { id: self.last.map_or(1, |last| last.id + 1), time_ms: step.time_ms };
        let db = self.db.savepoint()?;
        db.execute("INSERT INTO sweep VALUES (?1, ?2)", [sweep.id, sweep.time_ms])?;
        step.state.save(&self.state, &db, sweep.id)?;
        save_names(&db, sweep.id, &self.state, &step.state)?;
        save_rises(&db, sweep.id, &step.rises)?;
        findings.save(&db, sweep.id, &mut step.events)?;
        events::save(&db, sweep.id, &step.events)?;
        prune(&db, sweep.time_ms.saturating_sub(keep.as_millis() as i64))?;
        db.commit()?;
        (self.last, self.state, self.findings) = (Some(sweep), step.state, findings);
        self.sent.update(snapshot);
        Ok(())
    }

    /// Starts a transaction, so that [`finish`](Self::finish) stores the following sweeps together.
    pub(super) fn begin(&self) -> Result<()> {
        Ok(self.db.execute_batch("BEGIN IMMEDIATE")?)
    }

    pub(super) fn finish(&self) -> Result<()> {
        Ok(self.db.execute_batch("COMMIT")?)
    }
}

fn save_names(db: &Connection, sweep: i64, old: &State, new: &State) -> Result<()> {
    let mut add = db.prepare("INSERT OR REPLACE INTO name VALUES (?1, ?2, ?3)")?;
    for (key, node) in &new.nodes {
        if old.nodes.get(key).is_none_or(|old| old.description != node.description) {
            let description = node.description.map(|own| own.get().to_string()).unwrap_or_default();
            add.execute(params![key.0, description, sweep])?;
        }
    }
    Ok(())
}

fn save_rises(db: &Connection, sweep: i64, rises: &[Rise]) -> Result<()> {
    let mut add = db.prepare("INSERT INTO rise VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)")?;
    for Rise { at: (node, port), counter, amount, was_reset, in_reboot } in rises {
        let amount = i64::try_from(*amount).unwrap_or(i64::MAX);
        add.execute(params![node, port, sweep, counter, amount, was_reset, in_reboot])?;
    }
    Ok(())
}

/// Deletes the sweeps before a time, except the last one, which gives the fabric's state then.
fn prune(db: &Connection, before_ms: i64) -> Result<()> {
    let base = sweep(db, "WHERE id < ?1 ORDER BY id DESC", [first_after(db, before_ms)?])?;
    let Some(Sweep { id, .. }) = base else { return Ok(()) };
    for statement in [
        "DELETE FROM place WHERE event IN (SELECT id FROM event WHERE sweep <= ?1)",
        "DELETE FROM event WHERE sweep <= ?1",
        "DELETE FROM rise WHERE sweep <= ?1",
        "DELETE FROM finding WHERE until <= ?1",
        "DELETE FROM part WHERE until <= ?1",
        "DELETE FROM sweep WHERE id < ?1",
    ] {
        db.execute(statement, [id])?;
    }
    Ok(())
}
