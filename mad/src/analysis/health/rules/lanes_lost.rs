use super::*;
use crate::analysis::health::expected::rates::Rates;

pub(super) const RULE: Rule = Rule {
    name: "lanes-lost",
    kind: Kind::LinkWidth,
    severity: Severity::Warning,
    checks: &[Check::LINKS],
    blames: Blames::CableOrSwitch,
    harms: Harms::Slows,
    explains: Explains::Here(&["link-speed"]),
    numbers: &[("lanes", Lower), ("lane_mbps", Lower), ("expected_lanes", Never)],
    summary: "a link has lost lanes",
    advice: "Reseat the cable at both ends, and clean it if it is optical. If the link comes up \
        narrow again, replace the cable.",
    manual: "A link has fewer lanes than it should. The expected width comes from the plan, the \
        earlier snapshot, the widths that both ends have enabled, or similar links in the fabric. \
        A 1x link is always reported if both ends support more lanes, except for XDR planes and \
        the management links inside a switch.",
    observe,
    tell: rates::tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for link in &evidence.get::<Rates>().0 {
        link.observe_narrow(evidence, out, false);
    }
}
