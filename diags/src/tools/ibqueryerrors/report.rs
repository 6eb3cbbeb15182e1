//! Selects the readings to show, and computes the summary's counts.

use ib_mad::fabric::{Node, Port};
use ib_mad::pma::{
    ALL_PORTS, Capabilities, Counters, PortAttribute, PortReading, Readings, Sweep, SweepError,
    Thresholds,
};

/// A node with something to show.
pub(super) struct Finding<'a> {
    pub(super) node: Node<'a>,
    /// The sum of a switch's ports, if that is past a threshold.
    pub(super) sum: Option<&'a PortReading>,
    pub(super) ports: Vec<(Port<'a>, &'a PortReading)>,
}

#[derive(Clone, Copy, Default, serde::Serialize)]
pub(super) struct Summary {
    pub(super) nodes_checked: usize,
    pub(super) nodes_unchecked: usize,
    pub(super) bad_nodes: usize,
    pub(super) ports_checked: usize,
    pub(super) ports_unchecked: usize,
    pub(super) bad_ports: usize,
    /// How many queries fail when each port is asked by itself, as the C tool does.
    #[serde(skip)]
    pub(super) failures: usize,
}

#[derive(Default)]
pub(super) struct Report<'a> {
    pub(super) findings: Vec<Finding<'a>>,
    pub(super) summary: Summary,
}

impl<'a> Report<'a> {
    /// With no thresholds, every port that was read is shown and none is bad.
    pub(super) fn new(
        nodes: impl Iterator<Item = Node<'a>>,
        readings: &'a Readings,
        thresholds: Option<&Thresholds>,
    ) -> Self {
        let mut report = Self::default();
        for node in nodes {
            report.add(node, readings, thresholds);
        }
        report
    }

    fn add(&mut self, node: Node<'a>, readings: &'a Readings, thresholds: Option<&Thresholds>) {
        let exceeds = |reading: &PortReading| {
            thresholds.is_some_and(|limits| limits.exceeded(&reading.counters).next().is_some())
        };
        let read = |port: Port<'a>| Some((port, readings.get(port.id())?));
        let sum = readings.get(node.id().port(ALL_PORTS));
        let finding = Finding {
            node,
            sum: sum.filter(|sum| exceeds(sum)),
            ports: Sweep::ports_of(node)
                .filter_map(read)
                .filter(|(_, reading)| thresholds.is_none() || exceeds(reading))
                .collect(),
        };
        let is_shown = finding.sum.is_some() || !finding.ports.is_empty();
        self.summary.count(node, readings, thresholds.is_some() && !is_shown);
        if is_shown && thresholds.is_some() {
            self.summary.bad_nodes += 1;
            self.summary.bad_ports += finding.ports.len();
        }
        self.findings.extend(is_shown.then_some(finding));
    }
}

impl Summary {
    fn count(&mut self, node: Node<'_>, readings: &Readings, is_clean: bool) {
        let own = readings.of(node.id());
        let is_unread = |port: &Port<'_>| readings.get(port.id()).is_none();
        let mut unread: Vec<u8> =
            Sweep::ports_of(node).filter(is_unread).map(|port| port.number()).collect();
        let has_sum = own.iter().any(PortReading::is_sum);
        let offers_sum = |reading: &PortReading| {
            reading.counters.capabilities().contains(Capabilities::ALL_PORT_SELECT)
        };

        // A sum without errors covers every port of the node, cabled or not.
        if is_clean && (has_sum || (unread.is_empty() && own.iter().any(offers_sum))) {
            self.ports_checked += usize::from(node.info().num_ports());
            unread.clear();
        } else {
            self.ports_checked += own.len() - usize::from(has_sum);
        }
        self.ports_unchecked += unread.len();
        self.nodes_checked += usize::from(!own.is_empty());
        self.nodes_unchecked += usize::from(own.is_empty());
        self.failures += failed_queries(node, readings, &unread);
    }
}

/// Counts failed queries as the C tool would: one if the agent's ClassPortInfo failed, one for each
/// unread port, and one for each other failed read.
fn failed_queries(node: Node<'_>, readings: &Readings, unread: &[u8]) -> usize {
    let rest =
        &readings.failures[readings.failures.partition_point(|failure| failure.node < node.id())..];
    let failures = &rest[..rest.partition_point(|failure| failure.node == node.id())];
    // A snapshot stores no failures, so a node with no readings must have had a failed agent.
    let mut agent_failed = failures.is_empty() && readings.of(node.id()).is_empty();
    let mut further = 0;
    for failure in failures {
        match failure.error {
            SweepError::Read(_) if failure.port.is_some_and(|port| unread.contains(&port)) => {}
            SweepError::Read(_) => further += 1,
            SweepError::Reset(_) | SweepError::Unconfirmed(_) => {}
            _ => agent_failed = true,
        }
    }
    usize::from(agent_failed) + unread.len() + further
}

/// Stored readings, and the sums that their switches would have answered with.
pub(super) fn with_sums<'a>(
    switches: impl Iterator<Item = Node<'a>>,
    stored: &Readings,
) -> Readings {
    let sum = |switch: Node<'_>| {
        let ports = stored.of(switch.id());
        let capabilities = ports.first()?.counters.capabilities();
        let is_whole = Sweep::ports_of(switch)
            .map(|port| port.number())
            .eq(ports.iter().map(|reading| reading.port));
        (is_whole && capabilities.contains(Capabilities::ALL_PORT_SELECT)).then(|| {
            let (basic, extended) =
                (total(ports, Counters::basic), total(ports, Counters::extended));
            PortReading::new(
                switch.id().port(ALL_PORTS),
                Counters::new(capabilities, basic, extended),
            )
        })
    };
    stored.ports.iter().copied().chain(switches.filter_map(sum)).collect()
}

fn total<A: PortAttribute>(ports: &[PortReading], part: fn(&Counters) -> Option<&A>) -> Option<A> {
    let add = |sum: A, port: &PortReading| Some(sum.saturating_add(part(&port.counters)?));
    ports.iter().try_fold(A::default(), add)
}
