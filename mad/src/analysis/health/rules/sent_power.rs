use super::*;
use crate::analysis::health::evidence::optics;
use crate::subnet::phy::PhyReadings;

pub(super) const RULE: Rule = Rule {
    name: "sent-power",
    kind: Kind::Optics,
    severity: Severity::Warning,
    checks: &[Check::OPTICS],
    blames: Blames::Cable,
    harms: Harms::Nobody,
    explains: Explains::Here(&["received-power"]),
    numbers: optics::LIGHT_NUMBERS,
    summary: "a module sends too little or too much light",
    advice: "The module's laser is failing. Replace the module or the cable.",
    manual: "On a link that is up, the optical power that a module transmits on a lane is outside \
        the module's own alarm limits.",
    observe: |evidence, out| optics::observe_light(evidence, out, PhyReadings::sent_light),
    tell: |group| {
        format!("{} sends {}, where {} is normal", group.subject, group.found, group.expected)
    },
};
