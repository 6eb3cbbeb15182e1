//! Performance management: the counters of one port or of a whole fabric (IBA 16.1).
//!
//! Each attribute is a [`PortAttribute`], and [`Client::pma_get`](crate::Client::pma_get) reads it.
//! [`Counters`] combines PortCounters and PortCountersExtended, and looks up each [`Counter`] by
//! name. A counter does not wrap: it stays at its maximum until a [`Reset`] clears it. A [`Sweep`]
//! reads the counters of a whole fabric.

pub use crate::requests::pma::*;
pub use crate::subnet::sweep::{
    PortReading, Readings, Scope, Sweep, SweepError, SweepFailure, SweepOptions, SweepTag,
};
pub use crate::wire::pma::*;
