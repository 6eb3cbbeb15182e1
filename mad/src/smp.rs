//! Subnet management: its attributes (IBA 14.2.5), and safe [changes](change) to a port.

pub use crate::requests::port_status::PortStatus;
pub use crate::subnet::change;
pub use crate::wire::smp::*;
