//! InfiniBand management datagrams.
