use super::*;
use crate::analysis::health::expected::rates::Rates;

pub(super) const RULE: Rule = Rule {
    name: "lanes-not-enabled",
    kind: Kind::LinkWidth,
    severity: Severity::Warning,
    checks: &[Check::LINKS],
    blames: Blames::CableOrSwitch,
    harms: Harms::Slows,
    explains: Explains::Here(&["link-speed"]),
    numbers: &[("lanes", Lower), ("lane_mbps", Lower), ("expected_lanes", Never)],
    summary: "a link is held narrow by its ports",
    advice: "One end of the link has no more lanes enabled. Enable them (ibportstate width), or \
        check how the port is split, and then reset the link. If it stays narrow, replace the \
        cable.",
    manual: "A link has fewer lanes than it should, as for `lanes-lost`, but here at least one end \
        has no greater width enabled.",
    observe,
    tell: rates::tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for link in &evidence.get::<Rates>().0 {
        link.observe_narrow(evidence, out, true);
    }
}
