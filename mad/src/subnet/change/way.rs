//! How the sender reaches a port's node once the change has been made.

use super::entrance::{Entrance, Reliance};
use super::{Action, Objection, PortChange};
use crate::requests::error::Error;
use crate::requests::port_status::PortStatus;
use crate::requests::session::Session;
use crate::subnet::failure::catch_failure;
use crate::wire::route::{DirectedPath, Route};
use crate::wire::smp::PortInfo;

/// How to reach a port after a change.
#[derive(Clone, Debug)]
pub(super) struct Way {
    /// The route by which to read the port back.
    pub(super) route: Route,
    /// Whether the change breaks even that route.
    pub(super) cut: bool,
    pub(super) objection: Option<Objection>,
    /// The sender's end of the link that is cut: the path to its node, and its number.
    near_end: Option<(DirectedPath, u8)>,
}

impl Way {
    pub(super) async fn find(
        session: &mut Session<'_>,
        port: &PortStatus,
        change: &PortChange,
        entrance: Option<Entrance>,
    ) -> Result<Self, Error> {
        let mut way = Self { route: port.route, cut: false, objection: None, near_end: None };
        let drops = change.action.is_some_and(Action::drops_link);
        let changes_lids = port.is_end_port() && change.sets_lids();
        let loses_link = drops && has_link(&port.info);
        if !changes_lids && !loses_link {
            return Ok(way);
        }

        // Prefer a directed route: a LID route may need this link for the reply, or use the old
        // LID.
        way.route = entrance.map_or(port.route, |entrance| entrance.path.into());
        let is_local = way.route == Route::LOCAL;
        let entry = entrance.map_or(port.node.local_port_num(), |entrance| entrance.port);
        if drops && entry == port.physical_number() && !is_local {
            way.cut = true;
            way.near_end = entrance.and_then(|entrance| entrance.previous());
        } else if entrance.is_none() && changes_lids {
            way.cut = true;
        }
        if change.action == Some(Action::Disable) && port.node.is_switch() && !is_local {
            let reliance = match port.number {
                0 => Reliance::OnlyWay { partial: false },
                _ => Reliance::find(session, port, entrance).await?,
            };
            match reliance {
                Reliance::Bypass(path) => {
                    (way.route, way.cut, way.near_end) = (path.into(), false, None);
                }
                Reliance::OnlyWay { partial } => {
                    way.objection = Some(Objection::OnlyWay { partial })
                }
            }
        }
        Ok(way)
    }

    /// Whether the near end of the link shows that it has gone down. `before` is the PortInfo of
    /// the changed port before the change.
    pub(super) async fn has_dropped(
        &self,
        session: &mut Session<'_>,
        before: &PortInfo,
    ) -> Result<bool, Error> {
        let Some((path, number)) = self.near_end else {
            return Ok(false);
        };
        let near = catch_failure(session.get::<PortInfo>(path, number.into()).await)?;
        Ok(near.is_ok_and(|near| {
            !near.is_link_up() || (Action::Down.holds(&near) && !Action::Down.holds(before))
        }))
    }
}

/// Whether either of a port's states says that it has a link.
pub(super) fn has_link(info: &PortInfo) -> bool {
    info.is_link_up() || !info.is_down()
}
