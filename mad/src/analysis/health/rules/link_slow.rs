use super::*;
use crate::analysis::health::expected::rates::{Rates, Wanted, lane_mbps};

pub(super) const RULE: Rule = Rule {
    name: "link-slow",
    kind: Kind::LinkSpeed,
    severity: Severity::Warning,
    checks: &[Check::LINKS],
    blames: Blames::CableOrSwitch,
    harms: Harms::Slows,
    explains: Explains::Here(&["link-could-be-faster"]),
    numbers: &[
        ("lane_mbps", Lower),
        ("lanes", Never),
        ("expected_lane_mbps", Never),
        ("expected_mbps", Never),
        ("links_alike", Never),
    ],
    summary: "a link is slower than it should be",
    advice: "See that both ends have the speed enabled, and that the cable is rated for it. Then \
        reseat the cable, and replace it if the link comes up slow again.",
    manual: "A link is slower than in the plan, than in the earlier snapshot or than its peers, or \
        it runs at SDR although both ends support more. Links are compared by their total data \
        rate, so 4x EDR equals 2x HDR. A speed in the plan overrides the other comparisons, so you \
        can use the plan to accept a slow link. A link's peers are the links that join the same \
        models in the same tiers, or that lead to the same adapter of hosts that are named alike. \
        A link without such peers is compared with all links between the same models. It counts as \
        slow if most peers are faster, or if a quarter of them are faster and both its ends have a \
        higher speed enabled.",
    observe,
    tell: rates::tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for link in &evidence.get::<Rates>().0 {
        let Some(Wanted { least, source, reason, peers }) = &link.slow else {
            continue;
        };
        let (missed, speed) = (least.missed_mbps(link.active), least.speed);
        let expected = speed
            .filter(|_| missed.is_none())
            .map_or_else(|| least.to_string(), |speed| speed.to_string());
        if let Some(observation) = link.observe(evidence, out, expected + reason) {
            observation
                .from(*source)
                .with("expected_lane_mbps", speed.map(lane_mbps))
                .with("expected_mbps", missed.map(u64::from))
                .with("links_alike", peers.map(|peers| peers as u64));
        }
    }
    let is_unknown = |&(a, b): &(Port<'_>, Port<'_>)| {
        evidence
            .expected
            .plan
            .rates
            .get(&a.id())
            .is_some_and(|least| !least.can_judge(ports::rate(a, b)))
    };
    let unknown = evidence
        .links()
        .filter(is_unknown)
        .map(|(a, _)| evidence.place(a).noting("its width or speed is not known"));
    out.skip_at("the planned rate of {}", "link", unknown);
}
