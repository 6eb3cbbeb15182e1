//! The physical layer of a whole fabric: bit errors, cables, firmware, PCIe links and sensors.
//!
//! The data comes from [NVIDIA's registers](crate::vendor::register). This module **has not been
//! tested against real firmware**. A [`Sweep`] sends only Gets, only to NVIDIA devices, and only
//! one request at a time to each device. A snapshot includes the [`PhyReadings`] if [asked
//! to](crate::snapshot::Options::phy).
//!
//! ```no_run
//! use ib_mad::phy::{Detail, Sweep};
//! use ib_mad::vendor::register::ErrorStage;
//!
//! let mut client = ib_mad::Client::open(None, None)?;
//! let fabric = client.discover()?;
//! let readings = client.run(Sweep::new(&fabric, Detail::Brief))?;
//! for port in fabric.ports() {
//!     if let Some((rate, _)) = readings.bit_errors(port.id(), ErrorStage::Effective) {
//!         println!("{port}: {rate}");
//!     }
//! }
//! # Ok::<(), ib_mad::Error>(())
//! ```

mod agent;
mod lanes;
mod planes;
mod question;
mod readings;
mod sweep;

pub use self::lanes::module_neighbours;
pub use self::planes::plane;
pub use self::readings::{Fan, NodeReading, PhyReadings, PortReading, Version};
pub use self::sweep::{Detail, Sweep, SweepTag};
