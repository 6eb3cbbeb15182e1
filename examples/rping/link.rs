//! One end's queues, and the 16-byte messages by which the two ends take turns.

use anyhow::{Context as _, Result, bail, ensure};
use ib_verbs::cm::Connection;
use ib_verbs::{
    Buffer, CompletionQueue, Context, ProtectionDomain, QpBuilder, QueuePair, Reliable, RemoteAddr,
    RemoteRegion, SendRequest, Status,
};

/// A message holds an address, a key and a 32-bit size, all big-endian. The client ignores the
/// contents of the server's messages.
const MESSAGE_LEN: usize = 16;

const RECEIVE: u32 = 1;
const SEND: u32 = 2;
pub(crate) const TRANSFER: u32 = 3;

/// One of the two ends closed the connection.
#[derive(Debug)]
pub(crate) struct Disconnected;

impl std::fmt::Display for Disconnected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the peer disconnected")
    }
}

pub(crate) struct Link {
    qp: QueuePair<Reliable>,
    cq: CompletionQueue,
    /// The buffers that are free for sending.
    spare: Vec<Buffer>,
    /// The peer's message, if it came and was not yet asked for.
    received: Option<[u8; MESSAGE_LEN]>,
}

impl Link {
    pub(crate) fn new(
        context: Context,
        create_qp: impl FnOnce(&QpBuilder) -> ib_verbs::Result<QueuePair<Reliable>>,
    ) -> Result<Self> {
        let (pd, cq) = (context.create_pd()?, context.create_cq(16)?);
        let mut qp = create_qp(&pd.qp_builder(&cq, &cq))?;
        qp.post_recv(RECEIVE, pd.buffer(MESSAGE_LEN)?)?;
        Ok(Self { qp, cq, spare: pd.buffers(2, MESSAGE_LEN)?, received: None })
    }

    pub(crate) fn qp(&mut self) -> &mut QueuePair<Reliable> {
        &mut self.qp
    }

    pub(crate) fn pd(&self) -> &ProtectionDomain {
        self.qp.pd()
    }

    /// Runs `work`, and disconnects.
    pub(crate) fn run(
        &mut self,
        connection: Connection,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let outcome = work(self);
        let disconnected = connection.disconnect();
        outcome.and(disconnected.map_err(Into::into))
    }

    /// Sends the address, key and size of `region`. With `None`, the message only tells the peer
    /// that it is its turn.
    pub(crate) fn send(&mut self, region: Option<RemoteRegion>) -> Result<()> {
        let mut message = loop {
            match self.spare.pop() {
                Some(buffer) => break buffer,
                None => drop(self.complete()?),
            }
        };
        if let Some(region) = region {
            message[..8].copy_from_slice(&region.start().addr.to_be_bytes());
            message[8..12].copy_from_slice(&region.start().rkey.to_be_bytes());
            message[12..].copy_from_slice(&u32::try_from(region.size())?.to_be_bytes());
        }
        Ok(self.qp.post_send(SendRequest::send(SEND, message))?)
    }

    /// Waits for the peer's next message.
    pub(crate) fn receive(&mut self) -> Result<[u8; MESSAGE_LEN]> {
        loop {
            match self.received.take() {
                Some(message) => return Ok(message),
                None => drop(self.complete()?),
            }
        }
    }

    /// Waits for the peer's next message, and reads it as a region of the peer's memory.
    pub(crate) fn receive_region(&mut self) -> Result<RemoteRegion> {
        let fields = u128::from_be_bytes(self.receive()?);
        let start = RemoteAddr { addr: (fields >> 64) as u64, rkey: (fields >> 32) as u32 };
        Ok(RemoteRegion::new(start, (fields as u32).into())?)
    }

    /// Carries out a read or a write whose identifier is [`TRANSFER`].
    pub(crate) fn transfer(&mut self, request: SendRequest<'_, Reliable>) -> Result<()> {
        self.qp.post_send(request)?;
        while self.complete()? != TRANSFER {}
        Ok(())
    }

    /// Deals with the next completion, and returns its identifier.
    fn complete(&mut self) -> Result<u32> {
        let done = self.cq.wait(None)?.context("no completion")?;
        if done.status() == Status::Flushed {
            bail!(Disconnected);
        }
        done.result()?;
        let (id, len, buffers) = (done.id(), done.byte_len(), done.into_buffers());
        match id {
            RECEIVE => {
                ensure!(len == MESSAGE_LEN, "the peer sent {len} bytes, so it is no rping");
                self.received = buffers.iter().next().and_then(<[u8]>::first_chunk).copied();
                self.qp.post_recv(RECEIVE, buffers)?;
            }
            _ => self.spare.extend(buffers),
        }
        Ok(id)
    }
}
