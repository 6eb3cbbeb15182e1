//! The ports of an XDR adapter that are the planes of one port.

use super::Port;
use crate::wire::link::{Speed, Width};

impl<'a> Port<'a> {
    /// All planes of the port that this port is part of, in order of number. For an ordinary port,
    /// this yields only the port itself.
    ///
    /// An XDR adapter has a port for each plane. These ports have one lane each and share a LID.
    /// Before LIDs are assigned, one-lane ports count as planes if they share a port GUID or run at
    /// XDR. A plane that is down cannot be seen, so it is not included.
    pub fn planes(&self) -> impl Iterator<Item = Port<'a>> + Clone + use<'a> {
        let (own, node) = (*self, self.node());
        let may_have_others = !node.is_switch() && node.ports().len() > 1 && has_one_lane(own);
        let others = node.ports().take(if may_have_others { usize::MAX } else { 0 });
        let planes = others.filter(move |&other| other.id() == own.id() || are_planes(own, other));
        planes.chain((!may_have_others).then_some(own))
    }

    /// Whether it is one of several [planes](Self::planes).
    pub fn is_plane(&self) -> bool {
        self.planes().nth(1).is_some()
    }

    /// Whether this port is the first of its planes. This is also true for an ordinary port.
    pub fn is_first_plane(&self) -> bool {
        self.planes().next().is_none_or(|first| first.id() == self.id())
    }

    /// Whether the two are the same port, or planes of one.
    pub(crate) fn is_one_with(&self, other: Port<'_>) -> bool {
        self.id() == other.id() || self.planes().any(|plane| plane.id() == other.id())
    }
}

fn has_one_lane(port: Port<'_>) -> bool {
    port.width() == Some(Width::X1)
}

fn are_planes(a: Port<'_>, b: Port<'_>) -> bool {
    has_one_lane(b)
        && match (a.lid(), b.lid()) {
            (Some(a), Some(b)) => a == b,
            _ => a.guid() == b.guid() || [a, b].iter().all(|end| end.speed() == Some(Speed::Xdr)),
        }
}
