//! The performance agent of a fake node.

use super::node::Place;
use super::packet::{Field, attribute, get, put};
use super::{Answer, Network, Node, Request};

/// A counter of PortCounters or PortCountersExtended. Data counts units of 4 bytes.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Counter {
    SymbolErrors,
    LinkErrorRecovery,
    LinkDowned,
    RcvErrors,
    RcvRemotePhysicalErrors,
    RcvSwitchRelayErrors,
    XmitDiscards,
    XmitConstraintErrors,
    RcvConstraintErrors,
    LocalLinkIntegrityErrors,
    ExcessiveBufferOverrunErrors,
    Vl15Dropped,
    XmitData,
    RcvData,
    XmitPkts,
    RcvPkts,
    XmitWait,
    Qp1Dropped,
    UnicastXmitPkts,
    UnicastRcvPkts,
    MulticastXmitPkts,
    MulticastRcvPkts,
}
use Counter::*;

/// PortCounters, in the order of the select bits.
const COUNTERS: [(Counter, Field); 18] = [
    (SymbolErrors, (32, 16)),
    (LinkErrorRecovery, (48, 8)),
    (LinkDowned, (56, 8)),
    (RcvErrors, (64, 16)),
    (RcvRemotePhysicalErrors, (80, 16)),
    (RcvSwitchRelayErrors, (96, 16)),
    (XmitDiscards, (112, 16)),
    (XmitConstraintErrors, (128, 8)),
    (RcvConstraintErrors, (136, 8)),
    (LocalLinkIntegrityErrors, (152, 4)),
    (ExcessiveBufferOverrunErrors, (156, 4)),
    (Vl15Dropped, (176, 16)),
    (XmitData, (192, 32)),
    (RcvData, (224, 32)),
    (XmitPkts, (256, 32)),
    (RcvPkts, (288, 32)),
    (XmitWait, (320, 32)),
    (Qp1Dropped, (160, 16)),
];

/// The start of PortCountersExtended. The other counters of PortCounters follow.
const TRAFFIC: [Counter; 8] = [
    XmitData,
    RcvData,
    XmitPkts,
    RcvPkts,
    UnicastXmitPkts,
    UnicastRcvPkts,
    MulticastXmitPkts,
    MulticastRcvPkts,
];

const SIZE: usize = 192;
const SELECT: Field = (16, 16);

pub(super) fn answer(network: &mut Network, (index, _): Place, request: &Request) -> Answer {
    let node = &mut network.nodes[index];
    let data = request.data();
    match request.attribute() {
        0x01 => request.reply(&class_port_info(node)),
        0x12 => {
            let selected = get(data, SELECT) | get(data, (144, 8)) << 16;
            counters(node, request, &COUNTERS, selected)
        }
        0x1d if node.pma_capabilities & (1 << 9 | 1 << 10) != 0 => {
            let selected = get(data, SELECT) & 0xff | get(data, (32, 32)) << 8;
            counters(node, request, &extended_layout(node), selected)
        }
        _ => request.refuse(Request::UNSUPPORTED),
    }
}

fn class_port_info(node: &Node) -> Vec<u8> {
    let fields = [
        ((0, 16), 0x0101), // BaseVersion, ClassVersion
        ((16, 16), node.pma_capabilities.into()),
        ((32, 27), node.pma_capabilities_2.into()),
    ];
    attribute(SIZE, &fields)
}

fn extended_layout(node: &Node) -> Vec<(Counter, Field)> {
    let errors = COUNTERS.iter().map(|(counter, _)| *counter);
    let has_errors = node.pma_capabilities_2 & 2 != 0;
    let errors = errors.filter(|counter| has_errors && !TRAFFIC.contains(counter));
    let fields = (1..).map(|word| (64 * word, 64));
    TRAFFIC.into_iter().chain(errors).zip(fields).collect()
}

/// Reads the counters of the selected port, after a Set has cleared those that it selects.
fn counters(node: &mut Node, request: &Request, layout: &[(Counter, Field)], bits: u64) -> Answer {
    let ports = match request.data()[1] {
        255 if node.pma_capabilities & 1 << 8 != 0 => &mut node.ports[1..],
        0 if !(node.is_switch() && node.enhanced_port_0) => {
            return request.refuse(Request::INVALID);
        }
        number if number > node.port_count() => return request.refuse(Request::INVALID),
        number => &mut node.ports[usize::from(number)..][..1],
    };
    let mut data = vec![0; SIZE];
    data[..4].copy_from_slice(&request.data()[..4]);
    for (bit, (counter, field)) in layout.iter().enumerate() {
        let mut sum = 0u64;
        for port in ports.iter_mut() {
            if request.is_set() && bits >> bit & 1 == 1 {
                port.counters.remove(counter);
            }
            sum = sum.saturating_add(*port.counters.get(counter).unwrap_or(&0));
        }
        put(&mut data, *field, sum.min(u64::MAX >> (64 - field.1)));
    }
    request.reply(&data)
}
