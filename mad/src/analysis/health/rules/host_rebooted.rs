use super::*;

pub(super) const RULE: Rule = Rule {
    name: "host-rebooted",
    kind: Kind::Errors,
    severity: Severity::Hint,
    checks: &[Check::COUNTERS],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: counters::COUNTS,
    summary: "a host's links have gone down equally often, as they do in reboots",
    advice: "Nothing is wrong with the cables. If nobody rebooted the host that often, read its \
        log.",
    manual: "LinkDownedCounter is above its threshold, but is about the same on all links of a \
        host, which points to reboots. A host with a single link is compared with the other hosts \
        on its leaf instead. A link that went down more often than the others is reported by \
        `link-errors`.",
    observe: |evidence, out| {
        counters::observe(
            evidence,
            out,
            |own| own.is_high && own.reboots_explain_count,
            |own, _| counters::blame_host(own),
        )
    },
    tell: |group| {
        format!(
            "{} seems to have been rebooted often: each of its links went down about {} times",
            group.subject,
            group.value("link_downed_counter")
        )
    },
};
