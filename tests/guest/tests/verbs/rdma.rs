//! Writes, reads and atomics.

use ib_verbs::*;

use crate::rig::*;

fn writes<T: Connected>() {
    let (mut a, mut b) = pair::<T>();
    let memory = b.pd.share(12, Access::REMOTE_WRITE).unwrap();
    b.receive(5, 1);
    let written = a.run(SendRequest::write(1, a.buffer(b"abc"), memory.remote().offset(1)));
    assert_eq!(written.opcode(), Some(Opcode::Write));
    a.run(SendRequest::write_with_immediate(2, Inline(b"xyz"), memory.remote().offset(7), 77))
        .result()
        .unwrap();
    let told = good(&mut b.cq);
    assert_eq!(
        (told.id(), told.opcode(), told.immediate()),
        (5, Some(Opcode::ReceiveWrite), Some(77))
    );
    assert_eq!(copy_of(&memory), b"\0abc\0\0\0xyz\0\0");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn reliable_writes() {
    writes::<Reliable>();
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn unreliable_writes() {
    writes::<Unreliable>();
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn reads_scatter_and_fence() {
    let (mut a, mut b) = pair::<Reliable>();
    let memory = b.pd.share(9, Access::REMOTE_READ).unwrap();
    memory.write(0, b"123456789").unwrap();
    let read =
        a.run(SendRequest::read(1, [a.buffer(b".."), a.buffer(b"...")], memory.remote().offset(2)));
    assert_eq!(
        (read.opcode(), contents(read.buffers())),
        (Some(Opcode::Read), vec![&b"34"[..], b"567"])
    );

    // The fence makes the send wait for the read that fills its span.
    let local = a.pd.share(9, Access::empty()).unwrap();
    b.receive(0, 9);
    let read = SendRequest::read(2, local.span(0..9).unwrap(), memory.remote());
    a.qp.post_send_batch([read, SendRequest::send(3, local.span(4..9).unwrap()).fenced()]).unwrap();
    assert_eq!(message(&mut b.cq), b"56789");
    let read = good(&mut a.cq);
    assert!(!read.buffers().is_empty() && contents(read.buffers()).is_empty());
    assert!(read.into_buffer().is_none(), "a span never becomes a buffer");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn atomics_return_the_old_value() {
    let (mut a, b) = pair::<Reliable>();
    let memory = b.pd.share(16, Access::REMOTE_ATOMIC).unwrap();
    memory.write(8, &40u64.to_ne_bytes()).unwrap();
    let word = memory.remote().offset(8);
    let old = || a.pd.buffer(8).unwrap();
    for (request, opcode, before, after) in [
        (SendRequest::fetch_add(1, old(), word, 2), Opcode::FetchAdd, 40u64, 42u64),
        (SendRequest::compare_swap(2, old(), word, 41, 7), Opcode::CompareSwap, 42, 42),
        (SendRequest::compare_swap(3, old(), word, 42, 7), Opcode::CompareSwap, 42, 7),
    ] {
        let done = a.run(request);
        assert_eq!(
            (done.opcode(), contents(done.buffers())),
            (Some(opcode), vec![&before.to_ne_bytes()[..]])
        );
        assert_eq!(copy_of(&memory), [[0; 8], after.to_ne_bytes()].concat());
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn memory_keeps_to_its_bounds() {
    let (pd, _cq) = domain(0);
    let memory = pd.share(10, Access::REMOTE).unwrap();
    assert!(matches!(memory.write(8, b"abc"), Err(Error::Limit { value: 11, limit: 10, .. })));
    assert!(memory.read(usize::MAX, &mut [0; 2]).is_err() && memory.span(4..11).is_err());
    assert_eq!(copy_of(&memory), [0; 10]);

    let mut buffer = pd.buffer(3).unwrap();
    assert!(buffer.set(b"abcd").is_err() && buffer.set_len(4).is_err());
    assert_eq!(*buffer, [0; 3]);
    assert!(pd.buffer(0).is_err() && pd.buffers(0, 1).is_err() && pd.buffer(1 << 31).is_err());
    assert!(pd.buffers(usize::MAX, 64).is_err() && pd.share(usize::MAX, Access::REMOTE).is_err());
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn what_soft_roce_lacks_is_an_error() {
    let (pd, _cq) = domain(0);
    let errno = |error: Error| error.errno();
    assert_eq!(errno(pd.share_on_device(64, Access::empty()).unwrap_err()), Some(libc::EOPNOTSUPP));
    assert_eq!(
        errno(pd.context().cq_builder(4).timestamps(true).build().unwrap_err()),
        Some(libc::EOPNOTSUPP)
    );
    assert!(pd.buffers_with(1, 64, Paging::Implicit).is_err());
    assert!(pd.buffer(64).unwrap().prefetch().is_err());
    let file = std::fs::File::open("/dev/null").unwrap();
    assert_eq!(
        errno(pd.register_dma_buf(file, 0, 64, Access::empty()).unwrap_err()),
        Some(libc::EOPNOTSUPP)
    );
}
