use super::*;

pub(super) const RULE: Rule = Rule {
    name: "adaptive-routing-differs",
    kind: Kind::ConfigMismatch,
    severity: Severity::Warning,
    checks: &[Check::ROUTES],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("switches", Never)],
    summary: "switches differ in whether they route adaptively",
    advice: "The subnet manager sets this. Have it sweep again, and look in its log for these \
        switches. Their firmware may be too old.",
    manual: "Adaptive routing is on at some switches and off at others. The finding names the \
        smaller group. The setting is read only from NVIDIA switches, and only with `--phy` or \
        when the routes look unbalanced. A switch that does not answer is left out.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let with = |is_on| {
        let switches = evidence.fabric.switches();
        switches.filter(move |own| evidence.snapshot.routing.is_adaptive(own.id()) == Some(is_on))
    };
    let is_usually_on = with(true).count() >= with(false).count();
    let word = |is_on| if is_on { "on" } else { "off" };
    let others = words::count(with(is_usually_on).count(), "other switch");
    for switch in with(!is_usually_on) {
        let expected = format_args!("{} at {others}", word(is_usually_on));
        out.at(evidence.place_in(switch, None), expected, word(!is_usually_on))
            .about(Subject::subnet())
            .from(Source::Peers);
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let verb = if group.set("switches", group.observations.len()) == 1 { "has" } else { "have" };
    format!("{} {verb} adaptive routing {}; it is {}", group.list(), group.found, group.expected)
}
