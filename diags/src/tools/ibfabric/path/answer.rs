//! The answer about two ends: their rails, the findings on the way, and the verdict.

use std::collections::HashSet;

use anyhow::Result;
use ib_mad::Lid;
use ib_mad::fabric::{Port, PortId};
use ib_mad::health::{Finding, Place, Severity, Unchecked};
use ib_mad::names::Parts;
use ib_mad::reach::{Reach, Sharing};
use ib_mad::routing::{self, Walk};
use ib_mad::sa::PathRecord;
use serde::Serialize;

use super::hop::{End, Hop};
use super::survey::Sides;
use crate::tools::ibfabric::examine::Examined;
use crate::tools::ibfabric::text::count;

#[derive(Serialize)]
pub(super) struct Answer {
    verdict: Verdict,
    /// The verdict as a sentence.
    pub(super) message: String,
    /// The most suspect hop, and why.
    pub(super) suspect: Option<Suspect>,
    pub(super) rails: Vec<Rail>,
    pub(super) findings: Vec<Finding>,
    pub(super) unchecked: Vec<Unchecked>,
    /// Whether a hint, or a difference in rate, calls for a comparison with the rest of the fabric.
    #[serde(skip)]
    is_doubtful: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Sound,
    /// They can talk, but there are findings on the way.
    Faulty,
    CannotTalk,
    Unknown,
}

#[derive(Serialize)]
pub(super) struct Suspect {
    pub(super) hop: String,
    pub(super) reason: String,
}

#[derive(Default, Serialize)]
pub(super) struct Rail {
    pub(super) ends: [Option<End>; 2],
    pub(super) can_talk: Option<bool>,
    /// Why they cannot talk, or why that is not known.
    pub(super) reason: Option<String>,
    /// The partition in which they can talk.
    pub(super) p_key: Option<u16>,
    pub(super) mtu: Option<u32>,
    pub(super) sa_path: SaPath,
    pub(super) adaptive_routing: Option<bool>,
    pub(super) ways: Vec<Way>,
    /// The further links that adaptive routing may use.
    pub(super) alternatives: Vec<Hop>,
}

#[derive(Serialize)]
pub(super) struct Way {
    pub(super) to_lid: Option<u16>,
    pub(super) hops: Vec<Hop>,
    /// `arrived`, or the word for what stops it.
    end: &'static str,
    /// What stops it, and where.
    pub(super) obstacle: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(tag = "answer", rename_all = "kebab-case")]
pub(super) enum SaPath {
    Path {
        service_level: u8,
        p_key: u16,
    },
    None,
    /// The SA gave no path, but it hides the ports that share no partition with the local port.
    Withheld,
    NoAnswer,
    #[default]
    NotAsked,
}

impl SaPath {
    pub(super) fn of(record: PathRecord) -> Self {
        Self::Path { service_level: record.sl(), p_key: record.p_key() }
    }
}

impl Way {
    fn new(examined: &Examined, sides: &Sides<'_>, walk: &Walk, to: Option<Lid>) -> Self {
        let (snapshot, shape) = (&examined.snapshot, &sides.shape);
        let last = snapshot.fabric.port(walk.last);
        // The port that packets would leave by, if they got any further.
        let stuck = last.filter(|_| walk.end != routing::End::Arrived).and_then(|last| {
            let in_table = || snapshot.tables.as_ref()?.get(last.node().id())?.port(to?);
            let own = Some(last.number()).filter(|_| walk.exits.is_empty() && last.number() != 0);
            last.node().port(walk.end.port().or_else(in_table).or(own).filter(|&own| own != 0)?)
        });
        let exits = walk.exits.iter().filter_map(|&exit| snapshot.fabric.port(exit)).chain(stuck);
        let obstacle = last.filter(|_| walk.end != routing::End::Arrived).map(|last| {
            let name = shape.label(last.node());
            match (&walk.end, stuck, to) {
                (_, _, None) => "the port at the far end has no LID".into(),
                (routing::End::Unknown, Some(port), _) if port.peer().is_none() => {
                    format!("nothing answers beyond {name} port {}", port.number())
                }
                (end, _, Some(lid)) => format!("the route to LID {lid} ends at {name}: {end}"),
            }
        });
        let hops = exits.map(|exit| Hop::new(examined, shape, exit)).collect();
        Self { to_lid: to.map(|lid| lid.0), hops, end: walk.end.kind(), obstacle }
    }
}

impl Rail {
    fn between(
        examined: &Examined,
        sides: &Sides<'_>,
        ports: [(Port<'_>, Option<Lid>); 2],
        mut sa_path: SaPath,
    ) -> Self {
        let (snapshot, shape) = (&examined.snapshot, &sides.shape);
        let reach = Reach::between_lids(snapshot, ports);
        let ways = reach.ways.iter().zip([ports[1].1, ports[0].1]);
        let ways =
            ways.filter_map(|(walk, to)| Some(Way::new(examined, sides, walk.as_ref()?, to)));
        let ways = Vec::from_iter(ways);
        let is_visible_to_sa_client = |&(end, _): &(Port<'_>, _)| {
            let with_local = Reach::between(snapshot, snapshot.fabric.origin(), end).partition;
            end.id() == snapshot.fabric.origin().id()
                || matches!(with_local, Some(Sharing::Shared(_)))
        };
        if sa_path == SaPath::None && !ports.iter().all(is_visible_to_sa_client) {
            sa_path = SaPath::Withheld;
        }
        let obstacle = ways.iter().find_map(|way| way.obstacle.clone());
        let (can_talk, reason) = match (reach.partition, reach.can_talk(), sa_path) {
            (Some(Sharing::BothLimited(key)), ..) => (
                Some(false),
                format!("both are only limited members of partition {key:#06x}").into(),
            ),
            (Some(Sharing::Apart), ..) => (Some(false), Some("they share no partition".into())),
            (_, can_talk, _) if obstacle.is_some() => (can_talk, obstacle),
            (_, None, _) if ways.is_empty() => {
                (None, Some("the forwarding tables were not read".into()))
            }
            (_, None, _) => (None, Some("their partitions were not read".into())),
            (.., SaPath::None) => (Some(false), Some("the SA has no path between them".into())),
            (.., SaPath::NoAnswer) => {
                (None, Some("the SA gives no answer about their path".into()))
            }
            (_, can_talk, _) => (can_talk, None),
        };
        let others = reach.alternatives.iter().filter_map(|&port| snapshot.fabric.port(port));
        Self {
            ends: ports.map(|(port, _)| Some(End::new(examined, shape, port))),
            can_talk,
            reason,
            p_key: match reach.partition {
                Some(Sharing::Shared(key)) => Some(key),
                _ => None,
            },
            mtu: reach.mtu.and_then(|mtu| mtu.bytes()).map(Into::into),
            sa_path,
            adaptive_routing: reach.is_adaptive,
            ways,
            alternatives: others.map(|port| Hop::new(examined, shape, port)).collect(),
        }
    }

    /// A rail whose far port is missing from the fabric. `lid` is the missing port's LID.
    fn half(
        examined: &Examined,
        sides: &Sides<'_>,
        side: usize,
        port: Port<'_>,
        lid: Option<Lid>,
    ) -> Self {
        let (snapshot, far) = (&examined.snapshot, &sides.both[1 - side]);
        let walk = snapshot.tables.as_ref().zip(lid).map(|(tables, lid)| tables.walk(port, lid));
        let own = sides.shape.label(port.node());
        let adapter = Parts::of(own).adapter.filter(|_| !far.ports.is_empty());
        let name = adapter.map_or(far.name.clone(), |adapter| format!("{} {adapter}", far.name));
        let reason = format!("{name} has no link, or does not answer");
        let mut ends = [None, None];
        ends[side] = Some(End::new(examined, &sides.shape, port));
        let ways = Vec::from_iter(walk.map(|walk| Way::new(examined, sides, &walk, lid)));
        Self { ends, can_talk: Some(false), reason: Some(reason), ways, ..Self::default() }
    }

    fn hops(&self) -> impl Iterator<Item = &Hop> + Clone {
        self.ways.iter().flat_map(|way| &way.hops).chain(&self.alternatives)
    }
}

impl Answer {
    /// `lids` are the two ends' LIDs, used if an end is not in the fabric. `paths` has the SA's
    /// answer for each rail.
    pub(super) fn new(
        examined: &Examined,
        mut sides: Sides<'_>,
        lids: [Option<Lid>; 2],
        paths: Vec<SaPath>,
    ) -> Result<Self> {
        let mut rails = Vec::new();
        for (&rail, path) in sides.rails.iter().zip(paths) {
            let side = usize::from(rail[0].is_none());
            rails.extend(match sides.ports(rail) {
                Some(ports) => Some(Rail::between(examined, &sides, ports, path)),
                None => rail[side].map(|at| {
                    Rail::half(examined, &sides, side, sides.both[side].ports[at].0, None)
                }),
            });
        }
        for side in (0..2).filter(|side| sides.both[1 - side].ports.is_empty()) {
            let first = sides.both[side].ports.first();
            rails
                .extend(first.map(|own| Rail::half(examined, &sides, side, own.0, lids[1 - side])));
        }

        let (diagnosis, scope) = (&examined.diagnosis, PathScope::of(&sides, &rails));
        let mut findings = diagnosis.findings.clone();
        findings.retain(|finding| scope.concerns(finding));
        // An end that no finding or forwarding table mentions is probably mistyped, not down.
        let is_known = |side: usize| {
            let is_named = |own: &Finding| scope.names(own, &sides.both[side].name);
            let ways = || rails.iter().flat_map(|rail| &rail.ways);
            findings.iter().any(is_named)
                || (lids[side].is_some() && ways().any(|way| way.end != "no-entry"))
        };
        let unknown = (0..2).find(|&side| sides.both[side].error.is_some() && !is_known(side));
        if let Some(error) = unknown.and_then(|side| sides.both[side].error.take()) {
            return Err(error);
        }
        let mut unchecked = diagnosis.unchecked.clone();
        unchecked.retain(|part| part.places.is_empty() || scope.has_any(&part.places));

        let hops = || rails.iter().flat_map(Rail::hops);
        let is_doubtful = diagnosis.hints.iter().any(|hint| scope.has_any(&hint.places))
            || hops().zip(hops().skip(1)).any(|(a, b)| a.link != b.link || a.link.contains(" 1x "));
        let (verdict, message) = verdict(&sides, &rails, &findings, &unchecked);
        let suspect = suspect(&rails, &findings);
        Ok(Self { verdict, message, suspect, rails, findings, unchecked, is_doubtful })
    }

    pub(super) fn status(&self) -> u8 {
        match self.verdict {
            Verdict::Sound => 0,
            Verdict::Faulty | Verdict::CannotTalk => 1,
            Verdict::Unknown => 2,
        }
    }

    /// Whether the path is so clearly healthy that sweeping the whole fabric would add nothing.
    pub(super) fn is_plainly_sound(&self) -> bool {
        let is_adaptive = self.rails.iter().any(|rail| rail.adaptive_routing == Some(true));
        self.verdict == Verdict::Sound && !self.is_doubtful && !is_adaptive
    }
}

/// The ports and hosts that an answer is about.
struct PathScope {
    ports: HashSet<PortId>,
    /// The hosts that were named as a whole, so that all their adapters matter.
    hosts: Vec<String>,
}

impl PathScope {
    fn of(sides: &Sides<'_>, rails: &[Rail]) -> Self {
        let hops = rails.iter().flat_map(Rail::hops).flat_map(Hop::ends);
        let ends = rails.iter().flat_map(|rail| rail.ends.iter().flatten());
        let hosts =
            sides.both.iter().filter(|side| side.is_whole).filter_map(|side| side.host.clone());
        // Where one end is a single adapter, the other host's other adapters do not matter.
        let is_one_rail = sides.both.iter().any(|side| !side.is_whole);
        let hosts =
            hosts.filter(|_| !is_one_rail || rails.iter().any(|rail| rail.can_talk != Some(true)));
        Self { ports: hops.chain(ends).map(|end| end.id).collect(), hosts: hosts.collect() }
    }

    fn has_any(&self, places: &[Place]) -> bool {
        places.iter().any(|place| match (place.end.node, place.end.port, &place.peer) {
            (Some(node), None | Some(0), None) => self.ports.iter().any(|port| port.node == node),
            _ => place.ports().any(|port| self.ports.contains(&port)),
        })
    }

    /// Whether a finding names a missing adapter of this host, or cuts the host off.
    fn names(&self, finding: &Finding, host: &str) -> bool {
        let ends = finding.places.iter().flat_map(Place::ends).filter(|end| end.node.is_none());
        let is_hidden = finding
            .places
            .iter()
            .flat_map(Place::ends)
            .any(|end| end.node.is_none() && end.host.is_none());
        let behind = finding
            .hosts
            .slowed
            .iter()
            .filter(|_| is_hidden && finding.severity == Severity::Critical);
        let mut hosts =
            ends.filter_map(|end| end.host.as_ref()).chain(&finding.hosts.cut_off).chain(behind);
        hosts.any(|own| own.eq_ignore_ascii_case(host))
    }

    fn concerns(&self, finding: &Finding) -> bool {
        finding.concerns_all_hosts
            || self.has_any(&finding.places)
            || self.hosts.iter().any(|host| self.names(finding, host))
    }
}

fn verdict(
    sides: &Sides<'_>,
    rails: &[Rail],
    findings: &[Finding],
    unchecked: &[Unchecked],
) -> (Verdict, String) {
    let both = format!("{} and {}", sides.both[0].name, sides.both[1].name);
    let with = |can_talk| rails.iter().filter(move |rail| rail.can_talk == can_talk);
    let on = |some: usize| match rails.len() {
        ..=1 => String::new(),
        2 if some == 2 => " on both rails".into(),
        all if all == some => format!(" on all {all} rails"),
        all => format!(" on {some} of {all} rails"),
    };
    let reason = |can_talk| with(can_talk).find_map(|rail| rail.reason.as_deref());
    let found = count(findings.len(), "finding");
    match (reason(Some(false)), reason(None)) {
        _ if rails.is_empty() => {
            (Verdict::CannotTalk, format!("{both} cannot talk: neither answers"))
        }
        (Some(reason), _) => {
            let on = on(with(Some(false)).count())
                .replace(" all ", " any of ")
                .replace("both rails", "either rail");
            (Verdict::CannotTalk, format!("{both} cannot talk{on}: {reason}"))
        }
        (_, Some(reason)) => {
            let verdict = if findings.is_empty() { Verdict::Unknown } else { Verdict::Faulty };
            let on = on(with(None).count());
            (verdict, format!("It is not known whether {both} can talk{on}: {reason}"))
        }
        _ => {
            let (verdict, rest) = match (findings, unchecked) {
                ([_, ..], _) => (Verdict::Faulty, format!("but {found} may be in the way")),
                ([], [_, ..]) => {
                    (Verdict::Unknown, "but not all on the way could be checked".into())
                }
                ([], []) => (Verdict::Sound, "and nothing is wrong on the way".into()),
            };
            (verdict, format!("{both} can talk{}, {rest}", on(rails.len())))
        }
    }
}

/// The most suspect hop: where packets stop, or else the hop with the worst finding, or else the
/// hop with the worst counter.
fn suspect(rails: &[Rail], findings: &[Finding]) -> Option<Suspect> {
    let hops = || rails.iter().flat_map(Rail::hops);
    let mut ways = rails.iter().flat_map(|rail| &rail.ways);
    let stopped = ways.find_map(|way| Some((way.hops.last()?, way.obstacle.clone()?)));
    let found = findings.iter().find_map(|finding| {
        let ports = Vec::from_iter(finding.places.iter().flat_map(Place::ports));
        let hop = hops().find(|hop| hop.ends().any(|end| ports.contains(&end.id)))?;
        Some((hop, finding.message.clone()))
    });
    let counted =
        hops().filter_map(|hop| Some((hop, hop.worst_count()?))).max_by_key(|own| own.1.0);
    let counted = counted.map(|(hop, (_, end, count))| (hop, format!("{end} has {count}")));
    // A rail that is missing has no hops, and the counters of the others do not explain it.
    if stopped.is_none() && found.is_none() && rails.iter().any(|rail| rail.can_talk == Some(false))
    {
        let (place, finding) = findings.iter().find_map(|own| Some((own.places.first()?, own)))?;
        let hop = Some(place.to_string()).filter(|_| place.end.port.is_some())?;
        return Some(Suspect { hop, reason: finding.message.clone() });
    }
    let (hop, reason) = stopped.or(found).or(counted)?;
    Some(Suspect { hop: hop.to_string(), reason })
}
