//! The address handles of a datagram queue pair's latest sends, which the device may still need.

use super::work_queue::CHUNK;
use crate::{AddressHandle, ffi};

/// Holds a handle each time that a send names another than the send before it. The ring is longer
/// than the send queue, so the requests of the handle that it overwrites have left the queue.
pub(super) struct AhRing {
    /// The address of the C handle of the latest change; or zero.
    newest: usize,
    changes: Box<[Held]>,
    /// The place of the next change.
    next: usize,
    /// How many of the latest changes are of requests that are only staged.
    staged: usize,
}

#[derive(Clone, Default)]
struct Held {
    handle: Option<AddressHandle>,
    /// The address of its first request in the staging area.
    entry: usize,
}

impl AhRing {
    /// Room for a send queue of `depth` requests; zero for a connected queue pair.
    pub(super) fn new(depth: usize) -> Self {
        // Providers round their queues up to a power of two without always saying so, and staged
        // requests push old changes out before the provider has taken them.
        let changes = vec![Held::default(); 2 * depth + depth.min(CHUNK)].into();
        Self { newest: 0, changes, next: 0, staged: 0 }
    }

    /// A handle that is held, and was found to be of the right domain. It is only to be compared.
    #[inline(always)]
    pub(super) fn newest(&self) -> *mut ffi::ibv_ah {
        std::ptr::without_provenance_mut(self.newest)
    }

    /// Holds the handle of the request that is being staged at `entry`.
    #[inline(always)]
    pub(super) fn keep(&mut self, handle: &AddressHandle, entry: usize) {
        self.changes[self.next] = Held { handle: Some(handle.clone()), entry };
        self.next = if self.next + 1 == self.changes.len() { 0 } else { self.next + 1 };
        (self.newest, self.staged) = (handle.as_raw().addr(), self.staged + 1);
    }

    /// Lets go of the changes that were staged at `unposted` or later.
    #[inline(always)]
    pub(super) fn submitted(&mut self, unposted: usize) {
        for _ in 0..std::mem::take(&mut self.staged) {
            let latest = self.next.checked_sub(1).unwrap_or(self.changes.len() - 1);
            if self.changes[latest].entry < unposted {
                break;
            }
            (self.changes[latest].handle, self.next, self.newest) = (None, latest, 0);
        }
    }
}
