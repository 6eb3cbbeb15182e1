//! One connection of the sender.

use std::net::SocketAddr;
use std::ops::Range;
use std::time::Duration;

use ib_verbs::cm::{Config, Connection, Route};
use ib_verbs::*;

use crate::pool::MAX_MANIFEST;

pub(crate) const CONNECT_TIMEOUT: Option<Duration> = Some(Duration::from_secs(10));
/// After this long without a completion, the link probes whether the receiver's host is alive.
const PROBE_AFTER: Option<Duration> = Some(Duration::from_secs(1));
/// The writes in flight, and how many of them are posted at once and share one completion.
const DEPTH: usize = 128;
const GROUP: usize = 32;

/// A connection to the receiver over one adapter. After any error, drop it and connect again.
pub(crate) struct Link {
    /// The receiver's pool, under the key of its adapter.
    pub(crate) remote: RemoteRegion,
    _connection: Connection,
    qp: QueuePair<Reliable>,
    cq: CompletionQueue,
    /// The spans of the pool that are not posted. Each is aimed at one block after another.
    spans: Vec<SgList>,
    /// The buffer for manifests, unless it is posted.
    manifest: Option<Buffer>,
    /// The signalled requests on the send queue.
    in_flight: usize,
}

impl Link {
    pub(crate) fn connect(
        peer: SocketAddr,
        config: &Config,
        pd: &ProtectionDomain,
        pool: &SharedMemory,
    ) -> Result<Self> {
        let mut route = Route::resolve(peer, config, CONNECT_TIMEOUT)?;
        let cq = pd.context().create_cq(2 * DEPTH as u32)?;
        let caps = QpCaps { max_send_wr: DEPTH as u32, max_recv_wr: 1, ..QpCaps::default() };
        let mut qp = route.create_qp(&pd.qp_builder(&cq, &cq).caps(caps))?;
        let connection = route.connect(&mut qp, &[], CONNECT_TIMEOUT)?;
        let remote = connection
            .private_data()
            .first_chunk()
            .ok_or(Error::Invalid("the peer named no pool"))?;
        Ok(Self {
            remote: RemoteRegion::from_bytes(remote)?,
            _connection: connection,
            qp,
            cq,
            spans: (0..DEPTH).map(|_| pool.span(0..0)).collect::<Result<_>>()?,
            manifest: Some(pd.buffer(MAX_MANIFEST)?),
            in_flight: 0,
        })
    }

    /// Writes ranges of the pool to ranges of the receiver's, and waits until all have arrived.
    pub(crate) fn write(
        &mut self,
        moves: impl Iterator<Item = (Range<usize>, Range<usize>)>,
    ) -> Result<()> {
        let (mut moves, mut group) = (moves.peekable(), Vec::with_capacity(GROUP));
        while let Some((from, to)) = moves.next() {
            let mut span = loop {
                match self.spans.pop() {
                    Some(span) => break span,
                    None => _ = self.complete()?,
                }
            };
            span.aim(from)?;
            let request = SendRequest::write(0, span, self.remote.at(to)?);
            if group.len() + 1 < GROUP && moves.peek().is_some() {
                group.push(request.unsignalled());
            } else {
                self.qp.post_send_batch(group.drain(..).chain([request]))?;
                self.in_flight += 1;
            }
        }
        while self.in_flight > 0 {
            self.complete()?;
        }
        Ok(())
    }

    /// Has the receiver check the blocks of a manifest, and returns how many it found wrong.
    pub(crate) fn check(&mut self, manifest: &[u8]) -> Result<u32> {
        let mut buffer = self.manifest.take().ok_or(Error::Invalid("the link has failed"))?;
        buffer.set(manifest)?;
        self.qp.post_recv(0, SgList::new())?;
        self.qp.post_send(SendRequest::send(0, buffer))?;
        self.in_flight += 1;
        let mut answer = None;
        loop {
            answer = answer.or(self.complete()?);
            if let (Some(wrong), 0) = (answer, self.in_flight) {
                return Ok(wrong);
            }
        }
    }

    /// Waits for one completion, and keeps its memory for reuse. If the completion is the
    /// receiver's answer, returns the number in it.
    fn complete(&mut self) -> Result<Option<u32>> {
        let done = loop {
            if let Some(done) = self.cq.wait(PROBE_AFTER)? {
                break done;
            }
            // A host that loses power sends no disconnect. We find out only when a request fails.
            if self.in_flight == 0 {
                self.qp.post_send(SendRequest::write(0, SgList::new(), self.remote.start()))?;
                self.in_flight += 1;
            }
        };
        done.result()?;
        match done.opcode() {
            Some(Opcode::Receive) => {
                return done
                    .immediate()
                    .map(Some)
                    .ok_or(Error::Invalid("the peer's answer has no number"));
            }
            Some(Opcode::Send) => self.manifest = done.into_buffer(),
            _ => {
                let (own, mut earlier) = done.into_parts();
                self.spans.extend(Some(own).filter(|own| !own.is_empty()));
                self.spans.extend(std::iter::from_fn(|| earlier.pop_piece()));
            }
        }
        self.in_flight -= 1;
        Ok(None)
    }
}
