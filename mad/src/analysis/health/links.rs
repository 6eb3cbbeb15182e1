//! `link-width` and `link-speed`.

use std::collections::{BTreeMap, HashMap};

use super::exam::{Exam, Model, cables, is_inner, model};
use super::finding::Rule;
use super::plan::Comparison;
use super::{Cable, Finding, Kind, Severity, words};
use crate::fabric::Port;
use crate::link::{Link, Speed, Width};

const NARROW: Rule = Rule {
    kind: Kind::LinkWidth,
    severity: Severity::Warning,
    summary: "a link has lost lanes",
    advice: "Reseat the cable at both ends, and clean it if it is optical. If the link comes up \
             narrow again, replace the cable.",
};

const HELD_NARROW: Rule = Rule {
    summary: "a link is held narrow by its ports",
    advice: "An end has no more lanes enabled. Enable them (ibportstate width), or look at how the \
             port is split, and reset the link. If it stays narrow, replace the cable.",
    ..NARROW
};

const SLOW: Rule = Rule {
    kind: Kind::LinkSpeed,
    severity: Severity::Warning,
    summary: "a link is slower than it should be",
    advice: "See that both ends have the speed enabled, and that the cable is rated for it. Then \
             reseat the cable; if the link comes up slow again, replace it.",
};

const COULD_BE_FASTER: Rule = Rule {
    severity: Severity::Hint,
    summary: "a link could be faster",
    advice: "Both ends support more. An older cable explains that, and so does a speed that is \
             not enabled.",
    ..SLOW
};

/// A speed is the norm for a kind of link if at least one in this many reach it. So a few new
/// cables do not make findings of all the old ones.
const NORM_SHARE: usize = 4;

/// Those of both ends, in order.
type Models = [Model; 2];

/// A cable whose link is up.
#[derive(Clone, Copy)]
struct Running<'a> {
    port: Port<'a>,
    ends: Option<(Link<'a>, Link<'a>)>,
    models: Models,
    width: Option<Width>,
    speed: Option<Speed>,
}

/// The usual speed between two models.
#[derive(Clone, Copy)]
struct Norm {
    speed: Speed,
    links: usize,
}

pub(super) fn check<'a>(exam: &mut Exam<'a>, plan: Option<&Comparison<'_, 'a>>) {
    let links = cables(exam.fabric).filter(|&(a, _)| !is_inner(a));
    let links = links.map(|(a, b)| Running::new(a, b));
    let norms = norms(links.clone());
    for link in links {
        let planned = plan.and_then(|plan| plan.kept_at(link.port));
        // A cable from a switch to itself carries no traffic.
        let is_loop = link.port.peer().is_some_and(|it| it.node().id() == link.port.node().id());
        let norm = norms.get(&link.models).copied().filter(|_| !is_loop);
        let finding = link.narrow(planned);
        let finding = finding.or_else(|| link.slow(planned, norm));
        if let Some(finding) = finding.or_else(|| link.could_be_faster()) {
            let command = words::port_query(link.port);
            exam.add(finding.at([exam.place(link.port)]).with_command(command));
        }
    }
}

/// The width and speed of a cable's link: the lower of what its ends say, where they differ.
pub(super) fn rate(a: Port<'_>, b: Port<'_>) -> (Option<Width>, Option<Speed>) {
    let width = a.width().into_iter().chain(b.width()).min();
    (width, a.speed().into_iter().chain(b.speed()).min())
}

fn norms<'a>(links: impl Iterator<Item = Running<'a>>) -> HashMap<Models, Norm> {
    let mut census = HashMap::<Models, BTreeMap<Speed, usize>>::new();
    for link in links {
        if let Some(speed) = link.speed {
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
        let mut models = [a, b].map(|it| model(it.node()));
        models.sort_unstable();
        let (width, speed) = rate(a, b);
        Self { port: a, ends: a.link().zip(b.link()), models, width, speed }
    }

    fn found(&self) -> String {
        words::rate(self.width, self.speed)
    }

    fn narrow(&self, planned: Option<&Cable>) -> Option<Finding> {
        let width = self.width?;
        let enabled = self.ends.and_then(|(a, b)| a.best_enabled_width(&b));
        let planned = planned.and_then(|cable| cable.width);
        let expected = match (planned, enabled) {
            (Some(planned), _) if planned > width => format!("{planned}, as in the plan"),
            (_, Some(enabled)) if enabled > width => {
                format!("{enabled}, which both ends have enabled")
            }
            _ if width == Width::X1 => "more than one lane".into(),
            _ => return None,
        };
        let is_held = enabled.is_some_and(|enabled| enabled <= width);
        let rule = if is_held { HELD_NARROW } else { NARROW };
        Some(rule.finding(expected, self.found()))
    }

    /// A speed in the plan stands above the norm, so that a plan can allow a slow link.
    fn slow(&self, planned: Option<&Cable>, norm: Option<Norm>) -> Option<Finding> {
        let speed = self.speed?;
        let expected = match (planned.and_then(|cable| cable.speed), norm) {
            (Some(planned), _) if planned > speed => format!("{planned}, as in the plan"),
            (None, Some(norm)) if norm.speed > speed => {
                let (others, [(_, a), (_, b)]) =
                    (words::count(norm.links, "other link"), self.models);
                format!("{}, like {others} between devices {a:#x} and {b:#x}", norm.speed)
            }
            _ => return None,
        };
        Some(SLOW.finding(expected, self.found()))
    }

    fn could_be_faster(&self) -> Option<Finding> {
        let (speed, (a, b)) = (self.speed?, self.ends?);
        let best = a.best_supported_speed(&b).filter(|&best| best > speed)?;
        Some(COULD_BE_FASTER.finding(format!("{best}, which both ends support"), self.found()))
    }
}
