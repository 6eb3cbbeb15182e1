//! What a fabric is checked against: a cable plan, thresholds, and the findings to leave out.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use ib_mad::health::{Checks, Kind, Known, Plan};
use ib_mad::import::{self, ColumnNames};
use ib_mad::names::HostList;
use ib_mad::pma::{Counter, Thresholds};
use ib_mad::snapshot::{self, Snapshot};

use crate::context::Context;
use crate::{cli, platform, text, thresholds};

const MAX_DRAINED_BYTES: u64 = 16 << 20;

#[derive(clap::Args, Clone)]
pub(super) struct Files {
    /// Compare the cables with a plan: a CSV, .xlsx or NDT table of device, port, device, port, a
    /// .topo design, a snapshot, or what ibnetdiscover, OpenSM or ibdiagnet has saved
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Name the plan's columns, by heading or number, as DEVICE,PORT,DEVICE,PORT, followed by any
    /// that hold the rate. A port in two columns is written ADAPTER+PORT
    #[arg(long, value_name = "COLUMNS", requires = "plan")]
    plan_columns: Option<ColumnNames>,
    /// Do not list the findings in this saved output of `ibfabric check --json`, unless they have
    /// become worse; they are only counted
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// Do not report the hosts in this file for being down or rebooting. The file holds host lists,
    /// as `sinfo -h -t drain,down -o %N` prints them
    #[arg(long, value_name = "FILE")]
    drained: Option<PathBuf>,
    /// Set the highest acceptable value of an error counter, such as SymbolErrorCounter=10, or
    /// allow any value with COUNTER=off; can be repeated
    #[arg(long, value_name = "COUNTER=NUMBER", value_parser = threshold)]
    threshold: Vec<(Counter, u64)>,
    /// Take thresholds from this file of COUNTER=NUMBER lines, as ibqueryerrors does
    #[arg(long, value_name = "FILE")]
    threshold_file: Option<PathBuf>,
    /// Leave out findings of these kinds, such as link-speed,cable-extra
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = cli::named(Kind::ALL, Kind::name))]
    ignore: Vec<Kind>,
}

pub(super) struct Standards {
    files: Files,
    thresholds: Thresholds,
    pub(super) plan: Reloadable<Plan>,
    pub(super) known: Reloadable<Known>,
    drained: Reloadable<HostList>,
}

/// An input file that is reloaded when it changes. It keeps the last content that was valid.
pub(super) struct Reloadable<T> {
    content: Option<T>,
    stamp: Stamp,
    is_broken: bool,
}

/// Which version of a file was seen, or `None` if the file was missing.
type Stamp = Option<[u64; 4]>;

impl<T> Reloadable<T> {
    fn read(path: Option<&Path>, read: impl Fn(&Path) -> Result<T>) -> Result<Self> {
        let stamp = path.and_then(stamp);
        Ok(Self { content: path.map(read).transpose()?, stamp, is_broken: false })
    }

    pub(super) fn get(&self) -> Option<&T> {
        self.content.as_ref()
    }

    fn refresh(
        &mut self,
        cx: &mut Context,
        path: Option<&Path>,
        read: impl Fn(&Path) -> Result<T>,
    ) {
        let Some(path) = path.filter(|path| stamp(path) != self.stamp) else { return };
        self.stamp = stamp(path);
        let content = read(path);
        self.is_broken = content.is_err();
        match content {
            Ok(content) => {
                cx.verbose(format_args!("read {} again", path.display()));
                self.content = Some(content);
            }
            Err(error) => cx.note(format_args!("{error:#}; its previous content stays in use")),
        }
    }
}

/// A pipe can be read only once, so its stamp never changes.
fn stamp(path: &Path) -> Stamp {
    let file = fs::metadata(path).ok()?;
    Some(if file.is_file() { platform::version_of(&file) } else { Default::default() })
}

impl Files {
    pub(super) fn read(&self) -> Result<Standards> {
        let mut thresholds = Checks::default().thresholds;
        if let Some(path) = &self.threshold_file {
            thresholds::read(path, &mut thresholds)?;
        }
        for &(counter, threshold) in &self.threshold {
            thresholds.set(counter, threshold);
        }
        Ok(Standards {
            files: self.clone(),
            thresholds,
            plan: Reloadable::read(self.plan.as_deref(), |path| {
                read_plan(path, self.plan_columns.as_ref())
            })?,
            known: Reloadable::read(self.known.as_deref(), read_known)?,
            drained: Reloadable::read(self.drained.as_deref(), read_drained)?,
        })
    }
}

impl Standards {
    /// The default checks, with this plan, these thresholds and these filters.
    pub(super) fn checks(&self) -> Checks<'_> {
        let mut checks = Checks::default();
        (checks.plan, checks.known) = (self.plan.get(), self.known.get());
        (checks.drained, checks.ignore) = (self.drained.get(), &self.files.ignore);
        checks.thresholds = self.thresholds;
        checks
    }

    /// Reads the plan, the known findings and the drained hosts again if their files have changed.
    pub(super) fn refresh(&mut self, cx: &mut Context) {
        let files = &self.files;
        self.plan.refresh(cx, files.plan.as_deref(), |path| {
            read_plan(path, files.plan_columns.as_ref())
        });
        self.known.refresh(cx, files.known.as_deref(), read_known);
        self.drained.refresh(cx, files.drained.as_deref(), read_drained);
    }

    /// How many of the plan, known-findings and drained-hosts files failed to reload.
    pub(super) fn broken_files(&self) -> usize {
        let files = [self.plan.is_broken, self.known.is_broken, self.drained.is_broken];
        files.into_iter().filter(|&is_broken| is_broken).count()
    }

    /// Warns if the known findings are from another fabric. A plan from another fabric needs no
    /// warning, since the check lists it as unchecked.
    pub(super) fn warn_if_foreign(&self, cx: &mut Context, snapshot: &Snapshot) {
        if self.known.get().is_some_and(|known| known.is_foreign(&snapshot.fabric)) {
            cx.problem(
                "the known findings are from another fabric, so they are not used".to_owned(),
            );
        }
    }
}

fn read_known(path: &Path) -> Result<Known> {
    let known = Known::from_json(&text::read(path, "known findings", snapshot::MAX_BYTES)?);
    known.with_context(|| format!("cannot read the known findings {}", path.display()))
}

/// Reads the `--drained` file. An empty file is normal, and means that no host is drained.
fn read_drained(path: &Path) -> Result<HostList> {
    let text = text::read(path, "drained hosts", MAX_DRAINED_BYTES)?;
    let lists = text::lines(&text).map(|(_, line)| text::without_comment(line));
    let hosts = lists.collect::<Vec<_>>().join("\n").parse();
    hosts.with_context(|| format!("cannot read the drained hosts {}", path.display()))
}

fn threshold(text: &str) -> Result<(Counter, u64)> {
    let (name, value) = text.split_once('=').context("give it as COUNTER=NUMBER")?;
    let counter = thresholds::error_counter(name.trim())?;
    match value.trim() {
        "off" => Ok((counter, u64::MAX)),
        number => Ok((counter, cli::number(number)?)),
    }
}

pub(super) fn read_plan(path: &Path, columns: Option<&ColumnNames>) -> Result<Plan> {
    let plan = File::open(path).map_err(Into::into).and_then(|file| import::plan(file, columns));
    plan.with_context(|| format!("cannot read the plan {}", path.display()))
}
