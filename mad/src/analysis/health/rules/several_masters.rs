use super::*;
use crate::analysis::health::ManagerReport;
use crate::wire::smp::SmState;

pub(super) const RULE: Rule = Rule {
    name: "several-masters",
    kind: Kind::MultipleMasters,
    severity: Severity::Critical,
    checks: &[Check::MANAGERS],
    blames: Blames::Device,
    harms: Harms::Subnet,
    explains: Explains::Everywhere(&["lid-shared"]),
    numbers: &[("masters", Never), ("priority", Never)],
    summary: "several subnet managers are master",
    advice: "Stop all but one. Masters that do not yield to each other usually have different \
        SM_Keys. Also look for a new cable that joins two subnets.",
    manual: "More than one subnet manager says that it is master. Rival masters hand out the same \
        LIDs, so duplicate LIDs are part of this finding.",
    observe,
    tell: |group| format!("the subnet has {}: {}", group.count("master"), group.list()),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let mut masters = ManagerReport::all(evidence);
    masters.retain(|manager| manager.state == SmState::MASTER);
    for master in masters.iter().filter(|_| masters.len() > 1) {
        out.at(master.place(evidence), "one master", format_args!("{} masters", masters.len()))
            .about(Subject::subnet())
            .with("priority", u64::from(master.priority));
    }
}
