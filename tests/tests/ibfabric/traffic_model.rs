//! A model of traffic on a fake fabric, which has none of its own.
//!
//! Streams follow the forwarding tables and share each link fairly. Nothing is dropped, so a stream
//! that gets less than it offers fills the buffers before its bottleneck: each port there has data
//! all the time, and waits whenever it does not send.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ib_mad::fabric::{Port, PortId};
use ib_mad::snapshot::{Options, Snapshot};
use ib_tests::fake::{Cable, Counter, Fake, Node, Speed};

use crate::{Site, tree};

pub(crate) const SECONDS: u64 = 10;
/// The bytes in a second of 4x HDR.
pub(crate) const LINE_RATE: f64 = 25e9;

pub(crate) struct Model {
    pub(crate) site: Site,
    pub(crate) before: Snapshot,
    /// Each stream's output ports, and the share of the line rate that it offers.
    streams: Vec<(Vec<PortId>, f64)>,
    /// For some ports, the share of the line rate that the receiver behind them can accept.
    drains: BTreeMap<PortId, f64>,
}

fn short_name(port: Port<'_>) -> String {
    port.node().to_string().split(' ').next().unwrap().to_owned()
}

impl Model {
    /// The fabric of [`tree`]. Host `hLN` is reached through spine `N % 3`.
    pub(crate) fn new() -> Self {
        let (nodes, cables) = tree();
        let cables = cables.into_iter().map(|cable: Cable| cable.speed(Speed::Hdr));
        let mut model = Self::of(Fake::new(nodes, cables));
        model.site.change(|network| {
            for (leaf, host) in (0..4).flat_map(|leaf| (0..4).map(move |host| (leaf, host))) {
                let lid = usize::from(network.port((&format!("h{leaf}{host}"), 1)).lid);
                for other in (0..4).filter(|&other| other != leaf) {
                    network.node(&format!("leaf{other}")).unicast[lid] = 5 + host % 3;
                }
            }
        });
        model.restart();
        model
    }

    /// A model on any fabric. It gives all nodes a 64-bit PortXmitWait counter.
    pub(crate) fn of(fake: Fake) -> Self {
        let widen = |node: &mut Node| node.pma_capabilities_2 = 2;
        fake.change(|network| network.nodes.iter_mut().for_each(widen));
        let site = Site::of(fake);
        Self { before: take(&site), site, streams: Vec::new(), drains: BTreeMap::new() }
    }

    /// Takes the earlier snapshot again.
    pub(crate) fn restart(&mut self) {
        self.before = take(&self.site);
    }

    pub(crate) fn port(&self, name: &str, number: u8) -> Port<'_> {
        let mut ports = self.before.fabric.ports();
        ports.find(|&port| short_name(port) == name && port.number() == number).unwrap()
    }

    pub(crate) fn route(&self, from: &str, to: &str) -> Vec<PortId> {
        let tables = self.before.tables.as_ref().unwrap();
        tables.walk(self.port(from, 1), self.port(to, 1).lid().unwrap()).exits
    }

    /// Adds streams such as `h00>h10 h01>h10`.
    pub(crate) fn send(&mut self, pairs: &str, offer: f64) -> &mut Self {
        for (from, to) in pairs.split(' ').map(|pair| pair.split_once('>').unwrap()) {
            self.streams.push((self.route(from, to), offer));
        }
        self
    }

    pub(crate) fn drain(&mut self, host: &str, share: f64) -> &mut Self {
        self.drains.insert(self.port(host, 1).peer().unwrap().id(), share);
        self
    }

    /// Raises all streams together, and stops each at its offer or at the first link that is full.
    pub(crate) fn run(&mut self) -> &mut Self {
        let fabric = &self.before.fabric;
        let lanes = |port| f64::from(fabric.port(port).unwrap().width().unwrap().lanes()) / 4.0;
        let (mut sent, mut backlogged) =
            (BTreeMap::<PortId, f64>::new(), BTreeSet::<PortId>::new());
        let (mut rising, mut level): (Vec<_>, f64) = (self.streams.iter().collect(), 0.0);
        while !rising.is_empty() {
            let room = |sent: &BTreeMap<_, _>, port: PortId| {
                self.drains.get(&port).map_or(lanes(port), |&drain| drain)
                    - sent.get(&port).unwrap_or(&0.0)
            };
            let exits = || rising.iter().flat_map(|(exits, _)| exits);
            let users = |port| exits().filter(|&&exit| exit == port).count() as f64;
            let steps = exits().map(|&port| room(&sent, port) / users(port));
            let step =
                steps.chain(rising.iter().map(|(_, offer)| offer - level)).fold(1.0, f64::min);
            exits().for_each(|&port| *sent.entry(port).or_default() += step);
            level += step;
            rising.retain(|(exits, offer)| {
                let bottleneck = exits.iter().position(|&port| room(&sent, port) < 1e-9);
                if let Some(index) = bottleneck.filter(|_| offer - level > 1e-9) {
                    backlogged.extend(&exits[..=index]);
                }
                bottleneck.is_none() && offer - level > 1e-9
            });
        }
        for (id, sent) in sent {
            let waiting = if backlogged.contains(&id) { lanes(id) - sent } else { 0.0 };
            self.count(id, sent, waiting.max(0.0));
        }
        self
    }

    /// Adds traffic to the counters of a port and of its peer. `sent` and `waiting` are shares of
    /// [`LINE_RATE`].
    pub(crate) fn count(&self, id: PortId, sent: f64, waiting: f64) {
        let port = self.before.fabric.port(id).unwrap();
        let add = |port: Port<'_>, counter, bytes_each: f64, share: f64| {
            self.site.change(|network| {
                let counters = &mut network.port((&short_name(port), port.number())).counters;
                *counters.entry(counter).or_default() +=
                    (share * LINE_RATE * SECONDS as f64 / bytes_each).round() as u64;
            });
        };
        add(port, Counter::XmitData, 4.0, sent);
        add(port.peer().unwrap(), Counter::RcvData, 4.0, sent);
        add(port, Counter::XmitWait, 8.0, waiting);
    }

    /// The earlier snapshot and one of now, which are [`SECONDS`] apart whatever the clock says.
    pub(crate) fn snapshots(&self) -> [Snapshot; 2] {
        let (mut before, mut now) = (self.before.clone(), take(&self.site));
        now.time = before.time + Duration::from_secs(SECONDS);
        (before.counters.time, now.counters.time) = (None, None);
        [before, now]
    }

    /// Saves the two snapshots as `@before` and `@now`.
    pub(crate) fn save(&self) {
        for (name, snapshot) in ["before", "now"].into_iter().zip(self.snapshots()) {
            let mut bytes = Vec::new();
            snapshot.write(&mut bytes).unwrap();
            self.site.write(name, bytes);
        }
    }
}

fn take(site: &Site) -> Snapshot {
    let mut options = Options::default();
    options.tables = true;
    site.client().snapshot(&options).unwrap()
}
