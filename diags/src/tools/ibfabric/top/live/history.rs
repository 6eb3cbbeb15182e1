//! The last figures of each row.

use std::collections::{HashMap, VecDeque};

use ib_mad::traffic::Figure;

use super::super::board::{Board, Key, Order, View};

/// How many refreshes are kept.
pub(super) const LENGTH: usize = 60;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// One figure for each [`Order`], scaled from 0 to 100, or `None` if it is unknown.
type Sample = [Option<u8>; 3];

#[derive(Default)]
pub(super) struct History {
    samples: HashMap<Key, VecDeque<Sample>>,
    refresh: u64,
}

impl History {
    /// Adds a board's figures, or replaces those of the same refresh. Rows that are gone are forgotten.
    pub(super) fn record(&mut self, board: &Board, refresh: u64) {
        let is_repeated = std::mem::replace(&mut self.refresh, refresh) == refresh;
        let mut old = std::mem::take(&mut self.samples);
        let views = [View::Ports, View::Hosts, View::Uplinks, View::Tiers, View::Congestion];
        for row in views.into_iter().flat_map(|view| board.rows(view)) {
            self.samples.entry(row.key).or_insert_with(|| {
                let mut samples = old.remove(&row.key).unwrap_or_default();
                if is_repeated {
                    samples.pop_back();
                } else if samples.len() == LENGTH {
                    samples.pop_front();
                }
                let percent =
                    |share: Figure| Some((share.value()? * 100.0).round().min(100.0) as u8);
                // Each digit of the count is a quarter of the height.
                let errors = row.rates.errors.value().map(|errors| (errors + 1.0).log10() * 25.0);
                let errors = errors.map(|height| height.min(100.0) as u8);
                samples.push_back([percent(row.rates.share()), percent(row.rates.waiting), errors]);
                samples
            });
        }
    }

    /// The last samples as bars, with the newest at the right. What is unknown is a `?`.
    pub(super) fn bars(&self, key: Key, order: Order, width: usize) -> String {
        let bar = |sample: &Sample| match sample[order as usize] {
            None => '?',
            Some(0) => ' ',
            Some(percent) => BARS[(usize::from(percent) * BARS.len() - 1) / 100],
        };
        let samples = self.samples.get(&key).into_iter();
        let last = samples.flat_map(|all| all.range(all.len().saturating_sub(width)..));
        format!("{:>width$}", last.map(bar).collect::<String>())
    }
}
