//! The highest bit error rates that a healthy link may have.

use crate::wire::link::Speed;
use crate::wire::vendor::register::{Ber, ErrorStage, Fec, Process};

/// The highest bit error rates that are not reported. `None` selects the default limit for the
/// link's speed and FEC mode, which docs/reference/physical-layer.md lists.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BerLimits {
    /// The limit before FEC. Exceeding the default limit is only a hint, but exceeding a limit that
    /// is set here is a finding.
    pub raw: Option<Ber>,
    /// After FEC.
    pub effective: Option<Ber>,
    /// After FEC and retransmission.
    pub symbol: Option<Ber>,
}

impl BerLimits {
    pub(crate) fn at(self, stage: ErrorStage) -> Option<Ber> {
        [self.raw, self.effective, self.symbol][stage as usize]
    }

    /// The default limits. From EDR to NDR they are those that NVIDIA published with UFM's
    /// isolation plugin, taking the most lenient where they depend on the cable or the chip is not
    /// known. Below EDR they come from the specification.
    pub(crate) fn usual(speed: Option<Speed>, fec: Fec, process: Option<Process>) -> Self {
        let (raw, effective, symbol) = match speed {
            Some(Speed::Ndr) if fec.retransmits() => (1e-5, 1e-11, 1e-14),
            Some(Speed::Hdr) if process == Some(Process::NM_7) && fec.retransmits() => {
                (1e-5, 1e-13, 1e-14)
            }
            Some(Speed::Edr | Speed::Hdr | Speed::Ndr) => (1e-5, 1e-13, 1e-13),
            Some(speed) if speed < Speed::Edr => (1e-5, 1e-12, 1e-12),
            _ => return Self::default(),
        };
        Self { raw: Some(Ber(raw)), effective: Some(Ber(effective)), symbol: Some(Ber(symbol)) }
    }
}
