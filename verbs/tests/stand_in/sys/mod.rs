//! A stand-in for libibverbs and a provider. Its symbols take the place of the library's.
//!
//! Every signalled request completes at once, and no data moves. Each thread has its own faults
//! and counts, and must post and poll by itself. [`habits`] makes it act as other providers do.
#![allow(unsafe_code, dead_code, unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

pub(crate) mod builder;
pub(crate) mod habits;
pub(crate) mod users;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::{offset_of, zeroed};
use std::ptr::null_mut;

use ib_verbs::ffi::*;
use libc::{c_int, c_uint, c_void};

use habits::{PROVIDER, Provider};

/// The arguments of a registration.
#[derive(Clone, Copy, Default)]
pub(crate) struct Registration {
    pub(crate) access: u32,
    pub(crate) iova: u64,
    pub(crate) descriptor: c_int,
    pub(crate) offset: u64,
    pub(crate) pd: usize,
    /// Whether its addresses mean nothing to the processor.
    pub(crate) is_foreign: bool,
}

thread_local! {
    /// How many more send requests are taken before one is refused.
    pub(crate) static SENDS_LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
    /// Sends are queued, and an error is reported that names no request.
    pub(crate) static DOORBELL_FAILS: Cell<bool> = const { Cell::new(false) };
    pub(crate) static DESTROY_FAILS: Cell<bool> = const { Cell::new(false) };
    pub(crate) static DEREGISTRATION_FAILS: Cell<bool> = const { Cell::new(false) };
    pub(crate) static LAST_REGION: Cell<Registration> = Cell::default();
    /// Every registration so far. Its keys are its place here, counted from 1.
    pub(crate) static KEYS: RefCell<Vec<Registration>> = RefCell::default();
    /// How many more registrations by address succeed.
    pub(crate) static REGISTRATIONS_LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
    /// What `ibv_is_fork_initialized` answers: 0 for disabled, 1 for enabled, 2 for unneeded.
    pub(crate) static FORK_STATUS: Cell<c_int> = const { Cell::new(2) };
    /// Whether a device was opened, after which `ibv_fork_init` comes too late.
    pub(crate) static WAS_OPENED: Cell<bool> = const { Cell::new(false) };
    /// Whether libmlx5 is missing, and the devices' folder in sysfs.
    pub(crate) static LACKS_LIBMLX5: Cell<bool> = const { Cell::new(false) };
    pub(crate) static SYSFS_PATH: RefCell<String> = RefCell::default();
    /// Thread domains and protection domains that exist.
    pub(crate) static DOMAINS: Cell<usize> = const { Cell::new(0) };
    /// The GID index of the latest address.
    pub(crate) static SOURCE_GID: Cell<u8> = const { Cell::new(0) };
    pub(crate) static REGIONS: Cell<usize> = const { Cell::new(0) };
    pub(crate) static HANDLES: Cell<usize> = const { Cell::new(0) };
}

fn new<T>(fill: impl FnOnce(&mut T)) -> *mut T {
    let mut value = Box::new(unsafe { zeroed() });
    fill(&mut value);
    Box::into_raw(value)
}

unsafe extern "C" fn free<T>(object: *mut T) -> c_int {
    drop(Box::from_raw(object));
    0
}

fn descriptor() -> c_int {
    unsafe { libc::eventfd(0, 0) }
}

/// Defines functions of libibverbs.
macro_rules! library {
    ($(fn $name:ident($($argument:tt: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        $(#[unsafe(no_mangle)] unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? $body)*
    };
}

library! {
    fn ibv_get_device_list(count: *mut c_int) -> *mut *mut ibv_device {
        *count = 1;
        let transport = (PROVIDER.get() == Some(Provider::Siw)).into();
        let device = new(|device: &mut ibv_device| device.transport_type = transport);
        SYSFS_PATH.with_borrow(|path| (*device).ibdev_path.as_mut_ptr().copy_from(path.as_ptr().cast(), path.len()));
        new(|list| *list = device)
    }
    fn ibv_free_device_list(list: *mut *mut ibv_device) { free(*list); free(list); }
    fn ibv_get_device_guid(_: *mut ibv_device) -> u64 { 1 }
    fn ibv_open_device(_: *mut ibv_device) -> *mut ibv_context {
        WAS_OPENED.set(true);
        &raw mut (*new(open)).context
    }
    fn ibv_is_fork_initialized() -> c_int { FORK_STATUS.get() }
    fn ibv_fork_init() -> c_int {
        if WAS_OPENED.get() {
            return libc::EINVAL;
        }
        FORK_STATUS.set(1);
        0
    }
    fn mlx5dv_query_device(_: *mut ibv_context, _: *mut c_void) -> c_int {
        if PROVIDER.get() == Some(Provider::Mlx5) && !LACKS_LIBMLX5.get() { 0 } else { libc::EOPNOTSUPP }
    }
    fn mlx5dv_create_qp(context: *mut ibv_context, attr: *mut ibv_qp_init_attr_ex, mlx5: *mut c_void) -> *mut ibv_qp {
        let qp = ib_verbs::ffi::ibv_create_qp_ex(context, attr);
        // The mask names the flags, and these have MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE.
        if *mlx5.cast::<u64>() & 1 != 0 && *mlx5.cast::<u32>().add(2) & 8 != 0 {
            habits::disable_scatter(qp);
        }
        qp
    }
    fn ibv_close_device(context: *mut ibv_context) -> c_int {
        libc::close((*context).async_fd);
        free(context.byte_sub(offset_of!(verbs_context, context)).cast::<verbs_context>())
    }
    fn ibv_query_device(_: *mut ibv_context, attr: *mut ibv_device_attr) -> c_int {
        (*attr).phys_port_cnt = 1;
        (*attr).vendor_id = if PROVIDER.get() == Some(Provider::Siw) { 0x62_6d74 } else { 1 };
        ((*attr).max_qp_wr, (*attr).max_sge, (*attr).max_mr_size) = (32768, 30, u64::MAX);
        0
    }
    fn ibv_query_port(_: *mut ibv_context, _: u8, attr: *mut ibv_port_attr) -> c_int {
        (*attr).active_mtu = ibv_mtu::IBV_MTU_4096;
        if PROVIDER.get() == Some(Provider::Mlx5) {
            ((*attr).link_layer, (*attr).gid_tbl_len) = (2, 16);
        }
        0
    }
    fn _ibv_query_gid_ex(_: *mut ibv_context, _: u32, index: u32, entry: *mut u8, _: u32, _: usize) -> c_int {
        let Some((gid, kind)) = habits::gid(index) else { return libc::ENODATA };
        *entry.cast() = gid.octets();
        *entry.add(24).cast() = kind;
        0
    }
    fn ibv_get_async_event(_: *mut ibv_context, event: *mut u32) -> c_int {
        *event.byte_add(offset_of!(ibv_async_event, event_type)) = 999;
        0
    }
    fn ibv_ack_async_event(_: *mut c_void) {}
    fn ibv_alloc_pd(context: *mut ibv_context) -> *mut ibv_pd {
        DOMAINS.set(DOMAINS.get() + 1);
        new(|pd: &mut ibv_pd| pd.context = context)
    }
    fn ibv_dealloc_pd(pd: *mut ibv_pd) -> c_int { free_domain(pd) }
    fn ibv_reg_mr(pd: *mut ibv_pd, start: *mut c_void, _: usize, access: c_uint) -> *mut ibv_mr {
        // An old kernel refuses optional flags, and this call passes them on.
        if access >> 20 != 0 { null_mut() } else { ibv_reg_mr_iova2(pd, start, 0, start as u64, access) }
    }
    fn ibv_reg_mr_iova2(pd: *mut ibv_pd, _: *mut c_void, _: usize, iova: u64, access: c_uint) -> *mut ibv_mr {
        let Some(left) = REGISTRATIONS_LEFT.get().checked_sub(1) else { return refuse(libc::EFAULT) };
        REGISTRATIONS_LEFT.set(left);
        new_region(pd, Registration { access, iova, is_foreign: iova >= users::GPU, ..zeroed() })
    }
    fn ibv_reg_dmabuf_mr(pd: *mut ibv_pd, offset: u64, _: usize, iova: u64, descriptor: c_int, access: c_uint) -> *mut ibv_mr {
        new_region(pd, Registration { access, iova, descriptor, offset, pd: 0, is_foreign: true })
    }
    fn ibv_dereg_mr(mr: *mut ibv_mr) -> c_int {
        if DEREGISTRATION_FAILS.get() {
            return libc::EBUSY;
        }
        REGIONS.set(REGIONS.get() - 1);
        free(mr)
    }
    fn ibv_create_ah(_: *mut ibv_pd, attr: *mut ibv_ah_attr) -> *mut ibv_ah {
        SOURCE_GID.set((*attr).grh.sgid_index);
        HANDLES.set(HANDLES.get() + 1);
        new(|_| ())
    }
    fn ibv_destroy_ah(ah: *mut ibv_ah) -> c_int { HANDLES.set(HANDLES.get() - 1); free(ah) }
    fn ibv_create_comp_channel(_: *mut ibv_context) -> *mut ibv_comp_channel {
        new(|channel: &mut ibv_comp_channel| channel.fd = descriptor())
    }
    fn ibv_destroy_comp_channel(channel: *mut ibv_comp_channel) -> c_int {
        libc::close((*channel).fd);
        free(channel)
    }
    fn ibv_create_cq(context: *mut ibv_context, size: c_int, _: *mut c_void, _: *mut c_void, _: c_int) -> *mut ibv_cq {
        new_cq(context, size as usize).cast()
    }
    fn ibv_destroy_cq(cq: *mut ibv_cq) -> c_int { habits::forget(cq.addr()); free(cq.cast::<Cq>()) }
    fn ibv_create_srq(pd: *mut ibv_pd, _: *mut ibv_srq_init_attr) -> *mut ibv_srq {
        new(|srq: &mut ibv_srq| srq.context = (*pd).context)
    }
    fn ibv_destroy_srq(srq: *mut ibv_srq) -> c_int { habits::forget(srq.addr()); destroy(srq) }
    fn ibv_create_qp(pd: *mut ibv_pd, attr: *mut ibv_qp_init_attr) -> *mut ibv_qp {
        // As on mlx5, the limit of one size depends on the others, and is in no attribute.
        let ibv_qp_cap { max_send_wr, max_inline_data, .. } = (*attr).cap;
        if max_inline_data > 828 || max_send_wr > if max_inline_data > 64 { 2048 } else { 8192 } {
            return refuse(libc::EINVAL);
        }
        // A shared queue's receives complete on the queue of its newest pair.
        if let Some(srq) = (*attr).srq.as_mut() {
            srq.srq_context = (*attr).recv_cq.cast();
        }
        let qp = new(|qp: &mut ibv_qp_ex| {
            let qp = &mut qp.qp_base;
            (qp.pd, qp.srq, qp.qp_type) = (pd, (*attr).srq, (*attr).qp_type);
            (qp.context, qp.send_cq, qp.recv_cq) = ((*pd).context, (*attr).send_cq, (*attr).recv_cq)
        });
        qp.cast()
    }
    fn ibv_qp_to_qp_ex(qp: *mut ibv_qp) -> *mut ibv_qp_ex { qp.cast() }
    fn ibv_modify_qp(qp: *mut ibv_qp, attr: *mut ibv_qp_attr, _: c_int) -> c_int {
        (*qp).state = (*attr).qp_state;
        if (*attr).ah_attr.is_global != 0 {
            SOURCE_GID.set((*attr).ah_attr.grh.sgid_index);
        }
        habits::change(qp, Some((*qp).state));
        0
    }
    fn ibv_query_qp(qp: *mut ibv_qp, attr: *mut ibv_qp_attr, _: c_int, _: *mut c_void) -> c_int {
        (*attr).qp_state = (*qp).state;
        0
    }
    fn ibv_destroy_qp(qp: *mut ibv_qp) -> c_int { habits::change(qp, None); destroy(qp.cast::<ibv_qp_ex>()) }
}

/// Defines functions that no test calls. If ib-verbs needed any function from the static library
/// of rdma-mummy-sys, the linker would take all of them, and find those above defined twice.
macro_rules! never_called {
    ($($name:ident)*) => { library! { $(fn $name() { unimplemented!(stringify!($name)) })* } };
}
never_called!(ibv_ack_cq_events ibv_create_ah_from_wc ibv_get_cq_event ibv_modify_srq ibv_query_pkey ibv_query_srq);

unsafe fn destroy<T>(object: *mut T) -> c_int {
    if DESTROY_FAILS.get() { libc::EBUSY } else { free(object) }
}

fn open(verbs: &mut verbs_context) {
    verbs.sz = size_of::<verbs_context>();
    verbs.create_cq_ex = Some(create_cq_ex);
    verbs.create_qp_ex = Some(builder::create_qp_ex);
    verbs.alloc_td = Some(alloc_td);
    verbs.dealloc_td = Some(free_domain);
    verbs.alloc_parent_domain = Some(alloc_parent_domain);
    verbs.alloc_dm = Some(alloc_dm);
    verbs.reg_dm_mr = Some(reg_dm_mr);
    verbs.free_dm = Some(free_dm);
    verbs.context.abi_compat = usize::MAX as *mut c_void;
    verbs.context.async_fd = descriptor();
    verbs.context.ops.post_send = Some(post_send);
    verbs.context.ops.post_recv = Some(post_recv);
    verbs.context.ops.post_srq_recv = Some(post_srq_recv);
    verbs.context.ops.poll_cq = Some(poll_cq);
    verbs.context.ops.alloc_mw = Some(alloc_mw);
    verbs.context.ops.dealloc_mw = Some(free);
    if PROVIDER.get().is_some() {
        verbs.context.ops.post_send = Some(habits::post_send);
        verbs.context.ops.post_recv = Some(habits::post_recv);
        verbs.context.ops.post_srq_recv = Some(habits::post_recv);
    }
}

unsafe extern "C" fn alloc_mw(pd: *mut ibv_pd, _: c_uint) -> *mut ibv_mw {
    new(|window: &mut ibv_mw| window.context = (*pd).context)
}

unsafe extern "C" fn alloc_td(context: *mut ibv_context, _: *mut ibv_td_init_attr) -> *mut ibv_td {
    DOMAINS.set(DOMAINS.get() + 1);
    new(|td: &mut ibv_td| td.context = context)
}

/// The handle of a parent domain is 1 if it has both a protection domain and a thread domain.
unsafe extern "C" fn alloc_parent_domain(
    context: *mut ibv_context,
    attr: *mut ibv_parent_domain_init_attr,
) -> *mut ibv_pd {
    let pd = ibv_alloc_pd(context);
    (*pd).handle = (!(*attr).pd.is_null() && !(*attr).td.is_null()).into();
    pd
}

unsafe extern "C" fn free_domain<T>(domain: *mut T) -> c_int {
    DOMAINS.set(DOMAINS.get() - 1);
    free(domain)
}

unsafe fn refuse<T>(errno: c_int) -> *mut T {
    *libc::__errno_location() = errno;
    null_mut()
}

fn new_region(pd: *mut ibv_pd, mut registration: Registration) -> *mut ibv_mr {
    registration.pd = pd.addr();
    LAST_REGION.set(registration);
    REGIONS.set(REGIONS.get() + 1);
    KEYS.with_borrow_mut(|keys| keys.push(registration));
    let key = KEYS.with_borrow(Vec::len) as u32;
    new(|mr: &mut ibv_mr| (mr.lkey, mr.rkey) = (key, key))
}

#[repr(C)]
struct Cq {
    base: ibv_cq_ex,
    done: VecDeque<u64>,
    clock: u64,
}

unsafe fn new_cq(context: *mut ibv_context, size: usize) -> *mut Cq {
    let base = ibv_cq_ex { context, cqe: size as c_int, ..zeroed() };
    Box::into_raw(Box::new(Cq { base, done: VecDeque::with_capacity(size), clock: 0 }))
}

unsafe extern "C" fn post_send(
    qp: *mut ibv_qp,
    mut wr: *mut ibv_send_wr,
    bad: *mut *mut ibv_send_wr,
) -> c_int {
    while let Some(request) = wr.as_ref() {
        if SENDS_LEFT.get() == 0 {
            *bad = wr;
            return libc::EINVAL;
        }
        SENDS_LEFT.set(SENDS_LEFT.get() - 1);
        if request.send_flags & ibv_send_flags::IBV_SEND_SIGNALED.0 != 0 {
            (*(*qp).send_cq.cast::<Cq>()).done.push_back(request.wr_id);
        }
        wr = request.next;
    }
    if DOORBELL_FAILS.get() { libc::EIO } else { 0 }
}

unsafe fn receive(cq: *mut Cq, mut wr: *mut ibv_recv_wr) -> c_int {
    while let Some(request) = wr.as_ref() {
        (*cq).done.push_back(request.wr_id);
        wr = request.next;
    }
    0
}

unsafe extern "C" fn post_recv(
    qp: *mut ibv_qp,
    wr: *mut ibv_recv_wr,
    _: *mut *mut ibv_recv_wr,
) -> c_int {
    receive((*qp).recv_cq.cast(), wr)
}

unsafe extern "C" fn post_srq_recv(
    srq: *mut ibv_srq,
    wr: *mut ibv_recv_wr,
    _: *mut *mut ibv_recv_wr,
) -> c_int {
    receive((*srq).srq_context.cast(), wr)
}

unsafe extern "C" fn poll_cq(cq: *mut ibv_cq, room: c_int, entries: *mut ibv_wc) -> c_int {
    // The cost must not depend on how many entries the caller has room for.
    let mut count = 0;
    while let Some(wr_id) = (*cq.cast::<Cq>()).done.pop_front() {
        entries.add(count as usize).write(ibv_wc { wr_id, ..zeroed() });
        count += 1;
        if count == room {
            break;
        }
    }
    count
}

unsafe extern "C" fn create_cq_ex(
    context: *mut ibv_context,
    attr: *mut ibv_cq_init_attr_ex,
) -> *mut ibv_cq_ex {
    unsafe extern "C" fn start(cq: *mut ibv_cq_ex, _: *mut ibv_poll_cq_attr) -> c_int {
        let cq = &mut *cq.cast::<Cq>();
        let Some(wr_id) = cq.done.pop_front() else {
            return libc::ENOENT;
        };
        (cq.base.wr_id, cq.clock) = (wr_id, cq.clock + 100);
        0
    }
    unsafe extern "C" fn clock(cq: *mut ibv_cq_ex) -> u64 {
        (*cq.cast::<Cq>()).clock
    }
    unsafe extern "C" fn zero<T: Default>(_: *mut ibv_cq_ex) -> T {
        T::default()
    }
    let cq = new_cq(context, (*attr).cqe as usize).cast::<ibv_cq_ex>();
    *cq = ibv_cq_ex {
        start_poll: Some(start),
        end_poll: Some(zero),
        read_completion_ts: Some(clock),
        read_opcode: Some(zero),
        read_vendor_err: Some(zero),
        read_byte_len: Some(zero),
        read_imm_data: Some(zero),
        read_qp_num: Some(zero),
        read_src_qp: Some(zero),
        read_wc_flags: Some(zero),
        read_slid: Some(zero),
        read_sl: Some(zero),
        read_dlid_path_bits: Some(zero),
        ..cq.read()
    };
    cq
}

#[repr(C)]
struct Dm {
    base: ibv_dm,
    bytes: Vec<u8>,
}

unsafe extern "C" fn alloc_dm(
    context: *mut ibv_context,
    attr: *mut ibv_alloc_dm_attr,
) -> *mut ibv_dm {
    unsafe fn at(dm: *mut ibv_dm, offset: u64) -> *mut c_void {
        (*dm.cast::<Dm>()).bytes.as_mut_ptr().add(offset as usize).cast()
    }
    unsafe extern "C" fn to(
        dm: *mut ibv_dm,
        offset: u64,
        host: *const c_void,
        len: usize,
    ) -> c_int {
        at(dm, offset).copy_from(host, len);
        0
    }
    unsafe extern "C" fn from(
        host: *mut c_void,
        dm: *mut ibv_dm,
        offset: u64,
        len: usize,
    ) -> c_int {
        host.copy_from(at(dm, offset), len);
        0
    }
    let base = ibv_dm { context, memcpy_to_dm: Some(to), memcpy_from_dm: Some(from), ..zeroed() };
    Box::into_raw(Box::new(Dm { base, bytes: vec![0; (*attr).length] })).cast()
}

unsafe extern "C" fn reg_dm_mr(
    pd: *mut ibv_pd,
    _: *mut ibv_dm,
    _: u64,
    _: usize,
    access: c_uint,
) -> *mut ibv_mr {
    if access & ibv_access_flags::IBV_ACCESS_ZERO_BASED.0 == 0 {
        null_mut()
    } else {
        new_region(pd, Registration { access, is_foreign: true, ..zeroed() })
    }
}

unsafe extern "C" fn free_dm(dm: *mut ibv_dm) -> c_int {
    free(dm.cast::<Dm>())
}

/// Counts this thread's allocations.
pub(crate) struct CountingAllocator;

thread_local! {
    pub(crate) static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

unsafe impl std::alloc::GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        std::alloc::System.alloc(layout)
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: std::alloc::Layout) {
        std::alloc::System.dealloc(pointer, layout);
    }
}

pub(crate) fn page_size() -> u64 {
    // SAFETY: the call only reads a constant.
    unsafe { libc::getauxval(libc::AT_PAGESZ) }
}
