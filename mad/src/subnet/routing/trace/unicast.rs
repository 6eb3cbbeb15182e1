//! The live walk to a unicast LID.

use ib_umad::Lid;

use super::{Asker, Hop, Stop, Trace, TraceError, Tracer, WalkEnd};
use crate::requests::client::Client;
use crate::requests::error::Error;
use crate::requests::session::{Session, block_on};
use crate::subnet::routing::end::{exit_port, pass};
use crate::subnet::routing::{End, UnicastTable};
use crate::wire::route::DirectedPath;
use crate::wire::smp::{LinearForwardingTable, PortInfo, SwitchInfo};

/// The kind of packet being traced, which determines the ports that it can cross.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Traffic {
    /// Data packets cross only Active ports.
    Data,
    /// SMPs cross any link that is up.
    Smp,
}

impl Traffic {
    fn pass(self, number: u8, port: &PortInfo) -> Result<(), End> {
        match pass(number, port.port_state()) {
            Err(End::NotActive(..)) if self == Self::Smp => Ok(()),
            other => other,
        }
    }
}

impl Tracer {
    /// Finds the port with this LID by tracing the path of SMPs from the local port. The port is
    /// the [`last`](Trace::last) stop of the result.
    pub fn locate(&mut self, client: &mut Client, lid: Lid) -> Result<Trace, TraceError> {
        block_on(self.on(&mut Session::Blocking(client)).locate(lid))
    }

    /// Traces the path of data packets from a port to a LID. A dead end or a loop is reported in
    /// the trace, not as an error.
    #[doc(alias = "find_route")]
    pub fn trace(&mut self, client: &mut Client, from: &Stop, lid: Lid) -> Result<Trace, Error> {
        block_on(self.on(&mut Session::Blocking(client)).follow(from, lid, Traffic::Data))
    }

    /// Like [`trace`](Self::trace), for SMPs: they also pass ports that are not yet Active.
    pub fn trace_smp(
        &mut self,
        client: &mut Client,
        from: &Stop,
        lid: Lid,
    ) -> Result<Trace, Error> {
        block_on(self.on(&mut Session::Blocking(client)).follow(from, lid, Traffic::Smp))
    }
}

#[cfg(feature = "tokio")]
impl Tracer {
    /// [`locate`](Self::locate), through the async client.
    pub async fn locate_async(
        &mut self,
        client: &crate::requests::tokio::Client,
        lid: Lid,
    ) -> Result<Trace, TraceError> {
        self.on(&mut Session::Tokio(client)).locate(lid).await
    }

    /// [`trace`](Self::trace), through the async client.
    pub async fn trace_async(
        &mut self,
        client: &crate::requests::tokio::Client,
        from: &Stop,
        lid: Lid,
    ) -> Result<Trace, Error> {
        self.on(&mut Session::Tokio(client)).follow(from, lid, Traffic::Data).await
    }

    /// [`trace_smp`](Self::trace_smp), through the async client.
    pub async fn trace_smp_async(
        &mut self,
        client: &crate::requests::tokio::Client,
        from: &Stop,
        lid: Lid,
    ) -> Result<Trace, Error> {
        self.on(&mut Session::Tokio(client)).follow(from, lid, Traffic::Smp).await
    }
}

impl Asker<'_, '_> {
    pub(crate) async fn locate(&mut self, lid: Lid) -> Result<Trace, TraceError> {
        let local = self.stop(DirectedPath::LOCAL).await?;
        self.trace_smp(&local, lid).await?.arrived()
    }

    pub(crate) async fn trace_smp(&mut self, from: &Stop, lid: Lid) -> Result<Trace, Error> {
        self.follow(from, lid, Traffic::Smp).await
    }

    pub(super) async fn follow(
        &mut self,
        from: &Stop,
        lid: Lid,
        traffic: Traffic,
    ) -> Result<Trace, Error> {
        let mut trace = Trace { lid, from: from.clone(), hops: Vec::new(), end: End::Unknown };
        loop {
            match self.next_hop(&trace, traffic).await {
                Ok(hop) => trace.hops.push(hop),
                Err(WalkEnd::End(end)) => return Ok(Trace { end, ..trace }),
                Err(WalkEnd::Fatal(error)) => return Err(error),
            }
        }
    }

    async fn next_hop(&mut self, trace: &Trace, traffic: Traffic) -> Result<Hop, WalkEnd> {
        let (here, at_source) = (trace.last(), trace.hops.is_empty());
        if at_source {
            self.check_end(here, traffic).await?;
        }
        let exit = if here.node.is_switch() {
            self.forward(trace, traffic).await?
        } else {
            (at_source && !here.has_lid(trace.lid)).then_some(here.entry)
        };
        let Some(exit) = exit else {
            if !here.has_lid(trace.lid) {
                return Err(End::Misdelivered.into());
            }
            self.check_end(here, traffic).await?;
            return Err(End::Arrived.into());
        };
        let (path, entry) = here.beyond(exit)?;
        let mut to = self.stop(path).await.map_err(|e| WalkEnd::beyond(Some(exit), e))?;
        to.entry = entry.unwrap_or(to.entry);
        Ok(Hop { exit, to })
    }

    /// The port by which the last switch of a trace forwards packets, or `None` for its port 0.
    async fn forward(&mut self, trace: &Trace, traffic: Traffic) -> Result<Option<u8>, WalkEnd> {
        let here = trace.last();
        let stops = std::iter::once(&trace.from).chain(trace.hops.iter().map(|hop| &hop.to));
        let mut earlier = stops.take(trace.hops.len());
        if earlier.any(|stop| stop.node.node_guid() == here.node.node_guid()) {
            return Err(End::Loop.into());
        }
        let entry = self.entry(here.path, trace.lid).await?;
        match exit_port(&here.node, entry)? {
            0 => Ok(None),
            exit => {
                traffic.pass(exit, &self.get(here.path, exit.into()).await?)?;
                Ok(Some(exit))
            }
        }
    }

    async fn entry(&mut self, switch: DirectedPath, lid: Lid) -> Result<Option<u8>, Error> {
        const SIZE: u16 = LinearForwardingTable::ENTRIES as u16;
        if !UnicastTable::lids_in_use(&self.get(switch, 0).await?).contains(&lid) {
            return Ok(None);
        }
        let block: LinearForwardingTable = self.get(switch, (lid.0 / SIZE).into()).await?;
        Ok(UnicastTable::new(Lid(lid.0 / SIZE * SIZE), block.ports().into()).port(lid))
    }

    /// Checks the port that sends or receives. A base port 0 has no state to check.
    async fn check_end(&mut self, stop: &Stop, traffic: Traffic) -> Result<(), WalkEnd> {
        let has_state = match stop.node.is_switch() {
            true => {
                traffic == Traffic::Data
                    && self.get::<SwitchInfo>(stop.path, 0).await?.enhanced_port0()
            }
            false => true,
        };
        if has_state {
            traffic.pass(stop.port_number(), &stop.port)?;
        }
        Ok(())
    }
}
