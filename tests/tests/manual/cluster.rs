//! The cluster of the guide: 16 hosts with four adapters each, on eight leaves and four spines.
//!
//! The adapter `gpu005 mlx5_2` is named `gpu005_2` here. It is cabled to `leaf0r2`, the leaf of
//! group 0 and rail 2. Programs run on `gpu000 mlx5_0`.

use std::collections::BTreeMap;
use std::time::Duration;

use ib_mad::snapshot::Options;
use ib_tests::fake::{Cable, Counter, Fake, Node};
use ib_tests::firmware::Firmware;

const RAILS: u8 = 4;
const HOSTS_PER_LEAF: u8 = 8;
const LEAVES: u8 = 8;
const SPINES: u8 = 4;
const FIRST_UPLINK: u8 = 17;
/// The bytes in a second of 4x HDR.
const LINE_RATE: f64 = 25e9;

/// The nodes, still described by their names, and the cables.
fn parts() -> (Vec<Node>, Vec<Cable>) {
    let (mut nodes, mut cables) = (Vec::new(), Vec::new());
    let leaf_name = |leaf: u8| format!("leaf{}r{}", leaf / RAILS, leaf % RAILS);
    for number in 0..LEAVES * HOSTS_PER_LEAF {
        let (host, rail) = (number / RAILS, number % RAILS);
        let name = format!("gpu{host:03}_{rail}");
        let guid = 0x10_0000 + 2 * u64::from(number);
        nodes.push(Node::adapter(&name, 1).with(|node| node.guid = guid));
        let leaf = leaf_name(host / HOSTS_PER_LEAF * RAILS + rail);
        cables.push(Cable::new((&name, 1), (&leaf, 1 + host % HOSTS_PER_LEAF)));
    }
    let spines = (0..SPINES).map(|spine| format!("spine{spine}"));
    for (guid, name) in (0x20_0000..).zip((0..LEAVES).map(leaf_name).chain(spines)) {
        nodes.push(Node::switch(&name, 24).with(|node| node.guid = guid));
    }
    // Each leaf has two cables to each spine.
    for (leaf, uplink) in (0..LEAVES).flat_map(|leaf| (0..2 * SPINES).map(move |up| (leaf, up))) {
        let (spine, port) = (format!("spine{}", uplink / 2), 1 + 2 * leaf + uplink % 2);
        cables.push(Cable::new((&leaf_name(leaf), FIRST_UPLINK + uplink), (&spine, port)));
    }
    (nodes, cables)
}

/// Describes an adapter as its host would, and lets every node count waiting in 64 bits.
fn finish(node: &mut Node) {
    node.description = node.name.replace('_', " mlx5_").into();
    node.pma_capabilities_2 = 2;
}

/// The cluster before a subnet manager has run.
pub(crate) fn without_sm() -> Fake {
    let (mut nodes, cables) = parts();
    nodes.iter_mut().for_each(finish);
    Fake::without_sm(nodes, cables)
}

/// The healthy cluster, and the firmware that answers `--phy` on it.
pub(crate) fn with_firmware() -> (Fake, Firmware) {
    let (nodes, cables) = parts();
    let fake = Fake::new(nodes, cables);
    // The firmware tells nodes apart by their descriptions' first words, so it must see the names.
    let firmware = Firmware::on(&fake);
    fake.change(|network| {
        network.nodes.iter_mut().for_each(finish);
        network.spreads_routes = true;
        network.sweep();
    });
    (fake, firmware)
}

/// The healthy cluster.
pub(crate) fn healthy() -> Fake {
    with_firmware().0
}

/// Gives the cluster a hung host, a pulled uplink, and a saturated error counter.
pub(crate) fn break_several_things(fake: &Fake) {
    fake.change(|network| {
        for rail in 0..RAILS {
            network.node(&format!("gpu007_{rail}")).silent = true;
        }
        network.unplug(("leaf1r1", 23));
        network.port(("leaf0r1", 2)).counters.insert(Counter::SymbolErrors, u64::MAX);
    });
}

/// A steady stream of data between two adapters.
pub(crate) struct Stream {
    pub(crate) from: &'static str,
    pub(crate) to: &'static str,
    /// The share of the line rate that gets through.
    pub(crate) share: f64,
    /// Whether the receiver takes less than is offered. Each port on the way then always has data,
    /// and waits whenever it does not send.
    pub(crate) is_held_up: bool,
}

/// Sets the counters along the streams' routes to what they would count in this time.
pub(crate) fn carry(fake: &Fake, streams: &[Stream], time: Duration) {
    let mut options = Options::default();
    options.tables = true;
    let snapshot = fake.client().snapshot(&options).unwrap();
    let name = |port: ib_mad::fabric::Port<'_>| port.node().to_string().replace(" mlx5_", "_");
    let adapter = |wanted| snapshot.fabric.ports().find(|&port| name(port) == wanted).unwrap();

    let mut exits = BTreeMap::<_, (f64, bool)>::new();
    for stream in streams {
        let lid = adapter(stream.to).lid().unwrap();
        for exit in snapshot.tables.as_ref().unwrap().walk(adapter(stream.from), lid).exits {
            let (sent, waits) = exits.entry(exit).or_default();
            (*sent, *waits) = (*sent + stream.share, *waits || stream.is_held_up);
        }
    }
    for (exit, (sent, waits)) in exits {
        let port = snapshot.fabric.port(exit).unwrap();
        let waiting = if waits { 1.0 - sent } else { 0.0 };
        // Data is counted in units of 4 bytes, and waiting in the time that 8 bytes take.
        for (port, counter, share) in [
            (port, Counter::XmitData, sent / 4.0),
            (port.peer().unwrap(), Counter::RcvData, sent / 4.0),
            (port, Counter::XmitWait, waiting / 8.0),
        ] {
            let count = (share * LINE_RATE * time.as_secs_f64()).round() as u64;
            fake.change(|network| {
                network.port((&name(port), port.number())).counters.insert(counter, count)
            });
        }
    }
}
