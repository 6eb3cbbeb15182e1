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
mod blame;
mod cables;
mod congestion;
mod counters;
mod diff;
mod events;
mod exam;
mod finding;
mod focus;
mod fold;
mod gaps;
mod habits;
mod harm;
mod inputs;
mod known;
mod layout;
mod links;
mod lost;
mod managers;
mod partitions;
mod physical;
mod place;
mod plan;
mod planes;
mod ports;
mod rising;
mod routes;
mod settings;
mod silent;
mod sm_list;
mod states;
mod subnets;
mod succession;
mod symptoms;
mod table;
mod words;

use std::collections::HashMap;

use ib_umad::Guid;

pub use self::blame::Blame;
pub use self::diff::{Change, ChangeKind, Difference, diff};
pub use self::events::{Event, EventKind, Events};
use self::exam::Exam;
pub use self::finding::{Finding, Kind, Severity, Unchecked, Values};
pub use self::harm::{Absent, Harm};
use self::inputs::Inputs;
pub use self::inputs::Need;
#[cfg(feature = "serde")]
pub use self::known::KnownError;
pub use self::known::{Known, Standing};
pub use self::physical::{BerLimits, unread_phy};
pub use self::place::{Endpoint, Place};
pub use self::plan::{Cable, Note, Plan, Row, Socket};
#[cfg(feature = "import")]
pub(crate) use self::plan::{Label, Least, Unread};
pub use self::sm_list::Manager;
pub use self::table::Check;
use crate::names::HostList;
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
    /// Compare the P_Key tables. The snapshot needs its partitions.
    pub partitions: bool,
    /// The cables that there should be.
    pub plan: Option<&'a Plan>,
    /// An earlier snapshot, to see which counters rise and which cables were lost.
    pub since: Option<&'a Snapshot>,
    /// The names to use in findings, and by which a plan may call nodes.
    pub names: Option<&'a Names>,
    /// Findings of these kinds are only [counted](Diagnosis::ignored).
    pub ignore: &'a [Kind],
    /// Keep to what concerns these hosts: their [`Footprint`](crate::shape::Footprint), what cuts
    /// them off or takes a path from them, and faults of the whole subnet. A host that is not there
    /// is unchecked.
    pub hosts: Option<&'a HostList>,
    /// Findings that are among these, and no worse, are [set apart](Diagnosis::known).
    pub known: Option<&'a Known>,
    /// Judge the physical layer, which the snapshot must hold.
    pub phy: bool,
    /// The bit error rates that are allowed, where not the usual ones.
    pub ber_limits: BerLimits,
}

impl Default for Checks<'_> {
    fn default() -> Self {
        let mut thresholds = Thresholds::default();
        for &counter in Counter::ALL {
            thresholds.set(counter, counters::default_threshold(counter));
        }
        Self {
            thresholds,
            routes: false,
            partitions: false,
            plan: None,
            since: None,
            names: None,
            ignore: &[],
            hosts: None,
            known: None,
            phy: false,
            ber_limits: BerLimits::default(),
        }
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
    /// What is wrong, but was [known](Checks::known) and has not got worse.
    pub known: Vec<Finding>,
    /// What could not be judged.
    pub unchecked: Vec<Unchecked>,
    /// The [names](Check::name) of the checks that were made.
    pub checked: Vec<&'static str>,
    /// How many findings were left out for their [kind](Checks::ignore).
    pub ignored: usize,
    /// The port from which the subnet was seen. A host's other ports may be on other subnets.
    pub local_port: Option<Endpoint>,
    /// The subnet managers that answered: the master, and then the others by priority.
    pub managers: Vec<Manager>,
    /// The devices that findings name but the snapshot lacks, and those behind them.
    pub absent: Vec<Absent>,
}

impl Diagnosis {
    /// Whether everything was checked, and nothing is wrong but what was known.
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
    let (ignored, mut findings): (Vec<_>, Vec<_>) = std::mem::take(&mut exam.findings)
        .into_iter()
        .partition(|finding| checks.ignore.contains(&finding.kind));
    if checks.phy {
        findings.iter_mut().for_each(|finding| physical::explain(&exam, finding));
    }
    // Each check makes its worst findings first.
    let mut ranks = HashMap::new();
    for (rank, finding) in findings.iter().enumerate() {
        ranks.entry(finding.rule).or_insert(rank);
    }
    findings.sort_by_cached_key(|finding| (finding.severity, finding.kind, ranks[finding.rule]));
    let counts = |finding: &Finding| finding.severity != Severity::Hint;
    let hints = findings.split_off(findings.partition_point(counts));
    let known = checks.known.map(|known| known.set_apart(&mut exam, &mut findings));
    Diagnosis {
        findings,
        hints,
        known: known.unwrap_or_default(),
        checked,
        ignored: ignored.into_iter().filter(counts).count(),
        local_port: Some(exam.end(snapshot.fabric.origin())),
        managers: Manager::by_rank(&exam),
        absent: exam.absent,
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

/// Leaves one finding for each cause in the exam, and returns the names of the checks made.
fn run(exam: &mut Exam<'_>, checks: &Checks<'_>) -> Vec<&'static str> {
    let earlier = checks.since.map(|since| Plan::from(&since.fabric));
    let inputs = Inputs::new(exam, checks, earlier.as_ref());
    for comparison in inputs.earlier.iter().chain(&inputs.planned) {
        exam.learn_far_ends(comparison);
    }
    if let Some(hosts) = checks.hosts {
        focus::set(exam, hosts);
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
    conclude(exam, &inputs);
    made.iter().map(|check| check.name).collect()
}

/// Joins the findings of one cause, names their hosts, and drops those that concern other hosts.
fn conclude(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let (mut findings, ignore) = (std::mem::take(&mut exam.findings), inputs.checks.ignore);
    findings.retain(|finding| !fold::is_unfounded(exam, finding, inputs.checks));
    let mut findings = fold::by_device(exam, fold::into_causes(findings, ignore));
    exam.absent = harm::assess(exam, inputs, &mut findings);
    blame::assign(&mut findings);
    if let Some(focus) = &exam.focus {
        findings.retain(|finding| focus.has_finding(exam.fabric, finding));
    }
    exam.findings = findings;
}
