use super::*;
use crate::analysis::reach::keys;
use crate::subnet::partitions::FULL_MEMBER;

pub(super) const RULE: Rule = Rule {
    name: "all-limited",
    kind: Kind::PkeyMismatch,
    severity: Severity::Critical,
    checks: &[Check::PARTITIONS],
    blames: Blames::Ports,
    harms: Harms::Subnet,
    explains: Explains::Everywhere(&["outside-partition"]),
    numbers: &[("ports", Never)],
    summary: "no two hosts can talk, since all are limited members",
    advice: "Make the hosts full members of a partition. For OpenSM, write `Default=0x7fff : \
        ALL=full ;` in partitions.conf, and send it SIGHUP.",
    manual: "Two limited members of a partition cannot talk to each other. Apart from the ports of \
        the subnet managers, no host's port is a full member of any partition.",
    observe,
    tell: |group| {
        format!("no two hosts can talk: all {} are only limited members", group.count("port"))
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let adapters = evidence.shape.hosts().iter().flat_map(|host| host.adapters());
    let is_manager = |port: &Port<'_>| {
        let mut managers = evidence.snapshot.managers.iter();
        managers.any(|own| evidence.fabric.port(own.port).is_some_and(|own| own.is_one_with(*port)))
    };
    let ports = adapters.flat_map(Node::ports).filter(|port| port.is_active() && !is_manager(port));
    let is_limited = |port| {
        keys(evidence.snapshot, port)
            .is_some_and(|all| all.iter().all(|key| key & FULL_MEMBER == 0))
    };
    if ports.clone().count() > 1 && ports.clone().all(is_limited) {
        for port in ports {
            out.at_end(evidence.place(port), "a full member", "a limited member")
                .about(Subject::subnet());
        }
    }
}
