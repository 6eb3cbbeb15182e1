//! The sections that a file may lack: counters, subnet managers, firmware and cables.

use std::collections::BTreeMap;

use ib_umad::Guid;

use super::sections::{Row, Sections};
use crate::analysis::import::Error;
use crate::subnet::fabric::{Fabric, Node, Port};
use crate::subnet::phy::{self, NodeReading};
use crate::subnet::snapshot::{Gap, Manager, Part, Snapshot};
use crate::subnet::sweep::{PortReading, Sweep};
use crate::wire::field::{Layout, padded};
use crate::wire::pma::{Capabilities, Counter, Counters, PortCounters, PortCountersExtended};
use crate::wire::smp::{SmInfo, SmState};
use crate::wire::vendor::GeneralInfo;
use crate::wire::vendor::register::{CableType, Module};

/// No real counter gets this high, so this value marks a counter that was not read.
const NOT_READ: u64 = u64::MAX - 1;

pub(super) fn add(sections: &Sections, snapshot: &mut Snapshot) -> Result<(), Error> {
    add_counters(sections, snapshot)?;
    add_managers(sections, snapshot)?;
    if sections.has("NODES_INFO") || sections.has("CABLE_INFO") {
        add_firmware_and_cables(sections, snapshot)?;
    }
    Ok(())
}

fn node<'f>(fabric: &'f Fabric, row: &Row<'_>) -> Result<Node<'f>, String> {
    let node = fabric.node_by_guid(Guid(row.needed("NodeGUID")?));
    node.ok_or_else(|| "NodeGUID is not in the section NODES".into())
}

/// The port that a row is about, or `None` for an adapter port that is not on this fabric.
fn port<'f>(fabric: &'f Fabric, row: &Row<'_>) -> Result<Option<Port<'f>>, String> {
    Ok(node(fabric, row)?.port(row.needed("PortNum")?))
}

fn add_counters(sections: &Sections, snapshot: &mut Snapshot) -> Result<(), Error> {
    let (fabric, mut readings) = (&snapshot.fabric, BTreeMap::new());
    sections.each("PM_INFO", |row| {
        let values = values(row)?;
        if let Some(port) = port(fabric, row)?.filter(|_| values.iter().any(is_given)) {
            readings.insert(port.id(), PortReading::new(port.id(), counters(&values)));
        }
        Ok(())
    })?;
    let detail = match sections.has("PM_INFO") {
        true => "the section PM_INFO has nothing for some of its ports",
        false => "the file has no section PM_INFO",
    };
    let unread = fabric
        .nodes()
        .filter(|&node| Sweep::ports_of(node).any(|port| !readings.contains_key(&port.id())));
    snapshot.gaps.extend(unread.map(|node| Gap::new(node.id(), None, Part::Counters, detail)));
    snapshot.counters = readings.into_values().collect();
    Ok(())
}

/// A counter, with its value in PortCounters and its 64-bit extended value.
type Value = (Counter, Option<u64>, Option<u64>);

fn values(row: &Row<'_>) -> Result<Vec<Value>, String> {
    row.check_length()?;
    let values = Counter::ALL.iter().map(|&counter| {
        let value = |suffix| {
            let value = row.number::<u64>(&format!("{}{suffix}", counter.label()));
            value.map(|value| value.filter(|&value| value != NOT_READ))
        };
        Ok((counter, value("")?, value("Extended")?.or(value("Ext")?)))
    });
    values.collect()
}

fn is_given(&(_, short, long): &Value) -> bool {
    short.or(long).is_some()
}

/// The first mandatory error counter that a row of PM_INFO lacks, unless the row has no counters at
/// all. PortCounters cannot mark a single counter as unknown, so the caller records a discovery
/// fault instead.
pub(super) fn lacked_counter(row: &Row<'_>) -> Result<Option<Counter>, String> {
    let values = values(row)?;
    let is_usual =
        |counter: Counter| !counter.is_traffic() && counter.is_supported(Capabilities::empty());
    let lacked = values.iter().find(|own| is_usual(own.0) && !is_given(own));
    Ok(lacked.filter(|_| values.iter().any(is_given)).map(|own| own.0))
}

fn counters(values: &[Value]) -> Counters {
    let has =
        |wanted| values.iter().any(|&(own, short, long)| own == wanted && short.or(long).is_some());
    let has_long_errors = values.iter().any(|own| !own.0.is_traffic() && own.2.is_some());
    let mut capabilities = Capabilities::empty();
    capabilities.set(Capabilities::XMIT_WAIT, has(Counter::PortXmitWait));
    capabilities.set(Capabilities::QP1_DROPPED, has(Counter::Qp1Dropped));
    capabilities.set(Capabilities::EXTENDED_ERRORS, has_long_errors);
    capabilities.set(Capabilities::EXTENDED_WIDTH, has(Counter::PortUnicastXmitPkts));
    capabilities
        .set(Capabilities::EXTENDED_WIDTH_NO_IETF, values.iter().any(|own| own.2.is_some()));

    let (mut basic, mut extended) = ([0; PortCounters::LEN], [0; PortCountersExtended::LEN]);
    for &(counter, short, long) in values {
        if let Some((place, value)) = counter.basic().zip(short.or(long)) {
            place.field.set_number(&mut basic, value.min(u64::MAX >> (64 - place.field.width())));
        }
        counter.extended().field.set_number(&mut extended, long.or(short).unwrap_or(0));
    }
    let extended =
        PortCountersExtended::from_bytes(&extended).ok().filter(|_| capabilities.has_extended());
    Counters::new(capabilities, PortCounters::from_bytes(&basic).ok(), extended)
}

fn add_managers(sections: &Sections, snapshot: &mut Snapshot) -> Result<(), Error> {
    let (fabric, mut managers) = (&snapshot.fabric, BTreeMap::new());
    // The columns of this section are not known for certain, so skip a row that lacks them.
    sections.each("SM_INFO", |row| {
        let manager = || {
            row.check_length().ok()?;
            let node = node(fabric, row).ok()?;
            let port =
                node.port(if node.is_switch() { 0 } else { row.needed("PortNum").ok()? })?;
            let nibble = |column| row.needed::<u8>(column).ok().filter(|&value| value < 16);
            let mut info = SmInfo::default();
            info.set_guid(port.guid());
            info.set_sm_state(SmState(nibble("SmState")?));
            info.set_priority(nibble("Priority")?);
            Some((port.id(), Manager::new(port.id(), info)))
        };
        managers.extend(manager());
        Ok(())
    })?;
    snapshot.managers = managers.into_values().collect();
    Ok(())
}

fn add_firmware_and_cables(sections: &Sections, snapshot: &mut Snapshot) -> Result<(), Error> {
    let fabric = &snapshot.fabric;
    let gap = Some("only firmware and cables are read from ibdiagnet's database".to_owned());
    let reading = |node: Node<'_>| NodeReading { gap: gap.clone(), ..NodeReading::new(node.id()) };
    let (mut nodes, mut ports) = (Vec::from_iter(fabric.nodes().map(reading)), BTreeMap::new());
    sections.each("NODES_INFO", |row| {
        let node = node(fabric, row)?;
        let part = |name| row.number::<u32>(&format!("FWInfo_Extended_{name}"));
        if let (Some(major), Some(minor), Some(subminor)) =
            (part("Major")?, part("Minor")?, part("SubMinor")?)
        {
            let mut general = GeneralInfo::default();
            general.set_device_id(node.info().device_id());
            general.set_extended_version([major, minor, subminor]);
            general.set_psid(padded(row.text("FWInfo_PSID").unwrap_or_default()));
            nodes[node.id().index()].general = Some(general);
        }
        Ok(())
    })?;
    sections.each("CABLE_INFO", |row| {
        if let Some((port, module)) = port(fabric, row)?.zip(module(row)) {
            ports.insert(
                port.id(),
                phy::PortReading { module: Some(module), ..phy::PortReading::new(port.id()) },
            );
        }
        Ok(())
    })?;
    snapshot.phy =
        Some(phy::PhyReadings { time: snapshot.time, nodes, ports: ports.into_values().collect() });
    Ok(())
}

fn module(row: &Row<'_>) -> Option<Module> {
    let [vendor, part, serial] = ["Vendor", "PN", "SN"].map(|column| row.text(column));
    vendor.or(part).or(serial)?;
    let mut module = Module::default();
    module.set_cable_type(CableType::OTHER);
    module.set_vendor(padded(vendor.unwrap_or_default()));
    module.set_part(padded(part.unwrap_or_default()));
    module.set_serial(padded(serial.unwrap_or_default()));
    let celsius = row
        .text("Temperature")
        .and_then(|text| text.trim_end_matches(['C', ' ']).parse::<f64>().ok());
    module.set_temperature((celsius.unwrap_or(0.0) * 256.0) as i16);
    Some(module)
}
