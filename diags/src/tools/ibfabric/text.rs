//! Findings and changes for a terminal: short even when there are thousands.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use ib_mad::health::{Finding, Place, Unchecked};
use ib_mad::names::{HostList, is_name};
use ib_mad::snapshot::Snapshot;

use crate::output::Stdout;
use crate::text::is_unsafe;

/// How many of one sort are shown without `--all`.
const ITEMS: usize = 5;
/// How many places of each.
const PLACES: usize = 6;
/// A longer list of hosts is only counted without `--all`, since a part of it would mislead.
const HOST_LIST_BYTES: usize = 1000;
/// The width to which advice is wrapped.
const COLUMNS: usize = 100;

pub(super) struct Printer<'a> {
    out: &'a mut Stdout,
    all: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn new(out: &'a mut Stdout, all: bool) -> Self {
        Self { out, all }
    }

    /// Writes one line, in which nothing can steer the terminal.
    pub(super) fn line(&mut self, indent: usize, text: impl Display) -> io::Result<()> {
        let text = text.to_string().replace(is_unsafe, " ");
        writeln!(self.out, "{:indent$}{text}", "")
    }

    pub(super) fn field(&mut self, indent: usize, label: &str, value: &str) -> io::Result<()> {
        self.line(indent, format_args!("{label:<9}{value}"))
    }

    /// Writes words after a label, over as many lines as they need.
    pub(super) fn paragraph(&mut self, indent: usize, label: &str, text: &str) -> io::Result<()> {
        let mut line = label.to_owned();
        for word in text.split_whitespace() {
            if indent + line.len() + word.len() >= COLUMNS {
                self.line(indent, &line)?;
                line = " ".repeat(label.len());
            }
            line = format!("{line} {word}");
        }
        self.line(indent, line)
    }

    /// Repeats what standard error has in full, for those who see only this output.
    pub(super) fn unchecked(&mut self, label: &str, parts: &[Unchecked]) -> io::Result<()> {
        let parts: Vec<_> = parts.iter().map(|part| part.what.as_str()).collect();
        match parts.is_empty() {
            true => Ok(()),
            false => self.paragraph(0, label, &format!("{}.", parts.join("; "))),
        }
    }

    /// Writes the first few items, and counts the rest.
    pub(super) fn some<T>(
        &mut self,
        items: &[T],
        mut write: impl FnMut(&mut Self, &T) -> io::Result<()>,
    ) -> io::Result<()> {
        let (shown, rest) = items.split_at(self.shown(items.len(), ITEMS));
        shown.iter().try_for_each(|item| write(self, item))?;
        self.rest(rest.len(), "like these")
    }

    pub(super) fn places(&mut self, places: &[Place]) -> io::Result<()> {
        let (shown, rest) = places.split_at(self.shown(places.len(), PLACES));
        for place in shown {
            match &place.note {
                Some(note) => self.line(2, format_args!("{place:#}: {note}"))?,
                None => self.line(2, format_args!("{place:#}"))?,
            }
            place.rows.iter().try_for_each(|row| self.field(4, "plan", &row.to_string()))?;
        }
        self.rest(rest.len(), "places")
    }

    /// Writes the findings of one sort, which share their heading and their advice.
    pub(super) fn findings(&mut self, group: &[Finding]) -> io::Result<()> {
        let first = &group[0];
        let severity = first.severity.name().to_uppercase();
        let times = times(group.len());
        self.line(0, format_args!("{severity} {}{times}: {}", first.kind, first.summary))?;
        self.some(group, |out, finding| {
            out.places(&finding.places)?;
            out.field(4, "expected", &finding.expected)?;
            out.field(4, "found", &finding.found)?;
            let fields = [
                ("worse", &finding.worse),
                ("cuts off", &out.hosts(&finding.hosts.cut_off)),
                ("slows", &out.hosts(&finding.hosts.slowed)),
                ("try", &finding.command),
            ];
            let mut fields =
                fields.iter().filter_map(|(label, text)| Some((label, text.as_ref()?)));
            fields.try_for_each(|(label, text)| out.field(4, label, text))
        })?;
        self.hot_spots(group.iter().map(|finding| &finding.places[..]))?;
        self.paragraph(2, "Next:", first.advice)?;
        self.line(0, "")
    }

    /// The [`host_list`] of these, or their number if that is too long.
    pub(super) fn hosts(&self, hosts: &[Arc<str>]) -> Option<String> {
        host_list(hosts).map(|list| match self.all || list.len() <= HOST_LIST_BYTES {
            true => list,
            false => format!("{} (--all lists them)", count(hosts.len(), "host")),
        })
    }

    /// Where a list was cut short, names the nodes that many of its items share.
    pub(super) fn hot_spots<'p>(
        &mut self,
        items: impl ExactSizeIterator<Item = &'p [Place]>,
    ) -> io::Result<()> {
        let all = items.len();
        let mut counts = HashMap::<_, usize>::new();
        for place in items.filter_map(<[Place]>::first) {
            let mut nodes: Vec<_> = place.ends().map(|end| (&end.name, end.guid)).collect();
            nodes.dedup();
            for node in nodes {
                *counts.entry(node).or_default() += 1;
            }
        }
        let least = (all / 10).max(ITEMS);
        let mut counts: Vec<_> = counts.into_iter().filter(|&(_, count)| count >= least).collect();
        counts.sort_by_key(|&(node, count)| (std::cmp::Reverse(count), node));
        let spots = counts.iter().take(3).map(|((name, _), count)| format!("{count} at {name}"));
        match spots.collect::<Vec<_>>().join(", ") {
            spots if spots.is_empty() || all <= ITEMS => Ok(()),
            spots => self.line(2, format_args!("Of these {all}: {spots}.")),
        }
    }

    /// One more takes no more room than saying so.
    fn shown(&self, count: usize, limit: usize) -> usize {
        if self.all || count <= limit + 1 { count } else { limit }
    }

    fn rest(&mut self, count: usize, what: &str) -> io::Result<()> {
        match count {
            0 => Ok(()),
            _ => self.line(2, format_args!("... and {count} more {what} (--all lists them)")),
        }
    }
}

/// Sorted findings, in the groups that share their heading and their advice.
pub(super) fn by_heading(findings: &[Finding]) -> impl Iterator<Item = &[Finding]> {
    findings.chunk_by(|a, b| (a.rule, a.severity) == (b.rule, b.severity))
}

/// The hosts that are `cut off` and `slowed` by all findings together, each in one set only.
pub(super) fn harmed(findings: &[Finding]) -> [(&'static str, HashSet<&Arc<str>>); 2] {
    let cut_off: HashSet<_> = findings.iter().flat_map(|finding| &finding.hosts.cut_off).collect();
    let slowed = findings.iter().flat_map(|finding| &finding.hosts.slowed);
    let slowed = slowed.filter(|host| !cut_off.contains(host)).collect();
    [("cut off", cut_off), ("slowed", slowed)]
}

/// Some hosts as Slurm writes them, unless there are none. Those whose names cannot stand in such
/// a list are counted after it.
pub(super) fn host_list(hosts: &[Arc<str>]) -> Option<String> {
    let mut list = HostList::default();
    let others = hosts.iter().filter(|host| !is_name(host) || list.insert(host).is_err()).count();
    let unnamed = format!("{} with no host name", count(others, "adapter"));
    match (list.is_empty(), others) {
        (true, 0) => None,
        (true, _) => Some(unnamed),
        (false, 0) => Some(list.to_string()),
        (false, _) => Some(format!("{list} and {unnamed}")),
    }
}

/// `1 hint`, `2 hints`, `2 switches`.
pub(super) fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// The mark of a heading that stands for several.
pub(super) fn times(count: usize) -> String {
    if count > 1 { format!(" ({count})") } else { String::new() }
}

/// A time, unless it is too far off to have a date.
pub(super) fn utc(time: SystemTime) -> Option<DateTime<Utc>> {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    DateTime::from_timestamp(since.as_secs().try_into().ok()?, 0)
}

/// The numbers of switches, other nodes and links.
pub(super) fn counts(snapshot: &Snapshot) -> [usize; 3] {
    let fabric = &snapshot.fabric;
    let switches = fabric.switches().count();
    [switches, fabric.nodes().len() - switches, fabric.cables().count()]
}

/// Such as `3 switches, 6 other nodes and 11 links, as of 2026-01-05 03:00:00 UTC`.
pub(super) fn census(snapshot: &Snapshot) -> String {
    let [switches, others, links] = counts(snapshot);
    let (switches, others) = (count(switches, "switch"), count(others, "other node"));
    let time = utc(snapshot.time).map(|time| format!(", as of {time}"));
    format!("{switches}, {others} and {}{}", count(links, "link"), time.unwrap_or_default())
}
