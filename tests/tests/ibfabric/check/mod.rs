//! `ibfabric check`. Most tests plant one fault, which must give exactly one finding.

mod causes;
mod congestion;
mod counters;
mod example;
mod faults;
mod filters;
mod harm;
mod known;
mod layout;
mod output;
mod plan;
mod planes;
mod random;
pub(crate) mod reach;
mod routes;
mod settings;
mod shape;
mod verdicts;
mod worse;
