//! Subnet management attributes (IBA 14.2.5).

mod capability;
mod forwarding;
mod node;
mod port_info;
mod port_info_extended;
mod sm_info;
mod spell;
mod switch_info;
mod tables;

pub use self::capability::{CapabilityMask, CapabilityMask2};
pub use self::forwarding::{LinearForwardingTable, MulticastForwardingTable};
pub use self::node::{NodeDescription, NodeInfo, NodeType};
pub use self::port_info::{Mtu, PhysicalState, PortInfo, PortState, VirtualLanes};
pub use self::port_info_extended::PortInfoExtended;
pub use self::sm_info::{SmInfo, SmState};
pub use self::switch_info::SwitchInfo;
pub use self::tables::{GuidInfo, PKeyTable, SlToVlMappingTable, VlArbitrationTable};
