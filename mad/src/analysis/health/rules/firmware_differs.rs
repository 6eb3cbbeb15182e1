use super::*;
use crate::analysis::health::evidence::firmware;

pub(super) const RULE: Rule = Rule {
    name: "firmware-differs",
    kind: Kind::FirmwareMismatch,
    severity: Severity::Warning,
    checks: &[Check::FIRMWARE],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("nodes", Never), ("usual_nodes", Never)],
    summary: "devices of one kind run different firmware",
    advice: "Install the usual version on these devices, and restart them. During an upgrade, name \
        the version that you want with `--firmware`. `ibfabric inventory` counts all versions.",
    manual: "A device runs a different firmware version from most devices with the same PSID \
        (board ID), and `--firmware` gives no version for that PSID. If several versions are \
        equally common, the newest counts as the usual version.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let unknown = evidence.fabric.nodes().filter(|&node| {
        let reading = phy::node(evidence.snapshot, node).filter(|node| node.general.is_some());
        reading.is_some_and(|own| own.psid().is_none() || own.firmware().is_none())
    });
    let place = |node| evidence.place_in(node, None).noting("it gives no PSID or version");
    out.skip_at("the firmware of {}", "node", unknown.map(place));
    let boards = firmware::boards(evidence);
    for (psid, versions) in boards.iter().filter(|own| evidence.firmware.versions(own.0).is_none())
    {
        let Some((usual, most)) = versions.iter().max_by_key(|(_, nodes)| nodes.len()) else {
            continue;
        };
        let expected =
            format!("{usual}, as on {} with PSID {psid}", words::count(most.len(), "node"));
        for (version, nodes) in versions.iter().filter(|(version, _)| *version != usual) {
            for &node in nodes {
                out.at(evidence.place_in(node, None), &expected, version)
                    .about(Subject::new(
                        format_args!("{psid}/{version}"),
                        format_args!("firmware {version}"),
                    ))
                    .from(Source::Peers)
                    .with("usual_nodes", most.len() as u64);
            }
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let verb = if group.set("nodes", group.observations.len()) == 1 { "runs" } else { "run" };
    format!("{} {verb} firmware {} instead of {}", group.list(), group.found, group.expected)
}
