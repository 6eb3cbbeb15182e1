//! The cables and subnet managers that are expected because earlier sweeps saw them.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use ib_mad::fabric::Port;
use ib_mad::health::{Past, PlannedCable, Socket};
use ib_mad::link::{Speed, Width};
use ib_mad::shape::{Shape, Wiring};
use ib_mad::smp::{SmInfo, SmState};
use ib_mad::snapshot::Snapshot;
use rusqlite::Connection;

use super::fabric::Ids;
use super::parts::{CableEnd, Device, Loss, Manager, Parts, State};
use super::values::{Hex, Id};
use super::{DAY_MS, PERIOD_MS};

/// A link that has been down or slower for this long is assumed to be so on purpose.
const MISSED_FOR_MS: i64 = 30 * DAY_MS;

/// Decides which losses are no longer reported: those accepted with `--forget`, and very old ones.
pub(super) struct AcceptedLosses {
    now_ms: i64,
    /// When each port was last forgotten. Port 0 stands for all ports of its node.
    times: HashMap<(Id, u8), i64>,
}

impl AcceptedLosses {
    /// Loads the `--forget` records up to `now_ms`. With `is_latest`, later records count too,
    /// since a clock may be wrong.
    pub(super) fn load(db: &Connection, now_ms: i64, is_latest: bool) -> Result<Self> {
        let mut query = db.prepare(
            "SELECT node, port, max(time_ms) FROM forgotten WHERE time_ms <= ?1 OR ?2 GROUP BY 1, 2",
        )?;
        let times = query
            .query_map((now_ms, is_latest), |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?;
        Ok(Self { now_ms, times: times.collect::<Result<_, _>>()? })
    }

    pub(super) fn time(&self, (node, port): (Id, u8)) -> Option<i64> {
        self.times.get(&(node, port)).max(self.times.get(&(node, 0))).copied()
    }

    fn covers(&self, loss: Option<Loss>, ends: &[(Id, u8)]) -> bool {
        loss.is_some_and(|loss| {
            self.now_ms.saturating_sub(loss.since_ms) > MISSED_FOR_MS
                || ends.iter().any(|&end| self.time(end) >= Some(loss.seen_ms))
        })
    }
}

impl Device {
    /// While a host boots, its adapters have their factory description, so the old name is kept.
    fn of(port: Port<'_>, shape: &Shape<'_>, old: Option<&Self>) -> Self {
        let node = port.node();
        let has_name =
            node.is_switch() && node.description().is_some() || shape.host_name(node).is_some();
        let name =
            old.filter(|_| !has_name).map_or_else(|| node.to_string(), |old| old.name.clone());
        Self { port_guid: port.guid().into(), name, is_switch: node.is_switch() }
    }

    fn socket(&self, (node, port): (Id, u8)) -> Socket {
        Socket::of_node(&self.name, node.guid, self.is_switch, port)
    }
}

impl CableEnd {
    fn rate(&self) -> (Option<Width>, Option<Speed>) {
        (self.lanes.and_then(Width::from_lanes), self.speed.as_deref().and_then(Speed::from_name))
    }
}

/// The cables present now, and the lost cables whose ports have not been recabled. `loss` is
/// recorded for the cables that have just been lost.
pub(super) fn cables(
    shape: &Shape<'_>,
    snapshot: &Snapshot,
    ids: &Ids,
    old: &State,
    (loss, forgotten): (Loss, &AcceptedLosses),
) -> Parts<CableEnd> {
    let mut cables = Parts::new();
    for (a, b) in snapshot.fabric.cables().filter(|&(a, _)| shape.wiring(a) != Wiring::BuiltIn) {
        let keys = [ids.key(a.id()), ids.key(b.id())];
        let same = old.cables.get(&keys[0]).filter(|end| end.peer == keys[1]);
        let same = same
            .filter(|end| !forgotten.covers(end.slow, &keys) && !forgotten.covers(end.lost, &keys));
        let now = (a.width().or(b.width()), a.speed().or(b.speed()));
        let best = same.map_or(now, |end| (end.rate().0.max(now.0), end.rate().1.max(now.1)));
        let slow = (best != now).then(|| same.and_then(|end| end.slow).unwrap_or(loss));
        for (port, key, peer) in [(a, keys[0], keys[1]), (b, keys[1], keys[0])] {
            let at = Device::of(port, shape, old.cables.get(&key).map(|end| &end.at));
            let (lanes, speed) =
                (best.0.map(Width::lanes), best.1.map(|speed| speed.name().to_owned()));
            cables.insert(key, CableEnd { at, peer, lanes, speed, lost: None, slow });
        }
    }
    let is_lost =
        |ends: &[((Id, u8), &CableEnd); 2]| ends.iter().all(|(key, _)| !cables.contains_key(key));
    let lost: Vec<_> = old.each_cable().filter(is_lost).flatten().collect();
    for (key, end) in lost {
        cables.insert(key, CableEnd { lost: end.lost.or(Some(loss)), ..end.clone() });
    }
    // When a cable is moved, its old port keeps its record, which marks it as empty on purpose.
    for (&key, end) in
        old.cables.iter().filter(|(key, _)| snapshot.fabric.node_by_guid(key.0.guid).is_some())
    {
        cables.entry(key).or_insert_with(|| end.clone());
    }
    cables
}

/// The managers that answer, and those that were master or standby once.
pub(super) fn managers(
    shape: &Shape<'_>,
    snapshot: &Snapshot,
    ids: &Ids,
    old: &State,
    loss: Loss,
) -> Parts<Manager> {
    let earlier = old.managers.iter().filter(|(_, own)| own.was_ready);
    let mut managers: Parts<_> =
        earlier.map(|(&key, own)| (key, Manager { info: None, ..own.clone() })).collect();
    for manager in &snapshot.managers {
        let Some(port) = snapshot.fabric.port(manager.port) else { continue };
        let (key, mut info) = (ids.key(manager.port), manager.info);
        // ActCount rises constantly, and would make every sweep look like a change.
        info.set_act_count(0);
        let at = Device::of(port, shape, old.managers.get(&key).map(|own| &own.at));
        let new =
            Manager { at: at.clone(), info: None, was_ready: false, lost: None, deposed_ms: None };
        let own = managers.entry(key).or_insert(new);
        (own.at, own.info) = (at, Some(Hex::of(&info)));
    }
    for (key, own) in &mut managers {
        let is_ready = matches!(own.state(), Some(SmState::MASTER | SmState::STANDBY));
        own.was_ready |= is_ready;
        own.lost = (own.was_ready && !is_ready).then(|| own.lost.unwrap_or(loss));
        if own.state() == Some(SmState::MASTER) {
            own.deposed_ms = None;
        } else if old.managers.get(key).and_then(Manager::state) == Some(SmState::MASTER) {
            own.deposed_ms = Some(loss.since_ms);
        }
    }
    managers
}

impl Manager {
    fn state(&self) -> Option<SmState> {
        self.info.map(|info| info.get().sm_state())
    }
}

impl State {
    /// What a check should expect, without the rises of the counters.
    pub(super) fn past(&self, period: Duration, forgotten: &AcceptedLosses) -> Past {
        let (mut cables, mut expected) = (Vec::new(), HashSet::new());
        for [(a, near), (b, far)] in self.each_cable() {
            if a.0.twin + b.0.twin == 0 && !forgotten.covers(near.lost, &[a, b]) {
                let mut cable = PlannedCable::new(near.at.socket(a), far.at.socket(b));
                if !forgotten.covers(near.slow, &[a, b]) {
                    (cable.width, cable.speed) = near.rate();
                }
                cables.push(cable);
                expected.extend([a, b]);
            }
        }
        let mut past = Past::new(period, cables.into_iter().collect());
        for &key in self.ports.keys().filter(|key| !expected.contains(key)) {
            if self.cables.contains_key(&key) || forgotten.time(key).is_some() {
                past.retire(key.0.guid, key.1);
            }
        }

        let managers = self.managers.iter();
        let managers =
            managers.filter(|&(&key, own)| own.was_ready && !forgotten.covers(own.lost, &[key]));
        let deposed = managers.clone().filter_map(|(&key, own)| Some((own.deposed_ms?, key)));
        let deposed = deposed.filter(|&(time, key)| {
            forgotten.now_ms.saturating_sub(time) < PERIOD_MS && forgotten.time(key) < Some(time)
        });
        let deposed = deposed.max().map(|(_, key)| key);
        for (&key, own) in managers {
            let was_master = deposed.map_or(own.state() == Some(SmState::MASTER), |old| old == key);
            let mut info = own.info.map_or_else(SmInfo::default, Hex::get);
            info.set_sm_state(if was_master { SmState::MASTER } else { SmState::STANDBY });
            past.expect_manager(own.at.socket(key), own.at.port_guid.guid, info);
        }
        past
    }

    /// Whether a snapshot is of another fabric: fewer than half of the port GUIDs in the smaller of
    /// the two are in the other. Some overlap is allowed, because a host may be in several fabrics.
    pub(super) fn is_foreign(&self, snapshot: &Snapshot) -> bool {
        let known: HashSet<_> = self.cables.values().map(|end| end.at.port_guid.guid).collect();
        let ends = snapshot.fabric.cables().flat_map(|(a, b)| [a.guid(), b.guid()]);
        let seen: HashSet<_> = ends.collect();
        seen.intersection(&known).count() * 2 < seen.len().min(known.len())
    }
}
