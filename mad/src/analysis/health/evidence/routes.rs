//! Turns broken routes into observations.

use super::{Derived, Evidence};
use crate::analysis::health::rule::{Group, Observations, Subject};
use crate::analysis::health::words;
pub(crate) use crate::analysis::routes::{Routes, Spread};
use crate::subnet::routing::End;

impl Derived for Routes {
    fn derive(evidence: &Evidence<'_>) -> Self {
        let tables = evidence.snapshot.tables.as_ref();
        tables.map(|tables| Self::follow(&evidence.shape, tables)).unwrap_or_default()
    }
}

/// Observes the broken routes that have a host at exactly `hosts` of their two ends (0, 1 or 2).
pub(crate) fn observe_breaks(evidence: &Evidence<'_>, out: &mut Observations, hosts: usize) {
    for own in evidence.get::<Routes>().breaks.iter().filter(|own| own.hosts == hosts) {
        let ((from, lid, to), node) = (own.example, |id| evidence.fabric.node(id));
        let Some((switch, to)) = node(own.switch).zip(node(to)) else {
            continue;
        };
        let mut lids = format!("LID {lid} ({})", evidence.shape.label(to));
        if own.lids > 1 {
            lids += &format!(" and {}", words::count(own.lids - 1, "more LID"));
        }
        let found = match &own.end {
            End::NoEntry => format!("has no entry for {lids}"),
            End::LinkDown(_) => format!("is Down, but is the way to {lids}"),
            End::NoSuchPort(port) => format!("sends {lids} to port {port}, which it does not have"),
            End::Misdelivered => format!("delivers {lids} to the wrong node"),
            End::Loop => format!("sends {lids} round in a loop"),
            other => format!("cannot forward {lids}: {other}"),
        };
        // A LID that is missing from every switch has one cause, and so does a switch with an empty
        // table. So all routes that break in the same way make one finding.
        let place = evidence.place_in(switch, own.port);
        let subject = Subject::new(own.end.kind(), &place.end);
        out.at(place, "a route between every two end ports", found)
            .about(subject)
            .with("routes", own.routes as u64)
            .with("lids", own.lids as u64)
            .ranked(own.routes as u64)
            .trying(from.map(|from| format!("ibtracert {from} {lid}")))
            .isolating(own.isolated.iter().copied())
            .slowing(own.slowed.iter().copied());
    }
}

/// The message for broken routes. `between` names their ends, such as `hosts`.
pub(crate) fn tell(group: &mut Group<'_>, between: &str) -> String {
    let (routes, first) = (words::count(group.sum("routes"), "route"), &group.observations[0]);
    let at = first.ends().next().map(ToString::to_string).unwrap_or_default();
    format!("{at} {}; this breaks {routes} between {between}", first.found)
}
