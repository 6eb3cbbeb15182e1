use super::*;
use crate::analysis::health::evidence::firmware;

pub(super) const RULE: Rule = Rule {
    name: "psid-absent",
    kind: Kind::FirmwareMismatch,
    severity: Severity::Hint,
    checks: &[Check::FIRMWARE],
    blames: Blames::Ports,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[],
    summary: "firmware is wanted for a PSID that no device has",
    advice: "Compare its spelling with the PSIDs that `ibfabric inventory --summary` lists.",
    manual: "`--firmware` or `--firmware-file` names a PSID that no device has. That is normal if \
        one list serves several fabrics. If none of the listed PSIDs is found, the wanted firmware \
        is reported as unchecked.",
    observe,
    tell: |group| format!("no device has {}, for which firmware is wanted", group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let present: Vec<_> = firmware::boards(evidence).keys().map(|own| own.to_uppercase()).collect();
    let absent: Vec<_> = evidence.firmware.psids().filter(|own| !present.contains(own)).collect();
    if absent.is_empty() || !phy::is_of_all_nodes(evidence.snapshot) {
        return;
    }
    let found = format!("PSID {}", words::list(&absent));
    if absent.len() == evidence.firmware.psids().len() {
        out.skip("the wanted firmware", format!("no device has {found}"));
    } else {
        out.in_subnet("a device with each PSID", found);
    }
}
