use super::*;
use crate::analysis::health::evidence::Use;

pub(super) const RULE: Rule = Rule {
    name: "ports-unanswered",
    kind: Kind::SilentNode,
    severity: Severity::Critical,
    checks: &[Check::LINKS],
    blames: Blames::Device,
    harms: Harms::Stops,
    explains: Explains::Here(&["link-flapping", "packets-dropped"]),
    numbers: &[],
    summary: "a node answers, but not for any of its ports",
    advice: "Run the check again. If the result is the same, look at the node's console, and look \
        for errors on the links that lead to it.",
    manual: "A node answers the query for NodeInfo, but does not answer the query for PortInfo on \
        any of its ports.",
    observe,
    tell: |group| format!("{} answers NodeInfo, but not PortInfo for any port", group.subject),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for node in evidence.fabric.nodes().filter(|&node| ports::is_mute(node)) {
        let observation = out.at(evidence.locate(node), "an answer", "no answer for any port");
        observation.about(Subject::device(&evidence.device(node)));
        observation.hides = Some(if node.is_switch() { Use::Switch } else { Use::Host });
    }
}
