use super::*;

pub(super) const RULE: Rule = Rule {
    name: "route-for-management",
    kind: Kind::RouteBroken,
    severity: Severity::Warning,
    checks: &[Check::ROUTES],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("routes", HigherBy(1)), ("lids", HigherBy(1))],
    summary: "the forwarding tables do not join some hosts and switches",
    advice: "Only management traffic takes these routes. Up/down engines leave them out where a \
        link is missing; otherwise have the subnet manager route again.",
    manual: "A route between a host and a switch is broken.",
    observe: |evidence, out| routes::observe_breaks(evidence, out, 1),
    tell: |group| routes::tell(group, "hosts and switches"),
};
