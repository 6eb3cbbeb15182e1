//! `config-mismatch`.

use std::collections::BTreeMap;

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::ports::{cables, is_reachable, is_unstable};
use super::{Kind, Severity, addresses, managers, words};
use crate::analysis::grouping::{self, counts};
use crate::fabric::Port;
use crate::shape::Wiring;
use crate::smp::PortInfo;

const MTU: Rule = Rule {
    name: "mtu-differs",
    kind: Kind::ConfigMismatch,
    severity: Severity::Warning,
    summary: "the ends of a link have different MTUs",
    advice: "Packets that only one end allows are dropped. The subnet manager sets both ends \
             alike when the link comes up, so reset it (ibportstate reset), and find what changed it.",
};

const LANES: Rule =
    Rule { name: "vls-differ", summary: "the ends of a link have different virtual lanes", ..MTU };

const SM_LID: Rule = Rule {
    name: "sm-lid-differs",
    summary: "ports take another LID for the subnet manager's",
    advice: "Their path queries and traps go astray. Have the master sweep again (for OpenSM, send \
             it SIGHUP). If they stay so, look in its log for a wrong M_Key, and for another manager.",
    ..MTU
};

const PREFIX: Rule = Rule {
    name: "subnet-prefix-differs",
    summary: "ports have another subnet prefix than the subnet manager",
    advice: "Their GIDs are not of this subnet. Have the master sweep again (for OpenSM, send it \
             SIGHUP), and see that all managers have the same subnet_prefix.",
    ..MTU
};

/// So many links of one switch that differ in the same way have one cause.
const MANY_LINKS: usize = 3;

pub(super) fn check(exam: &mut Exam<'_>, _: &Inputs<'_>) {
    // Zero is no value: a saved topology has none of these.
    across_links(exam, MTU, "mtu_code", |info| {
        (info.neighbor_mtu().0, format!("MTU {}", info.neighbor_mtu()))
    });
    across_links(exam, LANES, "vls_code", |info| {
        (info.operational_vls().0, info.operational_vls().to_string())
    });
    // Without a single master there is no right value, and that is the finding.
    if let Some(master) = managers::only_master(exam.snapshot)
        && let Some(info) = master.info()
    {
        let (lid, prefix) = (info.lid(), info.gid_prefix());
        let is_right = |info: &PortInfo| master.lids().any(|own| own == info.master_sm_lid());
        end_ports(exam, SM_LID, master, format!("SM LID {lid}"), |info| {
            let lid = info.master_sm_lid();
            (lid.0 != 0 && !is_right(info)).then(|| format!("SM LID {lid}"))
        });
        end_ports(exam, PREFIX, master, format!("prefix {prefix:#018x}"), |info| {
            let own = info.gid_prefix();
            (own != 0 && prefix != 0 && own != prefix).then(|| format!("prefix {own:#018x}"))
        });
    }
}

/// A link whose ends differ, with the lower value first.
struct Unequal<'a> {
    ends: [Port<'a>; 2],
    values: [(u8, String); 2],
}

fn across_links(exam: &mut Exam<'_>, rule: Rule, name: &str, value: fn(&PortInfo) -> (u8, String)) {
    let is_judged = |port: Port<'_>| port.is_active() && !is_unstable(port);
    let links = cables(exam.fabric).filter(|&(a, b)| {
        let has_same = |(a, b): (&PortInfo, &PortInfo)| {
            (a.neighbor_mtu(), a.operational_vls()) == (b.neighbor_mtu(), b.operational_vls())
        };
        !a.info().zip(b.info()).is_none_or(has_same)
            && is_judged(a)
            && is_judged(b)
            && exam.shape.wiring(a) != Wiring::BuiltIn
    });
    let links = links.filter_map(|(a, b)| {
        let (near, far) = (value(a.info()?), value(b.info()?));
        let differ = near.0 != far.0 && near.0 != 0 && far.0 != 0;
        differ.then(|| match near < far {
            true => Unequal { ends: [a, b], values: [near, far] },
            false => Unequal { ends: [b, a], values: [far, near] },
        })
    });
    let links: Vec<_> = links.collect();
    let sides = |link: &Unequal<'_>| [0, 1].map(|side| (link.ends[side].node().id(), side));
    let at_node = counts(links.iter().flat_map(sides));
    let causes =
        |link: &Unequal<'_>| sides(link).into_iter().filter(|side| at_node[side] >= MANY_LINKS);
    for group in grouping::groups(links, causes) {
        let both = |link: &Unequal<'_>| words::at_each_end(&link.values[0].1, &link.values[1].1);
        let places = group.iter().map(|link| {
            let place = exam.place(link.ends[0]).with(name, u64::from(link.values[0].0));
            let place = place.with(&format!("peer_{name}"), u64::from(link.values[1].0));
            if group.len() == 1 { place } else { place.noting(both(link)) }
        });
        let found = match &group[..] {
            [only] => both(only),
            _ => format!("{} links whose ends differ", group.len()),
        };
        let finding = rule.finding("the same at both ends", found).at(places);
        let command = port_info(group[0].ends[0]);
        exam.add(finding.with("links", group.len() as u64).with_command(command));
    }
}

/// One finding for each wrong value that `wrong` names.
fn end_ports(
    exam: &mut Exam<'_>,
    rule: Rule,
    master: Port<'_>,
    expected: String,
    wrong: impl Fn(&PortInfo) -> Option<String>,
) {
    let twins = addresses::twins(exam.fabric);
    let mut by_value = BTreeMap::<String, Vec<Port<'_>>>::new();
    for port in exam.fabric.end_ports().filter(|port| !twins.contains(&port.node().id())) {
        if let Some(value) = port.info().and_then(&wrong).filter(|_| is_reachable(port)) {
            by_value.entry(value).or_default().push(port);
        }
    }
    for (value, ports) in by_value {
        let expected = format!("{expected}, that of the master at {}", exam.end(master));
        let found = format!("{value} at {}", words::count(ports.len(), "port"));
        let finding = rule.finding(expected, found).at(ports.iter().map(|&port| exam.place(port)));
        exam.add(finding.with("ports", ports.len() as u64).with_command(port_info(ports[0])));
    }
}

fn port_info(port: Port<'_>) -> Option<String> {
    Some(format!("smpquery -D portinfo {} {}", words::path(port.route())?, port.number()))
}
