//! The blocks in a pool, what they hold, and the manifest that lists them.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use ib_verbs::SharedMemory;

/// The most blocks in a batch.
pub(crate) const MAX_BATCH: usize = 1024;

/// A range of a pool, and the seed from which its contents are generated.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub(crate) range: Range<usize>,
    pub(crate) seed: u64,
}

impl Block {
    /// The size of a block's entry in a manifest: its start, its end and its seed.
    const ENTRY: usize = 24;

    fn contents(&self) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(self.seed), |word| {
            Some(word.wrapping_add(0x9e37_79b9_7f4a_7c15))
        })
    }

    /// Fills the block in place. Other threads may fill other blocks meanwhile.
    pub(crate) fn fill(&self, pool: &SharedMemory) -> Result<()> {
        let words = pool.words(self.range.clone())?.iter();
        words.zip(self.contents()).for_each(|(word, value)| word.store(value, Relaxed));
        Ok(())
    }

    pub(crate) fn is_intact(&self, pool: &SharedMemory) -> Result<bool> {
        let words = pool.words(self.range.clone())?.iter();
        Ok(words.zip(self.contents()).all(|(word, value)| word.load(Relaxed) == value))
    }
}

pub(crate) const MAX_MANIFEST: usize = MAX_BATCH * Block::ENTRY;

pub(crate) fn write_manifest<'a>(blocks: impl Iterator<Item = &'a Block>) -> Vec<u8> {
    let numbers =
        blocks.flat_map(|block| [block.range.start as u64, block.range.end as u64, block.seed]);
    numbers.flat_map(u64::to_be_bytes).collect()
}

pub(crate) fn read_manifest(bytes: &[u8]) -> Result<Vec<Block>> {
    ensure!(
        bytes.len().is_multiple_of(Block::ENTRY),
        "a message of {} bytes is no manifest",
        bytes.len()
    );
    let block = |&entry: &[[u8; 8]; 3]| {
        let [start, end, seed] = entry.map(u64::from_be_bytes);
        Ok(Block { range: start.try_into()?..end.try_into()?, seed })
    };
    bytes.as_chunks().0.as_chunks().0.iter().map(block).collect()
}
