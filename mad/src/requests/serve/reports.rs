//! The exchanges of a subscription with the SA, shared by the blocking and the async client.

use std::collections::VecDeque;
use std::time::Duration;

use ib_umad::Lid;

use super::{Incoming, Service};
use crate::requests::client::SendError;
use crate::requests::error::Error;
use crate::requests::request::Request;
use crate::requests::session::Session;
use crate::wire::header::{Method, Status};
use crate::wire::notice::Notice;
use crate::wire::sa::InformInfo;

/// How many reports are remembered in order to recognise duplicates.
const REMEMBERED: usize = 256;
/// How long the drop of a subscription waits for each answer of the SA.
pub(crate) const DROP_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Debug, Default)]
pub(crate) struct Reports {
    /// The subscriptions that the SA may hold.
    traps: Vec<InformInfo>,
    /// The latest reports: the SA's LID, the transaction ID and the notice.
    seen: VecDeque<(Lid, u64, Notice)>,
}

impl Reports {
    pub(crate) fn service() -> Service {
        Service::of::<Notice>([Method::REPORT])
    }

    pub(crate) fn new(traps: impl IntoIterator<Item = InformInfo>) -> Self {
        Self { traps: traps.into_iter().collect(), seen: VecDeque::new() }
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn is_subscribed(&self) -> bool {
        !self.traps.is_empty()
    }

    pub(crate) async fn subscribe(&self, session: &mut Session<'_>) -> Result<(), Error> {
        for &info in &self.traps {
            session.inform(info, true, None).await?;
        }
        Ok(())
    }

    /// Ends every subscription, and returns the first error. If the SA does not answer, the
    /// remaining subscriptions are skipped.
    pub(crate) async fn unsubscribe(
        &mut self,
        session: &mut Session<'_>,
        timeout: Option<Duration>,
    ) -> Result<(), Error> {
        let mut result = Ok(());
        for info in std::mem::take(&mut self.traps) {
            match session.inform(info, false, timeout).await {
                Err(error) if status(&error).is_none() => return result.and(Err(error)),
                // The SA has no such subscription, which is what was wanted.
                Err(error) if status(&error) == Some(Status::SA_INVALID_REQUEST) => {}
                other => result = result.and(other),
            }
        }
        result
    }

    /// Answers a report, and returns its notice unless it is a repeat. Any port can send a report,
    /// so only those from the SA's LID count.
    pub(crate) async fn accept(
        &mut self,
        session: &mut Session<'_>,
        report: &Incoming,
    ) -> Result<Option<Notice>, Error> {
        let sa = match session.sa_address().await {
            Err(Error::NoSubnetManager) => return Ok(None),
            other => other?.lid,
        };
        let Some(notice) = report.notice().ok().filter(|_| report.from().lid == sa) else {
            return Ok(None);
        };
        if let Err(SendError::Fatal(error)) = session.respond(report.acknowledge()).await {
            return Err(error);
        }
        let identity = (sa, report.header().transaction_id(), notice);
        if self.seen.contains(&identity) {
            return Ok(None);
        }
        self.seen.truncate(REMEMBERED - 1);
        self.seen.push_front(identity);
        Ok(Some(notice))
    }
}

fn status(error: &Error) -> Option<Status> {
    error.failure()?.status()
}

impl Session<'_> {
    /// Sets InformInfo. A repeat does no harm, so one that gets no answer is sent again.
    async fn inform(
        &mut self,
        mut info: InformInfo,
        subscribe: bool,
        timeout: Option<Duration>,
    ) -> Result<(), Error> {
        info.set_subscribe(subscribe.into());
        // The SA finds a subscription by the queue pair that it came from.
        info.set_qpn(1);
        let set = Request::set(self.sa_address().await?, 0, &info);
        let set = set.with_timeout(timeout.unwrap_or(self.config().timeout));
        for _ in 1..self.config().tries() {
            match self.request(set.clone()).await {
                Err(error) if error.is_timeout() => {}
                other => return other.map(drop),
            }
        }
        self.request(set).await.map(drop)
    }
}
