//! What is wrong with a fabric: pure checks over a snapshot.
