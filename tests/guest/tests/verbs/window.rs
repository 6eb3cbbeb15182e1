//! Memory windows.

use ib_verbs::*;

use crate::rig::*;

/// Binds bytes 4 to 8 of `window` on the owner's side.
fn bind(owner: &mut End<Reliable>, window: &mut MemoryWindow) -> RemoteAddr {
    let at = owner.qp.bind_window(7, window, 4..8, Access::REMOTE_WRITE).unwrap();
    let bound = good(&mut owner.cq);
    assert_eq!((bound.id(), bound.opcode()), (7, Some(Opcode::BindWindow)));
    at
}

fn write(peer: &mut End<Reliable>, bytes: &[u8], at: RemoteAddr) -> Status {
    peer.run(SendRequest::write(0, Inline(bytes), at)).status()
}

/// A peer, an owner, and the owner's memory with a window through which the peer has written.
fn opened(
    kind: WindowType,
) -> (End<Reliable>, End<Reliable>, SharedMemory, MemoryWindow, RemoteAddr) {
    let (mut peer, mut owner) = pair();
    let memory = owner.pd.share(10, Access::MW_BIND).unwrap();
    let mut window = memory.create_window(kind).unwrap();
    let at = bind(&mut owner, &mut window);
    assert_eq!(write(&mut peer, b"open", at), Status::Success);
    assert_eq!(copy_of(&memory), b"\0\0\0\0open\0\0");
    (peer, owner, memory, window, at)
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn binding_type_1_again_replaces_its_key() {
    let (mut peer, mut owner, _memory, mut window, old) = opened(WindowType::Type1);
    let new = bind(&mut owner, &mut window);
    assert_eq!(write(&mut peer, b"new", new), Status::Success);
    assert_eq!(write(&mut peer, b"old", old), Status::RemoteAccessError);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn type_2_is_invalidated_by_either_side() {
    let (mut peer, mut owner, _memory, mut window, first) = opened(WindowType::Type2);
    let closed = owner.run(SendRequest::invalidate(1, first.rkey));
    assert_eq!(closed.opcode(), Some(Opcode::Invalidate));

    let second = bind(&mut owner, &mut window);
    assert_ne!(first.rkey, second.rkey);
    assert_eq!(write(&mut peer, b"2nd", second), Status::Success);
    owner.receive(2, 4);
    peer.run(SendRequest::send_with_invalidate(3, Inline(b"done"), second.rkey)).result().unwrap();
    let received = good(&mut owner.cq);
    // Soft-RoCE reports the key under the kernel's flag, which is not that of libibverbs.
    assert!(received.invalidated_rkey().is_none_or(|rkey| rkey == second.rkey));
    assert_eq!((received.id(), received.immediate()), (2, None));
    assert_eq!(write(&mut peer, b"late", second), Status::RemoteAccessError);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_window_keeps_its_memory_and_closes_when_dropped() {
    for kind in [WindowType::Type1, WindowType::Type2] {
        let (mut peer, _owner, memory, window, at) = opened(kind);
        drop(memory);
        assert_eq!(write(&mut peer, b"live", at), Status::Success);
        drop(window);
        assert_eq!(write(&mut peer, b"gone", at), Status::RemoteAccessError);
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn wrong_binds_fail() {
    let (mut peer, mut owner, _memory, mut window, _) = opened(WindowType::Type2);
    let access = Access::REMOTE_READ;
    assert!(matches!(
        owner.qp.bind_window(1, &mut window, 4..11, access),
        Err(Error::Limit { .. })
    ));
    assert!(matches!(peer.qp.bind_window(1, &mut window, 0..1, access), Err(Error::Invalid(_))));
    let mut sibling = owner.pd.qp_builder(&owner.cq, &owner.cq).build::<Reliable>().unwrap();
    sibling.connect_to(&mut End::new(0).qp).unwrap();
    assert!(matches!(sibling.bind_window(1, &mut window, 0..1, access), Err(Error::Invalid(_))));

    let mut unbindable =
        owner.pd.share(8, Access::empty()).unwrap().create_window(WindowType::Type1).unwrap();
    owner.qp.bind_window(2, &mut unbindable, 0..8, access).unwrap();
    let failed = next(&mut owner.cq);
    assert_eq!((failed.id(), failed.status()), (2, local_error(Status::WindowBindError)));
    assert_eq!(owner.qp.state().unwrap(), QpState::Error);
}
