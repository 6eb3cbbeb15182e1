//! The JSON form of a report.

use ib_mad::pma::{Counter, PortAttribute, PortReading, Reading};
use serde::Serialize;
use serde_json::Value;

use super::Show;
use super::report::{Finding, Report, Summary};
use crate::output::json::CountersJson;
use crate::thresholds::Limits;
use crate::topology::View;
use crate::topology::json::{self, Each};

#[derive(Serialize)]
struct Document<N> {
    nodes: N,
    summary: Summary,
    thresholds: Value,
}

#[derive(Serialize)]
struct NodeJson {
    #[serde(flatten)]
    node: Value,
    all_ports: Option<ReadingJson>,
    ports: Vec<PortJson>,
}

#[derive(Serialize)]
struct PortJson {
    #[serde(flatten)]
    port: Value,
    #[serde(flatten)]
    reading: ReadingJson,
}

#[derive(Serialize)]
struct ReadingJson {
    exceeded: Option<Vec<&'static str>>,
    counters: CountersJson,
    rcv_error_details: Option<CountersJson>,
    xmit_discard_details: Option<CountersJson>,
}

pub(super) fn document<'a>(
    view: &'a View<'_>,
    limits: &'a Limits,
    show: Show,
    report: &'a Report<'_>,
) -> impl Serialize + 'a {
    let node = move |finding: &Finding<'_>| NodeJson {
        node: json::node(view, finding.node),
        all_ports: finding.sum.map(|sum| reading(sum, limits, show)),
        ports: Vec::from_iter(finding.ports.iter().map(|&(port, read)| PortJson {
            port: json::port(view, port),
            reading: reading(read, limits, show),
        })),
    };
    let threshold = |counter: &Counter| {
        let is_checked = !limits.suppressed.contains(&counter.label());
        (counter.name(), is_checked.then(|| limits.thresholds.get(*counter)))
    };
    let errors = Counter::ALL.iter().filter(|counter| !counter.is_traffic());
    Document {
        nodes: Each(report.findings.iter().map(node)),
        summary: report.summary,
        thresholds: errors.map(threshold).collect(),
    }
}

fn reading(reading: &PortReading, limits: &Limits, show: Show) -> ReadingJson {
    let exceeded = limits.thresholds.exceeded(&reading.counters);
    let shown = Counter::ALL.iter().filter(|counter| counter.is_traffic() || !show.counters);
    ReadingJson {
        exceeded: (!show.counters).then(|| exceeded.map(|(counter, _)| counter.name()).collect()),
        counters: CountersJson(
            shown.map(|&counter| (counter.name(), reading.counters.get(counter))).collect(),
        ),
        rcv_error_details: reading.rcv_error_details.map(details),
        xmit_discard_details: reading.xmit_discard_details.map(details),
    }
}

fn details<A: PortAttribute>(details: A) -> CountersJson {
    let fields = A::counters().map(|(_, field)| field);
    let readings = fields.map(|field| (field.name(), Some(Reading::of(field, details.as_bytes()))));
    CountersJson(readings.collect())
}
