use super::*;
use crate::analysis::health::evidence::optics;
use crate::subnet::phy::PhyReadings;
use crate::wire::vendor::register::{CableType, Module};

pub(super) const RULE: Rule = Rule {
    name: "received-power",
    kind: Kind::Optics,
    severity: Severity::Warning,
    checks: &[Check::OPTICS],
    blames: Blames::Cable,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: optics::LIGHT_NUMBERS,
    summary: "a module receives too little or too much light",
    advice: "Clean and reseat the fibre at both ends, and look for a sharp bend. If that does not \
        help, replace the cable, or the module at the other end.",
    manual: "On a link that is up, the optical power that a module receives on a lane is outside \
        the module's own alarm limits. An optical module that does not report its power or its \
        limits is reported as unchecked.",
    observe,
    tell: |group| {
        format!("{} receives {}, where {} is normal", group.subject, group.found, group.expected)
    },
};

/// Copper measures nothing, and an active cable need not.
fn doubt(phy: &PhyReadings, port: Port<'_>, module: Module) -> Option<&'static str> {
    let received = phy.received_light(port);
    let light = received.iter().cloned().chain(phy.sent_light(port)).map(|(_, gauge)| gauge);
    if !module.is_present() {
        Some("the link is up, but the firmware knows of no module there")
    } else if received.is_empty() && !module.rx_milliwatts().is_empty() {
        Some("it is not known which lanes of the module belong to this port")
    } else if module.cable_type() == CableType::OPTICAL_MODULE && received.is_empty() {
        Some("the module does not tell how much light it receives")
    } else {
        let lacks_limits = light.chain(module.celsius()).any(|gauge| gauge.limits.is_none());
        lacks_limits.then_some("the module has no limits for some of what it measures")
    }
}

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    optics::observe_light(evidence, out, PhyReadings::received_light);
    let doubtful = |(port, module)| {
        Some(evidence.place(port).noting(doubt(evidence.snapshot.phy.as_ref()?, port, module)?))
    };
    out.skip_at(
        "the optics of {}",
        "port",
        optics::modules(evidence).filter(|own| ports::is_up(own.0)).filter_map(doubtful),
    );
}
