//! Following routes through tables that have been read, without I/O.

use ib_umad::Lid;

use super::end::exit_port;
use super::{End, Tables};
use crate::subnet::fabric::{Node, Port, PortId};
use crate::wire::smp::PortState;

/// The path that packets for a LID take through a fabric, up to where they arrive or are lost.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Walk {
    /// The port by which they leave each node, in order.
    pub exits: Vec<PortId>,
    /// The port by which they enter the last node, or the source if they go nowhere.
    pub last: PortId,
    /// What happens there.
    pub end: End,
}

impl Tables {
    /// Follows data from a port to a LID. A dead end or a loop is a result like any other.
    ///
    /// ```no_run
    /// use ib_mad::{Client, Lid, routing::End};
    ///
    /// let mut client = Client::open(None, None)?;
    /// let fabric = client.discover()?;
    /// let tables = client.unicast_tables(&fabric)?;
    /// for port in fabric.end_ports() {
    ///     let walk = tables.walk(port, Lid(1));
    ///     if let Some(last) = fabric.node(walk.last.node).filter(|_| walk.end != End::Arrived) {
    ///         println!("from {port}, LID 1 is lost at {last}: {}", walk.end);
    ///     }
    /// }
    /// # Ok::<(), ib_mad::Error>(())
    /// ```
    pub fn walk(&self, from: Port<'_>, lid: Lid) -> Walk {
        let (mut exits, mut here) = (Vec::<PortId>::new(), from);
        loop {
            let node = here.node();
            let next = match node.is_switch() {
                true if exits.iter().any(|exit| exit.node == node.id()) => Err(End::Loop),
                true => self.forward(node, lid),
                false if exits.is_empty() && !has_lid(here, lid) => cross(here),
                false => Err(deliver(here, lid)),
            };
            match next {
                Ok((exit, entry)) => {
                    exits.push(exit.id());
                    here = entry;
                }
                Err(end) => {
                    return Walk { exits, last: here.id(), end };
                }
            }
        }
    }

    /// One step of a walk: the port by which a switch sends on data for a LID and the port at the
    /// other end of that cable, or else how the route ends at this switch.
    pub fn forward<'a>(&self, switch: Node<'a>, lid: Lid) -> Result<(Port<'a>, Port<'a>), End> {
        let table = self.get(switch.id()).ok_or(End::Unknown)?;
        let number = exit_port(switch.info(), table.port(lid))?;
        let port = switch.port(number).ok_or(End::Unknown)?;
        match number {
            0 => Err(deliver(port, lid)),
            _ => cross(port),
        }
    }
}

fn has_lid(port: Port<'_>, lid: Lid) -> bool {
    port.lids().any(|own| own == lid)
}

fn deliver(port: Port<'_>, lid: Lid) -> End {
    let node = port.node();
    let has_state =
        !node.is_switch() || node.switch_info().is_some_and(|info| info.enhanced_port0());
    match port.info() {
        None => End::Unknown,
        Some(_) if !has_lid(port, lid) => End::Misdelivered,
        Some(_) if has_state => pass(port).err().unwrap_or(End::Arrived),
        Some(_) => End::Arrived,
    }
}

fn cross(exit: Port<'_>) -> Result<(Port<'_>, Port<'_>), End> {
    pass(exit)?;
    Ok((exit, exit.peer().ok_or(End::Unknown)?))
}

/// A port whose state is not known gets the benefit of the doubt.
fn pass(port: Port<'_>) -> Result<(), End> {
    let state = port.info().map_or(PortState::ACTIVE, |info| info.port_state());
    super::end::pass(port.number(), state)
}
