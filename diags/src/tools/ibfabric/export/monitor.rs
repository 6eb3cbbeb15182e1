//! The loop of sweeping, checking and recording that `export` and `record` share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use ib_mad::health::{self, Diagnosis, Finding, Kind, Need, Rule, Standing};
use ib_mad::snapshot::Snapshot;

use super::labels::Labeller;
use super::source::Source;
use super::{findings, physical};
use crate::cli;
use crate::context::Context;
use crate::tools::ibfabric::standards::{self, Standards};
use crate::tools::ibfabric::store::{Open, Store};
use crate::tools::ibfabric::{text, times};
use crate::topology::Window;

/// Without `--history`, the history is kept in memory for the checks, which need only the last day.
const KEEP_IN_MEMORY: Duration = Duration::from_secs(86_400);
/// Bit errors come in bursts, so their finding is held for this many readings.
const READINGS_HELD: u32 = 3;

#[derive(clap::Args)]
#[group(id = "monitor")]
pub(crate) struct Args {
    /// Record the fabric's changes in this SQLite file, which is created if it does not exist
    #[arg(long, value_name = "FILE")]
    pub(crate) history: Option<PathBuf>,
    /// Delete history records that are older than this period, such as 30d
    #[arg(long, value_name = "PERIOD", default_value = "90d", requires = "history", value_parser = times::keep)]
    keep: Duration,
    /// Sweep the fabric for the history at this interval, in seconds
    #[arg(long, value_name = "SECONDS", default_value = "60", requires = "history", value_parser = cli::seconds(1..=86_400))]
    pub(crate) interval: Duration,
    /// Do not read or check the routes and the partitions
    #[arg(long)]
    quick: bool,
    /// Read the routes and the partitions again after this many seconds, even if the topology has
    /// not changed
    #[arg(long, value_name = "SECONDS", default_value = "900", value_parser = cli::seconds(0..=u32::MAX))]
    rediscover: Duration,
    #[command(flatten)]
    standards: standards::Files,
    #[command(flatten)]
    physical: physical::Args,
    #[command(flatten)]
    window: Window,
}

pub(crate) struct Monitor {
    args: Args,
    pub(super) source: Source,
    pub(super) standards: Standards,
    pub(super) labeller: Labeller,
    /// `None` for a single sweep without `--history`, which checks the counters' absolute values.
    store: Option<Store>,
    /// The findings about routes and partitions, which are kept until those are read again.
    route_findings: Held,
    bit_errors: HashMap<String, (SystemTime, Finding)>,
    /// The time of the last reading of the registers that was stored.
    phy_stored: Option<SystemTime>,
    pub(super) verdict: Verdict,
    /// Whether the last sweep that saw the fabric was stored.
    pub(super) was_stored: bool,
}

#[derive(Default)]
struct Held {
    findings: Vec<Finding>,
    known: usize,
    kinds: Vec<Kind>,
}

/// What is wrong as of the last sweep.
#[derive(Default)]
pub(super) struct Verdict {
    /// Each finding, with the id and labels that it got when it first appeared.
    pub(super) findings: Vec<(Finding, Open)>,
    /// The kinds that were looked for.
    pub(super) kinds: Vec<Kind>,
    pub(super) known: usize,
    pub(super) drained: usize,
    pub(super) unchecked: usize,
}

fn failure(path: Option<&Path>) -> String {
    path.map_or("cannot store the sweep in memory".into(), |path| {
        format!("cannot record to the history {}", path.display())
    })
}

impl Monitor {
    /// Reads the input files and opens the history. If `is_continuous` is set, more sweeps will follow,
    /// so a history is kept in memory even without `--history`.
    pub(crate) fn new(
        args: Args,
        cx: &mut Context,
        is_live: bool,
        is_continuous: bool,
    ) -> Result<Self> {
        args.window.apply(cx);
        args.physical.options.validate(is_live)?;
        let (standards, path) = (args.standards.read()?, args.history.as_deref());
        let store = (path.is_some() || is_continuous)
            .then(|| Store::open(path).with_context(|| failure(path)));
        let routes = (!args.quick).then_some(args.rediscover);
        Ok(Self {
            source: Source::live(cx, routes, args.physical.clone()),
            standards,
            labeller: Labeller::new(cx.names.clone()),
            store: store.transpose()?,
            route_findings: Held::default(),
            bit_errors: HashMap::new(),
            phy_stored: None,
            verdict: Verdict::default(),
            was_stored: true,
            args,
        })
    }

    pub(crate) fn store(&self) -> Option<&Store> {
        self.store.as_ref()
    }

    /// The interval between scheduled sweeps, if there is a history file.
    pub(crate) fn interval(&self) -> Option<Duration> {
        self.args.history.is_some().then_some(self.args.interval)
    }

    pub(crate) fn snapshot(&self) -> Option<&Snapshot> {
        self.source.snapshot()
    }

    /// Takes a saved snapshot in place of a sweep.
    pub(crate) fn take_saved(&mut self, cx: &Context, snapshot: Snapshot) -> Result<()> {
        self.source = Source::saved(snapshot, self.args.physical.clone(), &cx.names)?;
        Ok(())
    }

    pub(crate) fn sweep(&mut self, cx: &mut Context) -> Result<()> {
        self.source.sweep(cx, !self.route_findings.findings.is_empty())
    }

    /// Sweeps, judges and records. A failure is only noted, since the next round may succeed.
    pub(crate) fn run_round(&mut self, cx: &mut Context) {
        if let Err(error) = self.sweep(cx).context("the sweep failed").and_then(|()| self.judge(cx))
        {
            cx.note(format_args!("{error:#}"));
        }
    }

    /// Checks the last sweep and records it. The verdict is updated even if recording fails.
    pub(crate) fn judge(&mut self, cx: &mut Context) -> Result<()> {
        self.standards.refresh(cx);
        let Some(snapshot) = self.source.shared_snapshot() else { return Ok(()) };
        let last = self.store.as_ref().and_then(Store::last_time);
        if let Some(last) = last.filter(|&last| last > snapshot.time) {
            cx.note(format_args!(
                "the clock has stepped back: the sweep before this one was at {}",
                text::moment(last)
            ));
        }
        let phy = self.source.physical.last().map(|(read, _)| read);
        let phy = phy.filter(|read| Some(read.time) != self.phy_stored);
        let phy_time = phy.map(|read| read.time).or(self.phy_stored);
        let step = self.store.as_ref().map(|store| store.step(&snapshot, phy, &cx.names));

        let mut checks = self.standards.checks();
        checks.names = Some(&cx.names);
        checks.past = step.iter().flatten().map(|step| &step.past).next();
        checks.routes = !self.args.quick && snapshot.tables.is_some();
        checks.partitions = !self.args.quick && snapshot.partitions.is_some();
        let has_routes = checks.routes || checks.partitions;
        let diagnosis = health::check(&snapshot, &checks);
        let findings = self.gather(diagnosis, has_routes, snapshot.time);

        self.labeller.remember(&snapshot.fabric);
        let label =
            |finding: &Finding| findings::place_labels(finding, &snapshot.fabric, &self.labeller);
        let followed = Store::follow(self.store.as_ref(), &findings, label);
        self.verdict.findings = findings.into_iter().zip(followed.open.iter().cloned()).collect();
        let Some((store, step)) = self.store.as_mut().zip(step) else { return Ok(()) };
        let keep = if self.args.history.is_some() { self.args.keep } else { KEEP_IN_MEMORY };
        let stored = step.and_then(|step| store.commit(step, &snapshot, followed, keep));
        self.was_stored = stored.is_ok();
        stored.with_context(|| failure(self.args.history.as_deref()))?;
        self.phy_stored = phy_time;
        Ok(())
    }

    /// Combines this sweep's findings with those kept from the last reading of the routes and the
    /// registers, and fills in the verdict's counts.
    fn gather(
        &mut self,
        mut diagnosis: Diagnosis,
        has_routes: bool,
        now: SystemTime,
    ) -> Vec<Finding> {
        let mut kinds: Vec<_> = diagnosis.kinds().collect();
        if has_routes {
            self.route_findings = Held {
                findings: diagnosis.findings.extract_if(.., |own| needs_routes(own)).collect(),
                known: diagnosis.known.extract_if(.., |own| needs_routes(own)).count(),
                kinds: kinds.clone(),
            };
        }
        let physical = &self.source.physical;
        kinds.extend(self.route_findings.kinds.iter().chain(&physical.kinds));

        let (bursts, mut of_registers): (Vec<_>, Vec<_>) =
            physical.findings.iter().cloned().partition(|own| own.kind == Kind::BitErrors);
        if let Some((read, interval)) = physical.last() {
            let is_recent =
                |time| now.duration_since(time).is_ok_and(|age| age < interval * READINGS_HELD);
            self.bit_errors.retain(|_, (time, _)| is_recent(*time));
            self.bit_errors
                .extend(bursts.into_iter().map(|own| (own.id().into(), (read.time, own))));
        }
        of_registers.extend(self.bit_errors.values().map(|(_, finding)| finding.clone()));
        let checks = self.standards.checks();
        of_registers.retain(|own| !checks.ignore.contains(&own.kind));
        let is_known = |own: &mut Finding| {
            checks.known.is_some_and(|known| known.standing(own) == Standing::Same)
        };
        self.verdict = Verdict {
            findings: Vec::new(),
            kinds,
            known: diagnosis.known.len()
                + self.route_findings.known
                + of_registers.extract_if(.., is_known).count(),
            drained: diagnosis.drained,
            unchecked: diagnosis.unchecked.len(),
        };
        [diagnosis.findings, self.route_findings.findings.clone(), of_registers].concat()
    }
}

/// Whether only a sweep that reads the routes and the partitions can make this finding.
fn needs_routes(finding: &Finding) -> bool {
    let is_slow = |need: &Need| matches!(need, Need::Tables | Need::Partitions);
    let rule = Rule::ALL.iter().find(|rule| rule.name == finding.rule);
    rule.is_some_and(|rule| rule.checks.iter().all(|check| check.needs.iter().any(is_slow)))
}
