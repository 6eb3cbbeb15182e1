//! The test harness: simulated fabrics and hosts, and ways to run programs on them.
//! `docs/testing.md` says how the tests are filed and how to run them.
//!
//! | To | Use |
//! |---|---|
//! | Start ibsim and OpenSM | [`Fabric`], on a [`topology`] |
//! | Make up a `/sys/class` | [`Host`], of [`Device`]s and [`Port`]s |
//! | Run a command line on either | [`Shell`], which both dereference to |
//! | Check what a program did | [`Run`], [`View`] |
//! | Call a library on either | [`inside`] |
//! | Scrape the exporter | [`exporter`] |
//! | Answer for an agent that ibsim lacks | [`Fabric::hooked`] |
//! | Answer for NVIDIA's registers | [`firmware`] |
//! | Simulate what ibsim cannot | [`fake`] |
//! | Compare an attribute with libibmad | [`layout`] |
//!
//! ```no_run
//! use ib_tests::{Device, Fabric, Host, Port, View, topology};
//!
//! let lab = Fabric::lab();
//! lab.same(View::Exact, "smpquery ni 10; saquery -L 'gpu04 mlx5_0'");
//! lab.bare().at("qdr02").same(View::Exact, "ibstat");
//! lab.ours("ibportstate 10 5 speed 1").assert_refused(&["Down", "--force"]);
//! assert_eq!(lab.ours("saquery --json").assert_ok().json()["errors"], serde_json::json!([]));
//!
//! let tree = Fabric::start(&topology::fat_tree(64));
//! tree.console(r#"Error "leaf0001" 100"#);
//! let run = tree.virtual_clock().env("WIRE_LOSS", 1).ours("ibnetdiscover");
//! run.assert_ok().assert_err(&["spine0000"]);
//! assert!(run.wire.peak_smps <= 16);
//!
//! let down = Port::new(0x11).set("state", "1: DOWN").without("rate");
//! let host = Host::new([Device::new("mlx5_0", 0x10).port(2, down)]);
//! host.ours("ibstat").assert_ok().assert_out(&["State: Down"]);
//! ```
//!
//! Cargo builds each tool when a test first runs it, so a test never runs a stale binary. To test
//! binaries that are already built, set `IB_TESTS_BIN` to their folder. The harness panics instead
//! of returning errors, and its types clean up when they are dropped.

mod background;
pub mod exporter;
mod fabric;
pub mod fake;
pub mod firmware;
mod hook;
mod host;
pub mod layout;
mod programs;
mod run;
mod shell;
pub mod topology;
mod view;

pub use background::Background;
pub use fabric::Fabric;
pub use hook::{Hooked, Verdict};
pub use host::{Device, Host, Port};
pub use programs::{example, installed, tool};
pub use run::{Request, Run, Wire};
pub use shell::{Shell, inside};
pub use view::View;
