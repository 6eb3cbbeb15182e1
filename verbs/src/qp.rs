//! Plain values that describe queue pairs and their peers.

use crate::Gid;

mod sealed {
    #[allow(unreachable_pub)]
    pub trait Sealed {
        /// `ibv_qp_type`.
        const TYPE: u32;
        /// Whether each request names its peer.
        const ADDRESSED: bool = false;
        /// Whether the requests of a send queue complete in the order in which they were posted.
        const IN_ORDER: bool = true;
    }
}
pub(crate) use sealed::Sealed;

/// The service of a queue pair. It decides, at compile time, which requests the pair takes.
#[doc(alias = "ibv_qp_type")]
pub trait Transport: Sealed + 'static {}

/// A transport with exactly one peer.
pub trait Connected: Transport {}

/// A reliable connection: sends, writes, reads and atomics, acknowledged and in order.
#[doc(alias = "RC", alias = "IBV_QPT_RC")]
#[derive(Debug)]
pub enum Reliable {}

/// An unreliable connection: sends and writes, which can be lost.
#[doc(alias = "UC", alias = "IBV_QPT_UC")]
#[derive(Debug)]
pub enum Unreliable {}

/// Unreliable datagrams: sends of at most one MTU, to any peer.
#[doc(alias = "UD", alias = "IBV_QPT_UD")]
#[derive(Debug)]
pub enum Datagram {}

/// EFA's scalable reliable datagrams: sends, writes and reads, to any peer and in any order.
///
/// Only the provider's own library can make such a pair, so it must be
/// [adopted](crate::QpBuilder::adopt). Its requests are the `*_srd` ones of
/// [`SendRequest`](crate::SendRequest), and each must be signalled.
///
/// This has run only against a stand-in for the provider.
#[doc(alias = "SRD", alias = "EFA", alias = "IBV_QPT_DRIVER")]
#[derive(Debug)]
pub enum ReliableDatagram {}

impl Datagram {
    /// The bytes kept for the global route header at the start of every received datagram.
    pub const GRH_LEN: usize = 40;
}

impl Sealed for Reliable {
    const TYPE: u32 = 2;
}
impl Sealed for Unreliable {
    const TYPE: u32 = 3;
}
impl Sealed for Datagram {
    const TYPE: u32 = 4;
    const ADDRESSED: bool = true;
}
impl Sealed for ReliableDatagram {
    const TYPE: u32 = 0xff;
    const ADDRESSED: bool = true;
    const IN_ORDER: bool = false;
}
impl Transport for Reliable {}
impl Transport for Unreliable {}
impl Transport for Datagram {}
impl Transport for ReliableDatagram {}
impl Connected for Reliable {}
impl Connected for Unreliable {}

open_enum! {
    /// The state of a queue pair.
    #[doc(alias = "ibv_qp_state")]
    QpState: u32 {
        /// New or reset; it takes no requests.
        Reset = 0,
        /// It takes receives, and does not yet serve them.
        Init = 1,
        /// It serves receives.
        ReadyToReceive = 2,
        /// It serves everything.
        ReadyToSend = 3,
        /// It starts no more sends.
        SendQueueDrained = 4,
        /// A send failed on an unreliable transport; sends are flushed, and receives go on.
        SendQueueError = 5,
        /// Every request is flushed.
        Error = 6,
    }
}

/// The sizes of a queue pair. The device may grant more than is asked for.
#[doc(alias = "ibv_qp_cap")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QpCaps {
    /// Requests on the send queue; 64 by default.
    pub max_send_wr: u32,
    /// Requests on the receive queue; 64 by default.
    pub max_recv_wr: u32,
    /// Buffers in one request on the send queue; 1 by default.
    pub max_send_sge: u32,
    /// Buffers in one receive; 1 by default.
    pub max_recv_sge: u32,
    /// Bytes in one [`Inline`](crate::Inline) request; 0 by default.
    pub max_inline_data: u32,
}

impl Default for QpCaps {
    fn default() -> Self {
        Self {
            max_send_wr: 64,
            max_recv_wr: 64,
            max_send_sge: 1,
            max_recv_sge: 1,
            max_inline_data: 0,
        }
    }
}

/// The address of a peer's port, and the local port that reaches it.
#[doc(alias = "ibv_ah_attr")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The local port, from 1.
    pub port: u8,
    /// The peer's LID; unused on Ethernet.
    pub dlid: u16,
    /// The service level, from 0 to 15.
    pub service_level: u8,
    /// The low bits of the local LID, for a port with an LMC.
    pub src_path_bits: u8,
    /// A rate limit as `ibv_rate`; 0 for none.
    pub static_rate: u8,
    /// The global route, needed on Ethernet and between subnets.
    pub global: Option<GlobalRoute>,
}

/// The fields of a global route header.
#[doc(alias = "ibv_global_route")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlobalRoute {
    /// The peer's GID.
    pub dgid: Gid,
    /// The index of the local GID in the port's table. On RoCE, entry 0 is a link-local address. If
    /// the peer's address is not link-local, 0 selects the first RoCE v2 entry of the same kind as
    /// the peer's address.
    pub sgid_index: u8,
    /// The flow label, of 20 bits.
    pub flow_label: u32,
    /// The most routers on the way.
    pub hop_limit: u8,
    /// The traffic class.
    pub traffic_class: u8,
}
