//! Forwarding tables, the routes through them, and finding a node by its address.
