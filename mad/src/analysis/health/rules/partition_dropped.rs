use super::*;
use crate::analysis::health::evidence::partitions;
use crate::subnet::partitions::Partitions;

pub(super) const RULE: Rule = Rule {
    name: "partition-dropped",
    kind: Kind::PkeyMismatch,
    severity: Severity::Critical,
    checks: &[Check::PARTITIONS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: &[("partitions", HigherBy(1)), ("p_key", Changed), ("ports", Never)],
    summary: "a switch port drops a partition that its adapter has",
    advice: "Have the subnet manager sweep again (for OpenSM, send it SIGHUP). If that does not \
        help, the switch's table may be smaller than the adapter's (PartEnforceCap).",
    manual: "A switch port enforces partitions, but its P_Key table lacks a partition of the \
        adapter that is cabled to it. The ports of one switch are reported as one finding.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for port in Partitions::ports(evidence.fabric).filter(|port| port.node().is_switch()) {
        let of_adapter = port.peer().and_then(|peer| partitions::bases(evidence, peer));
        if let Some((wanted, passed)) = of_adapter.zip(partitions::bases(evidence, port))
            && let Some(observation) = partitions::observe_lack(
                evidence,
                out,
                port,
                &(&wanted - &passed),
                "as the adapter has",
            )
        {
            observation.about(Subject::device(&evidence.end(port)));
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    group.count("port");
    format!(
        "{} {} {}, which the adapter there has",
        group.list(),
        if group.observations.len() == 1 { "drops" } else { "drop" },
        group.found.trim_start_matches("without ")
    )
}
