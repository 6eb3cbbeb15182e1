//! A ping by RDMA, with the flags and the protocol of rdma-core's `rping`.
//!
//! The client tells the server where its message is, and the server reads it. The client then
//! tells it where the answer is to go, and the server writes the message there.

mod args;
mod link;

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;
use ib_verbs::cm::{Config, Incoming, Listener, Route};
use ib_verbs::{Access, SendRequest};

use args::Args;
use link::{Disconnected, Link, TRANSFER};

/// The wait for an address, and for each end's answer while they connect.
const RESOLVE_TIMEOUT: Option<Duration> = Some(Duration::from_secs(2));
const CONNECT_TIMEOUT: Option<Duration> = Some(Duration::from_secs(30));

fn main() -> ExitCode {
    let failed = match Args::try_parse() {
        Ok(args) => report(if args.client { ping(&args) } else { listen(&args) }),
        Err(usage) => usage.print().is_err() || usage.use_stderr(),
    };
    ExitCode::from(u8::from(failed))
}

/// Prints the error, if there is one, and says whether there was.
fn report(outcome: Result<()>) -> bool {
    outcome.inspect_err(|error| eprintln!("rping: {error:#}")).is_err()
}

fn debug(args: &Args, step: std::fmt::Arguments<'_>) {
    if args.debug {
        eprintln!("rping: {step}");
    }
}

fn ping(args: &Args) -> Result<()> {
    let (server, mut config) = (args.server_address(), Config::default());
    config.source = args.source;
    let mut route = Route::resolve(server, &config, RESOLVE_TIMEOUT)
        .with_context(|| format!("there is no RDMA route to {}", server.ip()))?;
    debug(args, format_args!("{server} is reached by {}", route.context().device().name()));
    let mut link = Link::new(route.context().clone(), |builder| route.create_qp(builder))?;
    let source = link.pd().share(args.size, Access::REMOTE_READ)?;
    let sink = link.pd().share(args.size, Access::REMOTE_WRITE)?;
    let connection = route
        .connect(link.qp(), &[], CONNECT_TIMEOUT)
        .with_context(|| format!("cannot connect to {server}"))?;
    debug(args, format_args!("connected from {}", connection.local_addr()));

    link.run(connection, |link| {
        let mut answer = vec![0; args.size];
        for number in (0..).take_while(|&number| args.count == 0 || number < args.count.into()) {
            let message = message(number, args.size);
            source.write(0, &message)?;
            for memory in [&source, &sink] {
                link.send(Some(memory.remote_region()))?;
                link.receive().with_context(|| format!("ping {number} got no answer"))?;
            }
            sink.read(0, &mut answer)?;
            ensure!(!args.validate || answer == message, "ping {number} came back changed");
            print(args, "ping data", &answer)?;
        }
        Ok(())
    })
}

/// The text of a ping: its number, then letters that start one further on each time, and a NUL.
fn message(number: u64, size: usize) -> Vec<u8> {
    let letters = b'A'..=b'z';
    let skip = (number % letters.len() as u64) as usize;
    let text =
        format!("rdma-ping-{number}: ").into_bytes().into_iter().chain(letters.cycle().skip(skip));
    text.take(size - 1).chain([0]).collect()
}

fn listen(args: &Args) -> Result<()> {
    let address = args.server_address();
    let mut listener = Listener::bind(address, &Config::default())
        .with_context(|| format!("cannot listen on {address}"))?;
    debug(args, format_args!("listening on {}", listener.local_addr()));
    if !args.persistent {
        let request = listener.next_request(None)?.context("no request came")?;
        drop(listener);
        return serve(args, request);
    }
    std::thread::scope(|scope| {
        loop {
            match listener.next_request(None) {
                Ok(request) => {
                    drop(request.map(|request| scope.spawn(|| report(serve(args, request)))))
                }
                Err(error) if error.errno() == Some(libc::ENODEV) => return Err(error.into()),
                Err(error) => eprintln!("rping: a request was turned down: {error}"),
            }
        }
    })
}

fn serve(args: &Args, mut request: Incoming) -> Result<()> {
    let client = request.peer_addr();
    debug(args, format_args!("{client} asks on {}", request.context().device().name()));
    let mut link = Link::new(request.context().clone(), |builder| request.create_qp(builder))?;
    // On iWARP, the answer to a read is a write by the peer.
    let memory = link.pd().share(args.size, Access::REMOTE_WRITE)?;
    let connection = request
        .accept(link.qp(), &[], CONNECT_TIMEOUT)
        .with_context(|| format!("cannot accept {client}"))?;

    let outcome = link.run(connection, |link| {
        loop {
            let source = link.receive_region()?;
            let len = usize::try_from(source.size())?;
            ensure!(len <= args.size, "its pings have {len} bytes, and -S is {}", args.size);
            link.transfer(SendRequest::read(TRANSFER, memory.span(0..len)?, source.start()))?;
            let mut message = vec![0; len];
            memory.read(0, &mut message)?;
            print(args, "server ping data", &message)?;
            link.send(None)?;

            let sink =
                link.receive_region()?.at(0..len).context("it has no room for the answer")?;
            link.transfer(SendRequest::write(TRANSFER, memory.span(0..len)?, sink))?;
            link.send(None)?;
        }
    });
    match outcome {
        Err(error) if error.is::<Disconnected>() => {
            debug(args, format_args!("{client} disconnected"));
            Ok(())
        }
        other => other.with_context(|| format!("client {client}")),
    }
}

/// Prints a message up to its NUL. It is the peer's, so what is not printable is escaped.
fn print(args: &Args, label: &str, message: &[u8]) -> Result<()> {
    if args.verbose {
        let show = |&byte: &u8| match byte {
            b' '..=b'~' => char::from(byte).to_string(),
            _ => byte.escape_ascii().to_string(),
        };
        let text: String = message.iter().take_while(|&&byte| byte != 0).map(show).collect();
        writeln!(stdout(), "{label}: {text}")?;
    }
    Ok(())
}
