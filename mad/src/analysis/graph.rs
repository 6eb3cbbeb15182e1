//! Small tools for walking a fabric.

use std::collections::VecDeque;

use crate::subnet::fabric::Node;

/// A set of port numbers of one node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PortSet([u64; 4]);

impl PortSet {
    #[inline]
    pub(super) fn insert(&mut self, port: u8) {
        self.0[usize::from(port / 64)] |= 1 << (port % 64);
    }

    #[inline]
    pub(super) fn contains(&self, port: u8) -> bool {
        self.0[usize::from(port / 64)] >> (port % 64) & 1 != 0
    }

    pub(super) fn join(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0 == [0; 4]
    }
}

/// The node at the far end of each link.
pub(super) fn neighbours(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.ports().filter_map(|port| Some(port.peer()?.node()))
}

/// The number of hops from the switch `start` to every switch, given each switch's neighbours by
/// index. An unreachable switch gets `u16::MAX`.
pub(super) fn distances(neighbours: &[Vec<usize>], start: usize) -> Vec<u16> {
    let (mut distances, mut queue) = (vec![u16::MAX; neighbours.len()], VecDeque::from([start]));
    distances[start] = 0;
    while let Some(switch) = queue.pop_front() {
        let further = distances[switch].saturating_add(1);
        for &next in &neighbours[switch] {
            if further < distances[next] {
                distances[next] = further;
                queue.push_back(next);
            }
        }
    }
    distances
}
