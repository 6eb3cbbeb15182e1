//! Memory that the caller handed over, and that is used as buffers.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, ptr, slice};

use super::node::{MAX_LEN, Node, Role};
use super::region::{EMPTY_BUFFER, Region};
use crate::error::{at_most, check_range};
use crate::*;

/// One registration of your own memory, such as a `Vec<u8>`, a `BytesMut` or a mapping.
///
/// Any range of it can be taken out as a [`Buffer`], by any thread, to be filled and posted on its
/// own. Dropping the buffer returns the range. No peer can address the memory, unless it is
/// from [`register_readable`](MemoryBuilder::register_readable).
///
/// ```no_run
/// # fn main() -> ib_verbs::Result<()> {
/// # let pd = ib_verbs::Context::open("mlx5_0")?.create_pd()?;
/// let memory = pd.register(vec![0; 1 << 20])?;
/// std::thread::scope(|scope| {
///     for mut quarter in memory.split(1 << 18)? {
///         scope.spawn(move || quarter.fill(7));
///     }
///     ib_verbs::Result::<()>::Ok(())
/// })?;
/// let bytes: Vec<u8> = memory.into_inner()?;
/// # Ok(()) }
/// ```
/// If this is dropped first, the memory is dropped with the last buffer.
#[doc(alias = "ibv_mr", alias = "ibv_dereg_mr")]
pub struct Registered<M> {
    region: Arc<Region>,
    is_readable: bool,
    memory: PhantomData<fn() -> M>,
}

impl ProtectionDomain {
    /// Takes `memory` over, and registers the bytes that its `as_mut` gives: of a `Vec`, those up
    /// to its length. Nothing is copied.
    #[doc(alias = "ibv_reg_mr")]
    pub fn register<M>(&self, memory: M) -> Result<Registered<M>, Refused<M>>
    where
        M: AsMut<[u8]> + Send + 'static,
    {
        self.memory().register(memory)
    }
}

impl MemoryBuilder<'_> {
    /// As [`ProtectionDomain::register`].
    pub fn register<M>(&self, memory: M) -> Result<Registered<M>, Refused<M>>
    where
        M: AsMut<[u8]> + Send + 'static,
    {
        let region = Arc::new(Region::own(self, memory, Access::empty())?);
        Ok(Registered { region, is_readable: false, memory: PhantomData })
    }

    /// As [`register`](Self::register), but peers may also read all of the memory at any time.
    ///
    /// Since they cannot change it, its buffers are still plain slices, which threads can fill in
    /// place. A peer that reads a buffer while it is being filled gets unspecified bytes.
    pub fn register_readable<M>(&self, memory: M) -> Result<Registered<M>, Refused<M>>
    where
        M: AsMut<[u8]> + Send + 'static,
    {
        let region = Arc::new(Region::own(self, memory, Access::REMOTE_READ)?);
        Ok(Registered { region, is_readable: true, memory: PhantomData })
    }
}

impl<M: 'static> Registered<M> {
    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.region.len
    }

    /// Lends `range` out as a buffer. This allocates, whereas [`Buffer::set_range`] does not.
    ///
    /// # Errors
    /// The range must not be empty, must be shorter than 2 GiB, and must not overlap a buffer that
    /// is still lent out.
    pub fn buffer(&self, range: Range<usize>) -> Result<Buffer> {
        self.lend(range, Role::Buffer)
    }

    fn lend(&self, range: Range<usize>, role: Role) -> Result<Buffer> {
        check_range(&range, self.size())?;
        at_most("the length of a buffer", range.len(), MAX_LEN)?;
        self.region.lend(&range)?;
        // SAFETY: the node is new, and the loan guarantees that no other node covers its bytes.
        Ok(unsafe { Buffer::from_node(Node::new(&self.region, range.start, range.len(), role)) })
    }

    /// Lends all the memory out, in order, as buffers of `len` bytes. The last may be shorter.
    pub fn split(&self, len: usize) -> Result<Vec<Buffer>> {
        if len == 0 {
            return Err(EMPTY_BUFFER);
        }
        let starts = (0..self.size()).step_by(len);
        let range = |start: usize| start..start.saturating_add(len).min(self.size());
        starts.map(|start| self.lend(range(start), Role::Pooled)).collect()
    }

    /// What a peer that is connected to `pd` needs to read the memory.
    ///
    /// # Errors
    /// The memory must be from [`register_readable`](MemoryBuilder::register_readable), and be
    /// registered in `pd`.
    pub fn remote_region_on(&self, pd: &ProtectionDomain) -> Result<RemoteRegion> {
        if !self.is_readable {
            return Err(Error::Invalid(
                "peers cannot read this memory; register it with register_readable",
            ));
        }
        Ok(self.region.remote(self.region.on(pd)?))
    }

    /// All the bytes, which stay registered. Returns `None` while any buffer is lent out.
    pub fn get_mut(&mut self) -> Option<&mut [u8]> {
        let region = Arc::get_mut(&mut self.region)?;
        let start = ptr::with_exposed_provenance_mut(region.base as usize);
        // SAFETY: every buffer holds the region, so there is none, and no peer can write.
        Some(unsafe { slice::from_raw_parts_mut(start, region.len) })
    }

    /// Deregisters the memory, and gives it back. Refused while a buffer of it exists, posted or
    /// not.
    pub fn into_inner(mut self) -> Result<M, Refused<Self>> {
        Region::give_back(&mut self.region).map_err(|error| Refused { error, value: self })
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_mr {
        self.region.first().raw.ptr()
    }
}

impl<M> fmt::Debug for Registered<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registered").field("size", &self.region.len).finish()
    }
}
