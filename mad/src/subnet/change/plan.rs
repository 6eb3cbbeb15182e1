//! What a change would send, and what speaks against it.

use ib_umad::Lid;

use super::way::Way;
use super::{Action, PortChange, Setting};
use crate::link::SpeedField;
use crate::smp::{PhysicalState, PortInfo, PortState, PortStatus};
use crate::vendor::MlnxExtPortInfo;
use crate::{Client, Error};

/// An agent may refuse a Set whose LID or MasterSMLID is none, even if they are not to change.
const PLACEHOLDER_LID: Lid = Lid(0x1234);

/// A change, checked against its port and ready to be sent.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) port: PortStatus,
    pub(super) change: PortChange,
    pub(super) way: Way,
    objections: Vec<Objection>,
}

/// A reason not to send a change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Objection {
    /// The port is Down, and the change is more than one of its physical state.
    #[error(
        "the port is Down, and by IBA C14-24.2.1 a Down port need obey no change but that of its \
         physical state; bring it to Init or beyond first"
    )]
    PortDown,
    /// The sender could not reach the switch to enable the port again.
    #[error(
        "the port is this host's only way to the switch, so it could not be enabled again from \
         here{}",
        if *.partial { " (part of the fabric did not answer, and may hold another way)" } else { "" }
    )]
    #[non_exhaustive]
    OnlyWay {
        /// Whether the search for another way met nodes that did not answer.
        partial: bool,
    },
    /// The port supports none of the speeds or widths to enable.
    #[error("the port supports nothing of {0}")]
    Unsupported(Setting),
    /// A switch has one M_Key, on port 0.
    #[error("a switch has its M_Key fields on port 0 only")]
    NoMKey,
    /// The port's vendor attribute was not read, so it cannot be written.
    #[error("the port has no Mellanox ExtendedPortInfo, which is where FDR10 is set")]
    NoVendorAttribute,
}

impl Objection {
    /// Whether someone who knows the device or the fabric could be right to go on.
    pub fn can_be_overruled(&self) -> bool {
        !matches!(self, Self::NoMKey | Self::NoVendorAttribute)
    }
}

impl Plan {
    /// Checks `change` against `port`, and finds a route to read the port by that the change will
    /// not break. It sends no Set. To disable the port by which a switch is reached, it discovers
    /// the fabric in search of another way.
    pub fn new(client: &mut Client, port: &PortStatus, change: &PortChange) -> Result<Self, Error> {
        let way = Way::find(client, port, change)?;
        let mut objections = objections(port, change);
        objections.extend(way.objection.clone());
        Ok(Self { port: port.clone(), change: change.clone(), way, objections })
    }

    /// What speaks against it. [`apply`](Self::apply) does not look at these.
    pub fn objections(&self) -> &[Objection] {
        &self.objections
    }

    /// Whether it takes down the link by which the sender reaches the node, with no other known.
    pub fn cuts_off(&self) -> bool {
        self.way.cut
    }

    /// The PortInfo that is sent: the port's own, with "no change" in each field that has such a
    /// value, and then the action and the settings. A LID or MasterSMLID of none becomes 0x1234.
    pub fn port_info(&self) -> PortInfo {
        let valid = |lid| match lid {
            Lid(0) | Lid::PERMISSIVE => PLACEHOLDER_LID,
            lid => lid,
        };
        let mut info = self.port.info;
        info.set_lid(valid(info.lid()));
        info.set_master_sm_lid(valid(info.master_sm_lid()));
        info.set_port_state(PortState::NO_CHANGE);
        info.set_physical_state(PhysicalState::NO_CHANGE);
        info.set_link_width_enabled(0);
        info.set_link_speed_enabled(0);
        info.set_link_speed_ext_enabled(0);
        info.set_link_speed_ext_enabled2(0);
        info.set_client_reregister(false);
        if let Some(action) = self.change.action {
            action.write(&mut info);
        }
        self.settings(false).for_each(|new| new.write(&mut info));
        info
    }

    /// The modifier that goes with [`port_info`](Self::port_info).
    pub fn modifier(&self) -> u32 {
        match self.port.link().has(SpeedField::Ext) {
            true => u32::from(self.port.number) | PortInfo::EXTENDED_SPEEDS_MODIFIER,
            false => self.port.number.into(),
        }
    }

    /// The vendor attribute that is sent first, if any is.
    pub fn mlnx(&self) -> Option<MlnxExtPortInfo> {
        let mut mlnx = *self.port.mlnx_info()?;
        self.settings(true).next()?.write(&mut mlnx);
        mlnx.set_state_change_enable(1);
        Some(mlnx)
    }

    /// The settings of the vendor attribute, or those of PortInfo.
    pub(super) fn settings(&self, vendor: bool) -> impl Iterator<Item = Setting> {
        let all = self.change.settings.iter().copied();
        all.filter(move |setting| setting.is_vendor() == vendor)
    }
}

fn objections(port: &PortStatus, change: &PortChange) -> Vec<Objection> {
    let settings = || change.settings.iter().copied();
    let mut found = Vec::new();
    if !port.is_end_port() && settings().any(Setting::is_m_key) {
        found.push(Objection::NoMKey);
    }
    if port.mlnx_info().is_none() && settings().any(Setting::is_vendor) {
        found.push(Objection::NoVendorAttribute);
    }
    if !port.info.is_down() {
        let unsupported = settings().filter(|setting| setting.is_unsupported(port));
        found.extend(unsupported.map(Objection::Unsupported));
    } else if settings().next().is_some() || !change.action.is_none_or(Action::is_physical) {
        found.push(Objection::PortDown);
    }
    found
}
