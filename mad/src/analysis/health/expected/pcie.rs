//! The PCIe link that each adapter should have.
//!
//! An adapter reports the speed of its slot, but not the width. So the width is compared with that
//! of similar adapters.

use std::collections::BTreeMap;
use std::fmt;

use super::peers::Peers;
use crate::analysis::grouping::counts;
use crate::analysis::health::Source;
use crate::analysis::health::evidence::{Evidence, phy};
use crate::analysis::shape::model;
use crate::subnet::fabric::Node;
use crate::subnet::names::stem;
use crate::wire::vendor::register::PcieLink;

/// The width and speed of a PCIe link. It displays as `Gen4 x16`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mode {
    pub(crate) generation: u8,
    pub(crate) lanes: u8,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gen{} x{}", self.generation, self.lanes)
    }
}

/// An adapter whose PCIe link is narrower or slower than it could be.
pub(crate) struct Shortfall<'a> {
    pub(crate) adapter: Node<'a>,
    pub(crate) found: Mode,
    pub(crate) expected: Mode,
    pub(crate) source: Source,
    /// Whether the host may have been built this way.
    pub(crate) may_be_intended: bool,
}

fn mode(link: PcieLink) -> Option<Mode> {
    Some(Mode { generation: link.generation()?, lanes: link.lanes().max(1) })
}

/// Finds the adapters with a degraded PCIe link. An adapter's peers have the same board and name,
/// in hosts with the same name stem. Adapters without such peers are compared with each other, by
/// board.
pub(crate) fn shortfalls<'a>(evidence: &Evidence<'a>) -> Vec<Shortfall<'a>> {
    let shape = &evidence.shape;
    let adapters = evidence.fabric.nodes().filter_map(|node| {
        let reading = phy::node(evidence.snapshot, node)?;
        let (link, board) = (reading.pcie?, (model(node), reading.psid()));
        let job = Some((shape.host_name(node).map(stem), shape.adapter_name(node)));
        Some(((board, job), (node, link, mode(link)?)))
    });
    let adapters: Vec<_> = adapters.collect();
    let sizes = counts(adapters.iter().map(|(key, _)| key));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key @ (board, job), adapter) in &adapters {
        groups.entry((board, job.as_ref().filter(|_| sizes[key] > 1))).or_default().push(*adapter);
    }
    let (mut shortfalls, knows_all) = (Vec::new(), phy::is_of_all_nodes(evidence.snapshot));
    for group in groups.values() {
        let widths = Peers::of(group.iter().map(|own| own.2.lanes));
        let speeds = Peers::of(group.iter().map(|own| own.2.generation));
        for &(adapter, link, found) in group {
            let of_card = link.enabled_generation().unwrap_or(0).max(found.generation);
            let of_both = link.slot_generation().map(|slot| slot.min(of_card));
            let best = Mode {
                generation: of_both.unwrap_or(of_card).max(found.generation),
                lanes: link.enabled_lanes().max(found.lanes),
            };
            let usual = |peers: &Peers<u8>, own, best: u8| {
                peers.norm(own, true).map_or(own, |norm| norm.amount.min(best))
            };
            let sure = Mode {
                generation: match of_both {
                    Some(_) => best.generation,
                    None => usual(&speeds, found.generation, best.generation),
                },
                lanes: usual(&widths, found.lanes, best.lanes),
            };
            let by_peers = sure.lanes > found.lanes || (sure != found && of_both.is_none());
            let is_lone_bottleneck = group.len() == 1
                && knows_all
                && found.lanes < best.lanes
                && !is_fast_enough(adapter, link);
            shortfalls.extend((found != best).then(|| Shortfall {
                adapter,
                found,
                expected: if sure == found { best } else { sure },
                source: if by_peers { Source::Peers } else { Source::Port },
                may_be_intended: sure == found && !is_lone_bottleneck,
            }));
        }
    }
    shortfalls
}

/// Whether the PCIe link can carry what the adapter's InfiniBand links can.
fn is_fast_enough(adapter: Node<'_>, link: PcieLink) -> bool {
    let needed: f64 = adapter.ports().filter_map(|port| port.link()?.rate_gbps()).sum();
    link.rate_gbps().is_some_and(|rate| rate >= needed)
}
