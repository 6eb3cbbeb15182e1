#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod class_port_info;
mod client;
pub mod engine;
mod error;
pub mod fabric;
pub mod field;
pub mod header;
pub mod health;
pub mod link;
pub mod pma;
mod reply;
mod request;
mod route;
pub mod routing;
pub mod sa;
pub mod smp;
pub mod snapshot;
#[cfg(feature = "tokio")]
pub mod tokio;
pub mod vendor;

pub use ib_umad::{Address, Gid, Guid, Lid};

pub use self::class_port_info::ClassPortInfo;
pub use self::client::{Client, LocalPort, SendError, Transport, UmadTransport};
pub use self::engine::Config;
pub use self::error::{Cause, Error, Failure, TooShort};
pub use self::field::{Attribute, Layout};
pub use self::header::{Class, Method, Status};
pub use self::reply::Reply;
pub use self::request::Request;
pub use self::route::{Destination, DirectedPath, ParsePathError, Route};
