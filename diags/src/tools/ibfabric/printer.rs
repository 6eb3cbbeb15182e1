//! Findings and changes for a terminal: short even when there are thousands.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;

use ib_mad::health::{Finding, Place, Unchecked};

use super::text::{abridge, count, host_list};
use crate::output::Stdout;
use crate::text::{padded, plain, width};

/// How many findings or changes under one heading are shown without `--all`.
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

    /// Writes one line, with control characters replaced so that it cannot affect the terminal.
    pub(super) fn line(&mut self, indent: usize, text: impl Display) -> io::Result<()> {
        writeln!(self.out, "{:indent$}{}", "", plain(&text.to_string()))
    }

    pub(super) fn field(&mut self, indent: usize, label: &str, value: &str) -> io::Result<()> {
        self.line(indent, padded(label, 9) + value)
    }

    /// Writes words after a label, over as many lines as they need.
    pub(super) fn paragraph(&mut self, indent: usize, label: &str, text: &str) -> io::Result<()> {
        let mut line = label.to_owned();
        for word in text.split_whitespace() {
            if indent + width(&line) + width(word) >= COLUMNS {
                self.line(indent, &line)?;
                line = " ".repeat(width(label));
            }
            line = format!("{line} {word}");
        }
        self.line(indent, line)
    }

    /// Lists the parts without their reasons, which are on standard error.
    pub(super) fn unchecked(&mut self, label: &str, parts: &[Unchecked]) -> io::Result<()> {
        let parts: Vec<_> = parts.iter().map(|part| part.what.as_str()).collect();
        match parts.is_empty() {
            true => Ok(()),
            false => self.paragraph(0, label, &format!("{}.", parts.join("; "))),
        }
    }

    /// Writes the first few items, and counts the rest.
    pub(super) fn first_few<T>(
        &mut self,
        items: &[T],
        mut write: impl FnMut(&mut Self, &T) -> io::Result<()>,
    ) -> io::Result<()> {
        let (shown, rest) = self.abridge(items, ITEMS);
        shown.iter().try_for_each(|item| write(self, item))?;
        self.rest(rest.len(), "like these")
    }

    pub(super) fn places(&mut self, places: &[Place]) -> io::Result<()> {
        let (shown, rest) = self.abridge(places, PLACES);
        for place in shown {
            match &place.note {
                Some(note) => self.line(2, format_args!("{place:#}: {note}"))?,
                None => self.line(2, format_args!("{place:#}"))?,
            }
            place.rows.iter().try_for_each(|row| self.field(4, "plan", &row.to_string()))?;
        }
        self.rest(rest.len(), "places")
    }

    /// Writes findings that share their advice, each with its sentence first.
    pub(super) fn findings(&mut self, group: &[Finding]) -> io::Result<()> {
        let first = &group[0];
        let severity = first.severity.name().to_uppercase();
        self.first_few(group, |out, finding| {
            out.line(0, format_args!("{severity} {}: {}", finding.kind, finding.message))?;
            out.places(&finding.places)?;
            let fields = [
                ("worse", &finding.worse),
                ("cuts off", &out.hosts(&finding.hosts.cut_off)),
                ("slows", &out.hosts(&finding.hosts.slowed)),
                ("try", &finding.command),
            ];
            let mut fields =
                fields.iter().filter_map(|(label, text)| Some((label, text.as_ref()?)));
            fields.try_for_each(|(label, text)| out.field(2, label, text))
        })?;
        self.hot_spots(group.iter().map(|finding| &finding.places[..]))?;
        self.paragraph(2, "next    ", first.advice)?;
        self.field(2, "explain", &format!("ibfabric explain {}", first.rule))?;
        self.line(0, "")
    }

    /// The [`host_list`] of these, or their number if that is too long.
    pub(super) fn hosts(&self, hosts: &[Arc<str>]) -> Option<String> {
        host_list(hosts).map(|list| match self.all || list.len() <= HOST_LIST_BYTES {
            true => list,
            false => format!("{} (--all lists them)", count(hosts.len(), "host")),
        })
    }

    /// If a list has more than a few items, names the nodes that many of the items share.
    pub(super) fn hot_spots<'p>(
        &mut self,
        items: impl ExactSizeIterator<Item = &'p [Place]>,
    ) -> io::Result<()> {
        let all = items.len();
        let mut counts = HashMap::<_, usize>::new();
        for place in items.filter_map(<[Place]>::first) {
            let mut nodes: Vec<_> = place.ends().map(|end| (&end.label, end.guid)).collect();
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

    fn abridge<'i, T>(&self, items: &'i [T], limit: usize) -> (&'i [T], &'i [T]) {
        if self.all { (items, &[]) } else { abridge(items, limit) }
    }

    fn rest(&mut self, count: usize, what: &str) -> io::Result<()> {
        match count {
            0 => Ok(()),
            _ => self.line(2, format_args!("... and {count} more {what} (--all lists them)")),
        }
    }
}
