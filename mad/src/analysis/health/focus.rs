//! What concerns the hosts of [`Checks::hosts`](super::Checks::hosts).

use std::collections::HashSet;
use std::sync::Arc;

use super::exam::Exam;
use super::{Endpoint, Finding, Kind, Place};
use crate::fabric::Fabric;
use crate::names::HostList;
use crate::shape::{Footprint, host_in_name, host_key};
use crate::smp::PortInfo;

pub(super) struct Focus {
    footprint: Footprint,
    /// The [`host_key`] of each.
    names: HashSet<String>,
}

/// Keeps the exam to these hosts from now on, and names those that are not there.
pub(super) fn set(exam: &mut Exam<'_>, hosts: &HostList) {
    let footprint = Footprint::of(&exam.shape, exam.snapshot.tables.as_ref(), hosts, &exam.names);
    let absent = footprint.absent();
    match absent.len() {
        0 => {}
        1 => exam.skip(format!("the host {absent}"), "no adapter in the fabric has that name"),
        _ => exam.skip(format!("the hosts {absent}"), "no adapter in the fabric has those names"),
    }
    exam.focus = Some(Focus { footprint, names: hosts.iter().map(host_key).collect() });
}

impl Focus {
    pub(super) fn has_finding(&self, fabric: &Fabric, finding: &Finding) -> bool {
        let is_ours = |host: &Arc<str>| self.names.contains(&host_key(host));
        // Of a link that is there, the footprint knows whether the hosts use it.
        let is_link = |place: &Place| {
            place.end.port_id().and_then(|port| fabric.port(port)?.peer()).is_some()
        };
        matches!(finding.kind, Kind::NoSm | Kind::MultipleMasters | Kind::CreditLoop)
            || finding.places.is_empty()
            || finding.places.iter().any(|place| self.has_place(fabric, place))
            || finding.hosts.cut_off.iter().any(is_ours)
            || (!finding.places.iter().all(is_link) && finding.hosts.slowed.iter().any(is_ours))
    }

    pub(super) fn has_place(&self, fabric: &Fabric, place: &Place) -> bool {
        let has_end = |end: &Endpoint| {
            let Some(node) = end.node.and_then(|node| fabric.node(node)) else {
                return host_in_name(&end.name)
                    .is_some_and(|host| self.names.contains(&host_key(host)));
            };
            let port = end.port.filter(|&number| number != 0 && node.is_switch());
            match port.and_then(|number| node.port(number)) {
                // A link whose far end is not known may lead to one of the hosts, so then the
                // switch decides.
                Some(port)
                    if place.peer.is_some() || port.info().is_some_and(PortInfo::is_down) =>
                {
                    self.footprint.has_port(port.id())
                }
                _ => self.footprint.has_node(node.id()),
            }
        };
        place.ends().any(has_end)
    }
}
