//! The top of the page: the verdict, the harmed hosts, and what was examined.

use std::collections::HashSet;

use ib_mad::health::{Diagnosis, Severity};
use ib_mad::names::is_name;
use ib_mad::shape::{Role, Wiring};
use maud::{Markup, html};

use super::devices::Devices;
use super::marks::sign;
use crate::tools::ibfabric::text::{self, count};

pub(super) fn verdict(diagnosis: &Diagnosis) -> String {
    match diagnosis.findings.len() {
        0 => text::no_findings(diagnosis),
        found => count(found, "finding") + &text::for_hosts(diagnosis),
    }
}

pub(super) fn html(devices: &Devices<'_>, tasks: usize) -> Markup {
    let diagnosis = devices.diagnosis;
    let of =
        |severity| diagnosis.findings.iter().filter(|finding| finding.severity == severity).count();
    let left_out = Vec::from_iter(text::left_out(diagnosis));
    let (critical, warnings) = (of(Severity::Critical), of(Severity::Warning));
    html! {
        header {
            h1 { "Fabric report: " (verdict(diagnosis)) }
            nav {
                @if critical > 0 {
                    a.badge.critical href="#findings" { (sign(Severity::Critical)) " " (critical) " critical" }
                }
                @if warnings > 0 {
                    a.badge.warning href={ "#f" (critical) } { (sign(Severity::Warning)) " " (count(warnings, "warning")) }
                }
                @if !diagnosis.unchecked.is_empty() { a.badge.hint href="#unchecked" { "not all checked" } }
                @if tasks > 0 { a.screen href="#work" { "Work list (" (tasks) ")" } }
            }
            @for (harm, hosts) in text::harmed(&diagnosis.findings) {
                @if let Some(list) = text::host_list(&hosts) {
                    @let named = hosts.iter().filter(|host| is_name(host)).count();
                    p.harm {
                        b { @if named > 0 { (count(named, "host")) } @else { "Hosts" } " " (harm) ": " }
                        span.hosts { (list) }
                    }
                }
            }
            p.quiet #census {
                (census(devices))
                (text::as_of(devices.snapshot))
                @if let Some(port) = &diagnosis.local_port { ", seen from " bdi { (port) } }
                ". Checked: "
                @if diagnosis.checked.is_empty() { "nothing" } @else { (diagnosis.checked.join(", ")) }
                "."
                @if !left_out.is_empty() { " Findings left out: " (left_out.join(", ")) "." }
            }
        }
    }
}

/// Such as `8 hosts with 64 adapters, 12 switches, 128 cables`. Built-in nodes are not counted.
fn census(devices: &Devices<'_>) -> String {
    let (fabric, shape) = (&devices.snapshot.fabric, &devices.shape);
    let with_role = |role| fabric.nodes().filter(|&node| shape.role(node) == role).count();
    let links = |wiring| fabric.cables().filter(|&(end, _)| shape.wiring(end) == wiring).count();
    let seen = devices.list.iter().filter(|device| device.node().is_some());
    let (named, nameless): (Vec<_>, Vec<_>) =
        seen.filter_map(|device| device.host.as_ref()).partition(|host| is_name(host));
    let hosts = named.iter().collect::<HashSet<_>>().len();
    let switch = if links(Wiring::Backplane) > 0 { "switch chip" } else { "switch" };

    let mut parts =
        vec![format!("{} with {}", count(hosts, "host"), count(named.len(), "adapter"))];
    if !nameless.is_empty() {
        parts.push(format!("{} with no host name", count(nameless.len(), "adapter")));
    }
    let others = [
        (shape.rails(), "rail"),
        (fabric.switches().count(), switch),
        (with_role(Role::Router), "router"),
        (links(Wiring::Cable), "cable"),
    ];
    let others = others.into_iter().filter(|&(number, _)| number > 0);
    parts.extend(others.map(|(number, noun)| count(number, noun)));
    parts.join(", ")
}
