use super::*;
use crate::analysis::grouping::majority;

pub(super) const RULE: Rule = Rule {
    name: "plane-misplaced",
    kind: Kind::PlaneMissing,
    severity: Severity::Warning,
    checks: &[Check::PLANES],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: Explains::Here(&["link-lost"]),
    numbers: &[("planes", Never)],
    summary: "a plane of an adapter leads to the wrong switch",
    advice: "Follow the fibres of this port through any patch panel or shuffle box, and plug them \
        in the same way as the fibres of the neighbouring ports.",
    manual: "One plane of an XDR port leads to an unexpected switch. The port's other planes are \
        cabled like those of other adapters, or all lead to the same switch, but this plane does \
        not.",
    observe,
    tell: |group| {
        format!(
            "{} has {} on {}, instead of {}",
            group.subject.clone(),
            group.count("plane"),
            group.found,
            group.expected
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let (ports, usual) = planes::ports_with_planes(evidence);
    let chassis = |plane: Port<'_>| evidence.shape.chassis(plane.peer()?.node());
    for (port, _) in ports {
        let usual = usual.beside(&planes::cabling(port.planes()));
        let most = majority(port.planes().count(), port.planes().filter_map(chassis)).pop_first();
        for (plane, far) in port.planes().filter_map(|plane| Some((plane, plane.peer()?.node()))) {
            let home = match usual {
                Some((_, usual)) => usual
                    .get(&plane.number())
                    .filter(|&&home| home != far.id())
                    .and_then(|&home| evidence.fabric.node(home))
                    .map(|home| &**evidence.shape.label(home)),
                None => most.filter(|&most| chassis(plane).is_some_and(|own| own != most)),
            };
            if let Some(home) = home {
                let left = usual
                    .and_then(|usual| evidence.fabric.node(usual.1[&plane.number()]))
                    .into_iter()
                    .flat_map(|home| home.ports());
                let left = left.filter(|&own| evidence.has_lost_link(own)).map(|own| own.id());
                out.at_end(evidence.place(plane), home, evidence.shape.label(far))
                    .about(Subject::device(&evidence.end(plane)))
                    .from(Source::Peers)
                    .accounting_for(left);
            }
        }
    }
}
