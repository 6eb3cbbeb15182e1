//! Asks each LID on the command line for its description, with one tokio task for each.

use ib_mad::smp::NodeDescription;
use ib_mad::tokio::Client;
use ib_mad::{Config, Lid};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = Client::open(None, None, Config::default())?;
    let mut tasks = Vec::new();
    for argument in std::env::args().skip(1) {
        // All clones share one limit on requests in flight, so many tasks cannot flood the fabric.
        let (lid, client): (Lid, _) = (argument.parse()?, client.clone());
        tasks.push((lid, tokio::spawn(async move { client.get::<NodeDescription>(lid, 0).await })));
    }
    for (lid, task) in tasks {
        match task.await? {
            Ok(description) => println!("{lid}: {:?}", description.text()),
            Err(error) => println!("{lid}: {error}"),
        }
    }
    Ok(())
}
