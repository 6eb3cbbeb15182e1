//! One link of a path, with the counters of both its ends.

use std::fmt;

use ib_mad::fabric::{Port, PortId};
use ib_mad::pma::Counter;
use ib_mad::shape::Shape;
use serde::Serialize;
use serde_json::Value;

use crate::output::json;
use crate::tools::ibfabric::examine::Examined;
use crate::tools::ibfabric::{describe, show};

/// It displays as `leaf1 port 7 -> spine1 port 2`.
#[derive(Serialize)]
pub(super) struct Hop {
    pub(super) from: End,
    /// `None` if the link is down, or nothing answers through it.
    pub(super) to: Option<End>,
    #[serde(flatten)]
    rate: Value,
    /// Such as `Active, 4x NDR, 400 Gb/s`.
    #[serde(skip)]
    pub(super) link: String,
}

#[derive(Serialize)]
pub(super) struct End {
    name: String,
    node_guid: String,
    port: u8,
    pub(super) lid: Option<u16>,
    state: String,
    /// The counters that are not zero, or `None` if they were not read.
    pub(super) counters: Option<Vec<Count>>,
    phy: Option<Value>,
    #[serde(skip)]
    pub(super) phy_lines: Vec<(&'static str, String)>,
    #[serde(skip)]
    pub(super) id: PortId,
}

/// It displays as `PortXmitDiscards 85 (+3)`.
#[derive(Serialize)]
pub(super) struct Count {
    name: &'static str,
    value: u64,
    saturated: bool,
    /// The increase since the earlier snapshot, if that is known.
    rise: Option<u64>,
    #[serde(skip)]
    pub(super) counter: Counter,
}

impl Hop {
    pub(super) fn new(examined: &Examined, shape: &Shape<'_>, exit: Port<'_>) -> Self {
        Self {
            from: End::new(examined, shape, exit),
            to: exit.peer().map(|peer| End::new(examined, shape, peer)),
            rate: json::link(exit.link()),
            link: describe::link(exit),
        }
    }

    pub(super) fn ends(&self) -> impl Iterator<Item = &End> {
        std::iter::once(&self.from).chain(&self.to)
    }

    /// The worst error counter at either end. A rising counter outranks a steady one, and a link
    /// error outranks a dropped packet.
    pub(super) fn worst_count(&self) -> Option<((bool, bool, u64), &End, &Count)> {
        let counts =
            self.ends().flat_map(|end| end.counters.iter().flatten().map(move |own| (end, own)));
        let errors = counts.filter(|(_, own)| own.counter.kind() == ib_mad::pma::Kind::Error);
        let rank = |own: &Count| {
            let rise = own.rise.filter(|&rise| rise > 0);
            (rise.is_some(), own.counter.is_of_link(), rise.unwrap_or(own.value))
        };
        errors.map(|(end, own)| (rank(own), end, own)).max_by_key(|own| own.0)
    }
}

impl End {
    pub(super) fn new(examined: &Examined, shape: &Shape<'_>, port: Port<'_>) -> Self {
        let (snapshot, phy) = (&examined.snapshot, examined.snapshot.phy.as_ref());
        let counters = snapshot.counters.get(port.id()).map(|own| {
            let counted = own.counters.iter().filter(|(_, reading)| reading.raw() > 0);
            let count = |(counter, reading): (Counter, ib_mad::pma::Reading)| Count {
                name: counter.name(),
                value: reading.raw(),
                saturated: reading.is_saturated(),
                rise: (examined.since.as_ref())
                    .and_then(|earlier| snapshot.since(earlier, port.id(), counter).least_rise()),
                counter,
            };
            counted.map(count).collect()
        });
        Self {
            name: shape.label(port.node()).to_string(),
            node_guid: port.node().guid().to_string(),
            port: port.number(),
            lid: port.lid().map(|lid| lid.0),
            state: describe::state(port),
            counters,
            phy: phy.and_then(|phy| show::port_phy(phy, port)),
            phy_lines: phy.map(|phy| show::link_lines(phy, port)).unwrap_or_default(),
            id: port.id(),
        }
    }
}

impl fmt::Display for Hop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.from.fmt(f)?;
        self.to.iter().try_for_each(|to| write!(f, " -> {to}"))
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.name, self.port)
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.counter, self.value)?;
        self.rise.iter().try_for_each(|rise| write!(f, " (+{rise})"))?;
        f.write_str(if self.saturated { " (at its ceiling)" } else { "" })
    }
}
