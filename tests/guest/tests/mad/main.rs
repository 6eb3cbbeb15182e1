//! `ib-umad` and `ib-mad` on the kernel's `ib_umad`. Soft-RoCE has QP1, but no QP0 and no LIDs.

mod client;
mod futures;
mod peer;
mod ping;
mod serving;
mod umad;
