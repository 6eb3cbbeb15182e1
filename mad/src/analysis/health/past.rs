//! The summary of a history that a check uses.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use ib_umad::Guid;

use super::{Plan, Socket};
use crate::subnet::fabric::Port;
use crate::wire::pma::Counter;
use crate::wire::smp::SmInfo;

/// What a history of sweeps knows of a fabric, up to and including the snapshot that is checked.
///
/// With it, [`check`](super::check) compares each counter's rise with the threshold, instead of the
/// count since the device started. It also reports the cables and managers that have disappeared.
#[derive(Clone, Debug, Default)]
pub struct Past {
    period: Duration,
    pub(crate) expected: Plan,
    rises: HashMap<(Guid, u8, Counter), u64>,
    restarts: HashMap<Guid, u64>,
    retired: HashSet<(Guid, u8)>,
}

impl Past {
    /// Creates a summary in which the fabric had these cables, and no counter rose during `period`.
    pub fn new(period: Duration, cables: Plan) -> Self {
        Self { period, expected: cables, ..Self::default() }
    }

    /// How long the rises were summed for.
    pub fn period(&self) -> Duration {
        self.period
    }

    /// Adds to the rise of a counter of one port of the node with this GUID.
    pub fn add_rise(&mut self, node: Guid, port: u8, counter: Counter, rise: u64) {
        let sum = self.rises.entry((node, port, counter)).or_default();
        *sum = sum.saturating_add(rise);
    }

    /// Records that an adapter has restarted `times` more times, which explains why its link went
    /// down.
    pub fn add_restarts(&mut self, adapter: Guid, times: u64) {
        let sum = self.restarts.entry(adapter).or_default();
        *sum = sum.saturating_add(times);
    }

    /// Says that a subnet manager should run in this state, at the port with this GUID.
    pub fn expect_manager(&mut self, at: Socket, port: Guid, info: SmInfo) {
        self.expected.managers.push((at, port, info));
    }

    /// Says that the link of this port was removed on purpose, so the traffic that the port has
    /// counted is no sign of a fault.
    pub fn retire(&mut self, node: Guid, port: u8) {
        self.retired.insert((node, port));
    }

    /// How far a counter has risen in the period. That is unknown where two nodes share a GUID.
    pub fn rise(&self, port: Port<'_>, counter: Counter) -> Option<u64> {
        let rise = self.rises.get(&(port.node().guid(), port.number(), counter));
        (!port.node().shares_guid()).then(|| rise.copied().unwrap_or(0))
    }

    /// How often an adapter was seen to restart in the period.
    pub fn restarts(&self, adapter: Guid) -> u64 {
        self.restarts.get(&adapter).copied().unwrap_or(0)
    }

    pub(crate) fn is_retired(&self, port: Port<'_>) -> bool {
        self.retired.contains(&(port.node().guid(), port.number()))
    }
}

impl Socket {
    /// A port of a node that has been seen, and so is known to be a switch or not.
    pub fn of_node(name: impl Into<String>, guid: Guid, is_switch: bool, port: u8) -> Self {
        let mut socket = Self::new(name, Some(port)).with_guid(Some(guid));
        socket.is_switch = Some(is_switch);
        socket
    }
}
