//! From the options of a check to its snapshot and diagnosis.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use ib_mad::health::{self, Checks, Diagnosis, Kind, Known, Names, Plan, Unchecked};
use ib_mad::import::{self, ColumnNames};
use ib_mad::names::HostList;
use ib_mad::phy::Detail;
use ib_mad::pma::{Counter, Thresholds};
use ib_mad::snapshot::{self, Snapshot};

use super::phy::{self, Scope};
use crate::cli;
use crate::context::Context;
use crate::output::Problem;
use crate::topology::{Window, read_saved};
use crate::{text, thresholds};

/// What to check, and against what.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(super) struct Options {
    /// Check this snapshot, or saved ibnetdiscover output, instead of the live fabric
    #[arg(long, value_name = "SNAPSHOT")]
    from: Option<PathBuf>,
    /// Follow the route between every two end ports, and look for credit loops
    #[arg(long)]
    routes: bool,
    /// Read the P_Key tables, and compare those of each host's adapters and their switch ports
    #[arg(long)]
    partitions: bool,
    /// Compare the cables with a snapshot, saved ibnetdiscover output, opensm-subnet.lst, an NDT
    /// file, or a CSV file with the columns device, port, device, port
    #[arg(long, value_name = "FILE", aliases = ["pl", "pla"])]
    plan: Option<PathBuf>,
    /// The plan's columns by heading or number: DEVICE,PORT,DEVICE,PORT and any with a rate. A
    /// port may be ADAPTER+PORT
    #[arg(long, value_name = "COLUMNS", requires = "plan")]
    plan_columns: Option<ColumnNames>,
    /// Report the links that were lost, or whose errors have risen, since this snapshot
    #[arg(long, value_name = "SNAPSHOT")]
    since: Option<PathBuf>,
    /// Sweep twice, this far apart, and report the links whose errors rise
    #[arg(long, value_name = "SECONDS", conflicts_with_all = ["from", "since"], value_parser = cli::seconds(1..=86_400))]
    watch: Option<Duration>,
    /// Allow a counter this value, or any with "off"; can be repeated
    #[arg(long, value_name = "COUNTER=NUMBER", value_parser = threshold)]
    threshold: Vec<(Counter, u64)>,
    /// Take thresholds from this file of COUNTER=NUMBER lines, as ibqueryerrors does
    #[arg(long, value_name = "FILE")]
    threshold_file: Option<PathBuf>,
    /// Leave out findings of these kinds, such as link-speed,cable-extra
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kind)]
    ignore: Vec<Kind>,
    /// Keep to these hosts and the links between them, such as gpu[008-015],login1
    #[arg(long, value_name = "LIST", value_parser = host_list)]
    hosts: Option<HostList>,
    /// Only count the findings that this output of an earlier `check --json` has, unless they have
    /// got worse
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    #[command(flatten)]
    phy: phy::Options,
    #[command(flatten)]
    window: Window,
    /// Print help
    #[arg(short, long, alias = "h", action = clap::ArgAction::Help)]
    help: Option<bool>,
}

/// A fabric, and what is wrong with it.
pub(super) struct Examined {
    pub(super) snapshot: Snapshot,
    pub(super) diagnosis: Diagnosis,
    /// The snapshot that it was compared with.
    pub(super) since: Option<Snapshot>,
    /// How many cables were read from the plan.
    pub(super) planned: Option<usize>,
}

impl Examined {
    /// 1 with findings, else 2 if a part could not be checked, else 0.
    pub(super) fn status(&self) -> u8 {
        status(self.diagnosis.findings.len(), &self.diagnosis.unchecked)
    }
}

pub(super) fn status(found: usize, unchecked: &[Unchecked]) -> u8 {
    match (found, unchecked) {
        (1.., _) => 1,
        (0, [_, ..]) => 2,
        (0, []) => 0,
    }
}

impl Options {
    /// Reads the files, then the fabric, and judges it. Each part that could not be checked is
    /// named as a problem.
    pub(super) fn examine(&self, cx: &mut Context) -> Result<Examined> {
        let examined = self.judge(cx, None)?;
        name_problems(cx, "not checked", &examined.diagnosis.unchecked);
        Ok(examined)
    }

    /// The same, without naming those parts. With a `scope`, the live physical layer is read there
    /// alone, and in full.
    pub(super) fn judge(&self, cx: &mut Context, scope: Option<Scope<'_>>) -> Result<Examined> {
        self.window.apply(cx);
        self.phy.validate(self.from.is_none())?;
        let (names, mut checks) = (names(cx), Checks::default());
        self.set_thresholds(&mut checks.thresholds)?;
        let plan = self
            .plan
            .as_deref()
            .map(|path| read_plan(path, self.plan_columns.as_ref()))
            .transpose()?;
        let known = self.known.as_deref().map(read_known).transpose()?;
        let since = self.earlier(cx, scope)?;
        let mut snapshot = match &self.from {
            Some(path) => read_saved(path)?,
            None => self.take(cx, self.routes, scope)?,
        };
        if self.partitions && self.from.is_none() {
            add_partitions(cx, &mut snapshot)?;
        }
        (checks.plan, checks.since) = (plan.as_ref(), since.as_ref());
        (checks.routes, checks.names) = (self.routes, Some(&names));
        checks.partitions = self.partitions;
        checks.ignore = &self.ignore;
        (checks.hosts, checks.known) = (self.hosts.as_ref(), known.as_ref());
        if let Some(known) = &known {
            check_known(cx, known, &snapshot);
        }
        self.phy.apply(&mut checks, &snapshot);

        let mut diagnosis = health::check(&snapshot, &checks);
        match scope {
            _ if !checks.phy || self.from.is_some() => {}
            Some(_) => phy::keep_to_what_was_read(&snapshot, &mut diagnosis),
            None => phy::name_cages(cx, &mut snapshot, &mut diagnosis)?,
        }
        Ok(Examined { snapshot, diagnosis, since, planned: plan.as_ref().map(Plan::count) })
    }

    fn take(&self, cx: &mut Context, tables: bool, scope: Option<Scope<'_>>) -> Result<Snapshot> {
        let whole = self.phy.flag.detail(Detail::Brief).filter(|_| scope.is_none());
        let mut snapshot = take_with_phy(cx, tables, whole)?;
        if let Some(scope) = scope.filter(|_| self.phy.flag.phy) {
            let ports = scope(&snapshot.fabric, &cx.names);
            cx.client()?.read_phy(&mut snapshot, Some(&ports), Detail::Full)?;
        }
        Ok(snapshot)
    }

    /// Has the partitions of a live fabric read and judged, as `--partitions` does.
    pub(super) fn ask_for_partitions(&mut self) {
        self.partitions |= self.from.is_none();
    }

    fn set_thresholds(&self, limits: &mut Thresholds) -> Result<()> {
        if let Some(path) = &self.threshold_file {
            thresholds::read(path, limits)?;
        }
        for &(counter, threshold) in &self.threshold {
            limits.set(counter, threshold);
        }
        Ok(())
    }

    fn earlier(&self, cx: &mut Context, scope: Option<Scope<'_>>) -> Result<Option<Snapshot>> {
        let Some(time) = self.watch else {
            return self.since.as_deref().map(read_saved).transpose();
        };
        let snapshot = self.take(cx, false, scope)?;
        cx.note(format_args!("watching for {} s", time.as_secs()));
        cx.client()?.pause(time)?;
        Ok(Some(snapshot))
    }
}

/// Takes a snapshot of the live fabric.
pub(super) fn take(cx: &mut Context, tables: bool) -> Result<Snapshot> {
    take_with_phy(cx, tables, None)
}

pub(super) fn take_with_phy(
    cx: &mut Context,
    tables: bool,
    phy: Option<Detail>,
) -> Result<Snapshot> {
    let mut options = snapshot::Options::default();
    (options.tables, options.phy) = (tables, phy);
    options.scan.mlnx_ext_port_info = !cx.options.skip_mlnx;
    cx.sweep("sweeping", |client| client.snapshot(&options))
}

/// Adds the P_Key tables to a snapshot of the live fabric.
pub(super) fn add_partitions(cx: &mut Context, snapshot: &mut Snapshot) -> Result<()> {
    let fabric = &snapshot.fabric;
    snapshot.partitions = Some(cx.sweep("reading partitions", |client| client.partitions(fabric))?);
    Ok(())
}

pub(super) fn names(cx: &Context) -> Names {
    cx.names.clone().into()
}

/// One line for each part, with its first few places.
pub(super) fn name_problems(cx: &mut Context, verdict: &str, unchecked: &[Unchecked]) {
    const SHOWN: usize = 3;

    for part in unchecked {
        let ends = part.places.iter().take(SHOWN).map(|it| it.end.to_string());
        let places = match (ends.collect::<Vec<_>>().join(", "), part.places.len()) {
            (_, 0) => String::new(),
            (names, ..=SHOWN) => format!(" ({names})"),
            (names, all) => format!(" ({names} and {} more)", all - SHOWN),
        };
        let problem = Problem::new(format!("{verdict}: {}{places}: {}", part.what, part.reason));
        let first = part.places.first().and_then(|it| Some((it.end.guid?, it.end.port)));
        cx.problem(match first {
            Some((guid, port)) => problem.at(guid, port),
            None => problem,
        });
    }
}

pub(super) fn read_plan(path: &Path, columns: Option<&ColumnNames>) -> Result<Plan> {
    let plan = File::open(path).map_err(Into::into).and_then(|file| import::plan(file, columns));
    plan.with_context(|| format!("cannot read the plan {}", path.display()))
}

pub(super) fn check_known(cx: &mut Context, known: &Known, snapshot: &Snapshot) {
    if known.is_foreign(&snapshot.fabric) {
        cx.problem("the known findings are of another fabric, so none counts here".to_owned());
    }
}

pub(super) fn read_known(path: &Path) -> Result<Known> {
    let known = Known::from_json(&text::read(path, "known findings", snapshot::MAX_BYTES)?);
    known.with_context(|| format!("cannot read the known findings {}", path.display()))
}

/// A clap value parser. An empty list, as from an unset variable, must not pass for a sound job.
pub(super) fn host_list(text: &str) -> Result<HostList> {
    let hosts: HostList = text.parse()?;
    ensure!(!hosts.is_empty(), "the list has no host");
    Ok(hosts)
}

fn threshold(text: &str) -> Result<(Counter, u64)> {
    let (name, value) = text.split_once('=').context("give it as COUNTER=NUMBER")?;
    let counter = Counter::from_name(name.trim()).ok_or_else(|| {
        let errors = Counter::ALL.iter().filter(|it| !it.is_traffic());
        let labels: Vec<_> = errors.map(|it| it.label()).collect();
        anyhow!("the counters are {}", labels.join(", "))
    })?;
    ensure!(!counter.is_traffic(), "{counter} counts traffic, not errors");
    match value.trim() {
        "off" => Ok((counter, u64::MAX)),
        number => Ok((counter, cli::number(number)?)),
    }
}

fn kind(text: &str) -> Result<Kind> {
    let found = Kind::ALL.iter().find(|kind| kind.name() == text);
    found.copied().ok_or_else(|| {
        let names: Vec<_> = Kind::ALL.iter().map(|kind| kind.name()).collect();
        anyhow!("the kinds are {}", names.join(", "))
    })
}
