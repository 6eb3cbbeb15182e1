//! Attributes and SA records against libibmad, OpenSM's headers and the C tools, on any bytes.

mod any_bytes;
mod headers;
mod libibmad;
mod printed;
