//! Counts, lists, times and verdicts, worded alike by every subcommand.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat, Utc};
use ib_mad::health::{Diagnosis, Finding};
use ib_mad::names::{HostList, is_name};
use ib_mad::snapshot::Snapshot;
pub(super) use ib_mad::text::{count, list};

/// Sorted findings, in the groups that share their rule, severity and advice.
pub(super) fn by_heading(findings: &[Finding]) -> impl Iterator<Item = &[Finding]> {
    findings.chunk_by(|a, b| (a.rule, a.severity, a.advice) == (b.rule, b.severity, b.advice))
}

/// The hosts that all findings together `cut off`, and the others that they leave `slowed`.
pub(super) fn harmed(findings: &[Finding]) -> [(&'static str, Vec<Arc<str>>); 2] {
    let cut_off: HashSet<_> = findings.iter().flat_map(|finding| &finding.hosts.cut_off).collect();
    let slowed: HashSet<_> = findings.iter().flat_map(|finding| &finding.hosts.slowed).collect();
    let slowed = slowed.difference(&cut_off).copied().cloned().collect();
    [("cut off", cut_off.into_iter().cloned().collect()), ("slowed", slowed)]
}

/// The verdict of a check that has no findings, such as `no new findings in what could be checked`.
pub(super) fn no_findings(diagnosis: &Diagnosis) -> String {
    let new = if diagnosis.known.is_empty() { "" } else { "new " };
    let limit = if diagnosis.unchecked.is_empty() { "" } else { " in what could be checked" };
    let least = if diagnosis.below_severity > 0 { "critical " } else { "" };
    format!("no {new}{least}findings{}{limit}", for_hosts(diagnosis))
}

/// Such as ` for gpu[008-015]`, if `--hosts` limited the verdict.
pub(super) fn for_hosts(diagnosis: &Diagnosis) -> String {
    diagnosis.hosts.as_ref().map(|hosts| format!(" for {hosts}")).unwrap_or_default()
}

/// How many findings each filter left out, such as `2 known` and `1 ignored`.
pub(super) fn left_out(diagnosis: &Diagnosis) -> impl Iterator<Item = String> {
    let counts = [
        (diagnosis.known.len(), "known"),
        (diagnosis.ignored, "ignored"),
        (diagnosis.drained, "on drained hosts"),
        (diagnosis.below_severity, "less severe"),
    ];
    counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, why)| format!("{count} {why}"))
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

/// The items to show, and the rest to count. A rest of one is shown, since counting it would take a
/// line too.
pub(super) fn abridge<T>(items: &[T], limit: usize) -> (&[T], &[T]) {
    items.split_at(if items.len() > limit + 1 { limit } else { items.len() })
}

/// A sort key by which `leaf2` is before `leaf10`.
pub(super) fn natural_order(name: &str) -> impl Ord + use<> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let digits = |run: &[u8]| if run[0].is_ascii_digit() { run.len() } else { 0 };
    Vec::from_iter(runs.map(|run| (digits(run), run.to_vec())))
}

/// A time, unless it is too far off to have a date.
fn utc(time: SystemTime) -> Option<DateTime<Utc>> {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    DateTime::from_timestamp(since.as_secs().try_into().ok()?, 0)
}

/// Such as `2026-01-05T03:00:00Z`.
pub(super) fn rfc3339(time: SystemTime) -> Option<String> {
    utc(time).map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true))
}

/// Such as `2026-01-05T03:00:00Z`, for a message.
pub(super) fn moment(time: SystemTime) -> String {
    rfc3339(time).unwrap_or_else(|| "an impossible time".into())
}

/// So many seconds, in the unit that findings would use.
pub(super) fn duration(seconds: u64) -> String {
    ib_mad::health::duration(std::time::Duration::from_secs(seconds))
}

/// Such as `, as of 2026-01-05 03:00:00 UTC`.
pub(super) fn as_of(snapshot: &Snapshot) -> String {
    utc(snapshot.time).map(|time| format!(", as of {time}")).unwrap_or_default()
}

/// The numbers of switches, other nodes and links.
fn counts(snapshot: &Snapshot) -> [usize; 3] {
    let fabric = &snapshot.fabric;
    let switches = fabric.switches().count();
    [switches, fabric.nodes().len() - switches, fabric.cables().count()]
}

/// The [`census`] in JSON.
pub(super) fn census_json(snapshot: &Snapshot) -> serde_json::Value {
    let ([switches, others, links], time) = (counts(snapshot), rfc3339(snapshot.time));
    serde_json::json!({ "time": time, "switches": switches, "other_nodes": others, "links": links })
}

/// Such as `3 switches, 6 other nodes and 11 links, as of 2026-01-05 03:00:00 UTC`.
pub(super) fn census(snapshot: &Snapshot) -> String {
    let [switches, others, links] = counts(snapshot);
    let (switches, others) = (count(switches, "switch"), count(others, "other node"));
    format!("{switches}, {others} and {}{}", count(links, "link"), as_of(snapshot))
}
