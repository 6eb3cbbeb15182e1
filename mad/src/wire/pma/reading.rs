//! A port's counters, taken from the widest attribute that has each.

use super::{Capabilities, Counter, Kind, PortCounters, PortCountersExtended};
use crate::wire::field::{Field, Layout};

/// The value of one counter, together with its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    raw: u64,
    bits: u8,
    unit: u8,
}

impl Reading {
    /// The counter that is this field of an attribute with these bytes.
    pub fn of(field: &Field, bytes: &[u8]) -> Self {
        let kind = Counter::from_name(field.name()).map(|counter| counter.kind());
        Self::new(field, bytes, kind == Some(Kind::Data))
    }

    fn new(field: &Field, bytes: &[u8], is_data: bool) -> Self {
        Self {
            raw: field.number(bytes),
            bits: field.width().min(64) as u8,
            unit: if is_data { 4 } else { 1 },
        }
    }

    /// The number on the wire, which the C tools print.
    pub fn raw(self) -> u64 {
        self.raw
    }

    /// The value in base units: bytes for a [`Counter`] of [`Kind::Data`], and otherwise
    /// [`raw`](Self::raw). A count of bytes may need 66 bits.
    pub fn value(self) -> u128 {
        u128::from(self.raw) * u128::from(self.unit)
    }

    /// Its [`value`](Self::value), if it counts data.
    pub fn bytes(self) -> Option<u128> {
        (self.unit > 1).then(|| self.value())
    }

    /// How many base units one count stands for.
    pub(crate) fn unit(self) -> u8 {
        self.unit
    }

    /// The counter's width.
    pub fn bits(self) -> u32 {
        self.bits.into()
    }

    /// The maximum [`raw`](Self::raw) value, at which the counter stops.
    pub fn ceiling(self) -> u64 {
        u64::MAX >> (u64::BITS - self.bits())
    }

    /// Whether the counter is at its maximum, where it stays until it is reset. The true count is
    /// then unknown.
    pub fn is_saturated(self) -> bool {
        self.raw == self.ceiling()
    }

    /// How far it has moved since an earlier reading of the same counter, if there is one.
    pub fn since(self, earlier: impl Into<Option<Self>>) -> Movement {
        let is_comparable = |earlier: &Self| (earlier.bits, earlier.unit) == (self.bits, self.unit);
        let Some(earlier) = earlier.into().filter(is_comparable) else {
            return Movement::Unknown;
        };
        match self.raw.checked_sub(earlier.raw) {
            None => Movement::Reset,
            Some(at_least) if self.is_saturated() => Movement::Saturated { at_least },
            Some(rise) => Movement::Rose(rise),
        }
    }
}

/// How far a counter moved between two readings, in the unit of [`Reading::raw`].
///
/// Counters never wrap, so a counter that decreased was reset. A counter that was reset and has
/// since passed its earlier value looks like one that only rose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Movement {
    /// It rose by this much, which may be 0.
    Rose(u64),
    /// It was reset in between.
    Reset,
    /// The counter is at its maximum, and may have missed any number of events.
    Saturated {
        /// What it counted before it stopped.
        at_least: u64,
    },
    /// A reading is missing, or the two differ in width or come from different ports.
    Unknown,
}

impl Movement {
    /// The rise, if it is known exactly.
    pub fn rise(self) -> Option<u64> {
        match self {
            Self::Rose(rise) => Some(rise),
            _ => None,
        }
    }

    /// The rise that was counted. For a saturated counter, this is a lower bound.
    pub fn least_rise(self) -> Option<u64> {
        match self {
            Self::Rose(rise) | Self::Saturated { at_least: rise } => Some(rise),
            _ => None,
        }
    }

    /// Whether the two readings are known to differ.
    pub fn has_moved(self) -> bool {
        self == Self::Reset || self.least_rise().is_some_and(|rise| rise > 0)
    }
}

/// The error and traffic counters of one port.
///
/// This holds only the three values given to [`new`](Self::new), so save those to store it.
///
/// ```
/// use ib_mad::pma::{Capabilities, Counter, Counters, PortCounters};
///
/// let mut basic = PortCounters::default();
/// basic.set_link_downed_counter(255);
/// basic.set_port_xmit_data(10);
/// let counters = Counters::new(Capabilities::empty(), Some(basic), None);
///
/// assert!(counters.get(Counter::LinkDownedCounter).unwrap().is_saturated());
/// assert_eq!(counters.get(Counter::PortXmitData).unwrap().value(), 40);
/// assert_eq!(counters.get(Counter::PortXmitWait), None);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub(crate) capabilities: Capabilities,
    pub(crate) basic: Option<PortCounters>,
    pub(crate) extended: Option<PortCountersExtended>,
    has_only_errors: bool,
}

impl Counters {
    /// From an agent's capabilities and those of the two attributes that were read.
    pub fn new(
        capabilities: Capabilities,
        basic: Option<PortCounters>,
        extended: Option<PortCountersExtended>,
    ) -> Self {
        Self { capabilities, basic, extended, has_only_errors: false }
    }

    /// Keeps only the error counters, as a history does. The traffic and wait counters become zero
    /// in the attributes, and [`get`](Self::get) returns `None` for them.
    pub fn only_errors(self) -> Self {
        fn errors<L: Layout>(all: L, field: fn(Counter) -> Option<&'static Field>) -> Option<L> {
            let mut bytes = all.as_bytes().to_vec();
            let others = Counter::ALL.iter().filter(|counter| counter.kind() != Kind::Error);
            others.filter_map(|&other| field(other)).for_each(|own| own.set_number(&mut bytes, 0));
            L::from_bytes(&bytes).ok()
        }
        Self {
            basic: self.basic.and_then(|all| errors(all, |own| Some(own.basic()?.field))),
            extended: self.extended.and_then(|all| errors(all, |own| Some(own.extended().field))),
            has_only_errors: true,
            ..self
        }
    }

    /// What the port's agent supports.
    pub fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    /// PortCounters, if it was read. A sweep skips it if PortCountersExtended has all it needs.
    pub fn basic(&self) -> Option<&PortCounters> {
        self.basic.as_ref()
    }

    /// PortCountersExtended, if it was read.
    pub fn extended(&self) -> Option<&PortCountersExtended> {
        self.extended.as_ref()
    }

    /// One counter. `None` if the agent lacks it or it was not read.
    ///
    /// A counter that the agent has in 64 bits is never taken from PortCounters, so that it does
    /// not seem to fall when one reply is lost.
    pub fn get(&self, counter: Counter) -> Option<Reading> {
        if self.has_only_errors && counter.kind() != Kind::Error {
            return None;
        }
        let (place, bytes) = if counter.is_extended(self.capabilities) {
            (counter.extended(), self.extended.as_ref()?.as_bytes())
        } else if counter.is_supported(self.capabilities) {
            (counter.basic()?, self.basic.as_ref()?.as_bytes())
        } else {
            return None;
        };
        let is_data = counter.kind() == Kind::Data;
        Some(Reading::new(place.field, bytes, is_data))
    }

    /// The counters that [`get`](Self::get) has, in the order of [`Counter::ALL`].
    pub fn iter(&self) -> impl Iterator<Item = (Counter, Reading)> {
        Counter::ALL.iter().filter_map(|&counter| Some((counter, self.get(counter)?)))
    }

    /// How far one counter has moved since these earlier counters of the same port.
    pub fn since(&self, earlier: &Self, counter: Counter) -> Movement {
        self.get(counter).map_or(Movement::Unknown, |now| now.since(earlier.get(counter)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn downed(times: u8) -> Counters {
        let mut basic = PortCounters::default();
        basic.set_link_downed_counter(times);
        Counters::new(Capabilities::empty(), Some(basic), None)
    }

    #[test]
    fn a_counter_rose_was_reset_or_is_saturated() {
        for (before, after, movement, has_moved) in [
            (3, 3, Movement::Rose(0), false),
            (3, 254, Movement::Rose(251), true),
            (3, 2, Movement::Reset, true),
            (255, 254, Movement::Reset, true),
            (250, 255, Movement::Saturated { at_least: 5 }, true),
            (255, 255, Movement::Saturated { at_least: 0 }, false),
        ] {
            let found = downed(after).since(&downed(before), Counter::LinkDownedCounter);
            assert_eq!((found, found.has_moved()), (movement, has_moved), "{before} to {after}");
        }
    }

    #[test]
    fn a_missing_reading_or_another_width_is_unknown() {
        let wide = Counters::new(Capabilities::EXTENDED_WIDTH, None, Some(Default::default()));
        for other in [wide, Counters::default()] {
            assert_eq!(downed(0).since(&other, Counter::PortXmitData), Movement::Unknown);
            assert_eq!(other.since(&downed(0), Counter::PortXmitData), Movement::Unknown);
        }
        assert_eq!(wide.since(&wide, Counter::PortXmitData), Movement::Rose(0));
    }
}
