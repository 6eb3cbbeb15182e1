//! Works out which limit made a call fail, since the system returns only an error number.
//!
//! This code runs only after a call has failed, so it never refuses something that the device would
//! allow.

use crate::error::at_most;
use crate::*;

/// Checks `value` against a limit in the device's attributes.
fn within(what: &'static str, value: u32, limit: i32) -> Result<()> {
    at_most(what, value as usize, limit.max(0) as usize)
}

/// Checks an index against the length of its table.
fn in_table(what: &'static str, index: u32, len: u32) -> Result<()> {
    len.checked_sub(1).map_or(Ok(()), |last| at_most(what, index as usize, last as usize))
}

/// The name of one field of [`QpCaps`], and a function that accesses it.
type Size = (&'static str, fn(&mut QpCaps) -> &mut u32);

/// The sizes, in the order in which they are tried as the cause of a refusal.
const SIZES: [Size; 5] = [
    ("max_inline_data", |caps| &mut caps.max_inline_data),
    ("max_send_sge", |caps| &mut caps.max_send_sge),
    ("max_recv_sge", |caps| &mut caps.max_recv_sge),
    ("max_send_wr", |caps| &mut caps.max_send_wr),
    ("max_recv_wr", |caps| &mut caps.max_recv_wr),
];

impl Context {
    pub(crate) fn cq_refusal(&self, error: Error, entries: u32, vector: u32) -> Error {
        if entries == 0 {
            return error.explain(libc::EINVAL, "a completion queue needs at least one entry");
        }
        error.or_limit(|| {
            in_table("the interrupt vector", vector, self.num_comp_vectors())?;
            within("the size of the completion queue", entries, self.query()?.max_cqe)
        })
    }

    pub(crate) fn srq_refusal(&self, error: Error, max_wr: u32, max_sge: u32) -> Error {
        if max_wr == 0 {
            return error.explain(libc::EINVAL, "a shared receive queue needs at least one place");
        }
        error.or_limit(|| {
            let device = self.query()?;
            within("the size of the shared receive queue", max_wr, device.max_srq_wr)?;
            within("the number of buffers in a shared receive", max_sge, device.max_srq_sge)
        })
    }

    /// Finds the limit that made the creation of a queue pair fail. `grants` tests whether a queue
    /// pair with other sizes can be created.
    pub(crate) fn qp_refusal(
        &self,
        error: Error,
        caps: QpCaps,
        grants: impl Fn(QpCaps) -> bool,
    ) -> Error {
        let is_invalid = error.errno() == Some(libc::EINVAL);
        error.or_limit(|| {
            let device = self.query()?;
            within("max_send_wr", caps.max_send_wr, device.max_qp_wr)?;
            within("max_recv_wr", caps.max_recv_wr, device.max_qp_wr)?;
            within("max_send_sge", caps.max_send_sge, device.max_sge)?;
            within("max_recv_sge", caps.max_recv_sge, device.max_sge)?;
            // No attribute gives the limit of inline data, and the limits of the other sizes can
            // depend on one another. So they are found by trying.
            SIZES
                .into_iter()
                .filter(|_| is_invalid)
                .try_for_each(|size| search(size, caps, &grants))
        })
    }

    pub(crate) fn port_refusal(&self, error: Error, port: u8) -> Error {
        if port == 0 {
            return error.explain(libc::EINVAL, "ports are counted from 1");
        }
        error.or_limit(|| {
            at_most("the port number", port.into(), self.query()?.phys_port_cnt.into())
        })
    }

    pub(crate) fn gid_refusal(&self, error: Error, port: u8, index: u32) -> Error {
        error.or_limit(|| in_table("the GID index", index, self.query_port(port)?.gid_tbl_len))
    }

    pub(crate) fn pkey_refusal(&self, error: Error, port: u8, index: u16) -> Error {
        error.or_limit(|| {
            in_table("the P_Key index", index.into(), self.query_port(port)?.pkey_tbl_len.into())
        })
    }

    pub(crate) fn device_memory_refusal(&self, error: Error, len: usize) -> Error {
        error.or_limit(|| {
            at_most("the size of the device memory", len, saturated(self.query_ex()?.max_dm_size))
        })
    }

    pub(crate) fn registration_refusal(&self, error: Error, len: usize, pinned: bool) -> Error {
        let may_be_locked = pinned && matches!(error.errno(), Some(libc::ENOMEM | libc::EPERM));
        error.or_limit(|| {
            at_most("the size of the registration", len, saturated(self.query()?.max_mr_size))?;
            let Some((locked, limit)) = locked_memory().filter(|_| may_be_locked) else {
                return Ok(());
            };
            // The kernel counts whole pages, and memory that is not aligned reaches into one more.
            let what = "the number of bytes that the process would have locked (see ulimit -l)";
            let pages = len.div_ceil(sys::page_size()) + 1;
            at_most(what, locked.saturating_add(pages.saturating_mul(sys::page_size())), limit)
        })
    }
}

fn saturated(number: u64) -> usize {
    number.try_into().unwrap_or(usize::MAX)
}

/// Tests whether the refused `caps` would be granted if this one size were smaller. If so, returns
/// [`Error::Limit`] with the largest value that works.
fn search((what, size): Size, mut caps: QpCaps, grants: impl Fn(QpCaps) -> bool) -> Result<()> {
    let asked = *size(&mut caps);
    let mut grants = |value| {
        *size(&mut caps) = value;
        grants(caps)
    };
    let Some(mut granted) = [1, 0].into_iter().find(|&least| least < asked && grants(least)) else {
        return Ok(());
    };
    let mut refused = asked;
    while refused - granted > 1 {
        let middle = granted.midpoint(refused);
        *if grants(middle) { &mut granted } else { &mut refused } = middle;
    }
    at_most(what, asked as usize, granted as usize)
}

/// The bytes that the process has pinned, and its limit for them. `None` if no limit holds.
fn locked_memory() -> Option<(usize, usize)> {
    const CAP_IPC_LOCK: u64 = 1 << 14;
    let value = |file: &str, name: &str| {
        let text = std::fs::read_to_string(file).ok()?;
        let rest = text.lines().find_map(|line| line.strip_prefix(name))?;
        rest.split_whitespace().next().map(str::to_owned)
    };
    let status = |name| value("/proc/thread-self/status", name);
    // A capability that was granted inside a user namespace does not lift this limit.
    let is_exempt = u64::from_str_radix(&status("CapEff:")?, 16).ok()? & CAP_IPC_LOCK != 0
        && std::fs::read_to_string("/proc/self/uid_map")
            .map_or(true, |map| map.contains("4294967295"));
    let locked = status("VmPin:")?.parse::<usize>().ok()? * 1024;
    let limit = value("/proc/self/limits", "Max locked memory")?.parse().ok()?;
    (!is_exempt).then_some((locked, limit))
}
