//! `optics`: a module's measurements against its own alarm limits.

use crate::fabric::Port;
use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::inputs::Inputs;
use crate::health::ports::{both_ends, first_ends, is_up};
use crate::health::{Kind, Severity, physical, words};
use crate::shape::Wiring;
use crate::vendor::register::{CableType, Gauge};

const TEMPERATURE: Rule = Rule {
    name: "module-temperature",
    kind: Kind::Optics,
    severity: Severity::Warning,
    summary: "a module is too hot or too cold",
    advice: "Look at the fans and the airflow there. If the modules beside it are well, replace it.",
};

const SENT: Rule = Rule {
    name: "sent-power",
    summary: "a lane sends too little or too much light",
    advice: "Its laser is failing: replace the module or the cable.",
    ..TEMPERATURE
};

const RECEIVED: Rule = Rule {
    name: "received-power",
    summary: "a lane receives too little or too much light",
    advice: "Clean and reseat the fibre at both ends, and look for a sharp bend. If it stays so, \
             replace the cable, or the module at the other end.",
    ..TEMPERATURE
};

/// Causes come before what follows from them.
const RULES: [Rule; 3] = [TEMPERATURE, SENT, RECEIVED];

/// In milliwatts, the least light that a module can report.
const DARK: f64 = 0.001;

struct Measure<'a> {
    port: Port<'a>,
    rule: Rule,
    /// Counted from 1, as on a data sheet. The temperature has none.
    lane: Option<u8>,
    gauge: Gauge,
}

impl Measure<'_> {
    fn number(&self, value: f64) -> String {
        match self.lane {
            Some(_) => format!("{value:.3} mW"),
            None => format!("{value:.1} C"),
        }
    }

    /// How far it is outside its limits: light in decibels, a temperature in degrees.
    fn excess(&self) -> Option<u64> {
        let (value, limits) = (self.gauge.value, self.gauge.limits.as_ref()?);
        let limit = value.max(*limits.start()).min(*limits.end());
        let excess = match self.lane {
            Some(_) => 10.0 * (value.max(DARK) / limit.max(DARK)).log10(),
            None => value - limit,
        };
        Some(excess.abs().round() as u64)
    }

    fn describe(&self, exam: &Exam<'_>) -> String {
        let verb = if self.rule.name == SENT.name { "sent" } else { "received" };
        let lane = self.lane.map(|lane| format!(" {verb} on lane {lane}")).unwrap_or_default();
        format!("{}{lane} at {}", self.number(self.gauge.value), exam.end(self.port))
    }
}

pub(crate) fn check(exam: &mut Exam<'_>, _: &Inputs<'_>) {
    let mut doubts = Vec::new();
    for port in first_ends(exam.fabric) {
        let mut alarms = Vec::new();
        for end in both_ends(port).filter(|&end| exam.shape.wiring(end) == Wiring::Cable) {
            let measures = measures(exam, end);
            doubts.extend(doubt(exam, end, &measures).map(|reason| exam.place(end).noting(reason)));
            alarms.extend(measures.into_iter().filter(|measure| measure.gauge.is_alarm()));
        }
        alarms.sort_by_key(|alarm| RULES.iter().position(|rule| rule.name == alarm.rule.name));
        if let Some(first @ Measure { gauge: Gauge { limits: Some(limits), value, .. }, .. }) =
            alarms.first()
        {
            let expected =
                format!("{} to {}", first.number(*limits.start()), first.number(*limits.end()));
            let found: Vec<_> = alarms.iter().map(|alarm| alarm.describe(exam)).collect();
            let (name, value) = match first.lane {
                Some(_) => ("microwatts", value * 1e3),
                None => ("celsius", *value),
            };
            let finding = first.rule.finding(expected, found.join("; "));
            let finding = finding.with(name, (value >= 0.0).then_some(value.round() as u64));
            let furthest = |is_light: bool| {
                let alike = alarms.iter().filter(|alarm| alarm.lane.is_some() == is_light);
                alike.filter_map(Measure::excess).max()
            };
            let finding = finding
                .with("alarms", alarms.len() as u64)
                .with("celsius_past_limit", furthest(false))
                .with("decibels_past_limit", furthest(true));
            let place = physical::place_with_modules(exam, first.port);
            exam.add(finding.with("lane", first.lane.map(u64::from)).at([place]));
        }
    }
    exam.skip_at(doubts, |ports| format!("the optics of {}", words::count(ports, "port")));
}

/// A link that is down has no light to judge, but its module may be too hot.
fn measures<'a>(exam: &Exam<'_>, port: Port<'a>) -> Vec<Measure<'a>> {
    let phy = exam.snapshot.phy.as_ref();
    let Some((phy, module)) = phy.and_then(|phy| Some((phy, phy.port(port.id())?.module?))) else {
        return Vec::new();
    };
    let celsius =
        module.celsius().map(|gauge| Measure { port, rule: TEMPERATURE, lane: None, gauge });
    let light = |rule, lanes: Vec<(u8, Gauge)>| {
        lanes.into_iter().map(move |(lane, gauge)| Measure { port, rule, lane: Some(lane), gauge })
    };
    let (sent, received) = (phy.sent_light(port), phy.received_light(port));
    celsius.into_iter().chain(light(SENT, sent)).chain(light(RECEIVED, received)).collect()
}

/// Copper measures nothing, and an active cable need not.
fn doubt(exam: &Exam<'_>, port: Port<'_>, measures: &[Measure<'_>]) -> Option<&'static str> {
    let module = physical::port(exam.snapshot, port)?.module.filter(|_| is_up(port))?;
    let has_light = measures.iter().any(|measure| measure.rule.name == RECEIVED.name);
    if !module.is_present() {
        Some("the link is up, but the firmware knows of no module there")
    } else if module.cable_type() == CableType::OPTICAL_MODULE && !has_light {
        Some("the module does not tell how much light it receives")
    } else if measures.iter().any(|measure| measure.gauge.limits.is_none()) {
        Some("the module has no limits for some of what it measures")
    } else {
        None
    }
}
