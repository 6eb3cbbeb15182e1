//! The blocking subscription to the SA's notices.

use std::time::Duration;

use super::reports::{DROP_TIMEOUT, Reports};
use crate::requests::client::Client;
use crate::requests::error::Error;
use crate::requests::session::{Session, block_on};
use crate::wire::notice::Notice;
use crate::wire::sa::InformInfo;

/// A subscription to the traps that the SA forwards. Only one program on a port can subscribe at a
/// time. The subscription acknowledges each report, ignores duplicates and reports that are not
/// from the SA, and unsubscribes when dropped.
///
/// ```no_run
/// use ib_mad::notice::TrapNumber;
/// use ib_mad::sa::InformInfo;
/// use ib_mad::serve::Subscription;
///
/// let client = ib_mad::Client::open(None, None)?;
/// let mut traps = Subscription::new(client, [InformInfo::for_trap(TrapNumber::ANY)])?;
/// while let Some(notice) = traps.recv(None)? {
///     println!("LID {}: {}", notice.issuer_lid(), notice.trap_number());
/// }
/// # Ok::<(), ib_mad::Error>(())
/// ```
#[derive(Debug)]
pub struct Subscription {
    client: Client,
    reports: Reports,
}

impl Subscription {
    /// Asks the SA to report these traps to the client's port.
    pub fn new(client: Client, traps: impl IntoIterator<Item = InformInfo>) -> Result<Self, Error> {
        let mut subscription = Self::listen_only(client, traps)?;
        subscription.renew()?;
        Ok(subscription)
    }

    /// Only listens, and leaves the asking to [`renew`](Self::renew). So it needs no SA yet.
    pub(crate) fn listen_only(
        mut client: Client,
        traps: impl IntoIterator<Item = InformInfo>,
    ) -> Result<Self, Error> {
        client.listen(&[Reports::service()])?;
        Ok(Self { client, reports: Reports::new(traps) })
    }

    /// Subscribes again. An SA forgets a subscription when it restarts, when another SA takes over,
    /// and when the subscriber's port goes down.
    pub fn renew(&mut self) -> Result<(), Error> {
        block_on(self.reports.subscribe(&mut Session::Blocking(&mut self.client)))
    }

    /// The client, for sending other requests. Reports that arrive meanwhile are queued.
    pub fn client(&mut self) -> &mut Client {
        &mut self.client
    }

    /// Waits for the next notice, for ever if `timeout` is `None`. Returns `None` when time is up.
    pub fn recv(&mut self, timeout: Option<Duration>) -> Result<Option<Notice>, Error> {
        let (start, mut left) = (self.client.now(), timeout);
        while let Some(report) = self.client.next_request(left)? {
            let notice =
                block_on(self.reports.accept(&mut Session::Blocking(&mut self.client), &report))?;
            left = timeout.map(|timeout| timeout.saturating_sub(self.client.now() - start));
            // A timeout of zero goes through all reports that have arrived.
            let is_time_up = left == Some(Duration::ZERO) && timeout != Some(Duration::ZERO);
            if notice.is_some() || is_time_up {
                return Ok(notice);
            }
        }
        Ok(None)
    }

    /// Unsubscribes. Unlike dropping the subscription, this reports whether it succeeded.
    pub fn unsubscribe(mut self) -> Result<(), Error> {
        self.end(None)
    }

    fn end(&mut self, timeout: Option<Duration>) -> Result<(), Error> {
        self.client.drop_control();
        block_on(self.reports.unsubscribe(&mut Session::Blocking(&mut self.client), timeout))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let _ = self.end(Some(DROP_TIMEOUT));
    }
}
