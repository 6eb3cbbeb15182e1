//! Memory that is registered on two devices, memory that is read-only, and memory that is filled in
//! place.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ib_verbs::*;

use crate::rig::*;
use crate::sys::{Mapping, pretend_gpu};

/// An end on one device, and its peer on the other.
type Rail = (End<Reliable>, End<Reliable>);

fn rails() -> ([Rail; 2], [ProtectionDomain; 2]) {
    let (first, second) = (pair(), pair());
    let rails = [first, (second.1, second.0)];
    let pds = rails.each_ref().map(|(end, _)| end.pd.clone());
    (rails, pds)
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn one_pool_is_written_and_read_through_either_device() {
    let (mut rails, pds) = rails();
    let options = pds[0].memory().also_on(&pds);
    let pool = options.share(64, Access::REMOTE).unwrap();
    let (mut span, mut buffer) =
        (pool.span(0..0).unwrap(), options.buffers(1, 4).unwrap().remove(0));
    for round in 0..6 {
        let (end, peer) = &mut rails[round % 2];
        let (range, bytes) = (8 * round..8 * round + 4, [round as u8 + 1; 4]);
        let to = pool.remote_region_on(&end.pd).unwrap().at(range.clone()).unwrap();
        peer.run(SendRequest::write(0, Inline(&bytes), to)).result().unwrap();

        // Send the bytes that arrived back out over this device, and then read them into a buffer
        // that is registered on both devices.
        let far = peer.pd.share(4, Access::REMOTE).unwrap();
        span.aim(range).unwrap();
        span = end.run(SendRequest::write(0, span, far.remote())).into_parts().0;
        buffer = end.run(SendRequest::read(0, buffer, far.remote())).into_buffer().unwrap();
        assert_eq!(*buffer, bytes);
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn threads_fill_blocks_in_place_for_a_peer_to_read() {
    let (mut rails, pds) = rails();
    let options = pds[0].memory().also_on(&pds);
    let (shared, slices) = (
        options.share(64, Access::REMOTE).unwrap(),
        options.register_readable(vec![0; 64]).unwrap(),
    );
    std::thread::scope(|scope| {
        for (number, mut block) in (0..).zip(slices.split(16).unwrap()) {
            let words = shared.words(16 * number..16 * number + 16).unwrap();
            scope.spawn(move || {
                block.fill(number as u8);
                words
                    .iter()
                    .for_each(|word| word.store(u64::from_ne_bytes([number as u8; 8]), Relaxed));
            });
        }
    });
    let expected = [0, 1, 2, 3].map(|number| [number; 16]).concat();
    for (end, peer) in &mut rails {
        let readable = slices.remote_region_on(&end.pd).unwrap().start();
        for from in [shared.remote_region_on(&end.pd).unwrap().start(), readable] {
            let read = peer.run(SendRequest::read(0, peer.pd.buffer(64).unwrap(), from));
            assert_eq!(*read.into_buffer().unwrap(), expected);
        }
        assert_eq!(
            peer.run(SendRequest::write(0, Inline(b"x"), readable)).status(),
            Status::RemoteAccessError
        );
    }
    assert_eq!(slices.into_inner().unwrap(), expected);
    assert!(shared.words(4..12).is_err());
    assert!(pds[0].register(vec![0]).unwrap().remote_region_on(&pds[0]).is_err());
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_read_only_mapping_is_sent_and_read_and_not_written() {
    let (mut rails, pds) = rails();
    let options = pds[0].memory().also_on(&pds);
    let weights = Vec::from_iter((0..10_000).map(|index| (index % 251) as u8));
    let memory = options
        .share_read_only(Mapping::read_only(&weights, libc::MAP_PRIVATE), Access::REMOTE_READ)
        .unwrap();
    for (end, peer) in &mut rails {
        peer.receive(0, 6000);
        end.run(SendRequest::send(0, memory.span(4000..10_000).unwrap())).result().unwrap();
        assert_eq!(message(&mut peer.cq), weights[4000..]);
        let at = memory.remote_region_on(&end.pd).unwrap().start();
        let read = peer.run(SendRequest::read(0, peer.pd.buffer(10_000).unwrap(), at));
        assert_eq!(*read.into_buffer().unwrap(), weights);
        assert_eq!(
            peer.run(SendRequest::write(0, Inline(b"x"), at)).status(),
            Status::RemoteAccessError
        );
    }
    assert_eq!(memory.bytes(), weights);

    // Whether a shared mapping can be pinned depends on the kernel. If not, the error says what to do.
    if let Err(refused) =
        options.share_read_only(Mapping::read_only(&weights, libc::MAP_SHARED), Access::empty())
    {
        assert!(refused.to_string().contains("MAP_PRIVATE"), "{refused}");
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn memory_that_is_registered_by_its_address_is_used_by_spans() {
    let (mut rails, pds) = rails();
    let owner = Arc::new(Mapping::writable(4096));
    let memory = pretend_gpu(pds[0].memory().also_on(&pds), &owner);
    for (number, (end, peer)) in rails.iter_mut().enumerate() {
        end.qp.post_recv(0, memory.span(number..number + 1).unwrap()).unwrap();
        peer.run(SendRequest::send(0, Inline(&[number as u8 + 7]))).result().unwrap();
        assert!(good(&mut end.cq).into_buffer().is_none());
    }
    drop(memory.into_inner::<Arc<Mapping>>().unwrap());
    assert_eq!(Mapping::as_ref(&owner)[..3], [7, 8, 0]);
}
