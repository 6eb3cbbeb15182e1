//! Merges the observations that have one cause into one finding. This module does not depend on any
//! particular rule.

mod absent;
mod causes;
mod harm;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Display;
use std::time::Duration;

pub(super) use self::absent::absent;
use self::harm::HarmAssessor;
use super::evidence::Evidence;
use super::rule::{Blames, Harms, Observation, Rule, Subject};
use super::{Blame, Endpoint, Finding, Harm, Observed, Place, Side, Values, words};
use crate::analysis::grouping::counts;
use crate::subnet::fabric::PortId;

pub(crate) struct Grouper<'e, 'a> {
    evidence: &'e Evidence<'a>,
    /// The place of each rule in the running order.
    ranks: HashMap<&'static str, usize>,
    /// The links that pass no traffic, whether or not a filter hides that.
    stopped: HashSet<PortId>,
    assessor: OnceCell<HarmAssessor<'e, 'a>>,
}

impl<'e, 'a> Grouper<'e, 'a> {
    pub(crate) fn new(
        evidence: &'e Evidence<'a>,
        rules: &[&'static Rule],
        all: &[Observation],
    ) -> Self {
        let stops = all.iter().filter(|own| harm::effect(own) == Harms::Stops);
        let links = stops.flat_map(|own| &own.place).filter(|place| place.is_linked);
        Self {
            evidence,
            ranks: rules.iter().map(|rule| rule.name).zip(0..).collect(),
            stopped: links.flat_map(Place::ports).collect(),
            assessor: OnceCell::new(),
        }
    }

    /// The findings, worst first.
    pub(crate) fn findings(&self, mut observations: Vec<Observation>) -> Vec<Finding> {
        let rank = |rule: &str| self.ranks.get(rule).copied();
        observations.sort_by_cached_key(|own| {
            (own.severity, own.rule.kind, rank(own.rule.name), Reverse(own.weight))
        });
        let groups = causes::group(self.evidence, observations).into_iter();
        let mut findings: Vec<_> = groups
            .map(|(own, effects)| ((own[0].weight, own.len()), self.finding(&own, &effects)))
            .collect();
        findings.sort_by_cached_key(|(weight, finding)| {
            (finding.severity, finding.kind, rank(finding.rule), Reverse(*weight))
        });
        findings.into_iter().map(|(_, finding)| finding).collect()
    }

    /// Builds a finding. `own` holds the observations that show the fault itself, the worst first,
    /// and `effects` holds those that only follow from it.
    fn finding(&self, own: &[Observation], effects: &[Observation]) -> Finding {
        let (first, all) = (&own[0], || own.iter().chain(effects));
        let (places, faulty) = places(own, effects);
        let subjects = counts(own.iter().filter_map(|own| own.subject.as_ref()));
        let subject =
            subjects.into_iter().rev().max_by_key(|&(_, count)| count).map(|(own, _)| own);
        let mut group = Group::new(own, &places[..faulty], subject);
        let message = (first.rule.tell)(&mut group);
        let Group { subject: name, expected, found, mut values, .. } = group;
        if places[..faulty].first().is_some_and(|place| place.is_linked) {
            values.entry("links".into()).or_insert(faulty as u64);
        }
        let hosts = match all().all(|own| harm::effect(own) == Harms::Nobody) {
            true => Harm::default(),
            false => self
                .assessor
                .get_or_init(|| HarmAssessor::new(self.evidence, &self.stopped))
                .harm(all()),
        };
        let about = subject.map(|subject| subject.key.clone()).or_else(|| anchor(own));
        Finding {
            id: format!("{}@{}", first.rule.name, about.unwrap_or(Subject::subnet().key)),
            kind: first.rule.kind,
            rule: first.rule.name,
            severity: all().map(|own| own.severity).min().unwrap_or(first.severity),
            message,
            subject: name,
            summary: first.rule.summary,
            expected,
            source: first.source,
            found,
            values,
            advice: first.advice,
            command: first.command.as_ref().map(|(command, _)| command.clone()),
            command_changes: first.command.as_ref().is_some_and(|&(_, changes)| changes),
            blame: blame(own),
            hosts,
            concerns_all_hosts: first.harms == Harms::Subnet,
            worse: all().find_map(|own| own.worse.clone()),
            places,
            faulty,
        }
    }
}

/// The port that identifies a finding without a subject. A switch port is preferred, since it is
/// still visible when the link goes down or the host hangs.
fn anchor(own: &[Observation]) -> Option<String> {
    let ends = own.iter().flat_map(Observation::ends);
    let least = ends.map(|end| (end.node.is_none(), end.host.is_some(), end.key())).min()?;
    Some(least.2.to_string())
}

fn blame(own: &[Observation]) -> Blame {
    let (mut devices, mut seen) = (Vec::new(), HashSet::new());
    for own in own {
        match (&own.blame, own.rule.blames) {
            (Some(Blame::Devices(blamed)), _) => devices.extend(blamed.iter().cloned()),
            (None, Blames::Device) => devices.extend(own.ends().take(1).map(Endpoint::device)),
            _ => {}
        }
    }
    devices.retain(|device| seen.insert((device.node, device.key())));
    match (&own[0].blame, own[0].rule.blames) {
        _ if !devices.is_empty() => Blame::Devices(devices),
        (Some(Blame::Devices(_)), _) => Blame::Cables,
        (Some(blame), _) => blame.clone(),
        (None, Blames::Cable | Blames::CableOrSwitch) => Blame::Cables,
        (None, Blames::Ports | Blames::Device) => Blame::Ports,
    }
}

/// One place for each cable or device, with the numbers of all observations there, and how many
/// of those places are at fault themselves.
fn places(own: &[Observation], effects: &[Observation]) -> (Vec<Place>, usize) {
    let (mut places, mut indices, mut faulty) = (Vec::<Place>::new(), HashMap::new(), 0);
    let are_alike = own.iter().all(|other| other.found == own[0].found);
    for (index, observation) in own.iter().chain(effects).enumerate() {
        let Some(place) = &observation.place else {
            continue;
        };
        let key = |end: &Endpoint| (end.node, end.key());
        let has_both_ends = |&index: &usize| {
            place.ends().all(|end| places[index].ends().any(|known| key(known) == key(end)))
        };
        let at =
            indices.get(&key(&place.end)).copied().filter(has_both_ends).unwrap_or_else(|| {
                indices.extend(place.ends().map(|end| (key(end), places.len())));
                places.push(Place { note: None, ..place.clone() });
                places.len() - 1
            });
        if index < own.len() && observation.is_at_fault {
            faulty = places.len();
        }
        let merged = &mut places[at];
        let side = if key(&merged.end) == key(&place.end) { Side::End } else { Side::Peer };
        let side = Some(side).filter(|_| observation.is_of_one_end);
        let prefix = if side == Some(Side::Peer) { "peer_" } else { "" };
        for (name, &value) in &observation.values {
            merged.values.entry(format!("{prefix}{name}")).or_insert(value);
        }
        let (rule, values) = (observation.rule, observation.values.clone());
        merged.observations.push(Observed { rule, at: side, values });
        let is_told = || own.iter().take(2).any(|cause| cause.found == observation.found);
        let is_news = if index < own.len() { !are_alike } else { !is_told() };
        if is_news {
            let found = found_at(observation, side);
            let is_akin = rule.kind == own[0].rule.kind;
            merged.add_note(&if is_akin { found } else { format!("{}: {found}", rule.summary) });
        }
        merged.add_note(place.note.as_deref().unwrap_or_default());
    }
    // If a finding has one place, its message already says what was found, so remove that from the
    // note.
    if let ([only], false) = (&mut places[..faulty], are_alike) {
        let told: Vec<_> = own.iter().flat_map(|own| own.found.split("; ")).collect();
        let parts = only.note.take().unwrap_or_default();
        let is_told = |part: &&str| told.contains(&part.trim_start_matches(FAR_END));
        parts.split("; ").filter(|part| !is_told(part)).for_each(|part| only.add_note(part));
    }
    (places, faulty)
}

const FAR_END: &str = "at the far end, ";

fn found_at(observation: &Observation, side: Option<Side>) -> String {
    format!("{}{}", if side == Some(Side::Peer) { FAR_END } else { "" }, observation.found)
}

/// The observations that show one fault, for a [`Rule`] to put into a sentence.
#[derive(Debug)]
#[non_exhaustive]
pub struct Group<'g> {
    /// The observations, the worst first. There is at least one.
    pub observations: &'g [Observation],
    /// What to start the sentence with: what the observations are [about](Observation::about), or
    /// else the host's adapter or the port at the first place.
    pub subject: String,
    /// Where the subject has the fault: ` on its link to leaf1 port 2`, ` on 4 links`, or nothing.
    pub extent: String,
    /// What there should be, by the worst observation. The rule may replace it.
    pub expected: String,
    /// What there is, by the worst observation, or by all if they are at one place. The rule may
    /// replace it.
    pub found: String,
    /// How many cables or devices are at fault.
    pub places: usize,
    values: Values,
}

impl<'g> Group<'g> {
    fn new(own: &'g [Observation], places: &[Place], subject: Option<&Subject>) -> Self {
        let first = &own[0];
        let mut ends: Vec<_> = first.ends().collect();
        ends.sort_by_key(|end| !first.is_of_one_end && end.host.is_none());
        let name = |end: &Endpoint| match end.host.is_some() && end.port <= Some(1) {
            true => end.label.to_string(),
            false if end.port == Some(0) => end.label.to_string(),
            false => end.to_string(),
        };
        let extent = match (places, &ends[..], subject) {
            ([_, _, ..], ..) => format!(" on {} links", places.len()),
            ([only], [_, _], Some(_)) => format!(" on the link {only}"),
            ([only], _, Some(_)) if only.end.port.is_some() => format!(" at {}", only.end),
            (_, [_, far], None) => format!(" on its link to {}", name(far)),
            _ => String::new(),
        };
        let own_name = || ends.first().map_or(Subject::subnet().name, |end| name(end));
        let mut found = Vec::new();
        for other in own.iter().take(if places.len() == 1 { own.len() } else { 1 }) {
            let is_far = other.is_of_one_end && other.ends().next() != first.ends().next();
            found.push(found_at(other, is_far.then_some(Side::Peer)));
        }
        found.dedup();
        Self {
            observations: own,
            subject: subject.map_or_else(own_name, |subject| subject.name.clone()),
            extent,
            expected: first.expected.clone(),
            found: found.join("; "),
            places: places.len(),
            values: first.values.clone(),
        }
    }

    /// A number of the worst observation, or 0 if it has none of that name.
    pub fn value(&self, name: &str) -> u64 {
        self.observations[0].values.get(name).copied().unwrap_or(0)
    }

    /// Stores a number in the finding's values, and returns it.
    pub fn set(&mut self, name: &str, value: usize) -> usize {
        self.values.insert(name.into(), value as u64);
        value
    }

    /// Gives the finding the sum of one number over all observations, and returns it.
    pub fn sum(&mut self, name: &str) -> usize {
        let values = self.observations.iter().filter_map(|own| own.values.get(name));
        self.set(name, values.fold(0, |sum: u64, &value| sum.saturating_add(value)) as usize)
    }

    /// Counts the observations, as in `3 ports`. It also stores the count in the finding's values,
    /// under the plural of `noun`.
    pub fn count(&mut self, noun: &str) -> String {
        let count = self.set(&words::plural(noun), self.observations.len());
        words::count(count, noun)
    }

    /// The near ends of the observations, as in `a, b and 7 more`.
    pub fn list(&self) -> String {
        words::list(self.observations.iter().filter_map(|own| own.ends().next()))
    }

    /// What the observations are about, each once, as in `a, b and 7 more`.
    pub fn subjects(&self) -> String {
        let subjects = self.observations.iter().filter_map(|own| Some(&own.subject.as_ref()?.name));
        words::list(BTreeSet::from_iter(subjects))
    }

    /// The number `seconds`, in its largest fitting unit.
    pub fn interval(&self) -> String {
        words::duration(Duration::from_secs(self.value("seconds")))
    }

    /// Where a device that cannot be seen is cabled: ` at leaf1 port 2`, or ` on 4 links`.
    pub fn on_links(&self) -> String {
        if self.places == 1 { format!(" at {}", self.list()) } else { self.extent.clone() }
    }

    /// The links themselves: `its link to leaf1 port 2`, or `4 links`.
    pub fn links(&self) -> String {
        self.extent.strip_prefix(" on ").map_or(format!("its link{}", self.extent), Into::into)
    }

    /// Joins the subject, `words` and the [`extent`](Self::extent) into a sentence.
    pub fn says(&self, words: impl Display) -> String {
        format!("{} {words}{}", self.subject, self.extent)
    }
}
