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
    manual: "LinkDownedCounter is past its threshold, but about equal on all links of a host. For \
        a host with a single link, it is about equal to that of most other hosts on its leaf. A \
        link that went down more often than the rest is `link-errors`.",
    observe: |evidence, out| {
        counters::observe(
            evidence,
            out,
            |own| own.is_high && own.counts_reboots,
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
