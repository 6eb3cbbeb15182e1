//! Bytes that other threads and devices may change at any moment.

use std::ops::Range;
use std::slice;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{AtomicU8, AtomicU64, fence_with_devices};

const WORD: usize = size_of::<u64>();

/// Memory as atomic cells.
///
/// Atomic accesses of different sizes must not race. So each byte is always accessed through the
/// same cell, whichever range is copied. That cell is the aligned word that holds the byte, or the
/// byte alone if the word would reach outside the memory.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    head: &'a [AtomicU8],
    words: &'a [AtomicU64],
    tail: &'a [AtomicU8],
}

impl<'a> Cells<'a> {
    /// # Safety
    /// The `len` bytes at `start` must be initialised and writable for `'a`. Meanwhile the program
    /// must reach them only through cells that were made of exactly this range.
    #[inline]
    pub(super) unsafe fn new(start: *mut u8, len: usize) -> Self {
        let head = (start.addr().wrapping_neg() % WORD).min(len);
        let (words, tail) = ((len - head) / WORD, (len - head) % WORD);
        // SAFETY: the three parts make up the range, and any words are aligned.
        unsafe {
            Self {
                head: slice::from_raw_parts(start.cast(), head),
                words: if words == 0 {
                    &[]
                } else {
                    slice::from_raw_parts(start.add(head).cast(), words)
                },
                tail: slice::from_raw_parts(start.add(len - tail).cast(), tail),
            }
        }
    }

    /// The words that make up `range`, if it is whole words.
    #[inline]
    pub(super) fn words(&self, range: Range<usize>) -> Option<&'a [AtomicU64]> {
        let index = |offset: usize| {
            offset
                .checked_sub(self.head.len())
                .filter(|offset| offset % WORD == 0)
                .map(|offset| offset / WORD)
        };
        self.words.get(index(range.start)?..index(range.end)?)
    }

    /// The range must lie in the memory.
    #[inline]
    pub(super) fn read(&self, offset: usize, bytes: &mut [u8]) {
        match self.words(offset..offset + bytes.len()) {
            Some(words) => load(words, bytes),
            None => self.read_unaligned(offset, bytes),
        }
        fence_with_devices(Acquire);
    }

    #[inline(never)]
    fn read_unaligned(self, mut offset: usize, mut bytes: &mut [u8]) {
        while !bytes.is_empty() {
            let (piece, len) = self.piece(offset, bytes.len());
            let (now, later) = bytes.split_at_mut(len);
            match piece {
                Piece::Byte(cell) => now[0] = cell.load(Relaxed),
                Piece::Part(word, part) => {
                    now.copy_from_slice(&word.load(Relaxed).to_ne_bytes()[part])
                }
                Piece::Words(words) => load(words, now),
            }
            (offset, bytes) = (offset + len, later);
        }
    }

    /// The range must lie in the memory.
    #[inline]
    pub(super) fn write(&self, offset: usize, bytes: &[u8]) {
        fence_with_devices(Release);
        match self.words(offset..offset + bytes.len()) {
            Some(words) => store(words, bytes),
            None => self.write_unaligned(offset, bytes),
        }
    }

    #[inline(never)]
    fn write_unaligned(self, mut offset: usize, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (piece, len) = self.piece(offset, bytes.len());
            let (now, later) = bytes.split_at(len);
            match piece {
                Piece::Byte(cell) => cell.store(now[0], Relaxed),
                Piece::Part(word, part) => store_part(word, part, now),
                Piece::Words(words) => store(words, now),
            }
            (offset, bytes) = (offset + len, later);
        }
    }

    /// The first piece of the `len` bytes at `offset`, and its length.
    #[inline]
    fn piece(&self, offset: usize, len: usize) -> (Piece<'a>, usize) {
        let Some(offset) = offset.checked_sub(self.head.len()) else {
            return (Piece::Byte(&self.head[offset]), 1);
        };
        let (index, skip) = (offset / WORD, offset % WORD);
        if index == self.words.len() {
            (Piece::Byte(&self.tail[skip]), 1)
        } else if skip != 0 || len < WORD {
            let len = len.min(WORD - skip);
            (Piece::Part(&self.words[index], skip..skip + len), len)
        } else {
            (Piece::Words(&self.words[index..][..len / WORD]), len / WORD * WORD)
        }
    }
}

enum Piece<'a> {
    Byte(&'a AtomicU8),
    Part(&'a AtomicU64, Range<usize>),
    Words(&'a [AtomicU64]),
}

/// Changes some bytes of a word, and keeps what others write to the rest meanwhile.
fn store_part(word: &AtomicU64, part: Range<usize>, bytes: &[u8]) {
    let mut old = word.load(Relaxed);
    loop {
        let mut new = old.to_ne_bytes();
        new[part.clone()].copy_from_slice(bytes);
        match word.compare_exchange_weak(old, u64::from_ne_bytes(new), Relaxed, Relaxed) {
            Ok(_) => return,
            Err(current) => old = current,
        }
    }
}

#[inline]
fn load(words: &[AtomicU64], bytes: &mut [u8]) {
    let (bytes, _) = bytes[..size_of_val(words)].as_chunks_mut::<WORD>();
    // SAFETY: both have this many words, and `bytes` is ours alone.
    if !unsafe { copy_quickly(words.as_ptr().cast(), bytes.as_mut_ptr().cast(), words.len()) } {
        unrolled(words.len(), |index| bytes[index] = words[index].load(Relaxed).to_ne_bytes());
    }
}

#[inline]
fn store(words: &[AtomicU64], bytes: &[u8]) {
    let (bytes, _) = bytes[..size_of_val(words)].as_chunks::<WORD>();
    // SAFETY: both have this many words, and atomic ones can be written through a shared reference.
    if !unsafe {
        copy_quickly(bytes.as_ptr().cast(), words.as_ptr().cast_mut().cast(), words.len())
    } {
        unrolled(words.len(), |index| {
            words[index].store(u64::from_ne_bytes(bytes[index]), Relaxed)
        });
    }
}

#[inline(always)]
fn unrolled(count: usize, mut each: impl FnMut(usize)) {
    let mut done = 0;
    while count - done >= 8 {
        (0..8).for_each(|step| each(done + step));
        done += 8;
    }
    (done..count).for_each(each);
}

/// Copies `count` words if this processor has a faster way than a loop of atomic
/// accesses, which the compiler may not vectorise. Returns whether it did.
///
/// `memcpy` will not do: a race on its bytes is undefined behaviour, and it may tear a word. The
/// instruction here does what the loop does, with one access of 8 bytes for each word.
///
/// # Safety
/// `count` words at `from` must be readable, and as many others at `to` writable. A side that
/// anything else may use meanwhile must be aligned atomic words.
#[cfg(target_arch = "x86_64")]
#[inline]
unsafe fn copy_quickly(from: *const u8, to: *mut u8, count: usize) -> bool {
    /// The instruction is slow to start, so for fewer words the loop is faster.
    const WORTH_IT: usize = 128;
    if count < WORTH_IT {
        return false;
    }
    // SAFETY: the caller guarantees that `count` words are readable at `from` and writable at `to`,
    // and that a side which others may use is aligned atomic words. The direction flag is clear in
    // any `asm!` block.
    unsafe {
        std::arch::asm!(
            "rep movsq",
            inout("rsi") from => _,
            inout("rdi") to => _,
            inout("rcx") count => _,
            options(nostack, preserves_flags),
        );
    }
    true
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn copy_quickly(_from: *const u8, _to: *mut u8, _count: usize) -> bool {
    false
}
