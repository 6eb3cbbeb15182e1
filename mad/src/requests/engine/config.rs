//! Timeouts, windows and keys.

use std::fmt;
use std::time::Duration;

use ib_umad::Lid;

use crate::requests::keys::Keys;

/// The settings of an [`Engine`](super::Engine) or a [`Client`](crate::Client).
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// How long one try waits for its answer: 1 s by default, at least 1 ms and at most a day.
    /// An SA table gets twice as long with each try, since a large one takes time to arrive.
    #[doc(alias = "mad_get_timeout", alias = "madrpc_set_timeout")]
    pub timeout: Duration,
    /// How often a lost Get is sent again: 3 by default, at most 100.
    #[doc(alias = "mad_get_retries", alias = "madrpc_set_retries")]
    pub retries: u32,
    /// The maximum number of outstanding SMPs: 16 by default. SMPs have no flow control, so a node
    /// drops those that it cannot queue. Overdue SMPs do not count towards this limit, but the
    /// total never exceeds 127.
    pub smp_window: usize,
    /// The maximum number of outstanding requests of other classes: 128 by default. Overdue
    /// requests do not count towards this limit, but the total never exceeds 480, or 16 for the SA.
    pub gmp_window: usize,
    /// The M_Key of every SMP for which [`keys`](Self::keys) has none.
    #[doc(alias = "smp_mkey_get")]
    pub m_key: u64,
    /// The keys of individual ports.
    pub keys: Keys,
    /// The SM_Key of every SA request. With 0 the SA withholds keys and some records.
    pub sm_key: u64,
    /// The index in the local P_Key table to use for requests other than SMPs, unless a request's
    /// address has a nonzero index. By default, the index of the management partition is looked up.
    pub pkey_index: Option<u16>,
    /// Where to find the SA, if not at the local port's subnet manager.
    pub sm_lid: Option<Lid>,
}

impl Config {
    /// The total number of tries of a Get.
    pub(crate) fn tries(&self) -> u32 {
        tries(self.retries)
    }
}

pub(crate) fn tries(retries: u32) -> u32 {
    retries.min(100) + 1
}

impl Default for Config {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(1),
            retries: 3,
            smp_window: 16,
            gmp_window: 128,
            m_key: 0,
            keys: Keys::default(),
            sm_key: 0,
            pkey_index: None,
            sm_lid: None,
        }
    }
}

/// Leaves out the keys.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .field("smp_window", &self.smp_window)
            .field("gmp_window", &self.gmp_window)
            .field("pkey_index", &self.pkey_index)
            .field("sm_lid", &self.sm_lid)
            .finish_non_exhaustive()
    }
}
