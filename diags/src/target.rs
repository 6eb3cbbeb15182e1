//! From an address on the command line to a way of reaching that node.

use anyhow::{Context as _, Result};
use ib_mad::smp::{NodeInfo, PortInfo};
use ib_mad::{Address, Route};

use crate::cli::{self, Addressing};
use crate::context::Context;

/// A node that answers SMPs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    /// The route by which it answered. Send by this one.
    pub(crate) route: Route,
    /// The route that the user meant, for headings.
    pub(crate) shown: Route,
    pub(crate) info: NodeInfo,
}

/// Finds the node at an address that `-L`, `-D` or `-G` explains.
pub(crate) fn node(cx: &mut Context, text: &str) -> Result<Target> {
    node_by(cx, cx.options.addressing, text)
}

/// Finds the node at an address of a given kind.
pub(crate) fn node_by(cx: &mut Context, addressing: Addressing, text: &str) -> Result<Target> {
    let route = match addressing {
        Addressing::Direct => Route::Directed(text.parse()?),
        _ => Route::Lid(address_by(cx, addressing, text)?.lid),
    };
    reach(cx, route)
}

/// Finds the node at the end of a route.
pub(crate) fn reach(cx: &mut Context, route: Route) -> Result<Target> {
    Ok(Target {
        route,
        shown: route,
        info: cx.client()?.get(route, 0)?,
    })
}

/// The LID and SL for the general services at an address that `-L`, `-D` or `-G` explains.
pub(crate) fn address(cx: &mut Context, text: &str) -> Result<Address> {
    address_by(cx, cx.options.addressing, text)
}

/// The LID and SL for the general services at an address of a given kind.
pub(crate) fn address_by(cx: &mut Context, addressing: Addressing, text: &str) -> Result<Address> {
    Ok(match addressing {
        Addressing::Lid => Address::gsi(cli::lid(text).context("bad LID")?, 0),
        Addressing::Guid => {
            let guid = cli::guid(text).context("bad GUID")?;
            let path = cx.client()?.path_to(guid)?;
            Address::gsi(path.dlid(), path.sl())
        }
        Addressing::Direct => {
            let route = Route::Directed(text.parse()?);
            Address::gsi(cx.client()?.get::<PortInfo>(route, 0)?.lid(), 0)
        }
    })
}
