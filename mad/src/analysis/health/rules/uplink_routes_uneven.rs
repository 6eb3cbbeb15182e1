use super::*;
use crate::analysis::health::evidence::routes::{Routes, Spread};

pub(super) const RULE: Rule = Rule {
    name: "uplink-routes-uneven",
    kind: Kind::RouteImbalance,
    severity: Severity::Warning,
    checks: &[Check::ROUTES],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: &[
        ("percent_of_share", HigherBy(10)),
        ("routes", Never),
        ("least_routes", Never),
        ("all_routes", Never),
        ("uplinks", Never),
        ("switches", Never),
    ],
    summary: "a switch's uplinks carry very unequal numbers of routes",
    advice: "Have the subnet manager recompute the routes, and check in its log that it has not \
        fallen back to another routing engine.",
    manual: "An uplink carries at least twice its fair share of the routes to hosts, or at most a \
        quarter of that share, and the difference is four routes or more. The imbalance must \
        remain when only those hosts are counted that are equally far away over every uplink. All \
        such switches are reported as one finding, since one routing engine made all their tables. \
        A switch that is known to use adaptive routing is left out.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for &Spread { busiest, most, idlest, least, routes, uplinks } in
        &evidence.get::<Routes>().uneven
    {
        let is_adaptive = evidence.snapshot.routing.is_adaptive(busiest.node) == Some(true);
        let Some(port) = evidence.fabric.port(busiest).filter(|_| !is_adaptive) else {
            continue;
        };
        let expected = format!(
            "about {} on each of {uplinks} uplinks",
            words::count(routes.div_ceil(uplinks), "route")
        );
        let found = format!(
            "{most} of {routes} routes on port {}, and {least} on port {}",
            busiest.number, idlest.number
        );
        let (percent, path) =
            ((100 * most * uplinks / routes) as u64, words::path(port.node().route()));
        let observation =
            out.at(evidence.place(port), expected, found).about(Subject::subnet()).ranked(percent);
        observation
            .slowing([busiest.node])
            .trying(path.map(|path| format!("ibroute -D {path}")))
            .with("percent_of_share", percent);
        for (name, value) in [
            ("routes", most),
            ("least_routes", least),
            ("all_routes", routes),
            ("uplinks", uplinks),
        ] {
            observation.with(name, value as u64);
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let worst = group.observations[0].ends().next().map_or("", |end| &end.label);
    match group.set("switches", group.observations.len()) {
        1 => format!("{worst} has {}", group.found),
        switches => format!("{worst} has {}, and is the worst of {switches} switches", group.found),
    }
}
