//! Tests that need a real kernel with Soft-RoCE.
