use super::*;

pub(super) const RULE: Rule = Rule {
    name: "sa-silent",
    kind: Kind::NoSm,
    severity: Severity::Critical,
    checks: &[Check::MANAGERS],
    blames: Blames::Device,
    harms: Harms::Subnet,
    explains: Explains::Nothing,
    numbers: &[],
    summary: "the master's subnet administrator does not answer",
    advice: "Jobs cannot look up paths, so new connections fail. Check again, since a manager \
        that is sweeping can be slow. If it still does not answer, read its log and restart it.",
    manual: "The master subnet manager answers SMInfo, and the counters of its node can be read, \
        but its subnet administrator (SA) does not answer. If the counters cannot be read either, \
        the route to that node may be at fault, so the SA is reported as unchecked.",
    observe,
    tell: |group| {
        format!("{} runs the master subnet manager, but its SA does not answer", group.subject)
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let silence = evidence.snapshot.sa.as_ref().and_then(|sa| sa.silence.as_ref());
    let (Some(silence), Some(master)) = (silence, managers::only_master(evidence.snapshot)) else {
        return;
    };
    let asked = evidence.fabric.origin().end_info().map(|info| info.master_sm_lid());
    let is_reached = master.lids().any(|lid| Some(lid) == asked)
        && !evidence.snapshot.counters.of(master.node().id()).is_empty();
    if is_reached {
        out.at_end(evidence.place(master).noting(silence), "an answer from the SA", "no answer");
    } else {
        out.skip("the SA", format!("{silence}, but the route to it may be at fault"));
    }
}
