//! One memory on several adapters: the host's, a GPU's, and memory that is only read.

use std::sync::Arc;

use ib_verbs::*;

use crate::sys::habits::{self, PIECES, Provider};
use crate::sys::{KEYS, users};
use crate::{FAR, drain, on, sys};

/// The domain of the key, and the address, of each piece that was carried out since the last call.
fn pieces() -> Vec<(usize, u64)> {
    habits::run(true);
    let domain = |key: u32| KEYS.with_borrow(|keys| keys[key as usize - 1].pd);
    PIECES.take().into_iter().map(|(key, address)| (domain(key), address)).collect()
}

#[test]
fn every_piece_is_posted_under_the_key_of_its_adapter() {
    let mut adapters = [(); 3].map(|()| on(Provider::Efa));
    let pds = adapters.each_ref().map(|(pd, ..)| pd.clone());
    let (options, file) =
        (pds[1].memory().also_on(&pds), std::fs::File::open("/dev/null").unwrap());
    let shared = options.share(64, Access::REMOTE).unwrap();
    assert_eq!(sys::REGIONS.get(), 3, "a domain that is named twice counts once");
    let mut pool = vec![
        shared.span(0..8).unwrap(),
        options.buffers(1, 8).unwrap().remove(0).into(),
        options.register(vec![0; 8]).unwrap().buffer(0..8).unwrap().into(),
        options.share_read_only([1; 8], Access::empty()).unwrap().span(0..8).unwrap(),
        options.register_dma_buf_at(&file, 0, 8, 0, Access::empty()).unwrap().span(0..8).unwrap(),
        users::gpu_memory(options, (), 8).unwrap().span(0..8).unwrap(),
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let (pd, cq, qp) = &mut adapters[random.usize(..3)];
        random.shuffle(&mut pool);
        let (first, second) = (random.usize(..3), random.usize(1..3));
        let mut write = |count| SendRequest::write(0, pool.drain(..count).collect::<SgList>(), FAR);
        qp.post_send_batch([write(first).unsignalled(), write(second)]).unwrap();
        let domains = Vec::from_iter(pieces().into_iter().map(|(domain, _)| domain));
        assert_eq!(domains, vec![pd.as_raw().addr(); first + second]);
        let (own, earlier) = cq.poll().unwrap().unwrap().into_parts();
        let mut back: SgList = [own, earlier].into_iter().collect();
        pool.extend(std::iter::from_fn(|| back.pop_piece()));
    }
    for pd in &pds {
        let key = shared.remote_region_on(pd).unwrap().start().rkey;
        assert_eq!(KEYS.with_borrow(|keys| keys[key as usize - 1].pd), pd.as_raw().addr());
    }
    assert_eq!(shared.remote_region(), shared.remote_region_on(&pds[1]).unwrap());

    let (stranger, _cq, mut qp) = on(Provider::Efa);
    assert!(shared.remote_region_on(&stranger).is_err() && shared.as_raw_on(&stranger).is_err());
    for piece in pool {
        let refused = qp.post_send(SendRequest::write(0, piece, FAR)).unwrap_err();
        assert!(matches!(refused.error, Error::Invalid(_)) && !refused.buffers.is_empty());
    }
    drop(shared);
    assert_eq!(sys::REGIONS.get(), 0);
}

#[test]
fn memory_that_one_adapter_refuses_is_registered_on_none() {
    let pds = [(); 2].map(|()| on(Provider::Efa).0);
    let options = pds[0].memory().also_on(&pds);
    sys::REGISTRATIONS_LEFT.set(1);
    assert_eq!(options.share_own(vec![7], Access::REMOTE).unwrap_err().value, [7]);
    assert_eq!(sys::REGIONS.get(), 0);

    // If the first adapter keeps its registration, peers can still write, so nothing may be freed.
    sys::REGISTRATIONS_LEFT.set(1);
    sys::DEREGISTRATION_FAILS.set(true);
    let alive = Arc::new(());
    assert!(std::panic::catch_unwind(|| users::gpu_memory(options, alive.clone(), 8)).is_err());
    assert_eq!(Arc::strong_count(&alive), 2);
}

#[test]
fn gpu_memory_keeps_its_owner_until_the_last_span_is_back() {
    let (pd, mut cq, mut qp) = on(Provider::Mlx5);
    let alive = Arc::new(());
    let memory = users::gpu_memory(pd.memory(), alive.clone(), 1 << 36).unwrap();
    assert_eq!(memory.remote_region().start().addr, users::GPU);
    qp.post_send(SendRequest::read(1, memory.span(1 << 35..(1 << 35) + 9).unwrap(), FAR)).unwrap();
    drop(memory.into_inner::<Arc<()>>().unwrap_err());
    assert_eq!((pieces()[0].1, Arc::strong_count(&alive)), (users::GPU + (1 << 35), 2));
    assert_eq!((drain(&mut cq).count(), Arc::strong_count(&alive)), (0, 1));

    assert_eq!(users::gpu_memory(pd.memory(), 5, usize::MAX).unwrap_err().value, 5);
    sys::REGISTRATIONS_LEFT.set(0);
    let error = users::gpu_memory(pd.memory(), (), 8).unwrap_err().error;
    assert!(error.errno() == Some(libc::EFAULT) && error.to_string().contains("nvidia-peermem"));
}

#[test]
fn a_dma_buf_has_the_addresses_that_the_caller_chose() {
    let (pd, _cq, mut qp) = on(Provider::Mlx5);
    let file = std::fs::File::open("/dev/null").unwrap();
    let options = pd.memory().relaxed_ordering(true);
    let at =
        |offset, iova| options.register_dma_buf_at(&file, offset, 100, iova, Access::REMOTE_WRITE);
    for (offset, iova) in [(0, 0), (0x1_0040, 0x7f00_0000_0040)] {
        let memory = at(offset, iova).unwrap();
        let asked = sys::LAST_REGION.get();
        assert_eq!((asked.iova, asked.offset, asked.access), (iova, offset, 0x10_0003));
        assert_eq!(memory.remote_region().start().addr, iova);
        qp.post_send(SendRequest::write(0, memory.span(10..20).unwrap(), FAR)).unwrap();
        assert_eq!(pieces()[0].1, iova + 10);
    }
    assert!(at(0x40, 0).is_err() && at(0xffff, u64::MAX).is_err());
}

#[test]
fn read_only_memory_is_never_written() {
    static WEIGHTS: [u8; 16] = *b"sixteen weights!";
    let (pd, _cq, mut qp) = on(Provider::Efa);
    for access in [Access::REMOTE_WRITE, Access::REMOTE_ATOMIC, Access::MW_BIND] {
        assert!(pd.share_read_only(&WEIGHTS, access).is_err());
    }
    let memory = pd.share_read_only(&WEIGHTS, Access::REMOTE_READ).unwrap();
    assert_eq!((sys::LAST_REGION.get().access, memory.bytes().as_ptr()), (0b100, WEIGHTS.as_ptr()));
    let mut srq = pd.create_srq(4, 2).unwrap();
    let lists: [&dyn Fn() -> SgList; 2] = [&|| memory.span(0..8).unwrap(), &|| {
        [pd.buffer(8).unwrap().into(), memory.span(0..8).unwrap()].into_iter().collect()
    }];
    for list in lists {
        for outcome in [
            qp.post_recv(0, list()),
            srq.post_recv(0, list()),
            qp.post_send(SendRequest::read(0, list(), FAR)),
            qp.post_send(SendRequest::read(0, list(), FAR).unsignalled()),
            qp.post_send(SendRequest::fetch_add(0, list(), FAR, 1)),
            qp.post_send(SendRequest::compare_swap(0, list(), FAR, 1, 2)),
        ] {
            assert!(outcome.unwrap_err().to_string().contains("read-only"));
        }
        qp.post_send(SendRequest::send(0, list())).unwrap();
    }
    assert_eq!(habits::run(true), [8, 16]);
}

#[test]
fn a_span_is_aimed_within_its_memory_and_nothing_else_is() {
    let (pd, mut cq, mut qp) = on(Provider::Efa);
    let memory = pd.share(100, Access::empty()).unwrap();
    let mut span = memory.span(0..0).unwrap();
    for range in [90..100, 5..5, 0..100] {
        span.aim(range.clone()).unwrap();
        assert!(span.aim(99..101).is_err());
        qp.post_send(SendRequest::write(0, span, FAR)).unwrap();
        assert_eq!(habits::run(true), [range.len() as u32]);
        let start = PIECES.take().first().map(|&(_, address)| address - memory.remote().addr);
        assert_eq!(start, (!range.is_empty()).then_some(range.start as u64));
        span = cq.poll().unwrap().unwrap().into_parts().0;
    }
    span.push_front(memory.span(0..1).unwrap());
    let buffer = pd.register(vec![0; 100]).unwrap().buffer(0..1).unwrap();
    for mut list in [span, buffer.into(), SgList::new()] {
        assert!(list.aim(1..2).is_err());
    }
}
