//! Attributes and SA records against libibmad, OpenSM's headers and the C tools, on any bytes.

mod agent;
mod any_bytes;
mod congestion;
mod headers;
mod libibmad;
mod pma;
mod printed;
mod registers;
mod vendstat;
