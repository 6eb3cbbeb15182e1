//! The hosts that a plan or an earlier snapshot has at, or behind, a device that cannot be seen.

use std::collections::{HashMap, HashSet};

use ib_umad::Guid;

use super::roster::{HostId, Roster};
use crate::analysis::grouping;
use crate::health::Endpoint;
use crate::health::exam::Exam;
use crate::health::inputs::Inputs;
use crate::names::Parts;
use crate::names::stem;
use crate::shape::host_of_adapter;

type Device = (Option<Guid>, String);

/// A device with more cables than this is no host.
const MAX_HOST_CABLES: usize = 16;

#[derive(Default)]
pub(super) struct Unseen {
    /// Each device's index in `parts`, and whether it is a switch.
    devices: HashMap<Device, (usize, bool)>,
    /// One host alone, or all that are cabled to some unseen switches that hang together.
    parts: Vec<Vec<HostId>>,
    /// The cables that should be there, and were not seen.
    pub(super) cables: Vec<[Endpoint; 2]>,
}

fn device(end: &Endpoint) -> Device {
    (end.guid, end.name.clone())
}

impl Unseen {
    pub(super) fn new(exam: &Exam<'_>, inputs: &Inputs<'_>, roster: &mut Roster) -> Self {
        let cables = inputs.earlier.iter().chain(&inputs.planned).flat_map(|plan| {
            plan.unplugged().map(|entry| [0, 1].map(|side| plan.end(exam, entry, side)))
        });
        let (cables, mut unseen) = (cables.collect::<Vec<_>>(), Self::default());
        if cables.is_empty() {
            return unseen;
        }
        let switches = switches(exam, &cables);
        let is_switch = |end: &Endpoint| end.node.is_none() && switches.contains(&device(end));
        let mut host = |end: &Endpoint| match end.node {
            Some(node) => roster.of(exam.fabric.node(node)?),
            None if is_switch(end) => None,
            None => roster.add_absent(end),
        };
        for end in cables.iter().flatten().filter(|end| end.node.is_none() && !is_switch(end)) {
            unseen.devices.entry(device(end)).or_insert_with(|| {
                unseen.parts.push(Vec::from_iter(host(end)));
                (unseen.parts.len() - 1, false)
            });
        }
        // With no switch in sight it is the local host that is cut off, and not all the others.
        let sees_fabric = exam.fabric.switches().next().is_some();
        let keys = |cable: &[Endpoint; 2]| {
            cable.each_ref().map(|end| is_switch(end).then(|| device(end))).into_iter().flatten()
        };
        for group in grouping::groups(cables.clone(), keys) {
            let part = (unseen.parts.len(), true);
            unseen.devices.extend(group.iter().flat_map(keys).map(|switch| (switch, part)));
            let ends = group.iter().flatten().filter(|_| sees_fabric);
            unseen.parts.push(ends.filter_map(&mut host).collect());
        }
        Self { cables, ..unseen }
    }

    /// The index of a device's part, and the hosts that are lost with it.
    pub(super) fn hosts(&self, end: &Endpoint) -> Option<(usize, &[HostId])> {
        let &(part, _) = self.devices.get(&device(end))?;
        Some((part, &self.parts[part]))
    }

    pub(super) fn is_switch(&self, end: &Endpoint) -> bool {
        self.devices.get(&device(end)).is_some_and(|&(_, is_switch)| is_switch)
    }
}

/// A plan does not say which devices are switches. Their names tell, or else their cables.
fn switches(exam: &Exam<'_>, cables: &[[Endpoint; 2]]) -> HashSet<Device> {
    let mut by_stem = HashMap::<String, Option<bool>>::new();
    for node in exam.fabric.nodes() {
        let (name, is_switch) = (exam.name(node), node.is_switch());
        let known = by_stem.entry(stem(Parts::of(&name).host.unwrap_or(&name)));
        known.or_insert(Some(is_switch)).take_if(|known| *known != is_switch);
    }
    let by_name = |end: &Endpoint| {
        let parts = Parts::of(&end.name);
        match end.node.and_then(|node| exam.fabric.node(node)) {
            Some(node) => Some(node.is_switch()),
            None if host_of_adapter(&end.name).is_some() => Some(false),
            None if parts.model.is_some() => Some(true),
            None => *by_stem.get(&stem(parts.host?))?,
        }
    };
    let (mut switches, mut ports) = (HashSet::new(), HashMap::<_, HashSet<_>>::new());
    for (near, far) in cables.iter().flat_map(|[a, b]| [(a, b), (b, a)]) {
        let far_ends = ports.entry(device(near)).or_default();
        far_ends.insert((&far.name, far.port));
        let is_large = far_ends.len().max(near.port.map_or(0, usize::from)) > MAX_HOST_CABLES;
        if by_name(near).unwrap_or_else(|| is_large || by_name(far) == Some(false)) {
            switches.insert(device(near));
        }
    }
    switches
}
