//! What is wrong with a fabric, and where: pure functions over a [`Snapshot`].
//!
//! [`check`] gives one [`Finding`] for each cause, and [`diff`] tells what changed between two
//! snapshots.
//!
//! ```no_run
//! use ib_mad::health::{Checks, check};
//!
//! let snapshot = ib_mad::Client::open(None, None)?.snapshot(&Default::default())?;
//! let diagnosis = check(&snapshot, &Checks::default());
//! for finding in &diagnosis.findings {
//!     println!("{}: expected {}, found {}", finding.kind, finding.expected, finding.found);
//!     for place in &finding.places {
//!         println!("  {place}");
//!     }
//! }
//! # Ok::<(), ib_mad::Error>(())
//! ```

mod addresses;
mod cables;
mod counters;
mod diff;
mod exam;
mod finding;
mod fold;
mod gaps;
mod links;
mod managers;
mod place;
mod plan;
mod routes;
mod silent;
mod states;
mod words;

use std::collections::HashMap;

use ib_umad::Guid;

pub use self::diff::{Change, ChangeKind, Difference, diff};
use self::exam::Exam;
pub use self::finding::{Finding, Kind, Severity, Unchecked};
pub use self::place::{Endpoint, Place};
use self::plan::Comparison;
pub use self::plan::{Cable, Plan, Socket};
use crate::pma::{Counter, Thresholds};
use crate::snapshot::Snapshot;

/// A site's own names for nodes, by node GUID. They take the place of descriptions.
pub type Names = HashMap<Guid, String>;

/// What [`check`] holds a snapshot against. The default needs nothing but the snapshot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checks<'a> {
    /// The highest value of each error counter that is no finding. Counters run from a device's
    /// start, so the default allows 10 errors of the link itself, and 100 packets lost to other
    /// causes. PortXmitWait is suppressed.
    pub thresholds: Thresholds,
    /// Follow every route, and look for credit loops. The snapshot needs its tables.
    pub routes: bool,
    /// The cables that there should be.
    pub plan: Option<&'a Plan>,
    /// An earlier snapshot, to see which counters rise.
    pub since: Option<&'a Snapshot>,
    /// The names to use in findings, and by which a plan may call nodes.
    pub names: Option<&'a Names>,
}

impl Default for Checks<'_> {
    fn default() -> Self {
        let mut thresholds = Thresholds::default();
        for &counter in Counter::ALL {
            thresholds.set(counter, counters::default_threshold(counter));
        }
        Self { thresholds, routes: false, plan: None, since: None, names: None }
    }
}

/// The result of a [`check`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What is wrong, worst first. Those with one summary stand together.
    pub findings: Vec<Finding>,
    /// What is often normal, but may explain something. Each has [`Severity::Hint`].
    pub hints: Vec<Finding>,
    /// What could not be judged.
    pub unchecked: Vec<Unchecked>,
}

impl Diagnosis {
    /// Whether everything was checked, and nothing is wrong.
    pub fn is_healthy(&self) -> bool {
        self.findings.is_empty() && self.unchecked.is_empty()
    }
}

/// Judges a snapshot.
pub fn check(snapshot: &Snapshot, checks: &Checks<'_>) -> Diagnosis {
    let mut exam = Exam::new(snapshot, checks.names);
    if gaps::check_local_link(&mut exam) {
        run(&mut exam, checks);
    }
    let findings = std::mem::take(&mut exam.findings);
    let mut findings = fold::by_switch(&exam, findings);
    // Each check makes its worst findings first.
    let mut ranks = HashMap::new();
    for (rank, finding) in findings.iter().enumerate() {
        ranks.entry(finding.summary).or_insert(rank);
    }
    findings.sort_by_cached_key(|it| (it.severity, it.kind, ranks[it.summary]));
    let hints = findings.split_off(findings.partition_point(|it| it.severity != Severity::Hint));
    Diagnosis { findings, hints, unchecked: exam.unchecked }
}

/// What a snapshot lacks of the fabric that it was taken of.
pub fn missing(snapshot: &Snapshot, names: Option<&Names>) -> Vec<Unchecked> {
    let mut exam = Exam::new(snapshot, names);
    if gaps::check_local_link(&mut exam) {
        gaps::check_all(&mut exam);
    }
    exam.unchecked
}

fn run(exam: &mut Exam<'_>, checks: &Checks<'_>) {
    if let Some(earlier) = checks.since {
        let plan = Plan::from(&earlier.fabric);
        exam.learn_far_ends(&Comparison::new(&plan, exam));
    }
    let comparison = checks.plan.map(|plan| Comparison::new(plan, exam));
    if let Some(comparison) = &comparison {
        exam.learn_far_ends(comparison);
        cables::check(exam, comparison);
    }
    managers::check(exam);
    addresses::check(exam);
    silent::check(exam);
    states::check(exam);
    links::check(exam, comparison.as_ref());
    counters::check(exam, &checks.thresholds, checks.since);
    if checks.routes {
        routes::check(exam);
    }
    gaps::check(exam);
}
