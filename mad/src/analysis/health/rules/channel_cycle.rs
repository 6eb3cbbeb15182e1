use super::*;
use crate::analysis::health::evidence::routes::Routes;
use crate::analysis::routes::Loop;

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
    advice: "Use a routing engine that suits the topology (updn or ftree, or with QoS on, dfsssp \
        or lash). Check in the subnet manager's log that it has not fallen back to minhop.",
    manual: "The routes form a credit loop, which can deadlock the fabric under load. A channel is \
        one virtual lane in one direction of a link. One channel depends on another if a route \
        between two hosts enters a switch by the first and leaves by the second. The finding shows \
        one short cycle of such dependencies. A route's virtual lane is worked out from its \
        service level, which the SA gives, and from the switches' SL-to-VL tables. If those are \
        not known well enough to decide, the credit loop is reported as unchecked. Routes to and \
        from switches carry little traffic, and are left out.",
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
    let (snapshot, fabric, routes) = (evidence.snapshot, evidence.fabric, evidence.get::<Routes>());
    let judge = |tables| routes.cycles.judge(fabric, tables, &snapshot.routing);
    match snapshot.tables.as_ref().map(judge) {
        Some(Loop::Proven(ports)) => {
            for port in ports.into_iter().filter_map(|port| fabric.port(port)) {
                out.at(evidence.place(port), "no cycle", "a cycle of channel dependencies")
                    .about(Subject::subnet());
            }
        }
        Some(Loop::Unknown) => out.skip(
            "whether there is a credit loop",
            "the routes form a cycle, which virtual lanes may break, but not all service levels \
             and SL-to-VL tables are known",
        ),
        Some(Loop::Disproven) | None => {}
    }
}
