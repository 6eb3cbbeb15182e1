use super::*;
use crate::analysis::health::expected::rates::{Rates, lane_mbps};

pub(super) const RULE: Rule = Rule {
    name: "link-could-be-faster",
    kind: Kind::LinkSpeed,
    severity: Severity::Hint,
    checks: &[Check::LINKS],
    blames: Blames::Cable,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("lane_mbps", Lower), ("lanes", Never), ("expected_lane_mbps", Never)],
    summary: "a link could be faster",
    advice: "The usual causes are an older cable, or a speed that is not enabled on one of the \
        ports.",
    manual: "Both ends of a link support a higher speed. This is only a hint, because similar \
        links in the fabric are no faster.",
    observe,
    tell: |group| {
        format!(
            "{}; it could run at {}",
            group.says(format_args!("runs at {}", group.found)),
            group.expected
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for link in evidence.get::<Rates>().0.iter().filter(|link| link.active.speed.is_some()) {
        if let Some(best) = link.best.supported.above(link.active).speed
            && let Some(observation) =
                link.observe(evidence, out, format!("{best}, which both ends support"))
        {
            observation.from(Source::Port).with("expected_lane_mbps", lane_mbps(best));
        }
    }
}
