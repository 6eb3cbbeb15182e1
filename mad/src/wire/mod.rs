//! The first layer: the layouts of MADs. It uses neither I/O nor time.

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
pub mod text;
pub(crate) mod vendor;
