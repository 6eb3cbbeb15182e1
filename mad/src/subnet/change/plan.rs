//! The Set that a change would send, and the objections to it.

use ib_umad::Lid;

use super::entrance::Entrance;
use super::way::Way;
use super::{FarEnd, Objection, PortChange, Setting, guards};
use crate::requests::client::Client;
use crate::requests::error::Error;
use crate::requests::port_status::PortStatus;
use crate::requests::session::{Session, block_on};
use crate::wire::smp::PortInfo;
use crate::wire::vendor::MlnxExtPortInfo;

/// Replaces an unassigned LID or MasterSMLID. An agent may refuse a Set with an invalid LID even if
/// that field is not being changed.
const PLACEHOLDER_LID: Lid = Lid(0x1234);

/// A change, checked against its port and ready to be sent.
#[derive(Clone, Debug)]
pub struct ChangePlan {
    pub(super) port: PortStatus,
    pub(super) change: PortChange,
    pub(super) way: Way,
    far_end: FarEnd,
    objections: Vec<Objection>,
}

impl ChangePlan {
    /// Checks `change` against `port`, and looks for a route to the port that the change will not
    /// break. No Set is sent.
    ///
    /// This runs a discovery when it must check that a new LID is free, or find a route around a
    /// link that this host uses and that the change may leave down.
    pub fn new(client: &mut Client, port: &PortStatus, change: &PortChange) -> Result<Self, Error> {
        block_on(Self::new_on(&mut Session::Blocking(client), port, change))
    }

    /// [`new`](Self::new), through the async client.
    #[cfg(feature = "tokio")]
    pub async fn new_async(
        client: &crate::requests::tokio::Client,
        port: &PortStatus,
        change: &PortChange,
    ) -> Result<Self, Error> {
        Self::new_on(&mut Session::Tokio(client), port, change).await
    }

    async fn new_on(
        session: &mut Session<'_>,
        port: &PortStatus,
        change: &PortChange,
    ) -> Result<Self, Error> {
        let entrance = Entrance::find(session, port.route, &port.node).await?;
        let far_end = FarEnd::find(session, port, entrance).await?;
        let way = Way::find(session, port, change, entrance).await?;
        let mut objections = guards::of_port(port, change);
        objections.extend(way.objection.clone());
        objections.extend(guards::of_training(session, port, change, entrance, &far_end).await?);
        let mut plan =
            Self { port: port.clone(), change: change.clone(), way, far_end, objections };
        if port.is_end_port() && change.sets_lids() {
            let in_use = guards::of_lids(session, port, &plan.port_info()).await?;
            plan.objections.extend(in_use);
        }
        Ok(plan)
    }

    /// What is at the other end of the port's cable.
    pub fn far_end(&self) -> &FarEnd {
        &self.far_end
    }

    /// The reasons not to send the change. [`apply`](Self::apply) ignores them, so check them
    /// first.
    pub fn objections(&self) -> &[Objection] {
        &self.objections
    }

    /// Whether the change breaks this host's route to the node, and no other route is known.
    pub fn cuts_off(&self) -> bool {
        self.way.cut
    }

    /// The PortInfo that will be sent: the port's current one, [prepared for a
    /// Set](PortInfo::for_set), with the action and the settings applied. A LID or MasterSMLID of 0
    /// or 0xffff is replaced by 0x1234, because an agent may refuse those values.
    pub fn port_info(&self) -> PortInfo {
        let valid = |lid| match lid {
            Lid(0) | Lid::PERMISSIVE => PLACEHOLDER_LID,
            lid => lid,
        };
        let mut info = self.port.info.for_set();
        info.set_lid(valid(info.lid()));
        info.set_master_sm_lid(valid(info.master_sm_lid()));
        if let Some(action) = self.change.action {
            action.write(&mut info);
        }
        self.port_info_settings().for_each(|new| new.write(&mut info));
        info
    }

    /// The modifier that goes with [`port_info`](Self::port_info).
    pub fn modifier(&self) -> u32 {
        self.port.link().modifier_for_set(self.port.number)
    }

    /// The vendor attribute that will be sent before PortInfo, if the change needs it.
    pub fn mlnx(&self) -> Option<MlnxExtPortInfo> {
        let mut mlnx = *self.port.mlnx_info()?;
        self.vendor_settings().next()?.write(&mut mlnx);
        mlnx.set_state_change_enable(1);
        Some(mlnx)
    }

    pub(super) fn port_info_settings(&self) -> impl Iterator<Item = Setting> {
        self.change.settings.iter().copied().filter(|setting| !setting.is_vendor())
    }

    pub(super) fn vendor_settings(&self) -> impl Iterator<Item = Setting> {
        self.change.settings.iter().copied().filter(|setting| setting.is_vendor())
    }
}
