use super::*;
use crate::subnet::names::is_factory_description;

pub(super) const RULE: Rule = Rule {
    name: "description-not-set",
    kind: Kind::FactoryDescription,
    severity: Severity::Hint,
    checks: &[Check::SHAPE],
    blames: Blames::Ports,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("adapters", Never)],
    summary: "adapters do not say which host they are in",
    advice: "Their hosts are still booting, have no host name, or do not run rdma-ndd. Until the \
        descriptions name the hosts, their rails and their number of adapters cannot be checked.",
    manual: "An adapter still has its factory description, such as `MT4129 ConnectX7 Mellanox \
        Technologies`, or gives its host name as `localhost`.",
    observe,
    tell: |group| {
        format!("the host name is missing from the description of {}", group.count("adapter"))
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let nameless = evidence.shape.hosts().iter().filter(|host| host.name().is_none());
    for &adapter in nameless.flat_map(|host| host.adapters()) {
        let text = adapter.description().map(|description| description.text());
        if text.is_some_and(|text| is_factory_description(&text)) {
            out.at(
                evidence.locate(adapter),
                "a description such as \"gpu01 mlx5_0\"",
                "no host name",
            )
            .about(Subject::subnet());
        }
    }
}
