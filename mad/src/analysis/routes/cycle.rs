//! Finds cycles in a directed graph. Its `count` vertices are numbered from 0, and `next_of` gives
//! the successors of each.

use std::collections::VecDeque;

/// One short cycle, if there is any.
pub(super) fn find<I: Iterator<Item = usize>>(
    count: usize,
    next_of: &impl Fn(usize) -> I,
) -> Option<Vec<usize>> {
    shortest(count, next_of, on_cycle(count, next_of)?)
}

/// The vertices that can be reached from a cycle, which include every vertex of every cycle.
pub(super) fn suspects<I: Iterator<Item = usize>>(
    count: usize,
    next_of: &impl Fn(usize) -> I,
) -> Vec<usize> {
    let mut ways_in = vec![0; count];
    (0..count).flat_map(next_of).for_each(|next| ways_in[next] += 1);
    let mut free: Vec<_> = (0..count).filter(|&vertex| ways_in[vertex] == 0).collect();
    while let Some(vertex) = free.pop() {
        for next in next_of(vertex) {
            ways_in[next] -= 1;
            free.extend((ways_in[next] == 0).then_some(next));
        }
    }
    (0..count).filter(|&vertex| ways_in[vertex] > 0).collect()
}

/// Finds a vertex on a cycle by depth-first search. It uses an explicit stack, since a cycle can be
/// long.
fn on_cycle<I: Iterator<Item = usize>>(
    count: usize,
    next_of: &impl Fn(usize) -> I,
) -> Option<usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Done,
    }

    let mut marks = vec![Mark::New; count];
    let mut path = Vec::new();
    for start in 0..marks.len() {
        if marks[start] == Mark::New {
            marks[start] = Mark::Open;
            path.push((start, next_of(start)));
        }
        while let Some((channel, successors)) = path.last_mut() {
            match successors.find(|&next| marks[next] != Mark::Done) {
                Some(next) if marks[next] == Mark::Open => return Some(next),
                Some(next) => {
                    marks[next] = Mark::Open;
                    path.push((next, next_of(next)));
                }
                None => {
                    marks[*channel] = Mark::Done;
                    path.pop();
                }
            }
        }
    }
    None
}

fn shortest<I: Iterator<Item = usize>>(
    count: usize,
    next_of: &impl Fn(usize) -> I,
    start: usize,
) -> Option<Vec<usize>> {
    let mut reached_from = vec![None; count];
    let mut queue = VecDeque::from([start]);
    while reached_from[start].is_none() {
        let channel = queue.pop_front()?;
        for next in next_of(channel) {
            if reached_from[next].is_none() {
                reached_from[next] = Some(channel);
                queue.push_back(next);
            }
        }
    }
    let back = |&channel: &usize| reached_from[channel].filter(|_| channel != start);
    let mut cycle: Vec<_> = std::iter::successors(reached_from[start], back).collect();
    cycle.reverse();
    Some(cycle)
}
