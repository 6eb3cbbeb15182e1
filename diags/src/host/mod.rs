//! The local devices and ports, as the host tools show them.
