//! Reaching a node even if it ignores LID-routed SMPs, as on XDR fabrics.

use super::{Stop, TraceError, Tracer};
use crate::requests::error::{Error, Failure};
use crate::requests::session::{Session, client_methods};
use crate::wire::route::{DirectedPath, Route};
use crate::wire::smp::NodeInfo;

/// A node that answers SMPs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reached {
    /// The route by which the node answered. Use it for further requests.
    pub route: Route,
    /// The node's NodeInfo.
    pub node: NodeInfo,
}

/// Why a node was not reached.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReachError {
    /// The transport failed, or the request failed in a way that another route would not fix.
    #[error(transparent)]
    Client(#[from] Error),
    /// There was no answer by LID, and then none by directed route.
    #[error("{by_lid}; {directed}")]
    #[non_exhaustive]
    Silent {
        /// The request by LID.
        by_lid: Box<Failure>,
        /// Why the directed route failed too.
        directed: DirectedError,
    },
}

/// Why no directed route leads to the same port as a route that starts at a LID.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DirectedError {
    /// The forwarding tables do not lead there, or a node on the way does not answer.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// The route continues from this node, which is not a switch.
    #[error("{0} is not a switch, so it does not forward SMPs")]
    NotASwitch(Box<Stop>),
    /// It would have more than [`DirectedPath::MAX_HOPS`].
    #[error("the directed route would be too long")]
    TooLong,
}

impl DirectedError {
    /// Itself, unless the transport has failed.
    pub(crate) fn unless_fatal(self) -> Result<Self, Error> {
        match self {
            Self::Trace(error) => error.unless_fatal().map(Self::Trace),
            other => Ok(other),
        }
    }
}

client_methods! {
    /// Finds the node at the end of a route. If a route that starts at a LID gets no answer, this
    /// follows the forwarding tables with directed SMPs. The port that the tables lead to must
    /// confirm that it has the LID, so wrong tables give an error and never the wrong node.
    pub fn reach(route: Route) -> Result<Reached, ReachError>;
}

impl Session<'_> {
    pub(crate) async fn reach(&mut self, route: Route) -> Result<Reached, ReachError> {
        let by_lid = match self.get(route, 0).await {
            Err(Error::Request(failure))
                if failure.is_timeout() && !matches!(route, Route::Directed(_)) =>
            {
                Box::new(failure)
            }
            answer => return Ok(Reached { route, node: answer? }),
        };
        match self.reach_directed(route).await {
            Ok(reached) => Ok(reached),
            Err(error) => Err(ReachError::Silent { by_lid, directed: error.unless_fatal()? }),
        }
    }

    async fn reach_directed(&mut self, route: Route) -> Result<Reached, DirectedError> {
        let route = Route::Directed(self.directed_form(route).await?);
        Ok(Reached { route, node: self.get(route, 0).await.map_err(TraceError::from)? })
    }

    /// The directed route that leads to the same port as `route`.
    pub(crate) async fn directed_form(
        &mut self,
        route: Route,
    ) -> Result<DirectedPath, DirectedError> {
        let (lid, rest) = match route {
            Route::Directed(path) => return Ok(path),
            Route::Lid(lid) => (lid, DirectedPath::LOCAL),
            Route::Combined { lid, path, .. } => (lid, path),
        };
        let trace = Tracer::default().on(self).locate(lid).await?;
        let start = trace.last();
        if rest.hops() > 0 && !start.node.is_switch() && start.path.hops() > 0 {
            return Err(DirectedError::NotASwitch(Box::new(start.clone())));
        }
        let path = rest.ports().iter().try_fold(start.path, |path, &port| path.through(port));
        path.ok_or(DirectedError::TooLong)
    }
}
