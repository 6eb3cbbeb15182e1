//! `ibfabric check`: the findings, worst first.

use std::collections::BTreeSet;
use std::io;

use anyhow::Result;
use ib_mad::health::{Check, Diagnosis, Finding, Kind, Need, Rule, Severity};
use serde::Serialize;

use super::examine::{self, Examined};
use super::printer::Printer;
use super::{text, unchecked};
use crate::context::Context;

const EXAMPLES: &str = "\
Exit status: 1 with findings; else 2 if a part could not be checked; else 0.
With -v, hints are shown too, such as links that merely could be faster.

Examples:
  ibfabric check                          Links, managers, counters, routes and partitions
  ibfabric check --quick                  Without the routes and partitions
  ibfabric check --without spine2         What would the hosts lose without it?
  ibfabric check --plan cables.csv        Also the cabling, against a plan
  ibfabric check --phy                    Also bit errors, optics, firmware and fans
  ibfabric check --watch 60               Which links have new errors in a minute?
  ibfabric check --history fabric.db      Only the last day's errors, and lost links
  ibfabric check --hosts gpu[008-015]     Only what concerns the hosts of a job
  ibfabric check --known old.json         Only what is new or worse than in saved --json output
  ibfabric check --quiet --min-severity critical
                                          For cron: print nothing unless it is urgent
  ibfabric check --from fabric.snap -v    A saved fabric, with hints
  ibfabric check --threshold PortXmitDiscards=off --ignore link-speed";

/// Sweep the fabric once, and say what is wrong with it
#[derive(clap::Args)]
#[command(after_help = format!("{}\n{EXAMPLES}", list_checks()))]
pub(super) struct Args {
    #[command(flatten)]
    options: examine::Options,
    /// Print every finding and every link, not only the worst few of each kind
    #[arg(short, long)]
    all: bool,
    /// Print only findings and what could not be checked; a healthy fabric prints nothing
    #[arg(short, long)]
    quiet: bool,
}

pub(super) fn run(mut args: Args, cx: &mut Context) -> Result<u8> {
    args.options.is_quiet = args.quiet;
    let examined = args.options.examine(cx)?;
    let diagnosis = &examined.diagnosis;
    let with_hints = cx.options.verbose > 0 || args.options.min_severity == Severity::Hint;
    // Always show the result of `--without`, even when nothing would be lost.
    let mut hints = diagnosis.hints.clone();
    hints.retain(|hint| with_hints || hint.kind == Kind::WhatIf);
    if cx.options.json {
        print_json(cx, &examined, with_hints)?;
    } else if !(args.quiet && diagnosis.is_healthy() && hints.is_empty()) {
        let out = &mut Printer::new(&mut cx.out, args.all);
        for group in text::by_heading(&diagnosis.findings).chain(text::by_heading(&hints)) {
            out.findings(group)?;
        }
        // The summary comes last, because the last lines stay on the screen.
        if !args.quiet {
            let more = further(&examined, args.options.is_live());
            print_scope(out, &examined, cx.local_device.as_deref(), with_hints, &more)?;
        }
        print_verdict(out, diagnosis)?;
    }
    Ok(unchecked::status(diagnosis.findings.len(), &diagnosis.unchecked))
}

fn print_json(cx: &mut Context, examined: &Examined, with_hints: bool) -> Result<()> {
    #[derive(Serialize)]
    struct Body<'a> {
        fabric: serde_json::Value,
        local_device: Option<String>,
        plan_cables: Option<usize>,
        history_seconds: Option<u64>,
        #[serde(flatten)]
        diagnosis: &'a Diagnosis,
        hints: Option<&'a [Finding]>,
    }

    let body = Body {
        fabric: text::census_json(&examined.snapshot),
        local_device: cx.local_device.clone(),
        plan_cables: examined.planned,
        history_seconds: examined.memory.as_ref().map(|memory| memory.past.period().as_secs()),
        diagnosis: &examined.diagnosis,
        hints: with_hints.then_some(&examined.diagnosis.hints),
    };
    cx.print_json(&body)
}

/// Says what was examined, and what else could be.
fn print_scope(
    out: &mut Printer<'_>,
    examined: &Examined,
    device: Option<&str>,
    with_hints: bool,
    further: &[&str],
) -> io::Result<()> {
    let diagnosis = &examined.diagnosis;
    out.line(0, format_args!("Examined {}.", text::census(&examined.snapshot)))?;
    if let Some(port) = &diagnosis.local_port {
        let device = device.map(|device| format!(" of {device}")).unwrap_or_default();
        out.line(0, format_args!("That is the subnet of the local port{device}, {port:#}."))?;
    }
    for manager in &diagnosis.managers {
        out.line(0, format_args!("Subnet manager: {manager}."))?;
    }
    if let Some(memory) = &examined.memory {
        let period = text::duration(memory.past.period().as_secs());
        out.line(0, format_args!("Judged the counters by their rise in the last {period}."))?;
    }
    if let Some(cables) = examined.planned {
        out.line(0, format_args!("Read {} from the plan.", text::count(cables, "cable")))?;
    }
    if !with_hints && !diagnosis.hints.is_empty() {
        out.line(0, format_args!("-v adds {}.", text::count(diagnosis.hints.len(), "hint")))?;
    }
    if diagnosis.is_healthy() && !further.is_empty() {
        out.line(0, format_args!("To look further, add {}.", further.join(" or ")))?;
    }
    Ok(())
}

fn print_verdict(out: &mut Printer<'_>, diagnosis: &Diagnosis) -> io::Result<()> {
    for (harm, hosts) in text::harmed(&diagnosis.findings) {
        if let Some(list) = out.hosts(&hosts) {
            out.line(0, format_args!("Hosts {harm}: {list}"))?;
        }
    }
    out.unchecked("NOT CHECKED:", &diagnosis.unchecked)?;
    let verdict = match &diagnosis.findings[..] {
        [] => text::no_findings(diagnosis).replacen("no", "No", 1),
        findings => format!("Found {}{}", tally(findings), text::for_hosts(diagnosis)),
    };
    let parts = Vec::from_iter([verdict].into_iter().chain(text::left_out(diagnosis)));
    out.line(0, format_args!("{}.", parts.join("; ")))
}

/// Such as `1 critical (1 no-sm), 3 warnings (2 link-width, 1 errors)`.
fn tally(findings: &[Finding]) -> String {
    let of_severity = |group: &[Finding]| {
        let kinds = group.chunk_by(|a, b| a.kind == b.kind);
        let kinds: Vec<_> = kinds.map(|same| format!("{} {}", same.len(), same[0].kind)).collect();
        match group[0].severity {
            Severity::Warning => {
                format!("{} ({})", text::count(group.len(), "warning"), kinds.join(", "))
            }
            other => format!("{} {other} ({})", group.len(), kinds.join(", ")),
        }
    };
    let groups = findings.chunk_by(|a, b| a.severity == b.severity);
    groups.map(of_severity).collect::<Vec<_>>().join(", ")
}

/// The options that would enable more checks. A saved fabric cannot be watched, and its registers
/// cannot be read afterwards.
fn further(Examined { snapshot, diagnosis, .. }: &Examined, is_live: bool) -> Vec<&'static str> {
    let left = Check::ALL.iter().filter(|check| !diagnosis.checked.contains(&check.name));
    let usable = |option| match option {
        "--watch" if !is_live => Some("--since"),
        "--without" => None,
        "--phy" if !is_live || snapshot.phy.is_some() => None,
        _ => Some(option),
    };
    let mut options: Vec<_> = left.filter_map(option).filter_map(usable).collect();
    options.dedup();
    options
}

/// The option that enables this check, if the check needs one.
pub(super) fn option(check: &Check) -> Option<&'static str> {
    check.needs.iter().find_map(|need| match need {
        Need::Without => Some("--without"),
        Need::Phy => Some("--phy"),
        Need::Plan => Some("--plan"),
        Need::Earlier => Some("--watch"),
        _ => None,
    })
}

fn list_checks() -> String {
    let line = |check: &Check| {
        let rules = Rule::ALL.iter().filter(|rule| rule.checks.contains(check));
        let kinds = BTreeSet::from_iter(rules.map(|rule| rule.kind));
        let kinds: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
        let option = option(check).map(|option| format!(" (with {option})")).unwrap_or_default();
        format!("  {:<15}{}{option}\n", check.name, kinds.join(", "))
    };
    let lines: String = Check::ALL.iter().map(line).collect();
    format!("The checks, and the kinds of findings that --ignore takes:\n{lines}")
}
