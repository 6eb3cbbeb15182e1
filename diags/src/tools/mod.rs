//! The programs, a file or folder each, all of one shape:
//!
//! ```text
//! //! `ibexample`: what it is for.
//!
//! pub const TOOL: Tool = Tool::new::<Args>();
//!
//! /// One line for the help.
//! #[derive(clap::Parser)]
//! #[command(name = "ibexample", after_help = EXAMPLES)]
//! struct Args { ... }   // options that the C tool lacks go under `help_heading = cli::ADDED`
//!
//! impl Program for Args {
//!     fn run(self, cx: &mut Context) -> Result<u8> {
//!         // Parse, ask the libraries, and then print: text to `cx.out`, or `cx.print_json`.
//!     }
//! }
//! ```
//!
//! An error ends the program with its message on standard error. A part that fails while the rest
//! goes on is a `cx.problem`, and anything else worth saying a `cx.note`.

use crate::Tool;

pub mod dump_fts;
pub mod dump_lfts;
pub mod dump_mfts;
pub mod ibaddr;
pub mod ibcacheedit;
pub mod ibccconfig;
pub mod ibccquery;
pub mod ibfabric;
pub mod ibhosts;
pub mod iblinkinfo;
pub mod ibnetdiscover;
pub mod ibnodes;
pub mod ibping;
pub mod ibportstate;
pub mod ibqueryerrors;
pub mod ibroute;
pub mod ibrouters;
pub mod ibstat;
pub mod ibstatus;
pub mod ibswitches;
pub mod ibsysstat;
pub mod ibtracert;
#[cfg(feature = "verbs-tools")]
pub mod ibv_devices;
#[cfg(feature = "verbs-tools")]
pub mod ibv_devinfo;
pub mod perfquery;
pub mod saquery;
pub mod sminfo;
pub mod smpdump;
pub mod smpquery;
pub mod vendstat;

/// Every program of this build.
pub const ALL: &[Tool] = &[
    dump_fts::TOOL,
    dump_lfts::TOOL,
    dump_mfts::TOOL,
    ibaddr::TOOL,
    ibcacheedit::TOOL,
    ibccconfig::TOOL,
    ibccquery::TOOL,
    ibfabric::TOOL,
    ibhosts::TOOL,
    iblinkinfo::TOOL,
    ibnetdiscover::TOOL,
    ibnodes::TOOL,
    ibping::TOOL,
    ibportstate::TOOL,
    ibqueryerrors::TOOL,
    ibroute::TOOL,
    ibrouters::TOOL,
    ibstat::TOOL,
    ibstatus::TOOL,
    ibswitches::TOOL,
    ibsysstat::TOOL,
    ibtracert::TOOL,
    perfquery::TOOL,
    saquery::TOOL,
    sminfo::TOOL,
    smpdump::TOOL,
    smpquery::TOOL,
    vendstat::TOOL,
    #[cfg(feature = "verbs-tools")]
    ibv_devices::TOOL,
    #[cfg(feature = "verbs-tools")]
    ibv_devinfo::TOOL,
];
