//! The parts into which a fabric is split, so that a sweep stores only those that changed. Their
//! JSON keys are the stored format of the table `part`, so every release's keys must stay readable.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context as _, Result};
use ib_mad::pma::{PortCounters, PortCountersExtended};
use ib_mad::smp::{NodeDescription, NodeInfo, PortInfo, SmInfo, SwitchInfo};
use ib_mad::vendor::MlnxExtPortInfo;
use rusqlite::{Connection, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::values::{Hex, Id, Packed};

/// Parts of one kind, by node and slot. The slot is a port number, unless the kind says otherwise.
pub(super) type Parts<T> = BTreeMap<(Id, u8), T>;

/// All that is known after one sweep.
#[derive(Default)]
pub(super) struct State {
    /// A single entry, keyed by the local port.
    pub(super) subnet: Parts<Subnet>,
    pub(super) nodes: Parts<Node>,
    pub(super) ports: Parts<Port>,
    /// Each port's last counters, kept even if the port is gone. Its next rise counts from these.
    pub(super) counters: Parts<Errors>,
    pub(super) cables: Parts<CableEnd>,
    pub(super) managers: Parts<Manager>,
    /// Most sweeps do not read these three, and share those of the sweep before.
    pub(super) phy: Rc<Parts<Phy>>,
    pub(super) p_keys: Rc<Parts<Result<Vec<u16>, String>>>,
    pub(super) routes: Rc<Parts<Routes>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Subnet {
    /// Whether the routes and the P_Keys were read since the topology last changed.
    pub(super) has_routes: bool,
    pub(super) has_p_keys: bool,
    pub(super) sa: Option<Sa>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Sa {
    pub(super) silence: Option<String>,
    /// Each end has its node, its description, whether that is a switch, and its port.
    pub(super) cables: Vec<[(Id, String, bool, u8); 2]>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Node {
    pub(super) info: Hex<NodeInfo>,
    pub(super) description: Option<Hex<NodeDescription>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) switch_info: Option<Hex<SwitchInfo>>,
    /// What could not be read: the port if it is one, a word for the kind, and what happened.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) gaps: Vec<(Option<u8>, String, String)>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Port {
    pub(super) guid: Id,
    pub(super) info: Option<Hex<PortInfo>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mlnx: Option<Hex<MlnxExtPortInfo>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) peer: Option<(Id, u8)>,
    pub(super) has_counters: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Errors {
    pub(super) masks: (u16, u32),
    pub(super) basic: Option<Hex<PortCounters>>,
    pub(super) extended: Option<Hex<PortCountersExtended>>,
}

/// One end of an expected cable. It is valid only while the other end points back to it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct CableEnd {
    #[serde(flatten)]
    pub(super) at: Device,
    pub(super) peer: (Id, u8),
    /// The best width and speed that the link has had.
    pub(super) lanes: Option<u8>,
    pub(super) speed: Option<String>,
    /// When the link went down (`lost`), and when it fell below its best rate (`slow`).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) lost: Option<Loss>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) slow: Option<Loss>,
}

/// What is needed to name a port that is gone.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Device {
    pub(super) port_guid: Id,
    pub(super) name: String,
    pub(super) is_switch: bool,
}

/// The times of the last sweep in which something was healthy, and of the first in which it was
/// not.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Loss {
    pub(super) seen_ms: i64,
    pub(super) since_ms: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Manager {
    #[serde(flatten)]
    pub(super) at: Device,
    /// The manager's SMInfo, if it answers.
    pub(super) info: Option<Hex<SmInfo>>,
    /// Whether it has ever been master or standby, and since when it has been neither.
    pub(super) was_ready: bool,
    pub(super) lost: Option<Loss>,
    /// When it was first seen to have stopped being the master.
    pub(super) deposed_ms: Option<i64>,
}

/// What NVIDIA's registers say of a port.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Phy {
    pub(crate) serial: Option<String>,
    pub(crate) raw_ber: Option<f64>,
    pub(crate) effective_ber: Option<f64>,
    pub(crate) symbol_ber: Option<f64>,
    /// The light of the weakest lane, and the least that the module allows.
    pub(crate) rx_dbm: Option<f64>,
    pub(crate) rx_limit_dbm: Option<f64>,
}

/// A block of a forwarding table. Its slot is the number of the block.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Routes {
    pub(super) first_lid: u16,
    pub(super) ports: Packed,
}

impl State {
    /// As it was after this sweep. The routes and P_Keys are large, and read only if asked for.
    pub(super) fn load(db: &Connection, sweep: i64, with_routes: bool) -> Result<Self> {
        let mut state = Self {
            subnet: load(db, "subnet", sweep)?,
            nodes: load(db, "node", sweep)?,
            ports: load(db, "port", sweep)?,
            counters: load(db, "counters", sweep)?,
            cables: load(db, "cable", sweep)?,
            managers: load(db, "manager", sweep)?,
            phy: load(db, "phy", sweep)?.into(),
            ..Self::default()
        };
        if with_routes {
            state.p_keys = load(db, "p_keys", sweep)?.into();
            state.routes = load(db, "routes", sweep)?.into();
        }
        Ok(state)
    }

    /// Stores how it differs from the state before.
    pub(super) fn save(&self, old: &Self, db: &Connection, sweep: i64) -> Result<()> {
        save((db, sweep), "subnet", &old.subnet, &self.subnet, |_| None)?;
        save((db, sweep), "node", &old.nodes, &self.nodes, |_| None)?;
        save((db, sweep), "port", &old.ports, &self.ports, |_| None)?;
        save((db, sweep), "counters", &old.counters, &self.counters, |_| None)?;
        save((db, sweep), "cable", &old.cables, &self.cables, |_| None)?;
        save((db, sweep), "manager", &old.managers, &self.managers, |_| None)?;
        save((db, sweep), "phy", &old.phy, &self.phy, |phy| phy.serial.as_deref())?;
        save((db, sweep), "p_keys", &old.p_keys, &self.p_keys, |_| None)?;
        save((db, sweep), "routes", &old.routes, &self.routes, |_| None)
    }

    /// Each cable that should be there, once.
    pub(super) fn each_cable(&self) -> impl Iterator<Item = [((Id, u8), &CableEnd); 2]> {
        self.cables.iter().filter(|(at, end)| **at <= end.peer).filter_map(|(&at, end)| {
            let far = self.cables.get(&end.peer).filter(|far| far.peer == at)?;
            Some([(at, end), (end.peer, far)])
        })
    }
}

fn load<T: DeserializeOwned>(db: &Connection, kind: &str, sweep: i64) -> Result<Parts<T>> {
    let mut query = db.prepare(
        "SELECT node, slot, data FROM part WHERE until IS NULL AND kind = ?1 AND since <= ?2
         UNION ALL SELECT node, slot, data FROM part WHERE until > ?2 AND kind = ?1 AND since <= ?2",
    )?;
    let parts = query.query_and_then(params![kind, sweep], |row| {
        let key: (Id, u8) = (row.get(0)?, row.get(1)?);
        let part = serde_json::from_str(row.get_ref(2)?.as_str()?);
        Ok((key, part.with_context(|| format!("its {kind} record of {} is corrupt", key.0))?))
    });
    parts?.collect()
}

fn save<T: Serialize + PartialEq>(
    (db, sweep): (&Connection, i64),
    kind: &str,
    old: &Parts<T>,
    new: &Parts<T>,
    serial: fn(&T) -> Option<&str>,
) -> Result<()> {
    if std::ptr::eq(old, new) || old == new {
        return Ok(());
    }
    let mut close = db.prepare(
        "UPDATE part INDEXED BY part_key SET until = ?4
         WHERE kind = ?1 AND node = ?2 AND slot = ?3 AND until IS NULL",
    )?;
    for ((node, slot), _) in old.iter().filter(|&(key, part)| new.get(key) != Some(part)) {
        close.execute(params![kind, node, slot, sweep])?;
    }
    let mut add = db.prepare("INSERT INTO part VALUES (?1, ?2, ?3, ?4, NULL, ?5, ?6)")?;
    for ((node, slot), part) in new.iter().filter(|&(key, part)| old.get(key) != Some(part)) {
        add.execute(params![kind, node, slot, sweep, serial(part), serde_json::to_string(part)?])?;
    }
    Ok(())
}
