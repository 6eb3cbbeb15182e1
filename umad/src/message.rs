//! What a port receives.

use crate::{Address, AgentId};

/// A received MAD, or the kernel's notice that a request got no response.
///
/// It owns its bytes, so there is nothing to allocate or free. `Debug` prints all but the MAD.
#[doc(alias = "ib_user_mad", alias = "umad_alloc", alias = "umad_free", alias = "umad_size")]
#[doc(alias = "umad_dump")]
#[derive(Clone, PartialEq, Eq)]
pub struct Message {
    pub(crate) agent: AgentId,
    pub(crate) address: Address,
    pub(crate) status: u32,
    pub(crate) mad: Vec<u8>,
}

impl Message {
    /// The agent that the message is for.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// The sender's address. For a request that timed out, this is the request's destination.
    #[doc(alias = "umad_get_mad_addr")]
    pub fn address(&self) -> Address {
        self.address
    }

    /// 0 for a received MAD, else the errno of a failed request. This is not the MAD's status field.
    #[doc(alias = "umad_status")]
    pub fn status(&self) -> u32 {
        self.status
    }

    /// Whether a request went unanswered. [`mad`](Self::mad) then starts with its 24-byte header.
    pub fn timed_out(&self) -> bool {
        self.status == libc::ETIMEDOUT as u32
    }

    /// The MAD. With kernel RMPP: the first segment's headers, then the whole payload.
    ///
    /// This crate does not interpret it. In `ib-mad`, `Class`, `Method`, `Layout::NAME` and
    /// `Status::meaning` give the names of its header's values.
    #[doc(alias = "umad_get_mad", alias = "umad_class_str", alias = "umad_method_str")]
    #[doc(alias = "umad_attribute_str", alias = "umad_common_mad_status_str")]
    #[doc(alias = "umad_sa_mad_status_str")]
    pub fn mad(&self) -> &[u8] {
        &self.mad
    }

    /// Takes the MAD without copying it.
    pub fn into_mad(self) -> Vec<u8> {
        self.mad
    }
}

/// Leaves out the MAD, which may hold keys.
impl std::fmt::Debug for Message {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Message")
            .field("agent", &self.agent)
            .field("address", &self.address)
            .field("status", &self.status)
            .field("len", &self.mad.len())
            .finish_non_exhaustive()
    }
}
