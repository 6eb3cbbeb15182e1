use super::*;

pub(super) const RULE: Rule = Rule {
    name: "host-restarted",
    kind: Kind::LinkFlapping,
    severity: Severity::Warning,
    checks: &[Check::RISING_ERRORS],
    blames: Blames::Device,
    harms: Harms::Slows,
    explains: Explains::Here(&["packets-dropped", "host-rebooted"]),
    numbers: counters::RISES,
    summary: "a host's links went down together, as they do in a reboot",
    advice: "If nobody rebooted the host or reloaded its driver, read its log. Its cables are not \
        the likely cause.",
    manual: "Since the earlier snapshot, all links of a host have gone down about equally often. A \
        host with a single link counts as rebooted if its own counters have restarted from zero, \
        or if most other hosts on its leaf went down as often. With a history this is only a hint, \
        since some hosts reboot every day.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    counters::observe(
        evidence,
        out,
        |own| own.reboots_explain_rise,
        |own, symptoms| {
            counters::describe_as_rise(evidence, own, symptoms);
            counters::blame_host(own);
            own.hint(evidence.past.is_some());
        },
    );
}

fn tell(group: &mut Group<'_>) -> String {
    let (times, links) =
        (words::times(group.value("times_down")), group.set("links", group.places));
    let links = if links == 1 { "a link".into() } else { format!("its {links} links") };
    format!(
        "{} seems to have rebooted: {links} went down {times} in {}",
        group.subject,
        group.interval()
    )
}
