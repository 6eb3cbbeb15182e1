//! The live search of a multicast tree.

use std::collections::HashSet;

use ib_umad::{Guid, Lid};

use super::{Asker, Hop, Stop, Tracer};
use crate::requests::client::Client;
use crate::requests::error::{Error, Failure};
use crate::requests::session::{Session, block_on};
use crate::subnet::failure::catch_failure;
use crate::subnet::routing::{Extent, MulticastTable, ReadTables};
use crate::wire::route::DirectedPath;
use crate::wire::smp::{NodeInfo, PortInfo, SwitchInfo};

/// Whether a multicast group's packets get from one port to another, and by which path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MulticastTrace {
    /// The links from the source to the destination, if the packets get there. A switch counts
    /// as reached when they enter it.
    pub hops: Option<Vec<Hop>>,
    /// The switches that the search entered a second time. Each shows a loop in the multicast tree.
    pub loops: Vec<Stop>,
    /// The requests that failed. What lies beyond them was not searched.
    pub failures: Vec<Failure>,
}

/// A node that packets reach.
#[derive(Clone, Copy)]
struct Branch {
    /// The index of the previous branch, and the port by which packets leave it.
    parent: Option<(usize, u8)>,
    path: DirectedPath,
    node: NodeInfo,
    entry: u8,
}

/// A port by which packets leave a branch.
struct Exit {
    branch: usize,
    port: u8,
    path: DirectedPath,
    entry: Option<u8>,
}

struct Search<'a, 'c> {
    asker: Asker<'a, 'c>,
    mlid: Lid,
    branches: Vec<Branch>,
    trace: MulticastTrace,
}

impl Tracer {
    /// Searches the multicast tables for the path that packets for `mlid` take from `from` to the
    /// port with the GUID `to`. All switches at the same distance are queried in parallel.
    #[doc(alias = "find_mcpath")]
    pub fn trace_multicast(
        &mut self,
        client: &mut Client,
        from: &Stop,
        mlid: Lid,
        to: Guid,
    ) -> Result<MulticastTrace, Error> {
        block_on(self.on(&mut Session::Blocking(client)).trace_multicast(from, mlid, to))
    }

    /// [`trace_multicast`](Self::trace_multicast), through the async client.
    #[cfg(feature = "tokio")]
    pub async fn trace_multicast_async(
        &mut self,
        client: &crate::requests::tokio::Client,
        from: &Stop,
        mlid: Lid,
        to: Guid,
    ) -> Result<MulticastTrace, Error> {
        self.on(&mut Session::Tokio(client)).trace_multicast(from, mlid, to).await
    }
}

impl Asker<'_, '_> {
    async fn trace_multicast(
        self,
        from: &Stop,
        mlid: Lid,
        to: Guid,
    ) -> Result<MulticastTrace, Error> {
        let root = Branch {
            parent: None,
            path: from.path,
            node: from.node,
            // What a switch sends itself comes from port 0.
            entry: from.port_number(),
        };
        let mut search =
            Search { asker: self, mlid, branches: vec![root], trace: MulticastTrace::default() };
        if from.node.port_guid() != to {
            search.run(from, to).await?;
        } else if from.node.is_switch() && search.copies(&[0]).await?.contains(&(0, 0)) {
            search.trace.hops = Some(Vec::new());
        }
        Ok(search.trace)
    }
}

impl Search<'_, '_> {
    async fn run(&mut self, from: &Stop, to: Guid) -> Result<(), Error> {
        let mut seen = HashSet::from([from.node.node_guid()]);
        let mut exits = match from.beyond(from.entry) {
            Ok((path, entry)) if !from.node.is_switch() => {
                vec![Exit { branch: 0, port: from.entry, path, entry }]
            }
            _ => self.exits(&[0]).await?,
        };
        // Limit the search, in case a faulty node reports endless neighbours.
        while !exits.is_empty() && seen.len() <= usize::from(u16::MAX) {
            self.asker.fetch::<NodeInfo>(exits.iter().map(|exit| (exit.path, 0)).collect()).await?;
            let mut switches = Vec::new();
            for exit in exits {
                let Some(branch) = self.enter(&exit).await? else {
                    continue;
                };
                if branch.node.port_guid() == to {
                    let hops = self.hops_to(branch).await;
                    self.trace.hops = self.note(hops)?;
                    return Ok(());
                } else if branch.node.is_switch() && seen.insert(branch.node.node_guid()) {
                    switches.push(self.branches.len());
                    self.branches.push(branch);
                } else if branch.node.is_switch() {
                    let stop = self.stop(&branch).await;
                    let stop = self.note(stop)?;
                    self.trace.loops.extend(stop);
                }
            }
            exits = self.exits(&switches).await?;
        }
        Ok(())
    }

    /// Keeps the failure of a request, so that the search can go on without its answer.
    fn note<T>(&mut self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        Ok(catch_failure(result)?.map_err(|failure| self.trace.failures.push(failure)).ok())
    }

    async fn enter(&mut self, exit: &Exit) -> Result<Option<Branch>, Error> {
        let node = self.asker.get::<NodeInfo>(exit.path, 0).await;
        Ok(self.note(node)?.map(|node| Branch {
            parent: Some((exit.branch, exit.port)),
            path: exit.path,
            node,
            entry: exit.entry.unwrap_or(node.local_port_num()),
        }))
    }

    /// Each of these switches with each port that its table names for the group.
    async fn copies(&mut self, switches: &[usize]) -> Result<Vec<(usize, u8)>, Error> {
        let paths = switches.iter().map(|&index| (self.branches[index].path, 0));
        self.asker.fetch::<SwitchInfo>(paths.collect()).await?;
        let (mut asked, mut extents) = (Vec::new(), Vec::new());
        for &index in switches {
            let Branch { path, node, .. } = self.branches[index];
            let info = self.asker.get::<SwitchInfo>(path, 0).await;
            let in_use = self.note(info)?.map(|info| MulticastTable::lids_in_use(&info));
            if in_use.is_some_and(|lids| lids.contains(&self.mlid)) {
                asked.push(index);
                extents.push(Extent::new(path, node, self.mlid..=self.mlid));
            }
        }
        let readings = match &mut self.asker {
            Asker::Live { session, .. } => session.run(ReadTables::multicast(extents)).await?,
            Asker::Saved(_) => unreachable!("only a live tracer follows multicast LIDs"),
        };
        let mut copies = Vec::new();
        for (index, reading) in asked.into_iter().zip(readings) {
            let ports = reading.table.ports(self.mlid).into_iter().flat_map(|set| set.iter());
            copies.extend(ports.map(|port| (index, port)));
            self.trace.failures.extend(reading.failure);
        }
        Ok(copies)
    }

    /// The links by which these switches send the group's packets on.
    async fn exits(&mut self, switches: &[usize]) -> Result<Vec<Exit>, Error> {
        let mut copies = self.copies(switches).await?;
        copies.retain(|&(index, port)| {
            let Branch { node, entry, .. } = self.branches[index];
            port != 0 && port != entry && node.has_port(port)
        });
        let question = |&(index, port): &(usize, u8)| (self.branches[index].path, port.into());
        self.asker.fetch::<PortInfo>(copies.iter().map(question).collect()).await?;
        let mut exits = Vec::new();
        for (branch, port) in copies {
            let path = self.branches[branch].path;
            let info = self.asker.get::<PortInfo>(path, port.into()).await;
            if self.note(info)?.is_some_and(|info| info.is_link_up() && !info.is_down())
                && let Some(path) = path.through(port)
            {
                exits.push(Exit { branch, port, path, entry: None });
            }
        }
        Ok(exits)
    }

    async fn stop(&mut self, branch: &Branch) -> Result<Stop, Error> {
        let entry = branch.entry;
        Ok(Stop { entry, ..self.asker.stop(branch.path).await? })
    }

    async fn hops_to(&mut self, mut branch: Branch) -> Result<Vec<Hop>, Error> {
        let mut hops = Vec::new();
        while let Some((parent, exit)) = branch.parent {
            hops.push(Hop { exit, to: self.stop(&branch).await? });
            branch = self.branches[parent];
        }
        hops.reverse();
        Ok(hops)
    }
}
