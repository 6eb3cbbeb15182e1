//! The same loops on the raw binding, as a careful C programmer would write them: the request
//! structures are zeroed once, and a buffer's address is its `wr_id`.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

use std::hint::black_box;
use std::mem::zeroed;
use std::ptr::null_mut;

use ib_verbs::ffi::ibv_wr_opcode::{IBV_WR_RDMA_WRITE, IBV_WR_SEND};
use ib_verbs::ffi::*;

use crate::measure::DEPTH;

const SIGNALED: u32 = ibv_send_flags::IBV_SEND_SIGNALED.0;
const INLINE: u32 = ibv_send_flags::IBV_SEND_INLINE.0;

struct Bench {
    qp: *mut ibv_qp,
    srq: *mut ibv_srq,
    cq: *mut ibv_cq,
    handle: *mut ibv_ah,
    lkey: u32,
    pool: Vec<u64>,
    sges: [ibv_sge; DEPTH],
    sends: [ibv_send_wr; DEPTH],
    receive: ibv_recv_wr,
    done: [ibv_wc; 2 * DEPTH],
}

#[inline(never)]
fn setup() -> Box<Bench> {
    unsafe {
        let context = ibv_open_device(*ibv_get_device_list(&mut 0));
        let (pd, cq) =
            (ibv_alloc_pd(context), ibv_create_cq(context, 64, null_mut(), null_mut(), 0));
        let srq = ibv_create_srq(pd, &mut zeroed());
        black_box(Box::new(Bench {
            qp: ibv_create_qp(
                pd,
                &mut ibv_qp_init_attr { send_cq: cq, recv_cq: cq, srq, ..zeroed() },
            ),
            srq,
            cq,
            handle: ibv_create_ah(pd, &mut zeroed()),
            lkey: 1,
            pool: (0..2 * DEPTH as u64).map(|index| index * 64).collect(),
            sges: zeroed(),
            sends: zeroed(),
            receive: zeroed(),
            done: zeroed(),
        }))
    }
}

impl Bench {
    /// Points entry `index` at a buffer from the pool, and returns the buffer.
    #[inline(always)]
    fn take(&mut self, index: usize) -> u64 {
        let addr = self.pool.pop().unwrap();
        self.sges[index] = ibv_sge { addr, length: 64, lkey: self.lkey };
        addr
    }

    #[inline(always)]
    fn describe(&mut self, index: usize, wr_id: u64, count: i32, opcode: u32, flags: u32) {
        let wr = &mut self.sends[index];
        (wr.wr_id, wr.sg_list, wr.num_sge) = (wr_id, &raw mut self.sges[index], count);
        (wr.opcode, wr.send_flags) = (opcode, flags);
    }

    #[inline(always)]
    fn post(&mut self) {
        assert!(unsafe { ibv_post_send(self.qp, self.sends.as_mut_ptr(), &mut null_mut()) } == 0);
    }

    /// Polls `count` completions.
    #[inline(always)]
    fn reap(&mut self, mut count: usize, mut each: impl FnMut(&mut Vec<u64>, u64)) {
        while count > 0 {
            let polled = unsafe { ibv_poll_cq(self.cq, 2 * DEPTH as i32, self.done.as_mut_ptr()) };
            assert!(polled >= 0);
            for completion in unsafe { self.done.get_unchecked(..polled as usize) } {
                assert!(completion.status == ibv_wc_status::IBV_WC_SUCCESS);
                each(&mut self.pool, completion.wr_id);
            }
            count -= polled as usize;
        }
    }

    /// Posts and then completes `count` requests of one buffer each, `rounds` times.
    #[inline(always)]
    fn run(&mut self, rounds: usize, count: usize, mut post: impl FnMut(&mut Self, u64)) {
        for _ in 0..rounds {
            for _ in 0..count {
                let buffer = self.take(0);
                post(self, buffer);
            }
            self.reap(count, Vec::push);
        }
    }

    #[inline(always)]
    fn describe_receive(&mut self, wr_id: u64) -> *mut ibv_recv_wr {
        (self.receive.wr_id, self.receive.sg_list, self.receive.num_sge) =
            (wr_id, self.sges.as_mut_ptr(), 1);
        &mut self.receive
    }
}

pub(crate) fn send<const COUNT: usize>(rounds: usize) {
    setup().run(rounds, COUNT, |bench, buffer| {
        bench.describe(0, buffer, 1, IBV_WR_SEND, SIGNALED);
        bench.post();
    });
}

pub(crate) fn write(rounds: usize) {
    let to = black_box(rdma_t { remote_addr: 8, rkey: 1 });
    setup().run(rounds, DEPTH, |bench, buffer| {
        bench.describe(0, buffer, 1, IBV_WR_RDMA_WRITE, SIGNALED);
        bench.sends[0].wr.rdma = to;
        bench.post();
    });
}

pub(crate) fn datagram(rounds: usize) {
    setup().run(rounds, DEPTH, |bench, buffer| {
        bench.describe(0, buffer, 1, IBV_WR_SEND, SIGNALED);
        bench.sends[0].wr.ud = ud_t { ah: bench.handle, remote_qpn: 1, remote_qkey: 1 };
        bench.post();
    });
}

pub(crate) fn receive(rounds: usize) {
    setup().run(rounds, DEPTH, |bench, buffer| {
        assert!(
            unsafe { ibv_post_recv(bench.qp, bench.describe_receive(buffer), &mut null_mut()) }
                == 0
        );
    });
}

pub(crate) fn shared(rounds: usize) {
    setup().run(rounds, DEPTH, |bench, buffer| {
        assert!(
            unsafe {
                ibv_post_srq_recv(bench.srq, bench.describe_receive(buffer), &mut null_mut())
            } == 0
        );
    });
}

pub(crate) fn batch(rounds: usize) {
    let mut bench = setup();
    for _ in 0..rounds {
        for index in 0..DEPTH {
            let buffer = bench.take(index);
            bench.describe(index, buffer, 1, IBV_WR_SEND, SIGNALED);
            bench.sends[index].next = bench.sends.as_mut_ptr().wrapping_add(index + 1);
        }
        bench.sends[DEPTH - 1].next = null_mut();
        bench.post();
        bench.reap(DEPTH, Vec::push);
    }
}

pub(crate) fn unsignalled(rounds: usize) {
    let mut bench = setup();
    for _ in 0..rounds {
        let mut posted = [0; DEPTH];
        for (index, buffer) in posted.iter_mut().enumerate() {
            *buffer = bench.take(0);
            bench.describe(
                0,
                *buffer,
                1,
                IBV_WR_SEND,
                if index == DEPTH - 1 { SIGNALED } else { 0 },
            );
            bench.post();
        }
        bench.reap(1, |pool, _| pool.extend(posted));
    }
}

pub(crate) fn inline(rounds: usize) {
    let (mut bench, bytes) = (setup(), black_box(&[0u8; 32][..]));
    for _ in 0..rounds {
        for _ in 0..DEPTH {
            bench.sges[0] =
                ibv_sge { addr: bytes.as_ptr() as u64, length: bytes.len() as u32, lkey: 0 };
            bench.describe(0, 1, 1, IBV_WR_SEND, SIGNALED | INLINE);
            bench.post();
        }
        bench.reap(DEPTH, |_, _| ());
    }
}

pub(crate) fn gather(rounds: usize) {
    let mut bench = setup();
    for _ in 0..rounds {
        for _ in 0..DEPTH {
            let both = bench.take(0) << 32 | bench.take(1);
            bench.describe(0, both, 2, IBV_WR_SEND, SIGNALED);
            bench.post();
        }
        bench.reap(DEPTH, |pool, both| {
            pool.push(both >> 32);
            pool.push(both & 0xffff_ffff);
        });
    }
}

pub(crate) fn changing(rounds: usize) {
    let mut bench = setup();
    let (handles, mut turn) = (black_box([bench.handle; 2]), 0);
    bench.run(rounds, DEPTH, |bench, buffer| {
        turn ^= 1;
        bench.describe(0, buffer, 1, IBV_WR_SEND, SIGNALED);
        bench.sends[0].wr.ud = ud_t { ah: handles[turn & 1], remote_qpn: 1, remote_qkey: 1 };
        bench.post();
    });
}

pub(crate) fn split(rounds: usize) {
    let range = black_box(8..40);
    setup().run(rounds, DEPTH, |bench, buffer| {
        (bench.sges[0].addr, bench.sges[0].length) =
            (buffer + range.start, (range.end - range.start) as u32);
        bench.describe(0, buffer, 1, IBV_WR_SEND, SIGNALED);
        bench.post();
    });
}
