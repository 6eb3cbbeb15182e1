//! A local port that is only a limited member of its partition. Only full members answer its
//! requests for counters, and every other port would count each request as a violation.

use std::collections::HashSet;

use crate::requests::error::Error;
use crate::requests::request::Request;
use crate::requests::session::Session;
use crate::subnet::fabric::{Fabric, NodeId, Port};
use crate::subnet::partitions::{DEFAULT_PARTITION, FULL_MEMBER};
use crate::wire::route::Route;
use crate::wire::smp::PKeyTable;

/// The blocks of the local table in which a full membership is looked for.
const LOCAL_BLOCKS: u16 = 4;

/// The nodes that a limited member must not ask, and the reason to give for each.
#[derive(Default)]
pub(super) struct Barred {
    pub(super) nodes: HashSet<NodeId>,
    pub(super) reason: String,
}

impl Session<'_> {
    /// The P_Key of the local port's requests, if it is known to be a limited member's.
    pub(super) async fn limited_key(&mut self) -> Result<Option<u16>, Error> {
        if let Some(index) = self.config().pkey_index {
            let keys = self.local_keys(index / 32..index / 32 + 1).await?;
            let key = keys.get(usize::from(index % 32)).copied();
            return Ok(key.filter(|&key| key != 0 && key & FULL_MEMBER == 0));
        }
        let is_limited = |keys: Vec<u16>| {
            keys.contains(&DEFAULT_PARTITION) && !keys.contains(&(DEFAULT_PARTITION | FULL_MEMBER))
        };
        let is_limited = is_limited(self.local_keys(0..1).await?)
            && is_limited(self.local_keys(0..LOCAL_BLOCKS).await?);
        Ok(is_limited.then_some(DEFAULT_PARTITION))
    }

    async fn local_keys(&mut self, blocks: std::ops::Range<u16>) -> Result<Vec<u16>, Error> {
        let requests = blocks.map(|block| Request::get::<PKeyTable>(Route::LOCAL, block.into()));
        let replies = self.request_all(Vec::from_iter(requests)).await?.into_iter().flatten();
        Ok(replies.flat_map(|reply| reply.attribute::<PKeyTable>().p_keys()).collect())
    }

    /// Asks each end port, by SMP, whether it is a full member, unless the local port is one.
    pub(super) async fn barred_nodes(&mut self, fabric: &Fabric) -> Result<Barred, Error> {
        let Some(key) = self.limited_key().await?.filter(|_| fabric.origin().passes_gmps()) else {
            return Ok(Barred::default());
        };
        let ports = fabric.end_ports().filter_map(|port| {
            let request = Request::get::<PKeyTable>(port.route()?, 0);
            Some((port, request.at_node(port.node().guid().0)))
        });
        let (ports, requests): (Vec<Port<'_>>, Vec<_>) = ports.unzip();
        let (mut nodes, mut full_host) = (HashSet::new(), None);
        for (port, reply) in ports.into_iter().zip(self.request_all(requests).await?) {
            let keys = reply.map(|reply| reply.attribute::<PKeyTable>().p_keys());
            if !keys.is_ok_and(|keys| keys.contains(&(key | FULL_MEMBER))) {
                nodes.insert(port.node().id());
            } else if !port.node().is_switch() {
                full_host.get_or_insert(port.node());
            }
        }
        let instead = full_host.map_or("a host that".into(), |host| format!("{host}, which"));
        let reason = format!(
            "the local port is only a limited member of partition {key:#06x}, so other limited \
             members do not answer it; run this on {instead} is a full member"
        );
        Ok(Barred { nodes, reason })
    }
}
