//! What is wrong with a fabric, and where: pure functions over a [`Snapshot`].
//!
//! [`check`] gives one [`Finding`] for each cause, and [`diff`] tells what changed between two
//! snapshots. The module [`rule`] shows how to add a rule of your own.
//!
//! ```no_run
//! use ib_mad::health::{Checks, check};
//!
//! let snapshot = ib_mad::Client::open(None, None)?.snapshot(&Default::default())?;
//! let diagnosis = check(&snapshot, &Checks::default());
//! for finding in &diagnosis.findings {
//!     println!("{finding}");
//!     for place in &finding.places {
//!         println!("  {place}");
//!     }
//! }
//! # Ok::<(), ib_mad::Error>(())
//! ```

// A check has three stages. The `rules` make observations from the `evidence` and from what is
// `expected`. Then `filter` drops some observations, and `group` merges the rest into findings.
pub(super) mod evidence;
mod expected;
pub(super) mod filter;
mod finding;
pub(super) mod group;
#[cfg(feature = "serde")]
mod json;
pub(super) mod kind;
mod past;
mod place;
pub mod rule;
mod rules;
pub(super) mod words;

pub use self::evidence::{BerLimits, ManagerReport, WantedFirmware};
use self::evidence::{Evidence, gaps};
#[cfg(feature = "serde")]
pub use self::filter::KnownError;
pub use self::filter::{Known, Standing};
pub use self::finding::{Absent, Blame, Finding, Harm, Unchecked, Values};
pub use self::kind::{Kind, Severity, Source};
pub use self::past::Past;
pub use self::place::{Endpoint, Observed, Place, Side};
use self::rule::Observations;
pub use self::rule::{Check, Need, Rule};
pub use self::words::duration;
pub use super::changes::diff::{Change, ChangeKind, Difference, diff};
pub use super::changes::events::{Event, EventKind, Events};
pub use super::plan::{Identified, Note, Plan, PlannedCable, Row, Socket, Tie};
use super::routes::Routes;
use super::shape::Shape;
use crate::subnet::fabric::PortId;
use crate::subnet::names::{HostList, NameMap};
use crate::subnet::routing::Questions;
use crate::subnet::snapshot::Snapshot;
use crate::wire::pma::Thresholds;

/// The options of [`check`]: what to check, and what to compare the snapshot with. The default
/// needs nothing but the snapshot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checks<'a> {
    /// The highest value of each error counter that is not reported. Counters accumulate from the
    /// time that a device starts, so the default allows 10 of most link errors, and 100 packets
    /// dropped for other reasons. PortXmitWait has no default threshold.
    pub thresholds: Thresholds,
    /// Follow every route, and look for credit loops. The snapshot needs its tables.
    pub routes: bool,
    /// Compare the P_Key tables. The snapshot needs its partitions.
    pub partitions: bool,
    /// Judge the physical layer, which the snapshot must hold.
    pub phy: bool,
    /// Limits on bit error rates that replace the defaults.
    pub ber_limits: BerLimits,
    /// The firmware that devices should run. Those with any other PSID are compared with each
    /// other.
    pub firmware: WantedFirmware,
    /// The cables that there should be.
    pub plan: Option<&'a Plan>,
    /// An earlier snapshot, to see which counters rise and which cables were lost.
    pub since: Option<&'a Snapshot>,
    /// What a history knows. Counters are then judged by their rise, and its cables and managers
    /// take the place of those of [`since`](Self::since).
    pub past: Option<&'a Past>,
    /// The names to use in findings, and by which a plan may call nodes.
    pub names: Option<&'a NameMap>,
    /// Say what the hosts would lose if the links at these ports were gone.
    pub without: &'a [PortId],
    /// Rules to run beside the [built-in ones](Rule::ALL).
    pub extra_rules: &'a [&'static Rule],
    /// Faults of these kinds are only [counted](Diagnosis::ignored).
    pub ignore: &'a [Kind],
    /// Report only what may affect these hosts: faults in their
    /// [`Footprint`](crate::shape::Footprint), faults that cut them off or cost them a path, and
    /// faults of the whole subnet. A host that is not in the fabric is reported as unchecked.
    pub hosts: Option<&'a HostList>,
    /// Hosts that are allowed to be down or to reboot. The resulting findings are only
    /// [counted](Diagnosis::drained).
    pub drained: Option<&'a HostList>,
    /// Faults that are among these, and no worse, are [set apart](Diagnosis::known).
    pub known: Option<&'a Known>,
    /// Findings that are less urgent than this are only [counted](Diagnosis::below_severity).
    pub min_severity: Severity,
}

impl Default for Checks<'_> {
    fn default() -> Self {
        Self {
            thresholds: evidence::counters::default_thresholds(),
            routes: false,
            partitions: false,
            phy: false,
            ber_limits: BerLimits::default(),
            firmware: WantedFirmware::default(),
            plan: None,
            since: None,
            past: None,
            names: None,
            without: &[],
            extra_rules: &[],
            ignore: &[],
            hosts: None,
            drained: None,
            known: None,
            min_severity: Severity::Warning,
        }
    }
}

/// The result of a [`check`]. With the feature `serde` it serializes in the form that
/// `Known::from_json` and `ibfabric check --known` read.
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
    /// The [hosts](Checks::hosts) that the verdict is limited to.
    pub hosts: Option<HostList>,
    /// How many findings were left out for their [kind](Checks::ignore).
    pub ignored: usize,
    /// How many findings were left out because their hosts are [drained](Checks::drained).
    pub drained: usize,
    /// How many findings were left out for their [severity](Checks::min_severity).
    pub below_severity: usize,
    /// The port from which the subnet was seen. A host's other ports may be on other subnets.
    pub local_port: Option<Endpoint>,
    /// The subnet managers that answered: the master, and then the others by priority.
    pub managers: Vec<ManagerReport>,
    /// The devices that findings name but the snapshot lacks, and those behind them.
    pub absent: Vec<Absent>,
    /// The nodes with factory names that the [plan](Checks::plan) identifies by their cabling.
    /// The findings call them by the plan's names.
    pub identified: Identified,
    kinds: Vec<Kind>,
}

impl Diagnosis {
    /// Whether everything was checked, and nothing is wrong but what was filtered out.
    pub fn is_healthy(&self) -> bool {
        self.findings.is_empty() && self.unchecked.is_empty()
    }

    /// The kinds of fault that were checked for. The absence of any other kind proves nothing.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.kinds.iter().copied()
    }

    /// Gives each end of a finding or hint its [cage](Endpoint::cage), if the snapshot has that.
    /// Call it after [`read_cages`](crate::Client::read_cages) has added cages to the snapshot.
    pub fn name_cages(&mut self, snapshot: &Snapshot) {
        let findings = self.findings.iter_mut().chain(&mut self.hints);
        for place in findings.flat_map(|finding| &mut finding.places) {
            for end in std::iter::once(&mut place.end).chain(&mut place.peer) {
                end.cage = end.port_id().and_then(|port| evidence::phy::cage(snapshot, port));
            }
        }
    }
}

/// Judges a snapshot by each [`Rule`] that is asked for and has what it needs.
pub fn check(snapshot: &Snapshot, checks: &Checks<'_>) -> Diagnosis {
    let (evidence, mut out) = (Evidence::new(snapshot, checks), Observations::default());
    let rules: Vec<_> = Rule::ALL.iter().chain(checks.extra_rules).copied().collect();
    let made = possible_checks(&evidence, &rules, checks, &mut out);
    let is_made = |rule: &&Rule| rule.checks.iter().any(|check| made.contains(check));
    let rules: Vec<_> = rules.into_iter().filter(is_made).collect();
    evidence.observe(&rules, &mut out);
    if !made.is_empty() {
        gaps::name(
            &evidence,
            |need| made.iter().any(|check| check.needs.contains(&need)),
            &mut out,
        );
        out.skipped.extend(evidence.expected.skipped.iter().cloned());
    }

    let grouper = group::Grouper::new(&evidence, &rules, &out.list);
    let filtered = filter::apply(&evidence, checks, out);
    let mut findings = grouper.findings(filtered.kept);
    let up_to = |findings: &[Finding], least| findings.partition_point(|own| own.severity <= least);
    let hints = findings.split_off(up_to(&findings, Severity::Warning));
    let below_severity = findings.split_off(up_to(&findings, checks.min_severity)).len();
    let known = grouper.findings(filtered.known);
    let mut kinds: Vec<_> = rules.iter().map(|rule| rule.kind).collect();
    kinds.sort_unstable();
    kinds.dedup();
    Diagnosis {
        absent: group::absent(&evidence, findings.iter().chain(&known)),
        findings,
        hints,
        known,
        unchecked: filtered.unchecked,
        checked: made.iter().map(|check| check.name).collect(),
        hosts: checks.hosts.cloned(),
        ignored: grouper.findings(filtered.ignored).len(),
        drained: grouper.findings(filtered.drained).len(),
        below_severity,
        local_port: Some(evidence.end(snapshot.fabric.origin())),
        managers: ManagerReport::by_rank(&evidence),
        identified: evidence.identified.clone(),
        kinds,
    }
}

/// Returns the checks that were requested and can be made. Requested checks that cannot be made are
/// reported as unchecked.
fn possible_checks(
    evidence: &Evidence<'_>,
    rules: &[&Rule],
    checks: &Checks<'_>,
    out: &mut Observations,
) -> Vec<Check> {
    if !gaps::has_local_link(evidence, out) {
        return Vec::new();
    }
    let mut asked = Vec::new();
    for check in Check::ALL.iter().chain(rules.iter().flat_map(|rule| rule.checks)) {
        asked.extend(
            (check.is_asked_for(checks, evidence.snapshot) && !asked.contains(check))
                .then_some(*check),
        );
    }
    asked.retain(|check| {
        let lack = check.needs.iter().find_map(|&need| evidence.lack(need));
        lack.inspect(|&reason| out.skip(check.subject, reason)).is_none()
    });
    asked
}

/// What must be [read](crate::Client::read_routing), besides the forwarding tables, before the
/// routes of a snapshot can be checked. For a healthy fat tree nothing more is needed, unless the
/// snapshot includes the physical layer.
pub fn open_questions(snapshot: &Snapshot) -> Questions {
    let (fabric, mut questions) = (&snapshot.fabric, Questions::default());
    if let Some(tables) = &snapshot.tables {
        let routes = Routes::follow(&Shape::of(fabric), tables);
        routes.cycles.ask(fabric, &mut questions);
        if snapshot.phy.is_some() || !routes.uneven.is_empty() {
            questions.adaptive = fabric.switches().map(|switch| switch.id()).collect();
        }
    }
    questions
}

/// The parts of the fabric that could not be read when the snapshot was taken.
pub fn missing(snapshot: &Snapshot, names: Option<&NameMap>) -> Vec<Unchecked> {
    let checks = Checks { names, ..Checks::default() };
    let (mut evidence, mut out) = (Evidence::bare(snapshot, &checks), Observations::default());
    evidence.judges_phy = true;
    if !possible_checks(&evidence, &[], &checks, &mut out).is_empty() {
        gaps::silent_nodes(&evidence, &mut out);
        gaps::name(&evidence, |need| need.absence(snapshot).is_none(), &mut out);
    }
    out.skipped.into_iter().map(Unchecked::from).collect()
}

/// The nodes whose physical layer readings lack something that a check needs.
pub fn unread_phy(snapshot: &Snapshot, names: Option<&NameMap>) -> Vec<Unchecked> {
    let (checks, mut out) =
        (Checks { names, phy: true, ..Checks::default() }, Observations::default());
    evidence::phy::name_gaps(&Evidence::bare(snapshot, &checks), &mut out);
    out.skipped.into_iter().map(Unchecked::from).collect()
}
