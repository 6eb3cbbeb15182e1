//! The routes from all switches to one LID.

use ib_umad::Lid;

use super::channels::{Channels, Hop, NO_SWITCH, Step};
use crate::subnet::fabric::Port;
use crate::subnet::routing::End;

/// What becomes of the packets that a switch has for the LID.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Unknown,
    /// The switch is on the path that is being followed.
    Pending,
    Arrives,
    /// They get as far as this entry of [`Tree::stops`].
    Stops(u32),
}

/// Where and why packets go no further.
pub(super) struct Stop {
    pub(super) switch: usize,
    pub(super) port: Option<u8>,
    pub(super) end: End,
}

/// The routes to one LID. The buffers are reused for each LID.
#[derive(Default)]
pub(super) struct Tree {
    fates: Vec<Fate>,
    hops: Vec<Hop>,
    is_recorded: Vec<bool>,
    stops: Vec<Stop>,
    path: Vec<usize>,
}

impl Tree {
    pub(super) fn grow(&mut self, channels: &mut Channels<'_>, owner: Port<'_>, lid: Lid) {
        let count = channels.switches.len();
        refill(&mut self.fates, count, Fate::Unknown);
        self.hops.clear();
        self.hops.extend(channels.hops(lid));
        self.stops.clear();
        for start in 0..count {
            // Shortcut: most switches forward to a switch whose packets are already known to
            // arrive.
            if self.fates.get(self.hops[start].next as usize) == Some(&Fate::Arrives) {
                self.fates[start] = Fate::Arrives;
                continue;
            }
            let fate = self.follow(channels, start, owner, lid);
            for switch in self.path.drain(..) {
                self.fates[switch] = fate;
            }
        }
    }

    /// Each switch whose packets do not arrive, with where they stop.
    pub(super) fn lost(&self) -> impl Iterator<Item = (usize, &Stop)> {
        let fates = if self.stops.is_empty() { &[] } else { &self.fates[..] };
        fates.iter().enumerate().filter_map(|(switch, fate)| match *fate {
            Fate::Stops(stop) => Some((switch, &self.stops[stop as usize])),
            _ => None,
        })
    }

    /// Records the channel dependencies of the routes that start at hosts and arrive.
    pub(super) fn add_dependencies(&mut self, channels: &mut Channels<'_>) {
        refill(&mut self.is_recorded, self.fates.len(), false);
        for start in 0..self.fates.len() {
            if self.fates[start] != Fate::Arrives || channels.switches[start].hosts == 0 {
                continue;
            }
            let mut here = start;
            while !std::mem::replace(&mut self.is_recorded[here], true)
                && let Hop { port, next } = self.hops[here]
                && let Some(then) = self.hops.get(next as usize).filter(|hop| hop.next != NO_SWITCH)
            {
                channels.add_dependency(here, port, then.port);
                here = next as usize;
            }
        }
    }

    /// Follows the route from a switch until its fate is known, and leaves the visited switches in
    /// `path`.
    fn follow(
        &mut self,
        channels: &mut Channels<'_>,
        mut here: usize,
        owner: Port<'_>,
        lid: Lid,
    ) -> Fate {
        loop {
            match self.fates[here] {
                Fate::Unknown => self.fates[here] = Fate::Pending,
                Fate::Pending => {
                    return self.stop(here, Some(self.hops[here].port), End::Loop);
                }
                known => return known,
            }
            self.path.push(here);
            if self.hops[here].next != NO_SWITCH {
                here = self.hops[here].next as usize;
                continue;
            }
            match channels.step(here, lid) {
                Step::Switch(port, next) => {
                    self.hops[here] = Hop { port, next: next as u32 };
                    here = next;
                }
                Step::Out(exit) if exit.peer().is_some_and(|peer| peer.is_one_with(owner)) => {
                    return Fate::Arrives;
                }
                Step::Out(exit) => return self.stop(here, Some(exit.number()), End::Misdelivered),
                Step::End(End::Arrived) => return Fate::Arrives,
                Step::End(end) => return self.stop(here, end.port(), end),
            }
        }
    }

    fn stop(&mut self, switch: usize, port: Option<u8>, end: End) -> Fate {
        self.stops.push(Stop { switch, port, end });
        Fate::Stops(self.stops.len() as u32 - 1)
    }
}

fn refill<T: Clone>(vector: &mut Vec<T>, count: usize, value: T) {
    vector.clear();
    vector.resize(count, value);
}
