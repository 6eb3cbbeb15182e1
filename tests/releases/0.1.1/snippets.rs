//! What the snippets of this release's manual take for granted.

use ib_mad::fake::{Cable, Fake, Node};
use ib_mad::health::{self, Checks};
use ib_mad::sa::{McMemberRecord, Query};
use ib_mad::serve::{Listener, Service};
use ib_mad::smp::PortInfo;
use ib_mad::{Client, Gid, Lid, Method, Request, Status};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut client = Client::open(None, None)?;
    let group: Gid = "ff12:401b:ffff::1".parse()?;
    // SNIPPET
    // SNIPPET
    // SNIPPET
    // SNIPPET
    let mut client = Client::open(None, None)?;
    // SNIPPET
    // SNIPPET
    Ok(())
}
