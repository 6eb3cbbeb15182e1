//! The crate's errors.

use std::path::PathBuf;
use std::{fmt, io};

/// An error from the host's devices or drivers. It prints as one line, with the file, the errno and
/// the likely cause.
///
/// The crate prints nothing itself, so it has no debug level.
#[doc(alias = "umad_debug")]
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Linux refused a call on a sysfs file or a device node.
    #[error("cannot {operation} {}: {}{}", path.display(), io::Error::from_raw_os_error(*errno), operation.hint(*errno))]
    #[non_exhaustive]
    Os {
        /// What was tried.
        operation: Operation,
        /// The file or device node.
        path: PathBuf,
        /// The kernel's reason.
        errno: i32,
    },
    /// A sysfs file does not hold what it should.
    #[error("cannot understand {}: it holds {text:?}", path.display())]
    #[non_exhaustive]
    Malformed {
        /// The file.
        path: PathBuf,
        /// What it holds.
        text: String,
    },
    /// On Windows, `libibumad.dll` is missing or is not the library that this crate knows.
    #[error(
        "cannot load libibumad.dll: {0}; to reach an adapter on Windows, install OFED for Windows, \
         and put that library beside this program, in System32 or in a folder of PATH"
    )]
    NoLibrary(String),
    /// On Windows, a function of `libibumad.dll` failed.
    #[error("cannot {operation} {subject}: {function} of libibumad.dll {reason}")]
    #[non_exhaustive]
    Library {
        /// What was tried.
        operation: Operation,
        /// The device or the port, like `ibv_device0 port 1`.
        subject: String,
        /// The function, such as `umad_send`.
        function: &'static str,
        /// What it did, like `failed with EINVAL`.
        reason: String,
    },
    /// This operating system does not report the value that is named.
    #[error("this operating system does not report {0}")]
    NotReported(&'static str),
    /// The host has no RDMA device.
    #[error("no InfiniBand device found; is the adapter's driver (such as mlx5_ib) loaded?")]
    NoDevices,
    /// No device has this name.
    #[error("no device is named {0:?}; `ibstat -l` lists the devices")]
    NoSuchDevice(String),
    /// No port has this number.
    #[error("{} port {port}", device.as_ref().map_or("no device has a".into(), |name| format!("{name} has no")))]
    #[non_exhaustive]
    NoSuchPort {
        /// The device, if one was named.
        device: Option<String>,
        /// The port asked for.
        port: u8,
    },
    /// There is no InfiniBand port to choose by default.
    #[error("no InfiniBand port found{}", ethernet_note(ethernet))]
    #[non_exhaustive]
    NoInfiniBandPort {
        /// The Ethernet ports that were passed over, like `mlx5_0 port 1`.
        ethernet: Vec<String>,
    },
    /// The kernel lists no `umad` or `issm` node for the port.
    #[error(
        "{device} port {port} has no {kind} node; is the ib_umad module loaded (modprobe ib_umad)?"
    )]
    #[non_exhaustive]
    NoNode {
        /// `umad` or `issm`.
        kind: &'static str,
        /// The device.
        device: String,
        /// The port.
        port: u8,
    },
    /// The kernel's umad interface is not version 5, the only one that this crate speaks.
    #[error("the kernel's umad ABI is version {0}; only version 5 is supported")]
    Abi(u32),
    /// An argument is out of the range that the kernel or driver accepts. Nothing was sent.
    #[error("{0}")]
    Invalid(&'static str),
}

fn ethernet_note(ethernet: &[String]) -> String {
    match ethernet {
        [] => String::new(),
        [port] => format!(": there are only Ethernet ports ({port})"),
        [port, rest @ ..] => {
            format!(": there are only Ethernet ports ({port} and {} more)", rest.len())
        }
    }
}

impl Error {
    /// The errno, if Linux gave one.
    pub fn errno(&self) -> Option<i32> {
        match self {
            Self::Os { errno, .. } => Some(*errno),
            _ => None,
        }
    }

    /// Whether the device is gone, so that every later call on its ports will fail too.
    pub fn is_removed(&self) -> bool {
        match self {
            Self::Os { operation, errno, .. } => operation.means_removed(*errno),
            // The library does not say why a receive failed. The port receives nothing more after
            // that, so treat the device as removed.
            Self::Library { operation, .. } => *operation == Operation::Receive,
            _ => false,
        }
    }

    /// Whether a value or a device node does not exist, because the driver or the operating system
    /// lacks it.
    pub fn is_not_found(&self) -> bool {
        self.errno() == Some(libc::ENOENT) || matches!(self, Self::NotReported(_))
    }
}

/// What was tried when an [`Error::Os`] or an [`Error::Library`] happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// Reading a value of a device or a port.
    Read,
    /// Opening a port for MADs.
    Open,
    /// Opening an `issm` node.
    ClaimSm,
    /// Registering an agent.
    Register,
    /// Unregistering an agent.
    Unregister,
    /// Sending a MAD.
    Send,
    /// Waiting for a MAD, or reading it.
    Receive,
}

impl Operation {
    fn means_removed(self, errno: i32) -> bool {
        matches!(
            (self, errno),
            (_, libc::ENODEV)
                | (Self::Open | Self::ClaimSm, libc::ENXIO)
                | (Self::Register, libc::EPIPE)
                | (Self::Send | Self::Receive, libc::EIO)
        )
    }

    fn hint(self, errno: i32) -> &'static str {
        match (self, errno) {
            _ if self.means_removed(errno) => "; the device was removed",
            (Self::Open | Self::ClaimSm, libc::EACCES) => {
                "; run as root, or get permission to read and write the node"
            }
            (Self::Open | Self::ClaimSm, libc::EPERM) => {
                "; this container or network namespace may not use the device"
            }
            (Self::Open | Self::ClaimSm, libc::ENOENT) => {
                "; sysfs lists the port but its node is missing: in a container, pass in /dev/infiniband"
            }
            (Self::ClaimSm, libc::EAGAIN) => "; another subnet manager runs on this port",
            (Self::Register, libc::EPROTONOSUPPORT) => {
                "; the port lacks this class's queue pair, as Ethernet ports and virtual functions lack QP0"
            }
            (Self::Register, libc::ENOMEM) => "; a descriptor holds at most 32 agents",
            (Self::Register, libc::EINVAL) => {
                "; another agent may have claimed a method, or the class needs an OUI or has no RMPP"
            }
            (Self::Unregister, libc::EINVAL) => "; the agent is not registered",
            (Self::Send, libc::EINVAL) => {
                "; the port may need a GRH, a directed route may not start at this port, or the TID is in flight"
            }
            (Self::Send, libc::ETIMEDOUT) => "; the destination GID did not resolve",
            _ => "",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Open | Self::ClaimSm => "open",
            Self::Register => "register an agent on",
            Self::Unregister => "unregister an agent on",
            Self::Send => "send on",
            Self::Receive => "receive on",
        })
    }
}
