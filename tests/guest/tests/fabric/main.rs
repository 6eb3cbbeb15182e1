//! The simulated fabric and OpenSM behind a real kernel. Nothing is preloaded, so every MAD passes
//! through Linux's QP0 or QP1.

mod exporter;
mod failover;
mod futures;
mod grh;
mod partitions;
mod programs;
mod rig;
