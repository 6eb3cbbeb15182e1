#![doc = include_str!("../README.md")]

mod address;
mod agent;
mod error;
mod id;
mod issm;
mod message;
mod number;
mod port;
mod select;
mod sys;
mod sysfs;

pub use address::{Address, Grh};
pub use agent::{AgentId, Registration, Rmpp};
pub use error::{Error, Operation};
pub use id::{Gid, Guid, Lid};
pub use issm::IsSm;
pub use message::Message;
pub use number::{ParseError, parse_number};
pub use port::Port;
pub use select::Selection;
pub use sysfs::{
    Capabilities, Device, DevicePort, LinkLayer, NodeType, PciFunction, PciLink, PhysicalState,
    PortState, Rate, Sysfs,
};
