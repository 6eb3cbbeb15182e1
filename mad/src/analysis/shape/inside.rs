//! The chips that are inside one switch or director.

use crate::subnet::fabric::Node;
use crate::subnet::names::{Blade, Parts};

/// Where a chip of a managed switch says that it is.
#[derive(Clone, Debug)]
pub(super) struct Chip {
    /// The name of the whole switch.
    pub(super) chassis: String,
    blade: Option<Blade>,
    number: Option<u8>,
}

impl Chip {
    pub(super) fn of(switch: Node<'_>) -> Option<Self> {
        let description = switch.description()?.text();
        let parts = Parts::of(&description);
        let chassis = parts.model.and(parts.host)?.to_owned();
        Some(Self { chassis, blade: parts.blade, number: parts.chip })
    }

    pub(super) fn is_in_director(&self) -> bool {
        self.blade.is_some()
    }

    /// Whether a link between the two is inside their chassis. In a director only spine blades
    /// are joined so: a link between leaf blades is a cable at the front.
    pub(super) fn shares_backplane(&self, other: &Self) -> bool {
        self.chassis == other.chassis
            && match (self.blade, other.blade) {
                (Some(Blade::Spine(_)), Some(_)) | (Some(_), Some(Blade::Spine(_))) => true,
                (None, None) => self.number.zip(other.number).is_some_and(|(a, b)| a != b),
                _ => false,
            }
    }
}
