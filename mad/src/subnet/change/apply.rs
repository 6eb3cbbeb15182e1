//! Sends a change, and polls the port until the change shows.

use std::time::Duration;

use super::{Action, ChangePlan, Evidence, NotChanged, Outcome, Setting};
use crate::requests::client::Client;
use crate::requests::error::{Cause, Error, Failure};
use crate::requests::port_status::PortStatus;
use crate::requests::request::Request;
use crate::requests::session::{Session, block_on};
use crate::subnet::failure::catch_failure;
use crate::wire::smp::{NodeInfo, PortInfo, PortState};
use crate::wire::vendor::MlnxExtPortInfo;

/// An agent may answer first and act afterwards, so a state gets this long to change.
const GRACE: Duration = Duration::from_secs(1);
/// How long to wait for a link that has to come back before its settings can be read.
const TRAINING: Duration = Duration::from_secs(30);
/// How long to wait for the subnet manager to make a retrained link Active again.
const CONFIGURING: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

type Verdict = Result<Evidence, NotChanged>;

impl ChangePlan {
    /// Sends the change and reads the port back. An unanswered Set is repeated only if the port
    /// shows that the Set did not arrive.
    ///
    /// This returns an error only if the transport fails. Check [`Outcome::verdict`] to learn
    /// whether the change took effect.
    pub fn apply(&self, client: &mut Client) -> Result<Outcome, Error> {
        block_on(self.apply_on(&mut Session::Blocking(client)))
    }

    /// Waits up to `patience` for the link to come up. If the port was Active before the change,
    /// this also waits up to 10 seconds of that time for it to become Active again.
    ///
    /// Returns the port as it was last read, whether up or not, or `None` if it is unreachable.
    pub fn wait_for_link(
        &self,
        client: &mut Client,
        patience: Duration,
    ) -> Result<Option<PortStatus>, Error> {
        block_on(self.wait_on(&mut Session::Blocking(client), patience))
    }

    /// [`apply`](Self::apply), through the async client. If the future is dropped, the Set may or
    /// may not have been sent.
    #[cfg(feature = "tokio")]
    pub async fn apply_async(
        &self,
        client: &crate::requests::tokio::Client,
    ) -> Result<Outcome, Error> {
        self.apply_on(&mut Session::Tokio(client)).await
    }

    /// [`wait_for_link`](Self::wait_for_link), through the async client.
    #[cfg(feature = "tokio")]
    pub async fn wait_for_link_async(
        &self,
        client: &crate::requests::tokio::Client,
        patience: Duration,
    ) -> Result<Option<PortStatus>, Error> {
        self.wait_on(&mut Session::Tokio(client), patience).await
    }

    async fn apply_on(&self, session: &mut Session<'_>) -> Result<Outcome, Error> {
        let mut outcome = Outcome {
            mlnx: None,
            info: None,
            awaits_training: false,
            verdict: Ok(Evidence::ReadBack),
        };
        if let Some(mlnx) = self.mlnx() {
            outcome.verdict = self.apply_mlnx(session, &mlnx, &mut outcome.mlnx).await?;
        }
        if outcome.verdict.is_ok() {
            outcome.verdict = self.apply_port_info(session, &mut outcome.info).await?;
        }
        outcome.awaits_training = outcome.verdict.is_ok() && self.awaits_training(&outcome);
        Ok(outcome)
    }

    async fn wait_on(
        &self,
        session: &mut Session<'_>,
        patience: Duration,
    ) -> Result<Option<PortStatus>, Error> {
        let (start, mut up_since) = (session.now(), None);
        let was_active = self.port.info.port_state() == PortState::ACTIVE;
        loop {
            let port = self.read(session, self.port.mlnx.is_some()).await?.ok();
            let (info, now) = (port.as_ref().map(|port| port.info), session.now());
            if let Some(info) = info.filter(|info| info.is_link_up() && !info.is_down()) {
                let configuring = was_active && info.port_state() != PortState::ACTIVE;
                if !configuring || now - *up_since.get_or_insert(now) >= CONFIGURING {
                    return Ok(port);
                }
            }
            if now - start >= patience {
                return Ok(port);
            }
            session.pause(POLL_INTERVAL * 2).await?;
        }
    }

    async fn apply_mlnx(
        &self,
        session: &mut Session<'_>,
        mlnx: &MlnxExtPortInfo,
        seen: &mut Option<MlnxExtPortInfo>,
    ) -> Result<Verdict, Error> {
        let (route, number) = (self.port.route, self.port.number.into());
        let missing = |mlnx: &MlnxExtPortInfo| {
            let mlnx = Some(Ok(*mlnx));
            let port = self.port.clone();
            first_missing(self.vendor_settings(), &PortStatus { mlnx, ..port })
        };
        let set = Request::set(route, number, mlnx);
        let read = Request::get::<MlnxExtPortInfo>(route, number);
        match catch_failure(session.set_checked(set, read, |found| missing(found).is_none()).await)?
        {
            Ok(reply) => *seen = Some(reply),
            Err(failure) => return Ok(Err(NotChanged::Failed(failure))),
        }
        Ok(match catch_failure(session.get(route, number).await)? {
            Ok(found) => missing(seen.insert(found)).map_or(Ok(Evidence::ReadBack), Err),
            Err(failure) => Err(NotChanged::Unknown(failure)),
        })
    }

    async fn apply_port_info(
        &self,
        session: &mut Session<'_>,
        seen: &mut Option<PortInfo>,
    ) -> Result<Verdict, Error> {
        let mut tries = session.config().tries();
        loop {
            let answer = session.set(self.port.route, self.modifier(), &self.port_info()).await;
            let failure = match catch_failure(answer)? {
                Ok(reply) => return self.read_back(session, Some(reply), seen).await,
                Err(failure) if failure.status().is_some() => {
                    return self.refused(session, failure, seen).await;
                }
                Err(failure) if matches!(failure.cause(), Cause::Refused { .. }) => {
                    return Ok(Err(NotChanged::Failed(failure)));
                }
                Err(failure) => failure,
            };
            match self.read_back(session, None, seen).await? {
                Err(NotChanged::State { .. } | NotChanged::Setting { .. }) => tries -= 1,
                verdict => return Ok(verdict),
            }
            // The link may have gone and come back while the reply was awaited.
            if self.way.cut && self.retrains() {
                return Ok(Err(NotChanged::Unknown(failure)));
            }
            if tries == 0 {
                return Ok(Err(NotChanged::Failed(failure)));
            }
        }
    }

    /// A Down port may change its physical state and still refuse the rest (IBA C14-24.2.1).
    async fn refused(
        &self,
        session: &mut Session<'_>,
        failure: Failure,
        seen: &mut Option<PortInfo>,
    ) -> Result<Verdict, Error> {
        let before = &self.port.info;
        let now = self.read(session, false).await?.ok().map(|port| port.info);
        *seen = now.filter(|now| now != before);
        let obeyed = self.change.action.zip(now).is_some_and(|(action, now)| {
            action.is_physical() && action.holds(&now) && !action.holds(before)
        });
        Ok(match obeyed && self.change.settings.is_empty() {
            true => Ok(Evidence::ReadBack),
            false => Err(NotChanged::Failed(failure)),
        })
    }

    /// Reads the port until it shows the change, or clearly will not.
    async fn read_back(
        &self,
        session: &mut Session<'_>,
        reply: Option<PortInfo>,
        seen: &mut Option<PortInfo>,
    ) -> Result<Verdict, Error> {
        let (start, mut silences, mut dropped) = (session.now(), 0, false);
        // The reply, if it has every setting.
        let replied = reply.filter(|&info| self.missing_in(info).is_none());
        *seen = reply;
        loop {
            let waited = session.now() - start;
            dropped |= self.way.has_dropped(session, &self.port.info).await?;
            if dropped && replied.is_some() {
                return Ok(Ok(Evidence::Reply));
            }
            match self.read(session, false).await? {
                Ok(port) => {
                    let verdict = self.judge(port.info, reply, dropped);
                    *seen = replied.filter(|reply| verdict.is_ok() && self.shows_action(reply));
                    seen.get_or_insert(port.info);
                    if !matches!(verdict, Err(NotChanged::State { .. })) || waited >= GRACE {
                        return Ok(verdict);
                    }
                }
                Err(_) if dropped && self.port_info_settings().next().is_none() => {
                    return Ok(Ok(Evidence::LinkDropped));
                }
                Err(_) if dropped && self.retrains() && waited < TRAINING => {}
                Err(_) if self.way.cut && silences + 1 < session.config().tries() => silences += 1,
                Err(_) if self.way.cut && replied.is_some() => return Ok(Ok(Evidence::Reply)),
                Err(unread) => return Ok(Err(unread)),
            }
            session.pause(POLL_INTERVAL).await?;
        }
    }

    /// Whether the port, which was read as `now`, has the change.
    fn judge(&self, now: PortInfo, reply: Option<PortInfo>, dropped: bool) -> Verdict {
        // If the link has gone Down, check the settings against the reply to the Set instead.
        let went_down = now.is_down() && !self.port.info.is_down();
        if let Some(missing) = self.missing_in(reply.filter(|_| went_down).unwrap_or(now)) {
            return Err(missing);
        }
        let Some(action) = self.change.action else {
            return Ok(Evidence::ReadBack);
        };
        let done = match action {
            // A link that was not Armed or Active looks the same after it has trained again.
            Action::Reset if reply.is_none() && !dropped => {
                action.holds(&now) && !(now.is_link_up() && action.holds(&self.port.info))
            }
            // A subnet manager may be quick to bring the link back.
            Action::Reset | Action::Down => {
                let state = reply.map(|reply| reply.port_state());
                let was_gone = dropped || state == Some(PortState::INIT);
                action.holds(&now) || (was_gone && now.is_link_up())
            }
            _ => action.holds(&now),
        };
        done.then_some(Evidence::ReadBack).ok_or(NotChanged::State {
            action,
            state: now.port_state(),
            physical_state: now.physical_state(),
        })
    }

    fn retrains(&self) -> bool {
        self.change.action.is_some_and(Action::retrains)
    }

    fn shows_action(&self, info: &PortInfo) -> bool {
        self.change.action.is_none_or(|action| action.holds(info))
    }

    fn missing_in(&self, info: PortInfo) -> Option<NotChanged> {
        let port = self.port.clone();
        first_missing(self.port_info_settings(), &PortStatus { info, ..port })
    }

    fn awaits_training(&self, outcome: &Outcome) -> bool {
        let mut port = self.port.clone();
        port.info = outcome.info.unwrap_or(port.info);
        port.mlnx = outcome.mlnx.map(Ok).or(port.mlnx);
        let link = port.link();
        let runs_as_enabled = link.enabled_speeds().any(|speed| Some(speed) == link.speed())
            && link.enabled_widths().any(|width| Some(width) == link.width());
        let waits =
            |new: &Setting| new.needs_training() && !(runs_as_enabled && new.holds(&self.port));
        port.info.is_link_up()
            && !self.change.action.is_some_and(Action::drops_link)
            && self.change.settings.iter().any(waits)
    }

    /// Reads the port, with the new M_Key and then with the old one.
    async fn read(
        &self,
        session: &mut Session<'_>,
        mlnx: bool,
    ) -> Result<Result<PortStatus, NotChanged>, Error> {
        let new_key = self.port_info_settings().find_map(|setting| match setting {
            Setting::MKey(key) => Some(key),
            _ => None,
        });
        let mut result = self.read_with(session, new_key, mlnx).await;
        if new_key.is_some() && matches!(result, Err(Error::Request(_))) {
            result = self.read_with(session, None, mlnx).await;
        }
        Ok(match catch_failure(result)? {
            Ok(port) => port.ok_or(NotChanged::OtherNode),
            Err(failure) => Err(NotChanged::Unknown(failure)),
        })
    }

    /// A request that crosses the changed link is not retried, because a retry could hide that the
    /// link went down.
    async fn read_with(
        &self,
        session: &mut Session<'_>,
        key: Option<u64>,
        mlnx: bool,
    ) -> Result<Option<PortStatus>, Error> {
        let adjust = |mut request: Request| {
            if let Some(key) = key {
                request = request.with_key(key);
            }
            if self.way.cut { request.with_retries(0) } else { request }
        };
        let (route, number) = (self.way.route, self.port.physical_number());
        let reply = session.request(adjust(Request::get::<NodeInfo>(route, 0))).await?;
        let node: NodeInfo = reply.attribute();
        if node.node_guid() != self.port.node.node_guid() {
            return Ok(None);
        }
        session.port_status_with(route, &node, number, mlnx, adjust).await.map(Some)
    }
}

/// The first of these settings that the port does not have.
fn first_missing(
    mut settings: impl Iterator<Item = Setting>,
    port: &PortStatus,
) -> Option<NotChanged> {
    let setting = settings.find(|new| !new.holds(port))?;
    Some(NotChanged::Setting { setting, found: setting.found(port) })
}
