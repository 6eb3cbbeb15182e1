//! The C interface of libibverbs and librdmacm, for calls on raw handles.
//!
//! Every object has `as_raw`. The pointer is valid for as long as the object, and stays the
//! object's: do not destroy it, or change its context pointer. Post under a
//! [`raw_wr_id`](crate::raw_wr_id). A completion that you poll yourself keeps its buffers until its
//! queue pair is reset or dropped.
//!
//! Everything that is here with the feature `rdma-sys` is also here with `mummy`, and has the same
//! signature. `mummy` adds a part of `mlx5dv`, and the names of newer headers.
//!
//! A function of libibverbs that has no safe counterpart is an alias of this module: call it from
//! here. The bindings lack a few, such as `ibv_wr_atomic_write`, the conversions to `ibv_rate`, and
//! the helpers for providers. Call those from a C file of your own, with the same raw handles.

#![doc(alias = "ibv_alloc_null_mr", alias = "ibv_attach_counters_point_flow")]
#![doc(alias = "ibv_attach_mcast", alias = "ibv_close_xrcd")]
#![doc(alias = "ibv_copy_ah_attr_from_kern", alias = "ibv_copy_path_rec_from_kern")]
#![doc(alias = "ibv_copy_path_rec_to_kern", alias = "ibv_copy_qp_attr_from_kern")]
#![doc(alias = "ibv_cq_ex_to_cq", alias = "ibv_create_counters", alias = "ibv_create_flow")]
#![doc(alias = "ibv_create_flow_action_esp", alias = "ibv_create_rwq_ind_table")]
#![doc(alias = "ibv_create_srq_ex", alias = "ibv_create_wq", alias = "ibv_destroy_counters")]
#![doc(alias = "ibv_destroy_flow", alias = "ibv_destroy_flow_action")]
#![doc(alias = "ibv_destroy_rwq_ind_table", alias = "ibv_destroy_wq")]
#![doc(alias = "ibv_detach_mcast", alias = "ibv_dofork_range", alias = "ibv_dontfork_range")]
#![doc(alias = "ibv_flow_label_to_udp_sport", alias = "ibv_get_device_index")]
#![doc(alias = "ibv_get_srq_num", alias = "ibv_get_sysfs_path", alias = "ibv_import_device")]
#![doc(alias = "ibv_import_dm", alias = "ibv_import_mr", alias = "ibv_import_pd")]
#![doc(alias = "ibv_inc_rkey", alias = "ibv_is_qpt_supported", alias = "ibv_modify_cq")]
#![doc(alias = "ibv_modify_flow_action_esp", alias = "ibv_modify_qp_rate_limit")]
#![doc(alias = "ibv_modify_wq", alias = "ibv_open_qp", alias = "ibv_open_xrcd")]
#![doc(alias = "ibv_post_srq_ops", alias = "ibv_post_wq_recv", alias = "ibv_query_ece")]
#![doc(alias = "ibv_query_qp_data_in_order", alias = "ibv_query_rt_values_ex")]
#![doc(alias = "ibv_rate_to_mbps", alias = "ibv_rate_to_mult", alias = "ibv_read_counters")]
#![doc(alias = "ibv_read_sysfs_file", alias = "ibv_reg_mr_iova", alias = "ibv_reg_mr_iova2")]
#![doc(alias = "ibv_register_driver", alias = "ibv_rereg_mr", alias = "ibv_resize_cq")]
#![doc(alias = "ibv_resolve_eth_l2_from_gid", alias = "ibv_set_ece", alias = "ibv_unimport_dm")]
#![doc(alias = "ibv_unimport_mr", alias = "ibv_unimport_pd")]
#![doc(alias = "ibv_wc_read_completion_wallclock_ns", alias = "ibv_wc_read_cvlan")]
#![doc(alias = "ibv_wc_read_dlid_path_bits", alias = "ibv_wc_read_flow_tag")]
#![doc(alias = "ibv_wc_read_tm_info", alias = "ibv_wr_abort", alias = "ibv_wr_atomic_write")]
#![doc(alias = "ibv_wr_send_tso", alias = "ibv_wr_set_inline_data_list")]
#![doc(alias = "ibv_wr_set_xrc_srqn", alias = "mbps_to_ibv_rate", alias = "mult_to_ibv_rate")]
#![doc(alias = "verbs_get_ctx")]

#[cfg(feature = "mummy")]
pub use rdma_mummy_sys::*;
#[cfg(not(feature = "mummy"))]
pub use rdma_sys::*;

/// Defines the public functions of this module.
macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[doc = concat!("`", stringify!($name), "` of rdma-core.")]
        ///
        /// # Safety
        /// As in C.
        #[inline]
        pub unsafe fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller keeps the contract of the C function.
            unsafe { $body }
        }
    )*};
}

mod inline;
#[cfg(feature = "mummy")]
mod unloaded;

// A name that is listed takes the place of the binding's own, which comes from a glob.
pub(super) use inline::query_port_without_provider;
pub use inline::{
    ibv_advise_mr, ibv_alloc_dm, ibv_alloc_mw, ibv_alloc_null_mr, ibv_alloc_parent_domain,
    ibv_alloc_td, ibv_attach_counters_point_flow, ibv_close_xrcd, ibv_create_counters,
    ibv_create_cq_ex, ibv_create_flow, ibv_create_flow_action_esp, ibv_create_qp_ex,
    ibv_create_rwq_ind_table, ibv_create_srq_ex, ibv_create_wq, ibv_dealloc_td,
    ibv_destroy_counters, ibv_destroy_flow, ibv_destroy_flow_action, ibv_destroy_rwq_ind_table,
    ibv_destroy_wq, ibv_free_dm, ibv_get_srq_num, ibv_modify_cq, ibv_modify_flow_action_esp,
    ibv_modify_qp_rate_limit, ibv_modify_wq, ibv_open_qp, ibv_open_xrcd, ibv_post_srq_ops,
    ibv_query_device_ex, ibv_query_port, ibv_query_rt_values_ex, ibv_read_counters, ibv_reg_dm_mr,
};
#[cfg(feature = "mummy")]
pub use unloaded::{
    ibv_get_device_index, ibv_get_pkey_index, ibv_import_device, ibv_import_dm, ibv_import_mr,
    ibv_import_pd, ibv_query_qp_data_in_order, ibv_rate_to_mbps, ibv_rate_to_mult, ibv_rereg_mr,
    ibv_unimport_dm, ibv_unimport_mr, ibv_unimport_pd, rdma_create_srq, rdma_create_srq_ex,
    rdma_destroy_srq, rdma_get_dst_port, rdma_get_remote_ece, rdma_get_src_port, rdma_notify,
    rdma_reject_ece, rdma_set_local_ece,
};

// Only rdma-sys has these internals of the C headers. They are hidden, so that no program comes to
// need them and then breaks when another crate turns `mummy` on.
#[cfg(not(feature = "mummy"))]
#[allow(hidden_glob_reexports, unused_imports)]
use rdma_sys::{
    ___ibv_query_port, __ibv_get_device_list, __ibv_reg_mr, __ibv_reg_mr_iova, __uint8_t,
    __uint16_t, __uint32_t, __uint64_t,
};

/// The result of a C function.
trait Failure {
    /// Sets `errno` to `EOPNOTSUPP`, and returns what a verb that the provider lacks returns.
    fn unsupported() -> Self;
}

impl Failure for libc::c_int {
    fn unsupported() -> Self {
        // SAFETY: each thread has an `errno` of its own.
        unsafe { *libc::__errno_location() = libc::EOPNOTSUPP };
        libc::EOPNOTSUPP
    }
}

impl<T> Failure for *mut T {
    fn unsupported() -> Self {
        libc::c_int::unsupported();
        std::ptr::null_mut()
    }
}
