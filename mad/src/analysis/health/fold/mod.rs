//! One cause, one finding.

mod devices;
mod effects;

use std::collections::HashMap;
use std::hash::Hash;

pub(super) use self::devices::by_device;
pub(super) use self::effects::{into_causes, is_unfounded};

/// Sorts items into groups, in which each shares a key with another. All keep their order.
pub(super) fn groups<T, K: Hash + Eq, Keys: IntoIterator<Item = K>>(
    items: Vec<T>,
    keys: impl Fn(&T) -> Keys,
) -> Vec<Vec<T>> {
    fn root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }

    let mut parents: Vec<usize> = (0..items.len()).collect();
    let mut first_with = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        for key in keys(item) {
            let first = *first_with.entry(key).or_insert(index);
            let (a, b) = (root(&mut parents, first), root(&mut parents, index));
            parents[a.max(b)] = a.min(b);
        }
    }
    let mut groups: Vec<Vec<T>> = items.iter().map(|_| Vec::new()).collect();
    for (index, item) in items.into_iter().enumerate() {
        groups[root(&mut parents, index)].push(item);
    }
    groups.retain(|group| !group.is_empty());
    groups
}
