//! A watcher's rounds, at an interval and whenever the SA tells of a change.

use std::time::{Duration, Instant};

use ib_umad::{Guid, Lid};

use super::{Round, Watcher};
use crate::requests::client::Client;
use crate::requests::error::Error;
use crate::requests::serve::Subscription;
use crate::subnet::snapshot::Snapshot;
use crate::wire::notice::TrapNumber;
use crate::wire::sa::InformInfo;

/// The traps that announce a change of the topology.
const TRAPS: [TrapNumber; 4] = [
    TrapNumber::GID_IN_SERVICE,
    TrapNumber::GID_OUT_OF_SERVICE,
    TrapNumber::LINK_STATE_CHANGED,
    TrapNumber::LOCAL_CHANGES,
];
/// One change causes many notices. A round waits this long after the first, to cover them all.
const GATHERING: Duration = Duration::from_millis(100);
/// The least time between rounds that notices cause, so that a storm of them floods no fabric.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// How often the subscription is renewed. A subnet manager that restarts between two rounds forgets
/// it, and nothing shows that this has happened.
const RENEWAL: Duration = Duration::from_secs(60);

/// Takes the rounds of a [`Watcher`], each when it is due. A [`Control`](crate::Control) on the
/// client stops it, and dropping it ends its subscription.
///
/// [`Events`](crate::health::Events) has an example.
#[derive(Debug)]
pub struct Follower {
    source: Source,
    watcher: Watcher,
    interval: Duration,
    /// When the last round ended.
    ended: Option<Instant>,
    /// The master that the last round found, if it found one.
    master: Option<Master>,
    /// The master that has taken the subscription, and when.
    subscribed: Option<(Master, Instant)>,
    /// Why there is no subscription, if one is wanted.
    refusal: Option<Error>,
}

#[derive(Debug)]
enum Source {
    Plain(Client),
    Subscribed(Subscription),
}

/// A master subnet manager's port.
type Master = (Guid, Lid);

impl Follower {
    /// A follower that pauses this long between rounds. It needs no subnet manager.
    pub fn new(client: Client, watcher: Watcher, interval: Duration) -> Self {
        Self::of(Source::Plain(client), watcher, interval)
    }

    /// A follower that also subscribes to the SA's notices, and takes a round soon after each. It
    /// subscribes whenever a round finds a new master, and again every minute. This fails if
    /// another program on the port has the notices.
    pub fn subscribing(
        client: Client,
        watcher: Watcher,
        interval: Duration,
    ) -> Result<Self, Error> {
        let subscription = Subscription::listen_only(client, TRAPS.map(InformInfo::for_trap))?;
        Ok(Self::of(Source::Subscribed(subscription), watcher, interval))
    }

    fn of(source: Source, watcher: Watcher, interval: Duration) -> Self {
        let (ended, master, subscribed, refusal) = Default::default();
        Self { source, watcher, interval, ended, master, subscribed, refusal }
    }

    /// Waits until a round is due, and takes it. The first is due at once. It fails as
    /// [`Client::watch`] does, and can be called again afterwards.
    pub fn next_round(&mut self) -> Result<Round, Error> {
        if let Some(ended) = self.ended {
            self.wait(ended)?;
        }
        let client = self.source.client();
        let round = client.watch(&mut self.watcher);
        self.master = round.as_ref().ok().and_then(|round| master(&round.snapshot));
        self.subscribe()?;
        self.ended = Some(self.source.client().now());
        round
    }

    /// Why the SA sends no notices as of the last round, if they are wanted and it does not.
    pub fn subscription_error(&self) -> Option<&Error> {
        self.refusal.as_ref()
    }

    fn wait(&mut self, ended: Instant) -> Result<(), Error> {
        let mut pause = self.interval;
        loop {
            let waited = self.source.client().now() - ended;
            let left = pause.saturating_sub(waited);
            let subscription = match &mut self.source {
                Source::Plain(client) => return client.pause(left),
                Source::Subscribed(_) if left.is_zero() => return Ok(()),
                Source::Subscribed(subscription) => subscription,
            };
            if subscription.recv(Some(left.min(RENEWAL)))?.is_some() {
                let waited = subscription.client().now() - ended;
                pause = pause.min((waited + GATHERING).max(LEAST_PAUSE));
            } else if left > RENEWAL {
                self.subscribe()?;
            }
        }
    }

    /// Subscribes if that is due. With no master, no time is spent waiting for its SA.
    fn subscribe(&mut self) -> Result<(), Error> {
        let Source::Subscribed(subscription) = &mut self.source else {
            return Ok(());
        };
        let now = subscription.client().now();
        let holds = |&(to, at): &(Master, Instant)| Some(to) == self.master && now - at < RENEWAL;
        if self.subscribed.as_ref().is_some_and(holds) {
            return Ok(());
        }
        let asked = self.master.ok_or(Error::NoSubnetManager);
        (self.subscribed, self.refusal) =
            match asked.and_then(|to| subscription.renew().map(|()| to)) {
                Ok(master) => (Some((master, now)), None),
                Err(error @ (Error::Request(_) | Error::NoSubnetManager)) => (None, Some(error)),
                Err(fatal) => return Err(fatal),
            };
        Ok(())
    }
}

impl Source {
    fn client(&mut self) -> &mut Client {
        match self {
            Self::Plain(client) => client,
            Self::Subscribed(subscription) => subscription.client(),
        }
    }
}

/// The master that the local port is told to ask. During a failover that is none, until the new
/// one has configured the port.
fn master(snapshot: &Snapshot) -> Option<Master> {
    let lid = snapshot.fabric.origin().end_info()?.master_sm_lid();
    let mut ports = snapshot.masters().filter_map(|master| snapshot.fabric.port(master.port));
    ports.find(|port| port.lid() == Some(lid)).map(|port| (port.guid(), lid))
}
