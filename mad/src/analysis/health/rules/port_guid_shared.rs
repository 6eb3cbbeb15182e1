use super::*;

pub(super) const RULE: Rule = Rule {
    name: "port-guid-shared",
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
    ]),
    numbers: &[("ports", Never)],
    summary: "several ports have the same GUID",
    advice: "Unplug all but one, and give each its own GUID. Cloned firmware images and virtual \
        functions are the usual causes.",
    manual: "Several ports have the same port GUID. The planes of an XDR port count as one port.",
    observe,
    tell: |group| {
        format!(
            "{} share the GUID {}: {}",
            group.count("port"),
            group.subject.clone(),
            group.list()
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for port in ports::sharing_guids(evidence.fabric).into_iter().flatten() {
        let found = format_args!("port GUID {} more than once", port.guid());
        out.at(evidence.place(port), "a GUID for each port", found)
            .about(Subject::new(port.guid(), port.guid()));
    }
}
