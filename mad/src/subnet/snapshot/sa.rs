//! Asks the SA whether it is alive, and which nodes are behind the ports whose peer does not
//! answer.

use std::collections::{BTreeSet, HashMap, HashSet};

use ib_umad::{Address, Guid, Lid};

use super::Snapshot;
use crate::requests::error::Error;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::Session;
use crate::subnet::fabric::{Fabric, FaultKind, Port};
use crate::wire::header::Class;
use crate::wire::sa::{LinkRecord, NodeRecord, Query};

/// The SA gets this many queries at a time. If one goes unanswered, it gets no more.
const BATCH: usize = 64;

/// What the subnet administrator said. It knows the fabric as its manager last swept it, so it can
/// name a node that has stopped answering since.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SaAnswers {
    /// Why the request failed, if the SA did not answer at all.
    pub silence: Option<String>,
    /// The cables at the ports whose far end does not answer, and the cables beyond those.
    pub cables: Vec<[SaPort; 2]>,
}

/// One end of a cable, as the SA knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SaPort {
    /// The node's GUID.
    pub guid: Guid,
    /// The node's description. It is text from the fabric.
    pub description: String,
    /// Whether the node is a switch.
    pub is_switch: bool,
    /// The port's number.
    pub port: u8,
}

impl SaPort {
    /// A port of the node with this GUID and description.
    pub fn new(guid: Guid, description: String, is_switch: bool, port: u8) -> Self {
        Self { guid, description, is_switch, port }
    }
}

impl SaAnswers {
    /// Keeps the SA's earlier answers about nodes that still do not answer, because the subnet
    /// manager forgets such nodes at its next full sweep.
    pub(crate) fn remember(&mut self, earlier: &Self, fabric: &Fabric) {
        let key = |end: &SaPort| (end.guid, end.port);
        let named: HashSet<_> = self.cables.iter().flatten().map(key).collect();
        let silent: HashSet<_> =
            silent_ports(fabric).map(|port| (port.node().guid(), port.number())).collect();
        let still_holds = |end: &SaPort| {
            !named.contains(&key(end))
                && (silent.contains(&key(end)) || fabric.node_by_guid(end.guid).is_none())
        };
        let kept = earlier.cables.iter().filter(|ends| ends.iter().all(still_holds));
        self.cables.extend(kept.filter(|_| !silent.is_empty()).cloned());
    }
}

fn silent_ports(fabric: &Fabric) -> impl Iterator<Item = Port<'_>> {
    let silent = fabric.faults().iter().filter(|fault| fault.kind == FaultKind::SilentPeer);
    silent.filter_map(|fault| fabric.port(fault.port_id()?))
}

impl Session<'_> {
    /// `has_answered` saves a request where the SA has just answered another.
    pub(super) async fn ask_sa(
        &mut self,
        snapshot: &Snapshot,
        has_answered: bool,
    ) -> Result<Option<SaAnswers>, Error> {
        let sa = match self.sa_address().await {
            Ok(sa) if snapshot.can_ask_sa() => sa,
            Ok(_) | Err(Error::NoSubnetManager) => return Ok(None),
            Err(error) => return Err(error),
        };
        if !has_answered {
            let probe = Request::class_port_info(Class::SUBN_ADM, sa);
            let mut failures =
                self.request_all(vec![probe]).await?.into_iter().flat_map(Result::err);
            if let Some(failure) = failures.find(|failure| failure.is_timeout()) {
                let silence = Some(failure.without_destination());
                return Ok(Some(SaAnswers { silence, cables: Vec::new() }));
            }
        }
        let cables = self.cables_beyond_silent_ports(sa, &snapshot.fabric).await?;
        Ok(Some(SaAnswers { silence: None, cables }))
    }

    /// Follows the SA's links outwards from the silent ports, one layer of switches at a time.
    async fn cables_beyond_silent_ports(
        &mut self,
        sa: Address,
        fabric: &Fabric,
    ) -> Result<Vec<[SaPort; 2]>, Error> {
        let silent: HashSet<_> =
            silent_ports(fabric).filter_map(|port| Some((port.lid()?, port.number()))).collect();
        let is_unseen = |lid: Lid| fabric.port_by_lid(lid).is_none();
        let mut layer: BTreeSet<Lid> = silent.iter().map(|&(lid, _)| lid).collect();
        let (mut links, mut unseen) = (BTreeSet::new(), HashMap::<Lid, NodeRecord>::new());
        while !layer.is_empty() {
            let queries = layer.iter().map(|&lid| *Query::<LinkRecord>::new().set_from_lid(lid));
            let queries = queries.map(|query| Request::table(sa, &query));
            let mut beyond = BTreeSet::new();
            for reply in self.ask_while_it_answers(queries.collect()).await? {
                for link in reply.table::<LinkRecord>().iter() {
                    let from = (link.from_lid(), link.from_port());
                    let to = (link.to_lid(), link.to_port());
                    if layer.contains(&from.0) && (silent.contains(&from) || is_unseen(from.0)) {
                        links.insert([from.min(to), from.max(to)]);
                        beyond.insert(to.0);
                    }
                }
            }
            beyond.retain(|&lid| is_unseen(lid) && !unseen.contains_key(&lid));
            let queries = beyond.iter().map(|&lid| *Query::<NodeRecord>::new().set_lid(lid));
            let queries = queries.map(|query| Request::record(sa, &query));
            layer.clear();
            for reply in self.ask_while_it_answers(queries.collect()).await? {
                let record: NodeRecord = reply.attribute();
                if beyond.remove(&record.lid()) {
                    layer.extend(record.node_info().is_switch().then_some(record.lid()));
                    unseen.insert(record.lid(), record);
                }
            }
        }
        let end = |(lid, port): (Lid, u8)| {
            let (info, description) = match fabric.port_by_lid(lid) {
                Some(seen) => (*seen.node().info(), seen.node().to_string()),
                None => {
                    let record = unseen.get(&lid)?;
                    (record.node_info(), record.node_description().to_string())
                }
            };
            Some(SaPort { guid: info.node_guid(), description, is_switch: info.is_switch(), port })
        };
        Ok(links.into_iter().filter_map(|[a, b]| Some([end(a)?, end(b)?])).collect())
    }

    /// These answers only add names, so they are not worth a long wait.
    async fn ask_while_it_answers(&mut self, queries: Vec<Request>) -> Result<Vec<Reply>, Error> {
        let mut replies = Vec::new();
        for batch in queries.chunks(BATCH) {
            let batch = Vec::from_iter(batch.iter().map(|query| query.clone().with_retries(1)));
            let results = self.request_all(batch).await?;
            let is_silent = results.iter().any(|own| own.as_ref().is_err_and(|f| f.is_timeout()));
            replies.extend(results.into_iter().flatten());
            if is_silent {
                break;
            }
        }
        Ok(replies)
    }
}
