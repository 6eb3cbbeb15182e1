//! `-k` and `-K`: which counters to clear, once the report has been delivered.

use std::collections::HashSet;
use std::fmt::Write;

use anyhow::Result;
use ib_mad::fabric::{Fabric, Node};
use ib_mad::pma::{
    ALL_PORTS, Counter, PortAttribute, PortRcvErrorDetails, PortReading, PortXmitDiscardDetails,
    Readings, Reset, Resets, ServiceLevels, SweepError, SweepFailure, Thresholds,
};
use ib_mad::{Address, Status};

use super::agent_lid;
use crate::context::Context;
use crate::topology::{self, View};

/// The options that clear counters.
#[derive(Clone, Copy, clap::Args)]
pub(super) struct Clear {
    /// Clear the errors that were read; those not in the report are listed on standard error
    #[arg(short = 'k', long)]
    pub(super) clear_errors: bool,
    /// Clear the data and packet counters of each port that was read, whether shown or not
    #[arg(short = 'K', long)]
    clear_counts: bool,
}

/// What is to be cleared at one port, or at all ports of a switch.
struct Target<'a> {
    node: Node<'a>,
    reading: &'a PortReading,
    counters: Vec<Counter>,
}

/// All that is to be cleared.
pub(super) struct Clearing<'a>(Vec<Target<'a>>);

impl Clear {
    pub(super) fn is_asked(self) -> bool {
        self.clear_errors || self.clear_counts
    }

    /// An error counter that was read as 0 is left alone, since nobody has seen what it holds now.
    pub(super) fn plan<'a>(
        self,
        fabric: &'a Fabric,
        readings: &'a Readings,
        thresholds: &Thresholds,
    ) -> Clearing<'a> {
        let target = |reading: &'a PortReading| {
            let clears_traffic = self.clear_counts && !has_failed(readings, reading);
            let is_due = |counter: &Counter| match counter.is_traffic() {
                true => clears_traffic,
                false => {
                    let value = reading.counters.get(*counter);
                    self.clear_errors && value.is_some_and(|value| value.raw() > 0)
                }
            };
            let counters = Counter::ALL.iter().copied().filter(is_due).collect();
            Some(Target { node: fabric.node(reading.node)?, reading, counters })
        };
        // The ports behind a sum with errors are cleared one by one, as far as they were read.
        let stands_alone = |reading: &&PortReading| {
            !reading.is_sum() || thresholds.exceeded(&reading.counters).next().is_none()
        };
        let unconfirmed = readings.failures.iter().filter(|failure| is_unconfirmed(failure));
        let unconfirmed: HashSet<_> = unconfirmed.map(|failure| failure.node).collect();
        let confirmed =
            readings.ports.iter().filter(|reading| !unconfirmed.contains(&reading.node));
        Clearing(confirmed.filter(stands_alone).filter_map(target).collect())
    }
}

/// Whether a node's counters were read, but may be those of another, and so must stay.
pub(super) fn is_unconfirmed(failure: &SweepFailure) -> bool {
    matches!(failure.error, SweepError::Unconfirmed(_))
}

/// Whether a part of the port's counters is missing, though its agent has them.
fn has_failed(readings: &Readings, reading: &PortReading) -> bool {
    let place = (reading.node, Some(reading.port));
    let first = readings.failures.partition_point(|failure| (failure.node, failure.port) < place);
    let failures = readings.failures[first..].iter();
    failures.take_while(|failure| (failure.node, failure.port) == place).any(|failure| {
        matches!(&failure.error, SweepError::Read(read)
            if !read.status().is_some_and(Status::is_unsupported))
    })
}

impl Clearing<'_> {
    /// A line for each port with errors that a report by these thresholds leaves out.
    pub(super) fn unreported(
        &self,
        view: &View<'_>,
        thresholds: Option<&Thresholds>,
    ) -> Vec<String> {
        let line = |Target { node, reading, counters }: &Target<'_>| {
            let shown = thresholds.iter().flat_map(|limits| limits.exceeded(&reading.counters));
            let shown: Vec<_> = shown.map(|(counter, _)| counter).collect();
            let mut values = String::new();
            for (counter, value) in reading.counters.iter() {
                if !counter.is_traffic() && counters.contains(&counter) && !shown.contains(&counter)
                {
                    let _ = write!(values, " [{counter} == {}]", value.raw());
                }
            }
            let port = if reading.is_sum() { "ALL".into() } else { reading.port.to_string() };
            let (name, guid) = (view.name(*node), node.guid());
            (!values.is_empty())
                .then(|| format!("also clearing \"{name}\" ({guid}) port {port}:{values}"))
        };
        self.0.iter().filter_map(line).collect()
    }

    /// Clears the counters, names those that stay, and tells whether all are cleared.
    pub(super) fn run(&self, cx: &mut Context, levels: &ServiceLevels) -> Result<bool> {
        let (mut targets, mut resets) = (Vec::new(), Vec::new());
        for target in &self.0 {
            if let Some(lid) = agent_lid(target.node, target.reading.port) {
                resets.extend(target.resets(levels.address(lid)));
                targets.resize(resets.len(), target);
            }
        }
        let results = cx.sweep("clearing counters", |client| client.run(Resets::new(resets)))?;
        for (target, result) in targets.iter().zip(&results) {
            if let Err(error) = result {
                let port = Some(target.reading.port).filter(|&port| port != ALL_PORTS);
                topology::problem(cx, target.node, port, error);
            }
        }
        Ok(results.iter().all(Result::is_ok))
    }
}

impl Target<'_> {
    fn resets(&self, to: Address) -> Vec<Reset> {
        let (reading, capabilities) = (self.reading, self.reading.counters.capabilities());
        let mut resets = Reset::of_counters(to, reading.port, capabilities, &self.counters);
        let (rcv, xmit) = (reading.rcv_error_details, reading.xmit_discard_details);
        resets.extend(self.causes::<PortRcvErrorDetails>(to, Counter::PortRcvErrors, rcv));
        resets.extend(self.causes::<PortXmitDiscardDetails>(to, Counter::PortXmitDiscards, xmit));
        resets
    }

    /// The causes of a counter are cleared with it, if they were read.
    fn causes<A: PortAttribute>(&self, to: Address, of: Counter, read: Option<A>) -> Option<Reset> {
        let is_due = read.is_some() && self.counters.contains(&of);
        is_due.then(|| Reset::new::<A>(to, self.reading.port, u16::MAX.into()))
    }
}
