//! The subnet management agent of a fake node.

use super::node::{MELLANOX, NO_PORT, Place};
use super::packet::{attribute, get};
use super::{Answer, Network, Node, Request, port_info};

const BULL: u32 = 0x119f;
const FIRST_MULTICAST_LID: u16 = 0xc000;

/// An attribute, or the status that refuses it.
pub(super) type Outcome = Result<Vec<u8>, u16>;

pub(super) fn answer(network: &mut Network, entry: Place, request: &Request) -> Answer {
    let guard = &network[network.addressed(entry)];
    let lacks_key = guard.m_key != 0 && guard.m_key != get(&request.mad, (192, 64));
    if lacks_key && (request.is_set() || guard.m_key_protect >= 2) {
        return Answer::none();
    }
    let hides_key = lacks_key && guard.m_key_protect == 1;
    let node = &network.nodes[entry.0];
    let outcome = match request.attribute() {
        0x15 => port_info::standard(network, entry, request).map(|mut info| {
            info[..if hides_key { 8 } else { 0 }].fill(0);
            info
        }),
        0xff90 if matches!(node.vendor_id, MELLANOX | BULL) => {
            port_info::mellanox(network, entry, request)
        }
        _ if request.method() == 1 => read(node, entry.1, request),
        _ => Err(Request::UNSUPPORTED),
    };
    match outcome {
        Ok(mut data) => {
            data.resize(64, 0);
            request.reply(&data)
        }
        Err(status) => request.refuse(status),
    }
}

fn read(node: &Node, port: u8, request: &Request) -> Outcome {
    let modifier = request.modifier() as usize;
    match request.attribute() {
        0x10 => Ok(node.description.clone()),
        0x11 => Ok(node_info(node, port)),
        0x12 if node.is_switch() => Ok(switch_info(node)),
        0x14 if modifier == 0 => Ok(node.port_guid(port).to_be_bytes().into()),
        0x16 if modifier & 0xffff == 0 => Ok(vec![0xff, 0xff]),
        0x17 => Ok(vec![0x01, 0x23, 0x45, 0x67, 0x01, 0x23, 0x45, 0x67]),
        0x19 if node.is_switch() && modifier < 0x300 => {
            let entry = |lid: usize| *node.unicast.get(lid).unwrap_or(&NO_PORT);
            Ok((modifier * 64..).take(64).map(entry).collect())
        }
        0x1b if node.is_switch() => Ok(multicast_block(node, modifier & 0x1ff, modifier >> 28)),
        0x20 => sm_info(node, port).ok_or(Request::UNSUPPORTED),
        0x14 | 0x16 | 0x19 => Err(Request::INVALID),
        _ => Err(Request::UNSUPPORTED),
    }
}

pub(super) fn node_info(node: &Node, port: u8) -> Vec<u8> {
    let fields = [
        ((0, 16), 0x0101), // BaseVersion, ClassVersion
        ((16, 8), node.kind.into()),
        ((24, 8), node.port_count().into()),
        ((32, 64), node.guid), // SystemImageGUID
        ((96, 64), node.guid),
        ((160, 64), node.port_guid(port)),
        ((224, 16), 8), // PartitionCap
        ((240, 16), node.device_id.into()),
        ((288, 8), port.into()),
        ((296, 24), node.vendor_id.into()),
    ];
    attribute(40, &fields)
}

pub(super) fn sm_info(node: &Node, port: u8) -> Option<Vec<u8>> {
    let state = node.sm_state?.into();
    Some(attribute(24, &[((0, 64), node.port_guid(port)), ((164, 4), state)]))
}

fn switch_info(node: &Node) -> Vec<u8> {
    let multicast_top = node.multicast.keys().next_back().copied();
    let fields = [
        ((0, 16), 0xc000),                                       // LinearFDBCap
        ((32, 16), 0x400),                                       // MulticastFDBCap
        ((48, 16), node.unicast.len().saturating_sub(1) as u64), // LinearFDBTop
        ((93, 1), node.port_state_change.into()),
        ((132, 1), node.enhanced_port_0.into()),
        ((144, 16), multicast_top.unwrap_or(0).into()),
    ];
    attribute(64, &fields)
}

/// The masks of 32 multicast LIDs, for the 16 ports of one position.
fn multicast_block(node: &Node, block: usize, position: usize) -> Vec<u8> {
    let mask = |index: usize| {
        let lid = FIRST_MULTICAST_LID + (block * 32 + index) as u16;
        let ports = node.multicast.get(&lid).into_iter().flatten();
        let here = ports.filter(|port| usize::from(**port) / 16 == position);
        here.fold(0u16, |mask, port| mask | 1 << (port % 16))
    };
    (0..32).flat_map(|index| mask(index).to_be_bytes()).collect()
}
