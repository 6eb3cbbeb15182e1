//! A ping-pong over a reliable connection.

fn main() {}
