//! Completions, which report how work requests ended.

use std::fmt;

use crate::{Error, Result, SgList};

open_enum! {
    /// How a work request ended.
    #[doc(alias = "ibv_wc_status", alias = "ibv_wc_status_str")]
    Status: u32 {
        /// It was carried out.
        Success = 0,
        /// The message does not fit the buffers, or is too long for the port.
        LocalLengthError = 1,
        /// The request does not suit the queue pair.
        LocalQpOperationError = 2,
        /// The request does not suit the end-to-end context.
        LocalEecOperationError = 3,
        /// A buffer is not registered for this use in the queue pair's protection domain.
        LocalProtectionError = 4,
        /// The queue pair failed, was reset or was dropped first. The request may or may not
        /// have been carried out.
        Flushed = 5,
        /// A memory window could not be bound.
        WindowBindError = 6,
        /// The peer answered with the wrong kind of packet.
        BadResponse = 7,
        /// An incoming write with immediate data broke the access rights.
        LocalAccessError = 8,
        /// The peer found the request invalid: too long for its buffer, or not enabled.
        RemoteInvalidRequest = 9,
        /// The key, range or rights do not match the peer's memory.
        RemoteAccessError = 10,
        /// The peer could not carry the request out.
        RemoteOperationError = 11,
        /// The peer did not answer.
        RetryExceeded = 12,
        /// The peer had no receive posted.
        RnrRetryExceeded = 13,
        /// The reliable datagram domains do not match.
        LocalRddViolation = 14,
        /// The peer found a reliable datagram invalid.
        RemoteInvalidRdRequest = 15,
        /// The peer aborted the operation.
        RemoteAborted = 16,
        /// There is no such end-to-end context.
        InvalidEecNumber = 17,
        /// The end-to-end context is in the wrong state.
        InvalidEecState = 18,
        /// The device failed.
        Fatal = 19,
        /// The response did not come in time.
        ResponseTimeout = 20,
        /// Any other error.
        GeneralError = 21,
        /// Tag matching failed.
        TagMatchingError = 22,
        /// Software must finish a rendezvous.
        RendezvousIncomplete = 23,
    }
}

open_enum! {
    /// What a completed request did.
    #[doc(alias = "ibv_wc_opcode")]
    Opcode: u32 {
        /// A send.
        Send = 0,
        /// An RDMA write.
        Write = 1,
        /// An RDMA read.
        Read = 2,
        /// A compare-and-swap.
        CompareSwap = 3,
        /// A fetch-and-add.
        FetchAdd = 4,
        /// The binding of a window.
        BindWindow = 5,
        /// A local invalidation.
        Invalidate = 6,
        /// A receive.
        Receive = 128,
        /// A receive used up by a write with immediate data. Its buffers are untouched.
        ReceiveWrite = 129,
    }
}

/// `ibv_wc`, without its union.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Wc {
    pub(crate) wr_id: u64,
    pub(crate) status: u32,
    pub(crate) opcode: u32,
    pub(crate) vendor_err: u32,
    pub(crate) byte_len: u32,
    pub(crate) imm_data: u32,
    pub(crate) qp_num: u32,
    pub(crate) src_qp: u32,
    pub(crate) wc_flags: u32,
    pub(crate) pkey_index: u16,
    pub(crate) slid: u16,
    pub(crate) sl: u8,
    pub(crate) dlid_path_bits: u8,
}

/// The request's identifier and flags that describe its list of buffers. It is stored in the
/// request's slot until the request completes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Note(u64);

impl Note {
    /// Set if the list continues with the pieces of earlier, unsignalled requests. The bits between
    /// this flag and the identifier then count the request's own pieces.
    const INHERITS: u64 = 1 << 61;
    /// Set if some of the inherited pieces may be spans.
    const SPANS: u64 = 1 << 62;
    /// Set unless the list is known to be exactly one buffer.
    const ANY_LIST: u64 = 1 << 63;

    #[inline]
    pub(crate) const fn new(id: u32) -> Self {
        Self(id as u64 | Self::ANY_LIST)
    }

    /// For a request whose list is exactly one buffer. `Completion::into_buffer` relies on that.
    #[inline]
    pub(crate) const fn one_buffer(id: u32) -> Self {
        Self(id as u64)
    }

    #[inline]
    pub(crate) fn is_one_buffer(self) -> bool {
        self.0 & Self::ANY_LIST == 0
    }

    /// For a request of `own` pieces that follows unsignalled ones.
    pub(crate) fn inheriting(id: u32, own: usize, spans: bool) -> Self {
        Self(
            Self::new(id).0
                | (own as u64) << 32
                | Self::INHERITS
                | if spans { Self::SPANS } else { 0 },
        )
    }

    #[inline]
    fn id(self) -> u32 {
        self.0 as u32
    }

    /// Takes the pieces of earlier requests out of the request's list. `None` if it inherits none.
    #[inline]
    pub(crate) fn split_off_earlier(self, list: &mut SgList) -> Option<SgList> {
        let own = (self.0 & (Self::INHERITS - 1)) >> 32;
        (self.0 & Self::INHERITS != 0).then(|| list.split_at(own as usize))
    }
}

const GRH: u32 = 1 << 0;
const WITH_IMM: u32 = 1 << 1;
const WITH_INV: u32 = 1 << 3;

/// A finished work request, which owns the buffers that were posted with it.
///
/// They come back whether it succeeded or not, with their lengths unchanged. Dropping the
/// completion frees them.
#[doc(alias = "ibv_wc")]
#[must_use = "the request may have failed"]
pub struct Completion {
    pub(crate) note: Note,
    pub(crate) wc: Wc,
    pub(crate) buffers: SgList,
}

impl Completion {
    /// The identifier that the request was posted with.
    #[doc(alias = "wr_id")]
    #[inline]
    pub fn id(&self) -> u32 {
        self.note.id()
    }

    /// How the request ended.
    #[inline]
    pub fn status(&self) -> Status {
        Status::from_raw(self.wc.status)
    }

    /// Turns any status but success into [`Error::Completion`].
    #[inline]
    #[doc(alias = "ibv_wc_read_vendor_err")]
    pub fn result(&self) -> Result<()> {
        match self.succeeded() {
            Some(_) => Ok(()),
            None => Err(failure(self.id(), self.wc.status, self.wc.vendor_err)),
        }
    }

    /// The number of the local queue pair.
    #[inline]
    #[doc(alias = "ibv_wc_read_qp_num")]
    pub fn qp_num(&self) -> u32 {
        self.wc.qp_num
    }

    /// What the request did. Devices do not report this for a failure.
    #[inline]
    #[doc(alias = "ibv_wc_read_opcode")]
    pub fn opcode(&self) -> Option<Opcode> {
        self.succeeded().map(|wc| Opcode::from_raw(wc.opcode))
    }

    /// The bytes that a receive, read or atomic took in; zero for a failure. For a datagram it
    /// includes the [`Datagram::GRH_LEN`](crate::Datagram::GRH_LEN) bytes in front.
    #[inline]
    #[doc(alias = "ibv_wc_read_byte_len")]
    pub fn byte_len(&self) -> usize {
        self.succeeded().map_or(0, |wc| wc.byte_len as usize)
    }

    /// The immediate data that the peer sent, in host byte order.
    #[inline]
    #[doc(alias = "imm_data", alias = "ibv_wc_read_imm_data")]
    pub fn immediate(&self) -> Option<u32> {
        self.received(WITH_IMM).map(|wc| u32::from_be(wc.imm_data))
    }

    /// The key that the peer's send invalidated. Soft-RoCE invalidates it without saying so.
    #[inline]
    #[doc(alias = "ibv_wc_read_invalidated_rkey")]
    pub fn invalidated_rkey(&self) -> Option<u32> {
        self.received(WITH_INV).map(|wc| wc.imm_data)
    }

    /// Whether a received datagram starts with a valid global route header.
    #[inline]
    #[doc(alias = "ibv_wc_read_wc_flags")]
    pub fn has_grh(&self) -> bool {
        self.received(GRH).is_some()
    }

    /// The number of the queue pair that sent a received datagram. Meaningless otherwise.
    #[inline]
    #[doc(alias = "src_qp", alias = "ibv_wc_read_src_qp")]
    pub fn source_qp(&self) -> u32 {
        self.wc.src_qp
    }

    /// The LID that sent a received datagram. Meaningless otherwise.
    #[inline]
    #[doc(alias = "slid", alias = "ibv_wc_read_slid")]
    pub fn source_lid(&self) -> u16 {
        self.wc.slid
    }

    /// The service level of a received datagram. Meaningless otherwise.
    #[inline]
    #[doc(alias = "sl", alias = "ibv_wc_read_sl")]
    pub fn service_level(&self) -> u8 {
        self.wc.sl
    }

    /// The C entry, for as long as the completion stays where it is; see [`ffi`](crate::ffi).
    pub fn as_raw(&self) -> *const crate::ffi::ibv_wc {
        (&raw const self.wc).cast()
    }

    /// The buffers, still in the completion.
    #[inline]
    pub fn buffers(&self) -> &SgList {
        &self.buffers
    }

    /// The request's buffers in order, then those of the unsignalled requests before it, from
    /// the newest request to the oldest. The spans of those earlier requests are left out.
    ///
    /// To post the request's own list again, take it from [`into_parts`](Self::into_parts).
    #[inline]
    pub fn into_buffers(self) -> SgList {
        #[cold]
        fn without_earlier_spans(note: Note, mut own: SgList) -> SgList {
            let earlier = note.split_off_earlier(&mut own).unwrap_or_default();
            [own, earlier.into_iter().collect()].into_iter().collect()
        }
        if self.note.0 & Note::SPANS != 0 {
            return without_earlier_spans(self.note, self.buffers);
        }
        self.buffers
    }

    /// The request's own list, just as it was posted, and apart from it the buffers and spans of
    /// the unsignalled requests before it, from the newest request to the oldest.
    /// [`SgList::pop_piece`] takes those one by one.
    #[inline]
    pub fn into_parts(mut self) -> (SgList, SgList) {
        let earlier = self.note.split_off_earlier(&mut self.buffers);
        (self.buffers, earlier.unwrap_or_default())
    }

    /// The entry, if its fields other than the status can be trusted.
    #[inline]
    fn succeeded(&self) -> Option<&Wc> {
        (self.wc.status == Status::Success.raw()).then_some(&self.wc)
    }

    /// The entry, if it is a good receive with this flag.
    #[inline]
    fn received(&self, flag: u32) -> Option<&Wc> {
        self.succeeded()
            .filter(|wc| wc.opcode & Opcode::Receive.raw() != 0 && wc.wc_flags & flag != 0)
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Completion")
            .field("id", &self.id())
            .field("wc", &self.wc)
            .field("buffers", &self.buffers)
            .finish()
    }
}

#[cold]
fn failure(id: u32, status: u32, vendor_error: u32) -> Error {
    Error::Completion { id, status: Status::from_raw(status), vendor_error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shared_field_is_read_as_its_flag_says_and_only_after_success() {
        let read = |status, opcode, wc_flags| {
            let imm_data = u32::from_ne_bytes([1, 2, 3, 4]);
            let wc = Wc { status, opcode, wc_flags, imm_data, ..Wc::default() };
            let completion = Completion { note: Note::new(0), wc, buffers: SgList::new() };
            (completion.immediate(), completion.invalidated_rkey().map(u32::to_ne_bytes))
        };
        assert_eq!(read(0, 128, 2), (Some(0x0102_0304), None));
        assert_eq!(read(0, 128, 8), (None, Some([1, 2, 3, 4])));
        assert_eq!(read(0, 0, 2), (None, None));
        assert_eq!(read(5, 128, 2), (None, None));
    }
}
