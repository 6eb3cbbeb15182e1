//! [`ib_mad::fake`], with this project's topologies and programs on it. It simulates what ibsim
//! cannot: XDR, combined routes, links that train again, and nodes that are slow or lie.

mod tool;
mod topology;
mod xdr;

use std::ops::Deref;

pub use ib_mad::fake::{Answer, Cable, Counter, End, Modes, Network, Node, Port, Request, Speed};

/// A fake fabric on which [`ours`](Self::ours) runs a tool.
#[derive(Clone, Debug)]
pub struct Fake(ib_mad::fake::Fake);

impl Fake {
    /// A fabric that is up. The first node sends the requests.
    pub fn new(
        nodes: impl IntoIterator<Item = Node>,
        cables: impl IntoIterator<Item = Cable>,
    ) -> Self {
        Self(ib_mad::fake::Fake::new(nodes, cables))
    }

    /// A fabric that no subnet manager has configured.
    pub fn without_sm(
        nodes: impl IntoIterator<Item = Node>,
        cables: impl IntoIterator<Item = Cable>,
    ) -> Self {
        Self(ib_mad::fake::Fake::without_sm(nodes, cables))
    }

    /// A fabric that is up, from one of the texts of [`topology`](crate::topology).
    pub fn from_topology(text: &str) -> Self {
        let (nodes, cables) = topology::parse(text);
        Self::new(nodes, cables)
    }

    /// [`topology::LAB`](crate::topology::LAB).
    pub fn lab() -> Self {
        Self::from_topology(crate::topology::LAB)
    }
}

impl Deref for Fake {
    type Target = ib_mad::fake::Fake;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Changes one entry of a switch's unicast table.
pub fn reroute(fake: &Fake, switch: &str, lid: usize, port: u8) {
    fake.change(|network| network.node(switch).unicast[lid] = port);
}
