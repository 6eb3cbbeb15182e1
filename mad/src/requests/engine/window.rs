//! Limits the outstanding requests, in total and for each node, and serves the nodes in turn.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

/// No request is overdue sooner than this, however fast the fabric has been.
const MIN_PATIENCE: Duration = Duration::from_millis(10);
/// A request is overdue after this many usual round trips.
const ROUND_TRIPS: u32 = 16;

/// This many unanswered requests get their full timeouts. Two hung switches have fewer links.
const PATIENT_REQUESTS: usize = 144;

/// The queues of one kind of traffic. It holds items that wait, and counts those that were sent.
///
/// A sent request is *fresh* until it is answered or overdue. Only fresh requests count towards
/// `size`. A node may have `depth` fresh requests, and twice that many including overdue ones,
/// which may still be queued inside the node. Fresh and overdue requests together stay within
/// `limit`.
pub(super) struct Window<T> {
    size: usize,
    depth: usize,
    limit: usize,
    fresh: usize,
    outstanding: usize,
    waiting: usize,
    nodes: HashMap<u64, Node<T>>,
    /// The nodes that have an item to send and room for it, in the order of their turns.
    turns: VecDeque<u64>,
    round_trip: Duration,
    /// How many requests have run out of tries since the window was last empty.
    silences: usize,
}

struct Node<T> {
    queue: VecDeque<T>,
    /// Every request that awaits its answer, oldest first.
    sent: Vec<Sent>,
    has_turn: bool,
    /// A request timed out and the node has not answered since, so assume that it has nothing
    /// queued.
    silent: bool,
}

struct Sent {
    tid: u32,
    fresh: bool,
    /// The node answered a later request. It serves them in order, so this one was lost.
    overtaken: bool,
}

/// How a sent request ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    /// An answer came. The round-trip time is given if the answer is surely to the first try.
    Answered(Option<Duration>),
    /// Its last try timed out.
    Silence,
    /// It will be sent again, or was never sent.
    Withdrawn,
}

impl<T> Window<T> {
    pub(super) fn new(size: usize, depth: usize, limit: usize) -> Self {
        Self {
            size: size.clamp(1, limit),
            depth,
            limit,
            fresh: 0,
            outstanding: 0,
            waiting: 0,
            nodes: HashMap::new(),
            turns: VecDeque::new(),
            round_trip: MIN_PATIENCE / ROUND_TRIPS,
            silences: 0,
        }
    }

    /// How long a request stays fresh.
    pub(super) fn patience(&self) -> Duration {
        (self.round_trip * ROUND_TRIPS).max(MIN_PATIENCE)
    }

    /// Whether so many requests go unanswered that waiting for each in full would take minutes.
    pub(super) fn is_swamped(&self) -> bool {
        self.silences + self.outstanding - self.fresh >= PATIENT_REQUESTS.max(self.limit + 1)
    }

    pub(super) fn waiting(&self) -> usize {
        self.waiting
    }

    /// Whether there is more room than the waiting items can use. This is also true if overdue
    /// requests block the window, so that a job can still submit requests for the other windows.
    pub(super) fn has_spare_room(&self) -> bool {
        let is_held_up = self.outstanding == self.limit && self.fresh < self.size;
        is_held_up || self.fresh + self.turns.len() < self.size
    }

    pub(super) fn push(&mut self, key: u64, item: T) {
        let node = self.nodes.entry(key).or_insert_with(|| Node {
            queue: VecDeque::with_capacity(1),
            sent: Vec::new(),
            has_turn: false,
            silent: false,
        });
        node.queue.push_back(item);
        if self.outstanding + self.waiting == 0 {
            self.silences = 0;
        }
        self.waiting += 1;
        self.update(key, |_| {});
    }

    /// Takes the next item that may be sent, and counts it as sent with this `tid`.
    pub(super) fn pop(&mut self, tid: u32) -> Option<T> {
        while self.fresh < self.size && self.outstanding < self.limit {
            let (key, depth, mut item) = (self.turns.pop_front()?, self.depth, None);
            self.update(key, |node| {
                node.has_turn = false;
                if node.can_send(depth) {
                    item = node.queue.pop_front();
                    node.sent.push(Sent { tid, fresh: true, overtaken: false });
                }
            });
            if item.is_some() {
                self.waiting -= 1;
                return item;
            }
        }
        None
    }

    pub(super) fn mark_overdue(&mut self, key: u64, tid: u32) {
        self.update(key, |node| {
            node.sent.iter_mut().filter(|sent| sent.tid == tid).for_each(|sent| sent.fresh = false);
        });
    }

    pub(super) fn finish(&mut self, key: u64, tid: u32, end: End) {
        if let End::Answered(Some(round_trip)) = end {
            self.round_trip = (self.round_trip * 7 + round_trip) / 8;
        }
        self.silences += usize::from(end == End::Silence);
        self.update(key, |node| {
            let Some(index) = node.sent.iter().position(|sent| sent.tid == tid) else {
                return;
            };
            let ended = node.sent.remove(index);
            match end {
                End::Answered(_) => {
                    node.silent = false;
                    node.sent[..index].iter_mut().for_each(|sent| sent.overtaken = true);
                }
                End::Silence => node.silent |= !ended.overtaken,
                End::Withdrawn => {}
            }
        });
    }

    /// Changes a node, and then the counts and turns that follow from it.
    fn update(&mut self, key: u64, change: impl FnOnce(&mut Node<T>)) {
        let Some(node) = self.nodes.get_mut(&key) else {
            return;
        };
        self.fresh -= node.fresh();
        self.outstanding -= node.sent.len();
        change(node);
        self.outstanding += node.sent.len();
        self.fresh += node.fresh();
        if !node.has_turn && node.can_send(self.depth) {
            node.has_turn = true;
            self.turns.push_back(key);
        } else if node.queue.is_empty() && node.sent.is_empty() {
            self.nodes.remove(&key);
        }
    }
}

impl<T> Node<T> {
    fn fresh(&self) -> usize {
        self.sent.iter().filter(|sent| sent.fresh).count()
    }

    fn can_send(&self, depth: usize) -> bool {
        let inside = || self.sent.iter().filter(|sent| !sent.overtaken).count();
        !self.queue.is_empty() && self.fresh() < depth && (self.silent || inside() < 2 * depth)
    }
}
