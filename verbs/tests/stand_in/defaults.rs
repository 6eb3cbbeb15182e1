//! What would crash, stall or lose memory if a program had to ask for the protection.

use std::collections::VecDeque;

use ib_verbs::*;

use crate::sys::habits::{self, CRASHES, PROVIDER, Provider};
use crate::sys::users;
use crate::{CAPS, FAR, connected, domain, ids, on, reconnect, sys};

#[test]
fn mlx5_never_copies_a_short_message_to_an_address_of_a_device() {
    let (pd, cq, _) = on(Provider::Mlx5);
    let file = std::fs::File::open("/dev/null").unwrap();
    let crashes = |mut qp: QueuePair<Reliable>| {
        reconnect(&mut qp);
        for span in [
            pd.register_dma_buf(&file, 0, 64, Access::empty()).unwrap().span(0..64),
            pd.share_on_device(64, Access::empty()).unwrap().span(0..64),
            users::gpu_memory(pd.memory(), (), 64).unwrap().span(0..64),
        ] {
            qp.post_recv(0, span.unwrap()).unwrap();
            assert!(habits::deliver(qp.as_raw()));
        }
        CRASHES.take()
    };
    let builder = pd.qp_builder(&cq, &cq);
    assert_eq!(crashes(builder.build().unwrap()), 0);
    assert_eq!(crashes(builder.clone().wr_api(true).build().unwrap()), 0);
    // This is the pair that plain `ibv_create_qp` makes.
    assert_eq!(crashes(users::adopt::<Reliable, _>(&builder, &builder, 0).unwrap()), 3);
}

#[test]
fn without_libmlx5_the_memory_of_a_device_is_refused() {
    let sysfs = tempfile::tempdir().unwrap();
    std::fs::create_dir(sysfs.path().join("device")).unwrap();
    std::os::unix::fs::symlink(
        "../../bus/pci/drivers/mlx5_core",
        sysfs.path().join("device/driver"),
    )
    .unwrap();
    sys::SYSFS_PATH.set(sysfs.path().to_str().unwrap().into());
    sys::LACKS_LIBMLX5.set(true);
    let (pd, _cq, _qp) = on(Provider::Mlx5);
    let file = std::fs::File::open("/dev/null").unwrap();
    for error in [
        pd.register_dma_buf(&file, 0, 64, Access::empty()).unwrap_err(),
        pd.share_on_device(64, Access::empty()).unwrap_err(),
        users::gpu_memory(pd.memory(), (), 64).unwrap_err().error,
    ] {
        assert!(error.to_string().contains("libmlx5"), "{error}");
    }
    pd.buffer(1).unwrap();
}

/// Whether the kernel would leave this byte's page out of a child process.
fn is_kept_from_children(byte: &u8) -> bool {
    let (address, maps) =
        (std::ptr::from_ref(byte).addr(), std::fs::read_to_string("/proc/self/smaps").unwrap());
    let covers = |line: &str| {
        let mut bounds = line.split([' ', '-']).map(|hex| usize::from_str_radix(hex, 16));
        matches!((bounds.next(), bounds.next()), (Some(Ok(start)), Some(Ok(end))) if (start..end).contains(&address))
    };
    let mut lines = maps.lines().skip_while(|line| !covers(line));
    lines.find(|line| line.starts_with("VmFlags:")).unwrap().contains(" dc")
}

#[test]
fn registered_pages_are_protected_from_fork_where_the_kernel_does_not_do_it() {
    // `tests/arm` takes these words for neither a pass nor a fault.
    let is_emulated = std::env::var_os("IB_TESTS_EMULATOR").is_some();
    assert!(!is_emulated, "left out under emulation: QEMU ignores MADV_DONTFORK");
    assert!(!is_kept_from_children(&domain().0.buffer(1).unwrap()[0]));
    assert_eq!(sys::FORK_STATUS.get(), 2);

    // An old kernel, on which other code has opened a device already.
    sys::FORK_STATUS.set(0);
    let (pd, _cq) = domain();
    assert!(is_kept_from_children(&pd.buffer(1).unwrap()[0]));
    assert!(pd.register(vec![0]).unwrap_err().to_string().contains("RDMAV_FORK_SAFE=1"));

    sys::WAS_OPENED.set(false);
    domain().0.register(vec![0]).unwrap();
    assert_eq!(sys::FORK_STATUS.get(), 1);
}

/// The model is a device's send queue, where a place is free again only when a completion for its
/// request, or for a later one, has been polled.
#[test]
fn a_send_queue_takes_exactly_what_hardware_has_room_for() {
    for (seed, depth) in (0..40).zip([1, 2, 7, 100].into_iter().cycle()) {
        let (pd, mut cq) = domain();
        let mut qp =
            pd.qp_builder(&cq, &cq).caps(QpCaps { max_send_wr: depth, ..CAPS }).build().unwrap();
        reconnect(&mut qp);
        let mut window =
            pd.share(8, Access::MW_BIND).unwrap().create_window(WindowType::Type2).unwrap();
        let (mut random, depth) = (fastrand::Rng::with_seed(seed), depth as usize);
        // Whether each request in the queue is signalled.
        let mut queue = VecDeque::new();
        for _ in 0..400 {
            sys::SENDS_LEFT.set(u64::MAX);
            match random.u8(..10) {
                0..4 => {
                    let oldest = queue.iter().position(|&signalled| signalled);
                    assert_eq!(cq.poll().unwrap().is_some(), oldest.is_some());
                    queue.drain(..oldest.map_or(0, |oldest| oldest + 1));
                }
                4 => {
                    let has_room = queue.len() < depth;
                    assert_eq!(
                        qp.bind_window(0, &mut window, 0..8, Access::REMOTE).is_ok(),
                        has_room
                    );
                    queue.extend(has_room.then_some(true));
                }
                _ => {
                    let rarity = random.usize(1..3 * depth);
                    let batch = Vec::from_iter(
                        (0..random.usize(..2 * depth)).map(|_| random.usize(..rarity) == 0),
                    );
                    let taken = if random.bool() { usize::MAX } else { random.usize(..=depth) };
                    sys::SENDS_LEFT.set(taken as u64);
                    let outcome = qp.post_send_batch(batch.iter().map(|&signalled| {
                        let request = SendRequest::write(0, Inline(b"x"), FAR);
                        if signalled { request } else { request.unsignalled() }
                    }));
                    let mut fits = |signalled: bool| {
                        let run = queue.iter().rev().take_while(|&&signalled| !signalled).count();
                        let fits = queue.len() < depth && (signalled || run + 1 < depth);
                        queue.extend(fits.then_some(signalled));
                        fits
                    };
                    let expected =
                        batch.iter().take(taken).take_while(|&&signalled| fits(signalled)).count();
                    assert_eq!(
                        outcome.map_or_else(|refused| refused.posted, |()| batch.len()),
                        expected
                    );
                }
            }
        }
    }
}

#[test]
fn into_buffer_gives_the_requests_own_and_loses_none_of_a_pool() {
    let (pd, mut cq) = domain();
    let mut qp = connected(&pd, &cq);
    let memory = pd.register(vec![0; 2]).unwrap();
    let mut pool = pd.buffers(3, 1).unwrap();
    pool.extend(memory.split(1).unwrap());
    (1..).zip(&mut pool).for_each(|(number, buffer)| buffer[0] = number);
    let mut run = |cq: &mut CompletionQueue, earlier: Vec<Buffer>, own: Option<Buffer>| {
        let write = |list: SgList| SendRequest::write(0, list, FAR);
        qp.post_send_batch(earlier.into_iter().map(|buffer| write(buffer.into()).unsignalled()))
            .unwrap();
        qp.post_send(write(own.into_iter().collect())).unwrap();
        let own = cq.poll().unwrap().unwrap().into_buffer().map(|buffer| buffer[0]);
        let unclaimed = match cq.poll() {
            Err(Error::Unclaimed { buffers, .. }) => buffers.iter().flatten().copied().collect(),
            other => other.unwrap().map_or(Vec::new(), |extra| panic!("{extra:?}")),
        };
        assert_eq!(ids(cq), []);
        (own, unclaimed)
    };
    assert_eq!(run(&mut cq, pool.split_off(4), None), (None, vec![5]));
    let own = pool.pop();
    assert_eq!(run(&mut cq, pool, own), (Some(4), vec![3, 2, 1]));

    // What can simply be made again is freed.
    let single = vec![pd.buffer(1).unwrap(), memory.buffer(0..1).unwrap()];
    assert_eq!(run(&mut cq, single, None), (None, vec![]));
    memory.into_inner().unwrap();
    assert_eq!(sys::REGIONS.get(), 0);
}

#[test]
fn a_size_that_no_attribute_gives_is_found_and_named() {
    PROVIDER.set(Some(Provider::Mlx5));
    let (pd, cq) = domain();
    let refusal = |max_send_wr, max_inline_data| {
        let caps = QpCaps { max_send_wr, max_inline_data, ..CAPS };
        pd.qp_builder(&cq, &cq).caps(caps).build::<Reliable>().unwrap_err().to_string()
    };
    assert_eq!(refusal(10, u32::MAX), "max_inline_data is 4294967295, and the limit is 828");
    assert_eq!(refusal(4000, 100), "max_inline_data is 100, and the limit is 64");
    assert_eq!(refusal(9000, 0), "max_send_wr is 9000, and the limit is 8192");
    assert_eq!(refusal(40_000, 0), "max_send_wr is 40000, and the limit is 32768");
}
