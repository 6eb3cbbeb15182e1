//! The functions of libibverbs and librdmacm that rdma-mummy-sys does not load. It declares most
//! of them, so a program that calls one would otherwise fail to link.

#![allow(clippy::unused_unit, reason = "every row of the table has the same form")]

use std::ptr::null_mut;
use std::sync::OnceLock;

use libc::{c_int, c_void};

use super::*;

/// The address of a function, or zero if this host lacks it. `name` must end in a NUL.
fn find(name: &str) -> usize {
    let library = if name.starts_with("rdma") { c"librdmacm.so.1" } else { c"libibverbs.so.1" };
    // SAFETY: both strings end in a NUL. The library is never closed, so the address stays valid.
    unsafe {
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        if library.is_null() {
            return 0;
        }
        libc::dlsym(library, name.as_ptr().cast()).expose_provenance()
    }
}

/// Declares functions that are looked up at their first call, each with its result on a host that
/// lacks it.
macro_rules! load {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty, or $failure:expr;)*) => {
        functions! {$(
            fn $name($($argument: $type),*) -> $result {
                static ADDRESS: OnceLock<usize> = OnceLock::new();
                let address = *ADDRESS.get_or_init(|| find(concat!(stringify!($name), "\0")));
                if address == 0 {
                    c_int::unsupported();
                    return $failure;
                }
                let function = std::ptr::with_exposed_provenance::<c_void>(address);
                std::mem::transmute::<*const c_void, unsafe extern "C" fn($($type),*) -> $result>(function)($($argument),*)
            }
        )*}
    };
}

load! {
    ibv_get_device_index(device: *mut ibv_device) -> c_int, or -1;
    ibv_get_pkey_index(context: *mut ibv_context, port: u8, pkey: u16) -> c_int, or -1;
    ibv_import_device(descriptor: c_int) -> *mut ibv_context, or null_mut();
    ibv_import_dm(context: *mut ibv_context, handle: u32) -> *mut ibv_dm, or null_mut();
    ibv_import_mr(pd: *mut ibv_pd, handle: u32) -> *mut ibv_mr, or null_mut();
    ibv_import_pd(context: *mut ibv_context, handle: u32) -> *mut ibv_pd, or null_mut();
    ibv_query_qp_data_in_order(qp: *mut ibv_qp, opcode: ibv_wr_opcode::Type, flags: u32) -> c_int, or 0;
    ibv_rate_to_mbps(rate: ibv_rate::Type) -> c_int, or -1;
    ibv_rate_to_mult(rate: ibv_rate::Type) -> c_int, or -1;
    ibv_rereg_mr(mr: *mut ibv_mr, flags: c_int, pd: *mut ibv_pd, start: *mut c_void, length: usize, access: c_int) -> c_int, or -1;
    ibv_unimport_dm(dm: *mut ibv_dm) -> (), or ();
    ibv_unimport_mr(mr: *mut ibv_mr) -> (), or ();
    ibv_unimport_pd(pd: *mut ibv_pd) -> (), or ();
    rdma_create_srq(id: *mut rdma_cm_id, pd: *mut ibv_pd, attr: *mut ibv_srq_init_attr) -> c_int, or -1;
    rdma_create_srq_ex(id: *mut rdma_cm_id, attr: *mut ibv_srq_init_attr_ex) -> c_int, or -1;
    rdma_destroy_srq(id: *mut rdma_cm_id) -> (), or ();
    rdma_get_dst_port(id: *mut rdma_cm_id) -> u16, or 0;
    rdma_get_remote_ece(id: *mut rdma_cm_id, ece: *mut ibv_ece) -> c_int, or -1;
    rdma_get_src_port(id: *mut rdma_cm_id) -> u16, or 0;
    rdma_notify(id: *mut rdma_cm_id, event: ibv_event_type) -> c_int, or -1;
    rdma_reject_ece(id: *mut rdma_cm_id, data: *const c_void, length: u8) -> c_int, or -1;
    rdma_set_local_ece(id: *mut rdma_cm_id, ece: *mut ibv_ece) -> c_int, or -1;
}
