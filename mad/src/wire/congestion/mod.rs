//! The attributes of congestion control (IBA annex A10). Read and write them with
//! [`Request::get`](crate::Request::get) and [`Request::set`](crate::Request::set), and send the CC_Key with
//! [`Request::with_key`](crate::Request::with_key).
//!
//! ```no_run
//! use ib_mad::congestion::SwitchCongestionSetting;
//! use ib_mad::{Client, Lid};
//!
//! let setting: SwitchCongestionSetting = Client::open(None, None)?.get(Lid(10), 0)?;
//! println!("threshold {}", setting.threshold());
//! # Ok::<(), ib_mad::Error>(())
//! ```

#![doc(alias = "cc_query_status_via", alias = "cc_config_status_via")]

mod info;
mod log;
mod settings;

pub use self::info::{CongestionInfo, CongestionKeyInfo, Timestamp};
pub use self::log::{
    CaCongestionLog, CaLogEvent, CongestionLog, SwitchCongestionLog, SwitchLogEvent,
};
pub use self::settings::{
    CaCongestionEntry, CaCongestionSetting, CongestionControlEntry, CongestionControlTable,
    SwitchCongestionSetting, SwitchPortCongestionElement, SwitchPortCongestionSetting,
};
