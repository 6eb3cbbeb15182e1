//! Memory of another device, such as a GPU.

use std::os::fd::AsFd;
use std::ptr;
use std::sync::Arc;

use super::backing::TOO_LARGE;
use super::region::{Kind, Region};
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
/// This has run only against a stand-in for the provider, and on no GPU.
#[doc(alias = "ibv_mr", alias = "GPUDirect")]
#[derive(Debug)]
pub struct DmaBuf {
    region: Arc<Region>,
}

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
        self.memory().register_dma_buf(descriptor, offset, len, access)
    }

    /// Registers the `len` bytes of GPU memory at `address`, as `cudaMalloc` gave it. The kernel
    /// needs a peer memory module for this, such as `nvidia-peermem`.
    ///
    /// `owner` is any value that keeps the memory allocated, such as your tensor or an `Arc` of it.
    /// It is dropped when the result and all its spans are gone and the memory is deregistered.
    ///
    /// # Safety
    /// The memory must stay allocated for as long as `owner` is not dropped. Local requests, and
    /// peers as far as `access` allows, can read or change it at any time until then. So if the
    /// processor can reach it too, as with managed memory, no Rust reference may rule that out.
    #[doc(alias = "ibv_reg_mr")]
    pub unsafe fn register_gpu<O: Send + 'static>(
        &self,
        owner: O,
        address: u64,
        len: usize,
        access: Access,
    ) -> Result<GpuMemory, Refused<O>> {
        // SAFETY: the caller meets the requirements of `MemoryBuilder::register_gpu`, which are the
        // same.
        unsafe { self.memory().register_gpu(owner, address, len, access) }
    }
}

impl MemoryBuilder<'_> {
    /// As [`ProtectionDomain::register_dma_buf`].
    pub fn register_dma_buf(
        &self,
        descriptor: impl AsFd,
        offset: u64,
        len: usize,
        access: Access,
    ) -> Result<DmaBuf> {
        let region = Region::dma_buf(self, descriptor.as_fd(), (offset, len), None, access)?;
        Ok(DmaBuf { region: Arc::new(region) })
    }

    /// As [`register_dma_buf`](Self::register_dma_buf), with `iova` as the address that peers use
    /// for the first byte. Most transfer engines choose the memory's address on the GPU, and some
    /// choose zero.
    ///
    /// # Errors
    /// `iova` and `offset` must have the same offset within a page.
    pub fn register_dma_buf_at(
        &self,
        descriptor: impl AsFd,
        offset: u64,
        len: usize,
        iova: u64,
        access: Access,
    ) -> Result<DmaBuf> {
        let region = Region::dma_buf(self, descriptor.as_fd(), (offset, len), Some(iova), access)?;
        Ok(DmaBuf { region: Arc::new(region) })
    }

    /// As [`ProtectionDomain::register_gpu`].
    ///
    /// # Safety
    /// As [`ProtectionDomain::register_gpu`].
    pub unsafe fn register_gpu<O: Send + 'static>(
        &self,
        owner: O,
        address: u64,
        len: usize,
        access: Access,
    ) -> Result<GpuMemory, Refused<O>> {
        let Some(start) =
            usize::try_from(address).ok().filter(|start| start.checked_add(len).is_some())
        else {
            return Err(Refused { error: TOO_LARGE, value: owner });
        };
        let bytes = ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(start), len);
        // SAFETY: the caller guarantees that the memory stays allocated while `owner` lives, and
        // that no Rust reference forbids the device's access to it.
        let region = unsafe { Region::with_owner(self, owner, |_| bytes, Kind::Gpu, access) }?;
        Ok(GpuMemory { region: Arc::new(region) })
    }
}

impl DmaBuf {
    span_methods!();
}

/// GPU memory that was registered by its address, from [`ProtectionDomain::register_gpu`].
///
/// It is used as a [`DmaBuf`] is, with no further `unsafe`, and has no bytes to borrow or copy.
///
/// This has run with host memory in the place of a GPU's, and on no GPU.
#[doc(alias = "ibv_mr", alias = "GPUDirect", alias = "peermem")]
#[derive(Debug)]
pub struct GpuMemory {
    region: Arc<Region>,
}

impl GpuMemory {
    span_methods!();

    /// Deregisters the memory, and gives back its owner. Refused while a span of it exists, posted
    /// or not.
    pub fn into_inner<O: 'static>(mut self) -> Result<O, Refused<Self>> {
        Region::give_back(&mut self.region).map_err(|error| Refused { error, value: self })
    }
}
