//! Which of a plan's absent devices belong to this subnet at all.
//!
//! A host may have adapters on several subnets, and one plan may have them all. A device is known
//! to be gone only if the plan joins it to a switch that is here.

use std::collections::{HashMap, HashSet};

/// One end of a planned cable that has no link.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    /// A switch of this subnet.
    Switch,
    /// A host or router that has a port on this subnet.
    Host,
    /// The device with this index, which was not found.
    Absent(usize),
}

/// For each cable, whether it may be on another subnet.
pub(super) fn may_be_elsewhere(cables: &[[Holder; 2]]) -> Vec<bool> {
    let (mut next, mut serve_hosts) = (Vec::new(), HashSet::new());
    let mut neighbours = HashMap::<usize, Vec<usize>>::new();
    for (near, far) in cables.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
        match (near, far) {
            (Holder::Absent(device), Holder::Switch) => next.push(device),
            (Holder::Absent(device), Holder::Host) => drop(serve_hosts.insert(device)),
            (Holder::Absent(device), Holder::Absent(other)) => {
                neighbours.entry(device).or_default().push(other)
            }
            _ => {}
        }
    }
    // A host that is off may have cables to two subnets. Do not follow them to the other subnet's
    // switches, which would then count as down.
    let mut gone = HashSet::new();
    while let Some(device) = next.pop() {
        if gone.insert(device) {
            let beyond = neighbours.get(&device).into_iter().flatten();
            next.extend(beyond.filter(|other| !serve_hosts.contains(other)));
        }
    }
    let is_unknown = |end: &Holder| matches!(end, Holder::Absent(device) if !gone.contains(device));
    cables.iter().map(|ends| ends.iter().any(is_unknown)).collect()
}
