//! Finds the ports that many LIDs belong to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ib_umad::Lid;

use super::{Stop, TraceError, Tracer};
use crate::requests::engine::Job;
use crate::requests::error::{Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo};

/// The most LIDs that one port can have. They start at a multiple of their number.
const MAX_LIDS_OF_A_PORT: u16 = 128;

/// The port that has a LID.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Owner {
    /// The NodeInfo, as read through this port.
    pub node: NodeInfo,
    /// The node's description.
    pub description: NodeDescription,
    /// The port.
    pub port: PortInfo,
}

impl From<&Stop> for Owner {
    fn from(stop: &Stop) -> Self {
        Self { node: stop.node, description: stop.description, port: stop.port }
    }
}

client_methods! {
    /// Finds the port that has each of these LIDs, with many requests in parallel. A port with
    /// several LIDs is queried once. If a LID-routed SMP gets no answer, this follows the
    /// forwarding tables with directed SMPs instead.
    pub fn owners(
        lids: impl IntoIterator<Item = Lid>,
    ) -> Result<BTreeMap<Lid, Result<Owner, TraceError>>, Error>;
}

impl Session<'_> {
    pub(crate) async fn owners(
        &mut self,
        lids: impl IntoIterator<Item = Lid>,
    ) -> Result<BTreeMap<Lid, Result<Owner, TraceError>>, Error> {
        let lids: BTreeSet<Lid> = lids.into_iter().filter(|lid| lid.is_unicast()).collect();
        let Census { found, bases, .. } = self.run(Census::new(lids.clone())).await?;
        let mut tracer = Tracer::default();
        let mut owners = BTreeMap::new();
        for lid in lids {
            let owner = match found.get(bases.get(&lid).unwrap_or(&lid)) {
                Some(Ok(owner)) => Ok(owner.clone()),
                Some(Err(failure)) if !failure.is_timeout() => {
                    Err(Error::from(failure.clone()).into())
                }
                _ => match tracer.on(self).locate(lid).await {
                    Ok(trace) => Ok(trace.last().into()),
                    Err(error) => Err(error.unless_fatal()?),
                },
            };
            owners.insert(lid, owner);
        }
        Ok(owners)
    }
}

#[derive(Clone, Copy)]
enum Step {
    Port,
    Node,
    Description,
}

/// Queries a LID only after the more aligned LIDs that may belong to the same port: 8 before 9, 10
/// and 12, and 10 before 11. That saves requests, and keeps a port from getting many at once.
struct Census {
    wanted: BTreeSet<Lid>,
    queue: VecDeque<(Lid, Step)>,
    /// The LIDs whose followers have been queued.
    followed: BTreeSet<Lid>,
    found: BTreeMap<Lid, Result<Owner, Failure>>,
    /// For each LID of a port that has answered, the LID at which it did.
    bases: BTreeMap<Lid, Lid>,
}

impl Census {
    fn new(wanted: BTreeSet<Lid>) -> Self {
        let root = |lid: &Lid| Lid(lid.0 - lid.0 % MAX_LIDS_OF_A_PORT);
        let roots: BTreeSet<Lid> = wanted.iter().map(root).collect();
        Self {
            wanted,
            queue: roots.into_iter().map(|lid| (lid, Step::Port)).collect(),
            followed: BTreeSet::new(),
            found: BTreeMap::new(),
            bases: BTreeMap::new(),
        }
    }

    /// Queues, once, the LIDs that differ from this one by a bit below its lowest.
    fn queue_followers(&mut self, lid: Lid) {
        if self.followed.insert(lid) {
            let bits = (lid.0 | MAX_LIDS_OF_A_PORT).trailing_zeros();
            let followers = (0..bits).map(|bit| (Lid(lid.0 | 1 << bit), Step::Port));
            self.queue.extend(followers);
        }
    }
}

impl Job for Census {
    type Tag = (Lid, Step);
    type Output = Self;

    fn poll_request(&mut self) -> Option<(Self::Tag, Request)> {
        loop {
            let (lid, step) = self.queue.pop_front()?;
            let request = match step {
                Step::Port if !self.wanted.contains(&lid) || self.bases.contains_key(&lid) => {
                    self.queue_followers(lid);
                    continue;
                }
                Step::Port => Request::get::<PortInfo>(lid, 0),
                Step::Node => Request::get::<NodeInfo>(lid, 0),
                Step::Description => Request::get::<NodeDescription>(lid, 0),
            };
            return Some(((lid, step), request));
        }
    }

    fn handle_reply(&mut self, (lid, step): Self::Tag, reply: Result<Reply, Failure>) {
        self.queue_followers(lid);
        let found = self.found.entry(lid).or_insert_with(|| Ok(Owner::default()));
        match (reply, found, step) {
            (Err(failure), found, _) => *found = Err(failure),
            (Ok(reply), Ok(owner), Step::Port) => {
                owner.port = reply.attribute();
                // Trust a port's LID range only if it contains the LID at which the port answered.
                if owner.port.lids().any(|own| own == lid) {
                    self.bases.extend(owner.port.lids().map(|own| (own, lid)));
                }
                self.queue.push_back((lid, Step::Node));
            }
            (Ok(reply), Ok(owner), Step::Node) => {
                owner.node = reply.attribute();
                self.queue.push_back((lid, Step::Description));
            }
            (Ok(reply), Ok(owner), Step::Description) => owner.description = reply.attribute(),
            (Ok(_), Err(_), _) => {}
        }
    }

    fn handle_overdue(&mut self, &(lid, _): &Self::Tag) {
        self.queue_followers(lid);
    }

    fn finish(self) -> Self {
        self
    }
}
