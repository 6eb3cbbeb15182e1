use super::*;
use crate::analysis::health::evidence::optics;

pub(super) const RULE: Rule = Rule {
    name: "module-temperature",
    kind: Kind::Optics,
    severity: Severity::Warning,
    checks: &[Check::OPTICS],
    blames: Blames::Cable,
    harms: Harms::Nobody,
    explains: Explains::Here(&["optics"]),
    numbers: &[("celsius_past_limit", HigherBy(5)), ("celsius", Never)],
    summary: "a module is too hot or too cold",
    advice: "Look at the fans and the airflow there. If the modules beside it are at a normal \
        temperature, replace this one.",
    manual: "The temperature of a transceiver module is outside the alarm limits that the module \
        itself reports.",
    observe,
    tell: |group| {
        format!(
            "{} has a module at {}, where {} is normal",
            group.subject, group.found, group.expected
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for (port, module) in optics::modules(evidence) {
        if let Some(gauge) = module.celsius()
            && let (Some(limit), Some(limits)) = (optics::passed_limit(&gauge), &gauge.limits)
        {
            let (expected, past) = (
                format!("{:.1} C to {:.1} C", limits.start(), limits.end()),
                (gauge.value - limit).abs().round() as u64,
            );
            phy::at_cable_end(evidence, out, port, expected, format_args!("{:.1} C", gauge.value))
                .with("celsius", (gauge.value >= 0.0).then_some(gauge.value.round() as u64))
                .with("celsius_past_limit", past)
                .ranked(past);
        }
    }
}
