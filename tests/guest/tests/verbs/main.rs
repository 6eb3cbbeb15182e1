//! `ib-verbs` between two Soft-RoCE devices.

mod datagram;
mod drops;
mod errors;
mod events;
mod query;
mod rdma;
mod rig;
mod send;
mod srq;
mod states;
mod sys;
mod window;
