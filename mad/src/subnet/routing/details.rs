//! Routing details that are not in the forwarding tables: adaptive routing, service levels and
//! virtual lanes. They are slow to read, so they are read only where a check depends on them.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use ib_umad::{Gid, Lid};

use crate::requests::error::Error;
use crate::requests::pma::ServiceLevels;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::subnet::fabric::{Fabric, Node, NodeId, PortId};
use crate::wire::sa::PathRecord;
use crate::wire::smp::SlToVlMappingTable;
use crate::wire::vendor::AdaptiveRoutingInfo;
use crate::wire::vendor::devices::NVIDIA;

/// A switch that lacks the attribute for adaptive routing may not answer at all.
const SHORT_WAIT: Duration = Duration::from_millis(15);

/// So many switches of each model are asked first. The others are asked only if one has answered.
const SAMPLE: usize = 4;

/// The SA works out the paths of so many sources at a time. If it fails, it is asked no more.
const SOURCES_AT_ONCE: usize = 4;

/// Stands for the service level of a LID to which the SA knows no path.
const NO_PATH: u8 = 0xff;

/// The routing details to read. `health::open_questions` returns those that a check needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Questions {
    /// The switches to ask whether they route adaptively.
    pub adaptive: Vec<NodeId>,
    /// The ports for whose paths the SA is to give the service levels.
    pub sources: Vec<PortId>,
    /// The SL-to-VL tables, each by its exit port and the number of its entry port.
    pub turns: Vec<(PortId, u8)>,
}

/// The answers to [`Questions`]. Anything that was not asked or not answered is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    pub(crate) adaptive: BTreeMap<NodeId, bool>,
    /// For each source, the service level to each LID.
    pub(crate) levels: BTreeMap<PortId, Vec<u8>>,
    pub(crate) lanes: BTreeMap<(PortId, u8), SlToVlMappingTable>,
}

impl Details {
    /// Whether a switch routes adaptively, if that is known.
    pub fn is_adaptive(&self, switch: NodeId) -> Option<bool> {
        self.adaptive.get(&switch).copied()
    }

    /// Each LID to which the SA has a path from this port, with its service level.
    pub(crate) fn levels_from(&self, source: PortId) -> Option<impl Iterator<Item = (Lid, u8)>> {
        let levels = (0..=u16::MAX).map(Lid).zip(self.levels.get(&source)?.iter().copied());
        Some(levels.filter(|&(_, level)| level < 16))
    }
}

client_methods! {
    /// Reads the answers to some questions about a fabric's routing, and adds them to `details`.
    pub fn read_routing(fabric: &Fabric, questions: &Questions, details: &mut Details) -> Result<(), Error>;
}

impl Session<'_> {
    pub(crate) async fn read_routing(
        &mut self,
        fabric: &Fabric,
        questions: &Questions,
        details: &mut Details,
    ) -> Result<(), Error> {
        self.read_adaptive(fabric, &questions.adaptive, details).await?;
        let turns = questions.turns.iter().filter_map(|&(exit, entry)| {
            let (switch, modifier) =
                (fabric.node(exit.node)?, SlToVlMappingTable::modifier(entry, exit.number));
            let request = Request::get::<SlToVlMappingTable>(switch.route()?, modifier);
            Some(((exit, entry), request.at_node(switch.guid().0)))
        });
        let (turns, requests): (Vec<_>, Vec<_>) = turns.unzip();
        let replies = turns.into_iter().zip(self.request_all(requests).await?);
        details
            .lanes
            .extend(replies.filter_map(|(turn, reply)| Some((turn, reply.ok()?.attribute()))));
        self.read_levels(fabric, &questions.sources, details).await
    }

    async fn read_adaptive(
        &mut self,
        fabric: &Fabric,
        switches: &[NodeId],
        details: &mut Details,
    ) -> Result<(), Error> {
        let switches = switches.iter().filter(|id| !details.adaptive.contains_key(id));
        let switches = switches.filter_map(|&id| fabric.node(id));
        let mut rest: Vec<_> = switches.filter(|own| own.info().vendor_id() == NVIDIA).collect();
        let (model, mut sampled) = (|switch: &Node<'_>| switch.info().device_id(), BTreeMap::new());
        let sample = Vec::from_iter(rest.extract_if(.., |switch| {
            let count: &mut usize = sampled.entry(model(switch)).or_default();
            *count += 1;
            *count <= SAMPLE
        }));
        let mut answering = HashSet::new();
        for (mut switches, retries) in [(sample, 0), (rest, 3)] {
            switches.retain(|own| {
                own.route().is_some() && (retries == 0 || answering.contains(&model(own)))
            });
            let requests = switches.iter().filter_map(Node::route).map(|route| {
                let request = Request::get::<AdaptiveRoutingInfo>(route, 0);
                request.with_timeout(SHORT_WAIT).with_retries(retries)
            });
            let replies = self.request_all(Vec::from_iter(requests)).await?;
            for (switch, reply) in switches.iter().zip(replies) {
                if let Ok(reply) = reply {
                    answering.insert(model(switch));
                    let is_on = reply.attribute::<AdaptiveRoutingInfo>().is_on();
                    details.adaptive.insert(switch.id(), is_on);
                }
            }
        }
        Ok(())
    }

    async fn read_levels(
        &mut self,
        fabric: &Fabric,
        sources: &[PortId],
        details: &mut Details,
    ) -> Result<(), Error> {
        let sa = match self.sa_address().await {
            Ok(sa) if fabric.origin().passes_gmps() => sa,
            Ok(_) | Err(Error::NoSubnetManager) => return Ok(()),
            Err(error) => return Err(error),
        };
        let sources = sources.iter().filter_map(|&id| {
            let port = fabric.port(id)?;
            Some((id, Gid::new(port.end_info()?.gid_prefix(), port.guid())))
        });
        for batch in Vec::from_iter(sources).chunks(SOURCES_AT_ONCE) {
            let queries =
                batch.iter().map(|&(_, gid)| Request::table(sa, &ServiceLevels::query(gid)));
            let replies = self.request_all(Vec::from_iter(queries.map(|own| own.with_retries(1))));
            for (&(source, _), reply) in batch.iter().zip(replies.await?) {
                let Ok(reply) = reply else {
                    return Ok(());
                };
                let mut levels = Vec::new();
                for path in reply.table::<PathRecord>().iter() {
                    let lid = usize::from(path.dlid().0);
                    levels.resize(levels.len().max(lid + 1), NO_PATH);
                    levels[lid] = path.sl();
                }
                details.levels.insert(source, levels);
            }
        }
        Ok(())
    }
}
