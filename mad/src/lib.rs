#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]
// Some helpers in the lower layers are used only by `analysis`. The default build still warns of
// code that is really unused.
#![cfg_attr(not(feature = "analysis"), allow(dead_code))]

// The layers, in order. Each uses only those before it.
mod wire;

mod requests;

mod subnet;

#[cfg(feature = "analysis")]
mod analysis;

// One module for each class, which gathers its parts from the layers.
pub mod pma;
pub mod sa;
pub mod smp;
pub mod vendor;

pub use ib_umad::{Address, Gid, Guid, Lid};

#[cfg(feature = "import")]
pub use self::analysis::import;
#[cfg(feature = "analysis")]
pub use self::analysis::{health, reach, shape, traffic};
pub use self::requests::client::{Client, LocalPort, SendError, Transport, UmadTransport};
pub use self::requests::control::{Control, Progress};
pub use self::requests::engine::{self, Config};
pub use self::requests::error::{Cause, Error, Failure};
#[cfg(feature = "fake")]
pub use self::requests::fake;
pub use self::requests::keys;
pub use self::requests::reply::Reply;
pub use self::requests::request::Request;
pub use self::requests::serve;
#[cfg(feature = "tokio")]
pub use self::requests::tokio;
pub use self::subnet::{fabric, names, partitions, phy, routing, snapshot, watch};
pub use self::wire::class_port_info::ClassPortInfo;
pub use self::wire::field::{self, Attribute, Layout, TooShort};
pub use self::wire::header::{self, Class, Method, Status};
pub use self::wire::payload::WrongType;
pub use self::wire::route::{
    Destination, DirectedPath, ParseDestinationError, ParsePathError, Route, parse_unicast_lid,
};
#[doc(hidden)]
pub use self::wire::text;
pub use self::wire::{congestion, link, notice};
