//! Traces congestion to its cause. Waiting spreads upstream from the cause, so this follows it
//! downstream.
//!
//! For each port that is held up, [`suspects`] lists the downstream ports that it may be waiting
//! for, and [`forest`] picks one of them. The ports that lead to the same root form a tree.

mod forest;
mod suspects;

use std::fmt;

use super::flows::{Flows, Sender};
use super::{Rates, Traffic};
use crate::analysis::shape::Shape;
use crate::subnet::fabric::{NodeId, PortId};
use crate::subnet::snapshot::Snapshot;

/// A port is held up only if it waits for at least this share of the total time.
pub(crate) const HELD_UP: f64 = 0.05;
/// It must also wait for at least this share of the time in which it has data to send.
const HELD_UP_WHILE_BUSY: f64 = 0.1;
/// A link is full at this share of its line rate.
const FULL: f64 = 0.9;
/// A port that is held up has stalled if it sends less than this share.
const STALLED: f64 = 0.01;

/// Ports that wait for one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tree {
    /// The port that sends into the cause, or as near to it as the counters tell.
    pub root: PortId,
    /// What is wrong there.
    pub cause: RootCause,
    /// Further roots: the rest of a cycle in order, the switch's other full uplinks, or the other
    /// ports that wait for the same switch.
    pub more_roots: Vec<PortId>,
    /// Other full links that, as far as the counters show, could equally be the root.
    pub alternatives: Vec<PortId>,
    /// The ports that wait behind the roots, the nearest first.
    pub waiting: Vec<PortId>,
    /// How many of those may wait for the root of another tree instead, or as well.
    pub uncertain: usize,
    /// The affected adapters and routers: those that are held up when they send, and the one that
    /// the root leads to.
    pub adapters: Vec<NodeId>,
}

/// Why the ports of a [`Tree`] wait. It displays as a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RootCause {
    /// The root's link is not full, but it waits for the host or router at its other end.
    SlowReceiver,
    /// The root leads to a host or router, and is full.
    Incast,
    /// The root is any other link that is full.
    FullLink,
    /// The roots wait for each other.
    Circle,
    /// The roots wait for each other, and have almost stopped sending.
    Deadlock,
    /// No exit of the switch waits or is full on average. The root is the busiest exit, which is
    /// presumably full part of the time.
    Bursts,
    /// The roots wait for a switch whose exits are almost idle.
    Switch,
    /// Counters that are not known hide the cause. The root is the one exit whose waiting is not
    /// known, or else the last port that is known to wait.
    Hidden,
}

impl Tree {
    /// The root, the further roots, and then those that wait behind them.
    pub fn ports(&self) -> impl Iterator<Item = PortId> + Clone {
        [&self.root].into_iter().chain(&self.more_roots).chain(&self.waiting).copied()
    }
}

impl RootCause {
    /// A word that will not change, such as `slow-receiver`. It is the rule of the tree's finding.
    pub const fn name(self) -> &'static str {
        self.words().0
    }

    pub(crate) const fn summary(self) -> &'static str {
        self.words().1
    }

    const fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::SlowReceiver => ("slow-receiver", "a receiver takes data in slowly"),
            Self::Incast => ("incast", "the link to a receiver is full"),
            Self::FullLink => ("link-full", "a link is full"),
            Self::Circle => ("waiting-in-circle", "links wait for each other in a circle"),
            Self::Deadlock => ("deadlock", "links have stopped, each waiting for the next"),
            Self::Bursts => ("bursts", "a link seems to be full in bursts"),
            Self::Switch => ("switch-holds-back", "a switch takes data in slowly"),
            Self::Hidden => ("root-hidden", "ports wait, and unknown counters hide the cause"),
        }
    }
}

impl fmt::Display for RootCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.summary())
    }
}

impl Traffic {
    /// The congestion trees, starting with the one that loses the most bandwidth.
    ///
    /// A port counts if it is [held up](Rates::is_held_up). A [full](Rates::is_full) link is a root
    /// only if such a port waits behind it. The snapshot's forwarding tables, if it has them,
    /// narrow down which exit of a switch a port waits for.
    pub fn congestion(&self, snapshot: &Snapshot, shape: &Shape<'_>) -> Vec<Tree> {
        let mut trees = forest::grow(&Flows::new(self, snapshot, shape));
        let lost = |port| Some(self.get(port)?.waiting.at_least() * self.get(port)?.line_rate?);
        trees.sort_by_cached_key(|tree| {
            (std::cmp::Reverse(tree.ports().filter_map(lost).sum::<f64>() as u64), tree.root)
        });
        trees
    }
}

impl Rates {
    /// Whether the port is known to wait for at least 5% of the time, and for at least a tenth of
    /// the time in which it has data. Less waiting than that is normal in a busy fabric.
    pub fn is_held_up(&self) -> bool {
        is_held_up(self.share().at_least(), self.waiting.at_least())
    }

    /// Whether the port is known to send at 90% of its line rate or more. If it is not held up, the
    /// time that it waits counts as sending.
    pub fn is_full(&self) -> bool {
        is_full(self.share().at_least(), self.waiting.at_least())
    }
}

fn is_held_up(sent: f64, waiting: f64) -> bool {
    waiting >= HELD_UP.max(HELD_UP_WHILE_BUSY * (sent + waiting))
}

fn is_full(sent: f64, waiting: f64) -> bool {
    sent + if is_held_up(sent, waiting) { 0.0 } else { waiting } >= FULL
}

impl Sender<'_> {
    fn waiting(&self) -> f64 {
        self.rates.waiting.at_least()
    }

    fn is_held_up(&self) -> bool {
        is_held_up(self.share(), self.waiting())
    }

    fn is_full(&self) -> bool {
        is_full(self.share(), self.waiting())
    }

    fn has_stalled(&self) -> bool {
        self.is_held_up() && self.share() < STALLED
    }

    /// Whether its waiting is unknown, and it is not already known to be held up or full.
    fn may_be_held_up(&self) -> bool {
        self.rates.waiting.doubt().is_some() && !self.is_held_up() && !self.is_full()
    }

    /// The cause, if it is a root because it is full.
    fn fullness(&self) -> RootCause {
        if self.leaves_fabric() { RootCause::Incast } else { RootCause::FullLink }
    }
}
