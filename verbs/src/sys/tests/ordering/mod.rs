//! The lock-free code under loom, which tries each order of the threads and each stale value that a
//! processor with weak ordering may read.
//!
//! The crate's own source files are compiled here a second time. What they import from `super` is
//! then loom's, or a stand-in for what needs a device.

#![allow(clippy::duplicate_mod, dead_code, unreachable_pub, reason = "files are compiled twice")]

#[path = "../../cells.rs"]
mod cells;
#[path = "../../retired.rs"]
mod retired;
#[path = "../../slots.rs"]
mod slots;
#[path = "../../wait.rs"]
mod wait;

mod cases;

use loom::sync::{Mutex, MutexGuard};

use crate::sys::check;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

mod sync {
    pub(super) use loom::sync::atomic::{
        AtomicBool, AtomicPtr, AtomicU8, AtomicU64, fence as fence_with_devices,
    };
    pub(super) use loom::sync::{Arc, Mutex};

    /// Loom fails the test if two uses of it race.
    pub(super) struct UnsafeCell<T>(loom::cell::Cell<T>);

    impl<T: Copy> UnsafeCell<T> {
        pub(super) fn new(value: T) -> Self {
            Self(loom::cell::Cell::new(value))
        }

        pub(super) unsafe fn read(&self) -> T {
            self.0.get()
        }

        pub(super) unsafe fn write(&self, value: T) {
            self.0.set(value);
        }
    }

    macro_rules! statics {
        ($(#[$doc:meta])* $(pub($scope:tt))? static $name:ident: $type:ty = $value:expr;) => {
            loom::lazy_static! { $(pub($scope))? static ref $name: $type = $value; }
        };
    }
    pub(super) use statics;
}

mod window {
    pub(super) struct Window;
}

mod raw_cq {
    use crate::completion::Wc;
    pub(super) use crate::sys::raw_cq::Fetched;

    /// A completion queue that stays empty.
    pub(super) struct RawCq;

    impl RawCq {
        pub(super) fn fetch(&self, _entries: &mut [Wc]) -> crate::Result<Fetched> {
            Ok(Fetched::default())
        }

        pub(super) fn capacity(&self) -> u32 {
            1
        }
    }
}
