//! Swapping endpoints over TCP, in the format of `ibv_rc_pingpong`.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result};
use ib_verbs::{Endpoint, Gid, QueuePair, Reliable};

/// `LID:QPN:PSN:GID` in 4, 6, 6 and 32 hex digits, and a NUL.
const MESSAGE_LEN: usize = 52;
const DONE: &[u8; 5] = b"done\0";
const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

/// Connects `qp` to the server's, and returns the server's endpoint.
pub(crate) fn as_client(
    qp: &mut QueuePair<Reliable>,
    local: &Endpoint,
    host: &str,
    port: u16,
) -> Result<Endpoint> {
    let mut stream = TcpStream::connect((host, port))
        .with_context(|| format!("cannot connect to {host}:{port}"))?;
    stream.set_read_timeout(PATIENCE)?;
    send(&mut stream, local)?;
    let peer = receive(&mut stream)?;
    qp.connect(&peer).context("cannot connect the queue pair")?;
    stream.write_all(DONE)?;
    Ok(peer)
}

/// Waits for one client, connects `qp` to its queue pair, and returns its endpoint.
pub(crate) fn as_server(
    qp: &mut QueuePair<Reliable>,
    local: &Endpoint,
    port: u16,
) -> Result<Endpoint> {
    let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))
        .with_context(|| format!("cannot listen on port {port}"))?;
    let (mut stream, _) = listener.accept()?;
    stream.set_read_timeout(PATIENCE)?;
    let peer = receive(&mut stream)?;
    // The client sends as soon as it has our answer, so be ready first.
    qp.connect(&peer).context("cannot connect the queue pair")?;
    send(&mut stream, local)?;
    stream.read_exact(&mut [0; DONE.len()]).context("the client gave up")?;
    Ok(peer)
}

fn send(stream: &mut TcpStream, local: &Endpoint) -> Result<()> {
    let gid = u128::from_be_bytes(local.gid.unwrap_or_default().0);
    let message = format!("{:04x}:{:06x}:{:06x}:{gid:032x}\0", local.lid, local.qp_num, local.psn);
    stream.write_all(message.as_bytes()).context("cannot send our address")
}

fn receive(stream: &mut TcpStream) -> Result<Endpoint> {
    let mut message = [0; MESSAGE_LEN];
    stream.read_exact(&mut message).context("the peer sent no address")?;
    parse(&message)
        .with_context(|| format!("the peer sent a malformed address: {}", message.escape_ascii()))
}

fn parse(message: &[u8]) -> Option<Endpoint> {
    let text = str::from_utf8(message).ok()?.strip_suffix('\0')?;
    let fields: Option<Vec<u128>> =
        text.split(':').map(|field| u128::from_str_radix(field, 16).ok()).collect();
    let [lid, qp_num, psn, gid] = fields?.try_into().ok()?;
    let gid = Some(Gid(gid.to_be_bytes())).filter(|gid| gid.interface_id() != 0);
    Some(Endpoint::new(qp_num.try_into().ok()?, psn.try_into().ok()?, lid.try_into().ok()?, gid))
}
