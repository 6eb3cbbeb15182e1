//! `link-width` and `link-speed`.

use std::collections::{BTreeMap, HashMap};

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::plan::Least;
use super::planes::PlaneCounts;
use super::ports::{cables, rate};
use super::{Finding, Kind, Severity, words};
use crate::fabric::Port;
use crate::link::{Best, Rate, Speed, Width};
use crate::shape::{Model, Wiring, model, name_of_model};

const NARROW: Rule = Rule {
    name: "lanes-lost",
    kind: Kind::LinkWidth,
    severity: Severity::Warning,
    summary: "a link has lost lanes",
    advice: "Reseat the cable at both ends, and clean it if it is optical. If the link comes up \
             narrow again, replace the cable.",
};

const HELD_NARROW: Rule = Rule {
    name: "lanes-not-enabled",
    summary: "a link is held narrow by its ports",
    advice: "An end has no more lanes enabled. Enable them (ibportstate width), or look at how the \
             port is split, and reset the link. If it stays narrow, replace the cable.",
    ..NARROW
};

const SLOW: Rule = Rule {
    name: "link-slow",
    kind: Kind::LinkSpeed,
    severity: Severity::Warning,
    summary: "a link is slower than it should be",
    advice: "See that both ends have the speed enabled, and that the cable is rated for it. Then \
             reseat the cable; if the link comes up slow again, replace it.",
};

const COULD_BE_FASTER: Rule = Rule {
    name: "link-could-be-faster",
    severity: Severity::Hint,
    summary: "a link could be faster",
    advice: "Both ends support more. An older cable explains that, and so does a speed that is \
             not enabled.",
    ..SLOW
};

/// A speed is the norm for a kind of link if at least one in this many reach it. So a few new
/// cables do not make findings of all the old ones.
const NORM_SHARE: usize = 4;

/// The models at both ends of a link, sorted.
type Models = [Model; 2];

/// A cable whose link is up.
#[derive(Clone, Copy)]
struct Running<'a> {
    port: Port<'a>,
    models: Models,
    active: Rate,
    best: Best,
}

/// The usual speed between two models.
#[derive(Clone, Copy)]
struct Norm {
    speed: Speed,
    links: usize,
}

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let links = cables(exam.fabric).filter(|&(a, _)| exam.shape.wiring(a) != Wiring::BuiltIn);
    let links: Vec<_> = links.map(|(a, b)| Running::new(a, b)).collect();
    let (norms, planes) = (norms(&links), PlaneCounts::of(exam.fabric));
    let mut unknown = Vec::new();
    for link in links {
        let planned = inputs.planned.as_ref().and_then(|plan| plan.kept_at(link.port));
        if planned.is_some_and(|least| !least.can_judge(link.active)) {
            unknown.push(exam.place(link.port).noting("its width or speed is not known"));
        }
        // A cable from a switch to itself carries no traffic.
        let node = link.port.node().id();
        let is_loop = link.port.peer().is_some_and(|peer| peer.node().id() == node);
        let norm = norms.get(&link.models).copied().filter(|_| !is_loop);
        let is_plane = link.port.peer().is_some_and(|peer| planes.expected(peer).is_some());
        let finding =
            link.narrow(planned).filter(|_| !is_plane).or_else(|| link.slow(planned, norm));
        if let Some(finding) = finding.or_else(|| link.could_be_faster()) {
            let command = words::port_query(link.port);
            exam.add(finding.at([exam.place(link.port)]).with_command(command));
        }
    }
    exam.skip_at(unknown, |links| format!("the planned rate of {}", words::count(links, "link")));
}

fn norms(links: &[Running<'_>]) -> HashMap<Models, Norm> {
    let mut census = HashMap::<Models, BTreeMap<Speed, usize>>::new();
    for link in links {
        if let Some(speed) = link.active.speed {
            *census.entry(link.models).or_default().entry(speed).or_default() += 1;
        }
    }
    let norm = |speeds: BTreeMap<Speed, usize>| {
        let (all, mut links) = (speeds.values().sum::<usize>(), 0);
        speeds.into_iter().rev().find_map(|(speed, count)| {
            links += count;
            (links * NORM_SHARE >= all).then_some(Norm { speed, links })
        })
    };
    let norms = census.into_iter();
    norms.filter_map(|(models, speeds)| Some((models, norm(speeds)?))).collect()
}

impl<'a> Running<'a> {
    fn new(a: Port<'a>, b: Port<'a>) -> Self {
        let mut models = [a, b].map(|end| model(end.node()));
        models.sort_unstable();
        let best = a.link().zip(b.link()).map(|(a, b)| a.best(&b)).unwrap_or_default();
        Self { port: a, models, active: rate(a, b), best }
    }

    fn finding(&self, rule: Rule, expected: String) -> Finding {
        let finding = rule.finding(expected, self.active.to_string());
        let finding = finding.with("lanes", self.active.width.map(lanes));
        finding.with("lane_mbps", self.active.speed.map(mbps))
    }

    fn narrow(&self, planned: Option<Least>) -> Option<Finding> {
        let (width, enabled) = (self.active.width?, self.best.enabled.above(self.active).width);
        let (least, expected) = match (planned.and_then(|least| least.width), enabled) {
            (Some(planned), _) if planned > width => {
                (planned, format!("{planned}, as in the plan"))
            }
            (_, Some(enabled)) => (enabled, format!("{enabled}, which both ends have enabled")),
            _ if width == Width::X1 && self.could_be_wider() => {
                (Width::X2, "more than one lane".into())
            }
            _ => return None,
        };
        let is_held = self.best.enabled.width.is_some() && enabled.is_none();
        let rule = if is_held { HELD_NARROW } else { NARROW };
        Some(self.finding(rule, expected).with("expected_lanes", lanes(least)))
    }

    /// Saved text does not say what ports support. There only XDR is taken to be built of one lane.
    fn could_be_wider(&self) -> bool {
        match self.best.supported.width {
            Some(supported) => Some(supported) > self.active.width,
            None => self.active.speed != Some(Speed::Xdr),
        }
    }

    /// A speed in the plan replaces the norm, so that a plan can allow a slow link.
    fn slow(&self, planned: Option<Least>, norm: Option<Norm>) -> Option<Finding> {
        let speed = self.active.speed?;
        if let Some(mbps) = planned.and_then(|least| least.missed_mbps(self.active)) {
            let expected = format!("{}, as in the plan", planned?);
            return Some(self.finding(SLOW, expected).with("expected_mbps", u64::from(mbps)));
        }
        let norm = norm.filter(|_| planned.is_none_or(|least| least.mbps.is_none()));
        match (planned.and_then(|least| least.speed), norm) {
            (Some(planned), _) if planned > speed => {
                Some(self.slower(SLOW, planned, "as in the plan"))
            }
            (None, Some(norm)) if norm.speed > speed => {
                let (others, [a, b]) =
                    (words::count(norm.links, "other link"), self.models.map(name_of_model));
                let why = format!("like {others} between {a} and {b}");
                Some(self.slower(SLOW, norm.speed, &why).with("links_alike", norm.links as u64))
            }
            _ => None,
        }
    }

    fn could_be_faster(&self) -> Option<Finding> {
        let best = self.active.speed.and(self.best.supported.above(self.active).speed)?;
        Some(self.slower(COULD_BE_FASTER, best, "which both ends support"))
    }

    fn slower(&self, rule: Rule, than: Speed, why: &str) -> Finding {
        self.finding(rule, format!("{than}, {why}")).with("expected_lane_mbps", mbps(than))
    }
}

fn lanes(width: Width) -> u64 {
    width.lanes().into()
}

/// The nominal rate of one lane.
fn mbps(speed: Speed) -> u64 {
    (speed.rate_gbps(Width::X1) * 1000.0).round() as u64
}
