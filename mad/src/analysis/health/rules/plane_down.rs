use super::*;
use crate::analysis::grouping::counts;

pub(super) const RULE: Rule = Rule {
    name: "plane-down",
    kind: Kind::PlaneMissing,
    severity: Severity::Warning,
    checks: &[Check::PLANES],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: Explains::Here(&["link-lost", "link-flapping", "packets-dropped"]),
    numbers: &[("planes", Lower), ("expected_planes", Never)],
    summary: "an adapter lacks a plane",
    advice: "The planes of a port share one cable: reseat and clean it, then replace it. If many \
        adapters lack the same plane, look at that chip of their switch.",
    manual: "An XDR adapter has fewer planes up than it should. Each plane appears as a port with \
        one lane, and the planes that share a LID count as one port. The expected number of planes \
        is the highest seen on that model in this fabric, rounded up to two or four. Four or more \
        adapters on one switch that lack the same planes are reported as one finding.",
    observe,
    tell,
};

/// This many adapters that lack the same planes at one switch are taken to have one cause.
const MANY_ADAPTERS: usize = 4;

/// The numbers of the planes that a port lacks. The planes of one port are numbered in a row.
fn lacking(port: Port<'_>, expected: usize) -> Vec<u8> {
    let (node, before) = (port.node(), usize::from(port.number().saturating_sub(1)));
    let numbers = (1..=node.info().num_ports()).skip(before / expected * expected).take(expected);
    numbers.filter(|&number| node.port(number).is_none()).collect()
}

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let (ports, usual) = planes::ports_with_planes(evidence);
    let short = ports.into_iter().map(|(port, expected)| {
        (port, expected, (lacking(port, expected), planes::cabling(port.planes())))
    });
    let short: Vec<_> = short.filter(|(.., (lacking, _))| !lacking.is_empty()).collect();
    let alike = counts(short.iter().map(|(.., cause)| cause));
    for (port, expected, cause @ (lacking, cabling)) in &short {
        let planes = expected - lacking.len();
        let verb = if lacking.len() == 1 { "plane {} has" } else { "planes {} have" };
        let found = format!("{} no link", verb.replace("{}", &words::list(lacking)));
        for place in lacking
            .iter()
            .filter_map(|&number| planes::gap(evidence, *port, number, usual.beside(cabling)))
        {
            let observation =
                out.at(place, format_args!("{expected} planes"), &found).from(Source::Peers);
            observation
                .about(Subject::device(&evidence.end(*port)))
                .with("planes", planes as u64)
                .with("expected_planes", *expected as u64);
            if alike[&cause] >= MANY_ADAPTERS {
                observation.caused_by(format_args!("{cause:?}"));
            }
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let (has, adapters) = (group.value("planes"), group.subjects());
    format!(
        "{adapters} {} {has} of {}: {}",
        if adapters == group.subject { "has" } else { "have" },
        group.expected,
        group.found
    )
}
