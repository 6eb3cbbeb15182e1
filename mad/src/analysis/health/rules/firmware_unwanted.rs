use super::*;
use crate::analysis::health::evidence::firmware;

pub(super) const RULE: Rule = Rule {
    name: "firmware-unwanted",
    kind: Kind::FirmwareMismatch,
    severity: Severity::Warning,
    checks: &[Check::FIRMWARE],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("nodes", Never)],
    summary: "devices do not run the firmware that is wanted",
    advice: "Install the wanted version on these devices, and restart them. A device goes on \
        running its old version until it is restarted.",
    manual: "`--firmware` or `--firmware-file` lists the allowed versions for a device's PSID \
        (board ID), and the device runs a different version, whether older or newer.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for (psid, versions) in firmware::boards(evidence) {
        let Some(wanted) = evidence.firmware.versions(&psid) else {
            continue;
        };
        let names = Vec::from_iter(wanted.iter().map(ToString::to_string)).join(" or ");
        let expected = format!("{names}, which is wanted for PSID {psid}");
        for (version, nodes) in versions.iter().filter(|own| !wanted.contains(own.0)) {
            let subject = Subject::new(format!("{psid}/{version}"), format!("firmware {version}"));
            for &node in nodes {
                out.at(evidence.place_in(node, None), &expected, version).about(subject.clone());
            }
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let verb = if group.set("nodes", group.observations.len()) == 1 { "runs" } else { "run" };
    format!("{} {verb} firmware {} instead of {}", group.list(), group.found, group.expected)
}
