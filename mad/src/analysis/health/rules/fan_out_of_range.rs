use super::*;
use crate::subnet::phy::Fan;

pub(super) const RULE: Rule = Rule {
    name: "fan-out-of-range",
    kind: Kind::SwitchHealth,
    severity: Severity::Warning,
    checks: &[Check::SWITCH_HEALTH],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[
        ("alarms", HigherBy(1)),
        ("percent_past_limit", HigherBy(20)),
        ("fan", Never),
        ("rpm", Never),
    ],
    summary: "a switch's fan turns too slowly or too fast",
    advice: "Reseat the fan's drawer, and replace it if that does not help.",
    manual: "A fan's speed is outside the limits that the switch's own firmware gives.",
    observe,
    tell: |group| {
        format!("{} has {}, where {} is normal", group.subject, group.found, group.expected)
    },
};

/// For a fan that is out of range: its speed, the percentage by which it misses the limit, and the
/// allowed range as text.
fn alarm(fan: &Fan) -> Option<(u16, u64, String)> {
    let (rpm, limits) = (fan.speed?.rpm(), fan.limits?);
    let (expected, limit) = match (limits.least_rpm(), limits.most_rpm()) {
        (least, 0) if rpm < least => (format!("at least {least} rpm"), least),
        (least, most @ 1..) if !(least..=most).contains(&rpm) => {
            (format!("{least} to {most} rpm"), if rpm < least { least } else { most })
        }
        _ => return None,
    };
    Some((rpm, u64::from(rpm.abs_diff(limit)) * 100 / u64::from(limit), expected))
}

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let mut doubts = Vec::new();
    for switch in evidence.fabric.switches() {
        let fans = phy::node(evidence.snapshot, switch)
            .and_then(|own| own.fans.as_ref())
            .into_iter()
            .flatten()
            .filter(|fan| fan.exists());
        let place = || evidence.place_in(switch, None);
        if fans.clone().any(|fan| fan.limits.is_some_and(|limits| limits.least_rpm() == 0)) {
            doubts.push(place().noting("its firmware has no lowest speed for a fan"));
        }
        let alarms: Vec<_> = fans.filter_map(|fan| Some((fan.number, alarm(fan)?))).collect();
        if let Some((number, (rpm, _, expected))) = alarms.first() {
            let found =
                alarms.iter().map(|(number, (rpm, ..))| format!("fan {number} at {rpm} rpm"));
            out.at(place(), expected, Vec::from_iter(found).join(", "))
                .with("alarms", alarms.len() as u64)
                .with("percent_past_limit", alarms.iter().map(|(_, alarm)| alarm.1).max())
                .with("fan", u64::from(*number))
                .with("rpm", u64::from(*rpm));
        }
    }
    out.skip_at("the fans of {}", "switch", doubts);
}
