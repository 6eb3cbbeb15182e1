//! Resolves an address on the command line to a route to that node.
//!
//! Where a LID or a GUID may stand, a node's name may too. Where a LID-routed SMP gets no answer,
//! a directed route to the same port takes its place.

mod announce;
mod name;

use anyhow::{Context as _, Result, bail, ensure};
pub(crate) use ib_mad::names::is_name;
use ib_mad::routing::ReachError;
use ib_mad::smp::{NodeInfo, PortInfo};
use ib_mad::{Address, Destination, Guid, Lid, Route};

pub(crate) use self::announce::{describe, identify};
use self::name::Known;
pub(crate) use self::name::{doubt_of, first_port, missing_adapters};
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

/// Finds the node at an address, which is interpreted according to `-L`, `-D` or `-G`.
pub(crate) fn node(cx: &mut Context, text: &str) -> Result<Target> {
    Resolver::default().node(cx, cx.options.addressing, text)
}

/// Like [`node`], but an ambiguous address is an error and not just a warning.
pub(crate) fn node_to_change(cx: &mut Context, text: &str) -> Result<Target> {
    Resolver { is_for_change: true, ..Resolver::default() }.node(cx, cx.options.addressing, text)
}

/// Finds the node at the end of a route, by directed route if it does not answer at its LID.
pub(crate) fn reach(cx: &mut Context, shown: Route) -> Result<Target> {
    let reached = cx.client()?.reach(shown).map_err(|error| match error {
        ReachError::Client(error) => anyhow::Error::from(error),
        other => other.into(),
    })?;
    if reached.route != shown {
        let (shown, found) = (Destination::from(shown), Destination::from(reached.route));
        cx.verbose(format_args!("no answer by {shown}; using {found}, from the forwarding tables"));
    }
    Ok(Target { route: reached.route, shown, info: reached.node })
}

/// The LID and SL for sending general services MADs to an address (`-L`, `-D` or `-G`).
pub(crate) fn address(cx: &mut Context, text: &str) -> Result<Address> {
    address_by(cx, cx.options.addressing, text)
}

/// Like [`address`], but fails if the address is ambiguous, or if it cannot confirm that the LID
/// leads to the named port.
pub(crate) fn address_to_change(cx: &mut Context, text: &str) -> Result<Address> {
    let mut resolver = Resolver { is_for_change: true, ..Resolver::default() };
    resolver.address(cx, cx.options.addressing, text)
}

/// As [`node_to_change`], and with it the address of that node's general services. Not for `-D`.
pub(crate) fn agent_to_change(cx: &mut Context, text: &str) -> Result<(Address, Target)> {
    let node = node_to_change(cx, text).context("cannot tell which node would be changed")?;
    let Route::Lid(lid) = node.shown else {
        bail!("{text:?} has no LID; is an SM running?");
    };
    if node.route != node.shown {
        // It answered by a directed route, but the change will go by its LID.
        confirm_lid(cx, lid, node.info.port_guid(), &[])?;
    }
    let is_bare_lid = cx.options.addressing == Addressing::Lid && !is_name(text);
    let path = match is_bare_lid {
        true => None,
        false => cx.client()?.path_to(node.info.port_guid()).ok(),
    };
    Ok((Address::gsi(lid, path.map_or(0, |path| path.sl())), node))
}

/// The LID and SL for the general services at an address of a given kind.
pub(crate) fn address_by(cx: &mut Context, addressing: Addressing, text: &str) -> Result<Address> {
    Resolver::default().address(cx, addressing, text)
}

/// The general services of the local port, and that port's number.
pub(crate) fn local_agent(cx: &mut Context) -> Result<(Address, u8)> {
    let local = cx.client()?.local()?;
    let no_lid = "the local port has no LID, which its agent needs; is an SM running?";
    ensure!(local.lid.is_unicast(), no_lid);
    Ok((Address::gsi(local.lid, 0), local.number))
}

/// Fails if the node does not have the port. Port 0 is accepted for any node.
pub(crate) fn check_port(info: &NodeInfo, port: u8) -> Result<()> {
    ensure!(
        port <= info.num_ports(),
        "node {} has no port {port}: its last is {}",
        info.node_guid(),
        info.num_ports()
    );
    Ok(())
}

/// The error for a change that is refused because it might affect the wrong node.
pub(crate) fn refusal(doubt: &str, instead: &str) -> anyhow::Error {
    anyhow::anyhow!("nothing was changed: {doubt}. Give the node's {instead} instead")
}

/// Fails unless an SMP to the LID is answered by the port `meant`, or by one of its `planes`.
fn confirm_lid(cx: &mut Context, lid: Lid, meant: Guid, planes: &[Guid]) -> Result<()> {
    let doubt = match reach(cx, Route::Lid(lid)).map(|target| target.info.port_guid()) {
        Ok(found) if found == meant || planes.contains(&found) => return Ok(()),
        Ok(found) => format!("LID {lid} of port {meant} leads to port {found}"),
        Err(error) => format!("cannot confirm that LID {lid} leads to port {meant}: {error:#}"),
    };
    Err(refusal(&doubt, "LID"))
}

/// Resolves several addresses, and fetches the subnet's names once at most.
#[derive(Default)]
pub(crate) struct Resolver {
    /// The names from the SA's NodeRecords. The index is empty if the SA did not give them all.
    registered: Option<Known>,
    /// The names from a discovery of the fabric.
    discovered: Option<Known>,
    /// Whether the node will be changed, which makes an ambiguous address an error.
    is_for_change: bool,
}

impl Resolver {
    fn node(&mut self, cx: &mut Context, addressing: Addressing, text: &str) -> Result<Target> {
        match addressing {
            Addressing::Direct => reach(cx, Route::Directed(text.parse()?)),
            _ if is_name(text) => self.named_node(cx, text),
            Addressing::Lid => reach(cx, Route::Lid(cli::lid(text).context("bad LID")?)),
            Addressing::Guid => {
                let guid = cli::guid(text).context("bad GUID")?;
                let lid = cx.client()?.path_to(guid)?.dlid();
                let target = reach(cx, Route::Lid(lid))?;
                let found = target.info.port_guid();
                if found != guid {
                    let mismatch = format!(
                        "the SA has port {guid} at LID {lid}, but that leads to port {found}"
                    );
                    // A mismatch may be an alias GUID. It is an error only if the route was derived
                    // from the forwarding tables.
                    ensure!(target.route == target.shown, mismatch);
                    self.doubt(cx, mismatch)?;
                }
                Ok(target)
            }
        }
    }

    /// Warns that another node may have been meant, or fails if the node would be changed.
    fn doubt(&self, cx: &mut Context, doubt: String) -> Result<()> {
        ensure!(!self.is_for_change, refusal(&doubt, "LID"));
        cx.note(doubt);
        Ok(())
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
                if self.is_for_change {
                    let meant = reach(cx, route)?.info.port_guid();
                    confirm_lid(cx, lid, meant, &[])?;
                }
                Ok(Address::gsi(lid, 0))
            }
            _ if is_name(text) => self.named_address(cx, text),
            Addressing::Lid => Ok(Address::gsi(cli::lid(text).context("bad LID")?, 0)),
            Addressing::Guid => {
                let guid = cli::guid(text).context("bad GUID")?;
                let path = cx.client()?.path_to(guid)?;
                if self.is_for_change {
                    confirm_lid(cx, path.dlid(), guid, &[])?;
                }
                Ok(Address::gsi(path.dlid(), path.sl()))
            }
        }
    }
}
