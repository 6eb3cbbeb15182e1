//! What differs between Linux and Windows in signals, terminals, and who owns a file. All else that
//! differs is in `ib-umad`.

#[cfg(not(windows))]
mod linux;
#[cfg(windows)]
mod windows;

#[cfg(not(windows))]
pub(crate) use self::linux::*;
#[cfg(windows)]
pub(crate) use self::windows::*;
