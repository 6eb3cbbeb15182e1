//! The functions that `verbs.h` defines inline and that call the provider's extended operations.
//!
//! Each binding has its own translation of them. Those of rdma-sys never find the provider's
//! function, and return an `Option` where C and rdma-mummy-sys return a pointer.

use std::mem::zeroed;

use libc::{EOPNOTSUPP, c_int};

use super::*;
use crate::sys::extended_verb;

/// Declares functions that only pass their arguments on to an operation of a context.
macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $verb:ident of $context:expr;)*) => {
        functions! {$(
            fn $name($($argument: $type),*) -> $result {
                extended_verb!($context, $verb).map_or_else(Failure::unsupported, |verb| verb($($argument),*))
            }
        )*}
    };
}

forward! {
    ibv_advise_mr(pd: *mut ibv_pd, advice: ibv_advise_mr_advice, flags: u32, list: *mut ibv_sge, count: u32) -> c_int
        = advise_mr of (*pd).context;
    ibv_alloc_dm(context: *mut ibv_context, attr: *mut ibv_alloc_dm_attr) -> *mut ibv_dm
        = alloc_dm of context;
    ibv_alloc_null_mr(pd: *mut ibv_pd) -> *mut ibv_mr
        = alloc_null_mr of (*pd).context;
    ibv_alloc_parent_domain(context: *mut ibv_context, attr: *mut ibv_parent_domain_init_attr) -> *mut ibv_pd
        = alloc_parent_domain of context;
    ibv_alloc_td(context: *mut ibv_context, attr: *mut ibv_td_init_attr) -> *mut ibv_td
        = alloc_td of context;
    ibv_attach_counters_point_flow(counters: *mut ibv_counters, attr: *mut ibv_counter_attach_attr, flow: *mut ibv_flow) -> c_int
        = attach_counters_point_flow of (*counters).context;
    ibv_close_xrcd(xrcd: *mut ibv_xrcd) -> c_int
        = close_xrcd of (*xrcd).context;
    ibv_create_counters(context: *mut ibv_context, attr: *mut ibv_counters_init_attr) -> *mut ibv_counters
        = create_counters of context;
    ibv_create_cq_ex(context: *mut ibv_context, attr: *mut ibv_cq_init_attr_ex) -> *mut ibv_cq_ex
        = create_cq_ex of context;
    ibv_create_flow(qp: *mut ibv_qp, attr: *mut ibv_flow_attr) -> *mut ibv_flow
        = ibv_create_flow of (*qp).context;
    ibv_create_flow_action_esp(context: *mut ibv_context, attr: *mut ibv_flow_action_esp_attr) -> *mut ibv_flow_action
        = create_flow_action_esp of context;
    ibv_create_rwq_ind_table(context: *mut ibv_context, attr: *mut ibv_rwq_ind_table_init_attr) -> *mut ibv_rwq_ind_table
        = create_rwq_ind_table of context;
    ibv_dealloc_td(td: *mut ibv_td) -> c_int
        = dealloc_td of (*td).context;
    ibv_destroy_counters(counters: *mut ibv_counters) -> c_int
        = destroy_counters of (*counters).context;
    ibv_destroy_flow(flow: *mut ibv_flow) -> c_int
        = ibv_destroy_flow of (*flow).context;
    ibv_destroy_flow_action(action: *mut ibv_flow_action) -> c_int
        = destroy_flow_action of (*action).context;
    ibv_destroy_rwq_ind_table(table: *mut ibv_rwq_ind_table) -> c_int
        = destroy_rwq_ind_table of (*table).context;
    ibv_destroy_wq(wq: *mut ibv_wq) -> c_int
        = destroy_wq of (*wq).context;
    ibv_free_dm(dm: *mut ibv_dm) -> c_int
        = free_dm of (*dm).context;
    ibv_get_srq_num(srq: *mut ibv_srq, number: *mut u32) -> c_int
        = get_srq_num of (*srq).context;
    ibv_modify_cq(cq: *mut ibv_cq, attr: *mut ibv_modify_cq_attr) -> c_int
        = modify_cq of (*cq).context;
    ibv_modify_flow_action_esp(action: *mut ibv_flow_action, attr: *mut ibv_flow_action_esp_attr) -> c_int
        = modify_flow_action_esp of (*action).context;
    ibv_modify_qp_rate_limit(qp: *mut ibv_qp, attr: *mut ibv_qp_rate_limit_attr) -> c_int
        = modify_qp_rate_limit of (*qp).context;
    ibv_modify_wq(wq: *mut ibv_wq, attr: *mut ibv_wq_attr) -> c_int
        = modify_wq of (*wq).context;
    ibv_open_qp(context: *mut ibv_context, attr: *mut ibv_qp_open_attr) -> *mut ibv_qp
        = open_qp of context;
    ibv_open_xrcd(context: *mut ibv_context, attr: *mut ibv_xrcd_init_attr) -> *mut ibv_xrcd
        = open_xrcd of context;
    ibv_query_rt_values_ex(context: *mut ibv_context, values: *mut ibv_values_ex) -> c_int
        = query_rt_values of context;
    ibv_read_counters(counters: *mut ibv_counters, values: *mut u64, count: u32, flags: u32) -> c_int
        = read_counters of (*counters).context;
    ibv_reg_dm_mr(pd: *mut ibv_pd, dm: *mut ibv_dm, offset: u64, length: usize, access: u32) -> *mut ibv_mr
        = reg_dm_mr of (*pd).context;
}

unsafe extern "C" {
    /// The library's own function, to which the bindings give different names.
    #[link_name = "ibv_query_port"]
    pub(in crate::sys) fn query_port_without_provider(
        context: *mut ibv_context,
        port: u8,
        attr: *mut ibv_port_attr,
    ) -> c_int;
}

functions! {
    fn ibv_alloc_mw(pd: *mut ibv_pd, kind: ibv_mw_type::Type) -> *mut ibv_mw {
        (*(*pd).context).ops.alloc_mw.map_or_else(Failure::unsupported, |alloc| alloc(pd, kind))
    }

    fn ibv_create_qp_ex(context: *mut ibv_context, attr: *mut ibv_qp_init_attr_ex) -> *mut ibv_qp {
        if (*attr).comp_mask == ibv_qp_init_attr_mask::IBV_QP_INIT_ATTR_PD.0 {
            return ibv_create_qp((*attr).pd, attr.cast());
        }
        let create = extended_verb!(context, create_qp_ex);
        create.map_or_else(Failure::unsupported, |create| create(context, attr))
    }

    fn ibv_create_srq_ex(context: *mut ibv_context, attr: *mut ibv_srq_init_attr_ex) -> *mut ibv_srq {
        let with_pd = ibv_srq_init_attr_mask::IBV_SRQ_INIT_ATTR_PD.0;
        let with_type = with_pd | ibv_srq_init_attr_mask::IBV_SRQ_INIT_ATTR_TYPE.0;
        let mask = (*attr).comp_mask;
        if mask == with_pd || mask == with_type && (*attr).srq_type == ibv_srq_type::IBV_SRQT_BASIC {
            return ibv_create_srq((*attr).pd, attr.cast());
        }
        let create = extended_verb!(context, create_srq_ex);
        create.map_or_else(Failure::unsupported, |create| create(context, attr))
    }

    fn ibv_create_wq(context: *mut ibv_context, attr: *mut ibv_wq_init_attr) -> *mut ibv_wq {
        let create = extended_verb!(context, create_wq);
        let wq = create.map_or_else(Failure::unsupported, |create| create(context, attr));
        if !wq.is_null() {
            ((*wq).wq_context, (*wq).events_completed) = ((*attr).wq_context, 0);
            libc::pthread_mutex_init((&raw mut (*wq).mutex).cast(), std::ptr::null());
            libc::pthread_cond_init((&raw mut (*wq).cond).cast(), std::ptr::null());
        }
        wq
    }

    fn ibv_post_srq_ops(srq: *mut ibv_srq, first: *mut ibv_ops_wr, bad: *mut *mut ibv_ops_wr) -> c_int {
        let Some(post) = extended_verb!((*srq).context, post_srq_ops) else {
            *bad = first;
            return EOPNOTSUPP;
        };
        post(srq, first, bad)
    }

    fn ibv_query_device_ex(
        context: *mut ibv_context,
        input: *const ibv_query_device_ex_input,
        attr: *mut ibv_device_attr_ex
    ) -> c_int {
        if input.as_ref().is_some_and(|input| input.comp_mask != 0) {
            return libc::EINVAL;
        }
        let query = extended_verb!(context, query_device_ex);
        match query.map(|query| query(context, input, attr, size_of::<ibv_device_attr_ex>())) {
            None | Some(libc::ENOSYS | EOPNOTSUPP) => {
                attr.write(zeroed());
                ibv_query_device(context, &raw mut (*attr).orig_attr)
            }
            Some(status) => status,
        }
    }

    fn ibv_query_port(context: *mut ibv_context, port: u8, attr: *mut ibv_port_attr) -> c_int {
        attr.write(zeroed());
        match extended_verb!(context, query_port) {
            Some(query) => query(context, port, attr, size_of::<ibv_port_attr>()),
            None => query_port_without_provider(context, port, attr),
        }
    }
}
