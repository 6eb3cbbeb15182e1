//! Plain values that describe registered memory.

use crate::ProtectionDomain;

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

/// The choices for a registration, from [`ProtectionDomain::memory`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct MemoryBuilder<'a> {
    pub(crate) pd: &'a ProtectionDomain,
    pub(crate) others: &'a [ProtectionDomain],
    pub(crate) paging: Paging,
    pub(crate) page_size: PageSize,
    pub(crate) relaxed_ordering: bool,
}

impl ProtectionDomain {
    /// Starts a registration with options, such as more adapters or huge pages.
    pub fn memory(&self) -> MemoryBuilder<'_> {
        let (paging, page_size) = Default::default();
        MemoryBuilder { pd: self, others: &[], paging, page_size, relaxed_ordering: false }
    }
}

impl<'a> MemoryBuilder<'a> {
    /// Registers the memory in each of these domains as well, which may be on other adapters. A
    /// domain that is named twice, or is the builder's own, counts once.
    ///
    /// Its buffers and spans can then be posted in any of the domains, and each post finds the
    /// right key. A peer needs the key of the domain that it is connected to, which
    /// `remote_region_on` gives. Each registration counts against `RLIMIT_MEMLOCK`.
    ///
    /// ```no_run
    /// # use ib_verbs::*;
    /// # fn main() -> Result<()> {
    /// let pds = [Context::open("mlx5_0")?.create_pd()?, Context::open("mlx5_1")?.create_pd()?];
    /// let pool = pds[0].memory().also_on(&pds).share(1 << 30, Access::REMOTE_WRITE)?;
    /// let for_the_second_peer = pool.remote_region_on(&pds[1])?;
    /// # Ok(()) }
    /// ```
    /// If any domain refuses the memory, it is registered in none. If a device then also fails to
    /// deregister memory that you supplied, the memory cannot safely be handed back. It is leaked,
    /// and the call panics.
    pub fn also_on(self, others: &'a [ProtectionDomain]) -> Self {
        Self { others, ..self }
    }

    /// Each domain once, beginning with the builder's own.
    pub(crate) fn domains(&self) -> impl Iterator<Item = &'a ProtectionDomain> {
        let Self { pd: own, others, .. } = *self;
        let is_new = move |&(index, pd): &(usize, _)| pd != own && !others[..index].contains(pd);
        [own].into_iter().chain(others.iter().enumerate().filter(is_new).map(|(_, pd)| pd))
    }

    /// Chooses between pinned pages and on-demand paging.
    pub fn paging(self, paging: Paging) -> Self {
        Self { paging, ..self }
    }

    /// Sets the page size of newly allocated memory. Huge pages must have been reserved, for
    /// example with `sysctl vm.nr_hugepages`. If too few are free, the error is `ENOMEM`.
    pub fn page_size(self, page_size: PageSize) -> Self {
        Self { page_size, ..self }
    }

    /// Lets the bus reorder the device's writes, which some hosts need for full speed. The data is
    /// then complete only once a completion says so, and you cannot poll its last byte instead. A
    /// device or kernel without this feature keeps the writes in order.
    pub fn relaxed_ordering(self, relaxed_ordering: bool) -> Self {
        Self { relaxed_ordering, ..self }
    }
}

/// The size of the pages of new memory. Larger ones spare the device's translation cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PageSize {
    /// The system's usual size.
    #[default]
    Normal,
    /// 2 MiB.
    #[doc(alias = "MAP_HUGETLB")]
    Huge2M,
    /// 1 GiB.
    Huge1G,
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
    /// Faulted in on demand, under one local key for the whole address space. Needs
    /// [`OdpCaps::SUPPORT_IMPLICIT`](crate::OdpCaps).
    Implicit,
}

/// An address in a peer's memory, and the key that grants access to it. The peer checks the bounds
/// and the access rights.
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
