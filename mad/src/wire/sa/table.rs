//! The records of one GetTable reply.

use std::fmt;
use std::marker::PhantomData;

use bytes::Bytes;

use crate::wire::field::Layout;

/// The records that the SA returned, in its order, still in the buffer that they arrived in.
#[derive(Clone)]
#[doc(alias = "sa_query_result")]
pub struct Table<R> {
    data: Bytes,
    stride: usize,
    record: PhantomData<R>,
}

impl<R: Layout> Table<R> {
    pub(crate) fn new(data: Bytes, stride: usize) -> Self {
        Self { data, stride: stride.max(1), record: PhantomData }
    }

    /// The records.
    pub fn iter(&self) -> impl Iterator<Item = R> {
        self.data.chunks(self.stride).filter_map(|bytes| R::from_bytes(bytes).ok())
    }

    /// The number of whole records.
    pub fn len(&self) -> usize {
        match self.data.len().checked_sub(R::LEN) {
            Some(rest) if self.stride >= R::LEN => rest / self.stride + 1,
            _ => 0,
        }
    }

    /// Whether there is no record.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the reply ends in the middle of a record, so that records are missing. ibsim
    /// truncates every table to one MAD.
    pub fn is_cut(&self) -> bool {
        (1..R::LEN).contains(&(self.data.len() % self.stride))
    }
}

/// Leaves out the records, since they may hold keys.
impl<R> fmt::Debug for Table<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Table");
        out.field("bytes", &self.data.len()).field("stride", &self.stride).finish_non_exhaustive()
    }
}
