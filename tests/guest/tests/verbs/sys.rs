//! What these tests cannot do safely.

#![allow(unsafe_code)]

use std::os::fd::AsRawFd;
use std::time::Duration;

use ib_verbs::*;

use crate::rig::*;

pub(crate) fn is_readable(descriptor: &impl AsRawFd, wait: Option<Duration>) -> bool {
    let mut entry = libc::pollfd { fd: descriptor.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: there is one entry.
    unsafe { libc::poll(&mut entry, 1, wait.unwrap().as_millis() as i32) == 1 }
}

/// Sets the soft limit, and returns the old one.
pub(crate) fn limit_descriptors(count: libc::rlim_t) -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the limits are valid to read and to write.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
        assert_eq!(
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: count, ..limit }),
            0
        );
    }
    limit.rlim_cur
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_request_posted_through_raw_handles_is_polled_like_any_other() {
    let (mut a, mut b) = pair::<Reliable>();
    let buffer = a.buffer(b"raw");
    b.receive(1, 8);
    // SAFETY: the objects are alive, and the buffer is left alone until the completion.
    unsafe {
        let (qp, region) = (a.qp.as_raw(), buffer.as_raw());
        assert_eq!(((*qp).pd, (*qp).send_cq), ((*region).pd, a.cq.as_raw()));
        assert_eq!(((*qp).pd, (*qp).context), (a.pd.as_raw(), a.pd.context().as_raw()));
        let mut entry =
            ffi::ibv_sge { addr: buffer.as_ptr() as u64, length: 3, lkey: (*region).lkey };
        let mut wr: ffi::ibv_send_wr = std::mem::zeroed();
        (wr.wr_id, wr.sg_list, wr.num_sge) = (raw_wr_id(7), &mut entry, 1);
        (wr.opcode, wr.send_flags) =
            (ffi::ibv_wr_opcode::IBV_WR_SEND, ffi::ibv_send_flags::IBV_SEND_SIGNALED.0);
        assert_eq!(ffi::ibv_post_send(qp, &mut wr, &mut std::ptr::null_mut()), 0);
    }
    let sent = good(&mut a.cq);
    assert_eq!((sent.id(), message(&mut b.cq)), (7, b"raw".into()));
    // SAFETY: the completion is alive.
    assert_eq!(unsafe { (*sent.as_raw()).qp_num }, a.qp.qp_num());
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_parent_of_a_fork_keeps_its_registered_memory() {
    let (mut a, mut b) = pair::<Reliable>();
    let mut buffer = b.pd.register(vec![0; 4]).unwrap().buffer(0..4).unwrap();
    // SAFETY: the child only sleeps until it is killed.
    let child = unsafe {
        let child = libc::fork();
        while child == 0 && libc::pause() != 0 {}
        child
    };
    // If the child shared the page, this write would leave the pinned one to it.
    buffer.fill(1);
    b.qp.post_recv(0, buffer).unwrap();
    a.run(SendRequest::send(0, Inline(b"ours"))).result().unwrap();
    let received = message(&mut b.cq);
    assert!(child > 0);
    // SAFETY: the process is our child.
    unsafe {
        libc::kill(child, libc::SIGKILL);
        libc::waitpid(child, std::ptr::null_mut(), 0);
    }
    assert_eq!(received, b"ours");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn raw_requests_use_the_callers_memory() {
    let (mut a, mut b) = pair::<Reliable>();
    let mut bytes = *b"my own";
    let start = bytes.as_mut_ptr();
    b.receive(1, 8);
    // SAFETY: `bytes` outlives the region, and is left alone until the completion.
    let (_region, sent) = unsafe {
        let region = a.pd.register_raw(start, 6, Access::empty()).unwrap();
        let entries = [Sge { addr: start as u64, length: 6, lkey: region.lkey() }];
        (region, a.run(SendRequest::send(2, RawList::new(&entries))))
    };
    assert_eq!((sent.id(), sent.status()), (2, Status::Success));
    assert_eq!(message(&mut b.cq), b"my own");
}

/// The same source must compile and work on both bindings.
#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_c_interface_reaches_extended_verbs_and_the_whole_library() {
    let (pd, _cq) = domain(0);
    let (context, listener) = (pd.context().as_raw(), Network::ROCE.listen());
    // SAFETY: the objects are alive, and zeros are valid attributes.
    unsafe {
        let mut attr = ffi::ibv_cq_init_attr_ex { cqe: 5, ..std::mem::zeroed() };
        let cq: *mut ffi::ibv_cq_ex = ffi::ibv_create_cq_ex(context, &mut attr);
        assert!(!cq.is_null() && (*cq).cqe >= 5);
        assert_eq!(ffi::ibv_destroy_cq(ffi::ibv_cq_ex_to_cq(cq)), 0);

        let (mut device, mut port): (ffi::ibv_device_attr_ex, ffi::ibv_port_attr) =
            std::mem::zeroed();
        assert_eq!(ffi::ibv_query_device_ex(context, std::ptr::null(), &mut device), 0);
        assert_eq!(ffi::ibv_query_port(context, 1, &mut port), 0);
        assert_eq!((device.phys_port_cnt_ex, port.link_layer), (1, 2));

        // Soft-RoCE has no thread domains.
        assert!(ffi::ibv_alloc_td(context, &mut std::mem::zeroed()).is_null());
        assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::EOPNOTSUPP));

        // rdma-mummy-sys itself loads none of these.
        assert_eq!(ffi::ibv_rate_to_mbps(ffi::ibv_rate::IBV_RATE_10_GBPS), 10_000);
        assert_eq!(ffi::ibv_get_pkey_index(context, 1, 0xffff), 0);
        let bound = u16::from_be(ffi::rdma_get_src_port(listener.as_raw()));
        assert_eq!(bound, listener.local_addr().port());
    }
}
