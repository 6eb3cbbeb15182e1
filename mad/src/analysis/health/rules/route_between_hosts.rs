use super::*;

pub(super) const RULE: Rule = Rule {
    name: "route-between-hosts",
    kind: Kind::RouteBroken,
    severity: Severity::Critical,
    checks: &[Check::ROUTES],
    blames: Blames::Device,
    harms: Harms::Stops,
    explains: Explains::Everywhere(&["route-for-management"]),
    numbers: &[("routes", HigherBy(1)), ("lids", HigherBy(1))],
    summary: "the forwarding tables do not join some hosts",
    advice: "Have the subnet manager route again (for OpenSM, send it SIGHUP), and check again. \
        If that does not help, its log says why the routing engine gave up.",
    manual: "On the way from one host to another, a table has no entry, names a port that is Down \
        or absent, delivers to the wrong node, or loops. All routes that break in the same way \
        are one finding. It names a destination that most hosts cannot reach, and otherwise the \
        hosts that cannot reach it.",
    observe,
    tell: |group| routes::tell(group, "hosts"),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    if evidence.get::<routes::Routes>().is_too_large {
        out.skip("the routes", "there are too many switches and LIDs to follow");
    }
    routes::observe_breaks(evidence, out, 2);
}
