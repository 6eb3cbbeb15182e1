//! What a port receives.

use crate::{Address, AgentId};

/// A received MAD, or the kernel's notice that a request got no response.
#[doc(alias = "ib_user_mad")]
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

    /// The sender; after a timeout, where the request went.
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
    #[doc(alias = "umad_get_mad")]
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
