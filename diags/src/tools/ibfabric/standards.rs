//! What a fabric is held against: a cable plan, and the findings that are known.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use ib_mad::health::{Checks, Known, Plan};
use ib_mad::import::{self, ColumnNames};
use ib_mad::snapshot::{self, Snapshot};

use crate::context::Context;
use crate::text;

#[derive(clap::Args)]
pub(super) struct Files {
    /// Compare the cables with a snapshot, saved ibnetdiscover output, opensm-subnet.lst, an NDT
    /// file, or a CSV file with the columns device, port, device, port
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The plan's columns by heading or number: DEVICE,PORT,DEVICE,PORT and any with a rate. A
    /// port may be ADAPTER+PORT
    #[arg(long, value_name = "COLUMNS", requires = "plan")]
    plan_columns: Option<ColumnNames>,
    /// Only count the findings that this output of an earlier `check --json` has, unless they have
    /// got worse
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
}

pub(super) struct Standards {
    pub(super) plan: Option<Plan>,
    pub(super) known: Option<Known>,
}

impl Files {
    pub(super) fn read(&self) -> Result<Standards> {
        let plan = self.plan.as_deref().map(|path| read_plan(path, self.plan_columns.as_ref()));
        let known = self.known.as_deref().map(read_known);
        Ok(Standards { plan: plan.transpose()?, known: known.transpose()? })
    }
}

impl Standards {
    /// The usual checks, with these.
    pub(super) fn checks(&self) -> Checks<'_> {
        let mut checks = Checks::default();
        (checks.plan, checks.known) = (self.plan.as_ref(), self.known.as_ref());
        checks
    }

    /// A plan of another fabric needs no such warning, since the check lists it as unchecked.
    pub(super) fn warn_if_foreign(&self, cx: &mut Context, snapshot: &Snapshot) {
        if self.known.as_ref().is_some_and(|known| known.is_foreign(&snapshot.fabric)) {
            cx.problem("the known findings are of another fabric, so none counts here".to_owned());
        }
    }
}

fn read_plan(path: &Path, columns: Option<&ColumnNames>) -> Result<Plan> {
    let plan = File::open(path).map_err(Into::into).and_then(|file| import::plan(file, columns));
    plan.with_context(|| format!("cannot read the plan {}", path.display()))
}

fn read_known(path: &Path) -> Result<Known> {
    let known = Known::from_json(&text::read(path, "known findings", snapshot::MAX_BYTES)?);
    known.with_context(|| format!("cannot read the known findings {}", path.display()))
}
