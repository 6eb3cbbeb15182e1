//! `cable-moved`, `cable-missing` and `cable-extra`.

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::plan::{Comparison, Entry, Move};
use super::subnets::{self, Holder};
use super::{Endpoint, Finding, Kind, Place, Severity, ports, words};
use crate::analysis::grouping;
use crate::fabric::Port;
use crate::shape::host_of_adapter;

pub(super) const MOVED: Rule = Rule {
    name: "cable-moved",
    kind: Kind::CableMoved,
    severity: Severity::Warning,
    summary: "a cable leads to another port than in the plan",
    advice: "Plug it where the plan says, or correct the plan.",
};

pub(super) const SWAPPED: Rule = Rule {
    name: "cables-swapped",
    summary: "cables are in each other's ports",
    advice: "Plug them where the plan says, or correct the plan. If they are all of one device, \
             that may only have the wrong name.",
    ..MOVED
};

pub(super) const MISSING: Rule = Rule {
    name: "cable-without-link",
    kind: Kind::CableMissing,
    severity: Severity::Warning,
    summary: "a cable of the plan has no link",
    advice: "A port that is Polling hears nothing: see that the far device is on, and reseat or \
             replace the cable. One that is Disabled was turned off; ibportstate enables it.",
};

pub(super) const GONE: Rule = Rule {
    name: "device-gone",
    severity: Severity::Critical,
    summary: "a device of the plan is gone, with all its cables",
    advice: "See that it has power and has started. If it is there under another name, correct \
             the plan or give a name map.",
    ..MISSING
};

const EXTRA: Rule = Rule {
    name: "cable-unplanned",
    kind: Kind::CableExtra,
    severity: Severity::Warning,
    summary: "a cable is not in the plan",
    advice: "Add it to the plan, or unplug it.",
};

const NEW: Rule = Rule {
    name: "device-unplanned",
    summary: "a device and its cables are not in the plan",
    ..EXTRA
};

pub(super) const REVEALED: Rule = Rule {
    name: "device-unseen-in-plan",
    severity: Severity::Hint,
    summary: "a device did not answer when the plan was saved",
    advice: "Save the plan again.",
    ..EXTRA
};

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let Some(plan) = &inputs.planned else {
        return;
    };
    for (socket, nodes) in plan.ambiguous() {
        let reason = format!("{nodes} nodes have that name; use GUIDs, or a name map");
        exam.skip(format!("the cables of \"{}\"", socket.name), reason);
    }
    let InSubnet { findings, elsewhere } = in_subnet(exam, plan);
    exam.findings.extend(findings);
    exam.skip_at(elsewhere, of_other_subnet);
}

/// A comparison, as far as it concerns this subnet.
pub(super) struct InSubnet {
    pub(super) findings: Vec<Finding>,
    /// The cables that may be of another one.
    pub(super) elsewhere: Vec<Place>,
}

pub(super) fn of_other_subnet(cables: usize) -> String {
    format!("{} that may be on another subnet", words::count(cables, "cable"))
}

pub(super) fn in_subnet<'a>(exam: &Exam<'a>, plan: &Comparison<'_, 'a>) -> InSubnet {
    let holder = |entry: Entry<'_>, side: usize| {
        let node = plan.end(exam, entry, side).node.and_then(|node| exam.fabric.node(node));
        match node {
            _ if plan.is_absent(entry.devices[side]) => Holder::Absent(entry.devices[side]),
            Some(node) if node.is_switch() => Holder::Switch,
            _ => Holder::Host,
        }
    };
    let holders: Vec<_> =
        plan.missing.iter().map(|&entry| [holder(entry, 0), holder(entry, 1)]).collect();
    let (mut here, mut elsewhere) = (Vec::new(), Vec::new());
    for (&entry, is_elsewhere) in plan.missing.iter().zip(subnets::may_be_elsewhere(&holders)) {
        if is_elsewhere {
            let absent = usize::from(!plan.is_absent(entry.devices[0]));
            let place =
                Place::new(plan.end(exam, entry, absent), Some(plan.end(exam, entry, 1 - absent)));
            elsewhere.push(place.noting(
                "it was not found, and should have no cable to a switch of this subnet; -C and -P \
                 choose another local port",
            ));
        } else {
            here.push(entry);
        }
    }
    InSubnet { findings: findings(exam, plan, here), elsewhere }
}

/// `unplugged` are those of the plan's missing cables that count.
pub(super) fn findings<'a>(
    exam: &Exam<'a>,
    plan: &Comparison<'_, 'a>,
    unplugged: Vec<Entry<'_>>,
) -> Vec<Finding> {
    let mut findings =
        [missing(exam, plan, unplugged), moved(exam, plan), extra(exam, plan)].concat();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.places.len()));
    findings
}

/// Cables that have taken each other's ports are one mistake.
fn moved(exam: &Exam<'_>, plan: &Comparison<'_, '_>) -> Vec<Finding> {
    let taken = |moved: &&Move<'_, '_>| {
        let ends = [plan.port_at(moved.entry, 1 - moved.side), moved.port.peer()];
        ends.map(|port| port.map(|port| port.id())).into_iter().flatten()
    };
    let planned = |moved: &Move<'_, '_>| {
        let end = |side| plan.end(exam, moved.entry, side);
        Place::new(end(moved.side), Some(end(1 - moved.side)))
    };
    let groups = grouping::groups(plan.moved.iter().collect(), taken).into_iter();
    let findings = groups.map(|group| {
        if let [only] = group[..] {
            let place = exam.place(only.port);
            return MOVED.finding(planned(only).to_string(), place.to_string()).at([place]);
        }
        let found = match group.len() {
            2 => "2 cables, one in the other's port".into(),
            cables => format!("{cables} cables, each in the next one's port"),
        };
        let places = group.iter().map(|moved| {
            let far = plan.end(exam, moved.entry, 1 - moved.side);
            exam.place(moved.port).noting(format!("instead of {far}"))
        });
        SWAPPED.finding("each cable in its own port", found).at(places)
    });
    findings.collect()
}

/// What the cables of one absent or new device have in common. A host has several adapters.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Owner {
    Host(String),
    Device(usize),
}

impl Owner {
    fn of(name: &str, device: usize) -> Self {
        host_of_adapter(name).map_or(Self::Device(device), |host| Self::Host(host.into()))
    }
}

/// The names of some devices, those with the most cables first.
fn names(owners: Vec<(Owner, String)>) -> String {
    let mut groups = grouping::groups(owners, |(owner, _)| [owner.clone()]);
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    words::list(groups.iter().filter_map(|group| match &group[..] {
        [(Owner::Host(name), _), _, ..] | [(_, name), ..] => Some(name),
        [] => None,
    }))
}

fn missing(exam: &Exam<'_>, plan: &Comparison<'_, '_>, entries: Vec<Entry<'_>>) -> Vec<Finding> {
    let absent = |entry: &Entry<'_>| -> Vec<_> {
        let sides = (0..2).filter(|&side| plan.is_absent(entry.devices[side]));
        let owner = |side: usize| {
            let name = plan.end(exam, *entry, side).name;
            (Owner::of(&name, entry.devices[side]), name)
        };
        sides.map(owner).collect()
    };
    let groups =
        grouping::groups(entries, |entry| absent(entry).into_iter().map(|(owner, _)| owner));
    let findings = groups.into_iter().map(|group| {
        let mut places: Vec<_> = group.iter().map(|&entry| unplugged(exam, plan, entry)).collect();
        if let [only] = &mut places[..] {
            let found = only.note.take().unwrap_or_default();
            return MISSING.finding("a link", format!("none: {found}")).at(places);
        }
        places.sort_by_key(|place| place.end.node.is_none());
        let names = names(group.iter().flat_map(absent).collect());
        let expected = format!("{names}, with {} cables", places.len());
        GONE.finding(expected, "not in the fabric").at(places)
    });
    findings.collect()
}

/// A missing cable, from an end that is there, with what is known of both ends as its note.
fn unplugged(exam: &Exam<'_>, plan: &Comparison<'_, '_>, entry: Entry<'_>) -> Place {
    let near = usize::from(plan.port_at(entry, 0).is_none() && !plan.is_absent(entry.devices[1]));
    let [end, peer] = [near, 1 - near].map(|side| plan.end(exam, entry, side));
    let state = |side: usize, end: &Endpoint| match plan.port_at(entry, side) {
        Some(port) => Some(match port.peer() {
            Some(other) => format!("{end} is cabled to {}", exam.end(other)),
            None => format!("{end} is {}", words::state(port)),
        }),
        None if plan.is_absent(entry.devices[side]) => Some(format!("{} is absent", end.name)),
        None => {
            let (node, port) = (exam.fabric.node(end.node?)?, end.port?);
            (!node.info().has_port(port)).then(|| format!("{} has no port {port}", end.name))
        }
    };
    let states = state(near, &end).into_iter().chain(state(1 - near, &peer));
    let note = words::list(states);
    Place::new(end, Some(peer)).noting(note)
}

fn extra<'a>(exam: &Exam<'a>, plan: &Comparison<'_, 'a>) -> Vec<Finding> {
    let planned = plan.planned_nodes();
    let new = |&(a, b): &(Port<'_>, Port<'_>)| -> Vec<_> {
        let nodes = [a.node(), b.node()].into_iter();
        let new = nodes.filter(|node| !planned.contains(&node.id()));
        new.map(|node| (Owner::of(&exam.name(node), node.id().index()), exam.name(node))).collect()
    };
    let groups =
        grouping::groups(plan.extra(), |cable| new(cable).into_iter().map(|(owner, _)| owner));
    let findings = groups.into_iter().map(|group| {
        let found = match group[..] {
            [(a, b)] => format!("a {} link", ports::rate(a, b)),
            _ => {
                let names = names(group.iter().flat_map(new).collect());
                format!("{names}, with {} cables", group.len())
            }
        };
        let was_peerless = group.iter().any(|&(a, b)| plan.was_peerless(a) || plan.was_peerless(b));
        let finding = match group.len() {
            _ if was_peerless => REVEALED.finding("a link whose end could not be seen", found),
            1 => EXTRA.finding("no cable", found),
            _ => NEW.finding("no such device", found),
        };
        finding.at(group.iter().map(|&(a, _)| exam.place(a)))
    });
    findings.collect()
}
