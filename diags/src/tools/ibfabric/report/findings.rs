//! The verdict and the findings, as HTML.

use ib_mad::health::{Diagnosis, Endpoint, Finding, Place, Severity};
use maud::{Markup, html};

use crate::tools::ibfabric::examine::Examined;
use crate::tools::ibfabric::text::{by_heading, census, count, host_list};

/// How many items of a list are shown before it is unfolded.
const SHOWN: usize = 8;

pub(super) fn verdict(diagnosis: &Diagnosis) -> String {
    match diagnosis.findings.len() {
        0 if diagnosis.is_healthy() => "no findings".into(),
        0 => "no findings in what could be checked".into(),
        found => count(found, "finding"),
    }
}

pub(super) fn heading(examined: &Examined) -> Markup {
    let diagnosis = &examined.diagnosis;
    let of =
        |severity| diagnosis.findings.iter().filter(|finding| finding.severity == severity).count();
    let (critical, warnings) = (of(Severity::Critical), of(Severity::Warning));
    html! {
        header {
            h1 {
                "Fabric report: " (verdict(diagnosis))
                @if critical > 0 { " " a.badge.critical href="#findings" { (critical) " critical" } }
                @if warnings > 0 { " " a.badge.warning href="#findings" { (count(warnings, "warning")) } }
                @if !diagnosis.unchecked.is_empty() { " " a.badge.hint href="#unchecked" { "not all checked" } }
            }
            p.quiet {
                (census(&examined.snapshot))
                @if let Some(port) = &diagnosis.local_port { ", seen from " bdi { (port) } }
                ". Checked: " (diagnosis.checked.join(", ")) "."
                @if !diagnosis.known.is_empty() { " Known: " (count(diagnosis.known.len(), "finding")) "." }
                @if diagnosis.ignored > 0 { " Ignored: " (count(diagnosis.ignored, "finding")) "." }
            }
        }
    }
}

pub(super) fn all(diagnosis: &Diagnosis) -> Markup {
    html! {
        (groups(&diagnosis.findings))
        @if !diagnosis.unchecked.is_empty() {
            article #unchecked.hint {
                h2 { "Not checked" }
                @for part in &diagnosis.unchecked {
                    p { (part.what) ": " (part.reason) }
                    (some(&part.places, place))
                }
            }
        }
        @if !diagnosis.hints.is_empty() {
            details {
                summary { (count(diagnosis.hints.len(), "hint")) ": often normal, but worth a look" }
                (groups(&diagnosis.hints))
            }
        }
    }
}

/// Findings of one sort share their heading and their advice.
fn groups(findings: &[Finding]) -> Markup {
    html! {
        @for group in by_heading(findings) {
            @let first = &group[0];
            article class=(first.severity) {
                h2 {
                    span class={ "badge " (first.severity) } { (first.kind) } " " (first.summary)
                    @if group.len() > 1 { span.quiet { " (" (group.len()) " times)" } }
                }
                (some(group, finding))
                p { b { "Next: " } (first.advice) }
            }
        }
    }
}

/// The first few items, and the rest on a click.
fn some<T>(items: &[T], show: fn(&T) -> Markup) -> Markup {
    let (first, rest) = items.split_at(items.len().min(SHOWN));
    html! {
        @for item in first { (show(item)) }
        @if !rest.is_empty() {
            details { summary { (rest.len()) " more" } @for item in rest { (show(item)) } }
        }
    }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        div.finding {
            (some(&finding.places, place))
            div {
                span.quiet { "expected " } (finding.expected) span.quiet { ", found " } b { (finding.found) }
                @if let Some(command) = &finding.command { " " code { (command) } }
            }
            @if let Some(how) = &finding.worse { div { span.quiet { "worse: " } (how) } }
            @for (label, hosts) in [("cuts off ", &finding.hosts.cut_off), ("slows ", &finding.hosts.slowed)] {
                @if let Some(list) = host_list(hosts) { div { span.quiet { (label) } (list) } }
            }
        }
    }
}

fn place(place: &Place) -> Markup {
    html! {
        div {
            (end(&place.end))
            @if let Some(peer) = &place.peer { " ↔ " (end(peer)) }
            @if let Some(note) = &place.note { span.quiet { ": " (note) } }
            @for row in &place.rows { span.quiet { " (plan " (row) ")" } }
        }
    }
}

fn end(end: &Endpoint) -> Markup {
    html! {
        bdi {
            @match end.node {
                Some(node) => button data-node=(node.0) { (end) },
                None => (end),
            }
        }
        @if let Some(guid) = end.guid { " " span.guid { (guid) } }
    }
}
