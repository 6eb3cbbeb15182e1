//! What counts as an error: the threshold file, and the counters that are suppressed.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow};
use clap::{Arg, ArgAction, ArgMatches, Command};
use ib_mad::Layout;
use ib_mad::pma::{Counter, PortCounters, Thresholds};

use crate::context::Context;
use crate::{cli, system, text};

const MAX_BYTES: u64 = 1 << 20;

/// What `-c` suppresses: the side effect of ordinary events, such as a host that reboots.
const COMMON_ERROR: Counter = Counter::PortRcvSwitchRelayErrors;

pub(crate) struct Limits {
    /// The file's entries, in order. If a counter appears twice, the last entry applies.
    pub(crate) given: Vec<(Counter, u64)>,
    pub(crate) suppressed: Vec<&'static str>,
    pub(crate) thresholds: Thresholds,
}

impl Limits {
    pub(crate) fn load(
        cx: &mut Context,
        path: Option<&Path>,
        suppressed: &Suppressed,
    ) -> Result<Self> {
        let mut thresholds = Thresholds::default();
        let given = match path {
            Some(path) => read(path, &mut thresholds)?,
            None => apply(default_entries(cx), &mut thresholds),
        };
        for counter in suppressed.0.iter().copied().filter_map(Counter::from_name) {
            thresholds.suppress(counter);
        }
        Ok(Self { given, suppressed: suppressed.0.clone(), thresholds })
    }
}

/// Changes the thresholds that a file names, and returns its entries.
pub(crate) fn read(path: &Path, thresholds: &mut Thresholds) -> Result<Vec<(Counter, u64)>> {
    let given = entries(path)?.into_iter().collect::<Result<_>>()?;
    Ok(apply(given, thresholds))
}

fn apply(given: Vec<(Counter, u64)>, thresholds: &mut Thresholds) -> Vec<(Counter, u64)> {
    for &(counter, threshold) in &given {
        thresholds.set(counter, threshold);
    }
    given
}

/// Reads the system's threshold file. A bad line is skipped with a warning, which can only cause
/// more errors to be reported, never fewer.
fn default_entries(cx: &mut Context) -> Vec<(Counter, u64)> {
    let Some(path) = cx.system.file(system::THRESHOLDS) else { return Vec::new() };
    let entries = entries(path).unwrap_or_else(|error| vec![Err(error)]);
    let mention = |error: &anyhow::Error| format!("ignored: {error:#}");
    let usable = |entry: Result<_>| entry.inspect_err(|error| cx.note(mention(error))).ok();
    entries.into_iter().filter_map(usable).collect()
}

fn entries(path: &Path) -> Result<Vec<Result<(Counter, u64)>>> {
    let text = text::read(path, "threshold file", MAX_BYTES)?;
    let parse = |(number, line)| {
        let place = || format!("threshold file {}, line {number}", path.display());
        entry(line).with_context(place).transpose()
    };
    Ok(text::lines(&text).filter_map(parse).collect())
}

/// `Name=value`, or the same as a spreadsheet saves it. `None` for an empty row.
fn entry(line: &str) -> Result<Option<(Counter, u64)>> {
    let content = text::without_comment(line);
    let words = content.split(|c: char| c.is_whitespace() || "=:,;\"".contains(c));
    match words.filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [name, value] => Ok(Some((error_counter(name)?, cli::number(value)?))),
        _ => Err(anyhow!(
            "{line:?} is not one counter and one whole number, such as LinkDownedCounter=10"
        )),
    }
}

pub(crate) fn error_counter(name: &str) -> Result<Counter> {
    let counter = Counter::from_name(name).filter(|counter| !counter.is_traffic());
    counter.ok_or_else(|| {
        let errors = Counter::ALL.iter().filter(|counter| !counter.is_traffic());
        let labels: Vec<_> = errors.map(|counter| counter.label()).collect();
        anyhow!("{name:?} is none of the error counters: {}", labels.join(", "))
    })
}

/// The labels that `-s` and `-c` name, in the order of the command line.
pub(crate) struct Suppressed(Vec<&'static str>);

/// As in the C tool, any field of PortCounters may be named, though only errors are suppressed.
fn labels(list: &str) -> Result<Vec<&'static str>> {
    let label = |name: &str| {
        let mut labels = PortCounters::FIELDS.iter().map(|field| field.label());
        let field = labels.find(|&label| label == name);
        field.map_or_else(|| error_counter(name).map(Counter::label), Ok)
    };
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    names.map(label).collect()
}

impl clap::Args for Suppressed {
    fn augment_args(command: Command) -> Command {
        let arg = |long: &'static str, short: char| {
            let arg = Arg::new(long).long(long).short(short);
            arg.action(ArgAction::Append).value_parser(labels)
        };
        command.args([
            arg("suppress", 's')
                .value_name("COUNTER,...")
                .help("Do not report these counters, separated by commas"),
            arg("suppress-common", 'c')
                .num_args(0)
                .default_missing_value(COMMON_ERROR.label())
                .help(format!("Do not report {COMMON_ERROR}")),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Suppressed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let placed = |id| {
            let lists = matches.get_many::<Vec<&'static str>>(id).into_iter().flatten();
            matches.indices_of(id).into_iter().flatten().zip(lists)
        };
        let mut lists: Vec<_> = placed("suppress").chain(placed("suppress-common")).collect();
        lists.sort_by_key(|&(place, _)| place);
        Ok(Self(lists.into_iter().flat_map(|(_, list)| list).copied().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|suppressed| *self = suppressed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_may_be_typed_in_many_ways() {
        for line in [
            "VL15Dropped=16",
            "vl15dropped = 0x10 # chatty SM",
            "vl15_dropped:\t16",
            "\"VL15Dropped\";\"16\";;",
        ] {
            assert_eq!(entry(line).unwrap(), Some((Counter::Vl15Dropped, 16)), "{line}");
        }
        assert_eq!(entry(",,").unwrap(), None);
    }

    #[test]
    fn a_doubtful_threshold_is_refused() {
        for value in ["", "1,000", "1 000", "1.5", "010", "-1", "10k", "18446744073709551616"] {
            assert!(entry(&format!("VL15Dropped={value}")).is_err(), "{value}");
        }
        assert!(entry("PortXmitData=1").is_err());
    }
}
