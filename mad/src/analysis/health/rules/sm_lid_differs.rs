use super::*;
use crate::analysis::health::evidence::settings;

pub(super) const RULE: Rule = Rule {
    name: "sm-lid-differs",
    kind: Kind::ConfigMismatch,
    severity: Severity::Warning,
    checks: &[Check::SETTINGS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: &[("ports", Never)],
    summary: "ports have the wrong LID for the subnet manager",
    advice: "These ports send their path queries and traps to the wrong LID. Have the master sweep \
        again (for OpenSM, send it SIGHUP). If that does not help, look in its log for a wrong \
        M_Key, and for another manager.",
    manual: "The MasterSMLID of an adapter port or a switch's port 0 is not a LID of the master \
        subnet manager. All ports with the same value are reported as one finding.",
    observe,
    tell: settings::tell_unlike_master,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    settings::observe_unlike_master(evidence, out, |master, own| {
        let (lid, right) = (own.master_sm_lid(), master.lid());
        (lid.0 != 0 && !master.lids().any(|own| own == lid))
            .then(|| [right, lid].map(|lid| format!("SM LID {lid}")))
    });
}
