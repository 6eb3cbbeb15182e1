//! The file of `--plan`. Its content, not its name, says which of the three formats it has.

mod cells;
mod columns;
mod table;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ib_mad::fabric::text as saved;
use ib_mad::health::Plan;
use ib_mad::snapshot::{self, ReadError, Snapshot};

use crate::text;

/// How ZIP files, and so the workbooks of Excel and LibreOffice, begin.
const WORKBOOK: &[u8] = b"PK\x03\x04";

pub(super) fn read(path: &Path) -> Result<Plan> {
    let plan = File::open(path).map_err(Into::into).and_then(of_file);
    plan.with_context(|| format!("cannot read the plan {}", path.display()))
}

/// Reads it once from start to end, since it may be a pipe.
fn of_file(mut file: File) -> Result<Plan> {
    let (size, mut bytes) = (file.metadata()?.len(), Vec::new());
    file.by_ref().take(256).read_to_end(&mut bytes)?;
    let plan = if Snapshot::is_snapshot(&bytes) {
        ensure!(size <= snapshot::MAX_BYTES, ReadError::TooLarge);
        Plan::from(&Snapshot::read(bytes.chain(file))?.fabric)
    } else {
        ensure!(!bytes.starts_with(WORKBOOK), "it is a workbook; save its sheet as CSV");
        ensure!(size <= saved::MAX_BYTES, saved::Error::TooLarge);
        file.take(saved::MAX_BYTES).read_to_end(&mut bytes)?;
        of_text(&text::decode(&bytes))?
    };
    ensure!(!plan.cables().is_empty(), "it has no cables");
    Ok(plan)
}

fn of_text(text: &str) -> Result<Plan> {
    let topology = match saved::read(text) {
        Err(saved::Error::NotATopology) => return table::read(text),
        other => other?,
    };
    let has_records = topology.nodes.iter().any(|node| node.record.is_some());
    match topology.nodes.iter().find(|node| node.record.is_none()) {
        Some(node) if has_records => {
            bail!("it seems cut short: \"{}\" is mentioned, but has no record", node.name())
        }
        _ => Ok(Plan::from(&topology)),
    }
}
