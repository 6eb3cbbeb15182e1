//! The operations that print a table of many blocks.

use std::fmt::{Display, Write};

use anyhow::Result;
use ib_mad::smp::{
    GuidInfo, PKeyTable, PortInfo, SlToVlMappingTable, SwitchInfo, VlArbitrationTable,
};
use ib_mad::{Attribute, Request};
use serde_json::{Value, json};

use super::{Answer, Subject};
use crate::context::Context;
use crate::output::values;

/// How many blocks are requested at once. This limits the timeouts spent on a node that claims
/// thousands of blocks and then stops answering.
const BATCH: usize = 16;

/// Reads blocks in order until one fails. Returns the blocks read, and the error if there was one.
fn blocks<A: Attribute>(
    cx: &mut Context,
    of: &Subject,
    modifiers: impl Iterator<Item = u32>,
) -> (Vec<A>, Result<()>) {
    let mut requests = modifiers.map(|modifier| Request::get::<A>(of.node.route, modifier));
    let mut blocks = Vec::new();
    let mut read = || loop {
        let replies = cx.client()?.request_all(requests.by_ref().take(BATCH))?;
        if replies.is_empty() {
            return Ok(());
        }
        for reply in replies {
            blocks.push(reply?.try_attribute()?);
        }
    };
    let result = read();
    (blocks, result)
}

/// Prints the rows that hold the first `count` entries, each after the index of its first.
fn rows(entries: &[impl Display], count: usize, per_row: usize, out: &mut String) -> Result<()> {
    for (index, row) in (0..count).step_by(per_row).zip(entries.chunks(per_row)) {
        write!(out, "{index:4}:")?;
        row.iter().try_for_each(|entry| write!(out, " {entry}"))?;
        writeln!(out)?;
    }
    Ok(())
}

/// An adapter ignores the port in the modifier. Returns the port whose table it gives.
fn answering_port(cx: &mut Context, of: &Subject) -> u8 {
    if of.node.info.is_switch() {
        return of.port;
    }
    let arrival = of.node.info.local_port_num();
    if ![0, arrival].contains(&of.port) {
        cx.note(format_args!(
            "this is the table of port {arrival}, by which the request arrives; for port {}, use \
             that port's own address",
            of.port
        ));
    }
    arrival
}

pub(super) fn p_keys(cx: &mut Context, of: &Subject, answer: &mut Answer) -> Result<()> {
    answer.json["port"] = answering_port(cx, of).into();
    let capacity = if of.node.info.is_switch() && of.port != 0 {
        let switch: SwitchInfo = cx.client()?.get(of.node.route, 0)?;
        switch.partition_enforcement_cap()
    } else {
        of.node.info.partition_cap()
    };
    let modifiers = (0..capacity.div_ceil(32)).map(|block| PKeyTable::modifier(of.port, block));
    let (blocks, result) = blocks::<PKeyTable>(cx, of, modifiers);
    let keys = || blocks.iter().flat_map(PKeyTable::p_keys);
    let words: Vec<_> = keys().map(|key| format!("{key:#06x}")).collect();
    rows(&words, capacity.into(), 8, &mut answer.text)?;
    result?;
    answer.json["p_keys"] = keys().take(capacity.into()).collect();
    Ok(writeln!(answer.text, "{capacity} pkeys capacity for this port")?)
}

pub(super) fn guids(cx: &mut Context, of: &Subject, answer: &mut Answer) -> Result<()> {
    let capacity = cx.client()?.get::<PortInfo>(of.node.route, 0)?.guid_cap();
    let (blocks, result) = blocks::<GuidInfo>(cx, of, 0..capacity.div_ceil(8).into());
    let guids: Vec<_> = blocks.iter().flat_map(GuidInfo::guids).collect();
    rows(&guids, capacity.into(), 2, &mut answer.text)?;
    result?;
    let guids = guids.into_iter().take(capacity.into());
    answer.json["guids"] = guids.map(values::guid).collect();
    Ok(writeln!(answer.text, "{capacity} guids capacity for this port")?)
}

pub(super) fn sl_to_vl(cx: &mut Context, of: &Subject, answer: &mut Answer) -> Result<()> {
    let cells = |cells: [u8; 16]| cells.map(|cell| format!("{cell:2}|")).concat();
    answer.json["port"] = answering_port(cx, of).into();
    let (last, exit) = match of.node.info.is_switch() {
        true => (of.node.info.num_ports(), of.port),
        false => (0, 0),
    };
    let modifiers = (0..=last).map(|entry| SlToVlMappingTable::modifier(entry, exit));
    let (tables, result) = blocks::<SlToVlMappingTable>(cx, of, modifiers);

    let (out, levels) = (&mut answer.text, std::array::from_fn(|sl| sl as u8));
    writeln!(out, "# SL2VL table: {}", of.node.shown)?;
    writeln!(out, "#{:>21}|{}", "SL: ", cells(levels))?;
    let mut list = Vec::new();
    for (entry, table) in tables.iter().enumerate() {
        writeln!(out, "ports: in {entry:2}, out {exit:2}: |{}", cells(table.vls()))?;
        list.push(json!({ "in_port": entry, "out_port": exit, "vls": table.vls() }));
    }
    answer.json["sl_to_vl"] = list.into();
    result
}

pub(super) fn vl_arbitration(cx: &mut Context, of: &Subject, answer: &mut Answer) -> Result<()> {
    answer.json["port"] = answering_port(cx, of).into();
    let (client, route) = (cx.client()?, of.node.route);
    if of.port == 0
        && of.node.info.is_switch()
        && !client.get::<SwitchInfo>(route, 0)?.enhanced_port0()
    {
        (answer.json["low"], answer.json["high"]) = (Value::Null, Value::Null);
        return Ok(writeln!(answer.text, "# No VLArbitration tables (BSP0): {}", of.place())?);
    }
    let info: PortInfo = client.get(route, of.port.into())?;
    let (low, high) = (info.vl_arbitration_low_cap(), info.vl_arbitration_high_cap());
    writeln!(answer.text, "# VLArbitration tables: {} LowCap {low} HighCap {high}", of.place())?;
    answer.json["low"] = priority(cx, of, ("Low", 1, low), &mut answer.text)?;
    answer.json["high"] = priority(cx, of, ("High", 3, high), &mut answer.text)?;
    Ok(())
}

/// One of the two arbitration tables, which has at most two blocks.
fn priority(
    cx: &mut Context,
    of: &Subject,
    (name, first, capacity): (&str, u8, u8),
    out: &mut String,
) -> Result<Value> {
    let numbers = first..first + capacity.div_ceil(32).min(2);
    let modifiers = numbers.map(|block| VlArbitrationTable::modifier(of.port, block));
    let (blocks, result) = blocks::<VlArbitrationTable>(cx, of, modifiers);
    let entries = blocks.iter().flat_map(VlArbitrationTable::entries);
    let entries: Vec<_> = entries.take(capacity.into()).collect();
    if !entries.is_empty() {
        write!(out, "# {name} priority VL Arbitration Table:")?;
    }
    for block in entries.chunks(32) {
        let cell = |number: u8| format!("0x{number:<2X}|");
        let (vls, weights): (String, String) = block.iter().map(|e| (cell(e.0), cell(e.1))).unzip();
        writeln!(out, "\nVL    : |{vls}\nWEIGHT: |{weights}")?;
    }
    result.map(|()| entries.into_iter().map(values::arbitration).collect())
}
