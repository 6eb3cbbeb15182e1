//! A sweep in Prometheus's text format.

use std::collections::{BTreeMap, HashSet};
use std::time::SystemTime;

use anyhow::Result;
use ib_mad::fabric::{Fabric, FaultKind, Port};
use ib_mad::health::{self, Checks, Kind};
use ib_mad::names::NameMap;
use ib_mad::pma::{Counter, Reading};
use ib_mad::snapshot::{Part, Snapshot};
use prometheus::proto::{self, LabelPair, Metric, MetricFamily, MetricType};
use prometheus::{Encoder, TextEncoder};

use super::labels::{Labeller, kind, label};
use super::source::Source;

const BYTES_PER_GIGABIT: f64 = 1e9 / 8.0;

type Sample = (Vec<LabelPair>, f64);
pub(super) type Ports<'a> = [(Port<'a>, Vec<LabelPair>)];

pub(super) struct Metrics {
    labeller: Labeller,
    counters: Vec<Counter>,
    switches_only: bool,
}

/// The text so far.
#[derive(Default)]
pub(super) struct Page(Vec<u8>);

impl Page {
    /// Adds a metric, unless it has no sample. By convention the name says whether it is a counter.
    pub(super) fn add(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = Sample>,
    ) -> Result<()> {
        let is_counter = name.ends_with("_total");
        let metric = |(labels, value)| {
            let mut metric = Metric::from_label(labels);
            let (mut counter, mut gauge) = (proto::Counter::default(), proto::Gauge::default());
            counter.set_value(value);
            gauge.set_value(value);
            if is_counter {
                metric.set_counter(counter)
            } else {
                metric.set_gauge(gauge)
            }
            metric
        };
        let mut family = MetricFamily::default();
        family.set_name(format!("ib_{name}"));
        family.set_help(help.to_owned());
        family.set_field_type(if is_counter { MetricType::COUNTER } else { MetricType::GAUGE });
        family.set_metric(samples.into_iter().map(metric).collect());
        if !family.get_metric().is_empty() {
            TextEncoder::new().encode(&[family], &mut self.0)?;
        }
        Ok(())
    }

    pub(super) fn add_one(&mut self, name: &str, help: &str, value: f64) -> Result<()> {
        self.add(name, help, [(Vec::new(), value)])
    }

    /// Adds a metric of each port that has a value. What is unknown has no sample, never a 0.
    pub(super) fn add_each(
        &mut self,
        ports: &Ports<'_>,
        name: &str,
        help: &str,
        value: impl Fn(Port<'_>) -> Option<f64>,
    ) -> Result<()> {
        let sample =
            |(port, labels): &(_, Vec<_>)| value(*port).map(|value| (labels.clone(), value));
        self.add(&format!("port_{name}"), help, ports.iter().filter_map(sample))
    }
}

fn with(labels: &[LabelPair], name: &str, value: impl ToString) -> Sample {
    ([labels, &[label(name, value)]].concat(), 1.0)
}

/// Such as `xmit_bytes_total` for PortXmitData.
fn name_of(counter: Counter) -> String {
    let name = counter.name().trim_start_matches("port_").trim_end_matches("_counter");
    name.replace("pkts", "packets").replace("data", "bytes") + "_total"
}

impl Metrics {
    /// With no `counters`, all are exported.
    pub(super) fn new(names: NameMap, counters: &[Counter], switches_only: bool) -> Self {
        let wanted =
            Counter::ALL.iter().filter(|counter| counters.is_empty() || counters.contains(counter));
        Self { labeller: Labeller::new(names), counters: wanted.copied().collect(), switches_only }
    }

    pub(super) fn render(&mut self, source: &Source) -> Result<Vec<u8>> {
        let mut page = Page::default();
        let success = f64::from(source.snapshot().is_some());
        page.add_one("sweep_success", "Whether the last sweep could use the local port.", success)?;
        page.add_one(
            "sweep_duration_seconds",
            "How long the last sweep took.",
            source.took.as_secs_f64(),
        )?;
        page.add_one("sweeps_total", "Sweeps of the fabric.", source.sweeps as f64)?;
        page.add_one(
            "discoveries_total",
            "Sweeps that discovered the topology anew.",
            source.discoveries as f64,
        )?;
        if let Some(snapshot) = source.snapshot() {
            add_failures(&mut page, snapshot)?;
            self.add_subnet(&mut page, snapshot, source)?;
            let wanted = |port: &Port<'_>| match port.node().switch_info() {
                Some(switch) => port.number() > 0 || switch.enhanced_port0(),
                None => port.node().is_switch() || !self.switches_only,
            };
            let ports = self.labeller.ports(&snapshot.fabric, wanted);
            add_links(&mut page, &ports, &snapshot.fabric)?;
            self.add_counters(&mut page, &ports, snapshot)?;
            source.physical.add_to(&mut page, &self.labeller, wanted)?;
        }
        Ok(page.0)
    }

    fn add_subnet(&self, page: &mut Page, snapshot: &Snapshot, source: &Source) -> Result<()> {
        let masters = snapshot.masters().count() as f64;
        page.add_one(
            "master_subnet_managers",
            "Subnet managers that claim to be the master.",
            masters,
        )?;

        let diagnosis = health::check(snapshot, &Checks::default());
        let mut found: BTreeMap<Kind, f64> = diagnosis.kinds().map(|kind| (kind, 0.0)).collect();
        for finding in &diagnosis.findings {
            *found.entry(finding.kind).or_default() += 1.0;
        }
        found.extend(&source.physical.findings);
        let found = found.into_iter().map(|(kind, count)| (vec![label("kind", kind)], count));
        page.add("findings", "What ibfabric check would report.", found)?;

        let mut seen = HashSet::new();
        let nodes: Vec<_> =
            snapshot.fabric.nodes().filter(|node| seen.insert(node.guid())).collect();
        // A series of its own, since one more label on another would break joins that ignore labels.
        let kinds = nodes
            .iter()
            .map(|&node| with(&[label("node_guid", node.guid())], "node_kind", kind(node)));
        page.add("node_kind_info", "A node's type, by the key that it has in JSON.", kinds)?;
        let nodes = nodes.into_iter().map(|node| {
            let mut labels = self.labeller.node(node);
            labels.push(label("vendor_id", format_args!("{:#x}", node.info().vendor_id())));
            labels.push(label("device_id", format_args!("{:#x}", node.info().device_id())));
            labels.extend(node.lid().map(|lid| label("lid", lid)));
            (labels, 1.0)
        });
        page.add("node_info", "A node that was found.", nodes)
    }

    fn add_counters(&self, page: &mut Page, ports: &Ports<'_>, snapshot: &Snapshot) -> Result<()> {
        let reading =
            |port: Port<'_>, counter| snapshot.counters.get(port.id())?.counters.get(counter);
        for &counter in &self.counters {
            let value = |port: Port<'_>| Some(reading(port, counter)?.value() as f64);
            page.add_each(ports, &name_of(counter), counter.description(), value)?;
        }
        let saturated = ports.iter().flat_map(|(port, labels)| {
            let stuck = self
                .counters
                .iter()
                .filter(|&&counter| reading(*port, counter).is_some_and(Reading::is_saturated));
            stuck.map(|counter| with(labels, "counter", counter))
        });
        page.add(
            "port_saturated",
            "A counter that is at its ceiling, and counts no more.",
            saturated,
        )
    }
}

fn add_failures(page: &mut Page, snapshot: &Snapshot) -> Result<()> {
    let time = snapshot.time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    page.add_one("sweep_timestamp_seconds", "When the last sweep began.", time.as_secs_f64())?;
    let faults =
        snapshot.fabric.faults().iter().filter(|fault| fault.kind != FaultKind::DuplicateGuid);
    let failures = [
        ("topology", faults.count()),
        ("counters", snapshot.gaps_in(Part::Counters).count()),
        ("managers", snapshot.gaps_in(Part::Manager).count()),
    ];
    let failures = failures.map(|(part, count)| (vec![label("part", part)], count as f64));
    page.add("sweep_failures", "Nodes and ports that the last sweep could not read.", failures)
}

fn add_links(page: &mut Page, ports: &Ports<'_>, fabric: &Fabric) -> Result<()> {
    let help = "The logical state: 1 Down, 2 Initialize, 3 Armed, 4 Active.";
    page.add_each(ports, "state", help, |port| Some(port.info()?.port_state().0.into()))?;
    let help = "The physical state: 2 Polling, 3 Disabled, 4 training, 5 LinkUp.";
    page.add_each(ports, "physical_state", help, |port| {
        Some(port.info()?.physical_state().0.into())
    })?;
    let help = "The nominal rate of a link that is up.";
    page.add_each(ports, "rate_bytes_per_second", help, |port| {
        Some(port.link()?.rate_gbps()? * BYTES_PER_GIGABIT)
    })?;
    page.add_each(ports, "lanes", "The width of a link that is up.", |port| {
        Some(port.width()?.lanes().into())
    })?;
    let unanswered = fabric
        .faults()
        .iter()
        .filter(|fault| matches!(fault.kind, FaultKind::SilentPeer | FaultKind::BadPeer));
    let silent: HashSet<_> =
        unanswered.filter_map(|fault| Some(fault.node.port(fault.port?))).collect();
    let help = "A link that is up, but whose other end does not answer.";
    page.add_each(ports, "peer_silent", help, |port| silent.contains(&port.id()).then_some(1.0))?;
    let speeds =
        ports.iter().filter_map(|(port, labels)| Some(with(labels, "speed", port.speed()?)));
    page.add("port_speed_info", "The name of the speed of a link that is up.", speeds)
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
