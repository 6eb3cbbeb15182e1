//! `cable-missing` and `cable-moved`, against an earlier snapshot instead of a plan.

use std::collections::HashSet;

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::{Finding, cables};
use crate::snapshot::Snapshot;

/// Each rule for a plan, with what is said in its stead. A new cable is no fault.
const RULES: [(Rule, Rule); 4] = [
    (
        cables::MISSING,
        Rule { name: "link-lost", summary: "a link that was up is down", ..cables::MISSING },
    ),
    (cables::GONE, GONE),
    (cables::MOVED, REPLUGGED),
    (
        cables::SWAPPED,
        Rule { name: "cables-exchanged", summary: "cables have changed places", ..REPLUGGED },
    ),
];

pub(super) const GONE: Rule = Rule {
    name: "device-lost",
    summary: "a device is gone, with all its cables",
    advice: "See that it has power and has started.",
    ..cables::GONE
};

const REPLUGGED: Rule = Rule {
    name: "cable-replugged",
    summary: "a cable leads to another port than before",
    advice: "Plug it back, or if that was meant, take a new snapshot.",
    ..cables::MOVED
};

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let (Some(earlier), Some(since)) = (&inputs.earlier, inputs.since) else {
        return;
    };
    let ports = |finding: &Finding| -> Vec<_> {
        let ends = finding.places.iter().flat_map(|place| place.ends());
        ends.filter_map(|end| end.port_id()).collect()
    };
    // What a plan misses too is told once, in the plan's words.
    let of_plan = inputs.planned.iter().flat_map(|plan| cables::in_subnet(exam, plan).findings);
    let of_plan = of_plan.filter(|finding| !inputs.checks.ignore.contains(&finding.kind));
    let told: HashSet<_> = of_plan.flat_map(|finding| ports(&finding)).collect();

    let cables::InSubnet { findings, elsewhere } = cables::in_subnet(exam, earlier);
    exam.skip_at(elsewhere, cables::of_other_subnet);
    for finding in findings {
        // A switch is missed as a device, even if it had only one cable.
        let is_device = finding.rule == cables::MISSING.name && lacks_switch(&finding, since);
        let of_plan = if is_device { cables::GONE.name } else { finding.rule };
        if let Some((_, rule)) = RULES.iter().find(|(rule, _)| rule.name == of_plan)
            && !ports(&finding).iter().all(|port| told.contains(port))
        {
            let Rule { name, severity, summary, advice, .. } = *rule;
            exam.add(Finding { rule: name, severity, summary, advice, ..finding });
        }
    }
}

fn lacks_switch(finding: &Finding, since: &Snapshot) -> bool {
    let ends = finding.places.iter().flat_map(|place| place.ends());
    let absent = ends.filter(|end| end.node.is_none());
    absent.filter_map(|end| since.fabric.node_by_guid(end.guid?)).any(|node| node.is_switch())
}
