//! The Linux back end: sysfs describes the devices, and a `umad` node carries a port's MADs.

mod file;
mod issm;
mod node;
mod pci;
mod sys;
mod sysfs;
mod values;

use std::io;
use std::path::Path;

pub use issm::IsSm;
pub(crate) use node::Node as Channel;
pub use pci::{PciFunction, PciLink};
pub use sysfs::Sysfs;
pub(crate) use sysfs::Sysfs as Devices;

use crate::{Error, Operation};

impl Error {
    fn os(operation: Operation, path: &Path, error: &io::Error) -> Self {
        Self::Os {
            operation,
            path: path.into(),
            errno: error.raw_os_error().unwrap_or(libc::EINVAL),
        }
    }
}
