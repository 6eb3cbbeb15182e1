//! The first layer: what the bytes of a MAD mean. It knows nothing of I/O or time.

mod class;
pub(crate) mod class_port_info;
pub mod congestion;
pub mod field;
pub mod header;
mod keys;
pub mod link;
pub mod notice;
pub(crate) mod payload;
pub(crate) mod pma;
pub(crate) mod route;
pub(crate) mod sa;
pub(crate) mod smp;
pub(crate) mod vendor;
