//! Lists each host's adapter, the speed of its link, and the leaf port that it is cabled to.

use ib_mad::Client;
use ib_mad::smp::NodeType;

fn main() -> Result<(), ib_mad::Error> {
    let fabric = Client::open(None, None)?.discover()?;
    for adapter in fabric.nodes().filter(|node| node.node_type() == NodeType::CA) {
        for port in adapter.ports() {
            let (Some(leaf), Some(width), Some(speed)) = (port.peer(), port.width(), port.speed())
            else {
                continue;
            };
            println!("{adapter:<24} port {}  {width} {speed:<5}  {leaf}", port.number());
        }
    }
    for fault in fabric.faults() {
        eprintln!("{}", fault.describe(&fabric));
    }
    Ok(())
}
