//! Performance management: the counters of one port or of a whole fabric (IBA 16.1).
//!
//! Each attribute is a [`PortAttribute`], which [`Client::pma_get`](crate::Client::pma_get)
//! reads. [`Counters`] joins the two main ones, and gives each [`Counter`] by name. Counters stop
//! at their ceilings instead of wrapping, until a [`Reset`]. A [`Sweep`] reads those of a whole
//! fabric.

pub use crate::requests::pma::*;
pub use crate::subnet::sweep::{
    PortReading, Readings, Scope, Sweep, SweepError, SweepFailure, SweepOptions, SweepTag,
};
pub use crate::wire::pma::*;
