use super::*;
use crate::analysis::health::evidence::settings;

pub(super) const RULE: Rule = Rule {
    name: "subnet-prefix-differs",
    kind: Kind::ConfigMismatch,
    severity: Severity::Warning,
    checks: &[Check::SETTINGS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: &[("ports", Never)],
    summary: "ports have another subnet prefix than the subnet manager",
    advice: "The GIDs of these ports do not belong to this subnet. Have the master sweep again \
        (for OpenSM, send it SIGHUP), and check that all managers have the same subnet_prefix.",
    manual: "The GID prefix of an adapter port or a switch's port 0 differs from that of the \
        master subnet manager's port. All ports with the same prefix are reported as one finding.",
    observe,
    tell: settings::tell_unlike_master,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    settings::observe_unlike_master(evidence, out, |master, own| {
        let both = [master.gid_prefix(), own.gid_prefix()];
        (!both.contains(&0) && both[0] != both[1])
            .then(|| both.map(|prefix| format!("prefix {prefix:#018x}")))
    });
}
