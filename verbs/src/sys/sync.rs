//! The synchronisation types that the lock-free code uses. `tests::ordering` compiles that code
//! again, with loom's types in place of these.

use std::sync::atomic::Ordering;
pub(super) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64};
pub(super) use std::sync::{Arc, Mutex};

/// A cell whose users must themselves ensure that only one thread writes it at a time.
#[repr(transparent)]
pub(super) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T: Copy> UnsafeCell<T> {
    pub(super) const fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    /// # Safety
    /// No other thread may write the value meanwhile.
    #[inline(always)]
    pub(super) unsafe fn read(&self) -> T {
        // SAFETY: the caller guarantees that no other thread writes the value meanwhile.
        unsafe { *self.0.get() }
    }

    /// # Safety
    /// No other thread may read or write the value meanwhile.
    #[inline(always)]
    pub(super) unsafe fn write(&self, value: T) {
        // SAFETY: the caller guarantees that no other thread reads or writes the value meanwhile.
        unsafe { *self.0.get() = value }
    }
}

/// A fence that also holds between this thread and a device that reads or writes host memory.
#[cfg(not(target_arch = "aarch64"))]
#[inline(always)]
pub(super) fn fence_with_devices(order: Ordering) {
    std::sync::atomic::fence(order);
}

/// The same fence on Arm. Rust's fences cover only the inner shareable domain, which holds the
/// processors. Linux and rdma-core order DMA in the outer shareable domain, which includes it.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub(super) fn fence_with_devices(order: Ordering) {
    // SAFETY: a barrier changes neither memory nor registers.
    unsafe {
        match order {
            Ordering::Acquire => std::arch::asm!("dmb oshld", options(nostack, preserves_flags)),
            _ => std::arch::asm!("dmb osh", options(nostack, preserves_flags)),
        }
    }
}

/// Declares ordinary statics. Loom's version makes them anew for each execution that it tries.
macro_rules! statics {
    ($($item:item)*) => { $($item)* };
}
pub(super) use statics;
