//! The calls into libmlx5.
//!
//! By default, mlx5 has the adapter put an incoming message of up to 64 bytes into the completion,
//! and the poll copies it to the request's address with the processor. If that is an address of a
//! GPU, of a dma-buf or of device memory, the copy crashes the process or overwrites other memory.
//! A pair cannot know what will be posted on it, so every pair is made without that feature.

use libc::c_int;

use super::device::Provider;
use super::ffi;
use crate::{Context, Device, Error, Result};

/// `mlx5dv_qp_init_attr`. The provider reads only the fields that the mask names.
#[repr(C)]
struct QpInitAttr {
    comp_mask: u64,
    create_flags: u32,
    rest: [u32; 13],
}

// rdma-mummy-sys loads these when the program starts, and answers `EOPNOTSUPP` if it cannot.
#[cfg_attr(not(feature = "mummy"), link(name = "mlx5"))]
unsafe extern "C" {
    fn mlx5dv_query_device(context: *mut ffi::ibv_context, attr: *mut [u64; 64]) -> c_int;
    fn mlx5dv_create_qp(
        context: *mut ffi::ibv_context,
        attr: *mut ffi::ibv_qp_init_attr_ex,
        mlx5_attr: *mut QpInitAttr,
    ) -> *mut ffi::ibv_qp;
}

pub(super) fn is_mlx5(context: &Context) -> bool {
    // SAFETY: the context is open, and the call refuses that of another provider. With a mask of
    // zero it fills in only the first three words.
    unsafe { mlx5dv_query_device(context.as_raw(), &mut [0; 64]) != libc::EOPNOTSUPP }
}

/// Whether the kernel's driver of the device is mlx5.
pub(super) fn is_driver_of(device: &Device) -> bool {
    let driver = std::fs::read_link(device.sysfs_path().join("device/driver")).unwrap_or_default();
    driver.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"mlx5"))
}

/// Refuses memory that the processor cannot reach, if mlx5's copying of short messages cannot be
/// turned off.
pub(super) fn check_copy_is_off(context: &Context) -> Result<()> {
    match context.provider()? {
        Provider::Mlx5WithoutLibrary => Err(Error::Invalid(
            "libmlx5.so.1 could not be loaded, and without it a short message into this memory would \
             crash the process; add its folder to LD_LIBRARY_PATH",
        )),
        _ => Ok(()),
    }
}

/// Makes a queue pair whose incoming bytes are always put in place by the adapter.
///
/// # Safety
/// As `ibv_create_qp_ex`.
pub(super) unsafe fn create_qp(
    context: *mut ffi::ibv_context,
    attr: &mut ffi::ibv_qp_init_attr_ex,
) -> *mut ffi::ibv_qp {
    const WITH_CREATE_FLAGS: u64 = 1 << 0;
    const DISABLE_SCATTER_TO_CQE: u32 = 1 << 3;
    let mut mlx5_attr = QpInitAttr {
        comp_mask: WITH_CREATE_FLAGS,
        create_flags: DISABLE_SCATTER_TO_CQE,
        rest: [0; 13],
    };
    // SAFETY: the caller meets the requirements of `ibv_create_qp_ex`, which this call shares, and
    // `mlx5_attr` outlives the call.
    unsafe { mlx5dv_create_qp(context, attr, &mut mlx5_attr) }
}
