//! The receiver, which lets the sender write to its pool and then checks the blocks.

use std::time::Duration;

use anyhow::{Context as _, Result};
use ib_verbs::cm::{Config, Incoming, Listener};
use ib_verbs::{Access, ProtectionDomain, SendRequest, SgList, SharedMemory};

use crate::ReceiveArgs;
use crate::pool::{MAX_MANIFEST, read_manifest};

const ACCEPT_TIMEOUT: Option<Duration> = Some(Duration::from_secs(30));

pub(crate) fn run(args: &ReceiveArgs) -> Result<()> {
    let (mut listeners, mut pds) = (Vec::new(), Vec::new());
    for &address in &args.addresses {
        let listener = Listener::bind(address, &Config::default())
            .with_context(|| format!("cannot listen on {address}"))?;
        let context = listener
            .context()
            .with_context(|| format!("{address} is not the address of one adapter"))?;
        pds.push(context.create_pd()?);
        listeners.push(listener);
    }
    let pool = pds[0].memory().also_on(&pds).share(args.pool, Access::REMOTE_WRITE);
    let pool = &pool.context("cannot register the pool")?;
    std::thread::scope(|scope| {
        for (mut listener, pd) in listeners.into_iter().zip(&pds) {
            let name = pd.context().device().name();
            println!("{name}: listening on {}", listener.local_addr());
            scope.spawn(move || {
                loop {
                    match listener.next_request(None) {
                        Ok(request) => drop(
                            request.map(|request| scope.spawn(move || serve(request, pd, pool))),
                        ),
                        Err(error) if error.errno() == Some(libc::ENODEV) => {
                            return eprintln!("{name}: {error}");
                        }
                        Err(error) => eprintln!("{name}: a request was turned down: {error}"),
                    }
                }
            });
        }
    });
    anyhow::bail!("every adapter is gone")
}

fn serve(request: Incoming, pd: &ProtectionDomain, pool: &SharedMemory) {
    let (name, sender, mut checked) = (pd.context().device().name(), request.peer_addr(), 0);
    let Err(error) = check_batches(request, pd, pool, &mut checked);
    println!("{name}: {sender} is gone, after {checked} good blocks ({error:#})");
}

/// Answers each manifest with the number of its blocks that are wrong. When the sender disconnects
/// or dies, the receive is flushed, and that ends the wait.
fn check_batches(
    mut request: Incoming,
    pd: &ProtectionDomain,
    pool: &SharedMemory,
    checked: &mut usize,
) -> Result<std::convert::Infallible> {
    let mut cq = pd.context().create_cq(128)?;
    let mut qp = request.create_qp(&pd.qp_builder(&cq, &cq))?;
    qp.post_recv(0, pd.buffer(MAX_MANIFEST)?)?;
    let _connection =
        request.accept(&mut qp, &pool.remote_region_on(pd)?.to_bytes(), ACCEPT_TIMEOUT)?;
    loop {
        let done = cq.wait(None)?.context("the wait has no end")?;
        done.result()?;
        let len = done.byte_len();
        // The completion of an answer has no buffer.
        let Some(manifest) = done.into_buffer() else { continue };
        let mut wrong = 0;
        for block in read_manifest(&manifest[..len])? {
            if block.is_intact(pool)? { *checked += 1 } else { wrong += 1 }
        }
        qp.post_recv(0, manifest)?;
        qp.post_send(SendRequest::send_with_immediate(0, SgList::new(), wrong))?;
    }
}
