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

macro_rules! programs {
    ($($(#[$condition:meta])* $name:ident,)*) => {
        /// Every program of this build.
        pub const ALL: &[Tool] = &[ibfabric::TOOL, $($(#[$condition])* $name::TOOL),*];

        /// Those that take the place of a C program. They make up `ib-diags`, without `ibfabric`,
        /// whose size and libraries would slow the start of each.
        pub const DROP_INS: &[Tool] = &[$($(#[$condition])* $name::TOOL),*];

        /// The drop-in program of that name.
        pub fn drop_in(name: &str) -> Option<Tool> {
            match name {
                $($(#[$condition])* stringify!($name) => Some($name::TOOL),)*
                _ => None,
            }
        }
    };
}

programs! {
    dump_fts,
    dump_lfts,
    dump_mfts,
    ibaddr,
    ibcacheedit,
    ibccconfig,
    ibccquery,
    ibhosts,
    iblinkinfo,
    ibnetdiscover,
    ibnodes,
    ibping,
    ibportstate,
    ibqueryerrors,
    ibroute,
    ibrouters,
    ibstat,
    ibstatus,
    ibswitches,
    ibsysstat,
    ibtracert,
    perfquery,
    saquery,
    sminfo,
    smpdump,
    smpquery,
    vendstat,
    #[cfg(feature = "verbs-tools")]
    ibv_devices,
    #[cfg(feature = "verbs-tools")]
    ibv_devinfo,
}
