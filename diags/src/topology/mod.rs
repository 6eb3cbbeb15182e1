//! What the fabric-wide tools share: where their graph comes from, and its failures.
