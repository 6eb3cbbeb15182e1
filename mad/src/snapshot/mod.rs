//! All that one sweep learned of a fabric, and its file format.
