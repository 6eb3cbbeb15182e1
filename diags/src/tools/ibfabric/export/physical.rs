//! The physical layer as metrics, read on a slower cycle of its own.

use std::time::{Duration, Instant};

use anyhow::Result;
use ib_mad::Client;
use ib_mad::fabric::{Node, Port};
use ib_mad::health::{self, Checks, Finding, Kind, Need, Rule, Unchecked};
use ib_mad::names::NameMap;
use ib_mad::phy::{Detail, NodeReading, PhyReadings};
use ib_mad::snapshot::Snapshot;
use ib_mad::vendor::register::{ErrorStage, Gauge};

use super::labels::Labeller;
use super::page::{Labels, Page, Ports};
use crate::cli;
use crate::tools::ibfabric::phy;

#[derive(clap::Args, Clone, Default)]
#[group(id = "physical")]
pub(super) struct Args {
    #[command(flatten)]
    pub(super) options: phy::Options,
    /// With --phy, read the physical-layer registers again after this many seconds
    #[arg(long, value_name = "SECONDS", default_value = "300", requires = "phy", value_parser = cli::seconds(0..=u32::MAX))]
    phy_interval: Duration,
}

/// The last reading of the registers, with the topology that it belongs to.
#[derive(Default)]
pub(super) struct Physical {
    args: Args,
    read_at: Option<Instant>,
    snapshot: Option<Snapshot>,
    /// The kinds that need the registers and were looked for, and their findings.
    pub(super) kinds: Vec<Kind>,
    pub(super) findings: Vec<Finding>,
    pub(super) unread: Vec<Unchecked>,
}

impl Physical {
    pub(super) fn new(args: Args) -> Self {
        Self { args, ..Self::default() }
    }

    /// Reads the registers of a fabric that has just been swept, if that is due.
    pub(super) fn refresh(
        &mut self,
        client: &mut Client,
        swept: &Snapshot,
        names: &NameMap,
    ) -> Result<()> {
        let is_due = self.read_at.is_none_or(|time| client.now() - time >= self.args.phy_interval);
        if self.args.options.flag.phy && is_due {
            let mut snapshot = swept.clone();
            client.read_phy(&mut snapshot, None, Detail::Brief)?;
            self.read_at = Some(client.now());
            self.judge(snapshot, names);
        }
        Ok(())
    }

    /// Checks a snapshot's error rates since the previous reading, and keeps it for the metrics.
    pub(super) fn judge(&mut self, snapshot: Snapshot, names: &NameMap) {
        let mut checks = Checks::default();
        self.args.options.apply(&mut checks, &snapshot);
        (checks.since, checks.names) = (self.snapshot.as_ref(), Some(names));
        let diagnosis = health::check(&snapshot, &checks);
        let needs_phy = |rule: &Rule| rule.checks.iter().all(|own| own.needs.contains(&Need::Phy));
        let rules = |kind| Rule::ALL.iter().filter(move |rule| rule.kind == kind);
        let kinds = diagnosis.kinds().filter(|&kind| rules(kind).all(|rule| needs_phy(rule)));
        self.kinds = kinds.collect();
        self.findings = diagnosis.findings;
        self.findings.retain(|finding| self.kinds.contains(&finding.kind));
        self.unread = health::unread_phy(&snapshot, Some(names));
        self.snapshot = Some(snapshot);
    }

    /// The last reading, and the time from one to the next.
    pub(super) fn last(&self) -> Option<(&Snapshot, Duration)> {
        Some((self.snapshot.as_ref()?, self.args.phy_interval))
    }

    pub(super) fn add_to(
        &self,
        page: &mut Page,
        labeller: &Labeller,
        wanted: impl Fn(&Port<'_>) -> bool,
    ) -> Result<()> {
        let Some(Snapshot { fabric, phy: Some(phy), .. }) = &self.snapshot else {
            return Ok(());
        };
        page.add_time(
            "phy_timestamp_seconds",
            "When the physical-layer registers were last read.",
            phy.time,
        )?;
        let help = "The number of nodes whose physical layer could not be read in full.";
        let unread: usize = self.unread.iter().map(|part| part.places.len()).sum();
        page.add_one("phy_unread_nodes", help, unread as f64)?;
        let nodes = fabric.nodes().filter(|node| !node.shares_guid());
        let reading = |node: Node<'_>| Some((phy.node(node.id())?, labeller.node(node)));
        add_nodes(page, &nodes.filter_map(reading).collect::<Vec<_>>())?;
        let ports = labeller.ports(fabric, wanted);
        add_errors(page, &ports, phy)?;
        add_modules(page, &ports, phy)
    }
}

fn add_nodes(page: &mut Page, nodes: &[(&NodeReading, Labels)]) -> Result<()> {
    let firmware = nodes.iter().filter_map(|(node, labels)| {
        let serial = node.product.and_then(|product| product.serial_text());
        let labels = labels.clone().with("firmware", node.firmware()?);
        Some((labels.with_known("psid", node.psid()).with_known("serial", serial), 1.0))
    });
    page.add(
        "node_firmware_info",
        "Is 1 for each node, labelled with its firmware, PSID and serial number.",
        firmware,
    )?;
    let chips =
        || nodes.iter().filter_map(|(node, labels)| Some((labels.clone(), node.temperature?)));
    let now = chips().map(|(labels, chip)| (labels, chip.celsius()));
    page.add("switch_temperature_celsius", "The temperature of a switch's chip.", now)?;
    let limits = chips().filter_map(|(labels, chip)| Some((labels, chip.limit_celsius()?)));
    page.add(
        "switch_temperature_limit_celsius",
        "The temperature at which a switch's chip warns.",
        limits,
    )?;
    let fans = nodes.iter().flat_map(|(node, labels)| {
        node.fans.iter().flatten().filter_map(move |fan| {
            Some((labels.clone().with("fan", fan.number), fan.speed?.rpm().into()))
        })
    });
    page.add("switch_fan_rpm", "How fast a fan turns, in revolutions a minute.", fans)
}

fn add_errors(page: &mut Page, ports: &Ports<'_>, phy: &PhyReadings) -> Result<()> {
    let errors = |port: Port<'_>, stage| phy.bit_errors(port.id(), stage);
    let stages = [
        (ErrorStage::Raw, "before FEC"),
        (ErrorStage::Effective, "after FEC"),
        (ErrorStage::Symbol, "after FEC and retransmission"),
    ];
    for (stage, when) in stages {
        let name = format!("{}_ber", stage.name());
        let help = format!("The bit error rate {when}, since the counters were cleared.");
        page.add_each(ports, &name, &help, |port| Some(errors(port, stage)?.0.0))?;
    }
    let help = "Bytes received by the physical layer.";
    page.add_each(ports, "phy_received_bytes_total", help, |port| {
        Some(phy.port(port.id())?.errors?.received_bits() as f64 / 8.0)
    })?;
    stages[1..].iter().try_for_each(|&(stage, when)| {
        let name = format!("phy_{}_errors_total", stage.name());
        let help = format!("Bit errors left {when}.");
        page.add_each(ports, &name, &help, |port| Some(errors(port, stage)?.1 as f64))
    })
}

fn add_modules(page: &mut Page, ports: &Ports<'_>, phy: &PhyReadings) -> Result<()> {
    let module = |port: Port<'_>| phy::module(phy, port);
    let modules = ports.iter().filter_map(|(port, labels)| Some((labels, module(*port)?)));
    let info = modules.map(|(labels, module)| {
        let labels = labels.clone().with_known("vendor", module.vendor_text());
        let labels = labels.with_known("part", module.part_text());
        (labels.with_known("serial", module.serial_text()), 1.0)
    });
    page.add(
        "port_module_info",
        "Is 1 for each port's cable module, labelled with its vendor, part and serial number.",
        info,
    )?;
    let celsius = |port: Port<'_>| Some(module(port)?.celsius()?.value);
    page.add_each(
        ports,
        "module_temperature_celsius",
        "The temperature of the port's cable module.",
        celsius,
    )?;

    type Light = fn(&PhyReadings, Port<'_>) -> Vec<(u8, Gauge)>;
    let metrics: [(&str, &str, Light); 2] = [
        (
            "port_module_rx_power_watts",
            "The optical power that a lane receives.",
            PhyReadings::received_light,
        ),
        (
            "port_module_tx_power_watts",
            "The optical power that a lane sends.",
            PhyReadings::sent_light,
        ),
    ];
    for (name, help, light) in metrics {
        let samples = ports.iter().flat_map(|(port, labels)| {
            light(phy, *port)
                .into_iter()
                .map(|(lane, gauge)| (labels.clone().with("lane", lane), gauge.value / 1e3))
        });
        page.add(name, help, samples)?;
    }
    let help = "Is 1 if a module's temperature or optical power is outside its own limits, else 0.";
    page.add_each(ports, "module_alarm", help, |port| {
        let light = phy.received_light(port).into_iter().chain(phy.sent_light(port));
        let gauges = light.map(|(_, gauge)| gauge).chain(module(port)?.celsius());
        let judged = gauges.filter(|gauge| gauge.limits.is_some());
        judged.map(|gauge| gauge.is_alarm()).max().map(f64::from)
    })
}
