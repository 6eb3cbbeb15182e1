//! The Markdown table.

use ib_tests::Wire;

/// One request in the model of `wire.c`: sending, flight both ways, and the agent's work.
const REQUEST_MS: f64 = 0.172;
const WINDOW: u64 = 16;

pub(crate) struct Row {
    work: String,
    unit: Unit,
    ours: f64,
    goal: Goal,
    wire: Option<Wire>,
    faults: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    WireTime,
    CpuTime,
    Elapsed,
    Memory,
    Bytes,
}

pub(crate) enum Goal {
    /// This many times less than Debian's figure, which follows.
    Times(f64, f64),
    AtMost(f64),
}

pub(crate) fn print_heading() {
    println!(
        "| Work | Measure | Debian's | Ours | Ratio | Goal | Requests (SMPs) | Floor | Verdict |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|---|");
}

impl Row {
    pub(crate) fn new(work: String, unit: Unit, ours: f64, goal: Goal) -> Self {
        Self { work, unit, ours, goal, wire: None, faults: Vec::new() }
    }

    /// A row of wire time, which must have been reached within the limits on SMPs.
    pub(crate) fn wire(work: String, wire: &Wire, goal: Goal) -> Self {
        let is_proper = wire.mads > 0 && wire.peak_smps <= WINDOW && wire.overruns + wire.sets == 0;
        let row = Self { wire: Some(*wire), ..Self::new(work, Unit::WireTime, wire.ms, goal) };
        row.fault((!is_proper).then(|| format!("improper traffic: {wire:?}")))
    }

    pub(crate) fn fault(mut self, fault: Option<String>) -> Self {
        self.faults.extend(fault);
        self
    }

    /// Prints the row, and its faults on stderr. Returns whether it has none.
    pub(crate) fn print(&self) -> bool {
        let Self { work, unit, ours, .. } = self;
        let (theirs, ratio, goal, is_met) = match self.goal {
            Goal::Times(times, theirs) => {
                let ratio = theirs / ours;
                (unit.show(theirs), format!("{ratio:.1}x"), format!("{times}x"), ratio >= times)
            }
            Goal::AtMost(limit) => (String::new(), String::new(), unit.show(limit), *ours <= limit),
        };
        let traffic = self.wire.map(|wire| {
            let floor = wire.smps as f64 * REQUEST_MS / WINDOW as f64;
            (format!("{} ({})", wire.mads, wire.smps), unit.show(floor))
        });
        let (requests, floor) = traffic.unwrap_or_default();
        let verdict = match (self.faults.is_empty(), is_met) {
            (false, _) => "**wrong result**",
            (true, false) => "**missed**",
            (true, true) => "met",
        };
        let (name, ours) = (unit.name(), unit.show(*ours));
        let cells = [work, name, &theirs, &ours, &ratio, &goal, &requests, &floor, verdict];
        println!("| {} |", cells.join(" | "));
        self.faults.iter().for_each(|fault| eprintln!("{fault}"));
        self.faults.is_empty()
    }
}

impl Unit {
    fn name(self) -> &'static str {
        match self {
            Self::WireTime => "wire time",
            Self::CpuTime => "CPU time",
            Self::Elapsed => "elapsed time",
            Self::Memory => "peak memory",
            Self::Bytes => "size on disk",
        }
    }

    /// Shows milliseconds, megabytes or bytes.
    fn show(self, figure: f64) -> String {
        match self {
            Self::Memory => format!("{figure:.0} MB"),
            Self::Bytes if figure >= 1e6 => format!("{:.0} MB", figure / 1e6),
            Self::Bytes => format!("{figure:.0} B"),
            _ if figure >= 1000.0 => format!("{:.2} s", figure / 1000.0),
            _ => format!("{figure:.0} ms"),
        }
    }
}
