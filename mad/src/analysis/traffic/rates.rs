//! Converts a port's counters to bytes per second and shares of time.

use super::{Doubt, Figure};
use crate::subnet::fabric::Port;
use crate::subnet::sweep::Interval;
use crate::wire::pma::{Counter, Kind, Movement};

/// The figures of one port, or of several together.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rates {
    /// The bytes per second that the link can carry in each direction.
    pub line_rate: Option<f64>,
    /// The bytes sent per second.
    pub sent: Figure,
    /// The bytes received per second.
    pub received: Figure,
    /// The share of the time, from 0 to 1, in which the port had data but could not send. It
    /// depends on [`tick_bytes`], and is [approximate](Figure::is_approximate) where that is
    /// assumed. For several ports, it is the highest share.
    pub waiting: Figure,
    /// The total rise of its error counters.
    pub errors: Figure,
}

impl Rates {
    /// What it sent, as a share of its line rate.
    pub fn share(&self) -> Figure {
        self.of_line_rate(self.sent)
    }

    /// What it received, as a share of its line rate.
    pub fn received_share(&self) -> Figure {
        self.of_line_rate(self.received)
    }

    fn of_line_rate(&self, bytes: Figure) -> Figure {
        let share = self.line_rate.map(|rate| bytes.map(|bytes| bytes / rate));
        share.unwrap_or(Figure::unknown(Doubt::NoLineRate))
    }

    pub(super) fn of(port: Port<'_>, interval: Option<Interval<'_>>) -> Self {
        let rate = |end: Port<'_>| Some(end.speed()?.data_gbps(end.width()?) * 1e9 / 8.0);
        let line_rate = rate(port).or_else(|| rate(port.peer()?));
        let unread = Figure::unknown(Doubt::Unread);
        let mut rates =
            Self { line_rate, sent: unread, received: unread, waiting: unread, errors: unread };
        let Some(interval) = interval.filter(|interval| !interval.elapsed.is_zero()) else {
            return rates;
        };

        let capabilities = interval.now.capabilities();
        let supported = || Counter::ALL.iter().filter(|counter| counter.is_supported(capabilities));
        // A counter that was reset may have passed its earlier value again. So if any counter of an
        // attribute has fallen, treat all counters of that attribute as reset.
        let mut was_reset = [false; 2];
        let attribute = |counter: Counter| usize::from(counter.is_extended(capabilities));
        for &counter in supported() {
            was_reset[attribute(counter)] |= interval.movement(counter) == Movement::Reset;
        }
        let rise = |counter: Counter| match counter.is_supported(capabilities) {
            false => Figure::unknown(Doubt::Unsupported),
            true if was_reset[attribute(counter)] => Movement::Reset.into(),
            true => interval.movement(counter).into(),
        };
        let each_second = |counter| rise(counter).map(|rise| interval.rate(counter, rise));

        rates.sent = each_second(Counter::PortXmitData);
        rates.received = each_second(Counter::PortRcvData);
        let tick = f64::from(tick_bytes(port));
        let lost = each_second(Counter::PortXmitWait).map(|ticks| ticks * tick);
        rates.waiting = rates
            .of_line_rate(lost)
            .map(|share| share.min(1.0))
            .approximate_if(published_tick(port).is_none());
        let errors = supported().filter(|counter| counter.kind() == Kind::Error);
        rates.errors = errors.fold(Figure::default(), |sum, &counter| sum + rise(counter));
        rates
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            line_rate: self.line_rate.zip(other.line_rate).map(|(one, other)| one + other),
            sent: self.sent + other.sent,
            received: self.received + other.received,
            waiting: self.waiting.max(other.waiting),
            errors: self.errors + other.errors,
        }
    }
}

/// How many bytes a port could have sent in one tick of PortXmitWait.
///
/// The specification leaves the length of a tick to the device: it is PortSamplesControl's Tick + 1
/// times the time of one byte on one lane. NVIDIA's manual of ibdiagnet gives 32 bytes on each lane
/// for SwitchX, Switch-IB and Switch-IB 2, and 8 bytes on the whole port for the Quantum family.
/// **Every other device, adapters included, is assumed to count as Quantum does.** That is near the
/// shortest possible tick, so a device that differs has usually waited longer than is reported.
pub fn tick_bytes(port: Port<'_>) -> u32 {
    published_tick(port).unwrap_or(8)
}

fn published_tick(port: Port<'_>) -> Option<u32> {
    match port.node().info().device_id() {
        _ if !port.node().is_switch() => None,
        0xc738..=0xc73b | 0xcb20 | 0xcf08 => {
            Some(32 * port.width().map_or(4, |width| u32::from(width.lanes())))
        }
        0xd2f0 | 0xd2f2 | 0xd2f4 => Some(8),
        _ => None,
    }
}
