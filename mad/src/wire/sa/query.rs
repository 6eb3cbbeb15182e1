//! A record to compare with, and the mask that says which of its fields count.

use crate::wire::field::Layout;

/// Selects which records to ask the SA for. A new query matches all records. Each setter narrows
/// the query, and sets the field's bit in the component mask.
///
/// ```
/// use ib_mad::sa::{PathRecord, Query};
/// use ib_mad::Lid;
///
/// let mut query = Query::<PathRecord>::new();
/// query.set_slid(Lid(1)).set_dlid(Lid(5));
/// assert_eq!(query.mask(), 0x30);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Query<R> {
    record: R,
    mask: u64,
    modifier: u32,
}

impl<R: Layout> Query<R> {
    /// A query for all records.
    pub fn new() -> Self {
        Self::default()
    }

    /// Changes the record and turns on these bits of the mask, for a component with no setter.
    pub fn select(&mut self, mask: u64, change: impl FnOnce(&mut R)) -> &mut Self {
        change(&mut self.record);
        self.mask |= mask;
        self
    }

    /// Sets the AttributeModifier, which has a meaning for some record types.
    pub fn set_modifier(&mut self, modifier: u32) -> &mut Self {
        self.modifier = modifier;
        self
    }

    /// The record to compare with.
    pub fn record(&self) -> &R {
        &self.record
    }

    /// The component mask.
    #[doc(alias = "comp_mask")]
    pub fn mask(&self) -> u64 {
        self.mask
    }

    /// The AttributeModifier.
    pub fn modifier(&self) -> u32 {
        self.modifier
    }
}
