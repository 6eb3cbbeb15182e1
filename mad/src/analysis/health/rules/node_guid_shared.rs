use super::*;

pub(super) const RULE: Rule = Rule {
    name: "node-guid-shared",
    kind: Kind::DuplicateGuid,
    severity: Severity::Critical,
    checks: &[Check::ADDRESSES],
    blames: Blames::Device,
    harms: Harms::Stops,
    explains: Explains::AtDevice(&[
        "link-not-active",
        "cable-missing",
        "cable-moved",
        "cable-extra",
        "lid-shared",
        "sm-lid-differs",
        "subnet-prefix-differs",
        "port-guid-shared",
    ]),
    numbers: &[("nodes", Never)],
    summary: "several nodes have the same GUID",
    advice: "Unplug all but one, and give each its own GUID. Cloned firmware images and virtual \
        functions are the usual causes.",
    manual: "Several nodes have the same node GUID. A subnet manager cannot configure them, and a \
        plan cannot tell them apart.",
    observe,
    tell: |group| {
        format!(
            "{} share the GUID {}: {}",
            group.count("node"),
            group.subject.clone(),
            group.list()
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for node in evidence.fabric.nodes().filter(Node::shares_guid) {
        let found = format_args!("node GUID {} more than once", node.guid());
        out.at(evidence.locate(node), "a GUID for each node", found)
            .about(Subject::new(node.guid(), node.guid()));
    }
}
