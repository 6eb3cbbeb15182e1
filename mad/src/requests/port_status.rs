//! Reads the attributes that describe one port.

use crate::requests::error::{Error, Failure};
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::wire::link::{Link, has_mlnx_ext_port_info};
use crate::wire::route::Route;
use crate::wire::smp::{NodeInfo, PortInfo};
use crate::wire::vendor::MlnxExtPortInfo;

/// The attributes of one port, including those needed to determine its link speed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PortStatus {
    /// The route by which the port was read.
    pub route: Route,
    /// The NodeInfo of the port's node.
    pub node: NodeInfo,
    /// Its number, as asked for. On an adapter, 0 is the port by which the request arrives.
    pub number: u8,
    /// Its PortInfo.
    pub info: PortInfo,
    /// The PortInfo whose capability masks apply: port 0's on a switch, otherwise a copy of `info`.
    pub capabilities: PortInfo,
    /// The vendor attribute, or why it could not be read. `None` if it was not asked for.
    pub mlnx: Option<Result<MlnxExtPortInfo, Failure>>,
}

impl PortStatus {
    /// Its speeds and widths.
    pub fn link(&self) -> Link<'_> {
        Link::new(&self.info, &self.capabilities).with_mlnx(self.mlnx_info())
    }

    /// The vendor attribute, if it was read.
    pub fn mlnx_info(&self) -> Option<&MlnxExtPortInfo> {
        self.mlnx.as_ref()?.as_ref().ok()
    }

    /// Whether it is an adapter's or router's port or a switch's port 0. Only those have LIDs and
    /// an M_Key.
    pub fn is_end_port(&self) -> bool {
        !self.node.is_switch() || self.number == 0
    }

    /// The port number. If an adapter was asked for port 0, this is the port that answered.
    pub fn physical_number(&self) -> u8 {
        match self.number {
            0 if !self.node.is_switch() => self.node.local_port_num(),
            number => number,
        }
    }
}

client_methods! {
    /// Reads port `number` of `node`, which is reached by `route`. If `mlnx` is true and the node
    /// supports MlnxExtPortInfo, that is read too.
    pub fn port_status(
        route: Route, node: &NodeInfo, number: u8, mlnx: bool,
    ) -> Result<PortStatus, Error>;
}

impl Session<'_> {
    pub(crate) async fn port_status(
        &mut self,
        route: Route,
        node: &NodeInfo,
        number: u8,
        mlnx: bool,
    ) -> Result<PortStatus, Error> {
        self.port_status_with(route, node, number, mlnx, |request| request).await
    }

    /// As `port_status`, with `adjust` applied to each request.
    pub(crate) async fn port_status_with(
        &mut self,
        route: Route,
        node: &NodeInfo,
        number: u8,
        mlnx: bool,
        adjust: impl Fn(Request) -> Request,
    ) -> Result<PortStatus, Error> {
        let external = node.is_switch() && number != 0;
        let mlnx = mlnx && has_mlnx_ext_port_info(node.vendor_id(), node.device_id());
        let requests = [
            Some(Request::get::<PortInfo>(route, number.into())),
            external.then(|| Request::get::<PortInfo>(route, 0)),
            mlnx.then(|| Request::get::<MlnxExtPortInfo>(route, number.into())),
        ];
        let requests: Vec<_> = requests.into_iter().flatten().map(adjust).collect();
        let mut replies = self.request_all(requests).await?;
        let mlnx = replies.pop_if(|_| mlnx);
        let infos = replies.into_iter().map(|reply| Ok(reply?.attribute()));
        let infos = infos.collect::<Result<Vec<PortInfo>, Failure>>()?;
        Ok(PortStatus {
            route,
            node: *node,
            number,
            info: infos.first().copied().unwrap_or_default(),
            capabilities: infos.last().copied().unwrap_or_default(),
            mlnx: mlnx.map(|reply| Ok(reply?.attribute())),
        })
    }
}
