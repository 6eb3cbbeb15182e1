//! The records that differ between two fabrics.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use ib_mad::fabric::Port;

use super::TYPES;
use crate::topology::View;
use crate::topology::diff::{self, Change, Pair, Rules};
use crate::topology::record::Records;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Key {
    Sw,
    Ca,
    Router,
    Port,
    Lid,
    Nodedesc,
}

/// The keys that stand for [`TYPES`].
const TYPE_KEYS: [Key; 3] = [Key::Sw, Key::Ca, Key::Router];

/// The value of `--diffcheck`.
#[derive(Clone)]
pub(super) struct Checks(Vec<Key>);

impl Checks {
    pub(super) fn parse(text: &str) -> Result<Self> {
        diff::keys(text).map(Self)
    }

    pub(super) fn validate(&self) -> Result<()> {
        ensure!(
            TYPE_KEYS.into_iter().any(|key| self.has(key)),
            "--diffcheck would compare nothing: add sw, ca or router"
        );
        Ok(())
    }

    pub(super) fn changes<'a>(&self, views: [&View<'a>; 2]) -> Vec<Change<'a>> {
        let types = TYPES.into_iter().zip(TYPE_KEYS);
        let chosen = types.filter(|&(_, key)| self.has(key));
        chosen.flat_map(|(kind, _)| diff::changes(views, Some(kind), self)).collect()
    }

    fn has(&self, key: Key) -> bool {
        self.0.contains(&key)
    }
}

impl Rules for Checks {
    fn lid(&self) -> bool {
        self.has(Key::Lid)
    }

    fn description(&self) -> bool {
        self.has(Key::Nodedesc)
    }

    fn port_differs(&self, ports: Pair<Port<'_>>) -> bool {
        let (other_guid, other_lid) = match ports {
            [Some(old), Some(new)] => (old.guid() != new.guid(), View::lid(old) != View::lid(new)),
            _ => (false, false),
        };
        let other_cable = other_guid || self.cable_differs(ports);
        let has_line = ports.iter().flatten().any(|port| port.peer().is_some());
        has_line && ((self.has(Key::Port) && other_cable) || (self.lid() && other_lid))
    }
}

pub(super) fn write(
    out: &mut impl Write,
    views: [&View<'_>; 2],
    checks: &Checks,
    full: bool,
) -> io::Result<()> {
    let records = |view| Records::new(view, full);
    for change in checks.changes(views) {
        let mut nodes = diff::sides(views, change.nodes);
        let [Some(old), Some(_)] = change.nodes else {
            nodes.try_for_each(|(view, mark, node)| records(view).node(out, node, mark))?;
            continue;
        };
        records(views[0]).ids(out, old, "")?;
        match change.is_altered {
            true => nodes.try_for_each(|(view, mark, n)| records(view).own_line(out, n, mark))?,
            false => records(views[0]).own_line(out, old, "")?,
        }
        change.write_port_counts(out)?;
        for (view, mark, port) in change.ports.iter().flat_map(|&p| diff::sides(views, p)) {
            records(view).cable(out, port, mark)?;
        }
    }
    Ok(())
}
