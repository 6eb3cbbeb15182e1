//! Performance management: the counters of one port or of a whole fabric (IBA 16.1).
//!
//! Each attribute is a [`PortAttribute`], which [`Client::pma_get`](crate::Client::pma_get)
//! reads. [`Counters`] joins the two main ones, and gives each [`Counter`] by name. Counters stop
//! at their ceilings instead of wrapping, until a [`Reset`]. A [`Sweep`] reads those of a whole
//! fabric.

mod capabilities;
mod client;
mod congestion;
mod counter;
mod details;
mod flow_control;
mod port_counters;
mod reading;
mod reset;
mod samples;
mod select;
mod service_levels;
mod speeds;
mod sweep;
mod thresholds;
mod traffic;

pub use self::capabilities::Capabilities;
pub use self::congestion::{
    PortRcvConCtrl, PortSlRcvBecn, PortSlRcvFecn, PortVlXmitTimeCong, PortXmitConCtrl,
    SwPortVlCongestion,
};
pub use self::counter::{Counter, Kind};
pub use self::details::{PortRcvErrorDetails, PortXmitDiscardDetails};
pub use self::flow_control::{
    PortFlowCtlCounters, PortVlXmitFlowCtlUpdateErrors, PortVlXmitWaitCounters,
};
pub use self::port_counters::{PortCounters, PortCountersExtended};
pub use self::reading::{Counters, Reading};
pub use self::reset::{Reset, ResetError, Resets};
pub use self::samples::PortSamplesControl;
pub use self::select::{ALL_PORTS, PortAttribute};
pub use self::service_levels::ServiceLevels;
pub use self::speeds::{PortExtendedSpeedsCounters, PortExtendedSpeedsCountersRsFec};
pub use self::sweep::{
    PortReading, Readings, Scope, Sweep, SweepError, SweepFailure, SweepOptions, SweepTag,
};
pub use self::thresholds::Thresholds;
pub use self::traffic::{
    PortOpRcvCounters, PortRcvDataSl, PortVlOpData, PortVlOpPackets, PortXmitDataSl,
};
