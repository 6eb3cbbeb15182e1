//! InfiniBand diagnostic tools.
