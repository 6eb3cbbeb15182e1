//! The helpers and tests that need `unsafe`.

#![allow(unsafe_code)]

use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::sync::Arc;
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

/// Runs `work` in a thread that may lock only this much memory.
pub(crate) fn with_locked_memory_limit<T: Send>(
    bytes: libc::rlim_t,
    work: impl FnOnce() -> T + Send,
) -> T {
    let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    let limited = || {
        // Drop all capabilities of this thread. The header asks for version 3 of the interface.
        let (header, capabilities) = ([0x2008_0522u32, 0], [0u32; 6]);
        // SAFETY: both arrays are as long as that version says.
        assert_eq!(unsafe { libc::syscall(libc::SYS_capset, &header, &capabilities) }, 0);
        work()
    };
    // SAFETY: the limits are valid to read and to write.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_MEMLOCK, &mut old), 0);
        assert_eq!(
            libc::setrlimit(libc::RLIMIT_MEMLOCK, &libc::rlimit { rlim_cur: bytes, ..old }),
            0
        );
        let outcome = std::thread::scope(|scope| scope.spawn(limited).join());
        assert_eq!(libc::setrlimit(libc::RLIMIT_MEMLOCK, &old), 0);
        outcome.unwrap()
    }
}

/// Has the kernel end the command's process after this many seconds.
pub(crate) fn end_after(command: &mut std::process::Command, seconds: u32) {
    // SAFETY: `alarm` may be called between a fork and an exec.
    unsafe {
        command.pre_exec(move || {
            libc::alarm(seconds);
            Ok(())
        })
    };
}

pub(crate) fn ack_timeout(qp: &QueuePair<Reliable>) -> u8 {
    let mask = ffi::ibv_qp_attr_mask::IBV_QP_TIMEOUT.0.cast_signed();
    // SAFETY: the queue pair is alive, and zeros are valid attributes.
    unsafe {
        let (mut attr, mut init): (ffi::ibv_qp_attr, _) = std::mem::zeroed();
        assert_eq!(ffi::ibv_query_qp(qp.as_raw(), &mut attr, mask, &mut init), 0);
        attr.timeout
    }
}

/// A mapping of a file that nothing else has. It is never unmapped.
#[derive(Debug)]
pub(crate) struct Mapping {
    address: usize,
    len: usize,
}

impl Mapping {
    pub(crate) fn read_only(bytes: &[u8], flags: libc::c_int) -> Self {
        Self::new(bytes, libc::PROT_READ, flags)
    }

    pub(crate) fn writable(len: usize) -> Self {
        Self::new(&vec![0; len], libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE)
    }

    fn new(bytes: &[u8], protection: libc::c_int, flags: libc::c_int) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        // SAFETY: a new mapping replaces nothing.
        let start = unsafe {
            libc::mmap(std::ptr::null_mut(), bytes.len(), protection, flags, file.as_raw_fd(), 0)
        };
        assert_ne!(start, libc::MAP_FAILED);
        Self { address: start.expose_provenance(), len: bytes.len() }
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the bytes stay mapped, and the tests borrow them only while no device writes.
        unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.len)
        }
    }
}

/// Registers host memory as if it were a GPU's.
pub(crate) fn pretend_gpu(options: MemoryBuilder<'_>, memory: &Arc<Mapping>) -> GpuMemory {
    // SAFETY: the memory stays mapped, and is not borrowed while it is registered.
    unsafe {
        options.register_gpu(memory.clone(), memory.address as u64, memory.len, Access::REMOTE)
    }
    .unwrap()
}

/// An end whose queue pair was created through the C interface. It declares `operations` as its
/// send operations, unless that is zero.
fn adopted<T: Transport>(device: usize, operations: u64) -> End<T> {
    End::on(domain(device).0.context().clone(), |builder| {
        let mut attr = builder.init_attr::<T>();
        if operations != 0 {
            attr.comp_mask |= ffi::ibv_qp_init_attr_mask::IBV_QP_INIT_ATTR_SEND_OPS_FLAGS.0;
            attr.send_ops_flags = operations;
        }
        // SAFETY: the builder's objects are alive, and the pair is new.
        unsafe { builder.adopt(ffi::ibv_create_qp_ex((*attr.pd).context, &mut attr), &attr) }
    })
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn adopted_pairs_work_as_any_other() {
    let [write, send] = [1 << 0, 1 << 2];
    let (mut a, mut b) = (adopted::<Reliable>(0, write | send), adopted(1, 0));
    a.qp.connect_to(&mut b.qp).unwrap();
    let memory = b.pd.share(4, Access::REMOTE).unwrap();
    a.run(SendRequest::write(1, a.buffer(b"made"), memory.remote())).result().unwrap();
    a.receive(2, 8);
    b.run(SendRequest::send(3, memory.span(0..4).unwrap())).result().unwrap();
    assert_eq!(message(&mut a.cq), b"made");
    let undeclared = a.qp.post_send(SendRequest::read(4, a.buffer(b"x"), memory.remote()));
    assert_eq!(undeclared.unwrap_err().error.errno(), Some(libc::EOPNOTSUPP));
    a.receive(5, 8);
    drop(a.qp);
    assert_eq!(next(&mut a.cq).status(), Status::Flushed);
    assert_eq!(a.pd.create_thread_domain().unwrap_err().errno(), Some(libc::EOPNOTSUPP));

    // These datagrams name their peer as EFA's do, through `ibv_wr_set_ud_addr`.
    let (config, mut ends) =
        (QpConfig::default(), [0, 1].map(|device| adopted::<Datagram>(device, send)));
    let [_, peer] =
        ends.each_mut().map(|end| (end.qp.init(&config).unwrap(), end.qp.activate().unwrap()).0);
    let [a, b] = &mut ends;
    b.receive(0, 64);
    let handle = a.pd.create_ah(&config.address_of(&peer)).unwrap();
    let to = Destination { handle: &handle, qp_num: peer.qp_num, qkey: config.qkey };
    a.run(SendRequest::send_to(0, a.buffer(b"far"), to)).result().unwrap();
    assert_eq!(&message(&mut b.cq)[Datagram::GRH_LEN..], b"far");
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
    // If the page were copy-on-write, this write would give the parent a new page and leave the
    // pinned one to the child.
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
