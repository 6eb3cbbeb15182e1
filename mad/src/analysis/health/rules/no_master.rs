use super::*;
use crate::analysis::health::ManagerReport;
use crate::subnet::snapshot::Part;

pub(super) const RULE: Rule = Rule {
    name: "no-master",
    kind: Kind::NoSm,
    severity: Severity::Critical,
    checks: &[Check::MANAGERS],
    blames: Blames::Device,
    harms: Harms::Subnet,
    explains: Explains::Everywhere(&["link-not-active"]),
    numbers: &[("priority", Never)],
    summary: "the subnet has no master subnet manager",
    advice: "Start a subnet manager (opensm, or the one in a managed switch), or read the log of \
        the manager that should be master. Until there is a master, no link becomes Active and no \
        route is repaired.",
    manual: "No subnet manager says that it is master. If the master may be behind a node that \
        does not answer, the subnet manager is reported as unchecked instead.",
    observe,
    tell: |group| format!("the subnet has no master: {}", group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    if evidence.snapshot.masters().next().is_none() && managers::may_be_hidden(evidence) {
        let reason = "none was found, but the master that the local port knows of may be beyond a \
                      node that does not answer";
        return out.skip("the subnet manager", reason);
    }
    if !managers::lacks_master(evidence)
        || evidence.snapshot.gaps_in(Part::Manager).next().is_some()
    {
        return;
    }
    let others = ManagerReport::all(evidence);
    for other in &others {
        let found = format!("{}, but none is master", words::count(others.len(), "subnet manager"));
        out.at(other.place(evidence), "one master", found)
            .about(Subject::subnet())
            .with("priority", u64::from(other.priority));
    }
    if others.is_empty() {
        let lid = evidence.fabric.origin().end_info().map(|info| info.master_sm_lid());
        let last = lid.and_then(|lid| evidence.fabric.port_by_lid(lid));
        let observation =
            out.in_subnet("one master", "no subnet manager runs").about(Subject::subnet());
        observation.place =
            last.map(|port| evidence.place(port).noting("the last master ran here"));
    }
}
