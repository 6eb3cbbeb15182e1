//! Providers whose requests wait until a test lets them go, each with a real one's habits.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use ib_verbs::ffi::ibv_wr_opcode::*;
use ib_verbs::ffi::*;
use libc::c_int;

use super::{Cq, KEYS, SENDS_LEFT};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provider {
    /// Removes the entries of a pair that stops, has room only for the operations that were
    /// declared, has a RoCE v1 entry 0, and puts short messages in place with the processor.
    Mlx5,
    /// Takes `Reset` for `Error` and flushes late, and uses the first entry of a read or an atomic
    /// whatever the count.
    Irdma,
    /// Leaves the entries of a pair that stops, as Soft-RoCE does.
    Efa,
    /// Ignores `Reset`, completes a request before an earlier read unless it is fenced, and
    /// reports success for a list that it took only in part.
    Siw,
}

pub(crate) const ALL: [Provider; 4] =
    [Provider::Mlx5, Provider::Irdma, Provider::Efa, Provider::Siw];

/// The byte that a read, an atomic or a receive fills memory with.
pub(crate) const INCOMING: u8 = 0xee;

struct Request {
    /// A queue pair or a shared receive queue.
    queue: usize,
    wr_id: u64,
    /// `None` for a receive.
    opcode: Option<u32>,
    flags: u32,
    memory: Vec<ibv_sge>,
}

#[derive(Default)]
struct Device {
    waiting: Vec<Request>,
    /// Flushes that have not been reported, by completion queue.
    late: Vec<(*mut ibv_cq, u64)>,
    /// The pair of each entry that was made.
    entries: HashMap<u64, *mut ibv_qp>,
    declared: HashMap<*mut ibv_qp, u64>,
    /// The pairs that were made without mlx5's copy of short messages.
    without_scatter: HashSet<*mut ibv_qp>,
    /// The length of each request that was carried out.
    lengths: Vec<u32>,
}

thread_local! {
    /// The habits of the devices that this thread opens from now on.
    pub(crate) static PROVIDER: Cell<Option<Provider>> = const { Cell::new(None) };
    /// The operations that cannot be declared.
    pub(crate) static UNSUPPORTED: Cell<u64> = const { Cell::new(0) };
    /// How often the processor would have written to an address that is not its own.
    pub(crate) static CRASHES: Cell<usize> = const { Cell::new(0) };
    /// The key and the address of each piece of the requests that were carried out.
    pub(crate) static PIECES: RefCell<Vec<(u32, u64)>> = RefCell::default();
    static DEVICE: RefCell<Device> = RefCell::default();
}

fn is(provider: Provider) -> bool {
    PROVIDER.get() == Some(provider)
}

impl Device {
    unsafe fn report(&mut self, qp: *mut ibv_qp, cq: *mut ibv_cq, wr_id: u64) {
        self.entries.insert(wr_id, qp);
        (*cq.cast::<Cq>()).done.push_back(wr_id);
    }

    unsafe fn carry_out(&mut self, qp: *mut ibv_qp, request: Request) {
        let fills =
            matches!(request.opcode, None | Some(IBV_WR_RDMA_READ..=IBV_WR_ATOMIC_FETCH_AND_ADD));
        let length = request.memory.iter().map(|entry| entry.length).sum();
        PIECES.with_borrow_mut(|pieces| {
            pieces.extend(request.memory.iter().map(|entry| (entry.lkey, entry.addr)))
        });
        for entry in request.memory.iter().filter(|entry| fills && entry.lkey != 0) {
            if KEYS.with_borrow(|keys| keys[entry.lkey as usize - 1].is_foreign) {
                let scatters =
                    is(Provider::Mlx5) && length <= 64 && !self.without_scatter.contains(&qp);
                CRASHES.set(CRASHES.get() + usize::from(scatters));
                continue;
            }
            let is_atomic = request.opcode.is_some_and(|opcode| opcode != IBV_WR_RDMA_READ);
            (entry.addr as *mut u8)
                .write_bytes(INCOMING, if is_atomic { 8 } else { entry.length as usize });
        }
        self.lengths.push(length);
        match request.opcode {
            None => self.report(qp, (*qp).recv_cq, request.wr_id),
            Some(_) if request.flags & ibv_send_flags::IBV_SEND_SIGNALED.0 == 0 => {}
            Some(_) => self.report(qp, (*qp).send_cq, request.wr_id),
        }
    }

    fn next_receive(&mut self, qp: *mut ibv_qp) -> Option<Request> {
        let srq = unsafe { (*qp).srq };
        let queue = if srq.is_null() { qp.addr() } else { srq.addr() };
        let is_next = |request: &Request| request.queue == queue && request.opcode.is_none();
        Some(self.waiting.remove(self.waiting.iter().position(is_next)?))
    }
}

/// Carries out what waits on send queues, and returns the length of each request. Without `reads`,
/// the answers to reads are still on their way.
pub(crate) fn run(reads: bool) -> Vec<u32> {
    DEVICE.with_borrow_mut(|device| {
        let (mut reading, mut held) = (false, false);
        for request in std::mem::take(&mut device.waiting) {
            let is_read = request.opcode == Some(IBV_WR_RDMA_READ);
            let fenced = request.flags & ibv_send_flags::IBV_SEND_FENCE.0 != 0;
            assert!(!(is(Provider::Siw) && is_read && fenced), "siw fails a fenced read");
            held |= reading && (fenced || !is(Provider::Siw));
            reading |= is_read && !reads;
            if request.opcode.is_none() || held || is_read && reading {
                device.waiting.push(request);
            } else {
                unsafe { device.carry_out(request.queue as *mut ibv_qp, request) };
            }
        }
        std::mem::take(&mut device.lengths)
    })
}

/// A message comes for this pair. Returns whether there was a receive for it.
pub(crate) fn deliver(qp: *mut ibv_qp) -> bool {
    DEVICE.with_borrow_mut(|device| {
        device.next_receive(qp).map(|receive| unsafe { device.carry_out(qp, receive) }).is_some()
    })
}

/// The first packet of a message comes for this pair, and the rest never does.
pub(crate) fn begin_to_deliver(qp: *mut ibv_qp) {
    DEVICE.with_borrow_mut(|device| device.next_receive(qp).unwrap());
}

/// Reports the flushes that were held back.
pub(crate) fn flush_late() {
    let late = DEVICE.with_borrow_mut(|device| std::mem::take(&mut device.late));
    late.into_iter().for_each(|(cq, wr_id)| inject(cq, wr_id));
}

/// Reports any number as a completion.
pub(crate) fn inject(cq: *mut ibv_cq, wr_id: u64) {
    unsafe { (*cq.cast::<Cq>()).done.push_back(wr_id) }
}

/// The `wr_id` of each request that waits.
pub(crate) fn waiting() -> Vec<u64> {
    DEVICE.with_borrow(|device| device.waiting.iter().map(|request| request.wr_id).collect())
}

pub(super) fn disable_scatter(qp: *mut ibv_qp) {
    DEVICE.with_borrow_mut(|device| device.without_scatter.insert(qp));
}

pub(super) fn declare(qp: *mut ibv_qp, operations: u64) {
    DEVICE.with_borrow_mut(|device| device.declared.insert(qp, operations));
}

/// Acts on a change of state, or with `None` on the pair's destruction.
pub(super) unsafe fn change(qp: *mut ibv_qp, state: Option<u32>) {
    let stops = matches!(state, None | Some(ibv_qp_state::IBV_QPS_RESET));
    if !stops && state != Some(ibv_qp_state::IBV_QPS_ERR)
        || is(Provider::Siw) && stops && state.is_some()
    {
        return;
    }
    DEVICE.with_borrow_mut(|device| {
        for request in
            Vec::from_iter(device.waiting.extract_if(.., |request| request.queue == qp.addr()))
        {
            let cq = if request.opcode.is_some() { (*qp).send_cq } else { (*qp).recv_cq };
            if is(Provider::Irdma) {
                device.late.push((cq, request.wr_id));
            } else if !stops {
                device.report(qp, cq, request.wr_id);
            }
        }
        if stops && is(Provider::Mlx5) {
            for cq in [(*qp).send_cq, (*qp).recv_cq] {
                (*cq.cast::<Cq>()).done.retain(|wr_id| device.entries.get(wr_id) != Some(&qp));
            }
        }
        if state.is_none() {
            device.declared.remove(&qp);
            device.without_scatter.remove(&qp);
        }
    });
}

/// Forgets what refers to a queue that is destroyed.
pub(super) fn forget(queue: usize) {
    DEVICE.with_borrow_mut(|device| {
        device.waiting.retain(|request| request.queue != queue);
        device.late.retain(|(cq, _)| cq.addr() != queue);
    });
}

unsafe fn memory(list: *const ibv_sge, count: c_int) -> Vec<ibv_sge> {
    (0..count as usize).map(|index| list.add(index).read()).collect()
}

pub(super) unsafe extern "C" fn post_send(
    qp: *mut ibv_qp,
    first: *mut ibv_send_wr,
    bad: *mut *mut ibv_send_wr,
) -> c_int {
    DEVICE.with_borrow_mut(|device| {
        let mut next = first;
        while let Some(wr) = next.as_ref() {
            if SENDS_LEFT.get() == 0 {
                *bad = next;
                return if is(Provider::Siw) && next != first { 0 } else { -libc::ENOMEM };
            }
            SENDS_LEFT.set(SENDS_LEFT.get() - 1);
            let declared = device.declared.get(&qp).is_none_or(|flags| flags & 1 << wr.opcode != 0);
            assert!(declared || !is(Provider::Mlx5), "operation {} overruns its place", wr.opcode);
            let blind = is(Provider::Irdma)
                && (IBV_WR_RDMA_READ..=IBV_WR_ATOMIC_FETCH_AND_ADD).contains(&wr.opcode);
            let memory = memory(wr.sg_list, if blind { 1 } else { wr.num_sge });
            let (wr_id, opcode, flags) = (wr.wr_id, Some(wr.opcode), wr.send_flags);
            device.waiting.push(Request { queue: qp.addr(), wr_id, opcode, flags, memory });
            next = wr.next;
        }
        0
    })
}

pub(super) unsafe extern "C" fn post_recv<Q>(
    queue: *mut Q,
    mut next: *mut ibv_recv_wr,
    bad: *mut *mut ibv_recv_wr,
) -> c_int {
    let queue = queue.addr();
    DEVICE.with_borrow_mut(|device| {
        while let Some(wr) = next.as_ref() {
            let is_ours = |request: &&Request| request.queue == queue && request.opcode.is_none();
            if device.waiting.iter().filter(is_ours).count() == RECEIVES {
                *bad = next;
                return libc::ENOMEM;
            }
            let memory = memory(wr.sg_list, wr.num_sge);
            device.waiting.push(Request { queue, wr_id: wr.wr_id, opcode: None, flags: 0, memory });
            next = wr.next;
        }
        0
    })
}

/// The receives that any queue has room for.
pub(crate) const RECEIVES: usize = 7;

/// An entry of the GID table of an mlx5 port that has an IPv4 address, with its type.
pub(super) fn gid(index: u32) -> Option<(std::net::Ipv6Addr, u32)> {
    let address = ["fe80::2", "2001:db8::2", "::ffff:192.0.2.2"].get(index as usize / 2)?;
    Some((address.parse().unwrap(), 1 + index % 2))
}
