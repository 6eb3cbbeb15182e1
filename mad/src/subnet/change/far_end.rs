//! What is at the other end of a port's cable.

use super::entrance::Entrance;
use super::way::has_link;
use crate::requests::error::Error;
use crate::requests::port_status::PortStatus;
use crate::requests::session::Session;
use crate::subnet::failure::catch_failure;
use crate::wire::route::DirectedPath;
use crate::wire::smp::{NodeDescription, NodeInfo};

/// What is at the other end of a port's cable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum FarEnd {
    /// The port is a switch's port 0, which has no cable.
    NoCable,
    /// The link is down, so the far end cannot be seen.
    NoLink,
    /// The cable leads to this port.
    Port(Box<Peer>),
    /// The far end could not be read, for this reason.
    Unknown(String),
}

/// The port at the other end of a cable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Peer {
    /// The port and its node.
    pub port: PortStatus,
    /// The node's description.
    pub description: NodeDescription,
}

impl FarEnd {
    pub(super) async fn find(
        session: &mut Session<'_>,
        port: &PortStatus,
        entrance: Option<Entrance>,
    ) -> Result<Self, Error> {
        if port.physical_number() == 0 {
            return Ok(Self::NoCable);
        } else if !has_link(&port.info) {
            return Ok(Self::NoLink);
        }
        let Some((path, number)) = locate(session, port, entrance).await? else {
            return Ok(Self::Unknown("no directed route to the far end was found".into()));
        };
        Ok(match catch_failure(read(session, path, number, port.mlnx.is_some()).await)? {
            Ok(peer) => Self::Port(Box::new(peer)),
            Err(failure) => Self::Unknown(failure.to_string()),
        })
    }
}

/// The path to the peer node, and the peer's port number unless the path enters by that port.
async fn locate(
    session: &mut Session<'_>,
    port: &PortStatus,
    entrance: Option<Entrance>,
) -> Result<Option<(DirectedPath, Option<u8>)>, Error> {
    let number = port.physical_number();
    let leads_there = |entrance: &Entrance| port.node.is_switch() || entrance.port == number;
    let mut entrance = entrance.filter(leads_there);
    // An adapter does not forward SMPs, so its other port must be reached through its own link.
    if entrance.is_none() && !port.node.is_switch() && port.info.lid().is_unicast() {
        let by_own_lid = Entrance::find(session, port.info.lid().into(), &port.node).await?;
        entrance = by_own_lid.filter(leads_there);
    }
    Ok(entrance.and_then(|entrance| match entrance.previous() {
        Some((path, exit)) if entrance.port == number => Some((path, Some(exit))),
        _ => Some((entrance.path.through(number)?, None)),
    }))
}

async fn read(
    session: &mut Session<'_>,
    path: DirectedPath,
    number: Option<u8>,
    mlnx: bool,
) -> Result<Peer, Error> {
    let node: NodeInfo = session.get(path, 0).await?;
    let number = number.unwrap_or(node.local_port_num());
    let port = session.port_status(path.into(), &node, number, mlnx).await?;
    Ok(Peer { port, description: session.get(path, 0).await? })
}
