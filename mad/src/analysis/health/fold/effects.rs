//! Findings that only follow from something else.

use std::collections::HashMap;

use crate::fabric::Port;
use crate::health::exam::Exam;
use crate::health::ports::{both_ends, is_unstable};
use crate::health::rising::WENT_DOWN;
use crate::health::{Checks, Endpoint, Finding, Kind, Place, counters, physical, silent};
use crate::traffic::Cause;

/// Whether a finding rests on something that is itself in doubt: a link that changed during
/// discovery, or the identity of a node that shares its GUID. Those are told in its stead.
pub(crate) fn is_unfounded(exam: &Exam<'_>, finding: &Finding, checks: &Checks<'_>) -> bool {
    let leads_to_twin = |port: Port<'_>| both_ends(port).any(|end| end.node().shares_guid());
    let is_in_doubt = |port: Port<'_>| {
        is_unstable(port) || checks.phy && physical::is_disputed(exam.snapshot, port)
    };
    let ignore = checks.ignore;
    match finding.kind {
        Kind::CableMissing | Kind::CableMoved | Kind::CableExtra
            if !ignore.contains(&Kind::DuplicateGuid)
                && exam.each_link(&finding.places, leads_to_twin) =>
        {
            true
        }
        Kind::CableMissing
        | Kind::CableMoved
        | Kind::CableExtra
        | Kind::SilentNode
        | Kind::PortNotActive
        | Kind::LinkWidth
        | Kind::LinkSpeed => exam.each_link(&finding.places, is_in_doubt),
        _ => false,
    }
}

/// A port counts errors when its cable is pulled or its peer hangs. Makes those a part of the
/// finding about that, unless it is to be ignored.
pub(crate) fn into_causes(mut findings: Vec<Finding>, ignore: &[Kind]) -> Vec<Finding> {
    if !ignore.contains(&Kind::CreditLoop) {
        into_credit_loop(&mut findings);
    }
    let mut causes = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        let is_cause = matches!(
            finding.kind,
            Kind::SilentNode
                | Kind::CableMissing
                | Kind::CableMoved
                | Kind::UplinksUneven
                | Kind::AdapterMissing
        );
        if is_cause && !ignore.contains(&finding.kind) {
            for (place, at) in finding.places.iter().zip(0..) {
                causes.extend(place.ends().filter_map(|end| Some((end.port_id()?, (index, at)))));
            }
        }
    }
    let mut is_explained = vec![false; findings.len()];
    for index in 0..findings.len() {
        let finding = &findings[index];
        let cause = |place: &Place| place.ends().find_map(|end| causes.get(&end.port_id()?));
        let cause = match &finding.places[..] {
            [place] if !ignore.contains(&finding.kind) => cause(place),
            [first, ..] if finding.kind == Kind::PlaneMissing => {
                cause(first).filter(|_| finding.places.iter().all(|place| cause(place).is_some()))
            }
            _ => None,
        };
        let Some(&(cause, at)) = cause.filter(|&&(cause, _)| explains(&findings[cause], finding))
        else {
            continue;
        };
        is_explained[index] = true;
        let (effect, cause) = (finding.clone(), &mut findings[cause]);
        cause.severity = cause.severity.min(effect.severity);
        // That the link went down is no news.
        if effect.rule != WENT_DOWN.name {
            let note: &mut Option<String> = &mut cause.places[at].note;
            *note =
                Some(note.iter().chain([&effect.found]).cloned().collect::<Vec<_>>().join("; "));
        }
    }
    let kept = findings.into_iter().zip(is_explained).filter(|(_, is_explained)| !is_explained);
    kept.map(|(finding, _)| finding).collect()
}

/// Ports that wait for each other on the links of a credit loop are that loop at work.
fn into_credit_loop(findings: &mut Vec<Finding>) {
    let is_loop = |finding: &Finding| finding.kind == Kind::CreditLoop;
    let places = findings.iter().filter(|finding| is_loop(finding)).flat_map(|cause| &cause.places);
    let ports: Vec<_> = places.flat_map(Place::ends).filter_map(Endpoint::port_id).collect();
    let is_effect = |finding: &mut Finding| {
        [Cause::Circle, Cause::Deadlock].map(Cause::name).contains(&finding.rule)
            && finding.places.iter().flat_map(|at| at.end.port_id()).any(|at| ports.contains(&at))
    };
    let effects: Vec<_> = findings.extract_if(.., is_effect).collect();
    if let Some(cause) = findings.iter_mut().find(|finding| is_loop(finding)) {
        for effect in effects {
            cause.found += &format!("; {}: {}", effect.summary, effect.found);
        }
    }
}

fn explains(cause: &Finding, effect: &Finding) -> bool {
    matches!(effect.kind, Kind::LinkFlapping | Kind::PlaneMissing)
        || effect.rule == counters::DROPS.name
        || (effect.kind == Kind::Errors && cause.rule == silent::DEAD_CABLE.name)
}
