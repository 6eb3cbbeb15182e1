//! The GRH of each request that leaves by a port that requires one, as a virtual function may.
//!
//! The SA answers at a well-known GUID, which the kernel's own client uses too (`update_sm_ah` in
//! `core/sa_query.c`). Any other receiver drops a MAD whose GID is not one of its own
//! (`ib_init_ah_attr_from_wc` in `core/verbs.c`), so the SA is first asked for a path to its LID.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use ib_umad::{Address, Gid, Grh, Guid, Lid};

use super::Engine;
use super::pending::Pending;
use crate::requests::client::LocalPort;
use crate::requests::error::{Cause, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::wire::header::Class;
use crate::wire::sa::{PathRecord, Query};

const SA_WELL_KNOWN_GUID: Guid = Guid(0x0200_0000_0000_0002);
/// How long a GRH is cached. A LID may move to another port without any notification.
const MAX_AGE: Duration = Duration::from_secs(5);

/// The GRH for each LID, and when the SA gave it.
#[derive(Default)]
pub(crate) struct GrhCache(HashMap<Lid, (Grh, Instant)>);

impl GrhCache {
    fn get(&self, lid: Lid, now: Instant) -> Option<Grh> {
        self.0.get(&lid).filter(|&&(_, given)| now - given < MAX_AGE).map(|&(grh, _)| grh)
    }
}

impl<T> Engine<T> {
    /// Queues a request again with a GRH, or in its place the query for one.
    pub(super) fn add_grh(&mut self, now: Instant, mut pending: Pending<T>, local: &LocalPort) {
        let (to, class) = (self.address_of(&pending), pending.request.class());
        if to.grh.is_some() || class.is_smp() {
            return self.complete(now, pending, Err(no_grh("none can be added to this request")));
        }
        let known = match class {
            Class::SUBN_ADM => {
                let gid = Gid::new(local.gid.prefix(), SA_WELL_KNOWN_GUID);
                Some(Grh { gid, ..Grh::default() })
            }
            _ => self.grhs.get(to.lid, now),
        };
        match (known, local.sa_address(&self.config)) {
            (Some(grh), _) => pending.send_to(Address { grh: Some(grh), ..to }),
            (None, Ok(sa)) => {
                let mut path = Query::<PathRecord>::new();
                path.set_sgid(local.gid).set_dlid(to.lid).set_num_path(1);
                pending.postpone_for(Request::record(sa, &path));
            }
            (None, Err(error)) => return self.complete(now, pending, Err(no_grh(error))),
        }
        self.enqueue(pending);
    }

    /// Takes the result of that query, and goes on with the request that waited for it.
    pub(super) fn resume(
        &mut self,
        now: Instant,
        mut pending: Pending<T>,
        path: Result<Reply, Failure>,
    ) {
        pending.resume();
        let path: PathRecord = match path {
            Ok(reply) => reply.attribute(),
            Err(failure) => {
                let cause = no_grh(format_args!("the far port's GID is not known: {failure}"));
                return self.complete(now, pending, Err(cause));
            }
        };
        let grh = Grh {
            gid: path.dgid(),
            hop_limit: path.hop_limit(),
            traffic_class: path.tclass(),
            flow_label: path.flow_label(),
            ..Grh::default()
        };
        let to = self.address_of(&pending);
        self.grhs.0.insert(to.lid, (grh, now));
        pending.send_to(Address { grh: Some(grh), ..to });
        self.enqueue(pending);
    }

    /// The request's address. It is valid, because the request has already been given to the
    /// transport.
    fn address_of(&self, pending: &Pending<T>) -> Address {
        pending.request.address(&self.config).unwrap_or_default()
    }
}

fn no_grh(reason: impl Display) -> Cause {
    Cause::Refused { errno: None, message: format!("the local port requires a GRH, and {reason}") }
}
