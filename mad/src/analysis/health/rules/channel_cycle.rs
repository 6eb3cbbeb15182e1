use super::*;
use crate::analysis::health::evidence::routes::Routes;

pub(super) const RULE: Rule = Rule {
    name: "channel-cycle",
    kind: Kind::CreditLoop,
    severity: Severity::Critical,
    checks: &[Check::ROUTES],
    blames: Blames::Ports,
    harms: Harms::Subnet,
    explains: Explains::Everywhere(&["waiting-in-circle", "deadlock"]),
    numbers: &[("links", Never)],
    summary: "routes between hosts wait for each other in a circle, which can deadlock under load",
    advice: "Use a routing engine that suits the topology (updn or ftree), and see in the subnet \
        manager's log that it has not fallen back to minhop.",
    manual: "A channel is one direction of a link, and it depends on each channel by which a \
        route between two hosts leaves the next switch. A cycle of such dependencies can \
        deadlock, and one short cycle is shown. The rule assumes that all routes share one \
        virtual lane, which is exact for minhop, updn and ftree. lash, dfsssp, nue and torus-2QoS \
        break cycles by using several lanes, so there the loop may be harmless. Routes to and \
        from switches carry little, and are left out.",
    observe,
    tell: |group| {
        format!(
            "the routes form a credit loop through {}, from {} on",
            group.count("link"),
            group.list()
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for port in evidence.get::<Routes>().cycle.iter().filter_map(|&port| evidence.fabric.port(port))
    {
        out.at(evidence.place(port), "no cycle", "a cycle of channel dependencies")
            .about(Subject::subnet());
    }
}
