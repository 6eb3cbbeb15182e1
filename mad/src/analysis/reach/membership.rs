//! Whether the partitions of two ports let them talk (IBA 10.9.3).

use std::collections::BTreeSet;

use crate::subnet::fabric::Port;
use crate::subnet::partitions::{DEFAULT_PARTITION, FULL_MEMBER};
use crate::subnet::snapshot::Snapshot;

/// What the partitions of two ports have in common. The P_Keys here are without the membership bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// They can talk in this partition. The default partition is given only if they share no other.
    Shared(u16),
    /// They are both in this partition, but as limited members, which cannot talk to each other.
    BothLimited(u16),
    /// They are in no partition together.
    Apart,
}

/// The P_Keys that a port can use: those in its table that its switch port also allows. Returns
/// `None` if the table was not read, or if the port is not Active and so has not been configured.
pub(crate) fn keys(snapshot: &Snapshot, port: Port<'_>) -> Option<BTreeSet<u16>> {
    let table = |port: Port<'_>| snapshot.partitions.as_ref()?.get(port.id());
    let filter = port.peer().filter(|peer| peer.node().is_switch()).and_then(table);
    let passes = |key: &u16| {
        filter.is_none_or(|passed| passed.iter().any(|own| (own ^ key) & !FULL_MEMBER == 0))
    };
    Some(table(port).filter(|_| port.is_active())?.iter().copied().filter(passes).collect())
}

pub(crate) fn sharing(a: &BTreeSet<u16>, b: &BTreeSet<u16>) -> Sharing {
    let has =
        |keys: &BTreeSet<u16>, base| keys.contains(&base) || keys.contains(&(base | FULL_MEMBER));
    let common = a.iter().map(|key| key & !FULL_MEMBER).filter(|&base| has(b, base));
    let is_limited = |base: u16| ![a, b].iter().any(|keys| keys.contains(&(base | FULL_MEMBER)));
    match common.min_by_key(|&base| (is_limited(base), base == DEFAULT_PARTITION, base)) {
        Some(base) if is_limited(base) => Sharing::BothLimited(base),
        Some(base) => Sharing::Shared(base),
        None => Sharing::Apart,
    }
}

#[cfg(test)]
mod tests {
    use super::Sharing::{Apart, BothLimited, Shared};
    use super::*;

    #[test]
    fn one_full_member_is_enough_and_two_limited_ones_are_not() {
        let cases: [(&[u16], &[u16], _); 5] = [
            (&[0xffff], &[0x7fff], Shared(0x7fff)),
            (&[0x7fff], &[0x7fff], BothLimited(0x7fff)),
            (&[0xffff, 0x8101], &[0xffff, 0x0101], Shared(0x0101)),
            (&[0xffff, 0x0101], &[0x7fff, 0x0101], Shared(0x7fff)),
            (&[0x8101], &[0x8102], Apart),
        ];
        for (a, b, expected) in cases {
            let [a, b] = [a, b].map(|keys| keys.iter().copied().collect());
            assert_eq!([sharing(&a, &b), sharing(&b, &a)], [expected; 2]);
        }
    }
}
