//! Broken routes, counted by where and why they break.

use std::cmp::Reverse;

use ib_umad::Lid;

use super::channels::{Channels, hosts};
use super::harmed::Harmed;
use super::is_host;
use super::planes::Planes;
use super::tree::{Stop, Tree};
use crate::fabric::Port;
use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::{Finding, Kind, Severity, words};
use crate::routing::End;

const BETWEEN_HOSTS: Rule = Rule {
    name: "route-between-hosts",
    kind: Kind::RouteBroken,
    severity: Severity::Critical,
    summary: "the forwarding tables do not join some hosts",
    advice: "Have the subnet manager route again (for OpenSM, send it SIGHUP), and check again. \
             If that does not help, its log says why the routing engine gave up.",
};

const MANAGEMENT: Rule = Rule {
    name: "route-for-management",
    severity: Severity::Warning,
    summary: "the forwarding tables do not join some hosts and switches",
    advice: "Only management traffic takes these routes. Up/down engines leave them out where a \
             link is missing; otherwise have the subnet manager route again.",
    ..BETWEEN_HOSTS
};

const BETWEEN_SWITCHES: Rule = Rule {
    name: "route-between-switches",
    severity: Severity::Hint,
    summary: "the forwarding tables do not join some switches",
    advice: "Up/down and fat-tree engines leave these routes out on purpose. They matter only to \
             a subnet manager that runs in a switch.",
    ..BETWEEN_HOSTS
};

/// By how many of a route's two ends are hosts.
const RULES: [Rule; 3] = [BETWEEN_SWITCHES, MANAGEMENT, BETWEEN_HOSTS];

/// The routes that break at one port of one switch, for one reason.
struct Tally<'a> {
    switch: usize,
    port: Option<u8>,
    end: End,
    /// How many of the two ends are hosts, in the worst of these routes. Only those are counted.
    hosts: usize,
    routes: usize,
    lids: usize,
    last_lid: Lid,
    /// The first.
    example: Example<'a>,
}

/// One route.
#[derive(Clone, Copy)]
struct Example<'a> {
    /// The switch that it starts at.
    from: usize,
    to: Port<'a>,
    lid: Lid,
}

/// The tallies of each switch, and the hosts that suffer.
pub(super) struct Breaks<'a> {
    tallies: Vec<Vec<Tally<'a>>>,
    harmed: Harmed,
    planes: Planes,
}

impl<'a> Breaks<'a> {
    pub(super) fn new(exam: &Exam<'_>, channels: &Channels<'_>) -> Self {
        Self {
            tallies: channels.switches.iter().map(|_| Vec::new()).collect(),
            harmed: Harmed::new(channels),
            planes: Planes::of(exam),
        }
    }

    pub(super) fn add(&mut self, channels: &Channels<'_>, tree: &Tree, to: Port<'a>, lid: Lid) {
        let (to_host, home) = (is_host(to), to.peer().map(|peer| peer.node().id()));
        for (from, stop) in tree.lost() {
            // These are silent nodes, unread tables and waiting links, which are named already.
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
            self.count(stop, hosts, senders.max(1), Example { from, to, lid });
            if hosts == 2 {
                self.harmed.add(from, senders, stop.end.kind());
            }
        }
        self.harmed.settle(to);
    }

    fn count(&mut self, stop: &Stop, hosts: usize, routes: usize, route: Example<'a>) {
        let new = || Tally {
            switch: stop.switch,
            port: stop.port,
            end: stop.end.clone(),
            hosts,
            routes,
            lids: 1,
            last_lid: route.lid,
            example: route,
        };
        let tallies = &mut self.tallies[stop.switch];
        match tallies.iter_mut().find(|tally| tally.port == stop.port && tally.end == stop.end) {
            None => tallies.push(new()),
            Some(tally) if tally.hosts < hosts => *tally = new(),
            Some(tally) if tally.hosts == hosts => {
                tally.routes += routes;
                tally.lids +=
                    usize::from(std::mem::replace(&mut tally.last_lid, route.lid) != route.lid);
            }
            Some(_) => {}
        }
    }

    /// One finding for each way of breaking: a LID that no switch knows is one cause, and so is a
    /// switch that knows no LID.
    pub(super) fn findings(self, exam: &Exam<'_>, channels: &Channels<'_>) -> Vec<Finding> {
        let mut tallies: Vec<_> = self.tallies.into_iter().flatten().collect();
        let cause = |tally: &Tally<'_>| (tally.hosts == 0, tally.end.kind());
        tallies.sort_by_key(|tally| (cause(tally), Reverse((tally.hosts, tally.routes))));
        let groups = tallies.chunk_by(|a, b| cause(a) == cause(b));
        let finding = |group: &[Tally<'_>]| match finding(exam, channels, group) {
            finding if group[0].hosts == 2 => {
                self.harmed.name(finding, channels, group[0].end.kind())
            }
            finding => finding,
        };
        groups.map(finding).collect()
    }
}

fn finding(exam: &Exam<'_>, channels: &Channels<'_>, tallies: &[Tally<'_>]) -> Finding {
    let worst = &tallies[0];
    let alike = tallies.iter().filter(|tally| tally.hosts == worst.hosts);
    let routes: usize = alike.map(|tally| tally.routes).sum();
    let Example { from, to, lid } = worst.example;
    let switch = channels.switches[from].node;
    let from = hosts(switch).find(|host| host.id() != to.id()).or(switch.port(0));
    let found = format!(
        "{}, such as from {} to {} (LID {lid})",
        words::count(routes, "broken route"),
        exam.name(from.map_or(switch, |port| port.node())),
        exam.name(to.node()),
    );
    let places = tallies.iter().map(|tally| {
        let place = exam.place_in(channels.switches[tally.switch].node, tally.port);
        let place = place.noting(note(exam, tally));
        place.with("routes", tally.routes as u64).with("lids", tally.lids as u64)
    });
    let command = from.and_then(|port| port.lid()).map(|from| format!("ibtracert {from} {lid}"));
    let finding = RULES[worst.hosts].finding("a route between every two end ports", found);
    finding.at(places).with("routes", routes as u64).with_command(command)
}

fn note(exam: &Exam<'_>, tally: &Tally<'_>) -> String {
    let Example { to, lid, .. } = tally.example;
    let mut lids = format!("LID {lid} ({})", exam.name(to.node()));
    if tally.lids > 1 {
        lids += &format!(" and {} more", tally.lids - 1);
    }
    match &tally.end {
        End::NoEntry => format!("has no entry for {lids}"),
        End::LinkDown(_) => format!("is Down, but is the way to {lids}"),
        End::NoSuchPort(port) => format!("sends {lids} to port {port}, which it lacks"),
        End::Misdelivered => format!("delivers {lids} to the wrong node"),
        End::Loop => format!("sends {lids} round in a loop"),
        other => format!("{lids}: {other}"),
    }
}
