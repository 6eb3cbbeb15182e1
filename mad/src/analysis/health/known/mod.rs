//! Findings that an earlier check has made already.

#[cfg(feature = "serde")]
mod json;
mod trend;

use std::collections::{HashMap, HashSet};
use std::fmt;

use ib_umad::Guid;

#[cfg(feature = "serde")]
pub use self::json::KnownError;
use super::exam::Exam;
use super::habits::{Habits, Use};
use super::{Endpoint, Finding, Kind, Place, Severity, Values, gaps};
use crate::fabric::Fabric;
use crate::names::fold;
use crate::shape::host_of_adapter;

/// The findings of an earlier check. Collect it from them, or read it from `ibfabric check --json`.
///
/// A finding is known if each of its places was a place of the same fault. Devices go by their
/// GUIDs, so a new name or LID changes nothing, and a replaced device starts afresh.
#[derive(Clone, Debug, Default)]
pub struct Known {
    findings: Vec<Record>,
    /// For each end of a place, the index of its finding and that of the place. A finding with no
    /// place is under `None`.
    places: HashMap<Key, Vec<(usize, usize)>>,
    /// The node that the earlier check ran on.
    origin: Option<Guid>,
}

/// How a finding compares with the [`Known`] ones.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// None of its places had this fault.
    New,
    /// It is known, and is no worse.
    Same,
    /// It is known, but has got worse in this way, such as `lanes went from 2 to 1`.
    Worse(String),
}

type Key = (Kind, Option<End>);

/// What is kept of an earlier finding.
#[derive(Clone, Debug)]
struct Record {
    /// Version 0.1 wrote neither rules nor values, so there only `found` can be compared.
    rule: Option<String>,
    severity: Severity,
    found: String,
    values: Values,
    places: Vec<Spot>,
    cut_off: Option<HashSet<String>>,
}

/// What is kept of a place.
#[derive(Clone, Debug, Default)]
struct Spot {
    /// Two at most.
    ends: Vec<End>,
    values: Values,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct End {
    device: Device,
    port: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Device {
    Guid(Guid),
    Name(String),
}

impl End {
    fn new(guid: Option<Guid>, name: &str, port: Option<u8>) -> Self {
        Self { device: guid.map_or_else(|| Device::Name(fold(name)), Device::Guid), port }
    }

    fn of(end: &Endpoint) -> Self {
        Self::new(end.guid, &end.name, end.port)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.device {
            Device::Guid(guid) => guid.fmt(f)?,
            Device::Name(name) => f.write_str(name)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, "/{port}"))
    }
}

impl Spot {
    fn of(place: &Place) -> Self {
        Self { ends: place.ends().map(End::of).collect(), values: place.values.clone() }
    }

    /// One check may know the far end of a cable, by its plan, where another does not.
    fn is_same(&self, other: &Self) -> bool {
        let within = |a: &Self, b: &Self| a.ends.iter().all(|end| b.ends.contains(end));
        within(self, other) || within(other, self)
    }
}

impl Finding {
    /// A text that stays the same from check to check while the fault stays where it is, such as
    /// `lanes-lost@0x0002c90200001000/7`: its rule and the least end of its places. It does not
    /// depend on descriptions, LIDs or the local port.
    pub fn id(&self) -> String {
        let least = self.places.iter().flat_map(Place::ends).map(End::of).min();
        least.map_or_else(|| self.rule.into(), |end| format!("{}@{end}", self.rule))
    }
}

impl<'a> FromIterator<&'a Finding> for Known {
    fn from_iter<I: IntoIterator<Item = &'a Finding>>(findings: I) -> Self {
        let mut known = Self::default();
        for finding in findings {
            let record = Record {
                rule: Some(finding.rule.into()),
                severity: finding.severity,
                found: finding.found.clone(),
                values: finding.values.clone(),
                places: finding.places.iter().map(Spot::of).collect(),
                cut_off: Some(finding.hosts.cut_off.iter().map(|host| fold(host)).collect()),
            };
            known.insert(finding.kind, record);
        }
        known
    }
}

impl Known {
    /// Whether a finding is new, known, or known and worse: it has a new place or a higher
    /// severity, cuts off another host, or one of its numbers has moved the wrong way.
    pub fn standing(&self, finding: &Finding) -> Standing {
        let mut spots: Vec<_> = finding.places.iter().map(Spot::of).collect();
        spots.resize_with(spots.len().max(1), Spot::default);
        let (mut new, mut worse, mut records) = (Vec::new(), None, HashSet::new());
        for (index, spot) in spots.iter().enumerate() {
            let Some((record, old)) = self.find(finding, spot) else {
                new.extend(finding.places.get(index));
                continue;
            };
            records.insert(record);
            let record = &self.findings[record];
            worse = worse.or_else(|| trend::worsening(record, old, finding, spot));
        }
        if records.is_empty() {
            return Standing::New;
        }
        let joined = new.first().map(|first| match new.len() {
            1 => format!("{first} is new"),
            count => format!("{first} and {} more are new", count - 1),
        });
        let cut_off = || {
            let lists = records.iter().map(|&record| self.findings[record].cut_off.as_ref());
            let lists: Vec<_> = lists.collect::<Option<_>>()?;
            let is_new = |host: &str| !lists.iter().any(|list| list.contains(host));
            let host = finding.hosts.cut_off.iter().find(|host| is_new(&fold(host)))?;
            Some(format!("{host} is now cut off"))
        };
        joined.or(worse).or_else(cut_off).map_or(Standing::Same, Standing::Worse)
    }

    /// Whether it names nodes, and this fabric has none of them.
    pub fn is_foreign(&self, fabric: &Fabric) -> bool {
        let guids = self.places.keys().filter_map(|(_, end)| match end.as_ref()?.device {
            Device::Guid(guid) => Some(guid),
            Device::Name(_) => None,
        });
        let mut guids = guids.chain(self.origin).peekable();
        guids.peek().is_some() && guids.all(|guid| fabric.node_by_guid(guid).is_none())
    }

    /// Takes out the findings that are the same, and marks those that are worse.
    pub(super) fn set_apart(
        &self,
        exam: &mut Exam<'_>,
        findings: &mut Vec<Finding>,
    ) -> Vec<Finding> {
        if self.is_foreign(exam.fabric) {
            return Vec::new();
        }
        let same = findings.extract_if(.., |finding| {
            let standing = self.standing(finding);
            if let Standing::Worse(how) = &standing {
                finding.worse = Some(how.clone());
            }
            standing == Standing::Same
        });
        let same: Vec<_> = same.collect();
        skip_hidden(exam, &same);
        same
    }

    fn insert(&mut self, kind: Kind, mut record: Record) {
        record.places.resize_with(record.places.len().max(1), Spot::default);
        for (index, spot) in record.places.iter().enumerate() {
            for end in keys(spot) {
                self.places.entry((kind, end)).or_default().push((self.findings.len(), index));
            }
        }
        self.findings.push(record);
    }

    /// The index of the record that has this fault at this place, and the place as it was.
    fn find(&self, finding: &Finding, spot: &Spot) -> Option<(usize, &Spot)> {
        let mut near = keys(spot).filter_map(|end| self.places.get(&(finding.kind, end))).flatten();
        near.find_map(|&(index, place)| {
            let record = &self.findings[index];
            let is_same_fault = has_one_fault(finding.kind)
                || record.rule.as_ref().is_none_or(|rule| rule == finding.rule);
            let old = &record.places[place];
            (is_same_fault && old.is_same(spot)).then_some((index, old))
        })
    }
}

/// A switch that is known not to answer still hides what is beyond it. A host hides nothing.
fn skip_hidden(exam: &mut Exam<'_>, known: &[Finding]) {
    let habits = Habits::of(exam);
    let leads_to_host =
        |place: &Place| match &place.peer {
            Some(peer) if host_of_adapter(&peer.name).is_some() => true,
            _ => place.end.port_id().and_then(|port| exam.fabric.port(port)).is_some_and(|port| {
                port.node().is_switch() && habits.use_of(port) == Some(Use::Host)
            }),
        };
    let silent = known.iter().filter(|finding| finding.kind == Kind::SilentNode);
    let hidden = silent.flat_map(|finding| &finding.places).filter(|place| !leads_to_host(place));
    let hidden = hidden.map(|place| place.clone().noting("it is known not to answer")).collect();
    exam.skip_at(hidden, gaps::beyond_links);
}

fn keys(spot: &Spot) -> impl Iterator<Item = Option<End>> {
    spot.ends.iter().cloned().map(Some).chain(spot.ends.is_empty().then_some(None))
}

/// Whether the rules of a kind are only ways to tell of one fault, alone or with its like.
fn has_one_fault(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::CableExtra
            | Kind::CableMissing
            | Kind::CableMoved
            | Kind::LinkSpeed
            | Kind::LinkWidth
            | Kind::PortNotActive
            | Kind::SilentNode
    )
}
