//! InfiniBand devices, ports and the umad interface.
