//! How a switch, a host or a link is compared with others of its kind.
//!
//! Peers are things that were built for the same purpose. A member is reported if it has less than
//! most of its peers, or if it has less than some of them and its own ports show that it could have
//! more. So if all members have the same amount, none is reported, however small the amount is.

use std::collections::BTreeMap;

use crate::analysis::grouping::counts;

/// How many members of a group have each amount.
pub(super) struct Peers<T>(BTreeMap<T, usize>);

/// What a member should have.
#[derive(Clone, Copy)]
pub(crate) struct Norm<T> {
    pub(crate) amount: T,
    /// How many of its peers have at least that.
    pub(crate) peers: usize,
}

impl<T: Ord + Copy> Peers<T> {
    pub(super) fn of(amounts: impl IntoIterator<Item = T>) -> Self {
        Self(counts(amounts))
    }

    pub(super) fn len(&self) -> usize {
        self.0.values().sum()
    }

    /// The amount that a member with `own` should have, or `None` if it has enough.
    pub(super) fn norm(&self, own: T, could_have_more: bool) -> Option<Norm<T>> {
        let more = || self.0.iter().filter(|&(&amount, _)| amount > own);
        let at_least = |least: T| self.0.range(least..).map(|(_, count)| count).sum::<usize>();
        let of_most = more().rfind(|&(&amount, _)| 2 * at_least(amount) >= self.len());
        let of_some = more().max_by_key(|&(_, count)| count).filter(|_| could_have_more);
        let (&amount, _) = of_some.max(of_most)?;
        Some(Norm { amount, peers: at_least(amount) })
    }
}

/// Whether `own` is at least a quarter less than `other`. Cables and cards fail one at a time, so a
/// gap this large may be intended.
pub(super) fn is_much_less(own: usize, other: usize) -> bool {
    own < other && 4 * own <= 3 * other
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_differs_from_most_or_with_evidence_from_some() {
        let norm =
            |group: &[u8], could| Some(Peers::of(group.to_vec()).norm(group[0], could)?.amount);
        assert_eq!(norm(&[7, 8], false), Some(8));
        assert_eq!(norm(&[6, 8, 8, 9], false), Some(8));
        assert_eq!(norm(&[6, 6, 6, 8], false), None);
        assert_eq!(norm(&[6, 6, 6, 8], true), Some(8));
        assert_eq!(norm(&[6, 6, 6, 6], true), None);
    }
}
