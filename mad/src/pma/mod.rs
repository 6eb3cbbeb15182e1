//! Performance management: port counters (IBA 16.1).
