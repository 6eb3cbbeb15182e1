use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::*;
use crate::analysis::reach::{Sharing, keys, sharing};
use crate::analysis::shape::host_key;

pub(super) const RULE: Rule = Rule {
    name: "outside-partition",
    kind: Kind::PkeyMismatch,
    severity: Severity::Critical,
    checks: &[Check::PARTITIONS],
    blames: Blames::Ports,
    harms: Harms::Stops,
    explains: Explains::Here(&["partition-missing"]),
    numbers: &[("ports_out_of_reach", HigherBy(1))],
    summary: "a host shares no partition with other hosts of its job",
    advice: "Make its ports full members of the job's partition (for OpenSM, in partitions.conf), \
        or run the job on other hosts. `ibfabric path` shows the partitions of two hosts.",
    manual: "Two ports can communicate only if they share a partition and at least one of them is \
        a full member. The rule compares the hosts given with `--hosts`, both as whole hosts and \
        adapter by adapter (those with the same name). It names the ports that the most other \
        hosts cannot reach. Without `--hosts`, hosts in separate partitions are not reported.",
    observe,
    tell,
};

/// The adapters or hosts that have each set of P_Keys. Each is given as a list of its ports.
type Classes<'a> = BTreeMap<BTreeSet<u16>, Vec<Vec<Port<'a>>>>;

fn observe<'a>(evidence: &Evidence<'a>, out: &mut Observations) {
    let job: HashSet<_> = evidence.job.iter().flat_map(|job| job.iter()).map(host_key).collect();
    let hosts = evidence.shape.hosts().iter();
    let mut groups = BTreeMap::<Option<&str>, Classes<'a>>::new();
    for host in hosts.filter(|host| host.name().is_some_and(|name| job.contains(&host_key(name)))) {
        let adapters = host.adapters().iter().filter_map(|own| {
            Some((Some(evidence.shape.adapter_name(*own)?), std::slice::from_ref(own)))
        });
        for (name, nodes) in adapters.chain([(None, host.adapters())]) {
            let ports = nodes.iter().flat_map(Node::ports);
            let tables = ports.filter_map(|port| Some((port, keys(evidence.snapshot, port)?)));
            let (ports, tables): (Vec<_>, Vec<_>) = tables.unzip();
            if !ports.is_empty() {
                let all = tables.into_iter().flatten().collect();
                groups.entry(name).or_default().entry(all).or_default().push(ports);
            }
        }
    }
    let mut named = HashSet::new();
    for mut classes in groups.into_values() {
        while let Some((keys, others, why)) = most_apart(&classes) {
            let members = classes.remove(&keys).into_iter().flatten().flatten();
            for port in members.filter(|port| named.insert(port.id())) {
                let found = match why {
                    Sharing::BothLimited(key) => {
                        format!("like them, it is a limited member of {key:#06x}")
                    }
                    _ => "it is in none of their partitions".into(),
                };
                let command =
                    words::path(port.route()).map(|path| format!("smpquery -D pkeys {path}"));
                out.at_end(evidence.place(port), "a partition with a full member", found)
                    .about(Subject::host(&evidence.end(port)))
                    .with("ports_out_of_reach", others as u64)
                    .trying(command)
                    .isolating([port.node().id()]);
            }
        }
    }
}

/// Finds the set of P_Keys that cannot reach the most others. Returns the set, the number of
/// adapters or hosts that it cannot reach, and the reason.
fn most_apart(classes: &Classes<'_>) -> Option<(BTreeSet<u16>, usize, Sharing)> {
    let apart = classes.keys().filter_map(|own| {
        let others = classes
            .iter()
            .map(|(keys, members)| (members.len() - usize::from(keys == own), sharing(own, keys)));
        let others = others.filter(|&(count, why)| count > 0 && !matches!(why, Sharing::Shared(_)));
        Some((
            own.clone(),
            others.clone().map(|(count, _)| count).sum(),
            others.clone().next_back()?.1,
        ))
    });
    apart.max_by_key(|(keys, others, _)| (*others, Reverse(keys.len())))
}

fn tell(group: &mut Group<'_>) -> String {
    let (found, others) = (&group.observations[0].found, group.value("ports_out_of_reach"));
    let on = if group.places == 1 { format!(" from {}", group.list()) } else { String::new() };
    let others = words::count(others as usize, "other host");
    format!("{} cannot talk{on} to {others} of the job: {found}", group.subject)
}
