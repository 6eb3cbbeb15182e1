//! The physical layer of a whole fabric: bit errors, cables, firmware, PCIe links and sensors.
//!
//! It comes from [NVIDIA's registers](crate::vendor::register), and **has not met real firmware**.
//! A [`Sweep`] sends only Gets, only to NVIDIA's devices, and to each one at a time. A snapshot
//! holds its [`Readings`] if [asked to](crate::snapshot::Options::phy).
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
pub use self::readings::{Fan, NodeReading, PortReading, Readings, Version};
pub use self::sweep::{Detail, Sweep, SweepTag};
