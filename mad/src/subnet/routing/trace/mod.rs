//! Following routes through a live fabric, with directed-route SMPs alone.

mod multicast;
mod saved;
mod unicast;

use std::collections::HashMap;
use std::fmt;

use ib_umad::Lid;

pub use self::multicast::MulticastTrace;
pub use self::saved::SavedTracer;
use super::End;
use crate::requests::client::Client;
use crate::requests::error::{Cause, Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::{Session, block_on, client_methods};
use crate::wire::field::Attribute;
use crate::wire::route::DirectedPath;
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo};

/// A node on a route.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stop {
    /// A directed route to it.
    pub path: DirectedPath,
    /// The node's NodeInfo.
    pub node: NodeInfo,
    /// The node's description.
    pub description: NodeDescription,
    /// The port that has its LID: port 0 of a switch, else the one on the route.
    pub port: PortInfo,
    /// The number of the port by which the route enters.
    pub entry: u8,
}

impl Stop {
    /// The number of [`port`](Self::port).
    pub fn port_number(&self) -> u8 {
        if self.node.is_switch() { 0 } else { self.entry }
    }

    /// Whether packets for this LID belong here.
    pub(crate) fn has_lid(&self, lid: Lid) -> bool {
        self.port.lids().any(|own| own == lid)
    }

    /// The path to the neighbour beyond `exit`, and the neighbour's port if NodeInfo will not
    /// tell it. Only a switch passes SMPs on, so the way out of a remote adapter is the way back.
    fn beyond(&self, exit: u8) -> Result<(DirectedPath, Option<u8>), End> {
        match self.path.parent() {
            Some(parent) if !self.node.is_switch() => {
                Ok((parent, self.path.ports().last().copied()))
            }
            _ => Ok((self.path.through(exit).ok_or(End::TooLong)?, None)),
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (guid, lid) = (self.node.node_guid(), self.port.lid());
        write!(f, "\"{}\" ({guid}, LID {lid})", self.description)
    }
}

/// One link of a route.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hop {
    /// The port by which it leaves the node before.
    pub exit: u8,
    /// Where it leads.
    pub to: Stop,
}

/// The path that packets for a LID take, up to where they arrive or are lost. It displays as a
/// sentence that says how the path ends.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trace {
    /// The destination.
    pub lid: Lid,
    /// The source.
    pub from: Stop,
    /// The links, in order.
    pub hops: Vec<Hop>,
    /// What happens at the [`last`](Self::last) node.
    pub end: End,
}

impl Trace {
    /// The node at which it ends.
    pub fn last(&self) -> &Stop {
        self.hops.last().map_or(&self.from, |hop| &hop.to)
    }

    /// The trace if it arrives, and else an error.
    pub fn arrived(self) -> Result<Self, TraceError> {
        match self.end {
            End::Arrived => Ok(self),
            _ => Err(TraceError::Broken(Box::new(self))),
        }
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lid, from, end, .. } = self;
        let (source, last) = (from.port.lid(), self.last());
        write!(f, "the route from LID {source} to LID {lid} ends at {last}: {end}")
    }
}

/// Why the port with some LID was not found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// The route does not get there.
    #[error("{0}")]
    Broken(Box<Trace>),
    /// The local node did not answer, or the transport failed.
    #[error(transparent)]
    Client(#[from] Error),
}

impl TraceError {
    /// Itself, unless the transport has failed.
    pub(super) fn unless_fatal(self) -> Result<Self, Error> {
        match self {
            Self::Client(fatal) if fatal.failure().is_none() => Err(fatal),
            other => Ok(other),
        }
    }
}

/// Follows routes switch by switch. It needs neither an SA nor LID-routed SMPs.
///
/// A tracer caches every answer and every timeout, so many traces cost little more than one. Create
/// a new tracer to see changes in the fabric, or to trace from another local port.
///
/// ```no_run
/// use ib_mad::{Client, Lid, routing::Tracer};
///
/// let mut client = Client::open(None, None)?;
/// let mut tracer = Tracer::default();
/// let source = tracer.locate(&mut client, Lid(2))?;
/// let trace = tracer.trace(&mut client, source.last(), Lid(5))?;
/// for hop in &trace.hops {
///     println!("port {} to {}", hop.exit, hop.to);
/// }
/// println!("{}", trace.end);
/// # Ok::<(), ib_mad::routing::TraceError>(())
/// ```
#[derive(Debug, Default)]
#[doc(alias = "ibtracert")]
pub struct Tracer {
    answers: HashMap<Question, Result<Reply, Failure>>,
}

/// Where to ask, the AttributeID and the modifier.
type Question = (DirectedPath, u16, u32);

/// Why a walk goes no further.
enum WalkEnd {
    End(End),
    Fatal(Error),
}

impl From<End> for WalkEnd {
    fn from(end: End) -> Self {
        Self::End(end)
    }
}

impl From<Error> for WalkEnd {
    fn from(error: Error) -> Self {
        Self::beyond(None, error)
    }
}

impl WalkEnd {
    fn beyond(port: Option<u8>, error: Error) -> Self {
        match error {
            Error::Request(failure) => Self::End(End::Failed(port, failure)),
            fatal => Self::Fatal(fatal),
        }
    }
}

impl Tracer {
    /// The node at the end of a directed route.
    pub fn stop(&mut self, client: &mut Client, path: DirectedPath) -> Result<Stop, Error> {
        block_on(self.on(&mut Session::Blocking(client)).stop(path))
    }

    /// [`stop`](Self::stop), through the async client.
    #[cfg(feature = "tokio")]
    pub async fn stop_async(
        &mut self,
        client: &crate::requests::tokio::Client,
        path: DirectedPath,
    ) -> Result<Stop, Error> {
        self.on(&mut Session::Tokio(client)).stop(path).await
    }

    pub(crate) fn on<'a, 'c>(&'a mut self, session: &'a mut Session<'c>) -> Asker<'a, 'c> {
        Asker::Live { session, answers: &mut self.answers }
    }
}

/// The source of a tracer's answers: the live fabric, or a saved one.
pub(crate) enum Asker<'a, 'c> {
    Live {
        session: &'a mut Session<'c>,
        answers: &'a mut HashMap<Question, Result<Reply, Failure>>,
    },
    Saved(SavedTracer<'a>),
}

impl Asker<'_, '_> {
    pub(crate) async fn stop(&mut self, path: DirectedPath) -> Result<Stop, Error> {
        let node: NodeInfo = self.get(path, 0).await?;
        Ok(Stop {
            path,
            node,
            description: self.get(path, 0).await?,
            // On an adapter, modifier 0 means the port by which the request arrives.
            port: self.get(path, 0).await?,
            entry: node.local_port_num(),
        })
    }

    async fn get<A: Attribute>(&mut self, path: DirectedPath, modifier: u32) -> Result<A, Error> {
        self.fetch::<A>(vec![(path, modifier)]).await?;
        match self {
            Self::Live { answers, .. } => {
                Ok(answers[&(path, A::ID, modifier)].clone()?.attribute())
            }
            Self::Saved(saved) => saved.get(path, modifier).ok_or_else(|| {
                let request = Request::get::<A>(path, modifier);
                Failure::new(&request, Cause::Invalid("it was not read")).into()
            }),
        }
    }

    /// Asks all new questions at once.
    async fn fetch<A: Attribute>(
        &mut self,
        questions: Vec<(DirectedPath, u32)>,
    ) -> Result<(), Error> {
        let Self::Live { session, answers } = self else {
            return Ok(());
        };
        let mut new: Vec<_> =
            questions.into_iter().map(|(path, modifier)| (path, A::ID, modifier)).collect();
        new.retain(|question| !answers.contains_key(question));
        if !new.is_empty() {
            let request = |&(path, _, modifier): &Question| Request::get::<A>(path, modifier);
            let replies = session.request_all(new.iter().map(request).collect::<Vec<_>>()).await?;
            answers.extend(new.into_iter().zip(replies));
        }
        Ok(())
    }
}

client_methods! {
    /// The directed route that packets for a LID take, found from the forwarding tables. It is
    /// for fabrics that do not deliver LID-routed SMPs. The port at its end has confirmed that it
    /// has the LID.
    pub fn directed_route(lid: Lid) -> Result<DirectedPath, TraceError>;
}

impl Session<'_> {
    pub(crate) async fn directed_route(&mut self, lid: Lid) -> Result<DirectedPath, TraceError> {
        Ok(Tracer::default().on(self).locate(lid).await?.last().path)
    }
}
