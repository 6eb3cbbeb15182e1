//! The second layer: sending and answering requests. It does not depend on the fabric graph.

mod calendar;
mod checked;
pub(crate) mod client;
pub(crate) mod control;
pub mod engine;
pub(crate) mod error;
#[cfg(feature = "fake")]
pub mod fake;
pub mod keys;
pub mod ping;
pub(crate) mod pma;
pub(crate) mod port_status;
mod register;
pub(crate) mod reply;
pub(crate) mod request;
mod sa;
pub mod serve;
pub(crate) mod session;
#[cfg(feature = "tokio")]
pub mod tokio;
