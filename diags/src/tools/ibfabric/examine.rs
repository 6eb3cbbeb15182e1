//! Takes or loads the snapshot that the options ask for, and runs the checks on it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use ib_mad::fabric::PortId;
use ib_mad::health::{self, Diagnosis, Plan, Severity};
use ib_mad::names::{HostList, NameMap};
use ib_mad::phy::Detail;
use ib_mad::snapshot::Snapshot;

use super::store::{self, Memory};
use super::{phy, standards, sweep, times, unchecked, without};
use crate::cli;
use crate::context::Context;
use crate::topology::{Window, read_saved};

/// Chooses the ports whose physical layer is read, and names their host if they belong to one.
type Scope<'a> = &'a dyn Fn(&Snapshot, &NameMap) -> (Vec<PortId>, Option<HostList>);

/// What to check, and against what.
#[derive(clap::Args)]
pub(super) struct Options {
    /// Use this snapshot, ibdiagnet2.db_csv or saved ibnetdiscover output instead of the live
    /// fabric
    #[arg(long, value_name = "SNAPSHOT")]
    from: Option<PathBuf>,
    /// Do not read or check the routes and the partitions
    #[arg(long)]
    pub(super) quick: bool,
    /// Check the routes even with --quick; with --from, fail if the file has no routes
    #[arg(long)]
    routes: bool,
    /// Check the partitions even with --quick; with --from, fail if the file has no partitions
    #[arg(long)]
    partitions: bool,
    #[command(flatten)]
    what_if: without::Options,
    #[command(flatten)]
    standards: standards::Files,
    /// Report the links that were lost, or whose errors have risen, since this snapshot
    #[arg(long, value_name = "SNAPSHOT")]
    since: Option<PathBuf>,
    /// Sweep twice, this many seconds apart, and report the links whose errors rise
    #[arg(long, value_name = "SECONDS", conflicts_with_all = ["from", "since"], value_parser = cli::seconds(1..=86_400))]
    watch: Option<Duration>,
    /// Use this history file from `ibfabric record` to count only the last day's errors and to
    /// report links and devices that have disappeared
    #[arg(long, value_name = "FILE", conflicts_with = "since")]
    history: Option<PathBuf>,
    /// Use the fabric as the --history file recorded it at this time, given in UTC ('2026-01-05
    /// 03:00') or as an age (12h)
    #[arg(long, value_name = "TIME", requires = "history", conflicts_with_all = ["from", "watch"], value_parser = times::end)]
    at: Option<SystemTime>,
    /// Report only on these hosts and the links between them, such as `gpu[008-015],login1`
    #[arg(long, value_name = "LIST", value_parser = host_list)]
    hosts: Option<HostList>,
    /// Leave out the findings whose severity is lower than this
    #[arg(long, value_name = "SEVERITY", default_value = "warning", value_parser = cli::named(Severity::ALL, Severity::name))]
    pub(super) min_severity: Severity,
    #[command(flatten)]
    phy: phy::Options,
    #[command(flatten)]
    window: Window,
    /// Whether to suppress the note that announces the wait for `--watch`.
    #[arg(skip)]
    pub(super) is_quiet: bool,
}

/// A fabric, and what is wrong with it.
pub(super) struct Examined {
    pub(super) snapshot: Snapshot,
    pub(super) diagnosis: Diagnosis,
    /// The diagnosis limited to one host, if the command asked about a single host.
    pub(super) of_host: Option<Diagnosis>,
    /// The earlier snapshot from `--since` or `--watch`.
    pub(super) since: Option<Snapshot>,
    /// What was read from the `--history` file.
    pub(super) memory: Option<Memory>,
    /// How many cables were read from the plan.
    pub(super) planned: Option<usize>,
}

impl Options {
    pub(super) fn is_live(&self) -> bool {
        self.from.is_none() && self.at.is_none()
    }

    /// Reads the input files, then the fabric, and runs the checks. Each part that could not be
    /// checked is reported as a problem.
    pub(super) fn examine(&self, cx: &mut Context) -> Result<Examined> {
        let examined = self.judge(cx, None, None)?;
        unchecked::report(cx, "not checked", &examined.diagnosis.unchecked);
        Ok(examined)
    }

    /// Like [`Self::examine`], but for a few ports, and without reporting the unchecked parts.
    /// `--phy` reads only these ports, in full detail.
    pub(super) fn examine_ports(&self, cx: &mut Context, scope: Scope<'_>) -> Result<Examined> {
        self.judge(cx, Some(scope), None)
    }

    /// Whether the options ask only about the live fabric now, with no comparison to the past.
    pub(super) fn is_about_now(&self) -> bool {
        self.is_live() && self.since.is_none() && self.watch.is_none() && self.history.is_none()
    }

    /// Like [`Self::examine_ports`], for a partial snapshot of the live fabric that the caller
    /// took.
    pub(super) fn examine_part(&self, cx: &mut Context, part: Snapshot) -> Result<Examined> {
        self.judge(cx, Some(&|_, _| (Vec::new(), None)), Some(part))
    }

    /// How much of the physical layer to read for a few chosen ports. It is `None` without `--phy`.
    pub(super) fn port_phy_detail(&self) -> Option<Detail> {
        self.phy.flag.detail(Detail::Full)
    }

    fn judge(
        &self,
        cx: &mut Context,
        scope: Option<Scope<'_>>,
        taken: Option<Snapshot>,
    ) -> Result<Examined> {
        self.window.apply(cx);
        self.phy.validate(self.is_live())?;
        let (standards, names) = (self.standards.read()?, cx.names.clone());
        let mut checks = standards.checks();
        self.history.as_deref().map(store::validate).transpose()?;
        let since = self.earlier(cx, scope)?;
        let is_whole = taken.is_none();
        let restored =
            self.history.as_ref().zip(self.at).map(|(path, at)| store::restore(path, at));
        let (restored, mut memory) = restored.transpose()?.unzip();
        let mut snapshot = match (taken.or(restored), &self.from) {
            (Some(part), _) => part,
            (None, Some(path)) => read_saved(path)?,
            (None, None) => self.take(cx, self.routes || !self.quick, scope)?,
        };
        if is_whole && self.is_live() && (self.partitions || !self.quick) {
            sweep::add_partitions(cx, &mut snapshot)?;
        }
        let without = self.what_if.ports(&snapshot.fabric, &names)?;
        standards.warn_if_foreign(cx, &snapshot);

        // Skip the history if the sweep found no links, or it would be refused as another fabric's.
        let has_links = snapshot.fabric.cables().next().is_some();
        if let Some(path) = self.history.as_ref().filter(|_| memory.is_none() && has_links) {
            memory = Some(store::recall(path, &snapshot, &names)?);
        }

        checks.since = since.as_ref();
        checks.past = memory.as_ref().map(|memory| &memory.past);
        checks.routes = is_whole && (self.routes || (!self.quick && snapshot.tables.is_some()));
        checks.partitions = self.partitions || (!self.quick && snapshot.partitions.is_some());
        checks.without = &without;
        checks.names = Some(&names);
        checks.hosts = self.hosts.as_ref();
        checks.min_severity = self.min_severity;
        self.phy.apply(&mut checks, &snapshot);
        let mut diagnosis = health::check(&snapshot, &checks);
        let host = scope.and_then(|scope| scope(&snapshot, &names).1);
        checks.hosts = host.as_ref();
        let of_host = host.is_some().then(|| health::check(&snapshot, &checks));
        if checks.phy && self.is_live() {
            match scope {
                Some(_) => phy::limit_to_read_ports(&snapshot, &mut diagnosis),
                None => phy::name_cages(cx, &mut snapshot, &mut diagnosis)?,
            }
        }
        let planned = standards.plan.get().map(Plan::count);
        Ok(Examined { snapshot, diagnosis, of_host, since, memory, planned })
    }

    fn take(&self, cx: &mut Context, tables: bool, scope: Option<Scope<'_>>) -> Result<Snapshot> {
        let Some(scope) = scope.filter(|_| self.phy.flag.phy) else {
            return sweep::take(cx, tables, self.phy.flag.detail(Detail::Brief));
        };
        let mut snapshot = sweep::take(cx, tables, None)?;
        let (ports, _) = scope(&snapshot, &cx.names);
        cx.client()?.read_phy(&mut snapshot, Some(&ports), Detail::Full)?;
        Ok(snapshot)
    }

    fn earlier(&self, cx: &mut Context, scope: Option<Scope<'_>>) -> Result<Option<Snapshot>> {
        let Some(time) = self.watch else {
            return self.since.as_deref().map(read_saved).transpose();
        };
        let snapshot = self.take(cx, false, scope)?;
        if !self.is_quiet {
            cx.note(format_args!("watching for {} s", time.as_secs()));
        }
        cx.client()?.pause(time)?;
        Ok(Some(snapshot))
    }
}

/// A clap value parser. It refuses an empty list, as from an unset shell variable, because checking
/// no hosts would report success.
pub(super) fn host_list(text: &str) -> Result<HostList> {
    let hosts: HostList = text.parse()?;
    ensure!(!hosts.is_empty(), "the list has no host");
    Ok(hosts)
}
