//! The adapters' cables: a thread that carries packets between the kernel and ibsim.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use ib_tests::Verdict;

use super::adapter::{Adapter, CLASS, is_response};
use super::frame::{Frame, Kind};
use super::port::Violation;
use super::sys;

/// The classes other than SMPs whose requests mlx5's firmware answers itself, and ibsim here.
const FIRMWARE_CLASSES: [u8; 4] = [0x04, 0x09, 0x0a, 0x21];

pub(super) type Hook = Box<dyn FnMut(u16, &mut [u8; 256]) -> Verdict + Send>;

#[derive(Default)]
pub(super) struct Cables {
    pub(super) adapters: Vec<Adapter>,
    /// The hook sees the packets that leave the first adapter.
    pub(super) hook: Option<Hook>,
    /// The port GUIDs by LID. A port that is not listed accepts no packet with a GRH.
    pub(super) guids: HashMap<u16, u64>,
    pub(super) violations: BTreeSet<Violation>,
}

impl Cables {
    pub(super) fn refresh(&mut self) {
        self.adapters.iter_mut().for_each(Adapter::refresh);
    }

    fn carry(&mut self) {
        for index in 0..self.adapters.len() {
            while let Some(frame) = self.adapters[index].read() {
                match frame.kind {
                    Kind::IsSm => self.adapters[index].set_is_sm(frame.lid != 0),
                    Kind::Packet => self.route(index, frame),
                    _ => self.adapters[index].send(frame),
                }
            }
            // A Set may have changed a port. The kernel must learn of the change before the sender
            // gets its response.
            let sets = self.adapters[index].exchange();
            if !sets.is_empty() {
                self.refresh();
            }
            for (request, answer) in sets {
                answer.into_iter().for_each(|mad| self.adapters[index].answer(request, mad));
            }
        }
    }

    /// ibsim knows nothing of P_Keys and GRHs, so the rules of QP1 are applied here. It also passes
    /// requests only to a subnet manager, so those for another adapter's programs go straight there.
    fn route(&mut self, index: usize, frame: Frame) {
        if frame.qp == 1 {
            let from = &self.adapters[index].port;
            let peer = self.adapters.iter().find(|peer| peer.port.lid == frame.lid);
            let to = peer.map(|peer| peer.port.clone()).unwrap_or_else(|| {
                from.simulated_peer(frame.lid, self.guids.get(&frame.lid).copied().unwrap_or(0))
            });
            if !from.is_active || !to.is_active {
                return;
            }
            let pkey_index = match to.accept(from.pkey(frame.pkey_index), frame.grh) {
                Ok(pkey_index) => pkey_index,
                Err(violation) => {
                    let (index, header) = (frame.pkey_index, &frame.data[..20]);
                    eprintln!(
                        "{violation:?}: {header:02x?} at index {index} from {from:x?} to {to:x?}"
                    );
                    self.violations.insert(violation);
                    return;
                }
            };
            let is_for_firmware =
                FIRMWARE_CLASSES.contains(&frame.data[CLASS]) && !is_response(&frame.data);
            if let Some(peer) = peer.filter(|_| !is_for_firmware) {
                return peer.write(Frame { lid: from.lid, pkey_index, ..frame });
            }
        }
        let mut mad = frame.data;
        let hook = self.hook.as_mut().filter(|_| index == 0);
        match hook.map_or(Verdict::Pass, |hook| hook(frame.lid, &mut mad)) {
            Verdict::Pass => self.adapters[index].send(frame),
            Verdict::Answer => self.adapters[index].answer(frame, mad),
            Verdict::Drop => {}
        }
    }
}

/// The running thread. Dropping this ends the thread and removes the kernel's devices.
pub(super) struct Bridge {
    cables: Arc<Mutex<Cables>>,
    /// A byte in the pipe wakes the thread, and closing the pipe ends it.
    thread: Option<(PipeWriter, JoinHandle<()>)>,
}

impl Bridge {
    pub(super) fn start(adapters: Vec<Adapter>) -> Self {
        let cables = Arc::new(Mutex::new(Cables { adapters, ..Cables::default() }));
        let (shared, (reader, writer)) = (cables.clone(), io::pipe().unwrap());
        Self { cables, thread: Some((writer, thread::spawn(move || run(&shared, reader)))) }
    }

    pub(super) fn with<T>(&self, change: impl FnOnce(&mut Cables) -> T) -> T {
        let result = change(&mut self.cables.lock().unwrap());
        self.thread.iter().for_each(|(pipe, _)| (&*pipe).write_all(&[0]).unwrap());
        result
    }
}

fn run(cables: &Mutex<Cables>, mut pipe: PipeReader) {
    loop {
        let mut interests = vec![(pipe.as_raw_fd(), libc::POLLIN)];
        {
            let mut cables = cables.lock().unwrap();
            cables.carry();
            interests.extend(cables.adapters.iter().flat_map(Adapter::interests));
        }
        if sys::wait(&interests)[0] && pipe.read(&mut [0]).unwrap() == 0 {
            return;
        }
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        if let Some((pipe, thread)) = self.thread.take() {
            drop(pipe);
            // If the thread panicked, the test has already failed because no packets arrived.
            let _ = thread.join();
        }
    }
}
