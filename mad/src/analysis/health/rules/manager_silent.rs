use super::*;
use crate::subnet::snapshot::Part;

pub(super) const RULE: Rule = Rule {
    name: "manager-silent",
    kind: Kind::NoSm,
    severity: Severity::Critical,
    checks: &[Check::MANAGERS],
    blames: Blames::Device,
    harms: Harms::Subnet,
    explains: Explains::Everywhere(&["link-not-active"]),
    numbers: &[],
    summary: "no subnet manager answers as master",
    advice: "Check again, since a busy manager can miss a request. If it still does not answer, \
        read its log and restart it.",
    manual: "No subnet manager says that it is master, and a port that claims to run a manager \
        does not answer SMInfo.",
    observe,
    tell: |group| {
        format!("the subnet manager at {} does not answer, and no other is master", group.list())
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for place in gaps::of(evidence, Part::Manager).filter(|_| managers::lacks_master(evidence)) {
        out.at(place, "one master", "a subnet manager that does not answer")
            .about(Subject::subnet());
    }
}
