//! Reads the fabric for the live screen: an occasional watcher round, and only counters in between.

use std::sync::mpsc::SyncSender;
use std::time::Duration;

use anyhow::Result;
use ib_mad::Client;
use ib_mad::names::NameMap;
use ib_mad::pma::{Readings, ServiceLevels};
use ib_mad::shape::Shape;
use ib_mad::snapshot::{Options, Snapshot};
use ib_mad::traffic::Traffic;
use ib_mad::watch::{Meter, Watcher};

use super::super::board::{Board, Scene};
use super::super::{Args, service_levels, traffic_since};
use super::Message;
use crate::context::Context;
use crate::tools::ibfabric::sweep;

/// The least time between two rounds.
const BETWEEN_ROUNDS: Duration = Duration::from_secs(10);
/// The pause between rounds is at least this many times a round's duration, to spare large fabrics.
const ROUND_FACTOR: u32 = 20;

pub(super) struct Update {
    pub(super) board: Board,
    /// The number of the refresh. If some ports answer late, a refresh is sent twice: first without
    /// their answers, then with them.
    pub(super) refresh: u64,
}

pub(super) struct Feed {
    args: Args,
    since: Option<Snapshot>,
    names: NameMap,
    options: Options,
    sender: SyncSender<Message>,
}

impl Feed {
    pub(super) fn new(
        args: Args,
        since: Option<Snapshot>,
        cx: &Context,
        sender: SyncSender<Message>,
    ) -> Self {
        let mut options = sweep::options(cx);
        options.tables = args.reads_tables();
        Self { args, since, names: cx.names.clone(), options, sender }
    }

    /// Ends only with an error, which is how the client's control stops it.
    pub(super) fn run(&self, client: &mut Client) -> Result<()> {
        let mut watcher = Watcher::new(self.options.clone());
        let (mut levels, mut earlier) = (ServiceLevels::default(), Readings::default());
        let (mut shown, mut refresh, mut began) = (Traffic::default(), 0, client.now());
        loop {
            let round = client.watch(&mut watcher)?;
            let (snapshot, round_ended) = (&round.snapshot, client.now());
            if round.discovery.is_some() {
                // Nodes may have other indices now.
                (earlier, shown, began) =
                    (snapshot.counters.clone(), Traffic::default(), round_ended);
                levels = service_levels(client, snapshot);
            }
            let shape = Shape::with_names(&snapshot.fabric, &self.names);
            let mut meter = Meter::new(snapshot, &levels);
            let scene = Scene::new(snapshot, &shape, &self.names, self.args.hosts.as_ref())?;
            let publish = |traffic, refresh| {
                let update = Update { board: Board::new(scene.clone(), &shape, traffic), refresh };
                // The send fails only when the program is exiting.
                let _ = self.sender.send(Message::Update(update.into()));
            };

            while client.now() - round_ended < BETWEEN_ROUNDS.max(round.took * ROUND_FACTOR) {
                client.pause(self.args.interval.saturating_sub(client.now() - began))?;
                (began, refresh) = (client.now(), refresh + 1);
                let readings = client.run(meter.refresh(|so_far| {
                    if let Ok(mut traffic) = self.traffic(snapshot, &earlier, &so_far) {
                        traffic.fill_from(&shown);
                        publish(traffic, refresh);
                    }
                }))?;
                meter.drop_silent(&readings);
                shown = self.traffic(snapshot, &earlier, &readings)?;
                publish(shown.clone(), refresh);
                earlier = readings;
            }
        }
    }

    fn traffic(&self, snapshot: &Snapshot, earlier: &Readings, now: &Readings) -> Result<Traffic> {
        let Some(since) = &self.since else {
            return Ok(Traffic::of(&snapshot.fabric, earlier, now));
        };
        let mut current = Snapshot::new(snapshot.time, snapshot.fabric.clone());
        current.counters = now.clone();
        traffic_since(since, &current)
    }
}
