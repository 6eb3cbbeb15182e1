//! The benchmark that `tests/bench` runs: our tools beside Debian's, in one run.

mod history;
mod measure;
mod table;

use std::cell::LazyCell;
use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::{Parser, ValueEnum};
use ib_tests::fake::Fake;
use ib_tests::firmware::Firmware;
use ib_tests::{Fabric, Host, Shell, View, topology};

use crate::measure::{Cost, race};
use crate::table::{Goal, Row, Unit};

/// Measures our tools beside Debian's, and prints a Markdown table. It fails if a result is wrong,
/// not if a goal is missed.
#[derive(Parser)]
#[command(bin_name = "tests/bench")]
struct Args {
    /// The size of the fat tree
    #[arg(long, default_value_t = 2048, value_parser = clap::value_parser!(u16).range(64..=32768))]
    hosts: u16,
    /// The size of the fat tree for scale, snapshot and history
    #[arg(long, default_value_t = 20480, value_parser = clap::value_parser!(u16).range(64..=32768))]
    many_hosts: u16,
    /// What to measure [default: all]
    #[arg(value_name = "ROW")]
    rows: Vec<Work>,
}

/// The rows, in the order in which they run. Rows that hang switches come after the others on the
/// same fabric.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Work {
    /// ibnetdiscover
    Discover,
    /// ibqueryerrors --counters
    Counters,
    /// iblinkinfo at 1% loss
    Loss,
    /// dump_fts -n
    Tables,
    /// saquery PIR, in CPU time
    Saquery,
    /// ibfabric check
    Check,
    /// ibfabric path, between two hosts by name
    Path,
    /// ibtracert --ports-file, by name, on 128 hosts
    Routes,
    /// ibfabric check --phy, beside mstlink for one port
    Phy,
    /// One refresh of ibfabric top
    Top,
    /// ibnetdiscover with two hung switches
    HungDiscover,
    /// ibqueryerrors with two hung switches
    HungErrors,
    /// ibfabric check with two hung switches
    HungCheck,
    /// ibfabric check with 32 hung switches
    ManyHung,
    /// ibnetdiscover on many hosts, also in CPU time and memory
    Scale,
    /// ibfabric check on a snapshot of many hosts, in time and memory
    Snapshot,
    /// The size of 30 days of history of many hosts, and the time to ask it about one link
    History,
}

/// How long Debian's tools wait for a silent node. Ours may not win by waiting less.
const PATIENCE_MS: f64 = 4000.0;

fn main() -> ExitCode {
    let args = Args::parse();
    let (hosts, many) = (args.hosts.into(), args.many_hosts.into());
    let fabric = LazyCell::new(|| Fabric::start(&topology::fat_tree(hosts)));
    let on = |work: &str| format!("{work}, {hosts} hosts");
    let wire = |command, goal| race(&quiet(&fabric), on(&format!("`{command}`")), command, goal).0;

    let mut all_right = true;
    table::print_heading();
    for work in Work::value_variants() {
        let rows = match work {
            _ if !args.rows.is_empty() && !args.rows.contains(work) => continue,
            Work::Discover => vec![wire("ibnetdiscover", 10.0)],
            Work::Counters => vec![wire("ibqueryerrors --counters", 15.0)],
            Work::Loss => {
                let lossy = quiet(&fabric).env("WIRE_LOSS", 1);
                vec![race(&lossy, on("`iblinkinfo` at 1% loss"), "iblinkinfo", 20.0).0]
            }
            Work::Tables => vec![wire("dump_fts -n", 9.0)],
            Work::Saquery => vec![saquery(&fabric, on("`saquery PIR`"))],
            Work::Check => vec![check(&fabric, on("`ibfabric check`, with routes and partitions"))],
            Work::Path => vec![path(&fabric, hosts)],
            Work::ManyHung => vec![many_hung(hosts)],
            Work::Phy => vec![phy(&fabric, hosts)],
            Work::Top => vec![top(&fabric, on("One refresh of `ibfabric top`"))],
            Work::HungDiscover => vec![hung(&fabric, hosts, "ibnetdiscover", 40.0)],
            Work::HungErrors => vec![hung(&fabric, hosts, "ibqueryerrors", 250.0)],
            Work::HungCheck => vec![hung_check(&fabric, hosts)],
            Work::Routes => vec![routes()],
            Work::Scale => scale(many),
            Work::Snapshot => snapshot(many),
            Work::History => history::rows(many),
        };
        for row in rows {
            all_right &= row.print();
        }
    }
    ExitCode::from(u8::from(!all_right))
}

fn quiet(shell: &Shell) -> Shell {
    shell.unlogged().patience(Duration::from_secs(900))
}

fn saquery(fabric: &Fabric, work: String) -> Row {
    let (theirs, ours) = Cost::both(&quiet(fabric), "saquery PIR", 7);
    let work = format!("{work}, {} lines", ours.run.out.lines().count());
    Row::new(work, Unit::CpuTime, ours.cpu_ms, Goal::Times(3.0, theirs.cpu_ms))
        .fault(ours.run.difference(View::Exact, &theirs.run))
}

/// Measures one refresh of `top`: the wire time of a run, minus its pause and minus a run that
/// needs no refresh.
fn top(fabric: &Fabric, work: String) -> Row {
    let shell = quiet(fabric).virtual_clock();
    shell.ours("ibfabric snapshot top.snap").assert_ok();
    let without = shell.ours("ibfabric top --json --since top.snap");
    let with = shell.ours("ibfabric top --json --interval 1");
    let ms = with.wire.ms - without.wire.ms - 1000.0;
    let wire =
        ib_tests::Wire { ms, mads: with.wire.mads - without.wire.mads, smps: 0, ..with.wire };
    let has_all = with.status == 0 && with.json()["errors"] == serde_json::json!([]);
    Row::wire(work, &wire, Goal::AtMost(50.0)).fault((!has_all).then(|| with.err.clone()))
}

fn check(fabric: &Fabric, work: String) -> Row {
    let run = quiet(fabric).virtual_clock().ours("ibfabric check --json");
    Row::wire(work, &run.wire, Goal::AtMost(450.0)).fault(measure::findings(&run))
}

fn path(fabric: &Fabric, hosts: usize) -> Row {
    let command = format!("ibfabric path gpu00005 gpu{:05}", hosts - 1);
    let run = quiet(fabric).virtual_clock().ours(&command);
    let work = format!("`ibfabric path` between two hosts by name, {hosts} hosts");
    Row::wire(work, &run.wire, Goal::AtMost(50.0)).fault((run.status != 0).then_some(run.out))
}

/// Half of the leaves hang, which at 2,048 hosts are 32.
fn many_hung(hosts: usize) -> Row {
    let (fabric, hung) = (Fabric::start(&topology::fat_tree(hosts)), hosts / 64);
    (1..=hung).for_each(|leaf| drop(fabric.console(&format!(r#"Error "leaf{leaf:04}" 100"#))));
    let run = quiet(&fabric).virtual_clock().ours("ibfabric check --json");
    let found = run.json()["findings"].as_array().map_or(0, Vec::len);
    let work = format!("`ibfabric check` with {hung} hung switches, {hosts} hosts");
    Row::wire(work, &run.wire, Goal::AtMost(15_000.0))
        .fault((found != hung).then(|| format!("it has {found} findings")))
}

fn routes() -> Row {
    let fabric = Fabric::start(&topology::fat_tree(128));
    let others = |from| (0..128).filter(move |&to| to != from).map(move |to| (from, to));
    let pairs: Vec<_> =
        (0..128).flat_map(others).map(|(from, to)| format!("gpu{from:05} gpu{to:05}\n")).collect();
    fabric.write("pairs", pairs.concat());
    let run = quiet(&fabric).virtual_clock().ours("ibtracert --ports-file pairs");
    let arrived = run.out.lines().filter(|line| line.starts_with("To ")).count();
    let work = format!("`ibtracert --ports-file`, {} pairs by name, 128 hosts", pairs.len());
    Row::wire(work, &run.wire, Goal::AtMost(250.0))
        .fault((arrived != pairs.len()).then(|| format!("only {arrived} routes arrive")))
}

fn phy(fabric: &Fabric, hosts: usize) -> Row {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/registers");
    let fetched = Command::new(script).arg("--fetch-only").output().expect("running the script");
    assert!(fetched.status.success(), "{}", String::from_utf8_lossy(&fetched.stderr));
    let mstlink = format!("{}/mstlink", String::from_utf8_lossy(&fetched.stdout).trim_end());

    let (firmware, hooked) = Firmware::on_simulator(fabric);
    let shell = quiet(&hooked).virtual_clock();
    let device = format!("lid-{}", firmware.lid("leaf0000"));
    let one = shell.run(mstlink, &["-d", &device, "-p", "1", "-m", "-c"]).assert_ok().wire;
    let run = shell.ours("ibfabric check --phy --json");
    let work = format!(
        "`ibfabric check --phy`, {hosts} hosts. For one port, `mstlink -m -c` takes {:.0} ms and \
         {} requests, {} of them Sets",
        one.ms, one.mads, one.sets
    );
    Row::wire(work, &run.wire, Goal::AtMost(500.0)).fault(measure::findings(&run))
}

fn hang_two_switches(fabric: &Fabric, hosts: usize) {
    let leaf = (hosts / 32 * 5 / 8).max(1);
    for switch in ["spine0003", &format!("leaf{leaf:04}")] {
        fabric.console(&format!(r#"Error "{switch}" 100"#));
    }
}

fn hung_check(fabric: &Fabric, hosts: usize) -> Row {
    hang_two_switches(fabric, hosts);
    let run = quiet(fabric).virtual_clock().ours("ibfabric check");
    let work = format!("`ibfabric check` with two hung switches, {hosts} hosts");
    let is_right = run.out.contains("silent-node") && run.wire.ms >= PATIENCE_MS;
    Row::wire(work, &run.wire, Goal::AtMost(5000.0))
        .fault((!is_right).then(|| "missed a silent node, or gave up on it too soon".into()))
}

fn hung(fabric: &Fabric, hosts: usize, command: &str, goal: f64) -> Row {
    hang_two_switches(fabric, hosts);
    let work = format!("`{command}` with two hung switches, {hosts} hosts");
    let (row, ours) = race(&quiet(fabric), work, command, goal);
    row.fault((ours.wire.ms < PATIENCE_MS).then(|| "gave up on a silent node too soon".into()))
}

fn scale(hosts: usize) -> Vec<Row> {
    let shell = quiet(&Fabric::without_sm(&topology::fat_tree(hosts)));
    let work = || format!("`ibnetdiscover`, {hosts} hosts");
    let (theirs, ours) = Cost::both(&shell.bare(), "ibnetdiscover", 3);
    let fault = ours.run.difference(View::AnyOrder, &theirs.run);
    vec![
        race(&shell, work(), "ibnetdiscover", 11.0).0,
        Row::new(work(), Unit::CpuTime, ours.cpu_ms, Goal::Times(2.0, theirs.cpu_ms)).fault(fault),
        Row::new(work(), Unit::Memory, ours.peak_mb, Goal::Times(1.5, theirs.peak_mb)),
    ]
}

/// OpenSM needs too long for a fabric of this size, so the snapshot is of a fake one.
fn snapshot(hosts: usize) -> Vec<Row> {
    let host = Host::new([]);
    let file = host.path("fabric.snap").display().to_string();
    let fake = Fake::from_topology(&topology::fat_tree(hosts));
    fake.change(|network| {
        network.spreads_routes = true;
        network.sweep();
    });
    fake.ours(&format!("ibfabric snapshot --routes '{file}'")).assert_ok();
    let rows = [("check --quick", 1000.0), ("check", 2000.0)].map(|(command, goal_ms)| {
        let cost = Cost::ours(&host, &format!("ibfabric {command} --json --from fabric.snap"), 3);
        let work = || format!("`ibfabric {command}` on a snapshot, {hosts} hosts");
        [
            Row::new(work(), Unit::Elapsed, cost.elapsed_ms, Goal::AtMost(goal_ms))
                .fault(measure::findings(&cost.run)),
            Row::new(work(), Unit::Memory, cost.peak_mb, Goal::AtMost(200.0)),
        ]
    });
    rows.into_iter().flatten().collect()
}
