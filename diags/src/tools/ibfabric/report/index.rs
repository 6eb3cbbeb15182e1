//! The data that the page's script searches and shows. All its texts are already formatted.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use ib_mad::fabric::Port;
use ib_mad::health::{Finding, Severity};
use ib_mad::traffic::Traffic;
use serde_json::{Value, json};

use super::devices::{Device, DeviceId, Devices, End, Source};
use super::map::{Counts, Map};
use super::readings;
use crate::text::is_unsafe;
use crate::tools::ibfabric::describe;

/// A string table that stores each repeated text once. Number 0 is the empty string.
struct Texts(HashMap<String, usize>);

impl Texts {
    fn number(&mut self, text: String) -> usize {
        let next = self.0.len();
        *self.0.entry(text).or_insert(next)
    }

    fn into_list(self) -> Vec<String> {
        let mut texts = Vec::from_iter(self.0);
        texts.sort_unstable_by_key(|&(_, number)| number);
        texts.into_iter().map(|(text, _)| text).collect()
    }
}

struct Index<'i, 'a> {
    devices: &'i Devices<'a>,
    map: &'i Map,
    traffic: Option<&'i Traffic>,
    texts: Texts,
}

/// JSON, compressed with gzip and in base64, so that nothing in it can end a `script` element.
pub(super) fn packed(
    devices: &Devices<'_>,
    map: &Map,
    traffic: Option<&Traffic>,
    csv: &str,
) -> Result<String> {
    let mut index = Index { devices, map, traffic, texts: Texts([(String::new(), 0)].into()) };
    let entries: Vec<_> = (0..devices.list.len()).map(|device| index.device(device)).collect();
    let findings = devices.findings().enumerate().map(|(number, each)| index.finding(number, each));
    let findings: Vec<_> = findings.collect();
    let document = json!({
        "devices": entries,
        "findings": findings,
        "hosts": hosts(devices),
        "lines": map.lines(devices),
        "readings": readings::HEADINGS,
        "texts": index.texts.into_list(),
        "csv": csv,
    });
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(document.to_string().replace(is_unsafe, " ").as_bytes())?;
    Ok(BASE64_STANDARD.encode(packer.finish()?))
}

/// A host's adapters, and the numbers of the findings that cut it off and that slow it.
#[derive(Default)]
struct Host {
    adapters: Vec<DeviceId>,
    cut_off: Vec<usize>,
    slowed: Vec<usize>,
}

fn hosts(devices: &Devices<'_>) -> Vec<Value> {
    let mut hosts = BTreeMap::<&str, Host>::new();
    for (id, device) in devices.list.iter().enumerate() {
        if let Some(host) = &device.host {
            hosts.entry(host).or_default().adapters.push(id);
        }
    }
    for (number, finding) in devices.findings().enumerate() {
        for host in &finding.hosts.cut_off {
            hosts.entry(host).or_default().cut_off.push(number);
        }
        for host in &finding.hosts.slowed {
            hosts.entry(host).or_default().slowed.push(number);
        }
    }
    let entry = |(name, host): (_, Host)| json!([name, host.adapters, host.cut_off, host.slowed]);
    hosts.into_iter().map(entry).collect()
}

impl Index<'_, '_> {
    /// There are many devices and ports, so their fields have no keys. `data.js` names them.
    fn device(&mut self, id: DeviceId) -> Value {
        let device = &self.devices.list[id];
        let Device { key, name, label, .. } = device;
        let node = device.node();
        let described = node.and_then(|node| node.description()).map(ToString::to_string);
        let aliases = [Some(name.clone()), described].into_iter().flatten();
        let mut aliases: Vec<_> = aliases.filter(|alias| alias.trim() != label).collect();
        aliases.dedup();
        let address = |port: Port<'_>| {
            let guid = Some(port.guid().to_string()).filter(|guid| guid != key);
            json!([port.lid().map_or(0, |lid| lid.0), port.lids().count(), guid])
        };
        let addresses = node.iter().flat_map(|node| node.end_ports()).map(address);
        let last = device
            .last_addresses
            .iter()
            .map(|&(guid, lid)| json!([lid.map_or(0, |lid| lid.0), 1, guid.to_string()]));
        let addresses = addresses.chain(last);
        let facts = self.facts(id, device);
        json!([
            key,
            label,
            aliases,
            self.texts.number(facts),
            node.is_some(),
            self.devices.is_built_in(id),
            Vec::from_iter(addresses),
            self.map.tiles_of(self.devices, id),
            self.ports(device),
        ])
    }

    fn facts(&self, id: DeviceId, device: &Device<'_>) -> String {
        let Devices { snapshot, shape, .. } = self.devices;
        let mut facts = vec![match device.source {
            Source::Seen(node) => describe::node(shape, node),
            Source::Absent => "Not seen in the fabric".into(),
            Source::Unidentified => "Nothing names it; --plan or --since would".into(),
        }];
        facts.extend(device.node().into_iter().flat_map(|node| readings::of_node(snapshot, node)));
        facts.extend(Counts::of(self.devices, id).in_words());
        facts.join(", ")
    }

    fn ports(&mut self, device: &Device<'_>) -> Vec<Value> {
        let mut ports = BTreeMap::new();
        for (&number, &far) in &device.expected {
            ports.insert(number, (Some(far), vec!["not seen".to_owned()]));
        }
        let seen = device.node().into_iter().flat_map(|node| node.ports());
        for port in seen.filter(|port| port.number() > 0) {
            let peer = port.peer().map(|peer| (peer.node().id().index(), Some(peer.number())));
            let far = peer.or(device.expected.get(&port.number()).copied());
            let texts = readings::of_port(self.devices.snapshot, self.traffic, port);
            ports.insert(port.number(), (far, texts));
        }
        let entry = |(number, (far, texts)): (u8, (Option<End>, Vec<String>))| {
            let texts = Vec::from_iter(texts.into_iter().map(|text| self.texts.number(text)));
            let is_expected = u8::from(device.expected.contains_key(&number));
            json!([number, far.map(|far| far.0), far.and_then(|far| far.1), is_expected, texts])
        };
        ports.into_iter().map(entry).collect()
    }

    fn finding(&self, number: usize, finding: &Finding) -> Value {
        let places = finding
            .places
            .iter()
            .map(|place| Vec::from_iter(place.ends().filter_map(|end| self.devices.end(end))));
        let diagnosis = self.devices.diagnosis;
        let is_known = number >= diagnosis.findings.len() && finding.severity != Severity::Hint;
        json!({
            "severity": if is_known { "known" } else { finding.severity.name() },
            "summary": finding.summary,
            "message": finding.message,
            "next": finding.advice,
            "command": finding.command,
            "changes": finding.command_changes,
            "blamed": self.devices.blamed(number, finding),
            "places": Vec::from_iter(places),
        })
    }
}
