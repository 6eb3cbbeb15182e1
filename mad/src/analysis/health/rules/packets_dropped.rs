use super::*;
use crate::wire::pma::{self, Counter};

pub(super) const RULE: Rule = Rule {
    name: "packets-dropped",
    kind: Kind::Errors,
    severity: Severity::Warning,
    checks: &[Check::COUNTERS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Here(&["waiting-to-send", "damage-passed-on"]),
    numbers: counters::COUNTS,
    summary: "a port has dropped packets",
    advice: "The cable is not the cause.",
    manual: "A counter of dropped packets is above its threshold, which is 100 by default. These \
        counters are the discards, relay errors, constraint errors, VL15Dropped and QP1Dropped. \
        The advice in the finding depends on the counter.",
    observe,
    tell: |group| format!("{}: {}", group.says("has dropped packets"), group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let is_drop = |counter: Counter| {
        counter.kind() == pma::Kind::Error
            && !counter.is_of_link()
            && counter != Counter::PortRcvRemotePhysicalErrors
    };
    counters::observe(
        evidence,
        out,
        |own| own.is_high && is_drop(own.counter),
        |own, symptoms| {
            own.advising(match symptoms[0].counter {
Counter::PortXmitDiscards => "The cable is not the cause. Discards come from congestion, or from a link that was down.",
Counter::PortRcvSwitchRelayErrors => "The cable is not the cause. Packets came for a LID with no route: try --routes.",
Counter::PortXmitConstraintErrors | Counter::PortRcvConstraintErrors => "The cable is not the cause. Packets had the wrong P_Key: try --partitions.",
_ => "The cable is not the cause. Management packets came faster than they were served.",
});
            counters::mark_harmless_if_not_rising(own, symptoms);
        },
    );
}
