//! `-i` and `-c`: the counter groups of a port, which the modifier names.

use std::fmt::Write;

use anyhow::{Context as _, Result, ensure};
use ib_mad::{Address, Request};
use serde_json::json;

use crate::cli;
use crate::context::Context;
use crate::output::Answer;

ib_mad::attribute! {
    /// What each group can count.
    struct CounterGroupInfo[224] = 0x0a, 0x0090, data_offset = 32 {
        count, set_count: u8 = 24, 8, "NumOfCounterGroups", Dec;
        masks, set_masks: [u32; 55] = 32, 1760, "GroupMask", Hex;
    }
}

ib_mad::attribute! {
    /// What each group counts.
    struct ConfigCounterGroups[12] = 0x0a, 0x0091, data_offset = 32 {
        first, set_first: u8 = 56, 8, "Group0", Dec;
        second, set_second: u8 = 88, 8, "Group1", Dec;
    }
}

pub(super) fn parse(text: &str) -> Result<[u8; 2]> {
    let (first, second) = text.split_once(',').context("two numbers are needed, such as 0,1")?;
    Ok([cli::number(first)?, cli::number(second)?])
}

pub(super) fn show(cx: &mut Context, to: Address, port: u8, answer: &mut Answer) -> Result<()> {
    let info: CounterGroupInfo = cx.client()?.get(to, port.into())?;
    let (count, mut masks) = (info.count(), info.masks().to_vec());
    if usize::from(count) > masks.len() {
        cx.problem(format!("the device claims {count} groups, but a MAD holds {}", masks.len()));
    }
    masks.truncate(count.into());
    writeln!(answer.text, "counter_group_info:\n{count} counter groups")?;
    for (group, mask) in masks.iter().enumerate() {
        let prefix = if *mask == 0 { "" } else { "0x" };
        writeln!(answer.text, "group{group} mask {prefix}{mask:x}")?;
    }
    answer.json["port"] = port.into();
    answer.json["group_masks"] = masks.into();
    Ok(())
}

pub(super) fn select(
    cx: &mut Context,
    to: Address,
    port: u8,
    [first, second]: [u8; 2],
    answer: &mut Answer,
) -> Result<()> {
    writeln!(answer.text, "counter_groups_config: configuring group0 {first} group1 {second}")?;
    let mut wanted = ConfigCounterGroups::default();
    wanted.set_first(first);
    wanted.set_second(second);
    let holds = |found: &ConfigCounterGroups| (found.first(), found.second()) == (first, second);

    let (client, modifier) = (cx.client()?, port.into());
    let read = Request::get::<ConfigCounterGroups>(to, modifier);
    client.set_checked(Request::set(to, modifier, &wanted), read, holds)?;
    let found = client.get(to, modifier).context("the Set was sent, but cannot be checked")?;
    ensure!(
        holds(&found),
        "the Set did not hold: port {port} has the groups {},{}",
        found.first(),
        found.second()
    );
    answer.json["port"] = port.into();
    answer.json["groups"] = json!([first, second]);
    Ok(())
}
