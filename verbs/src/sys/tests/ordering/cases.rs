//! Nothing but the code under test orders these threads. A poller knows its `wr_id` in advance,
//! since a channel to tell it by would hide a missing release.

use std::sync::atomic::Ordering::Relaxed;

use loom::sync::Arc;
use loom::sync::atomic::AtomicU64;
use loom::{model, thread};

use super::cells::Cells;
use super::raw_cq::RawCq;
use super::retired::{Retired, Retirement};
use super::slots::{PRIVATE, SHARED, Slots, Table};
use super::wait::Flag;
use crate::completion::{Note, Wc};
use crate::{Completion, SgList};

/// What each use of a slot adds to its `wr_id`.
const ONE_USE: u64 = 1 << 32;

fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(value) => return value,
            None => thread::yield_now(),
        }
    }
}

/// Fills the ring's first slot as soon as it is free.
fn post(slots: &Slots, kind: u64, id: u32) -> u64 {
    let slot = slots.first();
    // SAFETY: each ring has one poster.
    unsafe { until(|| slot.vacancy()).fill(kind, Note::new(id), SgList::new()) }
}

/// The identifier of the request, if this call ended it.
fn poll(table: Table, wr_id: u64) -> Option<u32> {
    // SAFETY: there is no device, and each private request has one poller.
    let (note, buffers) = unsafe { table.finish(wr_id) }?;
    Some(Completion { note, wc: Wc::default(), buffers }.id())
}

/// A ring of one free slot, a table that has it, and the `wr_id` of its next request.
fn ring() -> (Slots, Table, u64) {
    let (slots, mut table) = (Slots::new(1), Table::default());
    let wr_id = post(&slots, PRIVATE, 0);
    table.slot(wr_id).unwrap();
    assert_eq!(poll(table, wr_id), Some(0));
    (slots, table, wr_id + ONE_USE)
}

#[test]
fn a_slot_goes_from_the_poster_to_the_poller_and_back() {
    model(|| {
        let (slots, table, wr_id) = ring();
        let poller = thread::spawn(move || until(|| poll(table, wr_id)));
        assert_eq!(post(&slots, PRIVATE, 7), wr_id);
        assert_eq!(post(&slots, PRIVATE, 8), wr_id + ONE_USE);
        assert_eq!(poller.join().unwrap(), 7);
        assert_eq!([wr_id, wr_id + ONE_USE].map(|wr_id| poll(table, wr_id)), [None, Some(8)]);
    });
}

#[test]
fn a_shared_receive_ends_once_however_many_report_it() {
    model(|| {
        let (slots, table, wr_id) = ring();
        let pollers = [(); 2].map(|()| thread::spawn(move || poll(table, wr_id)));
        post(&slots, SHARED, 7);
        let early = pollers.map(|poller| poller.join().unwrap());
        assert_eq!(Vec::from_iter(early.into_iter().flatten().chain(poll(table, wr_id))), [7]);
    });
}

#[test]
fn a_new_queue_reuses_a_slot_only_after_its_last_poller() {
    model(|| {
        let (slots, mut table, wr_id) = ring();
        post(&slots, SHARED, 7);
        let poller = thread::spawn(move || poll(table, wr_id));
        drop(slots);
        let slots = Slots::new(1);
        assert!(slots.first().vacancy().is_some(), "a new queue got a slot that is in use");
        let later = post(&slots, PRIVATE, 8);
        assert!(matches!(poller.join().unwrap(), None | Some(7)));
        table.slot(later).unwrap();
        assert_eq!(poll(table, later), Some(8));
    });
}

/// Has another thread stop a queue that holds one request. Returns that thread and the `wr_id`.
fn stop_a_queue(retirement: &Arc<Retirement>) -> (thread::JoinHandle<()>, u64) {
    let (slots, retirement) = (Slots::new(1), retirement.clone());
    let wr_id = post(&slots, PRIVATE, 7);
    let retired = Retired { slots, unswept: 0..1, qp_num: 1, settled: false };
    (thread::spawn(move || retirement.add(retired)), wr_id)
}

#[test]
fn a_queue_that_stops_during_a_poll_is_flushed() {
    model(|| {
        let retirement = Arc::new(Retirement::default());
        let (stopper, wr_id) = stop_a_queue(&retirement);
        let mut entry = [Wc::default()];
        let early = retirement.poll(&mut entry, &RawCq).unwrap();
        stopper.join().unwrap();
        if early.count == 0 {
            assert!(retirement.needs_lock(), "the poller will never look for the flush");
            assert_eq!(retirement.poll(&mut entry, &RawCq).unwrap().count, 1);
        }
        assert_eq!(entry[0].wr_id, wr_id);
    });
}

#[cfg(feature = "tokio")]
#[test]
fn a_task_does_not_sleep_through_a_queue_that_stops() {
    struct Task(AtomicU64);

    impl std::task::Wake for Task {
        fn wake(self: std::sync::Arc<Self>) {
            self.0.store(1, Relaxed);
        }
    }

    model(|| {
        let retirement = Arc::new(Retirement::default());
        let task = std::sync::Arc::new(Task(AtomicU64::new(0)));
        let (stopper, _) = stop_a_queue(&retirement);
        retirement.wake_on_add(&task.clone().into());
        let has_noticed = retirement.needs_lock();
        stopper.join().unwrap();
        assert!(has_noticed || task.0.load(Relaxed) == 1);
    });
}

#[test]
fn whoever_sees_a_flag_sees_what_came_before_it() {
    model(|| {
        let shared = Arc::new((Flag::new().unwrap(), AtomicU64::new(0)));
        let theirs = shared.clone();
        let watcher = thread::spawn(move || {
            until(|| theirs.0.is_raised().then_some(()));
            assert_eq!(theirs.1.load(Relaxed), 7);
        });
        shared.1.store(7, Relaxed);
        shared.0.raise();
        watcher.join().unwrap();
    });
}

/// Runs `first` and `second` at once on two words of zeros, and returns what those then hold.
fn on_shared_memory(first: fn(Cells<'_>), second: fn(Cells<'_>)) -> [u8; 16] {
    fn cells(words: &[AtomicU64; 2]) -> Cells<'_> {
        // Loom's atomic is a handle, which happens to have the size of the word that it stands for.
        const { assert!(size_of::<AtomicU64>() == 8 && align_of::<AtomicU64>() == 8) };
        // SAFETY: the range is exactly these words, and short copies use only their methods.
        unsafe { Cells::new(words.as_ptr().cast_mut().cast(), 16) }
    }
    let words = Arc::new([(); 2].map(|()| AtomicU64::new(0)));
    let theirs = words.clone();
    let other = thread::spawn(move || second(cells(&theirs)));
    first(cells(&words));
    other.join().unwrap();
    let mut bytes = [0; 16];
    cells(&words).read(0, &mut bytes);
    bytes
}

#[test]
fn a_flag_in_shared_memory_is_not_seen_before_its_data() {
    let write = |cells: Cells<'_>| {
        cells.write(0, &[7; 8]);
        cells.write(8, &[1; 8]);
    };
    let read = |cells: Cells<'_>| {
        let (mut flag, mut data) = ([0; 8], [0; 8]);
        cells.read(8, &mut flag);
        cells.read(0, &mut data);
        assert!(flag == [0; 8] || data == [7; 8]);
    };
    model(move || _ = on_shared_memory(write, read));
}

#[test]
fn writes_to_parts_of_one_word_both_stay() {
    model(|| {
        let bytes =
            on_shared_memory(|cells| cells.write(0, &[1; 3]), |cells| cells.write(3, &[2; 2]));
        assert_eq!(bytes[..6], [1, 1, 1, 2, 2, 0]);
    });
}
