//! The errors of a single request, and of the whole client.

use std::time::Duration;
use std::{fmt, io};

use ib_umad::Guid;

use crate::wire::field::TooShort;
use crate::wire::header::{Class, Method, Status};
use crate::wire::payload::WrongType;
use crate::wire::route::Destination;

/// An error of a [`Client`](crate::Client).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One request failed. The client is still usable.
    #[error(transparent)]
    Request(#[from] Failure),
    /// The local port cannot be chosen, opened or used, or its device is gone.
    #[error(transparent)]
    Umad(#[from] ib_umad::Error),
    /// A transport other than umad failed.
    #[error(transparent)]
    Transport(#[from] io::Error),
    /// The async client's transport failed with this error, which all its callers share.
    #[error(transparent)]
    Stopped(std::sync::Arc<Error>),
    /// The local port knows of no subnet manager, so there is no SA to ask.
    #[error(
        "the local port knows of no subnet manager, so there is no SA to ask; is an SM running?"
    )]
    NoSubnetManager,
    /// The SA knows no port with this GUID, or no path to it.
    #[error("the SA knows no path to a port with GUID {0}")]
    NoPath(Guid),
    /// The client's [`Control`](crate::Control) stopped the work.
    #[error("the work was interrupted")]
    Interrupted,
    /// The transport only sends requests.
    #[error("this transport cannot receive requests")]
    CannotListen,
    /// A listener asked for requests that the adapter's driver answers itself; see
    /// [`serve`](crate::serve#requests-that-the-adapter-answers).
    #[error(
        "the adapter {device} answers {method} requests of class {:#04x} itself, so a listener \
         would never receive them",
        class.0
    )]
    #[non_exhaustive]
    AnsweredByAdapter {
        /// The local device's name.
        device: String,
        /// The class of the requests.
        class: Class,
        /// Their method.
        method: Method,
    },
    /// A MAD was read as an attribute that it does not hold.
    #[error(transparent)]
    WrongType(#[from] WrongType),
}

impl Error {
    /// The failed request, if this error is about a single request.
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Request(failure) => Some(failure),
            _ => None,
        }
    }

    /// Whether the local device is gone.
    pub fn is_removed(&self) -> bool {
        match self {
            Self::Umad(error) => error.is_removed(),
            Self::Stopped(error) => error.is_removed(),
            _ => false,
        }
    }

    /// Whether a request got no answer.
    pub fn is_timeout(&self) -> bool {
        self.failure().is_some_and(Failure::is_timeout)
    }
}

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// No answer came. The node is hung or absent, the route is broken, or the key is wrong.
    #[non_exhaustive]
    Timeout {
        /// How many times the request was sent.
        tries: u32,
        /// How long was allowed for all tries together.
        waited: Duration,
    },
    /// The agent answered with this error status. BUSY is reported only after retries have failed.
    Status(Status),
    /// The reply is too short for its attribute.
    Short(TooShort),
    /// The reply has the request's transaction ID, but another method or attribute.
    #[non_exhaustive]
    Mismatch {
        /// The reply's method.
        method: Method,
        /// The reply's AttributeID.
        attribute: u16,
    },
    /// The request was redirected too many times, or to an invalid LID.
    Redirect,
    /// The request cannot be encoded, or its answer is invalid, for this reason.
    Invalid(&'static str),
    /// The kernel refused to send the request.
    #[non_exhaustive]
    Refused {
        /// The errno, if there was one.
        errno: Option<i32>,
        /// The transport's error message.
        message: String,
    },
}

/// A failed request: what was requested, where it was sent, and what went wrong.
///
/// The library prints nothing, so display this to show the error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "madrpc_show_errors")]
pub struct Failure(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    class: Class,
    method: Method,
    attribute: u16,
    name: Option<&'static str>,
    modifier: u32,
    destination: Destination,
    cause: Cause,
    hint: Option<&'static str>,
}

impl Failure {
    pub(crate) fn new(request: &crate::requests::request::Request, cause: Cause) -> Self {
        Self(Box::new(Details {
            class: request.class(),
            method: request.method(),
            attribute: request.attribute_id(),
            name: request.attribute_name(),
            modifier: request.modifier(),
            destination: *request.destination(),
            cause,
            hint: None,
        }))
    }

    /// Adds a likely cause to the message.
    pub(crate) fn with_hint(mut self, hint: Option<&'static str>) -> Self {
        self.0.hint = hint;
        self
    }

    /// What happened.
    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// The request's destination, after any redirects.
    pub fn destination(&self) -> &Destination {
        &self.0.destination
    }

    /// The request's AttributeID.
    pub fn attribute_id(&self) -> u16 {
        self.0.attribute
    }

    /// The request's modifier.
    pub fn modifier(&self) -> u32 {
        self.0.modifier
    }

    /// The message without the destination, for callers that name the node themselves.
    pub fn without_destination(&self) -> String {
        format!("{}: {}", self.0.request(), self.0.outcome())
    }

    /// Whether no answer came.
    pub fn is_timeout(&self) -> bool {
        matches!(self.0.cause, Cause::Timeout { .. })
    }

    /// The status with which the agent refused, if it did.
    pub fn status(&self) -> Option<Status> {
        match self.0.cause {
            Cause::Status(status) => Some(status),
            _ => None,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let agent = if self.0.class == Class::SUBN_ADM { "the SA at " } else { "" };
        write!(f, "{} to {agent}{}: {}", self.0.request(), self.0.destination, self.0.outcome())
    }
}

impl Details {
    fn request(&self) -> String {
        let Self { method, attribute, name, modifier, .. } = self;
        let name = name.map_or_else(|| format!("attribute {attribute:#06x}"), str::to_owned);
        match modifier {
            0 => format!("{method} {name}"),
            1..=255 => format!("{method} {name}({modifier})"),
            _ => format!("{method} {name}({modifier:#x})"),
        }
    }

    fn outcome(&self) -> String {
        match &self.cause {
            Cause::Timeout { tries, waited } => {
                let tries = if *tries == 1 { "1 try".into() } else { format!("{tries} tries") };
                let hint = self.hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
                format!("timed out, no answer to {tries} in {} ms{hint}", waited.as_millis())
            }
            Cause::Status(status) => match status.meaning(self.class) {
                Some(meaning) => format!("{meaning} (status {status})"),
                None => format!("refused with status {status}"),
            },
            Cause::Short(short) => format!("short reply: {short}"),
            Cause::Mismatch { method, attribute } => {
                format!("the reply is a {method} of attribute {attribute:#06x} instead")
            }
            Cause::Redirect => "redirected in a loop, or to an invalid LID".into(),
            Cause::Invalid(reason) => (*reason).into(),
            Cause::Refused { message, .. } => message.clone(),
        }
    }
}

impl std::error::Error for Failure {}
