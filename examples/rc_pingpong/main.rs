//! A ping-pong over a reliable connection, with the flags and the protocol of `ibv_rc_pingpong`.

mod args;
mod exchange;
mod memory;

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use clap::Parser;
use ib_verbs::{
    Access, Completion, CompletionQueue, Context, Endpoint, Inline, QpCaps, QpConfig, QueuePair,
    Reliable, SendRequest, SgList,
};

use args::Args;
use memory::Memory;

const RECEIVE: u32 = 1;
const SEND: u32 = 2;

fn main() -> ExitCode {
    let failed = match Args::try_parse() {
        Ok(args) => run(&args).inspect_err(|error| eprintln!("rc_pingpong: {error:#}")).is_err(),
        Err(usage) => usage.print().is_err() || usage.use_stderr(),
    };
    ExitCode::from(u8::from(failed))
}

fn run(args: &Args) -> Result<()> {
    let context = match &args.ib_dev {
        Some(name) => Context::open(name)?,
        None => ib_verbs::devices()?.first().context("there is no RDMA device")?.open()?,
    };
    let clock_mask = context.query_ex()?.completion_timestamp_mask;
    ensure!(!args.ts || clock_mask != 0, "the device does not timestamp completions");

    let pd = context.create_pd()?;
    let mut memory = Memory::new(&pd, args)?;
    let cq = context.cq_builder(args.rx_depth.saturating_add(1)).timestamps(args.ts).build()?;
    let caps = QpCaps { max_send_wr: 1, max_recv_wr: args.rx_depth, ..QpCaps::default() };
    let mut qp = pd.qp_builder(&cq, &cq).caps(caps).wr_api(args.new_send).build()?;
    let local = init(&mut qp, args)?;
    let spare = memory.messages.pop();
    qp.post_recv_batch(memory.messages.drain(..).map(|message| (RECEIVE, message)))?;

    print_address("local address: ", &local)?;
    let peer = match &args.host {
        Some(host) => exchange::as_client(&mut qp, &local, host, args.port)?,
        None => exchange::as_server(&mut qp, &local, args.port)?,
    };
    print_address("remote address:", &peer)?;

    let mut player = Player { args, qp, cq, spare, sending: false, clock: Clock::new(clock_mask) };
    let start = Instant::now();
    let last = player.play()?;
    print_speed(args, start.elapsed())?;
    player.clock.print()?;

    if args.chk && args.host.is_none() {
        let pages = memory.unmarked_pages(&last)?;
        for page in &pages {
            writeln!(stdout(), "invalid data in page {page}")?;
        }
        ensure!(pages.is_empty(), "the data is wrong, or the client ran without --chk");
    }
    Ok(())
}

fn init(qp: &mut QueuePair<Reliable>, args: &Args) -> Result<Endpoint> {
    let mut config = QpConfig::default();
    config.port = args.ib_port;
    config.gid_index = args.gid_idx;
    config.mtu = Some(args.mtu);
    config.service_level = args.sl;
    config.access = Access::empty();
    let local = qp.init(&config).with_context(|| format!("cannot use port {}", args.ib_port))?;
    // The protocol does not carry the MTU, so the peer could not follow a smaller one.
    ensure!(local.mtu == args.mtu, "the port's MTU is only {}", local.mtu.bytes().unwrap_or(0));
    ensure!(
        local.lid != 0 || local.gid.is_some(),
        "the port has no LID: is a subnet manager running?"
    );
    Ok(local)
}

/// One end of the ping-pong. It sends back each message that it receives.
struct Player<'a> {
    args: &'a Args,
    qp: QueuePair<Reliable>,
    cq: CompletionQueue,
    /// The message that was last sent, unless the device still has it.
    spare: Option<SgList>,
    sending: bool,
    clock: Clock,
}

impl Player<'_> {
    /// Plays all rounds, and returns the message that was last received.
    fn play(&mut self) -> Result<SgList> {
        let is_client = self.args.host.is_some();
        let mut message =
            if is_client { self.spare.take().unwrap_or_default() } else { self.receive()? };
        for _ in u32::from(!is_client)..self.args.iters {
            self.send(message)?;
            message = self.receive()?;
        }
        if is_client {
            return Ok(message);
        }
        self.send(message)?;
        while self.sending {
            ensure!(self.step()?.is_none(), "the client sent more messages than --iters");
        }
        Ok(self.spare.take().unwrap_or_default())
    }

    fn send(&mut self, message: SgList) -> Result<()> {
        if let Some(spare) = self.spare.take() {
            self.qp.post_recv(RECEIVE, spare)?;
        }
        self.sending = true;
        let room = self.qp.caps().max_inline_data as usize;
        let Some(bytes) = message.iter().next().filter(|bytes| bytes.len() <= room) else {
            return Ok(self.qp.post_send(SendRequest::send(SEND, message))?);
        };
        self.qp.post_send(SendRequest::send(SEND, Inline(bytes)))?;
        self.spare = Some(message);
        Ok(())
    }

    /// Waits for a message, and for our own send to complete.
    fn receive(&mut self) -> Result<SgList> {
        let mut message = None;
        loop {
            message = self.step()?.or(message);
            if let Some(message) = message.take_if(|_| !self.sending) {
                return Ok(message);
            }
        }
    }

    /// Handles one completion, and returns its message if it is a receive.
    fn step(&mut self) -> Result<Option<SgList>> {
        let completion = self.next_completion()?;
        completion.result()?;
        if completion.id() == RECEIVE {
            self.clock.tick(self.cq.timestamp());
            return Ok(Some(completion.into_buffers()));
        }
        self.sending = false;
        self.spare.get_or_insert(completion.into_buffers());
        Ok(None)
    }

    fn next_completion(&mut self) -> Result<Completion> {
        loop {
            let completion = if self.args.events { self.cq.wait(None)? } else { self.cq.poll()? };
            if let Some(completion) = completion {
                return Ok(completion);
            }
        }
    }
}

/// The device's clock cycles from one receive to the next.
#[derive(Default)]
struct Clock {
    mask: u64,
    previous: Option<u64>,
    shortest: u64,
    longest: u64,
    total: u64,
    count: u32,
}

impl Clock {
    fn new(mask: u64) -> Self {
        Self { mask, shortest: u64::MAX, ..Self::default() }
    }

    fn tick(&mut self, now: Option<u64>) {
        if let (Some(previous), Some(now)) = (self.previous, now) {
            let cycles = now.wrapping_sub(previous) & self.mask;
            self.shortest = self.shortest.min(cycles);
            self.longest = self.longest.max(cycles);
            self.total = self.total.saturating_add(cycles);
            self.count += 1;
        }
        self.previous = now;
    }

    fn print(&self) -> Result<()> {
        if self.count > 0 {
            let mean = self.total as f64 / f64::from(self.count);
            writeln!(stdout(), "Max receive completion clock cycles = {}", self.longest)?;
            writeln!(stdout(), "Min receive completion clock cycles = {}", self.shortest)?;
            writeln!(stdout(), "Average receive completion clock cycles = {mean:.6}")?;
        }
        Ok(())
    }
}

fn print_address(label: &str, endpoint: &Endpoint) -> Result<()> {
    let Endpoint { lid, qp_num, psn, .. } = endpoint;
    let gid = endpoint.gid.unwrap_or_default();
    Ok(writeln!(
        stdout(),
        "  {label} LID {lid:#06x}, QPN {qp_num:#08x}, PSN {psn:#08x}, GID {gid}"
    )?)
}

fn print_speed(args: &Args, time: Duration) -> Result<()> {
    let (iters, seconds) = (args.iters, time.as_secs_f64());
    let bytes = 2 * args.size as u64 * u64::from(iters);
    let megabits = bytes as f64 * 8.0 / seconds / 1e6;
    let microseconds = seconds * 1e6 / f64::from(iters);
    writeln!(stdout(), "{bytes} bytes in {seconds:.2} seconds = {megabits:.2} Mbit/sec")?;
    Ok(writeln!(stdout(), "{iters} iters in {seconds:.2} seconds = {microseconds:.2} usec/iter")?)
}
