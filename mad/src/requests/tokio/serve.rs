//! Answering requests, and hearing of traps, as futures.

use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::Client;
use super::driver::{Claim, Command};
use crate::requests::client::SendError;
use crate::requests::error::Error;
use crate::requests::serve::reports::{DROP_TIMEOUT, Reports};
use crate::requests::serve::{Incoming, MAX_WAITING, Response, Service};
use crate::requests::session::Session;
use crate::wire::notice::Notice;
use crate::wire::sa::InformInfo;

/// The requests of some services, as the blocking [`Listener`](crate::serve::Listener) has them.
/// A client can have many, and its other handles go on asking.
#[derive(Debug)]
pub struct Listener {
    client: Client,
    inbox: mpsc::Receiver<Incoming>,
}

impl Listener {
    /// Claims these services on the client's port, until the listener is dropped. It fails for
    /// [requests that the adapter answers itself](crate::serve#requests-that-the-adapter-answers).
    pub async fn new(client: Client, services: &[Service]) -> Result<Self, Error> {
        let (sender, inbox) = mpsc::channel(MAX_WAITING);
        let listener = Self { client, inbox };
        let claim = Claim { services: services.into(), inbox: sender };
        listener.client.command(|answer| Command::Listen(claim, answer)).await??;
        Ok(listener)
    }

    /// Waits for the next request. Dropping the future loses none.
    pub async fn recv(&mut self) -> Result<Incoming, Error> {
        tokio::select! {
            biased;
            error = self.client.ended() => Err(error),
            Some(request) = self.inbox.recv() => Ok(request),
        }
    }

    /// Sends a response. [`SendError::Refused`] concerns this response alone, so a server goes on.
    /// That is also the error for one that is [too long](crate::serve#long-responses).
    pub async fn respond(&self, response: &Response) -> Result<(), SendError> {
        self.client.respond(response.clone()).await
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.inbox.close();
        let _ = self.client.commands.send(Command::Release);
    }
}

/// The SA's reports of traps, as the blocking [`Subscription`](crate::serve::Subscription) has
/// them. A drop unsubscribes in a task, so before the runtime ends, call
/// [`unsubscribe`](Self::unsubscribe).
#[derive(Debug)]
pub struct Subscription {
    /// `None` only during the drop.
    parts: Option<(Listener, Reports)>,
    /// The report that a dropped future was dealing with.
    report: Option<Incoming>,
    runtime: Handle,
}

impl Subscription {
    /// Asks the SA to report these traps to the client's port.
    pub async fn new(
        client: Client,
        traps: impl IntoIterator<Item = InformInfo>,
    ) -> Result<Self, Error> {
        let reports = Reports::new(traps);
        let listener = Listener::new(client, &[Reports::service()]).await?;
        let mut subscription =
            Self { parts: Some((listener, reports)), report: None, runtime: Handle::current() };
        subscription.renew().await?;
        Ok(subscription)
    }

    /// Asks again, as after a change of subnet manager.
    pub async fn renew(&mut self) -> Result<(), Error> {
        let (listener, reports) = self.parts.as_ref().expect("it has not been dropped");
        reports.subscribe(&mut Session::Tokio(&listener.client)).await
    }

    /// Waits for the next notice. Dropping the future loses none.
    pub async fn recv(&mut self) -> Result<Notice, Error> {
        let (listener, reports) = self.parts.as_mut().expect("it has not been dropped");
        loop {
            let report = match self.report.take() {
                Some(report) => report,
                None => listener.recv().await?,
            };
            let report = self.report.insert(report);
            let notice = reports.accept(&mut Session::Tokio(&listener.client), report).await;
            self.report = None;
            if let Some(notice) = notice? {
                return Ok(notice);
            }
        }
    }

    /// Unsubscribes, and tells whether the SA heard.
    pub async fn unsubscribe(mut self) -> Result<(), Error> {
        let (listener, reports) = self.parts.as_mut().expect("it has not been dropped");
        listener.client.control = None;
        reports.unsubscribe(&mut Session::Tokio(&listener.client), None).await
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        // The service stays claimed until the SA has heard, so that this cannot undo a new subscription.
        if let Some((mut listener, mut reports)) =
            self.parts.take().filter(|(_, reports)| reports.is_subscribed())
        {
            listener.client.control = None;
            self.runtime.spawn(async move {
                let _ = reports
                    .unsubscribe(&mut Session::Tokio(&listener.client), Some(DROP_TIMEOUT))
                    .await;
                drop(listener);
            });
        }
    }
}
