//! `ibping`: round trips to another port, and the server that answers them.

mod statistics;

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use ib_mad::vendor::ping::{self, Server};
use ib_mad::{Address, Client, Error, Failure, Route, Status};
use signal_hook::consts::{SIGINT, SIGTERM};

use self::statistics::{Milliseconds, Statistics};
use crate::context::Context;
use crate::tool::{Program, Tool};
use crate::{cli, system, target, text};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibping -S              on one host: answer pings
  ibping -c 3 gpu04      on another: ping it three times
  ibping -f -c 1000 5    ping LID 5 as fast as it answers";

const INTERVAL: Duration = Duration::from_secs(1);
/// How soon a signal ends the wait for the next ping.
const SIGNAL_POLL: Duration = Duration::from_millis(50);

/// Measure round-trip times to a port on which `ibping -S` is running.
#[derive(clap::Parser)]
#[command(name = "ibping", after_help = EXAMPLES)]
struct Args {
    /// The port to ping, by LID or node name, or by directed route with -D, or by port GUID with -G
    #[arg(required_unless_present = "server")]
    address: Option<String>,

    /// Stop after this many pings
    #[arg(short, long, value_parser = cli::number::<u64>)]
    count: Option<u64>,

    /// Send each ping as soon as the last is answered, and show only the statistics
    #[arg(short, long)]
    flood: bool,

    /// Use this vendor OUI, which must be the same on client and server [default: 0x001405]
    #[arg(short, long, value_parser = cli::oui)]
    oui: Option<u32>,

    /// Answer pings instead of sending them
    #[arg(short = 'S', long = "Server")]
    server: bool,
}

impl Program for Args {
    const WITHOUT: &'static str = "-K";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let oui = self.oui.unwrap_or(ping::OUI);
        let Some(address) = self.address.as_ref().filter(|_| !self.server) else {
            return serve(cx, oui);
        };
        let to = target::address(cx, address)?;
        let statistics = self.ping(cx, to, oui)?;
        let unanswered = statistics.received == 0 && statistics.transmitted > 0;
        if unanswered {
            let lid = to.lid;
            cx.problem(format!("no ping was answered; is `ibping -S` running at LID {lid}?"));
        }
        match cx.options.json {
            true => cx.print_json(&statistics.json(to.lid))?,
            false => statistics.text(&mut cx.out, to.lid)?,
        }
        Ok(if unanswered { Self::FAILURE } else { 0 })
    }
}

impl Args {
    fn ping(&self, cx: &mut Context, to: Address, oui: u32) -> Result<Statistics> {
        let stop = stop_on_signal()?;
        let start = cx.client()?.now();
        let (mut statistics, mut reported) = (Statistics::default(), Vec::<Failure>::new());
        let mut due = start;
        while self.count.is_none_or(|count| statistics.transmitted < count)
            && !cx.out.is_broken()
            && wait(cx.client()?, due, &stop)?
        {
            let client = cx.client()?;
            let sent = client.now();
            // Do not retry, since that would hide the loss that this program measures.
            let result = client.request(ping::request(to, oui).with_retries(0));
            let time = client.now() - sent;
            due = if self.flood { sent } else { sent + INTERVAL };
            statistics.transmitted += 1;
            statistics.elapsed = sent + time - start;
            match result {
                Ok(reply) => {
                    let host = text::plain(&String::from_utf8_lossy(ping::host_name(&reply)));
                    if !self.flood && !cx.options.json {
                        let (route, time) = (Route::Lid(to.lid), Milliseconds(time));
                        writeln!(cx.out, "Pong from {host} ({route}): time {time} ms")?;
                        cx.out.flush()?;
                    }
                    statistics.add(host, time);
                }
                Err(Error::Request(failure)) => report(cx, &mut reported, failure, self.flood),
                Err(fatal) => return Err(fatal.into()),
            }
        }
        Ok(statistics)
    }
}

/// Reports a failed ping. Each kind of failure enters the JSON's `errors` once; repeats go to
/// standard error, except in a flood.
fn report(cx: &mut Context, reported: &mut Vec<Failure>, failure: Failure, flood: bool) {
    // The kernel replies with this status if no program has registered for the class.
    let message = match failure.status() {
        Some(Status::UNSUPPORTED_ATTRIBUTE) => {
            format!("the port is up, but has no server: {failure}")
        }
        _ => format!("ping lost: {failure}"),
    };
    if !reported.contains(&failure) {
        reported.push(failure);
        cx.problem(message);
    } else if !flood {
        cx.note(message);
    }
}

/// A flag that the first SIGINT or SIGTERM sets. A second one ends the program at once.
fn stop_on_signal() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

/// Waits until the next ping is due, and tells whether to send it.
fn wait(client: &mut Client, due: Instant, stop: &AtomicBool) -> Result<bool> {
    while !stop.load(Ordering::Relaxed) {
        match due.saturating_duration_since(client.now()) {
            Duration::ZERO => return Ok(true),
            left => client.pause(left.min(SIGNAL_POLL))?,
        }
    }
    Ok(false)
}

fn serve(cx: &mut Context, oui: u32) -> Result<u8> {
    let client = cx.new_client()?;
    let server = Server::new(client, oui, system::host_name().as_bytes())
        .context("cannot serve pings, which only one program on a port can do")?;
    while let Some(served) = server.serve(None)? {
        cx.verbose(format_args!("answered LID {}", served.client.lid));
    }
    bail!("the port stopped delivering MADs")
}
