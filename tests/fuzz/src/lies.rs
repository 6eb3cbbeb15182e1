//! The lab, with replies that the fuzzer's input corrupts.
//!
//! Random bytes would rarely match a request, so the engine would drop them. The input is therefore
//! a list of lies, each of which is a small change to a correct reply.

use std::time::Duration;

use ib_mad::Class;
use ib_tests::fake::{Answer, Fake, Request};

use crate::conduct;
use crate::lab::FIRMWARE;

/// No program needs this many requests on the lab, whatever numbers of ports and table sizes its
/// nodes claim.
const MAX_REQUESTS: usize = 100_000;
const MAX_LIES: usize = 32;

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

    /// Whether this lie applies to a request. A lie applies either to one request, by its serial
    /// number, or to all requests for one subject: at one node, at one port, or everywhere.
    fn applies(self, (subject, port): (u8, u8), serial: usize, node: Option<usize>) -> bool {
        let [what, place] = self.whom;
        let is_node = node == Some(usize::from(place & 15));
        match self.kind >> 6 {
            0 => serial == usize::from(what) + 256 * usize::from(place & 1),
            1 => subject == what && is_node,
            2 => subject == what && is_node && port == place >> 4,
            _ => subject == what,
        }
    }

    fn tell(self, request: &Request, answer: Answer) -> Answer {
        let Self { offset, value, .. } = self;
        let payload = Class(request.class()).data_range();
        let inside = payload.start + offset % payload.len();
        let (start, length) = match self.kind & 15 {
            0 => return Answer::none(),
            1 => return answer.clone().and(answer),
            2 => return answer.delay(Duration::from_millis(20 * u64::from(value))),
            3 => return answer.edit_mad(|mad| mad.truncate(offset)),
            4 => (offset % payload.start, 1),
            5 => (offset, 1),
            6 => (inside, 8),
            7 => (inside, 4),
            8 | 9 => (inside, 2),
            _ => (inside, 1),
        };
        answer.edit_mad(|mad| mad.iter_mut().skip(start).take(length).for_each(|at| *at = value))
    }
}

/// Returns the subject of a request, which is a hash of its attribute or of its register and page,
/// and the port that the request is about.
fn subject(request: &Request) -> (u8, u8) {
    let mad = &request.mad;
    let (register, port) = match (request.class(), request.modifier()) {
        // PPCNT and PDDR have pages.
        (0x0a, 0x5008) => ([mad[22], mad[23], mad[39]], mad[37]),
        (0x0a, 0x5031) => ([mad[22], mad[23], mad[43]], mad[37]),
        (0x0a, _) => ([mad[22], mad[23], 0], mad[37]),
        (0x04, _) => ([0; 3], mad[65]),
        (_, modifier) => ([0; 3], modifier as u8),
    };
    let names = [[request.class() & 0x7f, mad[16], mad[17]], register];
    (crc32fast::hash(names.as_flattened()) as u8, port)
}

/// Two lies that put a wrong byte in the replies to requests like this one. The first applies to
/// one node, and the second to all nodes.
pub fn about(request: &Request) -> [[u8; 5]; 2] {
    /// The lab's leaf2, which has the most kinds of link.
    const NODE: u8 = 7;

    [0x4a, 0xca].map(|kind| [kind, subject(request).0, NODE, 28, 0xff])
}

/// Returns the lab with the lies that `input` encodes.
pub fn lying_lab(input: &[u8]) -> Fake {
    let lies: Vec<_> = input.as_chunks().0.iter().take(MAX_LIES).copied().map(Lie::new).collect();
    let (fake, mut serial) = (conduct::lab(), 0);
    fake.hook(move |request, network| {
        serial += 1;
        assert!(serial < MAX_REQUESTS, "the requests do not end");
        assert!(!request.is_set(), "a Set was sent");
        let mut names = network.nodes.iter().map(|node| &node.name);
        let node = names.position(|name| Some(name) == request.node.as_ref());
        let subject = subject(request);
        let told = lies.iter().filter(|lie| lie.applies(subject, serial, node));
        // A lie can double a reply, so limit the number of lies that apply to one request.
        let told = told.take(6);
        told.fold(FIRMWARE.answer(request, network), |answer, lie| lie.tell(request, answer))
    });
    fake
}
