//! The cache files of the C tools.
