//! From an address on the command line to a way of reaching that node.
//!
//! Where a LID or a GUID may stand, a node's name may too. Where a LID-routed SMP gets no answer,
//! a directed route to the same port takes its place.

mod fallback;
mod name;

use anyhow::{Context as _, Result, ensure};
use ib_mad::routing::Directory;
use ib_mad::smp::{NodeInfo, PortInfo};
use ib_mad::{Address, Route};

pub(crate) use self::fallback::reach;
pub(crate) use self::name::is_name;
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
    Resolver::default().node(cx, addressing, text)
}

/// The LID and SL for the general services at an address that `-L`, `-D` or `-G` explains.
pub(crate) fn address(cx: &mut Context, text: &str) -> Result<Address> {
    address_by(cx, cx.options.addressing, text)
}

/// The LID and SL for the general services at an address of a given kind.
pub(crate) fn address_by(cx: &mut Context, addressing: Addressing, text: &str) -> Result<Address> {
    Resolver::default().address(cx, addressing, text)
}

/// Resolves several addresses, and fetches the subnet's names once at most.
#[derive(Default)]
pub(crate) struct Resolver {
    /// What the SA knows; empty if it could not tell.
    registered: Option<Directory>,
    /// What the nodes say themselves.
    discovered: Option<Directory>,
}

impl Resolver {
    fn node(&mut self, cx: &mut Context, addressing: Addressing, text: &str) -> Result<Target> {
        match addressing {
            Addressing::Direct => reach(cx, Route::Directed(text.parse()?)),
            _ if is_name(text) => self.named_node(cx, text),
            Addressing::Lid => reach(cx, Route::Lid(cli::lid(text).context("bad LID")?)),
            Addressing::Guid => {
                let lid = self.address(cx, addressing, text)?.lid;
                let (target, guid) = (reach(cx, Route::Lid(lid))?, cli::guid(text)?);
                // The SA also knows alias GUIDs, so only a route of our own making is held to this.
                let found = target.info.port_guid();
                ensure!(
                    target.route == target.shown || found == guid,
                    "the SA has port {guid} at LID {lid}, but that leads to port {found}"
                );
                Ok(target)
            }
        }
    }

    /// The LID and SL for the general services at an address of a given kind.
    pub(crate) fn address(
        &mut self,
        cx: &mut Context,
        addressing: Addressing,
        text: &str,
    ) -> Result<Address> {
        match addressing {
            Addressing::Direct => {
                let route = Route::Directed(text.parse()?);
                let lid = cx.client()?.get::<PortInfo>(route, 0)?.lid();
                ensure!(lid.is_unicast(), "the port at {text} has no LID; is an SM running?");
                Ok(Address::gsi(lid, 0))
            }
            _ if is_name(text) => self.named_address(cx, text),
            Addressing::Lid => Ok(Address::gsi(cli::lid(text).context("bad LID")?, 0)),
            Addressing::Guid => {
                let guid = cli::guid(text).context("bad GUID")?;
                let path = cx.client()?.path_to(guid)?;
                Ok(Address::gsi(path.dlid(), path.sl()))
            }
        }
    }
}
