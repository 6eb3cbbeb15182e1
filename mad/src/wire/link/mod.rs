//! The effective speed and width of a link.
//!
//! A port's speed is spread over up to four fields. PortInfo has three, of which the two extended
//! ones are valid only if the capability masks say so. On a switch, those masks are in port 0.
//! FDR10 is not a standard speed: PortInfo reports it as QDR, and only [`MlnxExtPortInfo`] tells
//! the two apart.

mod best;
mod devices;
mod speed;
mod width;

pub use self::best::{Best, Rate};
pub(crate) use self::devices::BULL;
pub use self::devices::has_mlnx_ext_port_info;
pub use self::speed::{Speed, SpeedField};
pub use self::width::Width;
use crate::wire::smp::{CapabilityMask, CapabilityMask2, NodeInfo, PortInfo};
use crate::wire::vendor::MlnxExtPortInfo;

/// One end of a link, with all that is needed to tell its speed.
#[derive(Clone, Copy, Debug)]
pub struct Link<'a> {
    port: &'a PortInfo,
    capabilities: &'a PortInfo,
    mlnx: Option<&'a MlnxExtPortInfo>,
}

/// Which of a speed field's three masks is meant.
#[derive(Clone, Copy)]
enum Mask {
    Supported,
    Enabled,
    Active,
}

impl<'a> Link<'a> {
    /// The link of `port`. `capabilities` is port 0 on a switch, and otherwise `port` again.
    pub fn new(port: &'a PortInfo, capabilities: &'a PortInfo) -> Self {
        Self { port, capabilities, mlnx: None }
    }

    /// Adds the vendor attribute, if it was read.
    pub fn with_mlnx(self, mlnx: Option<&'a MlnxExtPortInfo>) -> Self {
        Self { mlnx, ..self }
    }

    /// Whether MlnxExtPortInfo is still needed to tell FDR10 from QDR, and `node` supports it.
    pub fn needs_mlnx(&self, node: &NodeInfo) -> bool {
        self.mlnx.is_none()
            && self.port.is_link_up()
            && self.reported_speed() == Some(Speed::Qdr)
            && has_mlnx_ext_port_info(node.vendor_id(), node.device_id())
    }

    /// Whether the port has this speed field.
    pub fn has(&self, field: SpeedField) -> bool {
        let extended =
            self.capabilities.capability_mask().contains(CapabilityMask::EXTENDED_SPEEDS);
        match field {
            SpeedField::Base => true,
            SpeedField::Mlnx => self.mlnx.is_some(),
            SpeedField::Ext => extended,
            SpeedField::Ext2 => {
                extended && self.capabilities.has_capability2(CapabilityMask2::EXTENDED_SPEEDS2)
            }
        }
    }

    /// The modifier for a Set of PortInfo at this port, whose number is `port`. If the port has
    /// extended speeds, it includes [`PortInfo::EXTENDED_SPEEDS_MODIFIER`].
    pub fn modifier_for_set(&self, port: u8) -> u32 {
        match self.has(SpeedField::Ext) {
            true => u32::from(port) | PortInfo::EXTENDED_SPEEDS_MODIFIER,
            false => port.into(),
        }
    }

    /// The speed of each lane. `None` if the port is Down, or this crate does not know the speed.
    pub fn speed(&self) -> Option<Speed> {
        self.reported_speed().filter(|_| !self.port.is_down())
    }

    /// The number of lanes. `None` if the port is Down, or this crate does not know the width.
    pub fn width(&self) -> Option<Width> {
        self.reported_width().filter(|_| !self.port.is_down())
    }

    /// The nominal rate in Gb/s, as sysfs gives it: 100 for 4X EDR.
    pub fn rate_gbps(&self) -> Option<f64> {
        Some(self.speed()?.rate_gbps(self.width()?))
    }

    /// The speed that the fields hold, even on a Down port, where it means nothing.
    pub fn reported_speed(&self) -> Option<Speed> {
        let (field, code) = self.active_code();
        Speed::from_code(field, code)
    }

    /// The width that the field holds, even on a Down port, where it means nothing.
    pub fn reported_width(&self) -> Option<Width> {
        Width::from_code(self.port.link_width_active())
    }

    /// The field that decides the speed, and the value in it.
    pub fn active_code(&self) -> (SpeedField, u8) {
        let active = |field| (field, self.mask(field, Mask::Active));
        let (base, fdr10) = (active(SpeedField::Base), Speed::Fdr10.code());
        let is_fdr10 = base == Speed::Qdr.code() && active(fdr10.0).1 & fdr10.1 != 0;
        [SpeedField::Ext2, SpeedField::Ext]
            .map(active)
            .into_iter()
            .find(|&(_, code)| code != 0)
            .unwrap_or(if is_fdr10 { fdr10 } else { base })
    }

    /// The speeds that the port can run, slowest first.
    pub fn supported_speeds(&self) -> impl Iterator<Item = Speed> + use<'a> {
        self.speeds(Mask::Supported)
    }

    /// The speeds that the port may train to, slowest first.
    pub fn enabled_speeds(&self) -> impl Iterator<Item = Speed> + use<'a> {
        self.speeds(Mask::Enabled)
    }

    /// The widths that the port can run, narrowest first.
    pub fn supported_widths(&self) -> impl Iterator<Item = Width> + use<> {
        Width::in_mask(self.port.link_width_supported())
    }

    /// The widths that the port may train to, narrowest first.
    pub fn enabled_widths(&self) -> impl Iterator<Item = Width> + use<> {
        Width::in_mask(self.port.link_width_enabled())
    }

    fn speeds(&self, mask: Mask) -> impl Iterator<Item = Speed> + use<'a> {
        let link = *self;
        Speed::all().filter(move |&speed| link.allows(speed, mask))
    }

    fn allows(&self, speed: Speed, mask: Mask) -> bool {
        let (field, bit) = speed.code();
        self.mask(field, mask) & bit != 0
    }

    /// One mask of one field, or zero if the port lacks the field.
    fn mask(&self, field: SpeedField, mask: Mask) -> u8 {
        let port = self.port;
        let masks = match (field, self.mlnx) {
            _ if !self.has(field) => [0; 3],
            (SpeedField::Base, _) => {
                [port.link_speed_supported(), port.link_speed_enabled(), port.link_speed_active()]
            }
            (SpeedField::Mlnx, mlnx) => mlnx.map_or([0; 3], |mlnx| {
                [mlnx.link_speed_supported(), mlnx.link_speed_enabled(), mlnx.link_speed_active()]
            }),
            (SpeedField::Ext, _) => {
                let enabled = match port.link_speed_ext_enabled() {
                    PortInfo::EXTENDED_SPEEDS_DISABLED => 0,
                    enabled => enabled,
                };
                [port.link_speed_ext_supported(), enabled, port.link_speed_ext_active()]
            }
            (SpeedField::Ext2, _) => [
                port.link_speed_ext_supported2(),
                port.link_speed_ext_enabled2(),
                port.link_speed_ext_active2(),
            ],
        };
        masks[mask as usize]
    }
}

#[cfg(test)]
mod tests;
