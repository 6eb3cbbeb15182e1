//! `ibfabric cables`: ranks the cables, worst first, and gives the reasons.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use anyhow::{Result, ensure};
use ib_mad::fabric::{Port, PortId};
use ib_mad::health::{Blame, Finding, Kind, Severity};
use ib_mad::pma::Counter;
use ib_mad::shape::{Shape, Wiring};
use ib_mad::vendor::register::Ber;
use serde_json::{Map, Value, json};

use super::examine::{self, Examined};
use super::store::Phy;
use super::table::{self, Row};
use super::{text, unchecked};
use crate::context::Context;
use crate::topology::require_links;

const EXAMPLES: &str = "\
With --history it counts the errors of the last day, and with --since or --watch those of that
time. Otherwise it counts all since the counters were reset. A cable with no link is not listed:
`ibfabric check` reports it. The exit status is 2 if a part could not be read, and otherwise 0.

Examples:
  ibfabric cables --history fabric.db   Which cables should be replaced first?
  ibfabric cables --phy                 With bit errors and light
  ibfabric cables --csv >cables.csv     Every cable, for a spreadsheet";

/// Rank the cables, worst first, by errors, link flaps, bit errors and received light
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(flatten)]
    options: examine::Options,
    /// Print every cable as comma-separated values
    #[arg(long)]
    csv: bool,
    /// List every cable, not only the 20 worst that show signs of wear
    #[arg(short, long)]
    all: bool,
}

/// How many cables are printed without `--all`.
const SHOWN: usize = 20;
/// Light counts against a cable when it is less than this many dB above the module's own limit.
const LIGHT_MARGIN_DB: f64 = 2.0;

const ERRORS: [Counter; 4] = [
    Counter::SymbolErrorCounter,
    Counter::PortRcvErrors,
    Counter::LocalLinkIntegrityErrors,
    Counter::ExcessiveBufferOverrunErrors,
];

#[rustfmt::skip]
const COLUMNS: &[&str] = &[
    "device", "port", "peer_device", "peer_port", "score", "why", "errors", "times_down", "retrainings",
    "symbol_ber", "effective_ber", "raw_ber", "rx_dbm", "serial", "guid", "peer_guid",
];

/// A cable, with the points that count against it and the reason for each.
struct Ranked<'a> {
    ends: [Port<'a>; 2],
    reasons: Vec<(f64, String)>,
    /// The errors, the times down and the retrainings.
    counts: [Option<u64>; 3],
    /// The physical-layer readings. Each value is that of the worse end.
    phy: Phy,
}

struct Ranker<'a> {
    examined: &'a Examined,
    /// The findings that blame the cable of each port.
    findings: HashMap<PortId, Vec<&'a Finding>>,
    /// The ports whose links went down only because their hosts rebooted.
    rebooted: HashSet<PortId>,
}

pub(super) fn run(mut args: Args, cx: &mut Context) -> Result<u8> {
    ensure!(!(args.csv && cx.options.json), "give either --csv or --json");
    args.options.quick = true;
    let examined = args.options.examine(cx)?;
    let fabric = &examined.snapshot.fabric;
    require_links(fabric)?;
    let (shape, ranker) = (Shape::with_names(fabric, &cx.names), Ranker::new(&examined));
    let footprint = examined.diagnosis.hosts.as_ref().map(|hosts| {
        ib_mad::shape::Footprint::of(&shape, examined.snapshot.tables.as_ref(), hosts, &cx.names)
    });
    let cables = fabric.cables().filter(|&(a, _)| shape.wiring(a) != Wiring::BuiltIn);
    let cables = cables.filter(|(a, _)| footprint.as_ref().is_none_or(|job| job.has_port(a.id())));
    let mut ranked: Vec<_> = cables
        .map(|(a, b)| ranker.rank(if a.node().is_switch() { [a, b] } else { [b, a] }))
        .collect();
    ranked.sort_by(|a, b| b.score().total_cmp(&a.score()));

    let period = ranker.period();
    let rows = || Vec::from_iter(ranked.iter().map(|cable| cable.row(&shape)));
    if cx.options.json {
        let object = |row: Row| Map::from_iter(COLUMNS.iter().map(|&name| name.into()).zip(row));
        let cables = Vec::from_iter(rows().into_iter().map(object));
        cx.print_json(&json!({ "fabric": text::census_json(&examined.snapshot), "seconds": period, "cables": cables }))?;
    } else if args.csv {
        cx.out.write_all(table::csv(COLUMNS, &rows())?.as_bytes())?;
    } else {
        print(&mut cx.out, &ranked, &shape, args.all)?;
        let period = period.map_or("since the counters were reset".into(), |seconds| {
            format!("for the last {}", text::duration(seconds))
        });
        writeln!(cx.out, "Errors are counted {period}{}.", text::as_of(&examined.snapshot))?;
    }
    Ok(unchecked::status(0, &examined.diagnosis.unchecked))
}

fn print(out: &mut impl Write, ranked: &[Ranked<'_>], shape: &Shape<'_>, all: bool) -> Result<()> {
    let suspects = ranked.partition_point(|cable| !cable.reasons.is_empty());
    let shown = if all { ranked.len() } else { suspects.min(SHOWN) };
    let line = |cable: &Ranked<'_>| {
        let cells: Vec<_> = cable.row(shape).iter().take(6).map(table::cell).collect();
        vec![
            cells[4].clone(),
            format!("{} port {} <-> {} port {}", cells[0], cells[1], cells[2], cells[3]),
            cells[5].clone(),
        ]
    };
    let headings = (shown > 0).then(|| ["SCORE", "CABLE", "WHY"].map(String::from).to_vec());
    for line in
        table::align(&Vec::from_iter(headings.into_iter().chain(ranked[..shown].iter().map(line))))
    {
        writeln!(out, "{line}")?;
    }
    let more = if suspects > shown { "; --all lists them" } else { "" };
    let verb = if suspects == 1 { "shows" } else { "show" };
    Ok(writeln!(
        out,
        "{suspects} of {} {verb} signs of wear{more}.",
        text::count(ranked.len(), "cable")
    )?)
}

impl<'a> Ranker<'a> {
    fn new(examined: &'a Examined) -> Self {
        let (diagnosis, mut findings, mut rebooted) =
            (&examined.diagnosis, HashMap::<_, Vec<_>>::new(), HashSet::new());
        for finding in diagnosis.findings.iter().chain(&diagnosis.known).chain(&diagnosis.hints) {
            let ports = |places: &'a [ib_mad::health::Place]| {
                places.iter().flat_map(|place| place.ends()).filter_map(|end| end.port_id())
            };
            // Errors and flaps are scored from the counters instead, and miscabling is not wear.
            let is_wear = matches!(
                finding.kind,
                Kind::LinkWidth
                    | Kind::LinkSpeed
                    | Kind::BitErrors
                    | Kind::Optics
                    | Kind::CounterSaturated
            );
            if matches!(finding.rule, "host-restarted" | "host-rebooted") {
                rebooted.extend(ports(&finding.places));
            } else if is_wear
                && finding.blame == Blame::Cables
                && finding.severity != Severity::Hint
            {
                ports(finding.faulty_places())
                    .for_each(|port| findings.entry(port).or_default().push(finding));
            }
        }
        Self { examined, findings, rebooted }
    }

    /// The period over which errors are counted, in seconds, or `None` if they are counted since
    /// the counters were reset.
    fn period(&self) -> Option<u64> {
        let Examined { snapshot, memory, since, .. } = self.examined;
        let since = || snapshot.time.duration_since(since.as_ref()?.time).ok();
        Some(memory.as_ref().map(|memory| memory.past.period()).or_else(since)?.as_secs())
    }

    fn count(&self, port: Port<'_>, counter: Counter) -> Option<u64> {
        let Examined { snapshot, memory, since, .. } = self.examined;
        let whole = snapshot.counters.get(port.id())?.counters.get(counter)?.raw();
        let recent = match memory {
            Some(memory) => memory.past.rise(port, counter),
            None => since
                .as_ref()
                .and_then(|since| snapshot.since(since, port.id(), counter).least_rise()),
        };
        Some(recent.unwrap_or(whole))
    }

    /// The readings of this sweep, or else the last that the history has.
    fn phy(&self, port: Port<'_>) -> Phy {
        let Examined { snapshot, memory, .. } = self.examined;
        let now = snapshot.phy.as_ref().and_then(|readings| Phy::of(readings, port));
        now.or_else(|| memory.as_ref()?.phy(port).cloned()).unwrap_or_default()
    }

    fn rank(&self, ends: [Port<'a>; 2]) -> Ranked<'a> {
        let at_ends = |counter| ends.into_iter().filter_map(move |end| self.count(end, counter));
        let errors = ERRORS.into_iter().flat_map(at_ends).reduce(u64::saturating_add);
        // Both ends count each time that their link goes down or retrains.
        let [downs, retrainings] = [Counter::LinkDownedCounter, Counter::LinkErrorRecoveryCounter]
            .map(|own| at_ends(own).max());
        let downs =
            downs.map(|downs| if self.rebooted.contains(&ends[0].id()) { 0 } else { downs });
        let phy = worse(self.phy(ends[0]), self.phy(ends[1]));

        // Counts span many orders of magnitude, so points go by their logarithms.
        let log = |count: Option<u64>| (count.unwrap_or(0) as f64 + 1.0).log10();
        let times = |count: Option<u64>| text::count(count.unwrap_or(0) as usize, "time");
        let mut reasons = vec![
            (10.0 * log(errors), text::count(errors.unwrap_or(0) as usize, "error")),
            (60.0 * log(downs), format!("went down {}", times(downs))),
            (30.0 * log(retrainings), format!("retrained {}", times(retrainings))),
        ];
        // Each stage has a weight, and the base-10 exponent of the highest rate that scores
        // nothing.
        let stages = phy.rates().into_iter().zip([(10.0, -16.0), (5.0, -15.0), (5.0, -6.0)]);
        reasons.extend(stages.filter_map(|((stage, rate), (weight, sound))| {
            Some((
                weight * (rate?.log10() - sound),
                format!("{stage} bit error rate {}", Ber(rate?)),
            ))
        }));
        reasons.extend(phy.rx_dbm.zip(phy.rx_limit_dbm).map(|(light, limit)| {
            let points = (10.0 * (LIGHT_MARGIN_DB - (light - limit))).min(60.0);
            (points, format!("receives {light} dBm, and its limit is {limit} dBm"))
        }));
        for finding in self.findings.get(&ends[0].id()).into_iter().flatten() {
            reasons.push((
                if finding.severity == Severity::Critical { 80.0 } else { 40.0 },
                finding.summary.into(),
            ));
        }
        reasons.retain(|(points, _)| *points > 0.0);
        reasons.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ranked { ends, reasons, counts: [errors, downs, retrainings], phy }
    }
}

fn worse(a: Phy, b: Phy) -> Phy {
    let most = |a: Option<f64>, b| a.into_iter().chain(b).reduce(f64::max);
    let margin = |end: &Phy| {
        end.rx_dbm.map_or(f64::INFINITY, |light| light - end.rx_limit_dbm.unwrap_or(-100.0))
    };
    let dimmer = if margin(&a) <= margin(&b) { &a } else { &b };
    Phy {
        raw_ber: most(a.raw_ber, b.raw_ber),
        effective_ber: most(a.effective_ber, b.effective_ber),
        symbol_ber: most(a.symbol_ber, b.symbol_ber),
        serial: a.serial.clone().or(b.serial.clone()),
        ..*dimmer
    }
}

impl Ranked<'_> {
    fn score(&self) -> f64 {
        self.reasons.iter().fold(0.0, |sum, (points, _)| sum + points)
    }

    /// A value for each of the [`COLUMNS`].
    fn row(&self, shape: &Shape<'_>) -> Row {
        let why = Vec::from_iter(self.reasons.iter().map(|(_, why)| &**why)).join(", ");
        let ends = self.ends.map(|end| [json!(&**shape.label(end.node())), json!(end.number())]);
        let mut row = ends.concat();
        row.extend([json!(self.score().ceil() as u64), json!(why)]);
        row.extend(self.counts.map(Value::from));
        row.extend(self.phy.rates().map(|(_, rate)| Value::from(rate)));
        row.extend([json!(self.phy.rx_dbm), json!(self.phy.serial)]);
        row.extend(self.ends.map(|end| json!(end.node().guid().to_string())));
        row
    }
}
