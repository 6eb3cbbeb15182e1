//! `-k` and `-K`: which counters to clear, once the report has been delivered.

use std::collections::HashSet;
use std::fmt::Write;

use anyhow::Result;
use ib_mad::fabric::{Fabric, Node};
use ib_mad::field::Field;
use ib_mad::pma::{
    ALL_PORTS, Counter, PortAttribute, PortRcvErrorDetails, PortReading, PortXmitDiscardDetails,
    Reading, Readings, Reset, Resets, ServiceLevels, SweepError, SweepFailure, Thresholds,
};
use ib_mad::{Address, Status};
use serde_json::{Value, json};

use super::agent_lid;
use crate::context::Context;
use crate::rises::{self, Rise};
use crate::topology::{self, View};

/// The options that clear counters.
#[derive(Clone, Copy, clap::Args)]
pub(super) struct Clear {
    /// Clear the error counters after reading them; cleared errors that the report omits are listed
    /// on standard error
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

/// How the clearing went.
pub(super) struct Cleared {
    pub(super) is_complete: bool,
    /// Whether errors counted after the report took a counter past its threshold.
    pub(super) has_exceeded: bool,
}

impl Clear {
    pub(super) fn is_asked(self) -> bool {
        self.clear_errors || self.clear_counts
    }

    /// Chooses the counters to clear. An error counter that was read as 0 is not cleared, since
    /// anything it has counted since would be lost unreported.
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
        // If a switch's sum has errors, clear its ports one by one, and only those that were read.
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

/// Whether the counters read for a node may belong to another node, and so must not be cleared.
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
        let line = |target: &Target<'_>| {
            let Target { node, reading, counters } = target;
            let shown = thresholds.iter().flat_map(|limits| limits.exceeded(&reading.counters));
            let shown: Vec<_> = shown.map(|(counter, _)| counter).collect();
            let mut values = String::new();
            for (counter, value) in reading.counters.iter() {
                if !counter.is_traffic() && counters.contains(&counter) && !shown.contains(&counter)
                {
                    let _ = write!(values, " [{counter} == {}]", value.raw());
                }
            }
            let place = || target.place(view.name(*node));
            (!values.is_empty()).then(|| format!("also clearing {}:{values}", place()))
        };
        self.0.iter().filter_map(line).collect()
    }

    /// Clears the counters, and reports failures and the errors counted after the report.
    pub(super) fn run(
        &self,
        cx: &mut Context,
        levels: &ServiceLevels,
        thresholds: &Thresholds,
    ) -> Result<Cleared> {
        let (mut targets, mut resets) = (Vec::new(), Vec::new());
        for target in &self.0 {
            if let Some(lid) = agent_lid(target.node, target.reading.port) {
                resets.extend(target.resets(levels.address(lid)));
                targets.resize(resets.len(), target);
            }
        }
        let outcomes = cx.sweep("clearing counters", |client| client.run(Resets::new(resets)))?;
        let (mut notes, mut late, mut has_exceeded) = (Vec::new(), Vec::<Value>::new(), false);
        for (target, outcome) in targets.iter().zip(&outcomes) {
            let port = Some(target.reading.port).filter(|&port| port != ALL_PORTS);
            if let Err(error) = &outcome.result {
                topology::problem(cx, target.node, port, error);
            }
            let counters = rises::find(outcome, |field| target.as_read(field));
            if counters.is_empty() {
                continue;
            }
            has_exceeded |= counters.iter().any(|rise| exceeds(rise, thresholds));
            notes.extend(rises::note(&target.place(&cx.names.name_of(target.node)), &counters));
            let node_guid = target.node.guid().to_string();
            late.push(json!({ "node_guid": node_guid, "port": port, "counters": counters }));
        }
        if cx.options.json {
            cx.print_json(&json!({ "risen_before_reset": late }))?;
        }
        cx.report_cleared(&notes)?;
        let is_complete = outcomes.iter().all(|outcome| outcome.result.is_ok());
        Ok(Cleared { is_complete, has_exceeded })
    }
}

fn exceeds(rise: &Rise, thresholds: &Thresholds) -> bool {
    Counter::from_name(rise.counter).is_some_and(|counter| rise.cleared > thresholds.get(counter))
}

impl Target<'_> {
    fn place(&self, name: &str) -> String {
        let port = if self.reading.is_sum() { "ALL".into() } else { self.reading.port.to_string() };
        format!("\"{name}\" ({}) port {port}", self.node.guid())
    }

    /// What the report read of a counter, or of one of its causes.
    fn as_read(&self, field: &Field) -> Option<Reading> {
        fn cause<A: PortAttribute>(details: Option<A>, field: &Field) -> Option<Reading> {
            let details =
                details.filter(|_| A::counters().any(|(_, own)| own.name() == field.name()));
            Some(Reading::of(field, details?.as_bytes()))
        }
        match Counter::from_name(field.name()) {
            Some(counter) => self.reading.counters.get(counter),
            None => cause(self.reading.rcv_error_details, field)
                .or_else(|| cause(self.reading.xmit_discard_details, field)),
        }
    }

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
