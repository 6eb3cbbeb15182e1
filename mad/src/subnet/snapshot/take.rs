//! Taking a snapshot of the live subnet.

use std::sync::Arc;

use super::{Gap, Manager, Part, Snapshot};
use crate::requests::engine::{Batch, Job};
use crate::requests::error::{Error, Failure};
use crate::requests::pma::ServiceLevels;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::subnet::fabric::{Fabric, Node, Port, Scan};
use crate::subnet::sweep::ahead::{EarlyReadings, ReadAhead};
use crate::subnet::sweep::{Sweep, SweepError, SweepFailure, SweepOptions};
use crate::wire::sa::PathRecord;
use crate::wire::smp::{CapabilityMask, SmInfo, SmState};

/// What [`Client::snapshot`](crate::Client::snapshot) reads. The default is the whole subnet
/// without its tables.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The extent of the discovery.
    pub scan: Scan,
    /// Read each switch's unicast forwarding table too.
    pub tables: bool,
    /// Read the [physical layer](crate::phy) too, which has not met real firmware.
    pub phy: Option<crate::subnet::phy::Detail>,
    /// Read the P_Key tables too.
    pub partitions: bool,
}

client_methods! {
    /// Takes a snapshot. It sends no Set, and needs no subnet manager. It fails only if the local
    /// node or the transport does; all else that goes wrong is a fault or a gap of the snapshot.
    pub fn snapshot(options: &Options) -> Result<Snapshot, Error>;

    /// Takes a snapshot of a fabric that has been discovered already, so
    /// [`Options::scan`] does not count. Its ports and cables stay as they were found.
    pub fn snapshot_of(fabric: Fabric, options: &Options) -> Result<Snapshot, Error>;

    /// Reads the forwarding tables into a snapshot that has just been taken without them.
    pub fn read_tables(snapshot: &mut Snapshot) -> Result<(), Error>;
}

impl Session<'_> {
    pub(crate) async fn snapshot(&mut self, options: &Options) -> Result<Snapshot, Error> {
        let (time, discovery) = (self.time(), self.discovery_reading_ahead(options.scan).await?);
        let (fabric, ahead) = self.run(discovery).await??;
        Ok(Snapshot { time, ..self.finish_snapshot(fabric, ahead, options).await? })
    }

    /// The job of a discovery that reads counters while it waits for silent nodes. As after a
    /// discovery, it asks the SA for the service levels only if a master has answered.
    async fn discovery_reading_ahead(
        &mut self,
        scan: Scan,
    ) -> Result<
        impl Job<Tag: Send, Output = Result<(Fabric, EarlyReadings), Failure>> + Send + use<>,
        Error,
    > {
        let (scan, local) = (self.with_source(scan).await?, self.local().await?);
        let (sa, query) = (local.sa_address(self.config()).ok(), ServiceLevels::query(local.gid));
        let is_limited = self.limited_key().await?.is_some();
        let start = move |part: &Arc<Fabric>| {
            let managers: Vec<_> = manager_requests(part).map(|(_, request)| request).collect();
            let paths = sa.map(|sa| Request::table(sa, &query));
            let ask_sa = move |managers: Vec<Result<Reply, Failure>>| {
                let is_master =
                    |reply: &Reply| reply.attribute::<SmInfo>().sm_state() == SmState::MASTER;
                Batch::new(paths.filter(|_| managers.iter().flatten().any(is_master)))
            };
            let (can_send, part) = (part.origin().passes_gmps() && !is_limited, part.clone());
            let sweep = move |mut paths: Vec<Result<Reply, Failure>>| {
                let mut options = SweepOptions::default();
                if let Some(Ok(reply)) = paths.pop() {
                    options.service_levels = reply.table::<PathRecord>().iter().collect();
                }
                Sweep::of_nodes(&part, |node| node.has_active_port(), options)
            };
            can_send.then(|| Batch::new(managers).then(ask_sa).then(sweep))
        };
        Ok(ReadAhead::new(scan, start))
    }

    pub(crate) async fn snapshot_of(
        &mut self,
        fabric: Fabric,
        options: &Options,
    ) -> Result<Snapshot, Error> {
        self.finish_snapshot(fabric, EarlyReadings::default(), options).await
    }

    /// Reads all that a [discovery](Self::discovery_reading_ahead) has left.
    async fn finish_snapshot(
        &mut self,
        fabric: Fabric,
        ahead: EarlyReadings,
        options: &Options,
    ) -> Result<Snapshot, Error> {
        let mut snapshot = Snapshot::new(self.time(), fabric);
        self.read_managers(&mut snapshot).await?;
        let sa_has_answered = self.read_counters(&mut snapshot, ahead).await?;
        snapshot.sa = self.ask_sa(&snapshot, sa_has_answered).await?;
        if options.partitions {
            snapshot.partitions = Some(self.partitions(&snapshot.fabric).await?);
        }
        if options.tables {
            self.read_tables(&mut snapshot).await?;
        }
        if let Some(detail) = options.phy {
            self.read_phy(&mut snapshot, None, detail).await?;
        }
        Ok(snapshot)
    }

    async fn read_managers(&mut self, snapshot: &mut Snapshot) -> Result<(), Error> {
        let (ports, requests): (Vec<_>, Vec<_>) = manager_requests(&snapshot.fabric).unzip();
        let mut answers: Vec<_> =
            ports.into_iter().zip(self.request_all(requests).await?).collect();
        // All planes of a port claim its manager, so one answer stands for them.
        answers.dedup_by(|later, first| {
            let is_one = first.0.is_one_with(later.0);
            if is_one && first.1.is_err() && later.1.is_ok() {
                std::mem::swap(later, first);
            }
            is_one
        });
        for (port, reply) in answers {
            let info = reply.map_err(|failure| failure.without_destination());
            match info.and_then(|reply| own_manager(&snapshot.fabric, port, reply.attribute())) {
                Ok(manager) => snapshot.managers.push(manager),
                Err(detail) => {
                    let (node, number) = (port.node().id(), Some(port.number()));
                    snapshot.gaps.push(Gap::new(node, number, Part::Manager, detail));
                }
            }
        }
        Ok(())
    }

    /// Reads the counters of the nodes that have an Active port. Other nodes could only time out.
    /// Returns whether the SA was asked for the service levels, and gave them.
    pub(super) async fn read_counters(
        &mut self,
        snapshot: &mut Snapshot,
        ahead: EarlyReadings,
    ) -> Result<bool, Error> {
        let can_send = snapshot.fabric.origin().passes_gmps();
        let barred = self.barred_nodes(&snapshot.fabric).await?;
        let is_barred = |node: Node<'_>| barred.nodes.contains(&node.id());
        let is_reachable = |node: Node<'_>| can_send && node.has_active_port() && !is_barred(node);
        let (early, covered) = ahead.valid_in(&snapshot.fabric, is_reachable);
        let is_left = |node: Node<'_>| is_reachable(node) && !covered.contains(&node.id());
        let (mut options, mut sa_has_answered) = (SweepOptions::default(), false);
        if snapshot.fabric.nodes().any(is_left)
            && let Some(levels) = self.service_levels_of(snapshot).await?
        {
            (options.service_levels, sa_has_answered) = (levels, true);
        }
        let sweep = Sweep::of_nodes(&snapshot.fabric, is_left, options);
        let mut counters = early.followed_by(self.run(sweep).await?);

        let detail = |node: Node<'_>| match can_send {
            true if node.has_active_port() => &barred.reason,
            true => "no port of it is known to be Active, so its counters cannot be asked for",
            false => "the local port is not Active, so no counters can be asked for",
        };
        let skipped = snapshot.fabric.nodes().filter(|&node| !is_reachable(node));
        let skipped = skipped.map(|node| Gap::new(node.id(), None, Part::Counters, detail(node)));
        snapshot.gaps.extend(skipped);
        snapshot.gaps.extend(counters.failures.drain(..).map(gap));
        (snapshot.counters, snapshot.barred) = (counters, barred.nodes);
        Ok(sa_has_answered)
    }

    /// The service levels from the SA, or `None` if it fails, so that the counters are still read.
    pub(super) async fn service_levels_of(
        &mut self,
        snapshot: &Snapshot,
    ) -> Result<Option<ServiceLevels>, Error> {
        if !snapshot.can_ask_sa() {
            return Ok(None);
        }
        match self.service_levels().await {
            Err(Error::Request(_) | Error::NoSubnetManager) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) async fn read_tables(&mut self, snapshot: &mut Snapshot) -> Result<(), Error> {
        let tables = self.unicast_tables(&snapshot.fabric).await?;
        let gaps = tables.failures().iter().map(|(switch, failure)| {
            Gap::new(*switch, None, Part::Table, failure.without_destination())
        });
        snapshot.gaps.extend(gaps);
        snapshot.tables = Some(tables);
        Ok(())
    }
}

/// A request for the SMInfo of each port that claims a subnet manager. It goes by directed route,
/// since rival masters may each have handed out the same LIDs.
fn manager_requests(fabric: &Fabric) -> impl Iterator<Item = (Port<'_>, Request)> {
    let ports = fabric.end_ports().filter(claims_manager);
    ports.filter_map(|port| Some((port, Request::get::<SmInfo>(port.route()?, 0))))
}

pub(super) fn claims_manager(port: &Port<'_>) -> bool {
    port.info().is_some_and(|info| info.capability_mask().contains(CapabilityMask::SM))
}

/// The manager that answered at `port`, unless it is that of another node. That happens when a
/// cable moves during the discovery, and the manager must not be counted twice.
fn own_manager(fabric: &Fabric, port: Port<'_>, info: SmInfo) -> Result<Manager, String> {
    match fabric.port_by_guid(info.guid()) {
        Some(other) if other.node().guid() != port.node().guid() => {
            Err(format!("the subnet manager of port {} answered in its place", other.guid()))
        }
        _ => Ok(Manager::new(port.id(), info)),
    }
}

fn gap(failure: SweepFailure) -> Gap {
    let detail = match &failure.error {
        SweepError::Capabilities(cause) | SweepError::Read(cause) => cause.without_destination(),
        other => other.to_string(),
    };
    Gap::new(failure.node, failure.port, Part::Counters, detail)
}
