//! Asks the local node for its NodeInfo, with `ib-umad` alone.

fn main() {}
