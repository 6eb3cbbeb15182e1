//! Reading all that describes one port.

use crate::requests::error::{Error, Failure};
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::wire::link::{Link, has_mlnx_ext_port_info};
use crate::wire::route::Route;
use crate::wire::smp::{NodeInfo, PortInfo};
use crate::wire::vendor::MlnxExtPortInfo;

/// One port at one moment, with what is needed to tell its link's speed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PortStatus {
    /// The way by which it was read.
    pub route: Route,
    /// Its node.
    pub node: NodeInfo,
    /// Its number, as asked for. On an adapter, 0 is the port by which the request arrives.
    pub number: u8,
    /// Its PortInfo.
    pub info: PortInfo,
    /// The PortInfo whose capability masks count: port 0's on a switch, otherwise `info` again.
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

    /// Its number, with an adapter's 0 replaced by the port that it stands for.
    pub fn physical_number(&self) -> u8 {
        match self.number {
            0 if !self.node.is_switch() => self.node.local_port_num(),
            number => number,
        }
    }
}

client_methods! {
    /// Reads port `number` of `node`, which is at the end of `route`. With `mlnx`, a node that has
    /// the vendor attribute is asked for that too.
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
