use super::*;

pub(super) const RULE: Rule = Rule {
    name: "counter-at-ceiling",
    kind: Kind::CounterSaturated,
    severity: Severity::Warning,
    checks: &[Check::COUNTERS],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: Explains::Here(&["errors"]),
    numbers: counters::COUNTS,
    summary: "a counter is at its ceiling, and counts no more",
    advice: "Reset the port's counters, then see with `ibfabric check --watch 60` whether they \
        rise again.",
    manual: "An error counter that has a threshold has reached the highest value that it can hold. \
        It has stopped counting, so new errors cannot be seen.",
    observe,
    tell: |group| format!("{}: {}", group.says("has a counter at its ceiling"), group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    counters::observe(
        evidence,
        out,
        |own| own.reading.is_saturated(),
        |own, _| {
            own.command =
                own.command.take().map(|(command, _)| (command.replacen(' ', " -R ", 1), true));
        },
    );
}
