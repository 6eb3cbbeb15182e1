//! The memory of the messages, and the marks of `--chk`.

use anyhow::{Context, Result, ensure};
use ib_verbs::{Access, OdpCaps, OdpOperations, Paging, ProtectionDomain, SgList, SharedMemory};

use crate::args::Args;

/// Every receive owns a buffer, so large messages get fewer receives than `--rx-depth`.
const RECEIVE_BYTES: usize = 4 << 20;

/// Messages in buffers, or in one piece of device memory.
pub(crate) struct Memory {
    /// One message for each receive, and one more to send.
    pub(crate) messages: Vec<SgList>,
    on_device: Option<SharedMemory>,
}

impl Memory {
    pub(crate) fn new(pd: &ProtectionDomain, args: &Args) -> Result<Self> {
        let count = 1 + (RECEIVE_BYTES / args.size.max(1)).clamp(1, args.rx_depth as usize);
        if args.dm {
            let available = pd.context().query_ex()?.max_dm_size;
            ensure!(
                available >= args.size.max(1) as u64,
                "the device has {available} bytes of memory of its own"
            );
            let memory = pd.share_on_device(args.size, Access::empty())?;
            let mut contents = vec![0; args.size];
            fill(&mut contents, args);
            memory.write(0, &contents)?;
            let messages =
                (0..count).map(|_| memory.span(0..args.size)).collect::<Result<_, _>>()?;
            return Ok(Self { messages, on_device: Some(memory) });
        }
        let buffers = pd.buffers_with(count, args.size.max(1), paging(pd, args)?);
        let mut messages = Vec::new();
        for mut buffer in buffers.context("cannot register the buffers")? {
            if args.prefetch {
                buffer.prefetch()?;
            }
            buffer.set_len(args.size)?;
            fill(&mut buffer, args);
            messages.push(buffer.into());
        }
        Ok(Self { messages, on_device: None })
    }

    /// The pages of `message` that lack the client's mark.
    pub(crate) fn unmarked_pages(&self, message: &SgList) -> Result<Vec<usize>> {
        let mut contents = message.iter().flatten().copied().collect::<Vec<u8>>();
        if let Some(memory) = &self.on_device {
            contents.resize(memory.size(), 0);
            memory.read(0, &mut contents)?;
        }
        let marks = contents.iter().step_by(page_size::get());
        Ok(marks.enumerate().filter(|&(_, &mark)| mark != 0).map(|(page, _)| page).collect())
    }
}

/// A client with `--chk` marks each page by a zero at its start.
fn fill(message: &mut [u8], args: &Args) {
    message.fill(0x7b);
    if args.chk && args.host.is_some() {
        message.iter_mut().step_by(page_size::get()).for_each(|mark| *mark = 0);
    }
}

fn paging(pd: &ProtectionDomain, args: &Args) -> Result<Paging> {
    if !args.odp && !args.iodp {
        return Ok(Paging::Pinned);
    }
    let attr = pd.context().query_ex()?;
    ensure!(
        attr.general_odp_caps.contains(OdpCaps::SUPPORT)
            && attr.rc_odp_caps.contains(OdpOperations::SEND | OdpOperations::RECV),
        "the device cannot page on demand for reliable sends and receives"
    );
    if !args.iodp {
        return Ok(Paging::OnDemand);
    }
    ensure!(
        attr.general_odp_caps.contains(OdpCaps::SUPPORT_IMPLICIT),
        "the device cannot page the whole address space on demand"
    );
    Ok(Paging::Implicit)
}
