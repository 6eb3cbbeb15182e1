//! The lab, with replies that the input bends.
//!
//! Raw bytes would rarely pass the engine's matching, so the input is a list of lies instead, each
//! a small change to true replies.

use std::time::Duration;

use ib_tests::fake::{Answer, Fake, Request};

use crate::tools::lab;

/// More than the lab can honestly need, with tables and ports of any size.
const MAX_REQUESTS: usize = 100_000;

#[derive(Clone, Copy)]
struct Lie {
    kind: u8,
    whom: [u8; 2],
    offset: usize,
    value: u8,
}

impl Lie {
    fn new([kind, a, b, offset, value]: [u8; 5]) -> Self {
        let (whom, offset) = ([a, b], offset.into());
        Self { kind, whom, offset, value }
    }

    /// It is told once, or whenever an attribute is asked of one node, one port or all.
    fn applies(self, request: &Request, serial: usize, node: Option<usize>) -> bool {
        let [what, place] = self.whom;
        let is_attribute = request.attribute() as u8 == what;
        let is_node = node == Some(usize::from(place & 15));
        match self.kind >> 6 {
            0 => serial == usize::from(what) + 256 * usize::from(place & 1),
            1 => is_attribute && is_node,
            2 => is_attribute && is_node && request.modifier() as u8 == place >> 4,
            _ => is_attribute,
        }
    }

    fn tell(self, answer: Answer) -> Answer {
        let Self { offset, value, .. } = self;
        match self.kind & 15 {
            0 => Answer::none(),
            1 => answer.clone().and(answer),
            2 => answer.delay(Duration::from_millis(20 * u64::from(value))),
            3 => answer.edit_mad(|mad| mad.truncate(offset)),
            4 => answer.edit_mad(|mad| fill(mad, offset % 64, 1, value)),
            5 => answer.edit_mad(|mad| fill(mad, offset, 1, value)),
            6 => answer.edit_mad(|mad| fill(mad, offset, 8, value)),
            7 => answer.edit_mad(|mad| fill(mad, offset, 2, value)),
            _ => answer.edit_mad(|mad| fill(mad, 64 + offset % 64, 1, value)),
        }
    }
}

fn fill(mad: &mut [u8], offset: usize, length: usize, value: u8) {
    let bytes = mad.iter_mut().skip(offset).take(length);
    bytes.for_each(|byte| *byte = value);
}

/// The lab, telling the lies that `input` spells.
pub fn lying_lab(input: &[u8]) -> Fake {
    let lies: Vec<_> = input.as_chunks().0.iter().copied().map(Lie::new).collect();
    let (fake, mut serial) = (lab(), 0);
    fake.hook(move |request, network| {
        serial += 1;
        assert!(serial < MAX_REQUESTS, "the requests do not end");
        assert!(!request.is_set(), "a Set was sent");
        let mut names = network.nodes.iter().map(|node| &node.name);
        let node = names.position(|name| Some(name) == request.node.as_ref());
        let told = lies.iter().filter(|lie| lie.applies(request, serial, node));
        // Few enough that doubled replies stay few.
        let told = told.take(6);
        told.fold(network.answer(request), |answer, lie| lie.tell(answer))
    });
    fake
}
