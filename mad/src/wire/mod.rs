//! The first layer: what the bytes of a MAD mean. It knows nothing of I/O or time.

pub(crate) mod class_port_info;
pub mod field;
pub mod header;
pub mod link;
pub(crate) mod pma;
pub(crate) mod route;
pub(crate) mod sa;
pub(crate) mod smp;
pub(crate) mod vendor;
