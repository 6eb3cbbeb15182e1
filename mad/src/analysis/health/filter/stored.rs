//! Known findings from the JSON of a check, as this release and all earlier ones wrote it.

use std::collections::HashSet;

use ib_umad::Guid;
use serde::Deserialize;

use super::known::{Known, Rules};
use crate::analysis::health::{Endpoint, Kind, Rule, Side, Values};
use crate::subnet::names::HostList;
use crate::wire::link::{Speed, Width};
use crate::wire::pma::Counter;

/// Why a text is not the JSON of a check.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not the output of `ibfabric check --json`: {0}")]
pub struct KnownError(String);

#[derive(Deserialize)]
struct Document {
    findings: Vec<Finding>,
    #[serde(default)]
    known_findings: Vec<Finding>,
    local_port: Option<End>,
}

#[derive(Deserialize)]
struct Finding {
    kind: String,
    /// Release 0.1.0 wrote no rule, and no values or hosts.
    rule: Option<String>,
    /// Releases before 0.2 wrote no message, and no observations.
    message: Option<String>,
    found: String,
    #[serde(default)]
    values: Values,
    places: Vec<Place>,
    hosts: Option<Hosts>,
}

#[derive(Deserialize)]
struct Hosts {
    slowed: Vec<String>,
}

#[derive(Deserialize)]
struct Place {
    end: End,
    peer: Option<End>,
    note: Option<String>,
    #[serde(default)]
    linked: bool,
    #[serde(default)]
    values: Values,
    #[serde(default)]
    observations: Vec<Observed>,
}

#[derive(Deserialize)]
struct Observed {
    rule: String,
    at: Option<Side>,
    values: Values,
}

#[derive(Deserialize)]
struct End {
    name: String,
    node_guid: Option<String>,
    port: Option<u8>,
    lid: Option<u16>,
}

impl End {
    fn read(&self) -> Result<Endpoint, KnownError> {
        let parse = |text: &str| {
            let number = text.strip_prefix("0x").and_then(|hex| u64::from_str_radix(hex, 16).ok());
            number.map(Guid).ok_or_else(|| KnownError(format!("{text:?} is not a GUID")))
        };
        let guid = self.node_guid.as_deref().map(parse).transpose()?;
        Ok(Endpoint { guid, port: self.port, ..Endpoint::named(self.name.clone(), None) })
    }
}

impl Place {
    fn ends(&self) -> impl Iterator<Item = &End> {
        std::iter::once(&self.end).chain(&self.peer)
    }
}

impl Known {
    /// Reads the JSON of a [`Diagnosis`](crate::health::Diagnosis), as `ibfabric check --json` of
    /// any release prints it. Both its findings and its known findings become known.
    pub fn from_json(text: &str) -> Result<Self, KnownError> {
        if text.trim().is_empty() {
            return Err(KnownError("it is empty".into()));
        }
        let Document { mut findings, known_findings, local_port } =
            serde_json::from_str(text).map_err(|error| KnownError(error.to_string()))?;
        findings.extend(known_findings);
        let mut known = Self::default();
        known.origin = local_port.map(|port| port.read()).transpose()?.and_then(|port| port.guid);
        let without_link = ports_without_link(&findings);
        for finding in &findings {
            let mut observed = finding.places.iter().flat_map(|place| &place.observations);
            match (&finding.message, &finding.rule) {
                (None, _) => known.add_older(finding, &without_link)?,
                (_, Some(rule)) if observed.all(|own| own.rule != *rule) => {
                    known.insert(Rules::One(rule.clone()), &[], None, Values::new())
                }
                _ => {}
            }
            for place in finding.places.iter().filter(|place| !place.observations.is_empty()) {
                let ends = place.ends().map(End::read).collect::<Result<Vec<_>, _>>()?;
                for own in &place.observations {
                    known.insert(Rules::One(own.rule.clone()), &ends, own.at, own.values.clone());
                }
                known.add_link(&ends, place.linked);
            }
            let hosts = finding.hosts.iter().flat_map(|hosts| &hosts.slowed);
            known
                .hosts
                .extend(hosts.filter(|host| HostList::can_hold(host)).map(|host| (&**host).into()));
        }
        Ok(known)
    }

    /// Adds a finding from a release before 0.2. If it names no rule, or one that no longer exists,
    /// it stands for all rules of its kind.
    fn add_older(&mut self, finding: &Finding, without_link: &Ports<'_>) -> Result<(), KnownError> {
        let of_kind = Rule::ALL.iter().copied().filter(|rule| rule.kind.name() == finding.kind);
        let same = of_kind.clone().find(|rule| Some(rule.name) == finding.rule.as_deref());
        let is_one_fault = ONE_FAULT.iter().any(|kind| kind.name() == finding.kind);
        let rules =
            same.filter(|_| !is_one_fault).map_or_else(|| of_kind.collect(), |rule| vec![rule]);
        if finding.kind == Kind::NoSm.name() {
            // The links that wait for a master were part of this finding, but not among its places.
            self.explained_everywhere.extend(rules.iter().flat_map(|rule| rule.explains.names()));
        }
        if finding.places.is_empty() {
            self.insert(Rules::Finding(rules.clone()), &[], None, finding.values.clone());
        }
        for place in &finding.places {
            let ends = place.ends().map(End::read).collect::<Result<Vec<_>, _>>()?;
            for (side, end) in [Side::End, Side::Peer].into_iter().zip(place.ends()) {
                let mut values = finding.values.clone();
                for text in [Some(&finding.found), place.note.as_ref()].into_iter().flatten() {
                    values.extend(numbers_in(text, end));
                }
                values.extend(place.values.iter().filter_map(|(name, &value)| {
                    let is_counter = Counter::ALL.iter().any(|own| name.starts_with(own.name()));
                    match (name.strip_prefix("peer_"), side) {
                        (Some(name), Side::Peer) => Some((name.to_owned(), value)),
                        (None, _) if side == Side::End || !is_counter => {
                            Some((name.clone(), value))
                        }
                        _ => None,
                    }
                }));
                self.insert(Rules::Finding(rules.clone()), &ends, Some(side), values);
            }
            let was_there =
                |end: &End| end.lid.is_some() && !without_link.contains(&(&end.name, end.port));
            self.add_link(&ends, place.ends().all(was_there));
        }
        Ok(())
    }
}

/// The kinds whose rules, before 0.2, only described the same fault in different ways.
const ONE_FAULT: [Kind; 3] = [Kind::CableMissing, Kind::LinkWidth, Kind::PlaneMissing];

/// Ports by the name of their node and their number.
type Ports<'f> = HashSet<(&'f String, Option<u8>)>;

/// Releases before 0.2 did not say whether a place had a link, but the kind of a finding tells.
fn ports_without_link(findings: &[Finding]) -> Ports<'_> {
    use Kind::{AdapterMissing, CableMissing, PlaneMissing, SilentNode, UplinksUneven};
    let kinds =
        [AdapterMissing, CableMissing, PlaneMissing, SilentNode, UplinksUneven].map(Kind::name);
    let findings = findings.iter().filter(|finding| kinds.contains(&&*finding.kind));
    let ends = findings.flat_map(|finding| &finding.places).flat_map(Place::ends);
    ends.map(|end| (&end.name, end.port)).collect()
}

/// The numbers that older releases gave only in words: `2x HDR`, `61 broken routes`, and
/// `SymbolErrorCounter 900 (+600) at leaf1 port 2`.
fn numbers_in(text: &str, end: &End) -> Values {
    let mut values = Values::new();
    let here = format!(" at {} port {}", end.name, end.port.unwrap_or(0));
    for part in text.split("; ") {
        let is_here =
            part.split_once(&here).is_some_and(|(_, rest)| !rest.starts_with(char::is_numeric));
        let words: Vec<_> = part.split([' ', ',']).collect();
        for pair in words.windows(2) {
            let counter = Counter::ALL.iter().find(|counter| counter.label() == pair[0]);
            if let (Some(counter), Ok(count), true) = (counter, pair[1].parse(), is_here) {
                values.insert(counter.name().into(), count);
            } else if let (Ok(routes), "broken") = (pair[0].parse(), pair[1]) {
                values.insert("routes".into(), routes);
            } else if let (Some(Ok(lanes)), Some(speed)) =
                (pair[0].strip_suffix('x').map(str::parse), Speed::from_name(pair[1]))
            {
                values.insert("lanes".into(), lanes);
                values
                    .insert("lane_mbps".into(), (speed.rate_gbps(Width::X1) * 1e3).round() as u64);
            }
        }
    }
    values
}
