//! The report in the C tool's text format.

use std::io::{self, Write};

use ib_mad::fabric::Port;
use ib_mad::pma::{Counter, Kind, PortAttribute, PortReading, Reading};

use super::Show;
use super::report::{Finding, Report, Summary};
use crate::thresholds::Limits;
use crate::topology::{View, line};

pub(super) struct Text<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) limits: &'a Limits,
    pub(super) show: Show,
}

impl Text<'_> {
    pub(super) fn write(&self, out: &mut impl Write, report: &Report<'_>) -> io::Result<()> {
        for finding in &report.findings {
            match self.show.counters {
                true => self.traffic(out, finding)?,
                false => self.errors(out, finding)?,
            }
        }
        self.summary(out, &report.summary)
    }

    fn traffic(&self, out: &mut impl Write, finding: &Finding<'_>) -> io::Result<()> {
        let (guid, name) = (finding.node.guid().0, self.view.name(finding.node));
        writeln!(out, "Data Counters for {guid:#x} \"{name}\"")?;
        for &(port, reading) in &finding.ports {
            write!(out, "   GUID {guid:#x} port {}:", port.number())?;
            for (counter, value) in
                reading.counters.iter().filter(|(counter, _)| counter.is_traffic())
            {
                scaled(out, counter, value)?;
            }
            writeln!(out)?;
            self.link(out, port)?;
        }
        Ok(())
    }

    fn errors(&self, out: &mut impl Write, finding: &Finding<'_>) -> io::Result<()> {
        let name = self.view.name(finding.node);
        match finding.node.port(0).filter(|_| finding.node.is_switch()) {
            Some(port) => {
                writeln!(out, "Errors for {:#x} \"{name}\"", port.guid().0)?;
                if let Some(sum) = finding.sum {
                    write!(out, "   GUID {:#x} port ALL:", port.guid().0)?;
                    self.exceeded(out, sum)?;
                }
            }
            None => writeln!(out, "Errors for \"{name}\"")?,
        }
        for &(port, reading) in &finding.ports {
            write!(out, "   GUID {:#x} port {}:", port.guid().0, port.number())?;
            self.exceeded(out, reading)?;
            self.link(out, port)?;
        }
        Ok(())
    }

    fn exceeded(&self, out: &mut impl Write, reading: &PortReading) -> io::Result<()> {
        for (counter, value) in self.limits.thresholds.exceeded(&reading.counters) {
            match value.bits() {
                u64::BITS => scaled(out, counter, value)?,
                _ => write!(out, " [{counter} == {}]", value.raw())?,
            }
            match counter {
                Counter::PortRcvErrors => causes(out, reading.rcv_error_details)?,
                Counter::PortXmitDiscards => causes(out, reading.xmit_discard_details)?,
                _ => {}
            }
        }
        for (counter, value) in reading.counters.iter() {
            if self.show.data && counter.is_traffic() && value.raw() > 0 {
                scaled(out, counter, value)?;
            }
        }
        writeln!(out)
    }

    fn link(&self, out: &mut impl Write, port: Port<'_>) -> io::Result<()> {
        if !self.show.report_port {
            return Ok(());
        }
        write!(out, "       Link info: {:6}", View::lid(port))?;
        line::socket(out, self.view, port)?;
        write!(out, " ==")?;
        line::state(out, port)?;
        write!(out, "==>  ")?;
        match port.peer() {
            Some(peer) => {
                write!(out, "{} ", peer.guid())?;
                line::peer(out, self.view, port, peer)?;
            }
            None => write!(out, "{}", line::NO_PEER)?,
        }
        writeln!(out)
    }

    /// As in the C tool, a node or port that did not answer counts both as checked and as a
    /// failure.
    fn summary(&self, out: &mut impl Write, summary: &Summary) -> io::Result<()> {
        let Summary { bad_nodes, bad_ports, failures, .. } = summary;
        let nodes = summary.nodes_checked + summary.nodes_unchecked;
        let ports = summary.ports_checked + summary.ports_unchecked;
        writeln!(out, "\n## Summary: {nodes} nodes checked, {bad_nodes} bad nodes found")?;
        writeln!(
            out,
            "##          {ports} ports checked, {bad_ports} ports have errors beyond threshold"
        )?;
        write!(out, "## Thresholds: ")?;
        for (counter, threshold) in &self.limits.given {
            write!(out, "[{counter} = {threshold}]")?;
        }
        if *failures > 0 {
            write!(out, "\n##          {failures} PMA query failures")?;
        }
        write!(out, "\n## Suppressed:")?;
        for label in &self.limits.suppressed {
            write!(out, " {label}")?;
        }
        writeln!(out)
    }
}

fn causes<A: PortAttribute>(out: &mut impl Write, details: Option<A>) -> io::Result<()> {
    for (_, field) in A::counters() {
        match details.map_or(0, |details| field.number(details.as_bytes())) {
            0 => {}
            count => write!(out, " [{} == {count}]", field.label())?,
        }
    }
    Ok(())
}

fn scaled(out: &mut impl Write, counter: Counter, reading: Reading) -> io::Result<()> {
    let (label, raw) = (counter.label(), reading.raw());
    let is_data = counter.kind() == Kind::Data;
    let (number, prefix) = scale(raw, reading.value() as f32);
    let unit = if is_data { "B" } else { "" };
    match raw {
        // Most counters are 0, and a literal is much faster to print than a float.
        0 => write!(out, " [{label} == 0 (0.000{unit})]"),
        _ => write!(out, " [{label} == {raw} ({number:.3}{prefix}{unit})]"),
    }
}

/// `value` under a binary prefix. The C tool's digits come from single precision, and it chooses
/// the prefix by the raw count, so exactly 1024 bytes stay `1024.000B`.
#[doc(alias = "conv_cnt_human_readable")]
fn scale(raw: u64, value: f32) -> (f32, &'static str) {
    const PREFIXES: [&str; 7] = ["", "K", "M", "G", "T", "P", "E"];
    let under = |power: u32| value / (1u64 << (10 * power)) as f32;
    let mut power = raw.checked_ilog(1024).unwrap_or(0);
    power += u32::from(under(power) > 1024.0);
    (under(power), PREFIXES[power as usize])
}
