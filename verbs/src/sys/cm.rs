//! The boundary to librdmacm.
//!
//! librdmacm is given only a queue pair's number, never the queue pair itself. It supplies the
//! attributes for each state, and this crate makes the change. So librdmacm cannot stop or destroy
//! a queue pair behind the crate's back.

use std::mem::{self, zeroed};
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Once, Weak};
use std::{ptr, slice};

use libc::{c_int, sockaddr_storage};

use super::qp::Qp;
use super::sockaddr::{from_c, to_c};
use super::wait::set_nonblocking;
use super::{Change, Handle, check, fork, lock};
use crate::*;

#[allow(unreachable_pub, dead_code, reason = "the macro makes a whole public type")]
mod kind {
    open_enum! {
        /// `rdma_cm_event_type`.
        Kind: u32 {
            AddressResolved = 0,
            AddressError = 1,
            RouteResolved = 2,
            RouteError = 3,
            ConnectRequest = 4,
            ConnectResponse = 5,
            Rejected = 8,
            Established = 9,
            Disconnected = 10,
            DeviceRemoval = 11,
            AddressChange = 14,
        }
    }
}
pub(crate) use kind::Kind;

/// An event that is already acknowledged.
#[derive(Debug)]
pub(crate) struct Event {
    pub(crate) kind: Kind,
    pub(crate) status: i32,
    pub(crate) private_data: Vec<u8>,
    pub(crate) depths: Depths,
    /// The new identifier of a connection request.
    pub(crate) request: Option<Id>,
}

/// The most reads and atomics in flight, as this end sees them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Depths {
    pub(crate) responder: u8,
    pub(crate) initiator: u8,
}

/// The parameters that an end sends when it connects or accepts.
pub(crate) struct Offer<'a> {
    pub(crate) config: &'a cm::Config,
    pub(crate) depths: Depths,
    pub(crate) private_data: &'a [u8],
}

#[derive(Debug)]
struct Channel(Handle<ffi::rdma_event_channel>);

impl Channel {
    fn new() -> Result<Self> {
        // librdmacm opens devices by itself, so turn on the fork protection first.
        static PROTECTED: Once = Once::new();
        PROTECTED.call_once(|| _ = fork::protect());
        // SAFETY: the call takes nothing.
        let raw = unsafe { ffi::rdma_create_event_channel() };
        let channel = Self(Handle::new("rdma_create_event_channel", raw)?);
        set_nonblocking(channel.as_fd())?;
        Ok(channel)
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the channel.
        unsafe { BorrowedFd::borrow_raw((*self.0.ptr()).fd) }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // SAFETY: its identifier and every `Events` hold the channel, so none is left.
        unsafe { ffi::rdma_destroy_event_channel(self.0.ptr()) }
    }
}

/// The descriptor that is readable when an identifier has an event.
#[derive(Clone, Debug)]
pub(crate) struct Events(Arc<Channel>);

impl Events {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self(Arc::new(Channel::new()?)))
    }

    /// Takes the next event of a channel that only established connections are on. Returns its kind
    /// and the address of its identifier. If there is none, the error is `EAGAIN`.
    pub(crate) fn next_of_any(&self) -> Result<(Kind, usize)> {
        let mut raw = ptr::null_mut();
        // SAFETY: the channel is alive. Until the event is acknowledged, it is valid and librdmacm
        // holds up the destruction of its identifier.
        unsafe {
            check("rdma_get_cm_event", ffi::rdma_get_cm_event(self.0.0.ptr(), &mut raw))?;
            let event = (Kind::from_raw((*raw).event), (*raw).id.addr());
            ffi::rdma_ack_cm_event(raw);
            Ok(event)
        }
    }
}

impl AsFd for Events {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// An `rdma_cm_id`, which has its own channel until it is connected. librdmacm changes it without
/// locking, so the methods take `&mut self`.
#[derive(Debug)]
pub(crate) struct Id {
    raw: Handle<ffi::rdma_cm_id>,
    events: Events,
    /// Whether destroying it would block in the kernel, as it does while iWARP connects.
    pub(crate) destroy_blocks: bool,
}

impl Id {
    pub(crate) fn new() -> Result<Self> {
        let (channel, mut raw) = (Channel::new()?, ptr::null_mut());
        let space = ffi::rdma_port_space::RDMA_PS_TCP;
        // SAFETY: the channel is alive, and is kept for as long as the identifier.
        check("rdma_create_id", unsafe {
            ffi::rdma_create_id(channel.0.ptr(), &mut raw, ptr::null_mut(), space)
        })?;
        Ok(Self {
            raw: Handle::new("rdma_create_id", raw)?,
            events: Events(Arc::new(channel)),
            destroy_blocks: false,
        })
    }

    pub(crate) fn as_raw(&self) -> *mut ffi::rdma_cm_id {
        self.raw.ptr()
    }

    pub(crate) fn events(&self) -> &Events {
        &self.events
    }

    /// Moves its events, including those already queued, to another channel. This does not wake a
    /// thread that sleeps on that channel.
    pub(crate) fn move_to(&mut self, events: Events) -> Result<()> {
        // SAFETY: both are alive, and no event is unacknowledged.
        check("rdma_migrate_id", unsafe { ffi::rdma_migrate_id(self.as_raw(), events.0.0.ptr()) })?;
        self.events = events;
        Ok(())
    }

    pub(crate) fn set_type_of_service(&mut self, mut value: u8) -> Result<()> {
        // `RDMA_OPTION_ID` and `RDMA_OPTION_ID_TOS` are both zero.
        // SAFETY: the identifier is alive, and the option is one byte.
        check("rdma_set_option", unsafe {
            ffi::rdma_set_option(self.as_raw(), 0, 0, (&raw mut value).cast(), 1)
        })
    }

    pub(crate) fn listen(&mut self, address: SocketAddr, backlog: c_int) -> Result<()> {
        let mut address = to_c(address);
        // SAFETY: the identifier is alive, and the address is as long as its family says.
        unsafe {
            check("rdma_bind_addr", ffi::rdma_bind_addr(self.as_raw(), (&raw mut address).cast()))?;
            check("rdma_listen", ffi::rdma_listen(self.as_raw(), backlog))
        }
    }

    pub(crate) fn resolve_address(
        &mut self,
        source: Option<SocketAddr>,
        peer: SocketAddr,
        milliseconds: c_int,
    ) -> Result<()> {
        let (mut source, mut peer) = (source.map(to_c), to_c(peer));
        let source = source.as_mut().map_or(ptr::null_mut(), ptr::from_mut);
        // SAFETY: the identifier is alive, and the addresses are as long as their families say.
        check("rdma_resolve_addr", unsafe {
            ffi::rdma_resolve_addr(
                self.as_raw(),
                source.cast(),
                (&raw mut peer).cast(),
                milliseconds,
            )
        })
    }

    pub(crate) fn resolve_route(&mut self, milliseconds: c_int) -> Result<()> {
        self.device()?;
        // SAFETY: the identifier is alive, and has the device that librdmacm takes for granted.
        check("rdma_resolve_route", unsafe { ffi::rdma_resolve_route(self.as_raw(), milliseconds) })
    }

    /// The device that it is bound to.
    pub(crate) fn device(&self) -> Result<*mut ffi::ibv_device> {
        // SAFETY: the identifier is alive, and holds librdmacm's context if it has one.
        let context = unsafe { (*self.as_raw()).verbs.as_ref() };
        let none = Error::Os { verb: "rdma_resolve_addr", errno: libc::ENODEV };
        context.map(|context| context.device).ok_or(none)
    }

    pub(crate) fn port(&self) -> u8 {
        // SAFETY: the identifier is alive.
        unsafe { (*self.as_raw()).port_num }
    }

    /// The local address and the peer's, if they are IP addresses.
    pub(crate) fn addresses(&self) -> [Option<SocketAddr>; 2] {
        // SAFETY: the identifier is alive, and its route begins with the two.
        unsafe { (&raw const (*self.as_raw()).route).cast::<[sockaddr_storage; 2]>().read() }
            .map(from_c)
    }

    /// Takes `qp` to `state`, with the attributes that the kernel gives for this connection.
    pub(crate) fn modify(
        &mut self,
        qp: &mut QueuePair<Reliable>,
        state: QpState,
        config: &cm::Config,
        depths: Depths,
    ) -> Result<()> {
        if qp.pd().context().device().as_raw() != self.device()? {
            return Err(Error::Invalid("the queue pair is on another device than the connection"));
        }
        // SAFETY: the structure holds only numbers, and the identifier is alive.
        let (mut attr, mask) = unsafe {
            let (mut attr, mut mask) = (ffi::ibv_qp_attr { qp_state: state.raw(), ..zeroed() }, 0);
            check(
                "rdma_init_qp_attr",
                ffi::rdma_init_qp_attr(self.as_raw(), &mut attr, &mut mask),
            )?;
            (attr, ffi::ibv_qp_attr_mask(mask.cast_unsigned()))
        };
        attr.qp_state = state.raw();
        attr.qp_access_flags &= (config.access & Access::REMOTE).bits();
        // The kernel's choice is the longest wait, 655 ms.
        attr.min_rnr_timer = config.min_rnr_timer;
        attr.timeout = config.timeout.unwrap_or(attr.timeout);
        attr.max_dest_rd_atomic = attr.max_dest_rd_atomic.min(depths.responder);
        attr.max_rd_atomic = attr.max_rd_atomic.min(depths.initiator);
        lock(&qp.shared.control).modify(attr, mask)?;
        qp.setup = None;
        // Allow only receives for now. Sends are refused until the connection is established.
        qp.open_queue_for(QpState::Init);
        Ok(())
    }

    pub(crate) fn connect(&mut self, qp: &QueuePair<Reliable>, offer: &Offer<'_>) -> Result<()> {
        self.device()?;
        // SAFETY: the identifier is alive and has a device. The private data outlives the call.
        check("rdma_connect", unsafe { ffi::rdma_connect(self.as_raw(), &mut offer.for_qp(qp)) })
    }

    pub(crate) fn accept(&mut self, qp: &QueuePair<Reliable>, offer: &Offer<'_>) -> Result<()> {
        self.device()?;
        // SAFETY: as for `connect`.
        check("rdma_accept", unsafe { ffi::rdma_accept(self.as_raw(), &mut offer.for_qp(qp)) })
    }

    pub(crate) fn reject(&mut self, private_data: &[u8]) -> Result<()> {
        let (start, len) = (private_data.as_ptr().cast(), private_data.len() as u8);
        // SAFETY: the identifier is alive, and the data is at least that long.
        check("rdma_reject", unsafe { ffi::rdma_reject(self.as_raw(), start, len) })
    }

    pub(crate) fn establish(&mut self) -> Result<()> {
        // SAFETY: the identifier is alive.
        check("rdma_establish", unsafe { ffi::rdma_establish(self.as_raw()) })
    }

    pub(crate) fn disconnect(&mut self) -> Result<()> {
        // SAFETY: the identifier is alive.
        check("rdma_disconnect", unsafe { ffi::rdma_disconnect(self.as_raw()) })
    }

    /// Takes the next event. If there is none, the error is `EAGAIN`.
    pub(crate) fn next_event(&mut self) -> Result<Event> {
        let mut raw = ptr::null_mut();
        // SAFETY: the channel is alive. The event, and its private data, are valid until it is
        // acknowledged. Every event of this port space has the parameters of a connection.
        let (mut event, id) = unsafe {
            check("rdma_get_cm_event", ffi::rdma_get_cm_event(self.events.0.0.ptr(), &mut raw))?;
            let (id, conn) = ((*raw).id, &(*raw).param.conn);
            let private_data = match conn.private_data.cast::<u8>() {
                start if start.is_null() => Vec::new(),
                start => slice::from_raw_parts(start, conn.private_data_len.into()).to_vec(),
            };
            let event = Event {
                kind: Kind::from_raw((*raw).event),
                status: (*raw).status,
                private_data,
                depths: Depths {
                    responder: conn.responder_resources,
                    initiator: conn.initiator_depth,
                },
                request: None,
            };
            ffi::rdma_ack_cm_event(raw);
            (event, id)
        };
        if event.kind == Kind::ConnectRequest {
            // The new identifier starts on the listener's channel, and has no events until it is
            // accepted. If it cannot get its own channel, dropping it rejects the request.
            let raw = Handle::new("rdma_get_cm_event", id)?;
            let mut request = Self { raw, events: self.events.clone(), destroy_blocks: false };
            request.move_to(Events::new()?)?;
            event.request = Some(request);
        }
        Ok(event)
    }
}

impl AsFd for Id {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.events.as_fd()
    }
}

impl Drop for Id {
    fn drop(&mut self) {
        if self.destroy_blocks {
            // Destroy it on another thread, so that a timeout or a dropped future does not end up
            // waiting for the peer. If no thread can be started, the closure is dropped here.
            let id = Self {
                raw: Handle(self.raw.0),
                events: self.events.clone(),
                destroy_blocks: false,
            };
            drop(std::thread::Builder::new().spawn(move || drop(id)));
            return;
        }
        // SAFETY: this is its only owner, every event was acknowledged, and the channel is alive.
        if unsafe { ffi::rdma_destroy_id(self.as_raw()) } != 0 {
            mem::forget(self.events.clone());
        }
    }
}

impl Offer<'_> {
    fn for_qp(&self, qp: &QueuePair<Reliable>) -> ffi::rdma_conn_param {
        ffi::rdma_conn_param {
            private_data: self.private_data.as_ptr().cast(),
            private_data_len: self.private_data.len() as u8,
            responder_resources: self.depths.responder,
            initiator_depth: self.depths.initiator,
            flow_control: 1,
            retry_count: self.config.retry_count,
            rnr_retry_count: self.config.rnr_retry,
            srq: qp.has_srq().into(),
            qp_num: qp.qp_num(),
        }
    }
}

/// A connection's weak reference to its queue pair. It expires when the pair is reset or dropped.
#[derive(Debug)]
pub(crate) struct QpLink {
    qp: Weak<Qp>,
    resets: u64,
}

impl QpLink {
    pub(crate) fn new(qp: &QueuePair<Reliable>) -> Self {
        Self { qp: Arc::downgrade(&qp.shared), resets: lock(&qp.shared.control).resets }
    }

    /// Takes the queue pair to `Error`, while another thread may post on it.
    pub(crate) fn flush(&self) -> Result<()> {
        let Some(qp) = self.qp.upgrade() else {
            return Ok(());
        };
        let (attr, mask) = Change::Only(QpState::Error).attributes(0)?;
        let mut control = lock(&qp.control);
        if control.resets == self.resets { control.modify(attr, mask) } else { Ok(()) }
    }
}
