//! Reports what the snapshot lacks as unchecked, so that missing data is never taken for good
//! health.

use super::{Evidence, phy, ports};
use crate::analysis::health::rule::{Need, Observations};
use crate::analysis::health::{Place, words};
use crate::subnet::fabric::{FaultKind, Node, Port};
use crate::subnet::partitions::Partitions;
use crate::subnet::snapshot::Part;
use crate::subnet::sweep::{PortReading, Sweep};
use crate::wire::pma::{self, Counter};

const BEYOND: &str = "what is beyond {}";

/// Whether the local port has a link. Without one there is no fabric to judge.
pub(crate) fn has_local_link(evidence: &Evidence<'_>, out: &mut Observations) -> bool {
    let origin = evidence.fabric.origin();
    let is_cut_off = !origin.node().is_switch() && origin.peer().is_none() && !ports::is_up(origin);
    if is_cut_off {
        let reason = format!(
            "the local port is {}, so nothing beyond it can be seen; look at its cable, or \
             choose another port",
            words::state(origin)
        );
        out.skip_at("the fabric", "", [evidence.place(origin).noting(reason)]);
    }
    !is_cut_off
}

/// Reports as unchecked the discovery faults that no rule covers, and the gaps in each part of the
/// snapshot that `needs` selects.
pub(crate) fn name(evidence: &Evidence<'_>, needs: impl Fn(Need) -> bool, out: &mut Observations) {
    let snapshot = evidence.snapshot;
    out.skip_at(
        "{} whose link changed during the discovery",
        "port",
        faults(evidence, &[FaultKind::Unstable]),
    );
    out.skip_at(
        "ports or nodes that could not be read",
        "",
        faults(evidence, &[FaultKind::Unread]),
    );
    // A DuplicateGuid fault that names a port means that discovery left out the switch behind that
    // port.
    let twins = faults(evidence, &[FaultKind::DuplicateGuid]).filter(|own| own.end.port.is_some());
    let too_far = faults(evidence, &[FaultKind::HopLimit, FaultKind::SizeLimit]);
    out.skip_at(BEYOND, "link", too_far.chain(twins));
    if needs(Need::Counters) {
        let lacks =
            |node: Node<'_>| Sweep::ports_of(node).any(|port| lacks_counters(evidence, port));
        out.skip_at("the counters of {}", "node", nodes(evidence, Part::Counters, lacks));
    }
    if needs(Need::Managers) {
        out.skip_at("the state of {}", "subnet manager", of(evidence, Part::Manager));
    }
    if let Some(tables) = snapshot.tables.as_ref().filter(|_| needs(Need::Tables)) {
        let lacks = |node: Node<'_>| node.is_switch() && tables.get(node.id()).is_none();
        out.skip_at("the routes through {}", "switch", nodes(evidence, Part::Table, lacks));
    }
    if let Some(partitions) = snapshot.partitions.as_ref().filter(|_| needs(Need::Partitions)) {
        let unread =
            Partitions::ports(evidence.fabric).filter(|port| partitions.get(port.id()).is_none());
        let reason =
            |port: Port<'_>| partitions.failure(port.id()).unwrap_or("not in the snapshot");
        out.skip_at(
            "the partitions of {}",
            "port",
            unread.map(|port| evidence.place(port).noting(reason(port))),
        );
    }
    if needs(Need::Phy) {
        phy::name_gaps(evidence, out);
    }
}

/// Reports silent nodes as unchecked. It is for callers that run no rules, which would otherwise
/// report them as findings.
pub(crate) fn silent_nodes(evidence: &Evidence<'_>, out: &mut Observations) {
    out.skip_at(BEYOND, "link", faults(evidence, &[FaultKind::SilentPeer, FaultKind::BadPeer]));
    let mute = evidence.fabric.nodes().filter(|&node| ports::is_mute(node));
    out.skip_at(
        "the ports of {}",
        "node",
        mute.map(|node| evidence.place_in(node, None).noting("no answer")),
    );
}

/// The gaps of one part, each with its reason.
pub(crate) fn of(evidence: &Evidence<'_>, part: Part) -> impl Iterator<Item = Place> {
    evidence.snapshot.gaps_in(part).filter_map(|gap| {
        Some(evidence.place_in(evidence.fabric.node(gap.node)?, gap.port).noting(&gap.detail))
    })
}

/// The nodes for which `lacks` holds, each with the first of its gaps in `part` as the reason.
fn nodes(evidence: &Evidence<'_>, part: Part, lacks: impl Fn(Node<'_>) -> bool) -> Vec<Place> {
    let mut reasons = vec![None; evidence.fabric.nodes().len()];
    for gap in evidence.snapshot.gaps_in(part) {
        if let Some(reason) = reasons.get_mut(gap.node.index()) {
            reason.get_or_insert(gap.detail.as_str());
        }
    }
    let nodes = evidence.fabric.nodes().zip(reasons);
    nodes
        .filter(|&(node, _)| !ports::is_mute(node) && lacks(node))
        .map(|(node, why)| {
            evidence.place_in(node, None).noting(why.unwrap_or("not in the snapshot"))
        })
        .collect()
}

fn faults(evidence: &Evidence<'_>, kinds: &[FaultKind]) -> impl Iterator<Item = Place> {
    let faults = evidence.fabric.faults().iter();
    faults.filter(|fault| kinds.contains(&fault.kind)).filter_map(|fault| {
        let node = evidence.fabric.node(fault.node).filter(|&node| !ports::is_mute(node))?;
        Some(evidence.place_in(node, fault.port).noting(&fault.detail))
    })
}

/// Whether any of a port's error counters is missing. Traffic counters are not checked, so they may
/// be missing.
fn lacks_counters(evidence: &Evidence<'_>, port: Port<'_>) -> bool {
    let Some(PortReading { counters, .. }) = evidence.snapshot.counters.get(port.id()) else {
        return true;
    };
    let mut errors = Counter::ALL.iter().filter(|counter| counter.kind() == pma::Kind::Error);
    errors.any(|&own| own.is_supported(counters.capabilities()) && counters.get(own).is_none())
}
