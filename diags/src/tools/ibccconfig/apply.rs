//! Sending a change, and reading it back.

use anyhow::{Context as _, Result, ensure};
use ib_mad::congestion::{
    CaCongestionSetting, CongestionControlTable, CongestionKeyInfo, SwitchCongestionSetting,
    SwitchPortCongestionElement, SwitchPortCongestionSetting,
};
use ib_mad::field::Field;
use ib_mad::smp::NodeInfo;
use ib_mad::{Attribute, Client, Layout, Request};
use serde_json::Value;

use super::Change;
use crate::congestion::{Agent, explain};
use crate::context::Context;
use crate::output::json;

/// The fields that each bit of a switch's control map selects.
const SELECTED: [&[&str]; 5] = [
    &["victim_mask"],
    &["credit_mask"],
    &["threshold", "packet_size"],
    &["cs_threshold", "cs_return_delay"],
    &["marking_rate"],
];

/// Makes a change, and returns what the node then has.
pub(super) fn apply(
    cx: &mut Context,
    agent: Agent,
    node: &NodeInfo,
    change: Change,
) -> Result<Value> {
    let show_keys = cx.options.show_keys;
    let client = cx.client()?;
    Ok(match change {
        Change::Key(wanted) => {
            let afterwards = Agent { key: Some(wanted.cc_key()), ..agent };
            let faults = |found: &_| key_faults(&wanted, found);
            json::layout(&send(client, set(agent, 0, &wanted), afterwards, faults)?, show_keys)
        }
        Change::Switch(wanted) => {
            let faults = |found: &_| switch_faults(&wanted, found, node.num_ports());
            json::layout(&send(client, set(agent, 0, &wanted), agent, faults)?, show_keys)
        }
        Change::Port(port, wanted) => json::layout(&set_port(client, agent, port, wanted)?, false),
        Change::Adapter(wanted) => {
            let faults = |found: &_| adapter_faults(&wanted, found);
            json::layout(&send(client, set(agent, 0, &wanted), agent, faults)?, show_keys)
        }
        Change::Table { block, table, count } => {
            let faults = |found: &_| table_faults(&table, found, count);
            json::layout(&send(client, set(agent, block, &table), agent, faults)?, show_keys)
        }
    })
}

fn set<A: Attribute>(agent: Agent, modifier: u32, value: &A) -> Request {
    agent.keyed(Request::set(agent.to, modifier, value))
}

/// Sends a Set, reads the attribute back through `reader`, and fails if `faults` finds differences.
fn send<A: Attribute>(
    client: &mut Client,
    set: Request,
    reader: Agent,
    faults: impl Fn(&A) -> Vec<String>,
) -> Result<A> {
    let modifier = set.modifier();
    let took_effect = |found: &A| faults(found).is_empty();
    client.set_checked(set, reader.get::<A>(modifier), took_effect).map_err(explain)?;
    let found = reader.read(client, modifier).context("the Set was sent, but cannot be checked")?;
    let faults = faults(&found);
    ensure!(faults.is_empty(), "the Set did not hold: {}", faults.join("; "));
    Ok(found)
}

/// Changes one port, and writes the rest of its block back unchanged.
fn set_port(
    client: &mut Client,
    agent: Agent,
    port: u8,
    wanted: SwitchPortCongestionElement,
) -> Result<SwitchPortCongestionElement> {
    let (modifier, index) = SwitchPortCongestionSetting::locate(port);
    let mut block: SwitchPortCongestionSetting = agent.read(client, modifier)?;
    let mut ports = block.ports();
    // Copy field by field, to preserve the reserved bits.
    let mut bytes: [u8; 4] = ports[index].into();
    for field in SwitchPortCongestionElement::FIELDS {
        field.set_number(&mut bytes, field.number(wanted.as_bytes()));
    }
    ports[index] = bytes.into();
    block.set_ports(ports);

    let counts = |field: &Field| wanted.valid() || field.name() == "valid";
    let faults = |found: &SwitchPortCongestionSetting| {
        differences("", &wanted, &found.ports()[index], counts)
    };
    Ok(send(client, set(agent, modifier, &block), agent, faults)?.ports()[index])
}

/// Describes each field selected by `counts` that differs, without revealing the value of a key.
fn differences<L: Layout>(
    place: &str,
    wanted: &L,
    found: &L,
    counts: impl Fn(&Field) -> bool,
) -> Vec<String> {
    let describe = |field: &Field| {
        let (wanted, found) = (field.text(wanted.as_bytes()), field.text(found.as_bytes()));
        (wanted != found).then(|| match field.is_secret() {
            true => format!("{place}{} differs", field.label()),
            false => format!("{place}{} is {found} instead of {wanted}", field.label()),
        })
    };
    L::FIELDS.iter().filter(|field| counts(field)).filter_map(describe).collect()
}

fn key_faults(wanted: &CongestionKeyInfo, found: &CongestionKeyInfo) -> Vec<String> {
    differences("", wanted, found, |field| field.name() != "violations" || wanted.violations() == 0)
}

fn switch_faults(
    wanted: &SwitchCongestionSetting,
    found: &SwitchCongestionSetting,
    num_ports: u8,
) -> Vec<String> {
    // A switch need not keep the bits of ports that it lacks, or of a port 0 that is not enhanced.
    let external = |mask: [u8; 32]| {
        let mut kept = [0; 32];
        for port in 1..=usize::from(num_ports) {
            kept[31 - port / 8] |= mask[31 - port / 8] & 1 << (port % 8);
        }
        kept
    };
    let [wanted, found] = [*wanted, *found].map(|mut setting| {
        setting.set_victim_mask(external(setting.victim_mask()));
        setting.set_credit_mask(external(setting.credit_mask()));
        setting
    });
    differences("", &wanted, &found, |field| {
        let bit = SELECTED.iter().position(|names| names.contains(&field.name()));
        bit.is_some_and(|bit| wanted.control_map() >> bit & 1 != 0)
    })
}

fn adapter_faults(wanted: &CaCongestionSetting, found: &CaCongestionSetting) -> Vec<String> {
    let mut faults = differences("", wanted, found, |field| field.name() == "port_control");
    for (sl, (entry, found)) in wanted.entries().iter().zip(found.entries()).enumerate() {
        let is_chosen = wanted.control_map() >> sl & 1 != 0;
        faults.extend(differences(&format!("SL {sl}: "), entry, &found, |_| is_chosen));
    }
    faults
}

/// The differences in a table block. Only the first entry that differs is reported.
fn table_faults(
    wanted: &CongestionControlTable,
    found: &CongestionControlTable,
    count: usize,
) -> Vec<String> {
    let mut faults = differences("", wanted, found, |field| field.name() == "ccti_limit");
    let mut pairs = wanted.entries().into_iter().zip(found.entries()).take(count).enumerate();
    if let Some((index, (wanted, found))) = pairs.find(|(_, (wanted, found))| wanted != found) {
        faults.extend(differences(
            &format!("entry {index} of the block: "),
            &wanted,
            &found,
            |_| true,
        ));
    }
    faults
}
