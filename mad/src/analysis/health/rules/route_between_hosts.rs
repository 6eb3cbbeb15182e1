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
    manual: "The route from one host to another is broken: a forwarding table has no entry, points \
        to a port that is Down or does not exist, delivers to the wrong node, or forms a loop. All \
        routes that break in the same way are reported as one finding. If most hosts cannot reach \
        a destination, the finding names that destination. Otherwise it names the hosts that \
        cannot reach it.",
    observe,
    tell: |group| routes::tell(group, "hosts"),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    if evidence.get::<routes::Routes>().is_too_large {
        out.skip("the routes", "there are too many switches and LIDs to follow");
    }
    routes::observe_breaks(evidence, out, 2);
}
