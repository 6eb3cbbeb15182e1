//! Node names in the place of LIDs and GUIDs.

use anyhow::{Context as _, Result, anyhow, ensure};
use ib_mad::fabric::Scan;
use ib_mad::routing::{Directory, Entry, NameError};
use ib_mad::sa::{NodeRecord, Query};
use ib_mad::{Address, Error, Route};

use super::{Resolver, Target, reach};
use crate::cli;
use crate::context::Context;

/// Whether a text may be a name. What looks like a number never is, however malformed: `010`,
/// `1/3` and `0x1g` must not come to mean whichever host calls itself so.
pub(crate) fn is_name(text: &str) -> bool {
    let text = text.trim().trim_start_matches(['+', '-']);
    text.contains(char::is_alphabetic) && !text.to_ascii_lowercase().starts_with("0x")
}

impl Resolver {
    pub(super) fn named_node(&mut self, cx: &mut Context, name: &str) -> Result<Target> {
        let entry = self.entry(cx, name)?;
        let by_lid = entry.lid.map(Route::Lid);
        let route = entry.route.or(by_lid).with_context(|| format!("{name:?} has no LID"))?;
        let target = reach(cx, route).with_context(|| format!("cannot reach {name:?}"))?;
        let found = target.info.port_guid();
        ensure!(
            found == entry.port_guid,
            "{name:?} is on record as {entry}, but port {found} answers there"
        );
        let shown = by_lid.unwrap_or(route);
        Ok(Target { shown, ..target })
    }

    pub(super) fn named_address(&mut self, cx: &mut Context, name: &str) -> Result<Address> {
        let entry = self.entry(cx, name)?;
        let lid = entry.lid.with_context(|| format!("{name:?} has no LID; is an SM running?"))?;
        // The SA knows which SL leads there. If it cannot tell, 0 is what a bare LID would get.
        let path = entry.route.is_none().then(|| cx.client().ok()?.path_to(entry.port_guid).ok());
        Ok(Address::gsi(lid, path.flatten().map_or(0, |path| path.sl())))
    }

    /// The first port, with a LID if any has one, of the node that has this name.
    fn entry(&mut self, cx: &mut Context, name: &str) -> Result<Entry> {
        let ports = self.ports(cx, name).map_err(|error| match cli::number::<u64>(name) {
            Err(cause) if matches!(error.downcast_ref(), Some(NameError::Unknown(_))) => {
                anyhow!("{cause}, and {error}")
            }
            Err(cause) if !error.is::<NameError>() => {
                error.context(format!("{cause}, and names cannot be looked up"))
            }
            _ => error,
        })?;
        let first = ports.iter().min_by_key(|port| port.lid.is_none());
        let entry = first.context("a node has a port")?.clone();
        match ports.len() {
            1 => cx.verbose(format_args!("{name:?} is {entry}")),
            count => cx.note(format_args!("{name:?} has {count} ports; using {entry}")),
        }
        Ok(entry)
    }

    /// The SA is quick, but may be down, or may not have seen a node or its present description.
    fn ports(&mut self, cx: &mut Context, name: &str) -> Result<Vec<Entry>> {
        let aliased = cx.names.iter().filter(|&(_, alias)| alias.trim() == name.trim());
        let aliased: Vec<_> = aliased.map(|(guid, _)| guid).collect();
        let find = |directory: &Directory| {
            let ports = directory.find(name, |guid| aliased.contains(&guid))?;
            Ok::<Vec<Entry>, NameError>(ports.into_iter().cloned().collect())
        };
        let ports = match find(cached(&mut self.registered, || registered(cx))?) {
            Err(NameError::Unknown(_)) => find(cached(&mut self.discovered, || discovered(cx))?),
            other => other,
        };
        // The map's word stands even while its node is away: a namesake is not what was meant.
        if let Some(guid) = aliased.first() {
            let is_present = match &ports {
                Ok(ports) => ports.iter().any(|port| aliased.contains(&port.node_guid)),
                Err(error) => !matches!(error, NameError::Unknown(_)),
            };
            ensure!(
                is_present,
                "the node name map calls {guid} {name:?}, but that node was not found"
            );
        }
        Ok(ports?)
    }
}

fn cached<T>(slot: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    let value = slot.take().map_or_else(make, Ok)?;
    Ok(slot.insert(value))
}

fn registered(cx: &mut Context) -> Result<Directory> {
    let client = cx.client()?;
    // Discovery can stand in, so a silent SA is not worth the usual wait.
    let retries = std::mem::replace(&mut client.config_mut().retries, 1);
    let table = client.sa_table(&Query::<NodeRecord>::new());
    client.config_mut().retries = retries;
    match table {
        Ok(table) if !table.is_cut() => return Ok(table.iter().collect()),
        Ok(_) => cx.verbose("the SA's list of nodes is cut short"),
        Err(error @ (Error::Request(_) | Error::NoSubnetManager)) => cx.verbose(error),
        Err(fatal) => return Err(fatal.into()),
    }
    Ok(Directory::default())
}

fn discovered(cx: &mut Context) -> Result<Directory> {
    cx.verbose("asking the nodes themselves for their names");
    let mut scan = Scan::default();
    scan.mlnx_ext_port_info = false;
    let fabric = cx.sweep("looking for the name", |client| client.scan(scan))?;
    if !fabric.faults().is_empty() {
        cx.note("parts of the fabric could not be read, so the name was not looked for there");
    }
    Ok(Directory::from(&fabric))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_looks_like_a_number_is_a_name() {
        for text in ["5", "010", "70000", "0x1g", "0X", "-1", "+0x5", " 5", "1/3", "0,1", "1.5", ""]
        {
            assert!(!is_name(text), "{text}");
        }
        for text in ["gpu04", "4036-spine", "beef", "r1 n2"] {
            assert!(is_name(text), "{text}");
        }
    }
}
