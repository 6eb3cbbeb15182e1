//! A sweep in Prometheus's text format.

use std::collections::HashSet;
use std::io::Write;

use anyhow::{Context as _, Result};
use ib_mad::fabric::{Fabric, FaultKind, Port};
use ib_mad::pma::{Counter, Reading};
use ib_mad::shape::Shape;
use ib_mad::snapshot::{Part, Snapshot};

use super::findings;
use super::labels::Labeller;
use super::monitor::Monitor;
use super::page::{Labels, Page, Ports};

const BYTES_PER_GIGABIT: f64 = 1e9 / 8.0;

/// There is no PortRcvData, since what one end of a link receives is what the other sends.
const LEAN_COUNTERS: &[Counter] = &[
    Counter::LinkDownedCounter,
    Counter::PortRcvErrors,
    Counter::PortXmitData,
    Counter::PortXmitWait,
];

/// Which series to export.
#[derive(clap::Args)]
pub(super) struct Selection {
    /// Export no series for the ports of adapters and routers
    #[arg(long)]
    switches_only: bool,
    /// Export only these port counters, separated by commas, such as PortRcvErrors,PortXmitData
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = counter)]
    counters: Vec<Counter>,
    /// Export under a quarter of the series: for each cabled port, only its rate,
    /// LinkDownedCounter, PortRcvErrors, PortXmitData and PortXmitWait
    #[arg(long)]
    lean: bool,
}

struct Metrics<'a> {
    labeller: &'a Labeller,
    selection: &'a Selection,
}

impl Selection {
    fn counters(&self) -> Vec<Counter> {
        let wanted = match &self.counters[..] {
            [] if self.lean => LEAN_COUNTERS,
            [] => Counter::ALL,
            chosen => chosen,
        };
        Counter::ALL.iter().copied().filter(|counter| wanted.contains(counter)).collect()
    }
}

fn counter(text: &str) -> Result<Counter> {
    Counter::from_name(text.trim()).with_context(|| {
        let labels: Vec<_> = Counter::ALL.iter().map(|counter| counter.label()).collect();
        format!("the counters are {}", labels.join(", "))
    })
}

/// Such as `xmit_bytes_total` for PortXmitData.
fn name_of(counter: Counter) -> String {
    let name = counter.name().trim_start_matches("port_").trim_end_matches("_counter");
    name.replace("pkts", "packets").replace("data", "bytes") + "_total"
}

pub(super) fn write(monitor: &Monitor, selection: &Selection, out: &mut dyn Write) -> Result<()> {
    Metrics { labeller: &monitor.labeller, selection }.write(monitor, out)
}

impl Metrics<'_> {
    fn write(&self, monitor: &Monitor, out: &mut dyn Write) -> Result<()> {
        let (mut page, source) = (Page(out), &monitor.source);
        let success = f64::from(source.snapshot().is_some());
        page.add_one(
            "sweep_success",
            "Is 1 if the last sweep reached the fabric, else 0.",
            success,
        )?;
        page.add_one(
            "sweep_duration_seconds",
            "How long the last sweep took.",
            source.took.as_secs_f64(),
        )?;
        page.add_one("sweeps_total", "The number of sweeps attempted.", source.sweeps as f64)?;
        page.add_one(
            "discoveries_total",
            "The number of sweeps that discovered a new topology: the first, and each after a change.",
            source.discoveries as f64,
        )?;
        if monitor.store().is_some() {
            let help = "Is 1 if the last successful sweep was stored in the history, else 0.";
            page.add_one("history_success", help, monitor.was_stored.into())?;
        }
        let help = "The number of input files, such as --drained, that could not be read again.";
        page.add_one("broken_files", help, monitor.standards.broken_files() as f64)?;
        if let Some(snapshot) = source.snapshot() {
            page.add_time("sweep_timestamp_seconds", "When the last sweep began.", snapshot.time)?;
            add_failures(&mut page, snapshot)?;
            findings::add(&mut page, monitor)?;
            self.add_subnet(&mut page, snapshot)?;
            let wanted = |port: &Port<'_>| self.wants(*port);
            let ports = self.labeller.ports(&snapshot.fabric, wanted);
            add_links(&mut page, &ports, &snapshot.fabric)?;
            if !self.selection.lean {
                add_link_details(&mut page, &ports)?;
            }
            self.add_counters(&mut page, &ports, snapshot)?;
            source.physical.add_to(&mut page, self.labeller, wanted)?;
        }
        Ok(())
    }

    fn wants(&self, port: Port<'_>) -> bool {
        let is_used = || {
            port.link().is_some_and(|link| link.width().is_some())
                || self.labeller.peer(port).is_some()
        };
        let is_chosen = match port.node().switch_info() {
            Some(switch) => port.number() > 0 || (switch.enhanced_port0() && !self.selection.lean),
            None => port.node().is_switch() || !self.selection.switches_only,
        };
        is_chosen && (!self.selection.lean || is_used())
    }

    fn add_subnet(&self, page: &mut Page, snapshot: &Snapshot) -> Result<()> {
        if !snapshot.lacks_managers() {
            let help = "The number of subnet managers that claim to be the master.";
            page.add_one("master_subnet_managers", help, snapshot.masters().count() as f64)?;
        }

        let mut seen = HashSet::new();
        let nodes: Vec<_> =
            snapshot.fabric.nodes().filter(|node| seen.insert(node.guid())).collect();
        let shape = Shape::with_names(&snapshot.fabric, &self.labeller.names);
        let places = nodes.iter().map(|&node| {
            let host = shape.host_name(node);
            let labels = self.labeller.node(node).with_known("host", host);
            (labels.with_known("tier", shape.tier(node)), 1.0)
        });
        page.add(
            "node_place_info",
            "Is 1 for each node, labelled with an adapter's host or a switch's tier (0 for leaves).",
            places,
        )?;
        if self.selection.lean {
            return Ok(());
        }
        let nodes = nodes.into_iter().map(|node| {
            let labels = self
                .labeller
                .node(node)
                .with("vendor_id", format_args!("{:#x}", node.info().vendor_id()))
                .with("device_id", format_args!("{:#x}", node.info().device_id()));
            (labels.with_known("lid", node.lid()), 1.0)
        });
        page.add(
            "node_info",
            "Is 1 for each node, labelled with its vendor ID, device ID and LID.",
            nodes,
        )
    }

    fn add_counters(&self, page: &mut Page, ports: &Ports<'_>, snapshot: &Snapshot) -> Result<()> {
        let reading =
            |port: Port<'_>, counter| snapshot.counters.get(port.id())?.counters.get(counter);
        let counters = self.selection.counters();
        for &counter in &counters {
            let value = |port: Port<'_>| Some(reading(port, counter)?.value() as f64);
            page.add_each(ports, &name_of(counter), counter.description(), value)?;
        }
        let saturated = ports.iter().flat_map(|(port, labels)| {
            let stuck = counters
                .iter()
                .filter(|&&counter| reading(*port, counter).is_some_and(Reading::is_saturated));
            stuck.map(|counter| (labels.clone().with("counter", counter), 1.0))
        });
        page.add(
            "port_saturated",
            "Is 1 for each port counter that has reached its maximum and stopped counting.",
            saturated,
        )
    }
}

fn add_failures(page: &mut Page, snapshot: &Snapshot) -> Result<()> {
    let faults =
        snapshot.fabric.faults().iter().filter(|fault| fault.kind != FaultKind::DuplicateGuid);
    let failures = [
        ("topology", faults.count()),
        ("counters", snapshot.gaps_in(Part::Counters).count()),
        ("managers", snapshot.gaps_in(Part::Manager).count()),
    ];
    let failures = failures.map(|(part, count)| (Labels::of("part", part), count as f64));
    page.add(
        "sweep_failures",
        "The number of nodes and ports that the last sweep could not read.",
        failures,
    )
}

fn add_links(page: &mut Page, ports: &Ports<'_>, fabric: &Fabric) -> Result<()> {
    let help = "The nominal rate of a link that is up.";
    page.add_each(ports, "rate_bytes_per_second", help, |port| {
        Some(port.link()?.rate_gbps()? * BYTES_PER_GIGABIT)
    })?;
    let unanswered = fabric
        .faults()
        .iter()
        .filter(|fault| matches!(fault.kind, FaultKind::SilentPeer | FaultKind::BadPeer));
    let silent: HashSet<_> =
        unanswered.filter_map(|fault| Some(fault.node.port(fault.port?))).collect();
    let help = "Is 1 for each port whose link is up but whose peer does not answer.";
    page.add_each(ports, "peer_silent", help, |port| silent.contains(&port.id()).then_some(1.0))
}

fn add_link_details(page: &mut Page, ports: &Ports<'_>) -> Result<()> {
    let help = "The port's logical state: 1 Down, 2 Initialize, 3 Armed, 4 Active.";
    page.add_each(ports, "state", help, |port| Some(port.info()?.port_state().0.into()))?;
    let help = "The port's physical state: 2 Polling, 3 Disabled, 4 training, 5 LinkUp.";
    page.add_each(ports, "physical_state", help, |port| {
        Some(port.info()?.physical_state().0.into())
    })?;
    page.add_each(ports, "lanes", "The number of active lanes of a link that is up.", |port| {
        Some(port.width()?.lanes().into())
    })?;
    let speeds = ports
        .iter()
        .filter_map(|(port, labels)| Some((labels.clone().with("speed", port.speed()?), 1.0)));
    page.add(
        "port_speed_info",
        "Is 1 for each port whose link is up, labelled with its speed.",
        speeds,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_counter_has_a_name_of_its_own_in_base_units() {
        let names: HashSet<String> = Counter::ALL.iter().map(|&counter| name_of(counter)).collect();
        assert_eq!(names.len(), Counter::ALL.len());
        for name in ["xmit_bytes_total", "unicast_rcv_packets_total", "link_downed_total"] {
            assert!(names.contains(name), "{name}");
        }
    }
}
