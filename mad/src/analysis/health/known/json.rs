//! Known findings from the output of `ibfabric check --json`.

use ib_umad::Guid;
use serde::Deserialize;

use super::{End, Known, Record, Spot};
use crate::health::{Kind, Severity, Values};
use crate::names::fold;

/// Why a text is not the JSON of a check.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not the output of `ibfabric check --json`: {0}")]
pub struct KnownError(String);

#[derive(Deserialize)]
struct Document {
    findings: Vec<Finding>,
    #[serde(default)]
    known_findings: Vec<Finding>,
    local_port: Option<Endpoint>,
}

#[derive(Deserialize)]
struct Finding {
    kind: String,
    rule: Option<String>,
    severity: String,
    found: String,
    #[serde(default)]
    values: Values,
    places: Vec<Place>,
    hosts: Option<Hosts>,
}

#[derive(Deserialize)]
struct Hosts {
    cut_off: Vec<String>,
}

#[derive(Deserialize)]
struct Place {
    end: Endpoint,
    peer: Option<Endpoint>,
    #[serde(default)]
    values: Values,
}

#[derive(Deserialize)]
struct Endpoint {
    name: String,
    node_guid: Option<String>,
    port: Option<u8>,
}

impl Known {
    /// Reads the output of `ibfabric check --json`, of any version: its findings, and those that
    /// were known to it in turn. Kinds that this version lacks are passed over.
    pub fn from_json(text: &str) -> Result<Self, KnownError> {
        if text.trim().is_empty() {
            return Err(KnownError("it is empty".into()));
        }
        let document: Document =
            serde_json::from_str(text).map_err(|error| KnownError(error.to_string()))?;
        let origin = document.local_port.map(|port| port.guid()).transpose()?.flatten();
        let mut known = Self { origin, ..Self::default() };
        for finding in document.findings.into_iter().chain(document.known_findings) {
            if let Some(&kind) = Kind::ALL.iter().find(|kind| kind.name() == finding.kind) {
                known.insert(kind, finding.record()?);
            }
        }
        Ok(known)
    }
}

impl Finding {
    fn record(self) -> Result<Record, KnownError> {
        let severity = Severity::ALL.iter().find(|severity| severity.name() == self.severity);
        let unknown = || KnownError(format!("{:?} is no severity", self.severity));
        Ok(Record {
            severity: *severity.ok_or_else(unknown)?,
            rule: self.rule,
            found: self.found,
            values: self.values,
            places: self.places.into_iter().map(Place::spot).collect::<Result<_, _>>()?,
            cut_off: self.hosts.map(|hosts| hosts.cut_off.iter().map(|host| fold(host)).collect()),
        })
    }
}

impl Place {
    fn spot(self) -> Result<Spot, KnownError> {
        let ends = [self.end].into_iter().chain(self.peer);
        let ends = ends.map(|end| Ok(End::new(end.guid()?, &end.name, end.port)));
        Ok(Spot { ends: ends.collect::<Result<_, _>>()?, values: self.values })
    }
}

impl Endpoint {
    fn guid(&self) -> Result<Option<Guid>, KnownError> {
        let parse = |text: &str| {
            let number = text.strip_prefix("0x").and_then(|hex| u64::from_str_radix(hex, 16).ok());
            number.map(Guid).ok_or_else(|| KnownError(format!("{text:?} is no GUID")))
        };
        self.node_guid.as_deref().map(parse).transpose()
    }
}
