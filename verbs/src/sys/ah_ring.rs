//! The address handles of a datagram queue pair's latest sends, which the device may still need.

use super::work_queue::CHUNK;
use crate::{AddressHandle, ffi};

/// Keeps address handles alive while sends may use them. A handle is stored whenever a send uses a
/// different one than the previous send. The ring is longer than the send queue, so by the time an
/// entry is overwritten, the sends that used it have left the queue.
pub(super) struct AhRing {
    /// The address of the C handle that was stored last, or zero.
    newest: usize,
    changes: Box<[Held]>,
    /// The index at which the next handle is stored.
    next: usize,
    /// How many of the latest entries belong to requests that are staged but not yet posted.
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
        // Leave extra room. Providers round their queues up to a power of two without always saying
        // so, and staged requests overwrite old entries before the provider has accepted them.
        let changes = vec![Held::default(); 2 * depth + depth.min(CHUNK)].into();
        Self { newest: 0, changes, next: 0, staged: 0 }
    }

    /// A handle that the ring keeps alive, and whose protection domain has been checked. Use the
    /// pointer only for comparison.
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

    /// Releases the handles of the requests that were staged at `unposted` or later, and not
    /// posted.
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
