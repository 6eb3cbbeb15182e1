//! The findings, as HTML.

use ib_mad::health::{Blame, Diagnosis, Endpoint, Finding, Place, Severity};
use maud::{Markup, html};

use super::marks::sign;
use crate::tools::ibfabric::text::{abridge, by_heading, count, host_list};

/// How many findings under a heading, or places of a finding, are shown. The rest are folded.
const FINDINGS: usize = 8;
const PLACES: usize = 3;
/// A reason for not checking may hold at every port, and a list of all would swamp the page.
const MAX_UNCHECKED: usize = 200;
/// Under one heading, the page lists this many findings, and they share this many places. The
/// search and the map still know all.
const MAX_FINDINGS: usize = 200;
const MAX_PLACES: usize = 1000;

pub(super) fn html(diagnosis: &Diagnosis) -> Markup {
    let (found, known) = (diagnosis.findings.len(), diagnosis.known.len());
    html! {
        section #findings aria-label="Findings" {
            (groups(&diagnosis.findings, 0))
            @if !diagnosis.unchecked.is_empty() {
                article #unchecked.hint {
                    h2 { "Not checked" }
                    @for part in &diagnosis.unchecked {
                        p { (part.what) ": " (part.reason) }
                        @let (listed, rest) = part.places.split_at(part.places.len().min(MAX_UNCHECKED));
                        (first_few(listed, PLACES, |_, each| {
                            let note = each.note.as_ref().filter(|&note| *note != part.reason);
                            place(each, note, None)
                        }))
                        (left_out(rest.len()))
                    }
                }
            }
            @if known > 0 {
                details {
                    summary { (count(known, "known finding")) }
                    (groups(&diagnosis.known, found))
                }
            }
            @if !diagnosis.hints.is_empty() {
                details {
                    summary { (count(diagnosis.hints.len(), "hint")) ": often normal, but worth a look" }
                    (groups(&diagnosis.hints, found + known))
                }
            }
        }
    }
}

fn left_out(count: usize) -> Markup {
    html! {
        @if count > 0 { p.quiet { "And " (count) " more, which " code { "ibfabric check --json" } " lists." } }
    }
}

/// Marks up text so that no line breaks inside a hyphenated name such as `HCA-1`.
pub(super) fn unbroken(text: &str) -> Markup {
    /// A longer word must be able to break, or it would not fit on a phone.
    const MAX_WORD: usize = 40;
    html! {
        @for word in text.split_inclusive(' ') {
            @let name = word.trim_end_matches(' ');
            @if name.contains('-') && crate::text::width(name) <= MAX_WORD {
                span.word { (name) } (word[name.len()..])
            } @else { (word) }
        }
    }
}

pub(super) fn badge(severity: Severity) -> Markup {
    html! {
        span class={ "badge " (severity) } {
            @if severity != Severity::Hint { (sign(severity)) " " }
            (severity)
        }
    }
}

/// Advice has its commands between backticks.
pub(super) fn advice(finding: &Finding) -> Markup {
    html! {
        @for (index, part) in finding.advice.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// An article for each heading. `first` is the page's number for the first of these findings.
fn groups(findings: &[Finding], mut first: usize) -> Markup {
    let numbered = by_heading(findings).map(|group| {
        first += group.len();
        (first - group.len(), group)
    });
    html! {
        @for (first, group) in numbered {
            article class=(group[0].severity) {
                h2 {
                    (badge(group[0].severity)) " " (group[0].summary) " "
                    span.quiet { (group[0].kind) @if group.len() > 1 { ", " (group.len()) " times" } }
                }
                @let listed = &group[..group.len().min(MAX_FINDINGS)];
                (first_few(listed, FINDINGS, |index, each| finding(first + index, each, MAX_PLACES / listed.len())))
                (left_out(group.len() - listed.len()))
                p.next { b { "Next: " } (advice(&group[0])) }
            }
        }
    }
}

/// The first few items, and the rest on a click.
fn first_few<T>(items: &[T], limit: usize, show: impl Fn(usize, &T) -> Markup) -> Markup {
    let (first, rest) = abridge(items, limit);
    html! {
        @for (index, item) in first.iter().enumerate() { (show(index, item)) }
        @if !rest.is_empty() {
            details.rest {
                summary { (rest.len()) " more" }
                @for (index, item) in (limit..).zip(rest) { (show(index, item)) }
            }
        }
    }
}

fn finding(number: usize, finding: &Finding, max_places: usize) -> Markup {
    let address = format!("#finding={number}");
    let blamed = match &finding.blame {
        Blame::Devices(blamed) if finding.places.iter().any(|place| place.peer.is_some()) => {
            &blamed[..]
        }
        _ => &[],
    };
    let is_one_cable = finding.places.len() == 1 && blamed.is_empty();
    let listed = &finding.places[..finding.places.len().min(max_places)];
    let places = first_few(listed, PLACES, |index, each| {
        let own = (!is_one_cable).then(|| format!("{address}&place={index}"));
        place(each, each.note.as_ref(), own)
    });
    let places = html! { (places) (left_out(finding.places.len() - listed.len())) };
    let facts = [
        ("Worse", finding.worse.clone()),
        ("Cuts off", host_list(&finding.hosts.cut_off)),
        ("Slows", host_list(&finding.hosts.slowed)),
    ];
    html! {
        div.finding id={ "f" (number) } {
            @if !finding.places.is_empty() { a.show.screen href=(address) { "Show" } }
            p.message { bdi { (unbroken(&finding.message)) } }
            @if blamed.is_empty() {
                (places)
            } @else {
                @let listed = &blamed[..blamed.len().min(max_places)];
                (first_few(listed, PLACES, |_, device| html! { div.blamed { (end(device)) } }))
                (left_out(blamed.len() - listed.len()))
            }
            dl {
                @for (label, text) in facts {
                    @if let Some(text) = text { dt { (label) } dd { (text) } }
                }
                @if !blamed.is_empty() { dt { "Seen at" } dd { (places) } }
                @if let Some(command) = &finding.command {
                    dt { "Try" }
                    dd {
                        code { (command) }
                        @if finding.command_changes { " " strong.changes { "changes the fabric" } }
                    }
                }
            }
        }
    }
}

/// A place, as plain text and not as a link, so that it can be selected and copied.
fn place(place: &Place, note: Option<&String>, address: Option<String>) -> Markup {
    html! {
        @if let Some(address) = address { a.show.screen href=(address) { "Show" } }
        div.place {
            span.ends {
                (end(&place.end))
                @if let Some(peer) = &place.peer { " ↔ " (end(peer)) }
            }
            @if let Some(note) = note { span.quiet { ": " (note) } }
            @for row in &place.rows { " " span.quiet { "(plan " (row) ")" } }
        }
    }
}

fn end(end: &Endpoint) -> Markup {
    html! {
        bdi title=[end.guid] { (unbroken(&end.to_string())) }
        @if let Some(cage) = &end.cage { " (cage " (cage) ")" }
    }
}
