//! Taking a queue pair through its states.

use std::hash::{BuildHasher, RandomState};

use crate::error::at_most;
use crate::sys::Change;
use crate::*;

/// The largest queue pair number or packet sequence number.
const MAX_24_BITS: u32 = 0xff_ffff;

/// The local choices for a queue pair. Start from `default()` and change fields.
#[doc(alias = "ibv_qp_attr")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QpConfig {
    /// The port; 1 by default.
    pub port: u8,
    /// The local GID. By default [`Port::default_gid`] if the port needs a GID, as Ethernet does,
    /// or else none. [`locate`] finds that of an IP address.
    pub gid_index: Option<u8>,
    /// The partition, by its place in the P_Key table; 0 by default.
    pub pkey_index: u16,
    /// What a connected peer may ask for. By default [`Access::REMOTE`], which leaves the decision
    /// to each [`SharedMemory`] and window.
    pub access: Access,
    /// The key that incoming datagrams must carry; `0x1111_1111` by default.
    pub qkey: u32,
    /// The largest MTU to use; by default the port's active one.
    pub mtu: Option<Mtu>,
    /// The service level, up to 15; 0 by default.
    pub service_level: u8,
    /// The traffic class in global routes; 0 by default.
    pub traffic_class: u8,
    /// The hop limit in global routes; 64 by default.
    pub hop_limit: u8,
    /// The wait for an acknowledgement: 4.096 µs times two to this power, up to 31. Zero waits
    /// for ever. 14 (67 ms) by default.
    pub timeout: u8,
    /// Retries after that wait, up to the default of 7. Soft-RoCE is given at most 6, because it
    /// takes 7 for no limit and would never notice a dead peer.
    pub retry_count: u8,
    /// Retries when the peer has no receive posted, up to the default of 7, which means no limit.
    pub rnr_retry: u8,
    /// The code, up to 31, for how long a peer waits before such a retry; 12 (0.64 ms) by default.
    pub min_rnr_timer: u8,
    /// The most reads and atomics in flight each way, if the device has that many; 16 by default.
    pub max_rd_atomic: u8,
}

impl Default for QpConfig {
    fn default() -> Self {
        Self {
            port: 1,
            gid_index: None,
            pkey_index: 0,
            access: Access::REMOTE,
            qkey: 0x1111_1111,
            mtu: None,
            service_level: 0,
            traffic_class: 0,
            hop_limit: 64,
            timeout: 14,
            retry_count: 7,
            rnr_retry: 7,
            min_rnr_timer: 12,
            max_rd_atomic: 16,
        }
    }
}

impl QpConfig {
    /// The way to `peer` with these choices, for [`ProtectionDomain::create_ah`].
    pub fn address_of(&self, peer: &Endpoint) -> Address {
        Address {
            port: self.port,
            dlid: peer.lid,
            service_level: self.service_level,
            src_path_bits: 0,
            static_rate: 0,
            global: peer.gid.map(|dgid| GlobalRoute {
                dgid,
                sgid_index: self.gid_index.unwrap_or(0),
                flow_label: 0,
                hop_limit: self.hop_limit,
                traffic_class: self.traffic_class,
            }),
        }
    }

    /// Refuses values that are too large for their fields, which a device would silently truncate.
    pub(crate) fn check(&self) -> Result<()> {
        at_most("the service level", self.service_level.into(), 15)?;
        at_most("the timeout", self.timeout.into(), 31)?;
        at_most("the retry count", self.retry_count.into(), 7)?;
        at_most("the RNR retry count", self.rnr_retry.into(), 7)?;
        at_most("the RNR timer", self.min_rnr_timer.into(), 31)?;
        self.mtu.map_or(Ok(()), check_mtu)
    }
}

fn check_mtu(mtu: Mtu) -> Result<()> {
    mtu.bytes()
        .map(drop)
        .ok_or(Error::Invalid("the MTU must be 256, 512, 1024, 2048 or 4096 bytes"))
}

fn smaller(a: Mtu, b: Mtu) -> Mtu {
    std::cmp::min_by_key(a, b, |mtu| mtu.raw())
}

/// What a peer must know to reach a queue pair. Carry it over any other channel, such as TCP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Endpoint {
    /// The queue pair's number.
    pub qp_num: u32,
    /// The sequence number of the first packet that it sends.
    pub psn: u32,
    /// Its port's LID.
    pub lid: u16,
    /// Its GID, if it is to be reached by a global route.
    pub gid: Option<Gid>,
    /// The largest MTU that it takes. A connection uses the smaller of its two ends'.
    pub mtu: Mtu,
    /// The most reads and atomics that it serves at once.
    pub max_rd_atomic: u8,
}

impl Endpoint {
    /// The size of [`to_bytes`](Self::to_bytes).
    pub const LEN: usize = 28;

    /// The endpoint of a peer that sends only these values. The peer is assumed to use the local
    /// MTU, and to serve one read or atomic at a time.
    pub fn new(qp_num: u32, psn: u32, lid: u16, gid: Option<Gid>) -> Self {
        Self { qp_num, psn, lid, gid, mtu: Mtu::Mtu4096, max_rd_atomic: 1 }
    }

    /// The fields in their order, big-endian, with the MTU in one byte and zeros for no GID.
    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        bytes[..4].copy_from_slice(&self.qp_num.to_be_bytes());
        bytes[4..8].copy_from_slice(&self.psn.to_be_bytes());
        bytes[8..10].copy_from_slice(&self.lid.to_be_bytes());
        bytes[10..26].copy_from_slice(&self.gid.unwrap_or_default().0);
        bytes[26] = self.mtu.raw().try_into().unwrap_or(0);
        bytes[27] = self.max_rd_atomic;
        bytes
    }

    /// Reads [`to_bytes`](Self::to_bytes), and refuses numbers that are out of range.
    pub fn from_bytes(bytes: &[u8; Self::LEN]) -> Result<Self> {
        let [q0, q1, q2, q3, p0, p1, p2, p3, l0, l1, gid @ .., mtu, max_rd_atomic] = *bytes;
        let endpoint = Self {
            qp_num: u32::from_be_bytes([q0, q1, q2, q3]),
            psn: u32::from_be_bytes([p0, p1, p2, p3]),
            lid: u16::from_be_bytes([l0, l1]),
            gid: (gid != [0; 16]).then_some(Gid(gid)),
            mtu: Mtu::from_raw(mtu.into()),
            max_rd_atomic,
        };
        endpoint.check().map(|()| endpoint)
    }

    fn check(&self) -> Result<()> {
        at_most("the queue pair number", self.qp_num as usize, MAX_24_BITS as usize)?;
        at_most("the packet sequence number", self.psn as usize, MAX_24_BITS as usize)?;
        check_mtu(self.mtu)
    }
}

/// What a queue pair remembers from one change of state to the next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup {
    pub(crate) config: QpConfig,
    pub(crate) local: Endpoint,
    /// The most reads and atomics that this end may start at once.
    pub(crate) initiator_depth: u8,
}

impl Setup {
    fn new(context: &Context, qp_num: u32, config: &QpConfig) -> Result<Self> {
        config.check()?;
        let port = context.port(config.port);
        let (device, attr) = (context.query()?, port.query()?);
        let needs_gid = attr.link_layer == LinkLayer::Ethernet || attr.grh_required;
        let entry = match config.gid_index {
            Some(index) => Some(port.gid(index.into())?),
            None => needs_gid.then(|| port.default_gid()).transpose()?,
        };
        let unused = Error::Invalid("the chosen entry of the GID table is unused");
        let entry = entry.map(|entry| entry.ok_or(unused)).transpose()?;
        let config = &QpConfig { gid_index: entry.map(|entry| entry.index as u8), ..*config };
        let depth = |limit: i32| config.max_rd_atomic.min(limit.clamp(0, 255) as u8);
        let local = Endpoint {
            qp_num,
            // Random, so that packets of an earlier connection are not taken for this one's.
            psn: RandomState::new().hash_one(qp_num) as u32 & MAX_24_BITS,
            lid: attr.lid,
            gid: entry.map(|entry| entry.gid),
            mtu: smaller(config.mtu.unwrap_or(attr.active_mtu), attr.active_mtu),
            max_rd_atomic: depth(device.max_qp_rd_atom),
        };
        Ok(Self { config: *config, local, initiator_depth: depth(device.max_qp_init_rd_atom) })
    }
}

/// Changes of state. Each asks the device for the present state first, and gives
/// [`Error::Transition`] if the change is not allowed from there.
impl<T: Transport> QueuePair<T> {
    /// Goes from `Reset` to `Init`, after which receives can be posted. Returns what the peer
    /// must know.
    #[doc(alias = "ibv_modify_qp")]
    pub fn init(&mut self, config: &QpConfig) -> Result<Endpoint> {
        self.expect(QpState::Reset, QpState::Init)?;
        let setup = Setup::new(self.pd().context(), self.qp_num(), config)?;
        let context = self.pd().context().clone();
        self.modify(Change::Init(config))
            .map_err(|error| context.pkey_refusal(error, config.port, config.pkey_index))?;
        self.setup = Some(setup);
        Ok(setup.local)
    }

    /// What [`init`](Self::init) returned, until a reset.
    pub fn endpoint(&self) -> Option<Endpoint> {
        self.setup.map(|setup| setup.local)
    }

    /// Goes to `ReadyToSend`: from `ReadyToReceive`, or back from `SendQueueError`.
    pub fn ready_to_send(&mut self) -> Result<()> {
        if self.state()? == QpState::SendQueueError {
            return self.modify(Change::Only(QpState::ReadyToSend));
        }
        let setup = self.prepared(QpState::ReadyToReceive, QpState::ReadyToSend)?;
        self.modify(Change::ReadyToSend(&setup))
    }

    /// Goes to `Error` from any state but `Reset`. Every posted request then completes as
    /// [`Status::Flushed`].
    pub fn set_error(&mut self) -> Result<()> {
        match self.state()? {
            // siw answers `Reset` in any state.
            from @ QpState::Reset if self.last_state() == from => {
                Err(Error::Transition { from, to: QpState::Error })
            }
            _ => self.modify(Change::Only(QpState::Error)),
        }
    }

    fn ready_without_peer(&mut self) -> Result<()> {
        self.expect(QpState::Init, QpState::ReadyToReceive)?;
        self.modify(Change::Only(QpState::ReadyToReceive))?;
        self.ready_to_send()
    }

    fn expect(&self, expected: QpState, to: QpState) -> Result<()> {
        let from = self.state()?;
        if from == expected { Ok(()) } else { Err(Error::Transition { from, to }) }
    }

    fn prepared(&self, expected: QpState, to: QpState) -> Result<Setup> {
        self.expect(expected, to)?;
        self.setup.ok_or(Error::NotReady)
    }
}

impl<T: Connected> QueuePair<T> {
    /// Goes from `Init` to `ReadyToReceive`, bound to `peer`.
    pub fn ready_to_receive(&mut self, peer: &Endpoint) -> Result<()> {
        let setup = self.prepared(QpState::Init, QpState::ReadyToReceive)?;
        self.ready_to_receive_via(peer, &setup.config.address_of(peer))
    }

    /// As [`ready_to_receive`](Self::ready_to_receive), but with an address of your own, such as
    /// one from a path record.
    pub fn ready_to_receive_via(&mut self, peer: &Endpoint, address: &Address) -> Result<()> {
        let setup = self.prepared(QpState::Init, QpState::ReadyToReceive)?;
        peer.check()?;
        let mtu = smaller(setup.local.mtu, peer.mtu);
        let address = &self.pd().context().with_usable_gid(address);
        self.modify(Change::ReadyToReceive { setup: &setup, peer, address, mtu })?;
        let initiator_depth = setup.initiator_depth.min(peer.max_rd_atomic);
        self.setup = Some(Setup { initiator_depth, ..setup });
        Ok(())
    }

    /// Goes from `Init` to `ReadyToSend`, bound to `peer`. Send nothing until the peer is ready
    /// to receive.
    pub fn connect(&mut self, peer: &Endpoint) -> Result<()> {
        self.ready_to_receive(peer)?;
        self.ready_to_send()
    }

    /// Connects two queue pairs of this process to each other. One that is still in `Reset` is
    /// first given the default [`QpConfig`].
    pub fn connect_to(&mut self, other: &mut Self) -> Result<()> {
        let (ours, theirs) = (self.initialised()?, other.initialised()?);
        self.connect(&theirs)?;
        other.connect(&ours)
    }

    fn initialised(&mut self) -> Result<Endpoint> {
        match self.setup {
            Some(setup) => {
                self.expect(QpState::Init, QpState::ReadyToReceive).map(|()| setup.local)
            }
            None => self.init(&QpConfig::default()),
        }
    }
}

impl QueuePair<Datagram> {
    /// Goes from `Init` to `ReadyToSend`.
    pub fn activate(&mut self) -> Result<()> {
        self.ready_without_peer()
    }
}

impl QueuePair<ReliableDatagram> {
    /// Goes from `Init` to `ReadyToSend`.
    pub fn activate_srd(&mut self) -> Result<()> {
        self.ready_without_peer()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BYTES: [u8; Endpoint::LEN] =
        *b"\0\x12\x34\x56\0\xab\xcd\xef\xbe\xef\xfe\x80\0\0\0\0\0\0\0\0\0\0\0\0\0\x09\x03\x10";

    #[test]
    fn an_endpoint_has_fixed_bytes() {
        let gid = "fe80::9".parse::<std::net::Ipv6Addr>().unwrap().into();
        let mut endpoint = Endpoint::new(0x12_3456, 0xab_cdef, 0xbeef, Some(gid));
        (endpoint.mtu, endpoint.max_rd_atomic) = (Mtu::Mtu1024, 16);
        assert_eq!(endpoint.to_bytes(), BYTES);
        assert_eq!(Endpoint::from_bytes(&BYTES).unwrap(), endpoint);
    }

    #[test]
    fn a_changed_endpoint_is_refused_or_kept_whole() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let (mut bytes, place, value) = (BYTES, random.usize(..Endpoint::LEN), random.u8(..));
            bytes[place] = value;
            let valid = match place {
                0 | 4 => value == 0,
                26 => (1..=5).contains(&value),
                _ => true,
            };
            let read = Endpoint::from_bytes(&bytes).ok().map(|endpoint| endpoint.to_bytes());
            assert_eq!(read, valid.then_some(bytes));
        }
    }
}
