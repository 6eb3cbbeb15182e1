//! Where a discovery starts and how far it goes.

use ib_umad::Lid;

use crate::subnet::fabric::builder::MAX_PORTS;
use crate::wire::route::Route;

/// The extent of a [`Discovery`](super::Discovery). The default is the whole subnet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "ibnd_config_t")]
pub struct Scan {
    /// The node to start at. A scan that starts at a LID continues by combined routes, which need
    /// [`source`](Self::source). Such a scan cannot go beyond its first node if that is an adapter.
    pub from: Route,
    /// The sender's own LID. [`Client::scan`](crate::Client::scan) fills it in.
    pub source: Lid,
    /// Leaves out nodes that are more than this many hops from the start.
    pub max_hops: Option<u32>,
    /// Whether to ask capable devices if their QDR links are FDR10. It is on by default.
    pub mlnx_ext_port_info: bool,
    /// Whether to read the description and PortInfo of adapters and routers. It is on by default;
    /// without it they are known by their NodeInfo alone.
    pub end_nodes: bool,
    /// Stops adding nodes once the fabric has this many ports. The default and maximum is
    /// 1,048,576. This limits the time and memory spent on a faulty node that reports endless
    /// neighbours.
    pub max_ports: usize,
}

impl Default for Scan {
    fn default() -> Self {
        Self {
            from: Route::LOCAL,
            source: Lid::PERMISSIVE,
            max_hops: None,
            mlnx_ext_port_info: true,
            end_nodes: true,
            max_ports: MAX_PORTS,
        }
    }
}
