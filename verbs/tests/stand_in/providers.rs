//! The habits of providers other than Soft-RoCE.

use ib_verbs::*;

use crate::sys::habits::{self, ALL, Provider, RECEIVES};
use crate::{CAPS, FAR, drain, ids, on, reconnect, sys};

#[test]
fn a_read_without_memory_touches_none_of_an_earlier_request() {
    let (pd, mut cq, mut qp) = on(Provider::Irdma);
    let mut empty = pd.buffer(8).unwrap();
    empty.set_len(0).unwrap();
    for nothing in [SgList::new(), empty.into()] {
        let pair = [pd.buffer(8).unwrap(), pd.buffer(8).unwrap()];
        qp.post_send(SendRequest::send(1, pair)).unwrap();
        habits::run(true);
        let back: Vec<Buffer> = drain(&mut cq).collect();
        assert_eq!(back.len(), 2);
        qp.post_send(SendRequest::read(2, nothing, FAR)).unwrap();
        assert_eq!(habits::run(true), [0]);
        assert!(back.iter().all(|buffer| buffer.iter().all(|&byte| byte == 0)));
    }
    qp.post_send(SendRequest::read(3, sys::users::no_raw_entries(), FAR)).unwrap();
    assert_eq!(habits::run(true), [0]);
}

#[test]
fn an_atomic_needs_eight_bytes_in_its_first_piece() {
    let (pd, mut cq, mut qp) = on(Provider::Irdma);
    let memory = pd.register(vec![0; 16]).unwrap();
    let list = |ranges: &[(usize, usize)]| {
        SgList::from_iter(ranges.iter().map(|&(start, end)| memory.buffer(start..end).unwrap()))
    };
    for short in [&[][..], &[(0, 7)], &[(0, 4), (8, 12)]] {
        for request in [
            |old| SendRequest::fetch_add(1, old, FAR, 1),
            |old| SendRequest::compare_swap(1, old, FAR, 0, 1),
        ] {
            let request: SendRequest<Reliable> = request(list(short));
            let refused = qp.post_send(request).unwrap_err();
            assert!(matches!(refused.error, Error::Invalid(_)));
            assert_eq!(refused.buffers.iter().count(), short.len());
        }
    }
    let raw =
        qp.post_send(SendRequest::fetch_add(1, sys::users::no_raw_entries(), FAR, 1)).unwrap_err();
    assert!(matches!(raw.error, Error::Invalid(_)));
    qp.post_send(SendRequest::fetch_add(2, list(&[(0, 8)]), FAR, 1)).unwrap();
    habits::run(true);
    assert_eq!(ids(&mut cq), [2]);
    assert_eq!(memory.into_inner().unwrap(), [[habits::INCOMING; 8], [0; 8]].concat());
}

#[test]
fn a_late_flush_ends_no_later_request() {
    let (pd, mut cq, mut qp) = on(Provider::Irdma);
    let post = |qp: &mut QueuePair<Reliable>, id| {
        qp.post_recv(id, pd.buffer(1).unwrap()).unwrap();
        qp.post_send(SendRequest::send(id, pd.buffer(1).unwrap())).unwrap();
    };
    // The third life gets the slots of the first.
    for id in 1..=2 {
        post(&mut qp, id);
        reconnect(&mut qp);
        assert_eq!(ids(&mut cq), [id, id]);
    }
    post(&mut qp, 3);
    habits::flush_late();
    assert_eq!((ids(&mut cq), sys::REGIONS.get()), (vec![], 2));

    drop(qp);
    assert_eq!(ids(&mut cq), [3, 3]);
    habits::flush_late();
    assert_eq!((ids(&mut cq), sys::REGIONS.get()), (vec![], 0));
}

#[test]
fn repeated_and_invented_completions_are_skipped() {
    let (pd, mut cq, mut qp) = on(Provider::Efa);
    let (mut random, mut used) = (fastrand::Rng::with_seed(1), Vec::new());
    // This goes round the ring three times.
    for id in 0..3 * CAPS.max_send_wr {
        qp.post_send(SendRequest::send(id, pd.buffer(1).unwrap())).unwrap();
        let live = habits::waiting()[0];
        // Other tests have requests in this process too, so these keep to this pair's slot.
        let near = (29..64).map(|bit| live ^ 1 << bit);
        let invented = [u64::MAX - 1, &raw const used as u64 | 1 << 31, random.u64(..) | 1 << 30];
        used.iter()
            .copied()
            .chain(near)
            .chain(invented)
            .for_each(|wr_id| habits::inject(cq.as_raw(), wr_id));
        assert_eq!(ids(&mut cq), []);
        habits::run(true);
        habits::inject(cq.as_raw(), live);
        assert_eq!(ids(&mut cq), [id]);
        used.push(live);
    }
    habits::inject(cq.as_raw(), raw_wr_id(77));
    assert_eq!(ids(&mut cq), [77]);
}

#[test]
fn every_buffer_comes_back_once_and_is_then_left_alone() {
    for (provider, seed) in
        ALL.into_iter().flat_map(|provider| (0..10).map(move |seed| (provider, seed)))
    {
        let (pd, mut cq, mut qp) = on(provider);
        let mut random = fastrand::Rng::with_seed(seed);
        let mut pool = pd.buffers(40, 8).unwrap();
        for step in 0..=300 {
            let mut back = Vec::new();
            match if step == 300 { 0 } else { random.u8(..20) } {
                0 => back.extend(reconnect(&mut qp)),
                1 => habits::flush_late(),
                2..5 => drop(habits::run(random.bool())),
                5..7 => drop(habits::deliver(qp.as_raw())),
                7..10 => back.extend(drain(&mut cq)),
                kind => {
                    let list = SgList::from_iter(
                        pool.split_off(pool.len().saturating_sub(random.usize(..3))),
                    );
                    let mut signal = |request: SendRequest<'static, _>| {
                        if random.bool() { request } else { request.unsignalled() }
                    };
                    let outcome = match kind % 3 {
                        0 => qp.post_recv(0, list),
                        1 => qp.post_send(signal(SendRequest::read(0, list, FAR))),
                        _ => qp.post_send(signal(SendRequest::send(0, list))),
                    };
                    back.extend(outcome.err().into_iter().flat_map(|refused| refused.buffers));
                }
            }
            assert!(pool.iter().all(|buffer| **buffer == [0; 8]), "{provider:?}, seed {seed}");
            back.iter_mut().for_each(|buffer| buffer.fill(0));
            pool.extend(back);
        }
        pool.extend(drain(&mut cq));
        let places: std::collections::HashSet<_> =
            pool.iter().map(|buffer| buffer.as_ptr()).collect();
        assert_eq!((pool.len(), places.len()), (40, 40), "{provider:?}, seed {seed}");
    }
}

/// A pair on `srq`, and a receive on that.
fn client(
    pd: &ProtectionDomain,
    cq: &CompletionQueue,
    srq: &mut SharedReceiveQueue,
    id: u32,
) -> QueuePair<Reliable> {
    let mut qp = pd.qp_builder(cq, cq).srq(srq).build().unwrap();
    reconnect(&mut qp);
    srq.post_recv(id, pd.buffer(1).unwrap()).unwrap();
    qp
}

#[test]
fn a_shared_receive_that_was_not_polled_outlives_its_pair() {
    for provider in ALL {
        let (pd, mut cq, mut other) = on(provider);
        let mut srq = pd.create_srq(RECEIVES as u32, 1).unwrap();
        for id in 0..40 {
            let mut qp = client(&pd, &cq, &mut srq, id);
            other.post_recv_batch((100..102).zip(pd.buffers(2, 1).unwrap())).unwrap();
            assert!(habits::deliver(other.as_raw()) && habits::deliver(qp.as_raw()));
            if id % 2 == 0 {
                drop(qp)
            } else {
                drop(qp.reset().unwrap())
            }
            assert!(habits::deliver(other.as_raw()));
            assert_eq!(ids(&mut cq), [100, id, 101], "{provider:?}");
        }
        assert_eq!(sys::REGIONS.get(), 0);
    }
}

#[test]
fn a_shared_receive_is_freed_with_its_completion_queue() {
    for provider in ALL {
        let (pd, ..) = on(provider);
        let mut srq = pd.create_srq(RECEIVES as u32, 1).unwrap();
        for round in 0..60 {
            let mut cq = pd.context().create_cq(4).unwrap();
            let qp = client(&pd, &cq, &mut srq, 0);
            srq.post_recv(1, pd.buffer(1).unwrap()).unwrap();
            assert!(habits::deliver(qp.as_raw()));
            if round % 3 == 0 {
                drop(cq);
                assert!(habits::deliver(qp.as_raw()));
                drop(qp);
            } else {
                assert!(habits::deliver(qp.as_raw()));
                // This fetches both, and hands out one.
                drop((round % 3 == 1).then(|| cq.poll().unwrap()));
                drop((qp, cq));
            }
            assert_eq!(sys::REGIONS.get(), 0, "{provider:?}, round {round}");
        }
    }
}

#[test]
fn receives_that_pairs_take_with_them_do_not_fill_a_shared_queue() {
    let (pd, cq, _qp) = on(Provider::Mlx5);
    let mut srq = pd.create_srq(RECEIVES as u32, 1).unwrap();
    (0..40).for_each(|id| habits::begin_to_deliver(client(&pd, &cq, &mut srq, id).as_raw()));
    let refused = srq.post_recv_batch((0..).zip(pd.buffers(10, 1).unwrap())).unwrap_err();
    assert!(matches!(refused.error, Error::QueueFull) && refused.posted == RECEIVES);
    drop((refused, srq, cq));
    assert_eq!(sys::REGIONS.get(), 0);
}

#[test]
fn spans_come_back_apart() {
    let (pd, mut cq, mut qp) = on(Provider::Efa);
    let memory = pd.share(64, Access::empty()).unwrap();
    let write = |list: SgList| SendRequest::write(0, list, FAR);
    let mut run = |lengths: &[u32]| {
        assert_eq!(habits::run(true), lengths);
        cq.poll().unwrap().unwrap()
    };

    qp.post_send(write(memory.span(0..32).unwrap()).unsignalled()).unwrap();
    qp.post_send(write(memory.span(32..40).unwrap())).unwrap();
    let again = run(&[32, 8]).into_buffers();
    qp.post_send(write(again)).unwrap();
    let again = run(&[8]).into_buffers();

    qp.post_send(write(pd.buffer(5).unwrap().into()).unsignalled()).unwrap();
    qp.post_send(write(memory.span(0..3).unwrap()).unsignalled()).unwrap();
    sys::SENDS_LEFT.set(0);
    qp.post_send(write(SgList::new())).unwrap_err();
    sys::SENDS_LEFT.set(u64::MAX);
    qp.post_send(write([again, memory.span(0..1).unwrap()].into_iter().collect())).unwrap();
    let (own, mut earlier) = run(&[5, 3, 9]).into_parts();
    let pieces = Vec::from_iter(std::iter::from_fn(|| earlier.pop_piece()));
    assert_eq!(format!("{own:?} {pieces:?}"), "[8, 1] [[3], [5]]");

    qp.post_send_batch(pieces.into_iter().map(|piece| write(piece).unsignalled())).unwrap();
    qp.post_send(write(own)).unwrap();
    assert_eq!(format!("{:?}", run(&[3, 5, 9]).into_buffers()), "[8, 1, 5]");
}

#[test]
fn a_pair_for_the_wr_calls_takes_only_what_it_could_declare() {
    let atomics = 0b11 << 5;
    for (unsupported, posted) in [(0, 4), (atomics, 3), (!(1 << 2), 0)] {
        let (pd, cq, _) = on(Provider::Mlx5);
        habits::UNSUPPORTED.set(unsupported);
        let mut qp = pd.qp_builder(&cq, &cq).wr_api(true).build().unwrap();
        reconnect(&mut qp);
        let buffer = || pd.buffer(8).unwrap();
        let outcome = qp.post_send_batch([
            SendRequest::write(1, buffer(), FAR),
            SendRequest::read(2, buffer(), FAR),
            SendRequest::invalidate(3, 1),
            SendRequest::fetch_add(4, buffer(), FAR, 1),
        ]);
        let refusal = outcome.err().map(|refused| (refused.posted, refused.error.errno()));
        assert_eq!(refusal, (posted < 4).then_some((posted, Some(libc::EOPNOTSUPP))));
        let mut window =
            pd.share(8, Access::MW_BIND).unwrap().create_window(WindowType::Type2).unwrap();
        assert_eq!(qp.bind_window(5, &mut window, 0..8, Access::REMOTE).is_ok(), posted > 0);
    }
}

#[test]
fn no_request_completes_before_an_earlier_read() {
    let (pd, mut cq, mut qp) = on(Provider::Siw);
    let owned = || SendRequest::read(1, pd.buffer(8).unwrap(), FAR);
    let raw = || SendRequest::read(1, sys::users::no_raw_entries(), FAR);
    for (read, order) in [
        (owned().unsignalled(), &[2][..]),
        (raw().unsignalled(), &[2]),
        (owned(), &[1, 2]),
        (raw(), &[1, 2]),
    ] {
        qp.post_send(read).unwrap();
        qp.post_send(SendRequest::send(2, pd.buffer(1).unwrap())).unwrap();
        habits::run(false);
        assert_eq!(ids(&mut cq), []);
        habits::run(true);
        assert_eq!(ids(&mut cq), order);
    }
}

#[test]
fn a_list_that_is_taken_in_part_is_no_success() {
    let (pd, _cq, mut qp) = on(Provider::Siw);
    sys::SENDS_LEFT.set(2);
    let requests = pd.buffers(5, 1).unwrap().into_iter().map(|buffer| SendRequest::send(0, buffer));
    let refused = qp.post_send_batch(requests).unwrap_err();
    assert!(matches!(refused.error, Error::QueueFull));
    assert_eq!((refused.posted, refused.buffers.iter().count()), (2, 3));
}

#[test]
fn the_default_gid_is_the_roce_v2_entry_of_an_ip_address() {
    let (pd, _cq, qp) = on(Provider::Mlx5);
    let ours = qp.endpoint().unwrap();
    assert_eq!(
        (ours.gid.unwrap().to_string(), sys::SOURCE_GID.get()),
        ("::ffff:192.0.2.2".into(), 5)
    );
    for (peer, source) in [("::ffff:192.0.2.9", 5), ("2001:db8::9", 3), ("fe80::9", 0)] {
        let gid = peer.parse::<std::net::Ipv6Addr>().unwrap().into();
        pd.create_ah(&QpConfig::default().address_of(&Endpoint::new(1, 1, 0, Some(gid)))).unwrap();
        assert_eq!(sys::SOURCE_GID.get(), source, "{peer}");
    }
    let found = locate("2001:db8::2".parse().unwrap()).unwrap();
    assert_eq!((found.port, found.config().gid_index), (1, Some(3)));
    assert!(matches!(locate([192, 0, 2, 3].into()), Err(Error::NoSuchAddress(_))));
}
