//! The Windows back end: `libibumad.dll` of OFED for Windows, which is loaded when it is first
//! needed. What is said here of that library comes from its `umad.h` and `umad.cpp`, and from the
//! source of the WinMad and WinVerbs drivers below it.

mod channel;
mod devices;
mod inbox;
mod sys;

use std::fmt::Display;

pub(crate) use channel::OpenPort as Channel;
pub(crate) use devices::Library as Devices;

use crate::{Error, Operation};

impl sys::Failure {
    /// `subject` is the device or the port.
    fn at(self, operation: Operation, subject: impl Display) -> Error {
        let Self { function, reason } = self;
        Error::Library { operation, subject: subject.to_string(), function, reason }
    }
}
