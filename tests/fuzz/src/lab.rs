//! The unchanged lab fabric, with simulated NVIDIA firmware, and snapshots of it.

use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use ib_mad::phy::Detail;
use ib_mad::snapshot::{Options, Snapshot};
use ib_tests::fake::Fake;
use ib_tests::firmware::Firmware;

use crate::conduct;

pub(crate) static FIRMWARE: LazyLock<Firmware> = LazyLock::new(|| Firmware::on(&conduct::lab()));

/// A full snapshot of the lab, dated one minute before every fuzzed snapshot.
pub static BEFORE: LazyLock<Snapshot> = LazyLock::new(|| at_minute(0, snapshot_of(&lab())));

/// The same snapshot, dated one minute after every fuzzed snapshot.
pub static AFTER: LazyLock<Snapshot> = LazyLock::new(|| at_minute(2, BEFORE.clone()));

/// Returns a new copy of the lab.
pub fn lab() -> Fake {
    let fake = conduct::lab();
    fake.hook(|request, network| FIRMWARE.answer(request, network));
    fake
}

/// A snapshot with every part, between [`BEFORE`] and [`AFTER`].
pub fn snapshot_of(fake: &Fake) -> Snapshot {
    let mut options = Options::default();
    (options.tables, options.partitions, options.phy) = (true, true, Some(Detail::Full));
    between(fake.client().snapshot(&options).unwrap())
}

/// Dates a snapshot between [`BEFORE`] and [`AFTER`], so that no failure depends on the real clock.
pub fn between(snapshot: Snapshot) -> Snapshot {
    at_minute(1, snapshot)
}

fn at_minute(minute: u64, mut snapshot: Snapshot) -> Snapshot {
    let time = UNIX_EPOCH + Duration::from_secs(1_700_000_000 + 60 * minute);
    snapshot.time = time;
    snapshot.counters.time.iter_mut().for_each(|own| *own = time);
    snapshot.phy.iter_mut().for_each(|phy| phy.time = time);
    snapshot
}
