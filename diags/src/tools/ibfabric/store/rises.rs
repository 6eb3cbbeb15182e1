//! How far the error counters rose from one sweep to the next, and whether a reboot caused that.

use std::collections::HashMap;

use ib_mad::Guid;
use ib_mad::fabric::Port;
use ib_mad::health::Past;
use ib_mad::pma::{Counter, Kind, Movement};
use ib_mad::snapshot::Snapshot;

use super::fabric::Ids;
use super::parts::State;
use super::values::Id;

/// The value stored in place of a counter's name to record that an adapter restarted.
pub(crate) const RESTART: &str = "restart";

/// A row of the table `rise`.
pub(super) struct Rise {
    pub(super) at: (Id, u8),
    pub(super) counter: &'static str,
    pub(super) amount: u64,
    pub(super) was_reset: bool,
    /// Whether it came from a host going down or coming up, and so says nothing of the cable.
    pub(super) in_reboot: bool,
}

/// The packets that each adapter's port had sent in the last sweep. They are not stored, but while
/// a recorder runs they show that an adapter has restarted.
#[derive(Default)]
pub(super) struct Sent(HashMap<(Guid, u8), u64>);

impl Sent {
    pub(super) fn update(&mut self, snapshot: &Snapshot) {
        for port in snapshot.fabric.ports().filter(|port| !port.node().is_switch()) {
            self.0.extend(
                Self::now(snapshot, port).map(|sent| ((port.node().guid(), port.number()), sent)),
            );
        }
    }

    fn now(snapshot: &Snapshot, port: Port<'_>) -> Option<u64> {
        Some(snapshot.counters.get(port.id())?.counters.get(Counter::PortXmitPkts)?.raw())
    }

    fn has_fallen(&self, snapshot: &Snapshot, port: Port<'_>) -> bool {
        let before = self.0.get(&(port.node().guid(), port.number()));
        Self::now(snapshot, port).zip(before).is_some_and(|(now, &before)| now < before)
    }
}

/// The counter rises between two states. A port's first reading does not count as a rise, since its
/// errors may be years old.
pub(super) fn between(
    old: &State,
    new: &State,
    snapshot: &Snapshot,
    ids: &Ids,
    sent: &Sent,
) -> Vec<Rise> {
    let mut by_port = HashMap::new();
    for port in snapshot.fabric.ports().filter(|port| !port.node().shares_guid()) {
        let at = ids.key(port.id());
        let both = old.counters.get(&at).zip(new.counters.get(&at)).filter(|(old, new)| old != new);
        let Some((before, now)) = both.map(|(old, new)| (old.counters(), new.counters())) else {
            continue;
        };
        let errors = now.iter().filter(|(counter, _)| counter.kind() == Kind::Error);
        let moved =
            errors.filter_map(|(counter, reading)| match reading.since(before.get(counter)) {
                Movement::Reset => Some((counter, reading.raw(), true)),
                other => Some((counter, other.least_rise().filter(|&rise| rise > 0)?, false)),
            });
        by_port.insert(at, Vec::from_iter(moved));
    }
    let moved = |at: (Id, u8)| by_port.get(&at).into_iter().flatten();
    let went_down = |at| moved(at).any(|own| own.0 == Counter::LinkDownedCounter && own.1 > 0);
    let was_reset = |at| moved(at).any(|own| own.2);

    let mut rises = Vec::new();
    // For both ends of each host link that has been down: whether the host is down or restarted.
    let mut outages = HashMap::new();
    for mut ends in new.each_cable().filter(|[a, b]| a.1.at.is_switch != b.1.at.is_switch) {
        ends.sort_by_key(|(_, end)| end.at.is_switch);
        let [(host, end), (switch, _)] = ends;
        let is_away = end.lost.is_some();
        let was_away = old.cables.get(&host).is_some_and(|end| end.lost.is_some());
        if !(is_away || was_away || went_down(switch)) {
            continue;
        }
        let port = snapshot.fabric.node_by_guid(host.0.guid).and_then(|node| node.port(host.1));
        let starts_from_zero =
            was_reset(host) || port.is_some_and(|port| sent.has_fallen(snapshot, port));
        // An adapter that had stayed on would have counted the loss of its link.
        let was_link_down = old
            .ports
            .get(&switch)
            .and_then(|port| port.info)
            .is_some_and(|info| !info.get().is_link_up());
        let was_off = was_away
            && (was_link_down || went_down(switch))
            && went_down_since(old, new, host) == Some(false);
        let has_restarted = !is_away && !was_reset(switch) && (starts_from_zero || was_off);
        if has_restarted {
            rises.push(Rise {
                at: host,
                counter: RESTART,
                amount: 1,
                was_reset: false,
                in_reboot: false,
            });
        }
        outages.extend([host, switch].map(|at| (at, is_away || has_restarted)));
    }
    for (&at, moved) in &by_port {
        for &(counter, amount, was_reset) in moved {
            let in_reboot = outages.get(&at).is_some_and(|&was_off| match counter {
                Counter::LinkDownedCounter => false,
                Counter::PortXmitDiscards => true,
                _ => was_off,
            });
            rises.push(Rise { at, counter: counter.label(), amount, was_reset, in_reboot });
        }
    }
    rises
}

fn went_down_since(old: &State, new: &State, at: (Id, u8)) -> Option<bool> {
    let (before, now) = (old.counters.get(&at)?.counters(), new.counters.get(&at)?.counters());
    Some(now.since(&before, Counter::LinkDownedCounter).has_moved())
}

/// Adds a row of the table `rise` to the past that the checks use.
pub(super) fn add(past: &mut Past, (node, port): (Id, u8), counter: &str, amount: u64) {
    match Counter::from_name(counter) {
        Some(counter) => past.add_rise(node.guid, port, counter, amount),
        None if counter == RESTART => past.add_restarts(node.guid, amount),
        None => {}
    }
}
