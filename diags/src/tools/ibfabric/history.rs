//! `ibfabric history`: what happened to a link, a device or the whole fabric.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};
use ib_mad::names::NameMap;
use serde::Serialize;

use super::store::query::{Reader, Run, Span};
use super::store::{Id, RESTART};
use super::{table, text, times};
use crate::context::Context;
use crate::text::plain;

const EXAMPLES: &str = "\
`ibfabric record` or `ibfabric export --history` makes the file. Times are in UTC.

Examples:
  ibfabric history leaf1 7 --history fabric.db --since 30d  One link, at both its ends
  ibfabric history gpu003 --history fabric.db               A host, with all its links
  ibfabric history --history fabric.db --since 12h          The whole fabric
  ibfabric history gpu003 --history fabric.db --forget      It was removed on purpose";

/// Show what happened to a link, a host, a switch or the whole fabric
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The host, switch, node description, GUID (in hex) or cable serial number to show [default:
    /// the whole fabric]
    name: Option<String>,
    /// Show only this port number of the device, or this adapter of the host
    port: Option<String>,
    /// Read this history file, written by `ibfabric record` or `ibfabric export --history`
    #[arg(long, value_name = "FILE")]
    history: PathBuf,
    /// Start at this time, given in UTC ('2026-01-05 03:00') or as an age (12h)
    #[arg(long, value_name = "TIME", default_value = "7d", value_parser = times::start)]
    since: SystemTime,
    /// End at this time, given in UTC ('2026-01-05 03:00') or as an age (12h) [default: now]
    #[arg(long, value_name = "TIME", value_parser = times::end)]
    until: Option<SystemTime>,
    /// Stop reporting the named device's lost links and past errors, after a removal or a repair
    #[arg(long, requires = "name", conflicts_with_all = ["since", "until"])]
    forget: bool,
}

#[derive(Serialize)]
struct HistoryReport {
    /// The link or device that was asked about, or `None` for the whole fabric.
    subject: Option<String>,
    serial: Option<String>,
    sweeps: usize,
    first_sweep: Option<String>,
    last_sweep: Option<String>,
    events: Vec<Line>,
    rises: Vec<Sum>,
}

#[derive(Serialize)]
struct Line {
    #[serde(skip)]
    sweep: i64,
    time: Option<String>,
    event: String,
    message: String,
}

/// How far one counter of one port rose in all, across its resets.
#[derive(Serialize)]
struct Sum {
    name: String,
    node_guid: String,
    port: u8,
    counter: String,
    rise: u64,
    /// The part of the rise that happened while a host was down or rebooting.
    in_reboots: u64,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    ensure!(
        args.until.is_none_or(|until| until > args.since),
        "--until is not after --since, which is 7d unless it is given"
    );
    let reader = Reader::open(&args.history)?;
    let own = args.name.as_ref().map(|name| reader.resolve(name, args.port.as_deref(), &cx.names));
    let own = own.transpose()?;
    let mut namer = Namer { reader: &reader, map: &cx.names, known: HashMap::new() };
    if let Some(spans) = own.as_deref().filter(|_| args.forget) {
        let subject = namer.list(spans)?;
        reader
            .forget(spans)
            .with_context(|| format!("cannot write to the history {}", args.history.display()))?;
        match cx.options.json {
            true => cx.print_json(&serde_json::json!({ "forgotten": subject }))?,
            false => writeln!(
                cx.out,
                "Checks now take {} as it is. What has happened there stays in the history.",
                plain(&subject)
            )?,
        }
        return Ok(0);
    }
    let report = tell(&args, own, &mut namer)
        .with_context(|| format!("cannot read the history {}", args.history.display()))?;
    if report.sweeps == 0 {
        cx.problem(format!(
            "the history has no sweep after {}{}",
            text::moment(args.since),
            if args.until.is_some() { " and before --until" } else { "" }
        ));
    }
    match cx.options.json {
        true => cx.print_json(&report)?,
        false if report.sweeps > 0 => print(&mut cx.out, &report)?,
        false => {}
    }
    Ok(if report.sweeps == 0 { 2 } else { 0 })
}

struct Namer<'a> {
    reader: &'a Reader,
    map: &'a NameMap,
    known: HashMap<Id, String>,
}

impl Namer<'_> {
    fn node(&mut self, node: Id) -> Result<String> {
        if !self.known.contains_key(&node) {
            self.known.insert(node, self.reader.name(node, self.map)?);
        }
        Ok(self.known[&node].clone())
    }

    fn list(&mut self, spans: &[Span]) -> Result<String> {
        let mut names = Vec::new();
        for (node, port) in spans.iter().map(Span::place) {
            let port = port.map(|port| format!(" port {port}")).unwrap_or_default();
            let name = format!("{}{port}", self.node(node)?);
            names.extend((!names.contains(&name)).then_some(name));
        }
        Ok(text::list(names.iter(), 8))
    }
}

/// Extends the requested ports with their peers and their cable's earlier ports. Returns them with
/// a description and the cable's serial number.
fn add_related_ports(
    own: Vec<Span>,
    namer: &mut Namer<'_>,
) -> Result<(Vec<Span>, String, Option<String>)> {
    let (reader, mut subject, mut serial) = (namer.reader, namer.list(&own)?, None);
    let far_ends = |spans: &[Span]| -> Result<Vec<Span>> {
        Ok(spans.iter().map(|span| reader.far_ends(span)).collect::<Result<Vec<_>>>()?.concat())
    };
    let mut more = far_ends(&own)?;
    if let [link] = &own[..]
        && link.place().1.is_some()
    {
        if let Some((last, earlier)) = more.split_last() {
            subject += &format!(" <-> {}", namer.list(std::slice::from_ref(last))?);
            let others: Vec<_> =
                earlier.iter().filter(|end| end.place() != last.place()).cloned().collect();
            if !others.is_empty() {
                subject += &format!(", and before that {}", namer.list(&others)?);
            }
        }
        if let Some((number, places)) = reader.earlier_places(link)? {
            subject += &format!("; its cable is {number}");
            if !places.is_empty() {
                subject += &format!(", which was in {} before", namer.list(&places)?);
            }
            more.extend(far_ends(&places)?.into_iter().chain(places));
            serial = Some(number);
        }
    }
    Ok(([own, more].concat(), subject, serial))
}

fn tell(args: &Args, own: Option<Vec<Span>>, namer: &mut Namer<'_>) -> Result<HistoryReport> {
    let (reader, (spans, subject, serial)) = (
        namer.reader,
        match own.map(|own| add_related_ports(own, namer)).transpose()? {
            Some((spans, subject, serial)) => (Some(spans), Some(subject), serial),
            None => (None, None, None),
        },
    );
    let sweeps = reader.sweeps(args.since, args.until)?;
    let (mut events, mut sums) = (Vec::new(), BTreeMap::<_, (u64, u64)>::new());
    for run in reader.runs(spans.as_deref(), &sweeps)? {
        let (event, message) = describe(&run, &namer.node(run.at.0)?);
        events.push(Line {
            sweep: run.sweep,
            time: text::rfc3339(run.times[0]),
            event: event.into(),
            message,
        });
        if run.counter != RESTART && run.amount > 0 {
            let (all, in_reboots) = sums.entry((run.at, run.counter)).or_default();
            *all = all.saturating_add(run.amount);
            *in_reboots = in_reboots.saturating_add(if run.in_reboot { run.amount } else { 0 });
        }
    }
    events.extend(reader.events(spans.as_deref(), &sweeps)?.into_iter().map(|told| Line {
        sweep: told.sweep,
        time: text::rfc3339(told.time),
        event: told.kind,
        message: told.message,
    }));
    events.sort_by_key(|line| line.sweep);
    let mut rises = Vec::new();
    for (((node, port), counter), (rise, in_reboots)) in sums {
        rises.push(Sum {
            name: namer.node(node)?,
            node_guid: node.guid.to_string(),
            port,
            counter,
            rise,
            in_reboots,
        });
    }
    rises.sort_by_key(|sum| std::cmp::Reverse(sum.rise));
    let census = reader.census(&sweeps)?;
    let [first_sweep, last_sweep] = [0, 1].map(|end| text::rfc3339(census?.1[end]));
    Ok(HistoryReport {
        subject,
        serial,
        sweeps: census.map_or(0, |own| own.0),
        first_sweep,
        last_sweep,
        events,
        rises,
    })
}

fn describe(run: &Run, name: &str) -> (&'static str, String) {
    let Run { at: (_, port), counter, amount, times: [first, last], .. } = run;
    let until = text::rfc3339(*last).filter(|_| last > first).map(|end| format!(" until {end}"));
    let reboot =
        if run.in_reboot { ", while the host could not be reached or was restarting" } else { "" };
    let rose = format!("rose by {amount}{}{reboot}", until.unwrap_or_default());
    match (run.was_reset, amount) {
        _ if counter == RESTART && *amount == 1 => {
            ("restart", format!("{name} seems to have restarted"))
        }
        _ if counter == RESTART => {
            ("restart", format!("{name} seems to have restarted {amount} times"))
        }
        (true, 0) => ("counter-reset", format!("{name} port {port}: {counter} was reset")),
        (true, _) => ("errors", format!("{name} port {port}: {counter} was reset, and {rose}")),
        (false, _) => ("errors", format!("{name} port {port}: {counter} {rose}")),
    }
}

fn print(out: &mut impl Write, report: &HistoryReport) -> Result<()> {
    writeln!(
        out,
        "History of {}.",
        plain(report.subject.as_deref().unwrap_or("the whole fabric"))
    )?;
    for Line { time, message, .. } in &report.events {
        writeln!(out, "{}  {}", time.as_deref().unwrap_or_default(), plain(message))?;
    }
    if !report.rises.is_empty() {
        writeln!(out, "In all, the counters rose by:")?;
    }
    let row = |sum: &Sum| {
        let reboots = (sum.in_reboots > 0).then(|| format!("({} in reboots)", sum.in_reboots));
        vec![
            format!("{} port {}", plain(&sum.name), sum.port),
            sum.counter.clone(),
            sum.rise.to_string(),
            reboots.unwrap_or_default(),
        ]
    };
    for line in table::align(&Vec::from_iter(report.rises.iter().map(row))) {
        writeln!(out, "  {line}")?;
    }
    let [first, last] =
        [&report.first_sweep, &report.last_sweep].map(|time| time.as_deref().unwrap_or_default());
    let start = if report.events.is_empty() { "Nothing changed in" } else { "That is from" };
    Ok(writeln!(
        out,
        "{start} {}, the first at {first} and the last at {last}.",
        text::count(report.sweeps, "sweep")
    )?)
}
