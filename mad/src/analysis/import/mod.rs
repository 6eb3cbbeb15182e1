//! Reads the files in which sites describe their fabrics, as plans and snapshots. This needs the
//! feature `import`. docs/reference/formats.md describes the formats.
//!
//! ```
//! let file = "Switch,Port,Host,Host port,Label\nleaf1,7,gpu01,mlx5_0,C-0193\n";
//! let plan = ib_mad::import::plan(file.as_bytes(), None)?;
//! assert_eq!(plan.cables()[0].ends[1].name, "gpu01 mlx5_0");
//! assert!(plan.unread().next().is_none());
//! # Ok::<(), ib_mad::import::Error>(())
//! ```

mod db_csv;
mod design;
mod fabric;
mod format;
mod gzip;
mod subnet_list;
mod table;
mod topology;
mod workbook;

use std::io::{self, Read};
use std::time::SystemTime;

use self::format::Content;
pub use self::format::Format;
pub use self::gzip::unpacked;
pub use self::table::ColumnNames;
use crate::analysis::plan::Plan;
use crate::subnet::fabric::{BuildError, cache, text};
use crate::subnet::snapshot::{ReadError, Snapshot};

/// The most rows that a plan may have. A full subnet of three tiers has about 150,000 cables.
const MAX_ROWS: usize = 1 << 18;

/// The most cells that are kept, whether as notes or from rows that are not understood.
const MAX_NOTES: usize = 1 << 21;

/// Why a file cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file was read as a snapshot, but is not a valid one.
    #[error(transparent)]
    Snapshot(#[from] ReadError),
    /// The file is a cache of `ibnetdiscover`, but not a valid one.
    #[error(transparent)]
    Cache(#[from] cache::Error),
    /// The file is not valid output of `ibnetdiscover`, or is a text file that is too large.
    #[error(transparent)]
    Topology(#[from] text::Error),
    /// Its nodes and cables do not make a fabric.
    #[error(transparent)]
    Fabric(#[from] BuildError),
    /// An error on one line makes the whole file unusable. The fields are the line number, from 1,
    /// and the reason.
    #[error("line {0}: {1}")]
    Line(usize, String),
    /// It does not hold what was asked for, for this reason.
    #[error("{0}")]
    Unfit(String),
}

impl Error {
    fn unfit(reason: impl Into<String>) -> Self {
        Self::Unfit(reason.into())
    }
}

/// Refuses a plan as soon as it has grown past the limits, which bound the memory of a check.
fn check_size(rows: usize, notes: usize) -> Result<(), Error> {
    match rows <= MAX_ROWS && notes <= MAX_NOTES {
        true => Ok(()),
        false => Err(Error::unfit(format!(
            "it is past the limit of {MAX_ROWS} rows or {MAX_NOTES} notes; give each subnet a plan of its own"
        ))),
    }
}

/// Reads the cables from a file in any [`Format`] that has cables. If `columns` is given, a table's
/// columns are not detected automatically.
///
/// Rows that are not understood are [kept](Plan::unread), and a check lists them as unchecked.
pub fn plan(file: impl Read, columns: Option<&ColumnNames>) -> Result<Plan, Error> {
    let plan = match (format::read(file, columns)?, columns) {
        (Some(Content::Plan(plan)), _) => plan,
        (Some(_), Some(_)) => {
            return Err(Error::unfit("columns were named, but the file is not a table"));
        }
        (Some(Content::Snapshot(snapshot) | Content::Undated(snapshot)), _) => {
            Plan::from(&*snapshot)
        }
        (Some(Content::Fabric(fabric)), _) => Plan::from(&*fabric),
        (Some(Content::Topology(saved, _)), _) => Plan::from(&saved),
        (None, _) => return Err(Error::unfit(table::NO_TABLE)),
    };
    if !plan.cables().is_empty() {
        return Ok(plan);
    }
    let first = plan.unread().next().map(|(line, reason)| Error::Line(line, reason.into()));
    Err(first.unwrap_or(Error::unfit("it has no cables")))
}

/// Reads a file in any [`Format`] that describes a whole fabric. `time` is used if the file has
/// none of its own. A check lists what the format lacks as unchecked.
pub fn snapshot(file: impl Read, time: SystemTime) -> Result<Snapshot, Error> {
    match format::read(file, None)? {
        Some(Content::Snapshot(snapshot)) => Ok(*snapshot),
        Some(Content::Undated(mut snapshot)) => {
            snapshot.time = time;
            snapshot.phy.iter_mut().for_each(|phy| phy.time = time);
            Ok(*snapshot)
        }
        Some(Content::Fabric(fabric)) => Ok(Snapshot::new(time, *fabric)),
        Some(Content::Topology(saved, origin)) => {
            Ok(Snapshot::new(time, fabric::build(&saved, origin)?))
        }
        Some(Content::Plan(_)) => Err(Error::unfit("it is a list of cables, which is only a plan")),
        None => Err(ReadError::NotASnapshot.into()),
    }
}

#[cfg(test)]
mod tests;
