//! Simulated fabrics and hosts for tests.
