//! An answer for a terminal.

use std::io;

use super::answer::{Answer, Rail, SaPath};
use super::hop::Hop;
use crate::tools::ibfabric::printer::Printer;
use crate::tools::ibfabric::text::{by_heading, count};

pub(super) fn print(out: &mut Printer<'_>, answer: &Answer) -> io::Result<()> {
    answer.rails.iter().try_for_each(|own| rail(out, own))?;
    by_heading(&answer.findings).try_for_each(|group| out.findings(group))?;
    out.unchecked("NOT CHECKED:", &answer.unchecked)?;
    out.line(0, format_args!("{}.", answer.message))?;
    answer.suspect.iter().try_for_each(|suspect| {
        out.line(0, format_args!("The most suspect hop is {}: {}.", suspect.hop, suspect.reason))
    })
}

fn rail(out: &mut Printer<'_>, rail: &Rail) -> io::Result<()> {
    let ends = rail.ends.iter().flatten().map(|end| match end.lid {
        Some(lid) => format!("{end} (LID {lid})"),
        None => end.to_string(),
    });
    let state = match (rail.can_talk, rail.reason.as_deref().unwrap_or_default()) {
        (Some(true), _) => "they can talk".into(),
        (_, reason) => reason.to_owned(),
    };
    out.line(0, format_args!("{}: {state}", Vec::from_iter(ends).join(" <-> ")))?;
    let facts = Vec::from_iter(facts(rail).into_iter().flatten());
    if !facts.is_empty() {
        out.line(2, facts.join("; "))?;
    }
    for way in &rail.ways {
        out.line(2, way.to_lid.map_or("to no LID".into(), |lid| format!("to LID {lid}")))?;
        way.hops.iter().try_for_each(|own| hop(out, own))?;
        way.obstacle.iter().try_for_each(|obstacle| out.line(4, obstacle))?;
    }
    if !rail.alternatives.is_empty() {
        let links = count(rail.alternatives.len(), "further link");
        out.line(2, format_args!("packets may also take {links}; these have counted errors:"))?;
        let mut erring =
            rail.alternatives.iter().filter(|own| own.worst_count().is_some()).peekable();
        if erring.peek().is_none() {
            out.line(4, "none")?;
        }
        erring.try_for_each(|own| hop(out, own))?;
    }
    out.line(0, "")
}

fn facts(rail: &Rail) -> [Option<String>; 4] {
    let path = match rail.sa_path {
        SaPath::Path { service_level, .. } => {
            Some(format!("the SA has a path, on SL {service_level}"))
        }
        SaPath::None => Some("the SA has no path".into()),
        SaPath::Withheld => Some("the SA does not show their path to this host".into()),
        SaPath::NoAnswer => Some("the SA does not answer".into()),
        SaPath::NotAsked => None,
    };
    let adaptive = match rail.adaptive_routing {
        Some(true) => "adaptive routing is on",
        Some(false) => "adaptive routing is off",
        None => "it is not known whether adaptive routing is on",
    };
    [
        rail.p_key.map(|key| format!("partition {key:#06x}")),
        rail.mtu.map(|mtu| format!("MTU {mtu}")),
        path,
        (rail.ways.len() > 1).then(|| adaptive.into()),
    ]
}

/// The counts of data and packets are left to the JSON, since every link in use has them.
fn hop(out: &mut Printer<'_>, hop: &Hop) -> io::Result<()> {
    out.line(4, format_args!("{hop}: {}", hop.link))?;
    for end in hop.ends() {
        let counts = end.counters.as_ref().map_or("its counters were not read".into(), |counts| {
            let counts = counts.iter().filter(|own| !own.counter.is_traffic());
            Vec::from_iter(counts.map(ToString::to_string)).join(", ")
        });
        if !counts.is_empty() {
            out.line(6, format_args!("{end}: {counts}"))?;
        }
        for (label, text) in &end.phy_lines {
            out.line(6, format_args!("{end}, {label}: {text}"))?;
        }
    }
    Ok(())
}
