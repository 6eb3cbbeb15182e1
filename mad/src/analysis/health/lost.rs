//! `cable-missing` and `cable-moved`, against an earlier snapshot instead of a plan.

use std::collections::HashSet;

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::{Finding, cables};

/// Each rule for a plan, with what is said in its stead. A new cable is no fault.
const RULES: [(Rule, Rule); 4] = [
    (
        cables::MISSING,
        Rule { name: "link-lost", summary: "a link that was up is down", ..cables::MISSING },
    ),
    (
        cables::GONE,
        Rule {
            name: "device-lost",
            summary: "a device is gone, with all its cables",
            advice: "See that it has power and has started.",
            ..cables::GONE
        },
    ),
    (cables::MOVED, REPLUGGED),
    (
        cables::SWAPPED,
        Rule { name: "cables-exchanged", summary: "cables have changed places", ..REPLUGGED },
    ),
];

const REPLUGGED: Rule = Rule {
    name: "cable-replugged",
    summary: "a cable leads to another port than before",
    advice: "Plug it back, or if that was meant, take a new snapshot.",
    ..cables::MOVED
};

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let Some(earlier) = &inputs.earlier else {
        return;
    };
    let ports = |finding: &Finding| -> Vec<_> {
        let ends = finding.places.iter().flat_map(|place| place.ends());
        ends.filter_map(|end| end.port_id()).collect()
    };
    // What a plan misses too is told once, in the plan's words.
    let of_plan = inputs.planned.iter().flat_map(|plan| cables::in_subnet(exam, plan).findings);
    let told: HashSet<_> = of_plan.flat_map(|finding| ports(&finding)).collect();

    let cables::InSubnet { findings, elsewhere } = cables::in_subnet(exam, earlier);
    exam.skip_at(elsewhere, cables::of_other_subnet);
    for finding in findings {
        if let Some((_, rule)) = RULES.iter().find(|(of_plan, _)| of_plan.name == finding.rule)
            && !ports(&finding).iter().any(|port| told.contains(port))
        {
            let Rule { name, summary, advice, .. } = *rule;
            exam.add(Finding { rule: name, summary, advice, ..finding });
        }
    }
}
