use super::*;
use crate::analysis::health::expected::Moved;

pub(super) const RULE: Rule = Rule {
    name: "cable-moved",
    kind: Kind::CableMoved,
    severity: Severity::Warning,
    checks: &[Check::PLAN, Check::LOST_CABLES],
    blames: Blames::Cable,
    harms: Harms::Nobody,
    explains: Explains::Here(&[
        "link-flapping",
        "packets-dropped",
        "plane-missing",
        "rail-miswired",
        "link-lost",
    ]),
    numbers: &[("cables", Never)],
    summary: "a cable is in the wrong port",
    advice: "Plug it where the plan says, or correct the plan. If all the wrong cables belong to \
        one device, the cables may be right and the device's name wrong.",
    manual: "A cable leads to a different port than it does in the plan or the earlier snapshot. \
        Swapped cables are reported as one finding, with a line for each cable.",
    observe,
    tell,
};

/// Whether this is the heading of a plan's column of cable labels.
fn is_label(heading: &str) -> bool {
    ["label", "cable", "cable id", "cable label"].contains(&&*crate::subnet::names::fold(heading))
}

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for Moved { port, home, expected, source } in &evidence.expected.moved {
        let mut place =
            evidence.fabric.port(*port).map(|port| evidence.place(port)).unwrap_or_default();
        let (end, now) = (place.end.clone(), place.peer.clone().unwrap_or_default());
        let labels =
            place.rows.iter().flat_map(|row| &row.notes).filter(|note| is_label(&note.heading));
        let cable = labels
            .map(|label| format!("cable {}", label.text))
            .next()
            .unwrap_or(format!("the cable of {end}"));
        let mut step = match (now.node == expected.node, expected.port) {
            (true, Some(number)) => format!("move {cable} from {now} to port {number}"),
            _ => format!("move {cable} from {now} to {expected}"),
        };
        if home.port != end.port {
            step += &format!(", and its other end to {home}");
        }
        place.belongs = Some(Box::new([home.clone(), expected.clone()]));
        let observation = out
            .at(place, format_args!("{home} <-> {expected}"), step)
            .from(*source)
            .accounting_for(expected.port_id());
        observation.causes = [&now, expected]
            .into_iter()
            .filter_map(|end| Some(format!("{:?}", end.port_id()?)))
            .collect();
        if *source == Source::Earlier {
            observation.advising("Plug it back, or take a new snapshot if the change was meant.");
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    match group.set("cables", group.observations.len()) {
        1 => format!("{} is cabled to the wrong port: {}", group.subject, group.found),
        _ => format!("{} have their cables in each other's ports", group.list()),
    }
}
