use super::*;

pub(super) const RULE: Rule = Rule {
    name: "route-between-switches",
    kind: Kind::RouteBroken,
    severity: Severity::Hint,
    checks: &[Check::ROUTES],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("routes", HigherBy(1)), ("lids", HigherBy(1))],
    summary: "the forwarding tables do not join some switches",
    advice: "Up/down and fat-tree engines leave these routes out on purpose. They matter only to \
        a subnet manager that runs in a switch.",
    manual: "A route between two switches is broken.",
    observe: |evidence, out| routes::observe_breaks(evidence, out, 0),
    tell: |group| routes::tell(group, "switches"),
};
