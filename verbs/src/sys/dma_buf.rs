//! Memory of another device, such as a GPU.

use std::ops::Range;
use std::os::fd::AsFd;
use std::sync::Arc;

use super::region::Region;
use super::shared::span;
use crate::*;

/// A registered dma-buf: memory that requests and peers can use, and the processor cannot.
///
/// It has no bytes to borrow or copy:
/// ```compile_fail,E0599
/// fn peek(memory: &ib_verbs::DmaBuf) {
///     memory.read(0, &mut [0; 8]);
/// }
/// ```
/// Making the GPU's own work wait for a completion, and the reverse, is up to you. Peers lose
/// access once this and its spans are all dropped.
///
/// mlx5 copies a message or read of up to 64 bytes into place with the processor, which here ends
/// the process with `SIGSEGV`. Set `MLX5_SCATTER_TO_CQE=0` if such can arrive in a span.
///
/// This has run only against a stand-in for the provider, and on no GPU.
#[doc(alias = "ibv_mr", alias = "GPUDirect")]
#[derive(Debug)]
pub struct DmaBuf(Arc<Region>);

impl ProtectionDomain {
    /// Registers `len` bytes at `offset` of a dma-buf. The kernel takes its own reference, so the
    /// descriptor may be closed afterwards.
    ///
    /// # Errors
    /// `EOPNOTSUPP` or `EPROTONOSUPPORT` if the provider or the kernel cannot do this.
    #[doc(alias = "ibv_reg_dmabuf_mr")]
    pub fn register_dma_buf(
        &self,
        descriptor: impl AsFd,
        offset: u64,
        len: usize,
        access: Access,
    ) -> Result<DmaBuf> {
        Ok(DmaBuf(Arc::new(Region::dma_buf(self, descriptor.as_fd(), offset, len, access)?)))
    }
}

impl DmaBuf {
    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.0.len
    }

    /// What a peer needs to reach all of it.
    pub fn remote_region(&self) -> RemoteRegion {
        self.0.remote()
    }

    /// As [`SharedMemory::span`].
    pub fn span(&self, range: Range<usize>) -> Result<SgList> {
        span(&self.0, range)
    }

    /// The C object; see [`ffi`]. Its addresses start at that of
    /// [`remote_region`](Self::remote_region).
    pub fn as_raw(&self) -> *mut ffi::ibv_mr {
        self.0.raw.ptr()
    }
}
