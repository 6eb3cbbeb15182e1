use super::*;
use std::collections::HashSet;

pub(super) const RULE: Rule = Rule {
    name: "device-gone",
    kind: Kind::CableMissing,
    severity: Severity::Critical,
    checks: &[Check::PLAN, Check::LOST_CABLES, Check::LINKS],
    blames: Blames::Cable,
    harms: Harms::Stops,
    explains: LOST_PLANES_AND_THEIR_ERRORS,
    numbers: &[("cables", Never)],
    summary: "a switch or a host is down",
    advice: "See that the device has power and has started. If it was removed or renamed on \
        purpose, correct the plan, save the snapshot or the known findings again, or run \
        `ibfabric history NAME --forget`.",
    manual: "A switch, or a host with several cables, is in the plan or the earlier snapshot but \
        not in the fabric. The rule also reports a missing host that a known finding lists as \
        slowed. A switch and the hosts behind it are reported as one finding. A device counts as \
        down only if it should be cabled to a switch of this subnet. Otherwise it may belong to \
        another subnet of the same hosts, and its cables are reported as unchecked. A switch that \
        is down is critical, and a host that is down is a warning.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let expected = &evidence.expected;
    for lost in expected.lost.iter().filter(|lost| !lost.is_hidden) {
        if let Some(gone) = lost.gone_end(expected) {
            let (place, state) = lost.describe(evidence);
            let (is_switch, is_at_edge) = (gone.host.is_none(), place.end.node.is_some());
            let observation =
                out.at(place.noting(state), Subject::host(gone).name, "not in the fabric");
            observation
                .about(Subject::host(gone))
                .from(lost.source)
                .ranked(u64::from(is_switch) + u64::from(is_at_edge));
            if !is_switch {
                observation.severity = Severity::Warning;
            }
            // Blame only the device that borders on the visible fabric. Those behind it may be
            // healthy.
            observation.blaming(Blame::Devices(Vec::from_iter(is_at_edge.then(|| gone.device()))));
            let absent =
                lost.place.ends().filter(|end| expected.unseen(end).is_some_and(|own| own.is_gone));
            observation.causes = absent.map(|end| Subject::host(end).key).collect();
        }
    }
    let hosts = expected
        .vanished_hosts
        .iter()
        .map(|host| Endpoint::named(host.to_string(), Some(host.clone())));
    if evidence
        .fabric
        .ports()
        .any(|port| ports::is_in_doubt(port) && expected.beyond(port.id()).is_none())
    {
        let reason = "a known finding names it, and it may be beyond a node that does not answer";
        return out.skip_at(
            "{} that cannot be seen",
            "host",
            hosts.map(|host| Place::new(host, None).noting(reason)),
        );
    }
    for host in hosts {
        out.at(Place::new(host.clone(), None), &host.name, "not in the fabric")
            .blaming_device(&host)
            .from(Source::Known)
            .severity = Severity::Warning;
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let ends = group.observations.iter().flat_map(Observation::ends);
    let hosts = ends.filter_map(|end| end.host.as_ref()).collect::<HashSet<_>>();
    let is_host = group
        .observations
        .iter()
        .all(|own| own.ends().any(|end| end.host.as_deref() == Some(&group.subject)));
    group.expected = format!("{}, with {}", group.subject.clone(), group.count("cable"));
    match hosts.len() {
        _ if is_host => format!("host {} is down", group.subject),
        0 => format!("switch {} is down", group.subject),
        hosts => {
            format!("switch {} is down; {} lost a link", group.subject, words::count(hosts, "host"))
        }
    }
}
