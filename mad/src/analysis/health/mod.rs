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
mod habits;
mod inputs;
mod links;
mod lost;
mod managers;
mod place;
mod plan;
mod rising;
mod routes;
mod silent;
mod states;
mod subnets;
mod symptoms;
mod table;
mod words;

use std::collections::HashMap;

use ib_umad::Guid;

pub use self::diff::{Change, ChangeKind, Difference, diff};
use self::exam::Exam;
pub use self::finding::{Finding, Kind, Severity, Unchecked, Values};
use self::inputs::Inputs;
pub use self::inputs::Need;
pub use self::place::{Endpoint, Place};
pub use self::plan::{Cable, Note, Plan, Row, Socket};
#[cfg(feature = "import")]
pub(crate) use self::plan::{Label, Least, Unread};
pub use self::table::Check;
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
    /// An earlier snapshot, to see which counters rise and which cables were lost.
    pub since: Option<&'a Snapshot>,
    /// The names to use in findings, and by which a plan may call nodes.
    pub names: Option<&'a Names>,
    /// Findings of these kinds are only [counted](Diagnosis::ignored).
    pub ignore: &'a [Kind],
}

impl Default for Checks<'_> {
    fn default() -> Self {
        let mut thresholds = Thresholds::default();
        for &counter in Counter::ALL {
            thresholds.set(counter, counters::default_threshold(counter));
        }
        Self { thresholds, routes: false, plan: None, since: None, names: None, ignore: &[] }
    }
}

/// The result of a [`check`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What is wrong, worst first. Those of one rule and severity stand together.
    pub findings: Vec<Finding>,
    /// What is often normal, but may explain something. Each has [`Severity::Hint`].
    pub hints: Vec<Finding>,
    /// What could not be judged.
    pub unchecked: Vec<Unchecked>,
    /// The [names](Check::name) of the checks that were made.
    pub checked: Vec<&'static str>,
    /// How many findings were left out for their [kind](Checks::ignore).
    pub ignored: usize,
    /// The port from which the subnet was seen. A host's other ports may be on other subnets.
    pub local_port: Option<Endpoint>,
}

impl Diagnosis {
    /// Whether everything was checked, and nothing is wrong.
    pub fn is_healthy(&self) -> bool {
        self.findings.is_empty() && self.unchecked.is_empty()
    }

    /// The kinds that were looked for. Of any other, having no finding means nothing.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        let made = || Check::ALL.iter().filter(|check| self.checked.contains(&check.name));
        Kind::ALL.iter().copied().filter(move |kind| made().any(|check| check.kinds.contains(kind)))
    }
}

/// Judges a snapshot by each [`Check`] that is asked for and has what it needs.
pub fn check(snapshot: &Snapshot, checks: &Checks<'_>) -> Diagnosis {
    let mut exam = Exam::new(snapshot, checks.names);
    let checked = if gaps::has_local_link(&mut exam) { run(&mut exam, checks) } else { Vec::new() };
    let mut findings = std::mem::take(&mut exam.findings);
    findings.retain(|finding| !fold::is_unfounded(&exam, finding, checks.ignore));
    let findings = fold::into_causes(findings, checks.ignore);
    let (ignored, mut findings): (Vec<_>, Vec<_>) = fold::by_device(&exam, findings)
        .into_iter()
        .partition(|finding| checks.ignore.contains(&finding.kind));
    // Each check makes its worst findings first.
    let mut ranks = HashMap::new();
    for (rank, finding) in findings.iter().enumerate() {
        ranks.entry(finding.rule).or_insert(rank);
    }
    findings.sort_by_cached_key(|finding| (finding.severity, finding.kind, ranks[finding.rule]));
    let counts = |finding: &Finding| finding.severity != Severity::Hint;
    Diagnosis {
        hints: findings.split_off(findings.partition_point(counts)),
        findings,
        checked,
        ignored: ignored.into_iter().filter(counts).count(),
        local_port: Some(exam.end(snapshot.fabric.origin())),
        unchecked: exam.unchecked,
    }
}

/// What a snapshot lacks of the fabric that it was taken of.
pub fn missing(snapshot: &Snapshot, names: Option<&Names>) -> Vec<Unchecked> {
    let mut exam = Exam::new(snapshot, names);
    if gaps::has_local_link(&mut exam) {
        gaps::silent_nodes(&mut exam);
        gaps::topology(&mut exam);
        for check in Check::ALL.iter().filter(|check| check.is_asked_for(&Checks::default())) {
            if let Some(reason) = check.needs.iter().find_map(|need| need.absence(snapshot)) {
                exam.skip(check.subject, reason);
            }
        }
        for part in Need::PARTS.into_iter().filter(|part| part.absence(snapshot).is_none()) {
            part.name_gaps(&mut exam);
        }
    }
    exam.unchecked
}

/// Returns the names of the checks that were made.
fn run(exam: &mut Exam<'_>, checks: &Checks<'_>) -> Vec<&'static str> {
    let earlier = checks.since.map(|since| Plan::from(&since.fabric));
    let inputs = Inputs::new(exam, checks, earlier.as_ref());
    for comparison in inputs.earlier.iter().chain(&inputs.planned) {
        exam.learn_far_ends(comparison);
    }
    let mut made = Vec::new();
    for check in Check::ALL.iter().filter(|check| check.is_asked_for(checks)) {
        if let Some(reason) = check.needs.iter().find_map(|&need| inputs.lack(need, exam.snapshot))
        {
            exam.skip(check.subject, reason);
            continue;
        }
        let before = exam.findings.len();
        (check.run)(exam, &inputs);
        debug_assert!(exam.findings[before..].iter().all(|new| check.kinds.contains(&new.kind)));
        made.push(check);
    }
    if checks.ignore.contains(&Kind::SilentNode) {
        gaps::silent_nodes(exam);
    }
    gaps::topology(exam);
    for part in Need::PARTS {
        if made.iter().any(|check| check.needs.contains(&part)) {
            part.name_gaps(exam);
        }
    }
    if let Some(planned) = &inputs.planned {
        plan::account::skip_unread(exam, planned);
        plan::account::attach_rows(exam, planned);
    }
    made.iter().map(|check| check.name).collect()
}
