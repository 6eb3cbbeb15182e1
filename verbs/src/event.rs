//! Asynchronous events.

open_enum! {
    /// What happened.
    #[doc(alias = "ibv_event_type", alias = "ibv_event_type_str")]
    EventKind: u32 {
        /// A completion queue overran, and is of no more use.
        CqError = 0,
        /// A queue pair failed.
        QpFatal = 1,
        /// A peer sent an invalid request.
        QpRequestError = 2,
        /// A peer broke the access rights.
        QpAccessError = 3,
        /// A queue pair that is ready to receive got its first packet.
        CommunicationEstablished = 4,
        /// A send queue has drained.
        SqDrained = 5,
        /// A connection moved to its alternate path.
        PathMigrated = 6,
        /// A connection could not move to its alternate path.
        PathMigrationError = 7,
        /// The device failed or was removed.
        DeviceFatal = 8,
        /// A port became active.
        PortActive = 9,
        /// A port is no longer active.
        PortError = 10,
        /// A port's LID changed.
        LidChange = 11,
        /// A port's P_Key table changed.
        PkeyChange = 12,
        /// A port has a new subnet manager.
        SmChange = 13,
        /// A shared receive queue failed.
        SrqError = 14,
        /// A shared receive queue fell below its limit.
        SrqLimitReached = 15,
        /// A queue pair in error will take no more requests from its shared receive queue.
        QpLastWqeReached = 16,
        /// The subnet manager asks clients to register again.
        ClientReregister = 17,
        /// A port's GID table changed.
        GidChange = 18,
        /// A work queue failed.
        WqFatal = 19,
    }
}

/// Names a completion queue in events. No two in a process are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CqId(pub(crate) usize);

/// Names a shared receive queue in events. No two in a process are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SrqId(pub(crate) usize);

/// What an event happened to. The object may have been dropped since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventSource {
    /// The device, or something that this crate cannot name.
    Device,
    /// The port of this number.
    Port(u32),
    /// The queue pair of this number.
    QueuePair(u32),
    /// A completion queue.
    CompletionQueue(CqId),
    /// A shared receive queue.
    SharedReceiveQueue(SrqId),
}

/// An asynchronous event. It is already acknowledged, so keeping it blocks nothing.
#[doc(alias = "ibv_async_event")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// What happened.
    pub kind: EventKind,
    /// What it happened to.
    pub source: EventSource,
}
