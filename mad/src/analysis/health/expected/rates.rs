//! The width and speed that each link should have.

use std::collections::HashMap;

use super::peers::Peers;
use super::planes::PlaneCounts;
use crate::analysis::grouping::commonest;
use crate::analysis::health::evidence::{Derived, Evidence, ports};
use crate::analysis::health::rule::{self, Observation, Observations};
use crate::analysis::health::{Source, words};
use crate::analysis::plan::Least;
use crate::analysis::shape::{Model, Wiring, is_known_model, model};
use crate::subnet::fabric::{Node, Port, PortId};
use crate::subnet::names::stem;
use crate::wire::link::{Best, Rate, Speed, Width};

/// A link whose ends could run faster is reported if at least one in this many of its peers is
/// faster. This keeps a few new cables from turning all the old ones into findings.
const FASTER_SHARE: usize = 4;

/// The links that are narrower or slower than they should be, or than they could be.
pub(crate) struct Rates(pub(crate) Vec<Judged>);

pub(crate) struct Judged {
    pub(crate) port: PortId,
    pub(crate) active: Rate,
    pub(crate) best: Best,
    pub(crate) narrow: Option<Wanted>,
    pub(crate) slow: Option<Wanted>,
}

/// The rate that a link should have, and the source of that expectation.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub(crate) least: Least,
    pub(crate) source: Source,
    /// What follows the rate in a sentence, such as `, as in the plan`.
    pub(crate) reason: String,
    pub(crate) peers: Option<usize>,
}

/// The key that groups comparable links. For each end it has the model, and optionally the tier,
/// the host's name stem and the adapter's name. Without those, it covers all links between the two
/// models.
type Job<'s> = [(Model, Option<(Option<usize>, Option<String>, Option<&'s str>)>); 2];

struct Group {
    /// The total data rates of the group's links, in Mb/s.
    peers: Peers<u64>,
    /// The commonest width and speed with each such rate.
    rates: HashMap<u64, Least>,
}

impl Derived for Rates {
    fn derive(evidence: &Evidence<'_>) -> Self {
        let shape = &evidence.shape;
        let jobs = |a: Port<'_>, b: Port<'_>| {
            let role = |node: Node<'_>| {
                (shape.tier(node), shape.host_name(node).map(stem), shape.adapter_name(node))
            };
            let is_inside = shape.wiring(a) == Wiring::Backplane;
            [true, false].map(|is_by_role| {
                let mut job: Job<'_> = [a, b].map(|end| {
                    (model(end.node()), (is_by_role && !is_inside).then(|| role(end.node())))
                });
                job.sort_unstable();
                (job, is_inside)
            })
        };
        // A cable from a switch to itself carries no traffic, and has no peers.
        let links = evidence.links().map(|(a, b)| {
            (a, b, ports::rate(a, b), (a.node().id() != b.node().id()).then(|| jobs(a, b)))
        });
        let links: Vec<_> = links.collect();
        let mut rates = HashMap::<_, Vec<_>>::new();
        for (_, _, rate, jobs) in &links {
            let own = jobs.iter().flat_map(|[narrow, wide]| {
                [narrow].into_iter().chain((wide != narrow).then_some(wide))
            });
            own.for_each(|job| rates.entry(job).or_default().extend(rate.width.zip(rate.speed)));
        }
        let groups: HashMap<_, _> =
            rates.into_iter().map(|(job, rates)| (job, Group::of(&rates))).collect();
        let judged = links.iter().map(|&(a, b, active, ref jobs)| {
            // A link with no peers in the same role is compared with all links between the same
            // models.
            let group =
                jobs.iter().flatten().map(|job| &groups[job]).find(|group| group.peers.len() > 1);
            judge(evidence, [a, b], active, group)
        });
        let is_short = |own: &Judged| {
            own.narrow.is_some()
                || own.slow.is_some()
                || own.best.supported.speed > own.active.speed
        };
        Self(judged.filter(is_short).collect())
    }
}

impl Group {
    fn of(links: &[(Width, Speed)]) -> Self {
        let peers = Peers::of(links.iter().map(|&(width, speed)| total(width, speed)));
        let mut rates = HashMap::new();
        for &(width, speed) in links {
            rates.entry(total(width, speed)).or_insert_with_key(|&own| {
                let alike = links.iter().filter(|&&(width, speed)| total(width, speed) == own);
                let (&(width, speed), _) = commonest(alike).unwrap_or((&(width, speed), 1));
                Least { width: Some(width), speed: Some(speed), mbps: None }
            });
        }
        Self { peers, rates }
    }

    fn wanted(&self, active: Rate, best: Best) -> Option<Wanted> {
        let own = total(active.width?, active.speed?);
        let of_some = self.peers.norm(own, best.enabled.speed > active.speed);
        let norm = of_some.filter(|norm| norm.peers * FASTER_SHARE >= self.peers.len());
        let norm = norm.or(self.peers.norm(own, false))?;
        let reason = format!(", as {}", words::peers_have(norm.peers));
        Some(Wanted {
            least: self.rates[&norm.amount],
            source: Source::Peers,
            reason,
            peers: Some(norm.peers),
        })
    }
}

fn total(width: Width, speed: Speed) -> u64 {
    (speed.data_gbps(width) * 1e3).round() as u64
}

fn judge(
    evidence: &Evidence<'_>,
    [a, b]: [Port<'_>; 2],
    active: Rate,
    peers: Option<&Group>,
) -> Judged {
    let best = a.link().zip(b.link()).map(|(a, b)| a.best(&b)).unwrap_or_default();
    let wanted = |least: Least, source, reason: &str| {
        Some(least.unless_met_by(active))
            .filter(|least| least.is_missed_by(active))
            .map(|least| Wanted { least, source, reason: reason.into(), peers: None })
    };
    let of_port =
        |width, speed, reason| wanted(Least { width, speed, mbps: None }, Source::Port, reason);
    let planned = evidence.expected.plan.rates.get(&a.id()).copied().unwrap_or_default();
    let mut sources = vec![wanted(planned, Source::Plan, ", as in the plan")];
    // A rate in the plan replaces the other sources of speeds, so that a plan can allow a slow
    // link.
    let is_planned = planned.speed.is_some() || planned.mbps.is_some();
    let earlier = evidence.expected.earlier.rates.get(&a.id()).filter(|_| !is_planned);
    sources.push(earlier.and_then(|&least| wanted(least, Source::Earlier, ", as before")));

    // The planes of an adapter and the management links inside a switch are built narrow.
    let is_plane = evidence.get::<PlaneCounts>().expected(b).is_some();
    let is_narrow_by_design = is_plane || evidence.shape.is_for_management(a);
    if !is_narrow_by_design {
        sources.push(of_port(best.enabled.width, None, ", which both ends have enabled"));
    }
    sources.push(peers.filter(|_| !is_planned).and_then(|peers| peers.wanted(active, best)));
    // An imported text file does not say what ports support, so fall back on the speed and the
    // models.
    let has_lanes =
        best.supported.width.map_or(active.speed != Some(Speed::Xdr), |width| width > Width::X1);
    if has_lanes && !is_narrow_by_design {
        sources.push(of_port(
            Some(Width::X2),
            None,
            " or more, since both ends have several lanes",
        ));
    }
    let is_modern = [a, b].iter().all(|end| is_known_model(model(end.node())));
    if !is_planned && best.supported.speed.map_or(is_modern, |speed| speed > Speed::Sdr) {
        sources.push(of_port(
            None,
            Some(Speed::Ddr),
            " or faster, since a link falls back to SDR when its training fails",
        ));
    }

    let sources = || sources.iter().flatten();
    let narrow =
        sources().find(|own| !is_plane && active.width.is_some() && own.least.width > active.width);
    let is_slow = |own: &&Wanted| {
        (active.speed.is_some() && own.least.speed > active.speed)
            || own.least.missed_mbps(active).is_some()
    };
    Judged {
        port: a.id(),
        active,
        best,
        narrow: narrow.cloned(),
        slow: sources().find(is_slow).cloned(),
    }
}

impl Judged {
    /// Observes the link with its rate. `expected` is what it should be, and why.
    pub(crate) fn observe<'o>(
        &self,
        evidence: &Evidence<'_>,
        out: &'o mut Observations,
        expected: String,
    ) -> Option<&'o mut Observation> {
        let port = evidence.fabric.port(self.port)?;
        let observation =
            out.at(evidence.place(port), expected, self.active).trying(words::port_query(port));
        observation.with("lanes", self.active.width.map(|width| width.lanes().into()));
        Some(observation.with("lane_mbps", self.active.speed.map(lane_mbps)))
    }

    /// Observes the link if it is too narrow. With `is_limited_by_settings`, it does so only if the
    /// ends have no greater width enabled. Without it, it does so only in the other cases.
    pub(crate) fn observe_narrow(
        &self,
        evidence: &Evidence<'_>,
        out: &mut Observations,
        is_limited_by_settings: bool,
    ) -> Option<()> {
        let enabled = self.best.enabled.width;
        let wanted = self.narrow.as_ref().filter(|_| {
            is_limited_by_settings == (enabled.is_some() && enabled <= self.active.width)
        })?;
        let width = wanted.least.width?;
        let observation = self.observe(evidence, out, format!("{width}{}", wanted.reason))?;
        observation.from(wanted.source).with("expected_lanes", u64::from(width.lanes()));
        Some(())
    }
}

/// The nominal rate of one lane.
pub(crate) fn lane_mbps(speed: Speed) -> u64 {
    (speed.rate_gbps(Width::X1) * 1000.0).round() as u64
}

/// The message for a link that is too narrow or too slow.
pub(crate) fn tell(group: &mut rule::Group<'_>) -> String {
    let rule::Group { subject, found, extent, expected, .. } = group;
    format!("{subject} runs at {found}{extent}; it should run at {expected}")
}
