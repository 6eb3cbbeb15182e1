//! Counting and grouping items.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

/// How often each item occurs.
pub(super) fn counts<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

/// The item that occurs most often, with its count. A tie goes to the greatest item.
pub(super) fn commonest<T: Ord>(items: impl IntoIterator<Item = T>) -> Option<(T, usize)> {
    counts(items).into_iter().max_by_key(|&(_, count)| count)
}

/// The items that occur in `votes` more than `voters / 2` times.
pub(super) fn majority<T: Ord>(voters: usize, votes: impl IntoIterator<Item = T>) -> BTreeSet<T> {
    let counts = counts(votes).into_iter();
    counts.filter(|&(_, count)| 2 * count > voters).map(|(item, _)| item).collect()
}

/// Groups the items that share a key, directly or through other items. The order of the items is
/// kept.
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
