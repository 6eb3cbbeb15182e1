use super::*;
use crate::analysis::health::evidence::settings;

pub(super) const RULE: Rule = Rule {
    name: "vls-differ",
    kind: Kind::ConfigMismatch,
    severity: Severity::Warning,
    checks: &[Check::SETTINGS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: &[("vls_code", Lower), ("peer_vls_code", Never), ("links", Never)],
    summary: "the ends of a link have different virtual lanes",
    advice: "Packets on the lanes that only one end has are dropped. The subnet manager sets both \
        ends alike when the link comes up, so reset the link (ibportstate reset), and find what \
        changed the setting.",
    manual: "The two ends of an Active link have different values of OperationalVLs. Three or more \
        such links on the same switch are reported as one finding.",
    observe: |evidence, out| {
        settings::observe_unequal(evidence, out, "vls_code", |info| {
            (info.operational_vls().0, info.operational_vls())
        })
    },
    tell,
};

fn tell(group: &mut Group<'_>) -> String {
    group.count("link");
    format!("{}: {}", group.says("has different virtual lanes from the far end"), group.found)
}
