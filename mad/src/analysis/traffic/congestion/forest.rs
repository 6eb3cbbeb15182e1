//! Builds the congestion trees, by choosing for each waiting port one of the ports that it may be
//! waiting for.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::suspects::{Search, Suspects};
use super::{RootCause, Tree};
use crate::analysis::traffic::flows::{Flows, Sender};
use crate::subnet::fabric::{NodeId, PortId};

/// An exit can explain a waiting port if it sends at least this share of that port's bytes, on top
/// of the bytes of the ports that it already explains.
const FIT: f64 = 0.8;

/// A port of some tree.
struct Member<'a> {
    sender: Sender<'a>,
    step: Step,
    /// All the ports that it may be waiting for.
    suspects: Vec<Sender<'a>>,
}

#[derive(Clone, Copy)]
enum Step {
    WaitsFor(PortId),
    Root(RootCause),
}

/// What the roots of one tree have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Port(PortId),
    UplinksOf(NodeId),
    EntriesOf(NodeId),
}

/// For each port, the root that it leads to and the number of steps to that root.
type Ends = HashMap<PortId, (PortId, usize)>;

struct Forest<'a> {
    members: BTreeMap<PortId, Member<'a>>,
    /// The other ports of each cycle, keyed by its first port.
    circles: HashMap<PortId, Vec<PortId>>,
}

pub(super) fn grow(flows: &Flows<'_>) -> Vec<Tree> {
    let mut forest = Forest { members: BTreeMap::new(), circles: HashMap::new() };
    forest.choose(flows);
    forest.break_avoidable_cycles();
    let ends = forest.ends();

    let origin = |port: PortId| Some(forest.origin(flows, ends.get(&port)?.0));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (&port, member) in &forest.members {
        groups.entry(origin(port)).or_default().push(member);
    }
    let tree = |(own, mut members): (Option<Origin>, Vec<&Member<'_>>)| {
        let steps = |member: &Member<'_>| ends[&member.sender.port.id()].1;
        members.sort_by(|a, b| {
            steps(a).cmp(&steps(b)).then(b.sender.waiting().total_cmp(&a.sender.waiting()))
        });
        let is_elsewhere =
            |suspect: &Sender<'_>| origin(suspect.port.id()).is_some_and(|its| Some(its) != own);
        let uncertain = members.iter().filter(|member| member.suspects.iter().any(is_elsewhere));
        Some(Tree { uncertain: uncertain.count(), ..forest.tree(&members)? })
    };
    groups.into_iter().filter_map(tree).collect()
}

impl<'a> Forest<'a> {
    /// Chooses one suspect for each port that is held up. What enters a switch must leave it, so
    /// the choice goes by the bytes sent. Ports with a single suspect choose first, and then the
    /// others, busiest first, each take the exit that fits best.
    fn choose(&mut self, flows: &Flows<'a>) {
        let (mut search, mut open) = (Search::new(flows), Vec::new());
        for sender in flows.senders().filter(Sender::is_held_up) {
            match search.suspects(sender) {
                Suspects::Ports(suspects) => open.push((sender, suspects)),
                Suspects::None(cause) => self.add(sender, Step::Root(cause), Vec::new()),
                Suspects::Exit(exit, cause) => {
                    self.add(exit, Step::Root(cause), Vec::new());
                    self.add(sender, Step::WaitsFor(exit.port.id()), Vec::new());
                }
            }
        }
        open.sort_by(|(a, a_suspects), (b, b_suspects)| {
            (a_suspects.len() > 1).cmp(&(b_suspects.len() > 1)).then(b.bytes.total_cmp(&a.bytes))
        });
        let mut taken = HashMap::<PortId, f64>::new();
        for (sender, suspects) in open {
            let misfit = |exit: &&Sender<'_>| {
                let room = exit.bytes - taken.get(&exit.port.id()).unwrap_or(&0.0);
                let stalls_alike = exit.has_stalled() == sender.has_stalled();
                let fits = room >= FIT * sender.bytes;
                (!stalls_alike, !fits, !exit.is_held_up(), (room - sender.bytes).abs() as u64)
            };
            let Some(&exit) = suspects.iter().min_by_key(misfit) else {
                continue;
            };
            *taken.entry(exit.port.id()).or_default() += sender.bytes;
            if !exit.is_held_up() {
                self.add(exit, Step::Root(exit.fullness()), Vec::new());
            }
            self.add(sender, Step::WaitsFor(exit.port.id()), suspects);
        }
    }

    fn add(&mut self, sender: Sender<'a>, step: Step, suspects: Vec<Sender<'a>>) {
        self.members.insert(sender.port.id(), Member { sender, step, suspects });
    }

    /// Breaks each cycle in which a port could equally be waiting for a real root, by making it
    /// wait for that root. Each remaining cycle becomes a root itself.
    fn break_avoidable_cycles(&mut self) {
        let circles = self.find_circles();
        // For the first port of each circle, whether a way out has been found.
        let mut is_rooted = HashMap::new();
        for circle in &circles {
            let has_stalled = circle.iter().all(|port| self.members[port].sender.has_stalled());
            let cause = if has_stalled { RootCause::Deadlock } else { RootCause::Circle };
            self.set(circle[0], Step::Root(cause));
            is_rooted.insert(circle[0], false);
        }
        let ends = self.ends();
        for circle in circles {
            let leads_to_root = |suspect: &&Sender<'_>| match ends.get(&suspect.port.id()) {
                Some((end, _)) => is_rooted.get(end).copied().unwrap_or(true),
                None => true,
            };
            let way_out = circle.iter().enumerate().find_map(|(index, port)| {
                let Member { sender, suspects, .. } = &self.members[port];
                let mut suspects = suspects.iter().filter(leads_to_root);
                Some((index, *suspects.find(|exit| exit.has_stalled() || !sender.has_stalled())?))
            });
            let Some((index, exit)) = way_out else {
                self.circles.insert(circle[0], circle[1..].to_vec());
                continue;
            };
            if !exit.is_held_up() {
                self.add(exit, Step::Root(exit.fullness()), Vec::new());
            }
            self.set(circle[0], Step::WaitsFor(circle[1 % circle.len()]));
            self.set(circle[index], Step::WaitsFor(exit.port.id()));
            is_rooted.insert(circle[0], true);
        }
    }

    fn set(&mut self, port: PortId, step: Step) {
        self.members.entry(port).and_modify(|member| member.step = step);
    }

    fn next(&self, port: PortId) -> Option<PortId> {
        match self.members.get(&port)?.step {
            Step::WaitsFor(next) => Some(next),
            Step::Root(_) => None,
        }
    }

    fn find_circles(&self) -> Vec<Vec<PortId>> {
        let (mut reached_from, mut circles) = (HashMap::new(), Vec::new());
        for &start in self.members.keys() {
            let (mut way, mut here) = (Vec::new(), Some(start));
            while let Some(port) = here.filter(|port| !reached_from.contains_key(port)) {
                reached_from.insert(port, start);
                way.push(port);
                here = self.next(port);
            }
            if let Some(first) = way.iter().position(|&port| Some(port) == here) {
                circles.push(way.split_off(first));
            }
        }
        circles
    }

    /// Follows each port to its root. All cycles must have been broken first.
    fn ends(&self) -> Ends {
        let mut ends = Ends::new();
        for &start in self.members.keys() {
            let (mut way, mut here) = (Vec::new(), start);
            while let Some(next) = self.next(here).filter(|_| !ends.contains_key(&here)) {
                way.push(std::mem::replace(&mut here, next));
            }
            let (root, steps) = *ends.entry(here).or_insert((here, 0));
            ends.extend(
                way.into_iter().rev().zip(steps + 1..).map(|(port, far)| (port, (root, far))),
            );
        }
        ends
    }

    fn origin(&self, flows: &Flows<'_>, root: PortId) -> Origin {
        let Member { sender, step, .. } = &self.members[&root];
        match (step, sender.far_node()) {
            (Step::Root(RootCause::FullLink), _) if flows.shape.is_uplink(sender.port) => {
                Origin::UplinksOf(root.node)
            }
            (Step::Root(RootCause::Switch | RootCause::Hidden), Some(far))
                if sender.is_held_up() =>
            {
                Origin::EntriesOf(far.id())
            }
            _ => Origin::Port(root),
        }
    }

    /// Builds a tree from its members, which must be sorted with the roots first.
    fn tree(&self, members: &[&Member<'_>]) -> Option<Tree> {
        let id = |member: &&Member<'_>| member.sender.port.id();
        let (first, rest) = members.split_first()?;
        let (root, Step::Root(cause)) = (id(first), first.step) else {
            return None;
        };
        let (roots, behind) =
            rest.split_at(rest.partition_point(|member| matches!(member.step, Step::Root(_))));
        let more_roots: Vec<_> =
            self.circles.get(&root).cloned().unwrap_or_else(|| roots.iter().map(id).collect());
        let in_roots: BTreeSet<_> = more_roots.iter().collect();

        let waits_for_full = |member: &&&Member<'_>| {
            let next = self.next(id(member)).map(|next| &self.members[&next]);
            next.is_some_and(|next| !next.sender.is_held_up())
        };
        let suspects = members.iter().filter(waits_for_full).flat_map(|member| &member.suspects);
        let alternatives = suspects.map(|suspect| suspect.port.id());
        let alternatives = alternatives.filter(|port| !self.members.contains_key(port));

        let senders = members.iter().map(|member| member.sender.port.node());
        let adapters = senders.chain(first.sender.far_node()).filter(|node| !node.is_switch());
        Some(Tree {
            root,
            cause,
            alternatives: BTreeSet::from_iter(alternatives).into_iter().collect(),
            waiting: behind.iter().map(id).filter(|port| !in_roots.contains(port)).collect(),
            uncertain: 0,
            adapters: BTreeSet::from_iter(adapters.map(|node| node.id())).into_iter().collect(),
            more_roots,
        })
    }
}
