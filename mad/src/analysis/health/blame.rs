//! What each finding holds to be at fault. The places of a hung switch are the ports of its
//! neighbours, which are sound.

use std::collections::HashSet;

use super::exam::Exam;
use super::{Endpoint, Finding, Kind, Place, cables, counters, lost, silent};
use crate::fabric::NodeId;

/// What a [`Finding`] holds to be at fault.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blame {
    /// The settings or the traffic of the ports at its places, or with none, the whole subnet.
    /// There is nothing to touch.
    #[default]
    Ports,
    /// The cables at its places.
    Cables,
    /// These devices, which may be [absent](super::Diagnosis::absent). Its places only show it.
    Devices(Vec<Endpoint>),
    /// What its places lead to, or should, and nothing names.
    Unidentified,
}

impl Blame {
    pub(super) fn node(exam: &Exam<'_>, node: NodeId) -> Self {
        Self::Devices(exam.fabric.node(node).into_iter().map(|node| exam.node_end(node)).collect())
    }

    /// Each device once.
    fn devices<'a>(ends: impl IntoIterator<Item = &'a Endpoint>) -> Self {
        let mut seen = HashSet::new();
        let ends = ends.into_iter().filter(|end| seen.insert((end.node, end.guid, &end.name)));
        Self::Devices(ends.map(Endpoint::device).collect())
    }

    /// Of a finding whose check has not said.
    fn infer(finding: &Finding) -> Self {
        let places = || finding.places.iter();
        let near_devices = || Self::devices(places().map(|place| &place.end));
        let absent = |otherwise| match absent_neighbours(finding).next() {
            Some(_) => Self::devices(absent_neighbours(finding)),
            None => otherwise,
        };
        match finding.rule {
            _ if finding.places.is_empty() => Self::Ports,
            rule if rule == silent::DEAD_CABLE.name => Self::Cables,
            rule if rule == silent::NO_PORTS.name => near_devices(),
            rule if rule == cables::GONE.name || rule == lost::GONE.name => absent(Self::Cables),
            rule if finding.kind == Kind::Errors && rule != counters::LINK_ERRORS.name => {
                Self::Ports
            }
            _ => match finding.kind {
                Kind::SilentNode if places().all(|place| place.peer.is_none()) => {
                    Self::Unidentified
                }
                Kind::SilentNode => absent(Self::Cables),
                Kind::NoSm
                | Kind::MultipleMasters
                | Kind::DuplicateGuid
                | Kind::DuplicateLid
                | Kind::RouteBroken
                | Kind::FirmwareMismatch
                | Kind::SwitchHealth => near_devices(),
                Kind::LinkFlapping
                | Kind::CableMissing
                | Kind::PlaneMissing
                | Kind::LinkWidth
                | Kind::LinkSpeed
                | Kind::CounterSaturated
                | Kind::Errors
                | Kind::CableMoved
                | Kind::CableExtra
                | Kind::BitErrors
                | Kind::AdapterMissing
                | Kind::RailMiswired
                | Kind::UplinksUneven
                | Kind::Optics => Self::Cables,
                _ => Self::Ports,
            },
        }
    }
}

/// The absent devices next to those that were seen. What is behind them may be sound.
fn absent_neighbours(finding: &Finding) -> impl Iterator<Item = &Endpoint> {
    let at_edge = |place: &&Place| place.ends().any(|end| end.node.is_some());
    finding.places.iter().filter(at_edge).flat_map(Place::ends).filter(|end| end.node.is_none())
}

pub(super) fn assign(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.blame == Blame::Ports) {
        finding.blame = Blame::infer(finding);
    }
}

impl Finding {
    /// The places that are at fault themselves: none if devices are [blamed](Self::blame), and of
    /// congestion only the roots.
    pub fn faulty_places(&self) -> &[Place] {
        let roots = self.values.get("roots").and_then(|&roots| self.places.get(..roots as usize));
        match self.blame {
            Blame::Devices(_) => &[],
            _ => roots.unwrap_or(&self.places),
        }
    }
}
