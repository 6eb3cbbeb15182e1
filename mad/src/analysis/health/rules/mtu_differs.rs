use super::*;
use crate::analysis::health::evidence::settings;

pub(super) const RULE: Rule = Rule {
    name: "mtu-differs",
    kind: Kind::ConfigMismatch,
    severity: Severity::Warning,
    checks: &[Check::SETTINGS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Here(&["mtu-low"]),
    numbers: &[("mtu_code", Lower), ("peer_mtu_code", Never), ("links", Never)],
    summary: "the ends of a link have different MTUs",
    advice: "Packets that are too large for one end are dropped. The subnet manager gives both \
        ends the same MTU when the link comes up, so reset the link (ibportstate reset), and find \
        out what changed the setting.",
    manual: "The two ends of an Active link have different values of NeighborMTU. Three or more \
        such links on the same switch are reported as one finding.",
    observe: |evidence, out| {
        settings::observe_unequal(evidence, out, "mtu_code", |info| {
            (info.neighbor_mtu().0, info.neighbor_mtu())
        })
    },
    tell,
};

fn tell(group: &mut Group<'_>) -> String {
    group.count("link");
    format!("{}: {}", group.says("has a different MTU from the far end"), group.found)
}
