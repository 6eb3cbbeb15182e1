//! Copies to and from memory that others may change.

use crate::sys::cells::Cells;

const WORD: usize = size_of::<u64>();

#[test]
fn copies_touch_exactly_their_range_at_every_alignment() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..5000 {
        let mut memory = [0u64; 200];
        let most = if random.bool() { 30 } else { 1590 };
        let (skip, size) = (random.usize(..9), random.usize(..most));
        let offset = random.usize(..=size);
        let bytes = Vec::from_iter((0..random.usize(..=size - offset)).map(|_| random.u8(1..)));
        let mut read = vec![0; bytes.len()];
        // SAFETY: the range lies in `memory`, which is left alone while the cells are used.
        let cells = unsafe { Cells::new(memory.as_mut_ptr().cast::<u8>().add(skip), size) };
        cells.write(offset, &bytes);
        cells.read(offset, &mut read);
        let end = offset + bytes.len();
        let words = cells.words(offset..end).map(<[_]>::len);
        let is_aligned = (skip + offset).is_multiple_of(WORD) && bytes.len().is_multiple_of(WORD);
        assert!(bytes.is_empty() || words == is_aligned.then_some(bytes.len() / WORD));

        let mut expected = [0; 1600];
        expected[skip + offset..skip + end].copy_from_slice(&bytes);
        assert_eq!(memory.map(u64::to_ne_bytes).concat(), expected);
        assert_eq!(read, bytes);
    }
}

#[test]
fn words_are_not_torn_by_a_long_copy() {
    let mut memory = [0u64; 512];
    // SAFETY: `memory` is left alone while the cells are used.
    let cells = unsafe { Cells::new(memory.as_mut_ptr().cast(), 4096) };
    // The other side of each copy is not aligned.
    let (sources, mut copy) = ([[0; 4099], [0xff; 4099]], [0; 4101]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            sources.iter().cycle().take(200_000).for_each(|bytes| cells.write(0, &bytes[3..]))
        });
        for _ in 0..2000 {
            cells.read(0, &mut copy[5..]);
            assert!(
                copy[5..].as_chunks().0.iter().all(|word| [[0; WORD], [0xff; WORD]].contains(word))
            );
        }
    });
}

#[test]
fn threads_that_share_a_word_keep_each_others_bytes() {
    let mut memory = [0u64];
    // SAFETY: `memory` is left alone while the cells are used.
    let cells = &unsafe { Cells::new(memory.as_mut_ptr().cast(), WORD) };
    std::thread::scope(|scope| {
        for offset in [0, 4] {
            scope.spawn(move || {
                for number in 0..100_000u32 {
                    let mut back = [0; 4];
                    cells.write(offset, &number.to_ne_bytes());
                    cells.read(offset, &mut back);
                    assert_eq!(u32::from_ne_bytes(back), number);
                }
            });
        }
    });
}
