//! Reaching a node even if it ignores LID-routed SMPs, as on XDR fabrics.

use anyhow::{Context as _, Result, anyhow, ensure};
use ib_mad::routing::Tracer;
use ib_mad::{Destination, DirectedPath, Route};

use super::Target;
use crate::context::Context;

/// Finds the node at the end of a route. If one that starts at a LID gets no answer, it tries the
/// [`directed`] form.
pub(crate) fn reach(cx: &mut Context, shown: Route) -> Result<Target> {
    let (route, info) = match cx.client()?.get(shown, 0) {
        Err(silence) if silence.is_timeout() && !matches!(shown, Route::Directed(_)) => {
            let both = |error: anyhow::Error| anyhow!("{silence}; {error:#}");
            let route = directed(cx, shown).map_err(both)?;
            let info = cx.client()?.get(route, 0).map_err(|error| both(error.into()))?;
            let (shown, found) = (Destination::from(shown), Destination::from(route));
            cx.verbose(format_args!(
                "no answer by {shown}; using {found}, from the forwarding tables"
            ));
            (route, info)
        }
        answer => (shown, answer?),
    };
    Ok(Target { route, shown, info })
}

/// The directed route that leads to the same port as `route`. The port that the forwarding tables
/// lead to must itself confirm that it has the LID, so wrong tables give an error and never
/// another node.
pub(crate) fn directed(cx: &mut Context, route: Route) -> Result<Route> {
    let (lid, rest) = match route {
        Route::Directed(_) => return Ok(route),
        Route::Lid(lid) => (lid, DirectedPath::LOCAL),
        Route::Combined { lid, path, .. } => (lid, path),
    };
    let trace = Tracer::default().locate(cx.client()?, lid)?;
    let start = trace.last();
    ensure!(
        rest.hops() == 0 || start.node.is_switch() || start.path.hops() == 0,
        "{start} is not a switch, so it passes no SMP on"
    );
    let mut ports = rest.ports().iter();
    let path = ports.try_fold(start.path, |path, &port| path.through(port));
    path.map(Route::Directed).context("the directed route would be too long")
}
