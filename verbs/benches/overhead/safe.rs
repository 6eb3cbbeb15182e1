//! The loops on ib-verbs. Each posts buffers from a pool, and polls them back into it.

use std::hint::black_box;

use ib_verbs::*;

use crate::measure::DEPTH;

struct Bench<T: Transport> {
    qp: QueuePair<T>,
    cq: CompletionQueue,
    pool: Vec<Buffer>,
    handles: [AddressHandle; 2],
}

#[inline(never)]
fn setup<T: Transport>(
    start: fn(&mut QueuePair<T>, &Endpoint) -> Result<()>,
) -> Result<Box<Bench<T>>> {
    let context = devices()?[0].open()?;
    let (pd, cq) = (context.create_pd()?, context.create_cq(64)?);
    let caps = QpCaps { max_send_sge: 2, max_inline_data: 64, ..QpCaps::default() };
    let mut qp = pd.qp_builder(&cq, &cq).caps(caps).build()?;
    let itself = qp.init(&QpConfig::default())?;
    start(&mut qp, &itself)?;
    let address = QpConfig::default().address_of(&itself);
    let handles = [pd.create_ah(&address)?, pd.create_ah(&address)?];
    Ok(Box::new(Bench { qp, cq, pool: pd.buffers(2 * DEPTH, 64)?, handles }))
}

fn reliable() -> Box<Bench<Reliable>> {
    setup(QueuePair::connect).unwrap()
}

impl<T: Transport> Bench<T> {
    #[inline(always)]
    fn take(&mut self) -> Buffer {
        self.pool.pop().unwrap()
    }

    /// Polls one completion.
    #[inline(always)]
    fn next(&mut self) -> Completion {
        loop {
            if let Some(completion) = self.cq.poll().unwrap() {
                assert!(completion.status() == Status::Success);
                return completion;
            }
        }
    }

    /// Posts and then completes `count` requests of one buffer each, `rounds` times.
    #[inline(always)]
    fn run(
        &mut self,
        rounds: usize,
        count: usize,
        mut post: impl FnMut(&mut Self, Buffer) -> Result<(), PostError>,
    ) {
        for _ in 0..rounds {
            for _ in 0..count {
                let buffer = self.take();
                post(self, buffer).unwrap();
            }
            self.reap(count);
        }
    }

    #[inline(always)]
    fn reap(&mut self, count: usize) {
        for _ in 0..count {
            let buffer = self.next().into_buffer().unwrap();
            self.pool.push(buffer);
        }
    }

    #[inline(always)]
    fn reap_lists(&mut self, count: usize) {
        for _ in 0..count {
            for buffer in self.next().into_buffers() {
                self.pool.push(buffer);
            }
        }
    }
}

pub(crate) fn send<const COUNT: usize>(rounds: usize) {
    reliable().run(rounds, COUNT, |bench, buffer| bench.qp.post_send(SendRequest::send(1, buffer)));
}

pub(crate) fn write(rounds: usize) {
    let to = black_box(RemoteAddr { addr: 8, rkey: 1 });
    reliable()
        .run(rounds, DEPTH, |bench, buffer| bench.qp.post_send(SendRequest::write(1, buffer, to)));
}

pub(crate) fn datagram(rounds: usize) {
    setup(|qp, _| qp.activate()).unwrap().run(rounds, DEPTH, |bench, buffer| {
        let to = Destination { handle: &bench.handles[0], qp_num: 1, qkey: 1 };
        bench.qp.post_send(SendRequest::send_to(1, buffer, to))
    });
}

pub(crate) fn receive(rounds: usize) {
    reliable().run(rounds, DEPTH, |bench, buffer| bench.qp.post_recv(1, buffer));
}

pub(crate) fn shared(rounds: usize) {
    let mut bench = reliable();
    let mut srq = Box::new(bench.qp.pd().create_srq(64, 1).unwrap());
    let _user = bench.qp.pd().qp_builder(&bench.cq, &bench.cq).srq(&srq).build::<Reliable>();
    bench.run(rounds, DEPTH, |_, buffer| srq.post_recv(1, buffer));
}

pub(crate) fn batch(rounds: usize) {
    let mut bench = reliable();
    for _ in 0..rounds {
        let requests = (0..DEPTH).map(|_| SendRequest::send(1, bench.pool.pop().unwrap()));
        bench.qp.post_send_batch(requests).unwrap();
        bench.reap(DEPTH);
    }
}

pub(crate) fn unsignalled(rounds: usize) {
    let mut bench = reliable();
    for _ in 0..rounds {
        for _ in 1..DEPTH {
            let request = SendRequest::send(1, bench.take());
            bench.qp.post_send(request.unsignalled()).unwrap();
        }
        let request = SendRequest::send(1, bench.take());
        bench.qp.post_send(request).unwrap();
        bench.reap_lists(1);
    }
}

pub(crate) fn inline(rounds: usize) {
    let (mut bench, bytes) = (reliable(), black_box(&[0; 32][..]));
    for _ in 0..rounds {
        for _ in 0..DEPTH {
            bench.qp.post_send(SendRequest::send(1, Inline(bytes))).unwrap();
        }
        for _ in 0..DEPTH {
            drop(bench.next());
        }
    }
}

pub(crate) fn gather(rounds: usize) {
    let mut bench = reliable();
    for _ in 0..rounds {
        for _ in 0..DEPTH {
            let buffers = [bench.take(), bench.take()];
            bench.qp.post_send(SendRequest::send(1, buffers)).unwrap();
        }
        bench.reap_lists(DEPTH);
    }
}

/// Each datagram goes to another peer than the last.
pub(crate) fn changing(rounds: usize) {
    let mut turn = 0;
    setup(|qp, _| qp.activate()).unwrap().run(rounds, DEPTH, |bench, buffer| {
        turn ^= 1;
        let to = Destination { handle: &bench.handles[turn & 1], qp_num: 1, qkey: 1 };
        bench.qp.post_send(SendRequest::send_to(1, buffer, to))
    });
}

/// The buffers are parts of one `Vec`, and each request is a new range of one.
pub(crate) fn split(rounds: usize) {
    let (mut bench, range) = (reliable(), black_box(8..40));
    bench.pool = bench.qp.pd().register(vec![0; DEPTH * 64]).unwrap().split(64).unwrap();
    bench.run(rounds, DEPTH, |bench, mut buffer| {
        buffer.set_range(range.clone()).unwrap();
        bench.qp.post_send(SendRequest::send(1, buffer))
    });
}

pub(crate) fn span(rounds: usize) {
    spans(rounds, &[], |_| ());
}

pub(crate) fn aimed(rounds: usize) {
    let range = black_box(8..40);
    spans(rounds, &[], |span| span.aim(range.clone()).unwrap());
}

/// The memory is on another adapter too, and its spans stay with this one.
pub(crate) fn two_adapters(rounds: usize) {
    spans(rounds, &[reliable().qp.pd().clone()], |_| ());
}

#[inline(always)]
fn spans(rounds: usize, others: &[ProtectionDomain], prepare: impl Fn(&mut SgList)) {
    let mut bench = reliable();
    let memory = bench.qp.pd().memory().also_on(others).share(64, Access::empty()).unwrap();
    let mut spans = black_box(Vec::from_iter((0..DEPTH).map(|_| memory.span(0..64).unwrap())));
    for _ in 0..rounds {
        for _ in 0..DEPTH {
            let mut span = spans.pop().unwrap();
            prepare(&mut span);
            bench.qp.post_send(SendRequest::send(1, span)).unwrap();
        }
        for _ in 0..DEPTH {
            spans.push(bench.next().into_buffers());
        }
    }
}
