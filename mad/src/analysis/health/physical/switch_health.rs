//! `switch-health`: a switch's temperature and fans against its own limits.

use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::inputs::Inputs;
use crate::health::{Finding, Kind, Severity, physical, words};
use crate::phy::{Fan, NodeReading};

const HOT: Rule = Rule {
    name: "chip-too-hot",
    kind: Kind::SwitchHealth,
    severity: Severity::Critical,
    summary: "a switch is too hot",
    advice: "It may shut itself down. Look at its fans, at what blocks its air, and at the \
             rack's cooling.",
};

const FAN: Rule = Rule {
    name: "fan-out-of-range",
    severity: Severity::Warning,
    summary: "a switch's fan turns too slowly or too fast",
    advice: "Reseat the fan's drawer, and replace it if it stays so.",
    ..HOT
};

const FAN_EXCESS: &str = "percent_past_limit";

pub(crate) fn check(exam: &mut Exam<'_>, _: &Inputs<'_>) {
    let mut doubts = Vec::new();
    for switch in exam.fabric.switches() {
        let Some(reading) = physical::node(exam.snapshot, switch) else {
            continue;
        };
        let place = || exam.place_in(switch, None);
        doubts.extend(doubt(reading).map(|reason| place().noting(reason)));
        if let Some(finding) = finding(reading) {
            exam.add(finding.at([place()]));
        }
    }
    exam.skip_at(doubts, |count| format!("the cooling of {}", words::count(count, "switch")));
}

/// A fan that fails and the heat that follows are one finding.
fn finding(switch: &NodeReading) -> Option<Finding> {
    let heat = switch.temperature.and_then(|chip| {
        let (now, limit) = (chip.celsius(), chip.limit_celsius()?);
        (now > limit).then(|| {
            HOT.finding(format!("at most {limit} C"), format!("{now} C"))
                .with("celsius", now as u64)
                .with("limit_celsius", limit as u64)
                .with("celsius_past_limit", (now - limit).round() as u64)
        })
    });
    let fans = switch.fans.iter().flatten().filter_map(of_fan);
    let alarms: Vec<_> = heat.into_iter().chain(fans).collect();
    let found: Vec<_> = alarms.iter().map(|alarm| &*alarm.found).collect();
    let finding = Finding { found: found.join("; "), ..alarms.first()?.clone() };
    let furthest_fan = alarms.iter().filter_map(|alarm| alarm.values.get(FAN_EXCESS)).max();
    Some(finding.with("alarms", alarms.len() as u64).with(FAN_EXCESS, furthest_fan.copied()))
}

fn of_fan(fan: &Fan) -> Option<Finding> {
    let (rpm, limits) = (fan.speed?.rpm(), fan.limits?);
    let (expected, limit) = match (limits.least_rpm(), limits.most_rpm()) {
        (least, 0) if rpm < least => (format!("at least {least} rpm"), least),
        (least, most @ 1..) if !(least..=most).contains(&rpm) => {
            (format!("{least} to {most} rpm"), if rpm < least { least } else { most })
        }
        _ => return None,
    };
    let finding = FAN.finding(expected, format!("fan {} at {rpm} rpm", fan.number));
    let finding = finding.with(FAN_EXCESS, u64::from(rpm.abs_diff(limit)) * 100 / u64::from(limit));
    Some(finding.with("fan", u64::from(fan.number)).with("rpm", u64::from(rpm)))
}

fn doubt(switch: &NodeReading) -> Option<&'static str> {
    let mut limits = switch.fans.iter().flatten().filter_map(|fan| fan.limits);
    if switch.temperature.is_some_and(|chip| chip.limit_celsius().is_none()) {
        Some("its firmware has no limit for the chip's temperature")
    } else if limits.any(|limits| limits.least_rpm() == 0) {
        Some("its firmware has no lowest speed for a fan")
    } else {
        None
    }
}
