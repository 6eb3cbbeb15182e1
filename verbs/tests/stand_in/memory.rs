//! The caller's own memory, and a GPU's.

use std::cell::Cell;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use ib_verbs::*;

use crate::sys::habits::{self, INCOMING, PROVIDER, Provider};
use crate::{connected, domain, drain, sys};

#[test]
fn no_byte_is_ever_in_two_buffers() {
    let (pd, _cq) = domain();
    let mut memory = pd.register(vec![0; 64]).unwrap();
    let (mut random, mut out) = (fastrand::Rng::with_seed(2), Vec::<(_, Buffer)>::new());
    for _ in 0..3000 {
        let start = random.usize(..66);
        let range = start..start + random.usize(..12);
        let overlaps = |(other, _): &(std::ops::Range<usize>, _)| {
            other.start < range.end && range.start < other.end
        };
        let free = !range.is_empty() && range.end <= 64 && !out.iter().any(overlaps);
        let buffer = memory.buffer(range.clone());
        assert_eq!(buffer.is_ok(), free, "{range:?}");
        out.extend(buffer.map(|mut buffer| {
            buffer.set_range(1..range.len()).unwrap();
            (range, buffer)
        }));
        if random.bool() && !out.is_empty() {
            out.swap_remove(random.usize(..out.len()));
        }
        assert_eq!(memory.get_mut().is_some(), out.is_empty());
    }
}

#[test]
fn memory_comes_back_only_when_the_device_is_done_with_it() {
    PROVIDER.set(Some(Provider::Efa));
    let (pd, mut cq) = domain();
    let mut qp = connected(&pd, &cq);
    let bytes = vec![1; 10];
    let start = bytes.as_ptr();
    let memory = pd.register(bytes).unwrap();
    let mut parts = memory.split(4).unwrap();
    assert_eq!(Vec::from_iter(parts.iter().map(Buffer::capacity)), [4, 4, 2]);
    let mut middle = parts.swap_remove(1);
    middle.set_range(1..4).unwrap();
    assert!(middle.set_len(4).is_err() && middle.set_range(2..5).is_err());
    middle.set_len(2).unwrap();
    qp.post_recv(0, middle).unwrap();
    drop(parts);

    let memory = memory.into_inner().unwrap_err().value;
    assert!(habits::deliver(qp.as_raw()));
    assert_eq!(Vec::from_iter(drain(&mut cq).map(|buffer| buffer.range())), [1..3; 1]);
    sys::DEREGISTRATION_FAILS.set(true);
    let memory = memory.into_inner().unwrap_err().value;
    sys::DEREGISTRATION_FAILS.set(false);
    let bytes = memory.into_inner().unwrap();
    assert_eq!((bytes.as_ptr(), sys::REGIONS.get()), (start, 0));
    assert_eq!(bytes, [1, 1, 1, 1, 1, INCOMING, INCOMING, 1, 1, 1]);
}

/// Keeps its bytes inline, gives them only once, is not `Sync`, and counts as long as it lives.
struct Awkward {
    bytes: [u8; 8],
    asked: Cell<bool>,
    _alive: Arc<()>,
}

impl AsMut<[u8]> for Awkward {
    fn as_mut(&mut self) -> &mut [u8] {
        assert!(!self.asked.replace(true));
        &mut self.bytes
    }
}

#[test]
fn any_owner_is_asked_once_and_lives_as_long_as_its_registration() {
    let (pd, _cq) = domain();
    let alive = Arc::new(());
    let owner = || Awkward { bytes: [0; 8], asked: Cell::new(false), _alive: alive.clone() };

    let shared = pd.share_own(owner(), Access::REMOTE).unwrap();
    shared.write(2, b"ours").unwrap();
    let span = shared.span(0..1).unwrap();
    let shared = shared.into_inner::<Awkward>().err().unwrap().value;
    drop(span);
    let shared = shared.into_inner::<Vec<u8>>().unwrap_err().value;
    assert_eq!(&shared.into_inner::<Awkward>().unwrap().bytes, b"\0\0ours\0\0");

    let buffer = pd.register(owner()).unwrap().buffer(0..8).unwrap();
    assert_eq!(Arc::strong_count(&alive), 2);
    drop(buffer);
    assert_eq!(Arc::strong_count(&alive), 1);

    sys::DEREGISTRATION_FAILS.set(true);
    drop(pd.register(owner()).unwrap());
    assert_eq!(Arc::strong_count(&alive), 2, "what the device may reach is leaked");
}

#[test]
fn refused_memory_is_handed_back() {
    let (pd, _cq) = domain();
    let unknown = Access::from_bits_retain(1 << 9);
    assert_eq!(pd.share_own(vec![7], unknown).unwrap_err().value, [7]);
    assert_eq!(pd.memory().page_size(PageSize::Huge2M).register(vec![7]).unwrap_err().value, [7]);
    assert_eq!(pd.register(Vec::with_capacity(9)).unwrap_err().value.capacity(), 9);
    assert!(pd.memory().paging(Paging::Implicit).share(8, Access::REMOTE_READ).is_err());
    assert_eq!(sys::REGIONS.get(), 0);
}

#[test]
fn relaxed_ordering_reaches_the_provider_only_when_asked_for() {
    let (pd, _cq) = domain();
    let flags = |memory: Result<SharedMemory>| {
        memory.unwrap();
        sys::LAST_REGION.take().access
    };
    assert_eq!(flags(pd.memory().relaxed_ordering(true).share(8, Access::REMOTE)), 0x10_000f);
    assert_eq!(flags(pd.share(8, Access::all())), 0x1f);
}

#[test]
fn the_iova_of_a_dma_buf_must_agree_with_its_offset_in_pages_of_this_system() {
    let ((pd, _cq), file) = (domain(), std::fs::File::open("/dev/null").unwrap());
    let register = |iova| pd.memory().register_dma_buf_at(&file, 0x40, 8, iova, Access::REMOTE);
    register(sys::page_size() + 0x40).unwrap();
    let error = register(sys::page_size() / 2 + 0x40).unwrap_err();
    assert!(error.to_string().contains("as far into its page"), "{error}");
}

#[test]
fn a_dma_buf_is_posted_at_addresses_that_no_memory_has() {
    PROVIDER.set(Some(Provider::Mlx5));
    let (pd, mut cq) = domain();
    let mut qp = connected(&pd, &cq);
    let file = std::fs::File::open("/dev/null").unwrap();
    let memory = pd.register_dma_buf(&file, 0x1_1040, 1 << 33, Access::REMOTE_WRITE).unwrap();
    let (asked, remote) = (sys::LAST_REGION.get(), memory.remote_region());
    assert_eq!((asked.descriptor, asked.offset, asked.access), (file.as_raw_fd(), 0x1_1040, 0b11));
    assert_eq!(
        (asked.iova, asked.iova % sys::page_size(), remote.size()),
        (remote.start().addr, 0x1_1040 % sys::page_size(), 1 << 33)
    );
    // QEMU writes `/proc/self/maps` itself, and leaves some mappings out.
    let maps = std::fs::read_to_string("/proc/thread-self/maps").unwrap();
    let covers = |line: &&str| {
        let bounds =
            line.split([' ', '-']).take(2).map(|hex| u64::from_str_radix(hex, 16).unwrap());
        matches!(Vec::from_iter(bounds)[..], [start, end] if start <= asked.iova && asked.iova + (1 << 33) <= end)
    };
    assert!(maps.lines().find(covers).unwrap().contains(" ---p "));

    assert!(memory.span(1 << 33..(1 << 33) + 1).is_err());
    let span = memory.span(1 << 32..(1 << 32) + 99).unwrap();
    qp.post_send(SendRequest::send(1, span)).unwrap();
    drop(memory);
    assert_eq!((habits::run(true), sys::REGIONS.get()), (vec![99], 1));
    let back = cq.poll().unwrap().unwrap().into_buffers();
    assert!(back.iter().next().is_none() && back.into_iter().next().is_none());
    assert_eq!(sys::REGIONS.get(), 0);
}
