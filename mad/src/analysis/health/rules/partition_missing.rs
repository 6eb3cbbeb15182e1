use super::*;
use crate::analysis::health::evidence::partitions::{self, BaseKeys};
use std::collections::HashMap;

pub(super) const RULE: Rule = Rule {
    name: "partition-missing",
    kind: Kind::PkeyMismatch,
    severity: Severity::Warning,
    checks: &[Check::PARTITIONS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: &[("partitions", HigherBy(1)), ("p_key", Changed), ("ports", Never)],
    summary: "an adapter lacks a partition that its host's other adapters have",
    advice: "Add its port GUID to the partition (for OpenSM, in partitions.conf). A card that was \
        replaced has a new GUID.",
    manual: "An adapter is missing from a partition that other adapters of its host are in. It is \
        not reported if most hosts in that partition leave out the same adapter, as they do when a \
        partition is only for the storage adapters.",
    observe,
    tell,
};

/// An adapter whose table was read: its name, its first port, and the partitions of all its ports.
fn adapter<'e, 'a>(
    evidence: &'e Evidence<'a>,
    node: Node<'a>,
) -> Option<(&'e str, Port<'a>, BaseKeys)> {
    let tables: Vec<_> =
        node.ports().filter_map(|port| Some((port, partitions::bases(evidence, port)?))).collect();
    Some((
        evidence.shape.adapter_name(node)?,
        tables.first()?.0,
        tables.into_iter().flat_map(|(_, keys)| keys).collect(),
    ))
}

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let hosts = evidence.shape.hosts().iter().filter(|host| host.adapters().len() > 1);
    let hosts: Vec<Vec<_>> = hosts
        .map(|host| host.adapters().iter().filter_map(|&own| adapter(evidence, own)).collect())
        .collect();
    let keys_of = |host: &[(&str, Port<'_>, BaseKeys)]| -> BaseKeys {
        host.iter().flat_map(|own| &own.2).copied().collect()
    };
    // For each partition and adapter name, count the partition's hosts whose adapter of that name
    // is a member, and those whose adapter is not.
    let mut votes = HashMap::<(u16, &str), [usize; 2]>::new();
    for host in &hosts {
        for (key, (name, _, keys)) in
            keys_of(host).into_iter().flat_map(|key| host.iter().map(move |own| (key, own)))
        {
            votes.entry((key, name)).or_default()[usize::from(!keys.contains(&key))] += 1;
        }
    }
    for host in &hosts {
        let (all, holders) =
            (keys_of(host), |key| host.iter().filter(|own| own.2.contains(&key)).count());
        for (name, port, keys) in host {
            let is_due = |&key: &u16| match votes[&(key, *name)] {
                // There is no other host to compare with, so go by this host's own adapters.
                [0, 1] => 2 * holders(key) >= host.len(),
                [have, lack] => have >= lack,
            };
            let lacks: BaseKeys = all.difference(keys).copied().filter(is_due).collect();
            let others =
                words::count(lacks.first().map_or(0, |&key| holders(key)), "other adapter");
            let observation = partitions::observe_lack(
                evidence,
                out,
                *port,
                &lacks,
                &format!("as at {others} of its host"),
            );
            observation
                .map(|own| own.about(Subject::host(&evidence.end(*port))).from(Source::Peers));
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    group.count("port");
    format!(
        "{} {} {}, which the host's other adapters have",
        group.list(),
        if group.observations.len() == 1 { "lacks" } else { "lack" },
        group.found.trim_start_matches("without ")
    )
}
