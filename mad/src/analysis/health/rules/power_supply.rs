use super::*;

pub(super) const RULE: Rule = Rule {
    name: "power-supply",
    kind: Kind::SwitchHealth,
    severity: Severity::Hint,
    checks: &[Check::SWITCH_HEALTH],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[],
    summary: "a switch's power supply seems to have a fault",
    advice: "Look at the supply's light and its power cord before you replace anything.",
    manual: "One of a switch's power supplies seems to be missing, to deliver no power, or to have \
        a failed fan. NVIDIA does not publish what this register means, so the reading is a guess. \
        It is known to be wrong on directors, which are left out.",
    observe,
    tell: |group| format!("{} may have a power fault: {}", group.subject, group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for switch in evidence.fabric.switches().filter(|&own| evidence.shape.director(own).is_none()) {
        let power = phy::node(evidence.snapshot, switch).and_then(|own| own.power.as_ref());
        let faults = power.into_iter().flat_map(|power| power.supplies()).filter_map(|supply| {
            Some(format!("supply {} seems to {}", supply.number, supply.fault?))
        });
        let found = Vec::from_iter(faults).join(", and ");
        if !found.is_empty() {
            let observation = out.at(evidence.place_in(switch, None), "two sound supplies", found);
            // The chips of one switch share its supplies.
            let chassis = switch.info().system_image_guid();
            observation.causes.extend((chassis.0 != 0).then(|| chassis.to_string()));
        }
    }
}
