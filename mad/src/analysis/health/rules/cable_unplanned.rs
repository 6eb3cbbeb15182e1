use super::*;

pub(super) const RULE: Rule = Rule {
    name: "cable-unplanned",
    kind: Kind::CableExtra,
    severity: Severity::Warning,
    checks: &[Check::PLAN],
    blames: Blames::Cable,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("cables", Never)],
    summary: "a cable is not in the plan",
    advice: "Add it to the plan, or unplug it.",
    manual: "The fabric has a cable that is not in the plan. All cables of a new host, or of a new \
        switch and the hosts behind it, are reported as one finding. Links inside a switch are \
        never reported. If your plan covers only part of the fabric, use `--ignore cable-extra`.",
    observe: |evidence, out| evidence.expected.plan.observe_extra(evidence, out, false),
    tell,
};

fn tell(group: &mut Group<'_>) -> String {
    match (group.observations[0].subject.is_some(), group.count("cable")) {
        (true, cables) => format!("{} is not in the plan, with {cables}", group.subject),
        (false, _) => group.says("has a cable that is not in the plan,"),
    }
}
