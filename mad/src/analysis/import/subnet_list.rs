//! `opensm-subnet.lst`, as `dump_topology_node` in OpenSM's osm_dump.c writes it. Each line is a
//! link, `{ END } { END } PHY=4x LOG=ACT SPD=25`, and all numbers of an end are in hex:
//!
//! `SW Ports:24 SystemGUID:N NodeGUID:N PortGUID:N VenID:N DevID:N Rev:N {TEXT} LID:N PN:N`

use std::collections::HashMap;

use ib_umad::{Guid, Lid};

use super::Error;
use super::format::Content;
use crate::subnet::fabric::text::{Cables, End, ListedCable, Node, Record, Topology};
use crate::wire::link::{Speed, Width};
use crate::wire::smp::{NodeType, PortState};
use crate::wire::text::lines;

const BAD_LINK: &str = "a link of opensm-subnet.lst is cut short or garbled";

pub(super) fn fits(text: &str) -> bool {
    lines(text).any(|(_, line)| line.trim_start().starts_with('{') && is_link(line))
}

fn is_link(line: &str) -> bool {
    line.contains("SystemGUID:") || line.contains(" PN:")
}

pub(super) fn read(text: &str) -> Result<Content, Error> {
    let (mut nodes, mut by_guid) = (Vec::new(), HashMap::new());
    let (mut cables, mut manager) = (Cables::default(), None);
    for (number, line) in lines(text) {
        let line = line.trim();
        if line.starts_with('#') || !(line.starts_with('{') || is_link(line)) {
            continue;
        }
        let mut add_end = |text: &str| {
            let (node, mut end) = end(text, number)?;
            end.node = *by_guid.entry(node.guid).or_insert_with(|| {
                nodes.push(node);
                nodes.len() - 1
            });
            if text.split_whitespace().next()?.ends_with("-SM") {
                manager = end.guid;
            }
            Some(end)
        };
        let cable = split(line).and_then(|(near, far, link)| {
            let width = value(link, "PHY=")?.trim_end_matches('x').parse().ok();
            let (width, speed) = (width.and_then(Width::from_lanes), speed(value(link, "SPD=")?));
            let near = End { state: Some(state(value(link, "LOG=")?)?), ..add_end(near)? };
            Some(ListedCable { ends: [near, add_end(far)?], width, speed, line: number })
        });
        cables.add(cable.ok_or_else(|| Error::Line(number, BAD_LINK.into()))?, &nodes)?;
    }
    Ok(Content::Topology(Topology { nodes, cables: cables.finish() }, manager))
}

/// Splits a line into its two ends and the rest. A description may contain braces, so its end is
/// found by the LID that follows it.
fn split(line: &str) -> Option<(&str, &str, &str)> {
    let (ends, link) = line.strip_prefix('{')?.rsplit_once('}')?;
    let lid = ends.find("} LID:")? + 1;
    let (near, far) = ends.split_at(lid + ends[lid..].find('}')?);
    Some((near, far[1..].trim_start().strip_prefix('{')?, link))
}

fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_whitespace().find_map(|word| word.strip_prefix(key))
}

/// The state of a line's first port. The far port has a line of its own in OpenSM's file.
fn state(text: &str) -> Option<PortState> {
    Some(match &*text.to_ascii_uppercase() {
        "ACT" => PortState::ACTIVE,
        "ARM" => PortState::ARMED,
        "INI" => PortState::INIT,
        "DWN" => PortState::DOWN,
        _ => return None,
    })
}

/// Parses a speed that is given in Gb/s per lane, or by name.
pub(super) fn speed(text: &str) -> Option<Speed> {
    let by_rate = Speed::all().find(|speed| text.parse() == Ok(speed.rate_gbps(Width::X1)));
    by_rate.or(Speed::from_name(text))
}

fn end(text: &str, line: usize) -> Option<(Node, End)> {
    let (before, rest) = text.split_once('{')?;
    let (description, after) = rest.rsplit_once('}')?;
    let hex = |text, key| u64::from_str_radix(value(text, key)?, 16).ok();
    let node_type = match before.trim_start().get(..2)? {
        "SW" => Some(NodeType::SWITCH),
        "CA" => Some(NodeType::CA),
        "Rt" | "RT" => Some(NodeType::ROUTER),
        _ => None,
    };
    // OpenSM byte-swaps the far end's 16-bit device ID as if it had 32 bits, which leaves it in the
    // upper half.
    let device_id = hex(before, "DevID:").map(|id| u16::try_from(id).unwrap_or((id >> 16) as u16));
    let lid = Some(Lid(hex(after, "LID:")?.try_into().ok()?)).filter(|lid| lid.is_unicast());
    let record = Record {
        line,
        num_ports: hex(before, "Ports:")?.try_into().ok()?,
        vendor_id: hex(before, "VenID:").and_then(|id| id.try_into().ok()),
        device_id,
        system_image_guid: hex(before, "SystemGUID:").map(Guid),
        lid,
        comment: String::new(),
    };
    let guid = Guid(hex(before, "NodeGUID:")?);
    let node = Node {
        id: guid.to_string(),
        node_type,
        guid: Some(guid),
        description: Some(description.into()),
        record: Some(record),
    };
    let port = u8::try_from(hex(after, "PN:")?).ok().filter(|&port| port != 0)?;
    let guid = Some(Guid(hex(before, "PortGUID:")?));
    Some((node, End { node: 0, port, guid, lid, lmc: None, state: None }))
}
