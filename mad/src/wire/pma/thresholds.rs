//! How many errors are too many.

use super::{Counter, Counters, Reading};

/// For each counter other than traffic, the highest value that is not reported. The default is 0
/// for all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thresholds([u64; Counter::ALL.len()]);

impl Thresholds {
    /// The threshold of one counter.
    pub fn get(&self, counter: Counter) -> u64 {
        self.0[counter as usize]
    }

    /// Reports this counter only above `threshold`.
    pub fn set(&mut self, counter: Counter, threshold: u64) {
        self.0[counter as usize] = threshold;
    }

    /// Never reports this counter.
    pub fn suppress(&mut self, counter: Counter) {
        self.set(counter, u64::MAX);
    }

    /// Those of a port's counters that are above their thresholds.
    pub fn exceeded(&self, counters: &Counters) -> impl Iterator<Item = (Counter, Reading)> {
        counters.iter().filter(|&(counter, reading)| {
            !counter.is_traffic() && reading.raw() > self.get(counter)
        })
    }
}
