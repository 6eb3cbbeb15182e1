//! Looking for a sign of change, with fewer SMPs than a discovery.
//!
//! Every node is asked who it is, and every end port for its PortInfo. The two ends of an Active
//! link share its state and rate, so only the farther one is read, and through that very link.

use std::cmp::Reverse;
use std::time::Duration;

use super::{Sign, SignKind};
use crate::requests::engine::Job;
use crate::requests::error::Failure;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::subnet::fabric::{FaultKind, Node, NodeId, Port, Scan};
use crate::subnet::snapshot::Snapshot;
use crate::wire::pma::Counter;
use crate::wire::route::Route;
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo, SwitchInfo};

/// How long the first pass waits for an answer, at most.
const SHORT_TIMEOUT: Duration = Duration::from_millis(100);
/// How many unanswered questions are asked again after it. More than one, since the nearest may only
/// have been lost.
const MAX_SUSPECTS: usize = 8;

/// The job of comparing a fabric with its last snapshot. It ends at the first sign that it finds.
///
/// It is run once for each of two passes. The first waits only briefly, and where no answer comes it
/// reads the other end of the cable, so a link that went down costs no full timeout. The second asks
/// what is left with the usual patience. A node gets one request at a time, so one that hangs costs
/// one timeout.
pub(super) struct Search<'a> {
    snapshot: &'a Snapshot,
    scan: Scan,
    /// The timeout of the first pass, while that lasts.
    short_timeout: Option<Duration>,
    /// The nodes that have not been asked yet. The last goes first.
    nodes: Vec<Node<'a>>,
    /// The questions that are left for each node that awaits no answer. The last goes first.
    ready: Vec<Vec<Question<'a>>>,
    second_pass: Vec<Vec<Question<'a>>>,
    /// Of the signs so far, the one nearest to the origin: a switch that hangs silences all behind it.
    found: Option<(NodeId, Sign)>,
}

/// A question that discovery got an answer to, and the first pass did not.
pub(super) struct Suspect {
    /// Its request, with two short tries.
    pub(super) brief: Request,
    /// The same with the client's own timeout and retries.
    pub(super) patient: Request,
    /// What it means if that gets no answer either.
    pub(super) sign: Sign,
}

#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    route: Route,
    /// The port that it is about, or by which it arrives.
    port: Port<'a>,
    subject: Subject,
}

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// The GUIDs in NodeInfo.
    Identity,
    /// Those, and the port by which the request arrives.
    Arrival,
    Description,
    SwitchInfo,
    PortInfo,
    /// The PortInfo of a port whose peer gave no answer in the first pass.
    NearEnd,
    /// What is beyond the port, which gave discovery this fault.
    Beyond(FaultKind),
}

impl<'a> Search<'a> {
    /// `scan` is the one that found the fabric, and `timeout` is the client's.
    pub(super) fn new(snapshot: &'a Snapshot, scan: Scan, timeout: Duration) -> Self {
        let fabric = &snapshot.fabric;
        // Switches take longest, so they go first.
        let mut nodes: Vec<_> = fabric.nodes().rev().collect();
        nodes.sort_by_key(Node::is_switch);
        let faults = fabric.faults().iter();
        let dead_ends =
            faults.filter(|fault| matches!(fault.kind, FaultKind::SilentPeer | FaultKind::BadPeer));
        // These probes are not paced. If they overrun a node that has woken up, one still answers.
        let probes = dead_ends.filter_map(|fault| {
            let port = fabric.port(fault.port_id()?)?;
            let route = port.route_beyond(scan.source)?;
            Some(vec![Question { route, port, subject: Subject::Beyond(fault.kind) }])
        });
        Self {
            snapshot,
            scan,
            short_timeout: Some(timeout.min(SHORT_TIMEOUT)),
            nodes,
            ready: Vec::new(),
            second_pass: probes.collect(),
            found: None,
        }
    }

    /// The nearest sign so far.
    pub(super) fn sign(&self) -> Option<Sign> {
        self.found.as_ref().map(|(_, sign)| sign.clone())
    }

    /// The few nodes nearest to the origin that the first pass found newly silent.
    pub(super) fn suspects(&self) -> Vec<Suspect> {
        let unanswered = self.second_pass.iter().filter_map(|questions| questions.last());
        let mut suspects: Vec<_> = unanswered.filter(|question| question.was_answered()).collect();
        suspects.sort_by_key(|question| question.port.id());
        let suspects = suspects.into_iter().take(MAX_SUSPECTS).filter_map(|question| {
            let brief = question.request().with_timeout(self.short_timeout?).with_retries(1);
            Some(Suspect { brief, patient: question.request(), sign: question.judge(None)? })
        });
        suspects.collect()
    }

    pub(super) fn into_second_pass(mut self) -> Self {
        (self.short_timeout, self.ready) = (None, std::mem::take(&mut self.second_pass));
        self.ready.sort_by_key(|questions| Reverse(questions[0].port.id()));
        self
    }

    /// The questions for one node. The last goes first.
    fn questions(&self, node: Node<'a>) -> Vec<Question<'a>> {
        let (Some(route), Some(arrival)) = (node.route(), node.port(node.info().local_port_num()))
        else {
            return Vec::new();
        };
        let own = |subject| Question { route, port: arrival, subject };
        let mut questions =
            vec![own(if node.is_switch() { Subject::Identity } else { Subject::Arrival })];
        if self.is_read(node) {
            questions.push(own(Subject::Description));
            questions.extend(node.is_switch().then(|| own(Subject::SwitchInfo)));
        }
        for port in node.ports() {
            let through = self.way_in(port);
            let ask =
                |subject, route: Option<Route>| Some(Question { route: route?, port, subject });
            // Whether a moved cable would show without a question for this port.
            let is_covered = match node.is_switch() {
                true => self.would_count_a_move(port),
                false => port.id() == arrival.id(),
            };
            if !is_covered {
                questions.extend(ask(Subject::Arrival, through));
            }
            if self.is_read(node) && !self.is_read_at_peer(port) {
                questions.extend(ask(Subject::PortInfo, through.or(port.route())));
            }
        }
        questions.reverse();
        questions
    }

    /// Whether discovery read more of `node` than its NodeInfo.
    fn is_read(&self, node: Node<'_>) -> bool {
        self.scan.end_nodes || node.is_switch() || node.depth() == 0
    }

    /// The route that ends with the cable of `port`, if that is the cable's farther end.
    fn way_in(&self, port: Port<'_>) -> Option<Route> {
        let distance = |end: Port<'_>| {
            let node = end.node();
            (!node.is_switch() && node.depth() > 0, end.id())
        };
        let peer = port.peer().filter(|&peer| distance(peer) < distance(port))?;
        // An adapter passes nothing on, unless it is the sender.
        let forwards = peer.node().is_switch() || peer.route() == Some(Route::LOCAL);
        peer.route_beyond(self.scan.source).filter(|_| forwards)
    }

    /// Whether the PortInfo of the peer, which is read through the link, stands for this port's.
    fn is_read_at_peer(&self, port: Port<'_>) -> bool {
        let stands_in = |peer: Port<'_>| peer.is_active() && self.way_in(peer).is_some();
        port.node().is_switch() && port.is_active() && port.peer().is_some_and(stands_in)
    }

    /// Whether a LinkDownedCounter would show it if the cable of `port` were moved.
    fn would_count_a_move(&self, port: Port<'_>) -> bool {
        let ends = std::iter::once(port).chain(port.peer());
        let readings = ends.filter_map(|end| self.snapshot.counters.get(end.id()));
        let mut counts = readings.filter_map(|end| end.counters.get(Counter::LinkDownedCounter));
        counts.any(|count| !count.is_saturated())
    }
}

impl Question<'_> {
    /// The question for the other end of its cable, if discovery could read that.
    fn near_end(&self) -> Option<Self> {
        let port = self.port.peer()?;
        Some(Self { route: port.route()?, port, subject: Subject::NearEnd })
            .filter(Self::was_answered)
    }

    fn request(&self) -> Request {
        let request = match self.subject {
            Subject::Beyond(_) => return Request::get::<NodeInfo>(self.route, 0),
            Subject::Identity | Subject::Arrival => Request::get::<NodeInfo>(self.route, 0),
            Subject::Description => Request::get::<NodeDescription>(self.route, 0),
            Subject::SwitchInfo => Request::get::<SwitchInfo>(self.route, 0),
            Subject::PortInfo | Subject::NearEnd => {
                Request::get::<PortInfo>(self.route, self.port.number().into())
            }
        };
        request.at_node(self.port.node().id().0.into())
    }

    /// Whether discovery got an answer to it.
    fn was_answered(&self) -> bool {
        match self.subject {
            Subject::Identity | Subject::Arrival => true,
            Subject::Description => self.port.node().description().is_some(),
            Subject::SwitchInfo => self.port.node().switch_info().is_some(),
            Subject::PortInfo | Subject::NearEnd => self.port.info().is_some(),
            Subject::Beyond(fault) => fault == FaultKind::BadPeer,
        }
    }

    /// The sign that a reply is, or the lack of one.
    fn judge(&self, reply: Option<Reply>) -> Option<Sign> {
        let kind = match reply {
            None => SignKind::Silent,
            Some(reply) if self.was_answered() => self.compare(&reply)?,
            Some(_) => SignKind::Answers,
        };
        let is_of_node = matches!(self.subject, Subject::Description | Subject::SwitchInfo);
        Some(Sign::new(self.port.node(), (!is_of_node).then(|| self.port.number()), kind))
    }

    fn compare(&self, reply: &Reply) -> Option<SignKind> {
        let (port, node) = (self.port, self.port.node());
        match self.subject {
            Subject::Identity | Subject::Arrival => {
                let info: NodeInfo = reply.attribute();
                let is_same = (info.node_guid(), info.port_guid()) == (node.guid(), port.guid())
                    && (self.subject == Subject::Identity
                        || info.local_port_num() == port.number());
                (!is_same).then_some(SignKind::Replaced)
            }
            Subject::Description => {
                (*node.description()? != reply.attribute()).then_some(SignKind::Description)
            }
            Subject::SwitchInfo => {
                let top = reply.attribute::<SwitchInfo>().linear_fdb_top();
                (node.switch_info()?.linear_fdb_top() != top).then_some(SignKind::Setting)
            }
            Subject::PortInfo | Subject::NearEnd => {
                SignKind::between(port.info()?, &reply.attribute())
            }
            Subject::Beyond(_) => {
                let info: NodeInfo = reply.attribute();
                let number = info.local_port_num();
                (number != 0 && info.has_port(number)).then_some(SignKind::Answers)
            }
        }
    }
}

impl<'a> Job for Search<'a> {
    /// The question, and those that are left for its node.
    type Tag = (Question<'a>, Vec<Question<'a>>);
    type Output = Self;

    fn poll_request(&mut self) -> Option<(Self::Tag, Request)> {
        while self.found.is_none() {
            let mut questions =
                self.ready.pop().or_else(|| self.nodes.pop().map(|node| self.questions(node)))?;
            if let Some(question) = questions.pop() {
                let request = match self.short_timeout {
                    Some(timeout) => question.request().with_timeout(timeout).with_retries(0),
                    None => question.request(),
                };
                return Some(((question, questions), request));
            }
        }
        None
    }

    fn handle_reply(&mut self, (question, mut rest): Self::Tag, reply: Result<Reply, Failure>) {
        let is_first_pass = self.short_timeout.is_some();
        match (reply, question.subject) {
            (Err(_), Subject::NearEnd) => {}
            (Err(_), _) if is_first_pass => {
                self.ready.extend(question.near_end().map(|near_end| vec![near_end]));
                rest.push(question);
                self.second_pass.push(rest);
            }
            // It failed in the discovery too. So may the rest, whose timeouts had better overlap.
            (Err(_), _) if !question.was_answered() => {
                self.ready.extend(rest.into_iter().map(|question| vec![question]));
            }
            (reply, _) => {
                let node = question.port.node().id();
                if self.found.as_ref().is_none_or(|(nearest, _)| node < *nearest)
                    && let Some(sign) = question.judge(reply.ok())
                {
                    self.found = Some((node, sign));
                }
                self.ready.push(rest);
            }
        }
    }

    fn finish(self) -> Self {
        self
    }
}
