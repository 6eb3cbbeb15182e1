use super::*;
use crate::analysis::grouping::counts;
use crate::analysis::shape::switches_of;
use crate::subnet::names::HostList;
use std::collections::BTreeSet;

pub(super) const RULE: Rule = Rule {
    name: "host-lacks-adapter",
    kind: Kind::AdapterMissing,
    severity: Severity::Warning,
    checks: &[Check::SHAPE],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: LOST_LINK_AND_ITS_ERRORS,
    numbers: &[
        ("adapters", Lower),
        ("expected_adapters", Never),
        ("hosts_alike", Never),
        ("hosts", Never),
        ("missing", Never),
    ],
    summary: "a host has fewer adapters than its peers",
    advice: "Run `ibfabric host` on that host. If it lists the adapter, reseat or replace the \
        cable. If it does not, check the card and its driver.",
    manual: "A host has fewer adapters than most of its peers, which are the hosts with the same \
        adapter model that are named alike, such as gpu01 and gpu02. A host is also reported if \
        only some peers have more adapters, but the switch port for the missing adapter has had a \
        link. A host with a unique name is compared with the hosts on its leaves, if it has at \
        least three quarters as many adapters. If a whole rack has fewer adapters, that is assumed \
        to be intended, unless exactly one leaf is missing. An adapter is not reported as missing \
        if it may be present but not answering, or present without a host name.",
    observe,
    tell,
};

/// If at least this many hosts lack their adapter on the same leaf, the leaf is blamed.
const MANY_HOSTS: usize = 3;
const AT_LEAF: &str =
    "Look at that leaf before the hosts: its log, its cages and its port settings.";
const NO_LEAF: &str =
    "See that the leaf of that rail has power, and links to the spines and to these hosts.";

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let lacks = adapters::lacks(evidence);
    let at_leaf = counts(lacks.iter().filter_map(|lack| Some(lack.leaf?.id())));
    for lack in lacks {
        let (host, has) = (evidence.device(lack.host.adapters[0]), lack.host.adapters.len());
        let adapter =
            Endpoint::named(format!("{} {}", lack.host.name, lack.adapter), host.host.clone());
        let place = match (lack.port, lack.leaf) {
            (Some(port), _) => Place::new(evidence.end(port), Some(adapter))
                .noting(format!("the port is {}", words::state(port))),
            (None, Some(leaf)) => Place::new(evidence.device(leaf), Some(adapter)),
            (None, None) => Place::new(adapter, None),
        };
        let expected =
            format!("{} adapters, as {}", lack.norm.amount, words::peers_have(lack.norm.peers));
        let observation = out.at(
            phy::with_reasons(evidence, place),
            expected,
            format_args!("{has}, without {}", lack.adapter),
        );
        observation
            .about(Subject::host(&host))
            .from(Source::Peers)
            .accounting_for(lack.lost_link_ports);
        observation
            .with("adapters", has as u64)
            .with("expected_adapters", lack.norm.amount as u64)
            .with("hosts_alike", lack.norm.peers as u64);
        let first_leaf =
            switches_of(lack.host.adapters[0]).next().and_then(|leaf| evidence.fabric.node(leaf));
        match (lack.leaf, first_leaf) {
            (Some(leaf), _) if at_leaf[&leaf.id()] >= MANY_HOSTS => {
                observation.blaming_device(&evidence.device(leaf)).advising(AT_LEAF);
            }
            (None, Some(beside)) if lack.host.group.is_some() => {
                let name = format!("the leaf of {} beside {}", lack.rail, evidence.device(beside));
                let leaf = Subject::new(format_args!("{}/{}", beside.guid(), lack.rail), name);
                observation.about(leaf).blaming(Blame::Unidentified).advising(NO_LEAF);
            }
            _ => {}
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let absent =
        group.observations.iter().flat_map(Observation::ends).filter(|end| end.node.is_none());
    let (mut hosts, mut adapters) = (HostList::default(), BTreeSet::new());
    for (host, adapter) in absent.filter_map(|end| end.name.split_once(' ')) {
        adapters.extend(hosts.insert(host).map(|()| adapter));
    }
    group.set("missing", group.observations.len());
    let (count, adapters) = (group.set("hosts", hosts.len()), words::list(adapters));
    let (has, usual) = (group.value("adapters"), group.value("expected_adapters"));
    match group.observations[0].blame {
        Some(Blame::Devices(_)) => {
            format!("{} has no link to {adapters} of {count} hosts: {hosts}", group.subject)
        }
        Some(_) if count > 1 => {
            format!("a leaf seems to be down, since {count} hosts all lack {adapters}: {hosts}")
        }
        _ => format!(
            "{hosts} lacks {adapters}: it has {}, and its peers have {usual}",
            words::count(has as usize, "adapter")
        ),
    }
}
