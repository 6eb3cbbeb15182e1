//! Plain values that describe registered memory.

flags! {
    /// What a peer may do with shared memory, a window or a queue pair. `MW_BIND` lets windows
    /// be bound to shared memory. Local access is always allowed.
    #[doc(alias = "ibv_access_flags")]
    Access: u32, "IBV_ACCESS_" { REMOTE_WRITE = 1, REMOTE_READ = 2, REMOTE_ATOMIC = 3, MW_BIND = 4, }
}

impl Access {
    /// Remote writes, reads and atomics.
    pub const REMOTE: Self = Self::REMOTE_WRITE.union(Self::REMOTE_READ).union(Self::REMOTE_ATOMIC);
}

/// How the pages of buffers are given to the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Paging {
    /// Pinned at registration. They count against `RLIMIT_MEMLOCK`.
    #[default]
    Pinned,
    /// Faulted in when the device first uses them. Needs [`OdpCaps::SUPPORT`](crate::OdpCaps).
    #[doc(alias = "IBV_ACCESS_ON_DEMAND")]
    OnDemand,
    /// The same, under a local key for the whole address space. Needs
    /// [`OdpCaps::SUPPORT_IMPLICIT`](crate::OdpCaps).
    Implicit,
}

/// A place in a peer's memory, and the key that opens it. The peer checks bounds and rights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RemoteAddr {
    /// The address, as the peer's device sees it.
    pub addr: u64,
    /// The key of a region or window that covers it.
    pub rkey: u32,
}

impl RemoteAddr {
    /// The place this many bytes further on.
    #[inline]
    #[must_use]
    pub const fn offset(self, bytes: u64) -> Self {
        Self { addr: self.addr.wrapping_add(bytes), rkey: self.rkey }
    }
}

/// A piece of registered memory, for a [`RawList`](crate::RawList).
#[doc(alias = "ibv_sge")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Sge {
    /// Its first byte.
    pub addr: u64,
    /// Its size in bytes.
    pub length: u32,
    /// The local key of its region.
    pub lkey: u32,
}

/// The two kinds of memory window.
#[doc(alias = "ibv_mw_type")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowType {
    /// Open to every queue pair of the protection domain. Binding it again replaces the old
    /// key, and binding it to an empty range closes it.
    Type1 = 1,
    /// Open to one queue pair. It must be invalidated, locally or by the peer, before it is
    /// bound again.
    Type2 = 2,
}
