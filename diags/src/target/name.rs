//! Resolves node names given instead of LIDs and GUIDs.

use anyhow::{Context as _, Result, anyhow, ensure};
use ib_mad::fabric::Scan;
use ib_mad::names::{Entry, Index, Match, NameError, Rule};
use ib_mad::sa::{NodeRecord, Query};
use ib_mad::{Address, Error, Guid, Lid, Request, Route};

use super::{Resolver, Target, confirm_lid, reach};
use crate::cli::{self, Addressing};
use crate::context::Context;

/// The ports that the SA, or a discovery, has reported.
pub(super) struct Known {
    index: Index<Entry>,
    /// Whether parts of the fabric could not be read.
    is_partial: bool,
}

/// The ports of the one node that has a name.
struct Found {
    ports: Vec<Entry>,
    /// Why the name may have been meant for another node.
    doubt: Option<String>,
}

/// The port at which a named node is to be reached.
struct Named {
    entry: Entry,
    /// Its GUID, and those of its other planes. They have the same LID, so any of them may answer.
    guids: Vec<Guid>,
}

impl Resolver {
    pub(super) fn named_node(&mut self, cx: &mut Context, name: &str) -> Result<Target> {
        let Named { entry, guids } = self.named(cx, name)?;
        let by_lid = entry.lid.map(Route::Lid);
        let route = entry.route.or(by_lid).with_context(|| format!("{name:?} has no LID"))?;
        let target = reach(cx, route).with_context(|| format!("cannot reach {name:?}"))?;
        let found = target.info.port_guid();
        ensure!(
            guids.contains(&found),
            "{name:?} is on record as {entry}, but port {found} answers there"
        );
        let shown = by_lid.unwrap_or(route);
        Ok(Target { shown, ..target })
    }

    /// The LID at an address, without asking the SA for the service level that leads there.
    pub(crate) fn lid(&mut self, cx: &mut Context, text: &str) -> Result<Lid> {
        if cx.options.addressing == Addressing::Direct || !super::is_name(text) {
            return Ok(self.address(cx, cx.options.addressing, text)?.lid);
        }
        self.named(cx, text)?
            .entry
            .lid
            .with_context(|| format!("{text:?} has no LID; is an SM running?"))
    }

    pub(super) fn named_address(&mut self, cx: &mut Context, name: &str) -> Result<Address> {
        let Named { entry, guids } = self.named(cx, name)?;
        let lid = entry.lid.with_context(|| format!("{name:?} has no LID; is an SM running?"))?;
        if self.is_for_change {
            confirm_lid(cx, lid, entry.port_guid, &guids)?;
        }
        // The SA knows which SL leads there. If it cannot tell, 0 is what a bare LID would get.
        let path = entry.route.is_none().then(|| cx.client().ok()?.path_to(entry.port_guid).ok());
        Ok(Address::gsi(lid, path.flatten().map_or(0, |path| path.sl())))
    }

    fn named(&mut self, cx: &mut Context, name: &str) -> Result<Named> {
        let found = self.find(cx, name).map_err(|error| match cli::number::<u64>(name) {
            Err(cause) if matches!(error.downcast_ref(), Some(NameError::Unknown(_))) => {
                anyhow!("{cause}, and {error}")
            }
            Err(cause) if !error.is::<NameError>() => {
                error.context(format!("{cause}, and names cannot be looked up"))
            }
            _ => error,
        })?;
        if let Some(doubt) = found.doubt {
            self.doubt(cx, doubt)?;
        }
        let entry = first_port(cx, name, &Vec::from_iter(&found.ports))?.clone();
        let shares_lid =
            |port: &&Entry| **port == entry || (port.lid.is_some() && port.lid == entry.lid);
        let guids = found.ports.iter().filter(shares_lid).map(|port| port.port_guid).collect();
        Ok(Named { entry, guids })
    }

    /// Asks the SA first, which is quick. Falls back to a discovery, since the SA may be down, or
    /// may not know the node or its current description.
    fn find(&mut self, cx: &mut Context, name: &str) -> Result<Found> {
        match cached(&mut self.registered, || registered(cx))?.find(name) {
            Err(NameError::Unknown(_) | NameError::Absent(..)) => {}
            other => return Ok(other?),
        }
        let known = cached(&mut self.discovered, || discovered(cx))?;
        let found = known.find(name);
        if known.is_partial && found.is_err() {
            cx.note("parts of the fabric could not be read, so the name was not looked for there");
        }
        Ok(found?)
    }
}

impl Known {
    fn find(&self, name: &str) -> Result<Found, NameError> {
        let found = self.index.resolve(name)?;
        let ports = found.one()?.into_iter().cloned().collect();
        Ok(Found { ports, doubt: doubt_of(&self.index, &found, self.is_partial) })
    }
}

/// Picks a named node's first port, preferring one with a LID. It notes the choice if there are
/// several ports.
pub(crate) fn first_port<'a>(
    cx: &mut Context,
    name: &str,
    ports: &[&'a Entry],
) -> Result<&'a Entry> {
    let first = ports.iter().min_by_key(|port| port.lid.is_none());
    let entry = first.with_context(|| format!("{name:?} has no port"))?;
    match ports.len() {
        1 => cx.verbose(format_args!("{name:?} is {entry}")),
        count => cx.note(format_args!("{name:?} has {count} ports; using {entry}")),
    }
    Ok(entry)
}

/// Why a name may have been meant for another node, in an index that may lack parts of the fabric.
pub(crate) fn doubt_of(
    index: &Index<Entry>,
    found: &Match<'_, Entry>,
    is_partial: bool,
) -> Option<String> {
    let unread = (is_partial && found.rule() != Rule::Map).then(|| {
        format!("parts of the fabric could not be read, and may hold another {:?}", found.name())
    });
    missing_adapters(index, found).or(unread)
}

/// A warning, if a name matches a single node only because the host's other adapters are not seen.
pub(crate) fn missing_adapters(index: &Index<Entry>, found: &Match<'_, Entry>) -> Option<String> {
    let first = found.iter().next()?;
    if found.iter().any(|entry| entry.node_guid != first.node_guid) {
        return None;
    }
    let (name, seen) = (found.name(), first.description);
    let reason = match found.absent() {
        [guid, ..] => format!("the node name map also gives that name to {guid}"),
        [] if found.rule() == Rule::Host => match index.adapters_of_like_hosts(name) {
            0 | 1 => return None,
            count => format!("hosts with names like it have {count} adapters"),
        },
        [] => return None,
    };
    Some(format!("of {name:?} only \"{seen}\" can be seen, although {reason}"))
}

fn cached<T>(slot: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    let value = slot.take().map_or_else(make, Ok)?;
    Ok(slot.insert(value))
}

fn registered(cx: &mut Context) -> Result<Known> {
    let client = cx.client()?;
    // Retry only once, since a discovery can supply the names if the SA is silent.
    let request = |sa| Request::table(sa, &Query::<NodeRecord>::new()).with_retries(1);
    let reply = client.sa_address().and_then(|sa| client.request(request(sa)));
    let mut index = Index::default();
    match reply.and_then(|reply| Ok(reply.try_table::<NodeRecord>()?)) {
        Ok(table) if !table.is_cut() => index = Index::of_records(table.iter(), &cx.names),
        Ok(_) => cx.verbose("the SA's list of nodes is cut short"),
        Err(error @ (Error::Request(_) | Error::NoSubnetManager)) => cx.verbose(error),
        Err(fatal) => return Err(fatal.into()),
    }
    Ok(Known { index, is_partial: false })
}

fn discovered(cx: &mut Context) -> Result<Known> {
    cx.verbose("asking the nodes themselves for their names");
    let mut scan = Scan::default();
    scan.mlnx_ext_port_info = false;
    let fabric = cx.sweep("looking for the name", |client| client.scan(scan))?;
    let index = Index::of_ports(&fabric, &cx.names);
    Ok(Known { index, is_partial: !fabric.faults().is_empty() })
}
