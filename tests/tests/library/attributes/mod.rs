//! The layouts of attributes, checked against libibmad, OpenSM's headers and NVIDIA's tables.

mod any_bytes;
mod headers;
mod libibmad;
mod pma;
mod registers;
mod user_defined;
