use super::*;

pub(super) const RULE: Rule = Rule {
    name: "chip-too-hot",
    kind: Kind::SwitchHealth,
    severity: Severity::Critical,
    checks: &[Check::SWITCH_HEALTH],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Here(&["fan-out-of-range"]),
    numbers: &[("celsius_past_limit", HigherBy(5)), ("celsius", Never), ("limit_celsius", Never)],
    summary: "a switch is too hot",
    advice: "The switch may shut itself down. Check its fans, its airflow and the rack's cooling.",
    manual: "A switch's chip is hotter than the limit that its own firmware gives.",
    observe,
    tell: |group| {
        format!(
            "{} is too hot: its chip is at {}, and should be {}",
            group.subject, group.found, group.expected
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let mut doubts = Vec::new();
    for switch in evidence.fabric.switches() {
        let Some(chip) = phy::node(evidence.snapshot, switch).and_then(|own| own.temperature)
        else {
            continue;
        };
        let (place, now) = (evidence.place_in(switch, None), chip.celsius());
        match chip.limit_celsius() {
            None => {
                doubts.push(place.noting("its firmware has no limit for the chip's temperature"))
            }
            Some(limit) if now > limit => {
                out.at(place, format_args!("at most {limit} C"), format_args!("{now} C"))
                    .with("celsius", now as u64)
                    .with("limit_celsius", limit as u64)
                    .with("celsius_past_limit", (now - limit).round() as u64);
            }
            Some(_) => {}
        }
    }
    out.skip_at("the cooling of {}", "switch", doubts);
}
