//! Faults that an earlier check has found already.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use ib_umad::Guid;

use crate::analysis::health::place::EndKey;
use crate::analysis::health::rule::{Observation, Worse};
use crate::analysis::health::{
    Endpoint, Finding, Observed, Place, PlannedCable, Rule, Side, Socket, Values,
};
use crate::analysis::shape::{Identity, host_key};
use crate::subnet::fabric::Fabric;

/// The findings of an earlier check. Collect it from them, or read it from their JSON.
///
/// Each observation is compared on its own, with what the same rule observed at the same place.
/// Devices go by their GUIDs, so a new name or LID changes nothing, and a replaced device starts
/// afresh.
#[derive(Clone, Debug, Default)]
pub struct Known {
    records: Vec<Record>,
    /// The records at each end. Those without a place are under `None`.
    by_end: HashMap<Option<EndKey>, Vec<usize>>,
    /// The rules whose observations all count as known, because an old file explained them without
    /// listing their places.
    pub(super) explained_everywhere: HashSet<&'static str>,
    /// The node that the earlier check ran on.
    pub(super) origin: Option<Guid>,
    /// The links and the hosts that were there, as far as the findings name them.
    pub(crate) cables: Vec<PlannedCable>,
    pub(super) hosts: BTreeSet<Arc<str>>,
}

/// How a finding compares with the [`Known`] ones.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// None of its observations is known.
    New,
    /// It is known, and is no worse.
    Same,
    /// It is known, but has got worse in this way, such as `lanes went from 2 to 1`.
    Worse(String),
}

/// How one observation compares with the known ones.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum News {
    Same,
    /// It is known, but worse. `is_more_than_counter_change` is false if only a counter has
    /// changed.
    Worse {
        is_more_than_counter_change: bool,
        how: String,
    },
    New,
}

/// What is kept of an observation.
#[derive(Clone, Debug)]
pub(super) struct Record {
    pub(super) rules: Rules,
    pub(super) ends: Vec<EndKey>,
    /// The end that it is about, if it is about only one.
    pub(super) at: Option<EndKey>,
    pub(super) values: Values,
}

/// The rules whose observations a [`Record`] stands for.
#[derive(Clone, Debug)]
pub(super) enum Rules {
    One(String),
    /// Releases before 0.2 stored whole findings. Such a record stands for these rules, and for
    /// those that they explain.
    #[cfg_attr(not(feature = "serde"), expect(dead_code))]
    Finding(Vec<&'static Rule>),
}

impl Record {
    fn news(&self, rule: &Rule, values: &Values) -> News {
        let (is_complete, is_effect) = match &self.rules {
            Rules::One(name) if name == rule.name => (true, false),
            Rules::Finding(rules) if rules.contains(&rule) => (false, false),
            Rules::Finding(rules) if rules.iter().any(|own| own.explains.covers(rule)) => {
                (false, true)
            }
            _ => return News::New,
        };
        let worse = values.iter().filter_map(|(name, &now)| {
            // For the effects of an old-style finding, only the counters were stored.
            let worse =
                Some(rule.worse(name)).filter(|&own| !is_effect || own == Worse::Changed)?;
            let how = match self.values.get(name) {
                Some(&before) => worse
                    .holds(before, now)
                    .then(|| format!("{name} went from {before} to {now}"))?,
                None if worse == Worse::Changed || (is_complete && worse != Worse::Never) => {
                    format!("{name} is now {now}")
                }
                None => return None,
            };
            Some(News::Worse { is_more_than_counter_change: worse != Worse::Changed, how })
        });
        worse.max().unwrap_or(News::Same)
    }
}

impl<'a> FromIterator<&'a Finding> for Known {
    fn from_iter<I: IntoIterator<Item = &'a Finding>>(findings: I) -> Self {
        let mut known = Self::default();
        for finding in findings {
            let is_placed =
                |place: &Place| place.observations.iter().any(|own| own.rule.name == finding.rule);
            if !finding.places.iter().any(is_placed) {
                known.insert(Rules::One(finding.rule.into()), &[], None, Values::new());
            }
            for place in &finding.places {
                let ends: Vec<_> = place.ends().cloned().collect();
                for own in &place.observations {
                    known.insert(
                        Rules::One(own.rule.name.into()),
                        &ends,
                        own.at,
                        own.values.clone(),
                    );
                }
                known.add_link(&ends, place.is_linked);
            }
            known.hosts.extend(finding.hosts.slowed.iter().cloned());
        }
        known
    }
}

impl Known {
    pub(super) fn insert(
        &mut self,
        rules: Rules,
        ends: &[Endpoint],
        at: Option<Side>,
        values: Values,
    ) {
        let ends: Vec<_> = ends.iter().map(Endpoint::key).collect();
        for key in keys(&ends) {
            self.by_end.entry(key).or_default().push(self.records.len());
        }
        let at = at.and_then(|side| ends.get(side as usize).cloned());
        self.records.push(Record { rules, ends, at, values });
    }

    pub(super) fn add_link(&mut self, ends: &[Endpoint], is_linked: bool) {
        let socket = |end: &Endpoint| Socket::new(&end.name, end.port).with_guid(end.guid);
        if let ([a, b], true) = (ends, is_linked) {
            self.cables.push(PlannedCable::new(socket(a), socket(b)));
        }
    }

    /// Whether a finding is new, known, or known and worse: it has a new observation, or one of its
    /// numbers has moved the wrong way.
    pub fn standing(&self, finding: &Finding) -> Standing {
        match self.news_of_finding(finding) {
            News::New => Standing::New,
            News::Same => Standing::Same,
            News::Worse { how, .. } => Standing::Worse(how),
        }
    }

    pub(crate) fn news_of_finding(&self, finding: &Finding) -> News {
        let mut all = Vec::new();
        for place in &finding.places {
            let ends: Vec<_> = place.ends().map(Endpoint::key).collect();
            let news = |own: &Observed| self.news_at(own.rule, &ends, own.at, &own.values);
            all.extend(place.observations.iter().map(|own| (news(own), place, own.rule)));
        }
        let placeless =
            self.by_end.get(&None).into_iter().flatten().map(|&index| &self.records[index]);
        let mut placeless = placeless.filter_map(|record| match &record.rules {
            Rules::One(name) => Some(name.as_str()),
            Rules::Finding(_) => None,
        });
        let is_known =
            placeless.any(|name| name == finding.rule) || all.iter().any(|own| own.0 != News::New);
        match all.into_iter().rev().max_by(|a, b| a.0.cmp(&b.0)) {
            _ if !is_known => News::New,
            Some((News::New, place, rule)) => News::Worse {
                is_more_than_counter_change: true,
                how: format!("{} at {place}", rule.summary),
            },
            Some((news, ..)) => news,
            None => News::Same,
        }
    }

    pub(super) fn news(&self, observation: &Observation) -> News {
        let ends: Vec<_> = observation.ends().map(Endpoint::key).collect();
        let at = observation.is_of_one_end.then_some(Side::End);
        self.news_at(observation.rule, &ends, at, &observation.values)
    }

    fn news_at(&self, rule: &Rule, ends: &[EndKey], at: Option<Side>, values: &Values) -> News {
        if self.explained_everywhere.contains(rule.name) {
            return News::Same;
        }
        // Accept a partial match, since one check may know a cable's far end from its plan while
        // another does not.
        let within = |a: &[EndKey], b: &[EndKey]| a.iter().all(|end| b.contains(end));
        let at = at.and_then(|side| ends.get(side as usize));
        let records = keys(ends).filter_map(|key| self.by_end.get(&key)).flatten();
        let records = records.map(|&index| &self.records[index]).filter(|record| {
            (within(ends, &record.ends) || within(&record.ends, ends))
                && at.zip(record.at.as_ref()).is_none_or(|(own, known)| own == known)
        });
        records.map(|record| record.news(rule, values)).min().unwrap_or(News::New)
    }

    /// The hosts to look for by name. A host is left out if one of its adapters is present by GUID,
    /// since it may have been renamed.
    pub(crate) fn hosts_to_find(&self, fabric: &Fabric) -> BTreeSet<Arc<str>> {
        let ends = self.cables.iter().flat_map(|cable| &cable.ends);
        let there =
            ends.filter(|end| end.guid.is_some_and(|own| fabric.node_by_guid(own).is_some()));
        let there = there.filter_map(|end| Identity::of(Some(&end.name), &end.name));
        let there: HashSet<_> = there.map(|own| host_key(&own.short_name())).collect();
        self.hosts.iter().filter(|host| !there.contains(&host_key(host))).cloned().collect()
    }

    /// Whether these findings are from another fabric: they name nodes, and this fabric has none of
    /// them.
    pub fn is_foreign(&self, fabric: &Fabric) -> bool {
        let guids = self.by_end.keys().flatten().filter_map(|end| end.0.as_ref().ok().copied());
        let mut guids = guids.chain(self.origin).peekable();
        guids.peek().is_some() && guids.all(|guid| fabric.node_by_guid(guid).is_none())
    }
}

fn keys(ends: &[EndKey]) -> impl Iterator<Item = Option<EndKey>> {
    ends.iter().cloned().map(Some).chain(ends.is_empty().then_some(None))
}
