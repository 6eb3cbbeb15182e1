//! Agents: the kernel's record of which MADs an open port sends and receives.

use crate::Error;

/// The ID of an agent that is registered on a [`Port`](crate::Port). It is valid only on that port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId(pub(crate) u32);

/// Who splits and joins the messages that are longer than one MAD (IBA 13.6).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rmpp {
    /// Nobody: every message is one MAD. The only choice for a class without RMPP.
    #[default]
    None,
    /// The kernel: a message is one set of headers, then the whole payload.
    Kernel,
    /// The program: it sends and receives each segment and acknowledgement.
    #[doc(alias = "UMAD_USER_RMPP")]
    User,
}

/// Describes an agent to register. The agent only sends requests and receives their responses,
/// unless it also claims [`methods`](Self::methods).
///
/// ```
/// use ib_umad::{Registration, Rmpp};
///
/// let sa_client = Registration::new(0x03, 2).rmpp(Rmpp::Kernel);
/// let ping_server = Registration::new(0x32, 1).oui(0x001405).methods([0x01]);
/// ```
#[doc(alias = "umad_reg_attr")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Registration {
    pub(crate) class: u8,
    pub(crate) class_version: u8,
    pub(crate) rmpp: Rmpp,
    pub(crate) oui: u32,
    pub(crate) method_mask: u128,
    claims_response: bool,
}

impl Registration {
    /// A client of a management class: on QP0 for the two subnet management classes, else on QP1.
    pub fn new(class: u8, class_version: u8) -> Self {
        Self {
            class,
            class_version,
            rmpp: Rmpp::None,
            oui: 0,
            method_mask: 0,
            claims_response: false,
        }
    }

    /// Chooses who runs RMPP.
    pub fn rmpp(self, rmpp: Rmpp) -> Self {
        Self { rmpp, ..self }
    }

    /// Sets the vendor's 24-bit OUI, which the classes 0x30 to 0x4f need.
    #[doc(alias = "umad_register_oui")]
    pub fn oui(self, oui: u32) -> Self {
        Self { oui, ..self }
    }

    /// Also receives the requests with these methods, which are below 0x80.
    ///
    /// On each port, only one agent can claim a method of a class.
    #[doc(alias = "method_mask")]
    pub fn methods(mut self, methods: impl IntoIterator<Item = u8>) -> Self {
        for method in methods {
            match 1u128.checked_shl(method.into()) {
                Some(bit) => self.method_mask |= bit,
                None => self.claims_response = true,
            }
        }
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.claims_response {
            return Err(Error::Invalid("an agent cannot claim a response method (0x80 and up)"));
        }
        if self.oui >> 24 != 0 {
            return Err(Error::Invalid("an OUI has at most 24 bits"));
        }
        Ok(())
    }
}
