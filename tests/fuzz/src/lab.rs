//! The true lab, with NVIDIA's firmware, and its snapshots.

use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use ib_mad::phy::Detail;
use ib_mad::snapshot::{Options, Snapshot};
use ib_tests::fake::Fake;
use ib_tests::firmware::Firmware;

use crate::conduct;

pub(crate) static FIRMWARE: LazyLock<Firmware> = LazyLock::new(|| Firmware::on(&conduct::lab()));

/// All of the lab, a minute before any snapshot that is fuzzed.
pub static BEFORE: LazyLock<Snapshot> = LazyLock::new(|| at_minute(0, snapshot_of(&lab())));

/// The same, a minute after.
pub static AFTER: LazyLock<Snapshot> = LazyLock::new(|| at_minute(2, BEFORE.clone()));

/// A lab of its own for each caller.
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

/// Dates a snapshot between [`BEFORE`] and [`AFTER`], so that the real clock has no part in a find.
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
