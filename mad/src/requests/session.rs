//! Work of several steps, written once for both clients.
//!
//! It is an `async` method of [`Session`], which [`client_methods`] then gives to each client.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant, SystemTime};

use crate::requests::calendar::Calendar;
use crate::requests::client::{Client, LocalPort, SendError};
use crate::requests::engine::{Batch, Config, Job};
use crate::requests::error::{Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::serve::Response;
use crate::wire::field::Attribute;
use crate::wire::route::Destination;

/// Either client. Async methods take `&mut self`, or their futures would not be `Send`.
pub(crate) enum Session<'a> {
    Blocking(&'a mut Client),
    #[cfg(feature = "tokio")]
    Tokio(&'a crate::requests::tokio::Client),
}

/// Finishes work on a [`Session::Blocking`], which blocks where the other would yield.
pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a blocking session never yields"),
    }
}

/// Gives both clients the methods of [`Session`] that have these signatures, less `self`. Type
/// parameters go in square brackets.
macro_rules! client_methods {
    ($(
        $(#[$meta:meta])*
        pub fn $name:ident $([$($generics:tt)*])? ($($argument:ident: $type:ty),* $(,)?) -> $output:ty;
    )*) => {
        impl $crate::Client {$(
            $(#[$meta])*
            pub fn $name $(<$($generics)*>)? (&mut self, $($argument: $type),*) -> $output {
                use $crate::requests::session::{Session, block_on};
                block_on(Session::Blocking(self).$name($($argument),*))
            }
        )*}

        #[cfg(feature = "tokio")]
        impl $crate::tokio::Client {$(
            #[doc = concat!("As the blocking client's [`", stringify!($name),
                "`](crate::Client::", stringify!($name), ").")]
            pub async fn $name $(<$($generics)*>)? (&self, $($argument: $type),*) -> $output {
                $crate::requests::session::Session::Tokio(self).$name($($argument),*).await
            }
        )*}
    };
}
pub(crate) use client_methods;

client_methods! {
    /// Reads one attribute. A counter attribute is read for the port that `modifier` names.
    ///
    /// If the agent refuses, [`Failure::status`] has its status.
    #[doc(alias = "smp_query", alias = "smp_query_via", alias = "smp_query_status_via")]
    pub fn get[A: Attribute](to: impl Into<Destination>, modifier: u32) -> Result<A, Error>;

    /// Sends a Set once, and returns the attribute as the agent's reply has it.
    #[doc(alias = "smp_set", alias = "smp_set_via", alias = "smp_set_status_via")]
    pub fn set[A: Attribute](to: impl Into<Destination>, modifier: u32, value: &A) -> Result<A, Error>;

    /// Sends one request.
    pub fn request(request: Request) -> Result<Reply, Error>;

    /// Sends many requests at once, and returns their results in the same order. It fails as a
    /// whole only if the transport does.
    pub fn request_all(
        requests: impl IntoIterator<Item = Request>,
    ) -> Result<Vec<Result<Reply, Failure>>, Error>;
}

impl Session<'_> {
    pub(crate) fn config(&self) -> &Config {
        match self {
            Self::Blocking(client) => client.config(),
            #[cfg(feature = "tokio")]
            Self::Tokio(client) => client.config(),
        }
    }

    pub(crate) fn now(&self) -> Instant {
        match self {
            Self::Blocking(client) => client.now(),
            #[cfg(feature = "tokio")]
            Self::Tokio(client) => client.now(),
        }
    }

    /// The date and time by the client's clock.
    pub(crate) fn time(&self) -> SystemTime {
        Calendar::new().at(self.now())
    }

    pub(crate) async fn local(&mut self) -> Result<LocalPort, Error> {
        match self {
            Self::Blocking(client) => client.local(),
            #[cfg(feature = "tokio")]
            Self::Tokio(client) => client.local().await,
        }
    }

    pub(crate) async fn pause(&mut self, duration: Duration) -> Result<(), Error> {
        match self {
            Self::Blocking(client) => client.pause(duration),
            #[cfg(feature = "tokio")]
            Self::Tokio(client) => client.pause(duration).await,
        }
    }

    pub(crate) async fn respond(&mut self, response: Response) -> Result<(), SendError> {
        match self {
            Self::Blocking(client) => client.respond(&response),
            #[cfg(feature = "tokio")]
            Self::Tokio(client) => client.respond(response).await,
        }
    }

    pub(crate) async fn run<J: Job>(&mut self, job: J) -> Result<J::Output, Error> {
        match self {
            Self::Blocking(client) => client.run(job),
            #[cfg(feature = "tokio")]
            Self::Tokio(client) => client.run(job).await,
        }
    }

    pub(crate) async fn request_all(
        &mut self,
        requests: impl IntoIterator<Item = Request>,
    ) -> Result<Vec<Result<Reply, Failure>>, Error> {
        self.run(Batch::new(requests)).await
    }

    pub(crate) async fn request(&mut self, request: Request) -> Result<Reply, Error> {
        let result = self.request_all([request]).await?.pop();
        Ok(result.expect("a batch has a result for each request")?)
    }

    pub(crate) async fn get<A: Attribute>(
        &mut self,
        to: impl Into<Destination>,
        modifier: u32,
    ) -> Result<A, Error> {
        Ok(self.request(Request::get::<A>(to, modifier)).await?.attribute())
    }

    pub(crate) async fn set<A: Attribute>(
        &mut self,
        to: impl Into<Destination>,
        modifier: u32,
        value: &A,
    ) -> Result<A, Error> {
        Ok(self.request(Request::set(to, modifier, value)).await?.attribute())
    }
}
