use super::*;
use crate::analysis::health::evidence::counters::Symptom;
use crate::wire::pma::{Counter, Movement};

pub(super) const RULE: Rule = Rule {
    name: "errors-rising",
    kind: Kind::LinkFlapping,
    severity: Severity::Warning,
    checks: &[Check::RISING_ERRORS],
    blames: Blames::CableOrSwitch,
    harms: Harms::Slows,
    explains: Explains::Here(&["link-went-down", "errors", "counter-saturated"]),
    numbers: counters::RISES,
    summary: "a link's errors are rising",
    advice: "Reseat and clean the cable at both ends. If the errors still rise, replace it.",
    manual: "Since the earlier snapshot, SymbolErrorCounter or PortRcvErrors has risen by more \
        than one per full hour, or LocalLinkIntegrityErrors, ExcessiveBufferOverrunErrors or \
        LinkErrorRecoveryCounter has risen at all. A node is reported as unchecked if it is not in \
        the earlier snapshot, if its counters have been reset since, or if a counter was already \
        at its maximum. With a history, the rule adds up the rise over the last day, across \
        resets, and reports it only if it is above the counter's threshold. A single retraining is \
        then ignored.",
    observe,
    tell: |group| {
        format!("{}: {} in {}", group.says("has rising errors"), group.found, group.interval())
    },
};

/// The reason why a node's counters, although they were read, cannot show whether errors are
/// rising.
fn why_unknown(evidence: &Evidence<'_>, node: Node<'_>) -> Option<&'static str> {
    if evidence.past.is_some() {
        return node.shares_guid().then_some("it shares its GUID");
    }
    let (now, earlier) = (evidence.snapshot, evidence.earlier?);
    now.counters.of(node.id()).iter().find_map(|port| {
        let judged = counters::judged(evidence).filter(|&counter| counter.is_of_link());
        let mut read = judged.filter(|&counter| port.counters.get(counter).is_some());
        read.find_map(|counter| match now.since(earlier, port.id(), counter) {
            Movement::Unknown => Some(match earlier.fabric.node_by_guid(node.guid()) {
                None => "the earlier snapshot lacks it",
                Some(old) if old.shares_guid() || node.shares_guid() => "it shares its GUID",
                Some(_) => "the earlier snapshot lacks its counters",
            }),
            Movement::Reset => Some("its counters were reset meanwhile, by a restart or a tool"),
            Movement::Saturated { at_least: 0 } => Some("a counter was at its ceiling already"),
            Movement::Rose(_) | Movement::Saturated { .. } => None,
        })
    })
}

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let wanted = |own: &Symptom| {
        own.new_errors > 0
            && own.counter != Counter::LinkDownedCounter
            && !(counters::is_flap(own.counter) && own.new_errors > 1)
    };
    counters::observe(evidence, out, wanted, |own, symptoms| {
        counters::describe_as_rise(evidence, own, symptoms)
    });
    let unknown = |node| Some(evidence.place_in(node, None).noting(why_unknown(evidence, node)?));
    out.skip_at("whether errors rise at {}", "node", evidence.fabric.nodes().filter_map(unknown));
}
