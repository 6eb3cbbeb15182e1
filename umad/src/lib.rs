#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod address;
mod agent;
mod backend;
mod device;
mod device_port;
mod error;
mod host;
mod id;
mod message;
mod number;
#[cfg_attr(not(windows), path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;
mod port;
mod select;
mod values;

pub use address::{Address, Grh};
pub use agent::{AgentId, Registration, Rmpp};
pub use device::Device;
pub use device_port::DevicePort;
pub use error::{Error, Operation};
pub use host::Host;
pub use id::{Gid, Guid, Lid};
pub use message::Message;
pub use number::{ParseError, parse_number};
#[cfg(not(windows))]
pub use os::{IsSm, PciFunction, PciLink, Sysfs};
pub use port::Port;
pub use select::Selection;
pub use values::{Capabilities, LinkLayer, NodeType, PhysicalState, PortState, Rate};
