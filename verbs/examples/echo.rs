//! `echo 0.0.0.0:7471` serves, and `echo 192.0.2.1:7471 hello` asks.

use ib_verbs::cm::{Config, Incoming, Listener, Route};
use ib_verbs::{Opcode, Result, SendRequest};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let address = args.next().ok_or("usage: echo ADDRESS:PORT [TEXT]")?.parse()?;
    let Some(text) = args.next() else {
        let mut listener = Listener::bind(address, &Config::default())?;
        println!("listening on {}", listener.local_addr());
        loop {
            let client = serve(listener.next_request_async().await?);
            tokio::spawn(async { client.await.inspect_err(|error| eprintln!("{error}")) });
        }
    };
    let mut route = Route::resolve_async(address, &Config::default()).await?;
    let pd = route.context().create_pd()?;
    let mut cq = route.context().create_cq(128)?.into_async()?;
    let mut qp = route.create_qp(&pd.qp_builder(&cq, &cq))?;
    qp.post_recv(0, pd.buffer(4096)?)?;
    let _connection = route.connect_async(&mut qp, b"").await?;
    let mut message = pd.buffer(4096)?;
    message.set(text.as_bytes())?;
    qp.post_send(SendRequest::send(1, message).unsignalled())?; // The queue owns `message` now.
    let reply = cq.next().await?;
    reply.result()?;
    let (len, buffer) = (reply.byte_len(), reply.into_buffer().ok_or("no buffer")?);
    println!("{:?}", String::from_utf8_lossy(&buffer[..len]));
    Ok(())
}

async fn serve(mut request: Incoming) -> Result<()> {
    let pd = request.context().create_pd()?;
    let mut cq = request.context().create_cq(128)?.into_async()?;
    let mut qp = request.create_qp(&pd.qp_builder(&cq, &cq))?;
    qp.post_recv_batch((0..).zip(pd.buffers(16, 4096)?))?;
    let mut connection = request.accept_async(&mut qp, b"").await?;
    loop {
        let done = tokio::select! {
            done = cq.next() => done?,
            closed = connection.closed() => return closed,
        };
        let (opcode, len) = (done.opcode(), done.byte_len());
        let Some(mut buffer) = done.into_buffer() else { continue };
        match opcode {
            Some(Opcode::Receive) => {
                buffer.set_len(len)?;
                qp.post_send(SendRequest::send(0, buffer))?;
            }
            Some(_) => {
                buffer.set_len(4096)?;
                qp.post_recv(0, buffer)?;
            }
            None => return Ok(()), // It failed or was flushed: the connection is over.
        }
    }
}
