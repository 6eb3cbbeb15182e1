//! `pkey-mismatch`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::{Finding, Kind, Severity, words};
use crate::fabric::{NodeId, Port};
use crate::names::Parts;
use crate::partitions::{FULL_MEMBER, Partitions};
use crate::shape::Host;

const LEFT_OUT: Rule = Rule {
    name: "partition-missing",
    kind: Kind::PkeyMismatch,
    severity: Severity::Warning,
    summary: "an adapter lacks a partition that its host's others have",
    advice: "Add its port GUID to the partition (for OpenSM, in partitions.conf). A card that was \
             replaced has a new GUID.",
};

const DROPPED: Rule = Rule {
    name: "partition-dropped",
    severity: Severity::Critical,
    summary: "a switch port drops a partition that its adapter has",
    advice: "Have the subnet manager sweep again (for OpenSM, send it SIGHUP). If that does not \
             help, the switch's table may be smaller than the adapter's (PartEnforceCap).",
    ..LEFT_OUT
};

/// P_Keys without their bit of membership.
type Bases = BTreeSet<u16>;

pub(super) fn check(exam: &mut Exam<'_>, _: &Inputs<'_>) {
    if let Some(partitions) = &exam.snapshot.partitions {
        let findings = [dropped(exam, partitions), left_out(exam, partitions)];
        exam.findings.extend(findings.into_iter().flatten());
    }
}

/// Names the ports whose table is needed, and was not read.
pub(super) fn name_gaps(exam: &mut Exam<'_>) {
    let Some(partitions) = &exam.snapshot.partitions else {
        return;
    };
    let unread = Partitions::ports(exam.fabric).filter(|port| partitions.get(port.id()).is_none());
    let places = unread.map(|port| {
        exam.place(port).noting(partitions.failure(port.id()).unwrap_or("not in the snapshot"))
    });
    exam.skip_at(places.collect(), |ports| {
        format!("the partitions of {}", words::count(ports, "port"))
    });
}

/// A port that is not Active has not been given its partitions.
fn bases(partitions: &Partitions, port: Port<'_>) -> Option<Bases> {
    let keys = partitions.get(port.id()).filter(|_| port.is_active())?;
    Some(keys.iter().map(|key| key & !FULL_MEMBER).collect())
}

fn list<'k>(keys: impl IntoIterator<Item = &'k u16>) -> String {
    words::list(keys.into_iter().map(|key| format!("{key:#06x}")))
}

fn finding(exam: &Exam<'_>, rule: Rule, expected: String, ports: &[(Port<'_>, Bases)]) -> Finding {
    let keys: Bases = ports.iter().flat_map(|(_, keys)| keys).copied().collect();
    let places = ports.iter().map(|(port, keys)| {
        let place = exam.place(*port).noting(format!("lacks {}", list(keys)));
        place
            .with("partitions", keys.len() as u64)
            .with("p_key", keys.first().map(|&key| key.into()))
    });
    let (first, _) = ports[0];
    let command = words::path(first.route())
        .map(|path| format!("smpquery -D pkeys {path} {}", first.number()));
    let found = format!("not at {}", words::list(ports.iter().map(|&(port, _)| exam.end(port))));
    rule.finding(format!("P_Key {}, {expected}", list(&keys)), found)
        .at(places)
        .with("ports", ports.len() as u64)
        .with("partitions", keys.len() as u64)
        .with_command(command)
}

/// One finding for each switch.
fn dropped(exam: &Exam<'_>, partitions: &Partitions) -> Vec<Finding> {
    let mut by_switch = BTreeMap::<NodeId, Vec<_>>::new();
    for port in Partitions::ports(exam.fabric).filter(|port| port.node().is_switch()) {
        let of_adapter = port.peer().and_then(|peer| bases(partitions, peer));
        if let Some((wanted, passed)) = of_adapter.zip(bases(partitions, port))
            && !wanted.is_subset(&passed)
        {
            by_switch.entry(port.node().id()).or_default().push((port, &wanted - &passed));
        }
    }
    let findings = by_switch.values();
    findings.map(|ports| finding(exam, DROPPED, "as the adapter has".into(), ports)).collect()
}

/// An adapter whose table was read.
struct Adapter<'a> {
    name: String,
    port: Port<'a>,
    keys: Bases,
}

/// The adapters of a host that were read, by name. Each has the partitions of all its ports.
fn adapters<'a>(partitions: &Partitions, host: &Host<'a>) -> Vec<Adapter<'a>> {
    let adapters = host.adapters().iter().filter_map(|node| {
        let tables: Vec<_> =
            node.ports().filter_map(|port| Some((port, bases(partitions, port)?))).collect();
        let name = Parts::of(&node.to_string()).adapter?.to_owned();
        let port = tables.first()?.0;
        Some(Adapter { name, port, keys: tables.into_iter().flat_map(|(_, keys)| keys).collect() })
    });
    let mut adapters: Vec<_> = adapters.collect();
    adapters.sort_by(|a, b| a.name.cmp(&b.name));
    adapters
}

/// One finding for each host. A partition may be meant for some adapters only, such as those for
/// storage: then most of its hosts leave out the same ones.
fn left_out(exam: &Exam<'_>, partitions: &Partitions) -> Vec<Finding> {
    let hosts = exam.shape.hosts().iter().filter(|host| host.adapters().len() > 1);
    let hosts: Vec<_> = hosts.map(|host| adapters(partitions, host)).collect();
    let keys_of = |host: &[Adapter<'_>]| -> Bases {
        host.iter().flat_map(|adapter| &adapter.keys).copied().collect()
    };
    // For a partition and an adapter's name: how many of the partition's hosts have it there, and
    // how many do not.
    let mut votes = HashMap::<(u16, &str), [usize; 2]>::new();
    for host in &hosts {
        for key in keys_of(host) {
            for adapter in host {
                let lacks = !adapter.keys.contains(&key);
                votes.entry((key, &adapter.name)).or_default()[usize::from(lacks)] += 1;
            }
        }
    }
    let findings = hosts.iter().filter_map(|host| {
        let holders = |key: u16| host.iter().filter(|adapter| adapter.keys.contains(&key)).count();
        let all = keys_of(host);
        let ports = host.iter().filter_map(|adapter| {
            let is_due = |key: &u16| match votes[&(*key, &*adapter.name)] {
                // No other host tells, so its own adapters must.
                [0, 1] => 2 * holders(*key) >= host.len(),
                [have, lack] => have >= lack,
            };
            let lacks: Bases = all.difference(&adapter.keys).copied().filter(is_due).collect();
            (!lacks.is_empty()).then_some((adapter.port, lacks))
        });
        let ports: Vec<_> = ports.collect();
        let others = holders(*ports.first()?.1.first()?);
        let expected = format!("as at {} of its host", words::count(others, "other adapter"));
        Some(finding(exam, LEFT_OUT, expected, &ports))
    });
    findings.collect()
}
