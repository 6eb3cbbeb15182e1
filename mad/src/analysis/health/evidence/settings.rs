//! The settings that the subnet manager gives to both ends of a link, and to every end port.

use std::fmt::Display;

use super::{Evidence, managers, ports};
use crate::analysis::grouping::counts;
use crate::analysis::health::rule::{Group, Observations, Subject};
use crate::analysis::health::words;
use crate::subnet::fabric::Port;
use crate::wire::smp::PortInfo;

/// If at least this many links of one switch differ in the same way, they make one finding.
const MANY_LINKS: usize = 3;

/// The links that are Active at both ends, with the PortInfo of each end.
pub(crate) fn links<'a>(
    evidence: &Evidence<'a>,
) -> impl Iterator<Item = (Port<'a>, Port<'a>, [&'a PortInfo; 2])> + Clone {
    let active = evidence.links().filter(|(a, b)| a.is_active() && b.is_active());
    active.filter_map(|(a, b)| Some((a, b, [a.info()?, b.info()?])))
}

/// Observes each link whose ends differ in a setting, at the end with the lower value. `value`
/// returns the setting's code (0 if unknown) and its text.
pub(crate) fn observe_unequal<T: Display>(
    evidence: &Evidence<'_>,
    out: &mut Observations,
    name: &str,
    value: fn(&PortInfo) -> (u8, T),
) {
    let unequal = links(evidence).filter_map(|(a, b, infos)| {
        let mut ends = [(a, value(infos[0])), (b, value(infos[1]))];
        ends.sort_by_key(|(_, (code, _))| *code);
        (ends[0].1.0 != 0 && ends[0].1.0 != ends[1].1.0).then_some(ends)
    });
    let unequal: Vec<_> = unequal.collect();
    let at_node =
        counts(unequal.iter().flat_map(|ends| [0, 1].map(|side| (ends[side].0.node().id(), side))));
    for ends @ [(port, (low, near)), (_, (high, far))] in &unequal {
        let found = format!("{near} at {}, and {far} at the far end", evidence.end(*port));
        let observation = out
            .at(evidence.place(*port), "the same at both ends", found)
            .trying(words::port_info(*port));
        observation.with(name, u64::from(*low)).with(&format!("peer_{name}"), u64::from(*high));
        if let Some(side) =
            (0..2).find(|&side| at_node[&(ends[side].0.node().id(), side)] >= MANY_LINKS)
        {
            observation.about(Subject::device(&evidence.end(ends[side].0)));
        }
    }
}

/// Observes each end port whose setting differs from the master's. `compare` gets the PortInfo of
/// the master and of the port, and returns the right and the wrong value if they differ. Nothing is
/// observed unless there is exactly one master.
pub(crate) fn observe_unlike_master(
    evidence: &Evidence<'_>,
    out: &mut Observations,
    compare: fn(&PortInfo, &PortInfo) -> Option<[String; 2]>,
) {
    let Some(master) = managers::only_master(evidence.snapshot).and_then(|master| master.info())
    else {
        return;
    };
    for port in evidence.fabric.end_ports() {
        if let Some([right, wrong]) =
            port.info().and_then(|own| compare(master, own)).filter(|_| ports::is_reachable(port))
        {
            let subject = Subject::new(wrong.replace(' ', "-"), &wrong);
            out.at_end(evidence.place(port), right, wrong)
                .about(subject)
                .trying(words::port_info(port));
        }
    }
}

/// The message for ports that differ from the master.
pub(crate) fn tell_unlike_master(group: &mut Group<'_>) -> String {
    let verb = if group.set("ports", group.observations.len()) == 1 { "has" } else { "have" };
    format!("{} {verb} {} instead of {}", group.list(), group.found, group.expected)
}
