//! `ibfabric host`: whether this host is fit for a job.

mod counters;
mod gate;
mod pcie;
mod siblings;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use self::gate::{Adapter, Check, Expected, Minimum, Name, Verdict};
use crate::context::Context;
use crate::host::{Ports, Probe, umad};
use crate::text::plain;
use crate::{cli, thresholds};

const EXAMPLES: &str = "\
A good port is Active, has few errors, and has the rate, the partitions and the verbs device that
the host's other ports of its model have.

Exit status: 1 if a check failed; else 2 if one could not be made; else 0.

Examples:
  ibfabric host                                   every port is good, every PCIe link at its best
  ibfabric host --ports 8 --rate 400              at least eight ports are Active at 400 Gb/s
  ibfabric host --rate 200 mlx5_0 mlx5_3:1        this device and this port are, even with RoCE
  ibfabric host --ports 1 --firmware 20.39.1002   the firmware is this version";

/// Check that this host's adapters and ports are ready for a job
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Check only these devices or ports, which must exist
    #[arg(value_name = "DEVICE[:PORT]", value_delimiter = ',', value_parser = name)]
    devices: Vec<Name>,
    /// Expect at least this many good InfiniBand ports [default: all of them]
    #[arg(long, value_name = "COUNT", value_parser = |text: &str| cli::number_in(text, 1..=usize::from(u16::MAX)))]
    ports: Option<usize>,
    /// Expect each port to run at this rate in Gb/s or faster, as ibstat shows it [default: the
    /// rate of the host's fastest port of the same model]
    #[arg(long, value_name = "GBPS", value_parser = thousandths)]
    rate: Option<u32>,
    /// Expect this firmware version, or one of several separated by commas
    #[arg(long, value_name = "VERSION", value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    firmware: Vec<String>,
    /// Expect at least this many PCIe lanes [default: the most that both ends of the link support]
    #[arg(long, value_name = "LANES", value_parser = |text: &str| cli::number_in(text, 1..=32u32))]
    pcie_width: Option<u32>,
    /// Expect at least this PCIe speed, in GT/s [default: the highest that both ends support]
    #[arg(long, value_name = "GTPS", value_parser = thousandths)]
    pcie_speed: Option<u32>,
    /// Do not require PCIe links to run at the best width and speed that their ends support
    #[arg(long)]
    no_pcie: bool,
    /// Take the limits of the error counters from this file of COUNTER=NUMBER lines
    #[arg(long, value_name = "FILE")]
    threshold_file: Option<PathBuf>,
    /// Do not read the error counters
    #[arg(long, conflicts_with = "threshold_file")]
    no_counters: bool,
}

fn name(text: &str) -> Result<Name> {
    let (device, port) = match text.split_once(':') {
        Some((device, port)) => (device, Some(cli::number(port).context("bad port")?)),
        None => (text, None),
    };
    ensure!(!device.is_empty(), "a device's name is missing");
    Ok(Name { device: device.into(), port })
}

/// A number above zero, such as `400` or `2.5`, times a thousand.
fn thousandths(text: &str) -> Result<u32> {
    let (whole, half) = text
        .strip_suffix(".5")
        .map_or((text.strip_suffix(".0").unwrap_or(text), 0), |whole| (whole, 500));
    let value = cli::number::<u16>(whole).map(|whole| u32::from(whole) * 1000 + half)?;
    ensure!(value > 0, "it must be more than 0");
    Ok(value)
}

pub(super) fn run(mut args: Args, cx: &mut Context) -> Result<u8> {
    // `-C` and `-P` may come from ibdiag.conf, and such a default must not reduce what is checked.
    if args.devices.is_empty() && (cx.options.device.is_some() || cx.options.port.is_some()) {
        cx.note("all devices are checked, regardless of -C and -P; to check only some, name them");
    }
    args.devices.sort();
    args.devices.dedup();
    let expected = args.expected()?;
    let adapters = read(cx, &args.devices)?;
    let unbound = pcie::unbound(cx.system.host()?.sysfs());
    let checks = gate::check(cx, &adapters, unbound, &args.devices, &expected);
    if cx.options.json {
        let findings = checks.iter().filter(|check| is_finding(check));
        cx.print_json(&json!({
            "findings": findings.map(finding_json).collect::<Value>(),
            "checks": checks.iter().map(check_json).collect::<Value>(),
        }))?;
    } else {
        checks.iter().try_for_each(|check| print(&mut cx.out, check))?;
    }
    Ok(match checks.first().map(|check| check.verdict) {
        Some(Verdict::Failed) => 1,
        Some(Verdict::Unknown) => 2,
        _ => 0,
    })
}

impl Args {
    fn expected(&self) -> Result<Expected> {
        let mut limits = counters::default_thresholds();
        if let Some(path) = &self.threshold_file {
            thresholds::read(path, &mut limits)?;
        }
        let default = if self.no_pcie { Minimum::None } else { Minimum::Maximum };
        Ok(Expected {
            thresholds: (!self.no_counters).then_some(limits),
            ports: self.ports,
            rate_gbps: self.rate.map(|rate| f64::from(rate) / 1000.0),
            firmware: self.firmware.iter().map(|version| version.trim().into()).collect(),
            pci_lanes: self.pcie_width.map_or(default, Minimum::Given),
            pci_megatransfers: self.pcie_speed.map_or(default, Minimum::Given),
        })
    }
}

fn read(cx: &mut Context, named: &[Name]) -> Result<Vec<Adapter>> {
    let mut sources = umad::list(cx.system, None)?;
    sources.retain(|source| match named {
        [] => !source.is_nvlink_bridge() && !source.is_omni_path(),
        _ => named.iter().any(|name| name.device == source.name()),
    });
    let adapter = |source: &ib_umad::Device| {
        let function = source.pci_function().ok();
        Ok(Adapter {
            device: source.read(cx, Ports::All)?,
            source: source.clone(),
            board: source.board_id().ok(),
            has_verbs: source.verbs_node().map(|node| node.is_some()),
            is_virtual: function.as_ref().is_some_and(|own| own.physical_function().is_some()),
            links: pcie::links(function),
        })
    };
    sources.iter().map(adapter).collect()
}

fn is_finding(check: &Check) -> bool {
    check.verdict == Verdict::Failed && !check.is_consequence
}

fn verdict(check: &Check) -> &'static str {
    match check.verdict {
        Verdict::Failed => "failed",
        Verdict::Unknown => "unknown",
        Verdict::Spare => "spare",
        Verdict::Passed => "ok",
    }
}

fn message(check: &Check) -> String {
    let place = match (&check.device, check.port) {
        (Some(device), Some(port)) => format!("{device} port {port}"),
        (Some(device), None) => device.clone(),
        (None, _) => "this host".into(),
    };
    let what = if check.kind == "firmware" { "firmware " } else { "" };
    format!("{place}: expected {what}{}, found {}", check.expected, check.found)
}

fn print(out: &mut impl Write, check: &Check) -> io::Result<()> {
    writeln!(out, "{:8}{}", verdict(check), plain(&message(check)))?;
    if is_finding(check) {
        writeln!(out, "{:8}next: {}", "", check.advice)?;
    }
    Ok(())
}

fn check_json(check: &Check) -> Value {
    json!({
        "kind": check.kind,
        "verdict": verdict(check),
        "device": check.device,
        "port": check.port,
        "expected": check.expected,
        "found": check.found,
    })
}

fn finding_json(check: &Check) -> Value {
    let mut finding = check_json(check);
    let is_outage = matches!(
        check.kind,
        "device-missing"
            | "driver-missing"
            | "port-count"
            | "port-not-active"
            | "partition-missing"
            | "verbs-missing"
    );
    finding["severity"] = if is_outage { "critical" } else { "warning" }.into();
    finding["message"] = message(check).into();
    finding["advice"] = check.advice.into();
    finding
}
