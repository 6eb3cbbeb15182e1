//! What the snippets of this release's manual take for granted.

use ib_mad::smp::PortInfo;
use ib_mad::{Client, Lid, Request};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut client = Client::open(None, None)?;
    // SNIPPET
    Ok(())
}
