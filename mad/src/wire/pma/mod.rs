//! The attributes of performance management (IBA 16.1).

mod capabilities;
mod congestion;
mod counter;
mod details;
mod flow_control;
mod port_counters;
mod reading;
mod samples;
mod speeds;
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
pub use self::reading::{Counters, Movement, Reading};
pub use self::samples::PortSamplesControl;
pub use self::speeds::{PortExtendedSpeedsCounters, PortExtendedSpeedsCountersRsFec};
pub use self::thresholds::Thresholds;
pub use self::traffic::{
    PortOpRcvCounters, PortRcvDataSl, PortVlOpData, PortVlOpPackets, PortXmitDataSl,
};
