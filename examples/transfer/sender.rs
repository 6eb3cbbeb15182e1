//! The sender, which has one thread for each adapter. All threads share one pool.

use std::net::SocketAddr;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use ib_verbs::cm::{Config, Route};
use ib_verbs::{Access, ProtectionDomain, SharedMemory};

use crate::SendArgs;
use crate::link::{CONNECT_TIMEOUT, Link};
use crate::pool::{Block, MAX_BATCH, write_manifest};
use crate::work::Work;

/// The wait for an acknowledgement is 4.096 µs times two to this power: about a quarter second.
const ACK_TIMEOUT: u8 = 16;
const PAUSE_BEFORE_RECONNECTING: Duration = Duration::from_millis(200);

pub(crate) fn run(args: &SendArgs) -> Result<()> {
    let (count, size) = (args.peers.len(), args.block_size as usize);
    ensure!(size.is_multiple_of(8), "--block-size must be a multiple of 8");
    ensure!(
        args.blocks as usize >= count,
        "--blocks must be at least {count}, one for each adapter"
    );
    ensure!(
        args.from.is_empty() || args.from.len() == count,
        "--from must have one address for each adapter"
    );
    let (mut configs, mut pds) = (Vec::new(), Vec::new());
    for (index, &peer) in args.peers.iter().enumerate() {
        let mut config = Config::default();
        config.source = args.from.get(index).map(|&address| (address, 0).into());
        config.timeout = Some(ACK_TIMEOUT);
        let route = Route::resolve(peer, &config, CONNECT_TIMEOUT)
            .with_context(|| format!("there is no RDMA route to {}", peer.ip()))?;
        pds.push(route.context().create_pd()?);
        configs.push(config);
    }
    let pool = pds[0].memory().also_on(&pds).share(args.blocks as usize * size, Access::empty());
    let (pool, work) = (&pool.context("cannot register the pool")?, &Work::new(args.batches));

    let mut places =
        Vec::from_iter((0..args.blocks as usize).map(|block| block * size..(block + 1) * size));
    fastrand::shuffle(&mut places);
    std::thread::scope(|scope| {
        for (index, pd) in pds.iter().enumerate() {
            let places = places.iter().skip(index).step_by(count).cloned().collect();
            let (peer, config) = (args.peers[index], configs[index]);
            let mut rail =
                Rail { args, peer, config, pd, pool, work, places, totals: Totals::default() };
            scope.spawn(move || {
                if let Err(error) = rail.run() {
                    eprintln!("{}: {error:#}", rail.name());
                }
                rail.report();
            });
        }
    });
    ensure!(
        work.unchecked() == 0,
        "{} of {} batches did not arrive whole",
        work.unchecked(),
        args.batches
    );
    println!("all {} batches arrived whole", args.batches);
    Ok(())
}

/// The sender's state for one adapter.
struct Rail<'a> {
    args: &'a SendArgs,
    peer: SocketAddr,
    config: Config,
    pd: &'a ProtectionDomain,
    pool: &'a SharedMemory,
    work: &'a Work,
    /// The blocks that only this rail uses, in both pools.
    places: Vec<Range<usize>>,
    totals: Totals,
}

/// Totals over the batches that arrived intact.
#[derive(Default)]
struct Totals {
    batches: u32,
    bytes: usize,
    writing: Duration,
}

impl Rail<'_> {
    fn name(&self) -> &str {
        self.pd.context().device().name()
    }

    /// Sends batches until none is left, and connects again whenever the connection is lost.
    fn run(&mut self) -> Result<()> {
        let patience = Duration::from_secs(self.args.patience.into());
        let (mut failing_since, mut last_message) = (None, String::new());
        while !self.work.is_over() {
            let before = self.totals.batches;
            let Err(error) = self.connect_and_send() else { break };
            // Reconnecting can only fix an RDMA error.
            if !error.is::<ib_verbs::Error>() {
                self.work.abandon();
                return Err(error);
            }
            if self.totals.batches > before {
                (failing_since, last_message) = (None, String::new());
            }
            if failing_since.get_or_insert_with(Instant::now).elapsed() >= patience {
                return Err(error.context("giving up"));
            }
            let message = format!("{error:#}");
            if message != last_message {
                eprintln!("{}: {message}; trying again", self.name());
            }
            last_message = message;
            std::thread::sleep(PAUSE_BEFORE_RECONNECTING);
        }
        Ok(())
    }

    fn connect_and_send(&mut self) -> Result<()> {
        let peer = self.peer;
        let mut link = Link::connect(peer, &self.config, self.pd, self.pool)
            .with_context(|| format!("cannot connect to {peer}"))?;
        let (theirs, ours) = (link.remote.size(), self.pool.size());
        ensure!(
            theirs >= ours as u64,
            "the pool of {peer} has {theirs} bytes, and the blocks need {ours}"
        );
        while let Some(batch) = self.work.take() {
            self.send(&mut link, batch).inspect_err(|_| self.work.give_back(batch))?;
            self.work.finish_one();
            if self.args.verbose {
                println!("{}: batch {batch} arrived whole", self.name());
            }
        }
        Ok(())
    }

    fn send(&mut self, link: &mut Link, batch: u32) -> Result<()> {
        let mut scattered = || {
            fastrand::shuffle(&mut self.places);
            Vec::from_iter(self.places.iter().take(MAX_BATCH).cloned())
        };
        // The contents are random, so that data left by an earlier batch cannot pass the check.
        let ours = Vec::from_iter(
            scattered().into_iter().map(|range| Block { range, seed: fastrand::u64(..) }),
        );
        let theirs = Vec::from_iter(
            scattered().into_iter().zip(&ours).map(|(range, block)| Block { range, ..*block }),
        );
        ours.iter().try_for_each(|block| block.fill(self.pool))?;

        let lost = || format!("lost the connection to {}", self.peer);
        let moves =
            ours.iter().zip(&theirs).map(|(from, to)| (from.range.clone(), to.range.clone()));
        let (start, writes) = (Instant::now(), ours.len() * self.args.repeat as usize);
        link.write(moves.cycle().take(writes)).with_context(lost)?;
        let writing = start.elapsed();
        let wrong = link.check(&write_manifest(theirs.iter())).with_context(lost)?;
        ensure!(wrong == 0, "{wrong} blocks of batch {batch} arrived changed");

        self.totals.batches += 1;
        self.totals.bytes += writes * self.args.block_size as usize;
        self.totals.writing += writing;
        Ok(())
    }

    fn report(&self) {
        let Totals { batches, bytes, writing } = self.totals;
        if batches > 0 {
            let rate = bytes as f64 / f64::from(1 << 20) / writing.as_secs_f64();
            println!("{}: {batches} batches, written at {rate:.2} MiB/s", self.name());
        }
    }
}
