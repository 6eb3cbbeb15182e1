//! What all attributes of counters share: PortSelect, CounterSelect, and sums that saturate.

use crate::requests::request::Request;
use crate::wire::field::{Attribute, Field};
use crate::wire::pma::*;
use crate::wire::route::Destination;

/// The PortSelect that stands for all ports of an agent with [`Capabilities::ALL_PORT_SELECT`].
pub const ALL_PORTS: u8 = 0xff;

mod sealed {
    pub trait Sealed {}
}

/// A performance attribute that is read for one port at a time.
///
/// A *mask* selects counters for a [`Reset`](super::Reset). Its low 16 bits are CounterSelect, and
/// the bits above them are CounterSelect2 if the attribute has that field.
pub trait PortAttribute: Attribute + sealed::Sealed {
    /// Each of its counters, with the number of its bit in a mask.
    fn counters() -> impl Iterator<Item = (u32, &'static Field)> {
        (0..).zip(after_selects(Self::FIELDS))
    }

    /// A zeroed attribute that selects this port and the counters in `mask`.
    fn select(port: u8, mask: u64) -> Self {
        let mut bytes = vec![0; Self::LEN];
        for field in Self::FIELDS {
            match field.name() {
                "port_select" => field.set_number(&mut bytes, port.into()),
                "counter_select" => field.set_number(&mut bytes, mask),
                "counter_select2" => field.set_number(&mut bytes, mask >> u16::BITS),
                _ => {}
            }
        }
        Self::from_bytes(&bytes).unwrap_or_default()
    }

    /// The request that reads this attribute for a port.
    #[doc(alias = "pma_query_via")]
    fn request(to: impl Into<Destination>, port: u8) -> Request {
        Request::get_with(to, 0, &Self::select(port, 0))
    }

    /// Adds another port's counters, as an agent does for [`ALL_PORTS`].
    fn saturating_add(&self, other: &Self) -> Self {
        let mut bytes = self.as_bytes().to_vec();
        for (_, field) in Self::counters() {
            let own = Reading::of(field, &bytes);
            let sum = own.raw().saturating_add(field.number(other.as_bytes()));
            field.set_number(&mut bytes, sum.min(own.ceiling()));
        }
        Self::from_bytes(&bytes).unwrap_or_default()
    }
}

/// The fields after PortSelect and CounterSelect.
fn after_selects(fields: &'static [Field]) -> impl Iterator<Item = &'static Field> {
    fields.iter().skip(2)
}

macro_rules! port_attributes {
    ($($name:ident $(=> $counters:expr)?,)*) => {$(
        impl sealed::Sealed for $name {}

        impl PortAttribute for $name {
            $(fn counters() -> impl Iterator<Item = (u32, &'static Field)> {
                $counters
            })?
        }
    )*};
}

port_attributes! {
    PortCounters => Counter::ALL.iter()
        .filter_map(|counter| counter.basic())
        .map(|place| (place.bit, place.field)),
    PortCountersExtended => Counter::ALL.iter()
        .map(|counter| counter.extended())
        .map(|place| (place.bit, place.field)),
    PortExtendedSpeedsCounters,
    // Each counter has the bit of the one at its offset in PortExtendedSpeedsCounters. The last
    // three have none there, and take the next bits.
    PortExtendedSpeedsCountersRsFec => (0..2).chain(14..26).chain(38..)
        .zip(after_selects(<Self as crate::wire::field::Layout>::FIELDS)),
    PortSamplesControl => std::iter::empty(),
    PortFlowCtlCounters,
    PortOpRcvCounters,
    PortRcvConCtrl,
    PortRcvDataSl,
    PortRcvErrorDetails,
    PortSlRcvBecn,
    PortSlRcvFecn,
    PortVlOpData,
    PortVlOpPackets,
    PortVlXmitFlowCtlUpdateErrors,
    PortVlXmitTimeCong,
    PortVlXmitWaitCounters,
    PortXmitConCtrl,
    PortXmitDataSl,
    PortXmitDiscardDetails,
    SwPortVlCongestion,
}
