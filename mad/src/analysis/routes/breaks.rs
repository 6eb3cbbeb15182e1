//! Broken routes, counted by where and why they break.

use std::collections::BTreeSet;

use ib_umad::Lid;

use super::channels::{Channels, hosts};
use super::is_host;
use super::planes::Planes;
use super::tree::{Stop, Tree};
use crate::analysis::shape::Shape;
use crate::subnet::fabric::{NodeId, Port};
use crate::subnet::routing::End;

/// The routes that break at one port of one switch, for one reason.
struct Tally<'a> {
    switch: usize,
    port: Option<u8>,
    end: End,
    /// The highest number of hosts (0 to 2) at the ends of any of these routes. Only routes with
    /// that many are counted.
    hosts: usize,
    routes: usize,
    lids: usize,
    last_lid: Lid,
    /// The first of these routes.
    example: Example<'a>,
    /// Naming both ends of every broken route would name every host. So `lost` has the destinations
    /// that most hosts cannot reach, and for other destinations `sources` has the switches whose
    /// hosts cannot reach them.
    lost: BTreeSet<NodeId>,
    sources: BTreeSet<usize>,
}

/// The final form of a [`Tally`], once all routes have been followed.
pub(crate) struct Break {
    pub(crate) switch: NodeId,
    pub(crate) port: Option<u8>,
    pub(crate) end: End,
    pub(crate) hosts: usize,
    pub(crate) routes: usize,
    pub(crate) lids: usize,
    /// One of the routes: the LID that it starts at, and the LID and the node that it is for.
    pub(crate) example: (Option<Lid>, Lid, NodeId),
    /// The adapters that most hosts cannot reach. `slowed` has those that cannot reach some others.
    pub(crate) isolated: Vec<NodeId>,
    pub(crate) slowed: Vec<NodeId>,
}

/// One route.
#[derive(Clone, Copy)]
struct Example<'a> {
    /// The switch that it starts at.
    from: usize,
    to: Port<'a>,
    lid: Lid,
}

/// The tallies of each switch.
pub(super) struct Breaks<'a> {
    tallies: Vec<Vec<Tally<'a>>>,
    /// The number of Active host ports.
    senders: usize,
    planes: Planes,
}

impl<'a> Breaks<'a> {
    pub(super) fn new(shape: &Shape<'_>, channels: &Channels<'_>) -> Self {
        Self {
            tallies: channels.switches.iter().map(|_| Vec::new()).collect(),
            senders: channels.switches.iter().map(|switch| switch.hosts).sum(),
            planes: Planes::of(shape),
        }
    }

    pub(super) fn add(&mut self, channels: &Channels<'_>, tree: &Tree, to: Port<'a>, lid: Lid) {
        let (to_host, home) = (is_host(to), to.peer().map(|peer| peer.node().id()));
        let (mut between_hosts, mut failing) = (Vec::new(), 0);
        for (from, stop) in tree.lost() {
            // Other rules already report silent nodes, unread tables and links that are not Active.
            if matches!(stop.end, End::Unknown | End::NotActive(..)) {
                continue;
            }
            let source = &channels.switches[from];
            if !self.planes.needs_route(source.node, to) {
                continue;
            }
            let is_home = to_host && home == Some(source.node.id());
            let senders = source.hosts.saturating_sub(is_home.into());
            let hosts = usize::from(to_host) + usize::from(senders > 0);
            let index = self.count(stop, hosts, senders.max(1), Example { from, to, lid });
            if hosts == 2 {
                between_hosts.push((stop.switch, index, from));
                failing += senders;
            }
        }
        for (switch, index, from) in between_hosts {
            let tally = &mut self.tallies[switch][index];
            match failing * 2 > self.senders {
                true => tally.lost.insert(to.node().id()),
                false => tally.sources.insert(from),
            };
        }
    }

    /// Adds a broken route to its tally. Returns the index of that tally among those of its switch.
    fn count(&mut self, stop: &Stop, hosts: usize, routes: usize, route: Example<'a>) -> usize {
        let new = || Tally {
            switch: stop.switch,
            port: stop.port,
            end: stop.end.clone(),
            hosts,
            routes,
            lids: 1,
            last_lid: route.lid,
            example: route,
            lost: BTreeSet::new(),
            sources: BTreeSet::new(),
        };
        let tallies = &mut self.tallies[stop.switch];
        let index =
            tallies.iter().position(|tally| tally.port == stop.port && tally.end == stop.end);
        let index = index.unwrap_or(tallies.len());
        match tallies.get_mut(index) {
            None => tallies.push(new()),
            Some(tally) if tally.hosts < hosts => *tally = new(),
            Some(tally) if tally.hosts == hosts => {
                tally.routes += routes;
                tally.lids +=
                    usize::from(std::mem::replace(&mut tally.last_lid, route.lid) != route.lid);
            }
            Some(_) => {}
        }
        index
    }

    pub(super) fn finish(self, channels: &Channels<'_>) -> Vec<Break> {
        let finish = |tally: Tally<'_>| {
            let (Example { from, to, lid }, node) =
                (tally.example, |at: usize| channels.switches[at].node);
            let from = hosts(node(from)).find(|host| host.id() != to.id()).or(node(from).port(0));
            let senders = tally.sources.iter().flat_map(|&switch| hosts(node(switch)));
            Break {
                switch: node(tally.switch).id(),
                port: tally.port,
                hosts: tally.hosts,
                routes: tally.routes,
                lids: tally.lids,
                example: (from.and_then(|port| port.lid()), lid, to.node().id()),
                slowed: senders.map(|port| port.node().id()).collect(),
                isolated: tally.lost.into_iter().collect(),
                end: tally.end,
            }
        };
        self.tallies.into_iter().flatten().map(finish).collect()
    }
}
