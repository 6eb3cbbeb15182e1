use super::*;
use crate::analysis::grouping::commonest;
use crate::analysis::health::evidence::settings;

pub(super) const RULE: Rule = Rule {
    name: "mtu-low",
    kind: Kind::ConfigMismatch,
    severity: Severity::Warning,
    checks: &[Check::SETTINGS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: &[("mtu_code", Lower), ("links", Never)],
    summary: "a link has a smaller MTU than the hosts use",
    advice: "Every path over this link is limited to its MTU, and connections that assume a larger \
        MTU lose packets. Reset the link (ibportstate reset), and check the subnet manager's \
        settings.",
    manual: "An Active link has a smaller MTU than most host links. A link between two switches is \
        always reported, because it limits the paths of other hosts. A host link is reported only \
        if both ends support a larger MTU. All links with the same MTU are reported as one \
        finding.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let mtus = settings::links(evidence)
        .map(|(a, b, infos)| (a, b, infos, infos[0].neighbor_mtu().min(infos[1].neighbor_mtu())));
    let (mtus, is_trunk) = (mtus.filter(|own| own.3.0 != 0), |b: Port<'_>| b.node().is_switch());
    let Some((usual, _)) = commonest(mtus.clone().filter(|own| !is_trunk(own.1)).map(|own| own.3))
    else {
        return;
    };
    for (a, b, infos, mtu) in mtus.filter(|own| own.3 < usual) {
        let could_have_more = infos.iter().all(|info| info.mtu_cap() > mtu);
        if could_have_more || (is_trunk(b) && !evidence.shape.is_for_management(a)) {
            out.at(evidence.place(a), format_args!("{usual}, as most hosts have"), mtu)
                .from(Source::Peers)
                .caused_by(mtu)
                .with("mtu_code", u64::from(mtu.0))
                .trying(words::port_info(a));
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    match group.set("links", group.places) {
        1 => format!(
            "{}; it should be {}",
            group.says(format_args!("has an MTU of {}", group.found)),
            group.expected
        ),
        _ => format!(
            "{} have an MTU of {}; it should be {}",
            group.list(),
            group.found,
            group.expected
        ),
    }
}
