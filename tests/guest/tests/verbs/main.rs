//! `ib-verbs` between two Soft-RoCE devices, and on a software iWARP one.

mod adapters;
mod cm;
mod datagram;
mod dead_peer;
mod drops;
mod errors;
mod events;
mod futures;
mod limits;
mod memory;
mod programs;
mod query;
mod rdma;
mod rig;
mod send;
mod srq;
mod states;
mod sys;
mod transfer;
mod window;
