//! Drops the observations that are caused by drained hosts being down or rebooting. Other faults of
//! those hosts, such as a lost lane, are kept.

use std::collections::{HashMap, HashSet};

use crate::analysis::health::evidence::Evidence;
use crate::analysis::health::rule::{Blames, Harms, Observation, Observations};
use crate::analysis::health::{Endpoint, Place};
use crate::analysis::shape::host_key;
use crate::subnet::names::HostList;

pub(super) struct Drained<'e, 'a> {
    evidence: &'e Evidence<'a>,
    /// The [`host_key`] of each host.
    names: HashSet<String>,
}

impl<'e, 'a> Drained<'e, 'a> {
    pub(super) fn new(evidence: &'e Evidence<'a>, hosts: &HostList) -> Self {
        Self { evidence, names: hosts.iter().map(host_key).collect() }
    }

    /// Takes out the observations that the maintenance accounts for, and returns them.
    pub(super) fn filter(&self, out: &mut Observations) -> Vec<Observation> {
        let mut dropped: Vec<_> = out.list.extract_if(.., |own| self.is_downtime(own)).collect();
        // Also drop their effects, such as packets that were discarded while the host rebooted.
        // Otherwise those would become findings of their own.
        let mut causes = HashMap::<_, Vec<_>>::new();
        for own in &dropped {
            let ports = own.place.iter().flat_map(Place::ports).chain(own.accounts_for.clone());
            ports.for_each(|port| causes.entry(port).or_default().push(own.rule.explains));
        }
        dropped.extend(out.list.extract_if(.., |own| {
            let ports = own.place.iter().flat_map(Place::ports);
            let mut here = ports.filter_map(|port| causes.get(&port)).flatten();
            // A link that is up may have a real fault as well as the reboots.
            let is_of_cable = own.rule.blames != Blames::Ports
                && own.place.as_ref().is_some_and(|place| place.is_linked);
            !is_of_cable && here.any(|explains| explains.covers(own.rule))
        }));
        out.skipped.retain_mut(|part| {
            let had_places = !part.places.is_empty();
            part.places.retain(|place| !self.host_at(place).is_some_and(|end| self.is_down(end)));
            !had_places || !part.places.is_empty()
        });
        dropped
    }

    fn is_downtime(&self, own: &Observation) -> bool {
        let host = own.place.as_ref().and_then(|place| self.host_at(place));
        host.is_some_and(|host| {
            let is_at_dead_link = own.harms == Harms::Nobody && self.is_down(host);
            own.rule.kind.is_absence() || own.only_counts_downs || is_at_dead_link
        })
    }

    /// The end of a place that is a drained host. Returns `None` if the other end is missing too,
    /// since the host is then not the cause.
    fn host_at<'p>(&self, place: &'p Place) -> Option<&'p Endpoint> {
        let is_drained = |end: &&Endpoint| {
            end.host.as_ref().is_some_and(|host| self.names.contains(&host_key(host)))
        };
        let host = place.ends().find(is_drained)?;
        place.ends().all(|end| is_drained(&end) || end.node.is_some()).then_some(host)
    }

    fn is_down(&self, adapter: &Endpoint) -> bool {
        self.evidence.node(adapter).is_none_or(|node| !node.has_active_port())
    }
}
