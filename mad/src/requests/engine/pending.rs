//! The state of one request: its tries, its waits for a busy agent, and its redirects.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use ib_umad::{Address, Gid, Grh};

use crate::requests::engine::Config;
use crate::requests::error::Cause;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::wire::class_port_info::ClassPortInfo;
use crate::wire::field::Layout;
use crate::wire::header::Method;
use crate::wire::payload;

const MAX_REDIRECTS: u8 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(2);
const MAX_BACKOFF: Duration = Duration::from_millis(128);

/// For a hurried request, the timeout of each try after the first is divided by this.
const HURRY: u32 = 20;

pub(super) struct Pending<T> {
    pub(super) tag: T,
    pub(super) request: Request,
    /// The caller's request, while `request` asks the SA how to address it.
    postponed: Option<Box<Request>>,
    /// Which node's queue it is in.
    pub(super) node: u64,
    pub(super) was_overdue: bool,
    /// Whether too many requests were unanswered when this one was first sent.
    is_hurried: bool,
    tries: u32,
    waited: Duration,
    backed_off: Duration,
    redirects: u8,
}

/// What becomes of a request after one transmission.
pub(super) enum Next {
    Done(Result<Reply, Cause>),
    /// Send it again, after this long.
    Again(Duration),
}

fn node_of(request: &Request) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    request.node().unwrap_or_else(|| hasher.hash_one((request.class(), request.destination())))
}

impl<T> Pending<T> {
    pub(super) fn new(tag: T, request: Request) -> Self {
        Self {
            tag,
            node: node_of(&request),
            request,
            postponed: None,
            was_overdue: false,
            is_hurried: false,
            tries: 0,
            waited: Duration::ZERO,
            backed_off: Duration::ZERO,
            redirects: 0,
        }
    }

    /// Changes where the request goes from now on.
    pub(super) fn send_to(&mut self, to: Address) {
        self.request.redirect(to);
        self.node = node_of(&self.request);
    }

    /// Puts the request aside until [`resume`](Self::resume), and `query` in its place.
    pub(super) fn postpone_for(&mut self, query: Request) {
        self.postponed = Some(Box::new(self.replace(query)));
    }

    pub(super) fn is_postponed(&self) -> bool {
        self.postponed.is_some()
    }

    pub(super) fn resume(&mut self) {
        if let Some(request) = self.postponed.take() {
            self.replace(*request);
        }
    }

    /// Swaps in a request with a fresh count of tries. The redirect count is kept, so loops still
    /// end.
    fn replace(&mut self, request: Request) -> Request {
        self.node = node_of(&request);
        (self.tries, self.waited, self.backed_off) = (0, Duration::ZERO, Duration::ZERO);
        std::mem::replace(&mut self.request, request)
    }

    /// Shortens every try but the first. The first allows for a slow node; the rest cover packet
    /// loss.
    pub(super) fn hurry(&mut self) {
        self.is_hurried |= self.tries == 0;
    }

    /// The timeout and the number of tries for the next transmission.
    ///
    /// The transport repeats a Get itself, so that a slow node's answer to any try counts. It
    /// must not repeat a table, whose transfer would start over while the first is still arriving.
    pub(super) fn allowance(&self, config: &Config) -> (Duration, u32) {
        let timeout = self.request.try_timeout(config);
        let left = self.request.tries(config).saturating_sub(self.tries).max(1);
        match self.request.method() {
            Method::GET if self.is_hurried && self.tries == 0 => (timeout, 1),
            Method::GET if self.is_hurried => {
                ((timeout / HURRY).max(Duration::from_millis(1)), left)
            }
            Method::GET => (timeout, left),
            Method::GET_TABLE => (timeout * (1 << self.tries.min(4)), 1),
            _ => (timeout, 1),
        }
    }

    /// Handles a transmission that got no answer within `elapsed`.
    pub(super) fn expired(&mut self, elapsed: Duration, config: &Config) -> Next {
        let (timeout, allowed) = self.allowance(config);
        let used = (elapsed.div_duration_f64(timeout).round() as u32).clamp(1, allowed);
        self.waited += timeout * used;
        self.retry_or_fail(
            used,
            Cause::Timeout { tries: self.tries + used, waited: self.waited },
            config,
        )
    }

    /// Takes a MAD with the right class and transaction ID.
    pub(super) fn answered(&mut self, reply: Reply, config: &Config) -> Next {
        let (method, attribute) = (reply.header().method(), reply.header().attribute_id());
        let status = reply.header().full_status();
        // An agent that redirects may name ClassPortInfo as the attribute.
        if status.is_redirect() && !self.request.class().is_smp() {
            return self.redirected(&reply, config);
        }
        if method != self.request.method().response() || attribute != self.request.attribute_id() {
            return self.retry_or_fail(1, Cause::Mismatch { method, attribute }, config);
        }
        if status.is_busy()
            && self.backed_off < self.request.try_timeout(config) * self.request.tries(config)
        {
            let pause = self.backed_off.clamp(FIRST_BACKOFF, MAX_BACKOFF);
            self.backed_off += pause;
            return Next::Again(pause);
        }
        if status.0 != 0 && !self.request.takes_any_status() {
            return Next::Done(Err(Cause::Status(status)));
        }
        match reply.check_length(&self.request) {
            Ok(()) => Next::Done(Ok(reply)),
            Err(cause) => self.retry_or_fail(1, cause, config),
        }
    }

    /// Uses up tries. With none left, or if repeating might change something, fails with `cause`.
    fn retry_or_fail(&mut self, tries: u32, cause: Cause, config: &Config) -> Next {
        self.tries += tries;
        match self.request.method() {
            Method::GET | Method::GET_TABLE if self.tries < self.request.tries(config) => {
                Next::Again(Duration::ZERO)
            }
            _ => Next::Done(Err(cause)),
        }
    }

    fn redirected(&mut self, reply: &Reply, config: &Config) -> Next {
        let class = self.request.class();
        let data = payload::data(class, class.data_range().start, reply.mad());
        let info = match ClassPortInfo::from_bytes(data) {
            Ok(info) => info,
            Err(short) => return Next::Done(Err(Cause::Short(short))),
        };
        if self.redirects == MAX_REDIRECTS || !info.redirect_lid().is_unicast() {
            return Next::Done(Err(Cause::Redirect));
        }
        let grh = (info.redirect_gid() != Gid::default()).then(|| Grh {
            gid: info.redirect_gid(),
            hop_limit: u8::MAX,
            traffic_class: info.redirect_tc(),
            flow_label: info.redirect_fl(),
            ..Grh::default()
        });
        let to = Address {
            lid: info.redirect_lid(),
            qpn: info.redirect_qp(),
            qkey: info.redirect_q_key(),
            sl: info.redirect_sl(),
            grh,
            ..self.request.address(config).unwrap_or_default()
        };
        self.redirects += 1;
        self.send_to(to);
        Next::Again(Duration::ZERO)
    }
}
