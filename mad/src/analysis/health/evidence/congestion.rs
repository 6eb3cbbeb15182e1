//! Turns the congestion trees since the earlier snapshot into observations.

use super::{Derived, Evidence};
use crate::analysis::health::rule::{Group, Observations, Subject, Worse};
use crate::analysis::health::words;
use crate::analysis::traffic::{Doubt, Figure, HELD_UP, Load, RootCause, Traffic, Tree};
use crate::subnet::fabric::PortId;

/// The numbers in a congestion observation. Load varies, so no change in them makes a known finding
/// worse.
pub(crate) const NUMBERS: &[(&str, Worse)] = &[
    ("sent_percent", Worse::Never),
    ("waiting_percent", Worse::Never),
    ("seconds", Worse::Never),
    ("roots", Worse::Never),
    ("ports_waiting", Worse::Never),
    ("ports_uncertain", Worse::Never),
];

struct Congestion(Option<(Traffic, Vec<Tree>)>);

impl Derived for Congestion {
    fn derive(evidence: &Evidence<'_>) -> Self {
        Self(evidence.earlier.map(|earlier| {
            let traffic = Traffic::between(earlier, evidence.snapshot);
            let trees = traffic.congestion(evidence.snapshot, &evidence.shape);
            (traffic, trees)
        }))
    }
}

/// Observes each port of each tree with this cause, the roots first.
pub(crate) fn observe(evidence: &Evidence<'_>, out: &mut Observations, cause: RootCause) {
    let Some((traffic, trees)) = &evidence.get::<Congestion>().0 else {
        return;
    };
    for tree in trees.iter().filter(|tree| tree.cause == cause) {
        let waiting = tree.ports().filter_map(|port| Some(traffic.get(port)?.waiting));
        let ports = waiting.clone().filter(|share| share.at_least() >= HELD_UP).count();
        let most = waiting.fold(Figure::default(), Figure::max);
        let is_hint = is_seen_only_at_adapters(evidence, traffic, tree);
        let (time, percent) =
            (words::duration(traffic.elapsed()), |share: f64| (share * 100.0).round() as u64);
        let mut found = format!(
            "{} waited for up to {}{}% of {time}",
            words::count(ports, "port"),
            if most.is_approximate() { "about " } else { "" },
            percent(most.at_least())
        );
        if tree.uncertain > 0 {
            found += &format!(", and {} of them may wait for another root", tree.uncertain);
        }
        let expected = format!("waiting for under {}% of the time", percent(HELD_UP));
        let roles: [(&[PortId], _); 4] = [
            (&[tree.root], "root"),
            (&tree.more_roots, "root"),
            (&tree.alternatives, "or this root"),
            (&tree.waiting, "behind it"),
        ];
        let root =
            evidence.fabric.port(tree.root).map(|root| evidence.end(root)).unwrap_or_default();
        for (&id, role) in
            roles.iter().flat_map(|(ports, role)| ports.iter().zip([*role].into_iter().cycle()))
        {
            let (Some(port), Some(rates)) = (evidence.fabric.port(id), traffic.get(id)) else {
                continue;
            };
            let note = format!(
                "{role}, sending {}, waiting {}",
                rates.share().percent(),
                rates.waiting.percent()
            );
            let value = |share: Figure| share.value().map(percent);
            let observation = out
                .at(evidence.place(port).noting(note), &expected, &found)
                .about(Subject::new(root.key(), &root))
                .hint(is_hint);
            observation
                .with("sent_percent", value(rates.share()))
                .with("waiting_percent", value(rates.waiting));
            observation.is_at_fault = role == "root";
            if id == tree.root {
                observation
                    .with("seconds", traffic.elapsed().as_secs())
                    .with("roots", 1 + tree.more_roots.len() as u64);
                observation
                    .with("ports_waiting", ports as u64)
                    .with("ports_uncertain", tree.uncertain as u64);
            }
            if !tree.adapters.is_empty() {
                observation.slowing(tree.adapters.iter().copied().filter(|_| id == tree.root));
            }
        }
    }
}

/// Whether the only evidence for a tree is the PortXmitWait of adapters, whose tick length is only
/// assumed. A switch port that waits or is full would confirm the tree.
fn is_seen_only_at_adapters(evidence: &Evidence<'_>, traffic: &Traffic, tree: &Tree) -> bool {
    !tree.ports().any(|port| {
        let is_switch = evidence.fabric.node(port.node).is_some_and(|node| node.is_switch());
        traffic.get(port).is_some_and(|rates| is_switch && (rates.is_held_up() || rates.is_full()))
    })
}

/// Builds the message for a tree. In `sentence`, `{near}` and `{far}` stand for the two ends of the
/// root link.
pub(crate) fn tell(group: &Group<'_>, sentence: &str) -> String {
    let far = group.observations[0].ends().nth(1).map_or("the far end", |far| &far.label);
    let parts = sentence.split("{near}").map(|part| part.replace("{far}", far));
    format!("{}; {}", Vec::from_iter(parts).join(&group.subject), group.found)
}

/// Reports the ports whose PortXmitWait is unknown as unchecked.
pub(crate) fn skip_unknown(evidence: &Evidence<'_>, out: &mut Observations) {
    let congestion = evidence.get::<Congestion>();
    let places = congestion.0.iter().flat_map(|(traffic, _)| traffic.loads()).filter_map(|load| {
        let reason = format!("PortXmitWait is unknown, since {}", doubt(evidence, load)?);
        Some(evidence.place(evidence.fabric.port(load.port)?).noting(reason))
    });
    out.skip_at("the waiting of {}", "port", places);
}

/// The reason why a port's waiting is unknown. A port that returned no counters at all gives
/// `None`, since it is already reported as unchecked.
fn doubt(evidence: &Evidence<'_>, load: &Load) -> Option<Doubt> {
    let (waiting, share) = (load.rates.waiting, load.rates.share());
    evidence.snapshot.counters.get(load.port)?;
    // A port without PortXmitWait is not worth reporting while it is almost idle.
    let is_idle = share.value().is_some_and(|share| share < 0.01);
    let doubt = waiting.doubt().filter(|&doubt| !(doubt == Doubt::Unsupported && is_idle));
    doubt.filter(|_| waiting.at_least() < HELD_UP)
}
