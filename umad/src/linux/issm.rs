//! The claim to be a port's subnet manager.

use std::ffi::c_int;

use super::sys::Fd;
use crate::{DevicePort, Error, Operation};

/// Keeps the IsSM bit set in a port's capability mask until it is dropped or the process ends.
///
/// It exists only on Linux. The Windows driver sets the bit for as long as an agent claims methods
/// of the directed-route class.
#[doc(alias = "umad_get_issm_path")]
#[derive(Debug)]
#[must_use = "dropping the guard clears IsSM"]
pub struct IsSm {
    _node: Fd,
}

impl IsSm {
    /// Sets IsSM, or fails with `EAGAIN` if another subnet manager holds the port.
    pub fn claim(port: &DevicePort) -> Result<Self, Error> {
        Self::open(port, libc::O_NONBLOCK)
    }

    /// Sets IsSM, waiting for any other subnet manager to let go of the port.
    pub fn claim_when_free(port: &DevicePort) -> Result<Self, Error> {
        Self::open(port, 0)
    }

    fn open(port: &DevicePort, flags: c_int) -> Result<Self, Error> {
        let path = port.issm_node()?;
        let node = Fd::open(&path, libc::O_RDWR | flags)
            .map_err(|error| Error::os(Operation::ClaimSm, &path, &error))?;
        Ok(Self { _node: node })
    }
}
