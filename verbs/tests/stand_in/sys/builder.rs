//! The `ibv_wr_*` calls, which post everything between a start and a completion, or nothing.

use std::cell::RefCell;
use std::mem::zeroed;
use std::ptr::null_mut;

use ib_verbs::ffi::ibv_wr_opcode::*;
use ib_verbs::ffi::*;
use libc::{c_int, c_void};

use super::{SENDS_LEFT, habits, refuse};

struct Built {
    wr: ibv_send_wr,
    memory: Vec<ibv_sge>,
    /// The calls that built it.
    text: String,
}

thread_local! {
    static BUILT: RefCell<Vec<Built>> = RefCell::default();
    /// For each doorbell, the calls that built its requests.
    pub(crate) static DOORBELLS: RefCell<Vec<Vec<String>>> = RefCell::default();
}

unsafe fn begin(qp: *mut ibv_qp_ex, opcode: u32, text: String) {
    let wr = ibv_send_wr { wr_id: (*qp).wr_id, send_flags: (*qp).wr_flags, opcode, ..zeroed() };
    BUILT.with_borrow_mut(|built| built.push(Built { wr, memory: Vec::new(), text }));
}

fn amend(change: impl FnOnce(&mut Built)) {
    BUILT.with_borrow_mut(|built| change(built.last_mut().unwrap()));
}

pub(super) unsafe extern "C" fn create_qp_ex(
    _: *mut ibv_context,
    attr: *mut ibv_qp_init_attr_ex,
) -> *mut ibv_qp {
    unsafe extern "C" fn start(_: *mut ibv_qp_ex) {}
    unsafe extern "C" fn send(qp: *mut ibv_qp_ex) {
        begin(qp, IBV_WR_SEND, "send".into());
    }
    unsafe extern "C" fn send_imm(qp: *mut ibv_qp_ex, immediate: u32) {
        begin(qp, IBV_WR_SEND_WITH_IMM, format!("send with {}", u32::from_be(immediate)));
    }
    unsafe extern "C" fn write(qp: *mut ibv_qp_ex, rkey: u32, addr: u64) {
        begin(qp, IBV_WR_RDMA_WRITE, format!("write {addr}/{rkey}"));
    }
    unsafe extern "C" fn write_imm(qp: *mut ibv_qp_ex, rkey: u32, addr: u64, immediate: u32) {
        begin(
            qp,
            IBV_WR_RDMA_WRITE_WITH_IMM,
            format!("write {addr}/{rkey} with {}", u32::from_be(immediate)),
        );
    }
    unsafe extern "C" fn read(qp: *mut ibv_qp_ex, rkey: u32, addr: u64) {
        begin(qp, IBV_WR_RDMA_READ, format!("read {addr}/{rkey}"));
    }
    unsafe extern "C" fn set_ud_addr(_: *mut ibv_qp_ex, ah: *mut ibv_ah, qp_num: u32, qkey: u32) {
        assert!(!ah.is_null());
        amend(|built| built.text += &format!(", peer {qp_num}/{qkey}"));
    }
    unsafe extern "C" fn set_sge(qp: *mut ibv_qp_ex, lkey: u32, addr: u64, length: u32) {
        set_sge_list(qp, 1, &ibv_sge { addr, length, lkey });
    }
    unsafe extern "C" fn set_sge_list(_: *mut ibv_qp_ex, count: usize, list: *const ibv_sge) {
        amend(|built| {
            built.memory = std::slice::from_raw_parts(list, count).to_vec();
            built.text +=
                &format!(", {:?}", Vec::from_iter(built.memory.iter().map(|entry| entry.length)));
        });
    }
    unsafe extern "C" fn set_inline_data(_: *mut ibv_qp_ex, _: *mut c_void, length: usize) {
        amend(|built| built.text += &format!(", {length} inline"));
    }
    unsafe extern "C" fn complete(qp: *mut ibv_qp_ex) -> c_int {
        let mut all = BUILT.take();
        if SENDS_LEFT.get() < all.len() as u64 {
            return libc::ENOMEM;
        }
        for Built { wr, memory, .. } in &mut all {
            (wr.sg_list, wr.num_sge) = (memory.as_mut_ptr(), memory.len() as c_int);
            assert_eq!(ibv_post_send(qp.cast(), wr, &mut null_mut()), 0);
        }
        DOORBELLS
            .with_borrow_mut(|rung| rung.push(all.into_iter().map(|built| built.text).collect()));
        0
    }
    if (*attr).send_ops_flags & habits::UNSUPPORTED.get() != 0 {
        return refuse(libc::EOPNOTSUPP);
    }
    let Some(qp) = super::ibv_create_qp((*attr).pd, attr.cast()).cast::<ibv_qp_ex>().as_mut()
    else {
        return null_mut();
    };
    habits::declare(&mut qp.qp_base, (*attr).send_ops_flags);
    qp.wr_start = Some(start);
    qp.wr_complete = Some(complete);
    qp.wr_send = Some(send);
    qp.wr_send_imm = Some(send_imm);
    qp.wr_rdma_write = Some(write);
    qp.wr_rdma_write_imm = Some(write_imm);
    qp.wr_rdma_read = Some(read);
    qp.wr_set_sge = Some(set_sge);
    qp.wr_set_sge_list = Some(set_sge_list);
    qp.wr_set_ud_addr = Some(set_ud_addr);
    qp.wr_set_inline_data = Some(set_inline_data);
    &mut qp.qp_base
}
