//! The drop-in tools. Most tests compare their output with that of Debian's C tools.

mod agent;
mod any_bytes;
mod compare_script;
mod congestion_control;
mod counter_resets;
mod ibping;
mod ibportstate;
mod ibqueryerrors;
mod ibstat;
mod ibsysstat;
mod perfquery;
mod random_replies;
mod routes;
mod saquery;
mod smpquery;
mod topology;
mod vendstat;
