//! Made-up agents of congestion control and of Mellanox's class, for either kind of fabric.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use ib_tests::fake::{Answer, Fake};
use ib_tests::{Fabric, Hooked, Run, Shell, Verdict};

pub(crate) type Mad = [u8; 256];

const SET: u8 = 2;

/// An agent that answers a Get with what the last Set wrote, or else with seeded random bytes. All
/// clones share the same state.
#[derive(Clone, Default)]
pub(crate) struct Agent(Arc<Mutex<State>>);

#[derive(Default)]
pub(crate) struct State {
    /// The last Set for each attribute ID and modifier.
    stored: HashMap<Vec<u8>, Mad>,
    /// The requests, with zeros for their transaction IDs.
    pub(crate) sent: Vec<Mad>,
    /// Changes each answer, and says whether it arrives.
    edit: Option<Box<Edit>>,
}

type Edit = dyn FnMut(&mut Mad, bool) -> bool + Send;

impl Agent {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// From now on, `edit` gets each response and whether it answers a Set. If `edit` returns
    /// false, the response is lost.
    pub(crate) fn edit(&self, edit: impl FnMut(&mut Mad, bool) -> bool + Send + 'static) {
        self.state().edit = Some(Box::new(edit));
    }

    /// From now on, each response for this attribute has these bytes at these offsets of the MAD.
    pub(crate) fn plant(&self, attribute: u8, places: &[(usize, &[u8])]) {
        let places = Vec::from_iter(places.iter().map(|&(at, bytes)| (at, bytes.to_vec())));
        self.edit(move |mad, _| {
            if mad[17] == attribute {
                places
                    .iter()
                    .for_each(|(at, bytes)| mad[*at..][..bytes.len()].copy_from_slice(bytes));
            }
            true
        });
    }

    fn answer(&self, mad: &mut Mad) -> Verdict {
        if !matches!(mad[1], 0x0a | 0x21) {
            return Verdict::Pass;
        }
        let (mut state, is_set) = (self.state(), mad[3] == SET);
        let mut request = *mad;
        request[8..16].fill(0);
        state.sent.push(request);
        let start = if mad[1] == 0x0a || mad[17] == 0x13 { 32 } else { 64 };
        if is_set {
            state.stored.insert(mad[16..24].into(), *mad);
        } else if let Some(stored) = state.stored.get(&mad[16..24]) {
            mad[start..].copy_from_slice(&stored[start..]);
        } else {
            let seed = u64::from_be_bytes(mad[16..24].try_into().unwrap());
            fastrand::Rng::with_seed(seed).fill(&mut mad[start..]);
        }
        mad[3] = 0x81;
        let arrives = state.edit.as_mut().is_none_or(|edit| edit(mad, is_set));
        if arrives { Verdict::Answer } else { Verdict::Drop }
    }

    pub(crate) fn on(&self, fabric: &Fabric) -> Hooked {
        let agent = self.clone();
        fabric.hooked(move |_, mad| agent.answer(mad))
    }

    /// The lab, with this agent at every node.
    pub(crate) fn fake(&self) -> Fake {
        let (agent, fake) = (self.clone(), Fake::lab());
        fake.hook(move |request, network| {
            let mut mad: Mad = request.mad[..].try_into().unwrap();
            match agent.answer(&mut mad) {
                Verdict::Pass => network.answer(request),
                Verdict::Drop => Answer::none(),
                Verdict::Answer => request.reply(&[]).edit_mad(|reply| *reply = mad.into()),
            }
        });
        fake
    }

    /// Resets the agent, runs a program, and returns the run and the requests that the agent
    /// received.
    pub(crate) fn record(&self, run: impl FnOnce() -> Run) -> (Run, Vec<Mad>) {
        self.state().stored.clear();
        self.state().sent.clear();
        let run = run();
        (run, std::mem::take(&mut self.state().sent))
    }

    /// Asserts that our tool and Debian's both succeed, print the same and send the same MADs.
    /// `view` first removes from the MADs what may differ.
    #[track_caller]
    pub(crate) fn same(&self, shell: &Shell, lines: &str, view: fn(Vec<Mad>) -> Vec<Mad>) {
        for line in lines.split([';', '\n']).map(str::trim) {
            let (theirs, expected) = self.record(|| shell.theirs(line));
            let (ours, sent) = self.record(|| shell.ours(line));
            assert_eq!(ours.assert_ok().out, theirs.assert_ok().out, "{line}");
            let [sent, expected] =
                [sent, expected].map(|mads| Vec::from_iter(view(mads).iter().map(hex::encode)));
            assert!(!expected.is_empty(), "{line}");
            assert_eq!(sent, expected, "{line}");
        }
    }
}

pub(crate) fn sets(mads: Vec<Mad>) -> Vec<Mad> {
    mads.into_iter().filter(|mad| mad[3] == SET).collect()
}
