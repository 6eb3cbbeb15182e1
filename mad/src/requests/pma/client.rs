//! Asking performance agents.

use super::{PortAttribute, ServiceLevels};
use crate::requests::error::Error;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::wire::class_port_info::ClassPortInfo;
use crate::wire::header::Class;
use crate::wire::pma::Capabilities;
use crate::wire::route::Destination;
use crate::wire::smp::{CapabilityMask2, NodeInfo, PortInfo, PortInfoExtended};

/// The bit of PortInfoExtended's CapabilityMask that makes FECModeActive valid.
const FEC_MODE_SUPPORTED: u32 = 1;
/// The values of FECModeActive for RS(528,514) and RS(544,514).
const RS_FEC_MODES: [u16; 2] = [2, 4];

client_methods! {
    /// Asks what a performance agent supports.
    pub fn pma_capabilities(to: impl Into<Destination>) -> Result<Capabilities, Error>;

    /// Reads one attribute of one port from a performance agent.
    #[doc(alias = "pma_query_via")]
    pub fn pma_get[A: PortAttribute](to: impl Into<Destination>, port: u8) -> Result<A, Error>;

    /// Asks the SA for the service levels from the local port to all others.
    pub fn service_levels() -> Result<ServiceLevels, Error>;

    /// Asks, with SMPs, whether a port's link has Reed-Solomon error correction. If so, an agent
    /// with [`Capabilities::RS_FEC_COUNTERS`] answers with
    /// [`PortExtendedSpeedsCountersRsFec`](crate::pma::PortExtendedSpeedsCountersRsFec).
    #[doc(alias = "is_rsfec_mode_active")]
    pub fn uses_rs_fec(to: impl Into<Destination>, port: u8) -> Result<bool, Error>;
}

impl Session<'_> {
    pub(crate) async fn pma_capabilities(
        &mut self,
        to: impl Into<Destination>,
    ) -> Result<Capabilities, Error> {
        let reply = self.request(Request::class_port_info(Class::PERF, to)).await?;
        Ok(reply.attribute::<ClassPortInfo>().into())
    }

    pub(crate) async fn pma_get<A: PortAttribute>(
        &mut self,
        to: impl Into<Destination>,
        port: u8,
    ) -> Result<A, Error> {
        Ok(self.request(A::request(to, port)).await?.attribute())
    }

    pub(crate) async fn service_levels(&mut self) -> Result<ServiceLevels, Error> {
        let query = ServiceLevels::query(self.local().await?.gid);
        Ok(self.sa_table(&query).await?.iter().collect())
    }

    pub(crate) async fn uses_rs_fec(
        &mut self,
        to: impl Into<Destination>,
        port: u8,
    ) -> Result<bool, Error> {
        let to = to.into();
        let is_switch = self.get::<NodeInfo>(to, 0).await?.is_switch();
        let info: PortInfo = self.get(to, if is_switch { 0 } else { port.into() }).await?;
        if !info.has_capability2(CapabilityMask2::PORT_INFO_EXTENDED) {
            return Ok(false);
        }
        let fec: PortInfoExtended = self.get(to, port.into()).await?;
        Ok(fec.capability_mask() & FEC_MODE_SUPPORTED != 0
            && RS_FEC_MODES.contains(&fec.fec_mode_active()))
    }
}
