//! The `unsafe` calls that a program would make.

use ib_verbs::*;

/// The addresses from here on stand for a GPU's. No process can map them.
pub(crate) const GPU: u64 = 1 << 60;

pub(crate) fn no_raw_entries() -> RawList<'static> {
    unsafe { RawList::new(&[]) }
}

pub(crate) fn gpu_memory<O: Send + 'static>(
    options: MemoryBuilder<'_>,
    owner: O,
    len: usize,
) -> Result<GpuMemory, Refused<O>> {
    unsafe { options.register_gpu(owner, GPU, len, Access::REMOTE_WRITE) }
}

/// Makes a pair from the attributes of `maker`, declaring `operations` unless they are zero, and
/// has `adopter` adopt it as a `U`. A pair that is refused is destroyed.
pub(crate) fn adopt<T: Transport, U: Transport>(
    maker: &QpBuilder,
    adopter: &QpBuilder,
    operations: u64,
) -> Result<QueuePair<U>> {
    let mut attr = maker.init_attr::<T>();
    if operations != 0 {
        attr.comp_mask |= ffi::ibv_qp_init_attr_mask::IBV_QP_INIT_ATTR_SEND_OPS_FLAGS.0;
        attr.send_ops_flags = operations;
    }
    unsafe {
        let raw = ffi::ibv_create_qp_ex((*attr.pd).context, &mut attr);
        adopter
            .adopt(raw, &attr)
            .inspect_err(|_| _ = (!raw.is_null()).then(|| ffi::ibv_destroy_qp(raw)))
    }
}

/// The caller must keep the domain's pairs to one thread.
pub(crate) fn in_thread_domain(builder: QpBuilder, domain: &ThreadDomain) -> QpBuilder {
    unsafe { builder.thread_domain(domain) }
}

pub(crate) fn is_in_a_thread_domain(qp: &QueuePair<Reliable>) -> bool {
    unsafe { (*(*qp.as_raw()).pd).handle == 1 }
}
