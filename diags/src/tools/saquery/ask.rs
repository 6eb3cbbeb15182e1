//! Requests to the SA, and the errors for when they fail or match nothing.

use anyhow::Result;
use ib_mad::names::NameError;
use ib_mad::sa::{Query, Table};
use ib_mad::{Attribute, Class, ClassPortInfo, Error, Request, Status};

use crate::context::Context;

/// The SA's status for a request that it will not serve, ERR_REQ_INVALID.
const INVALID_REQUEST: Status = Status(0x0200);

/// A failure that has an exit status of its own.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("the SA has no {0} that matches")]
    NoMatch(&'static str),
    #[error("the SA knows no node {0}")]
    NoNode(String),
    #[error(transparent)]
    Absent(NameError),
    #[error("cannot find the LID of {0:?}")]
    NoLid(String),
    #[error("{0:?} is not a LID")]
    BadLid(String),
    #[error("this option needs {0} as an argument")]
    Missing(&'static str),
}

impl Fault {
    pub(super) fn status(&self) -> u8 {
        const USAGE: u8 = 2;
        const EINVAL: u8 = 22;
        const ENONET: u8 = 64;
        match self {
            Self::NoMatch(_) | Self::NoNode(_) | Self::Absent(_) => 1,
            Self::Missing(_) => USAGE,
            Self::BadLid(_) => EINVAL,
            Self::NoLid(_) => ENONET,
        }
    }
}

/// The records that match, if any.
pub(super) fn table<R: Attribute>(cx: &mut Context, query: &Query<R>) -> Result<Table<R>> {
    let table = cx.client()?.sa_table(query);
    let table = table.map_err(|error| with_hint(cx, error))?;
    if table.is_cut() {
        cx.problem(format!(
            "the SA's reply is cut short: there are more {}s than the {} that arrived",
            R::NAME,
            table.len()
        ));
    }
    Ok(table)
}

/// The records that match. No records is an error only if the query has a filter.
pub(super) fn matching<R: Attribute>(cx: &mut Context, query: &Query<R>) -> Result<Table<R>> {
    match table(cx, query)? {
        table if table.is_empty() && query.mask() != 0 => Err(Fault::NoMatch(R::NAME).into()),
        table => Ok(table),
    }
}

pub(super) fn class_port_info(cx: &mut Context) -> Result<ClassPortInfo> {
    let client = cx.client()?;
    let request = Request::class_port_info(Class::SUBN_ADM, client.sa_address()?);
    let reply = client.request(request);
    Ok(reply.map_err(|error| with_hint(cx, error))?.class_port_info()?)
}

fn with_hint(cx: &Context, error: Error) -> anyhow::Error {
    let has_key = cx.options.requests.sm_key != 0;
    let status = error.failure().and_then(|failure| failure.status());
    let hint = match has_key {
        true if error.is_timeout() => {
            "the SA does not answer, which also happens with a wrong SM_Key"
        }
        false if error.is_timeout() => "no SA answers",
        false if status == Some(INVALID_REQUEST) => {
            "the SA refuses; some records need its key (--smkey)"
        }
        _ => return error.into(),
    };
    anyhow::Error::new(error).context(hint)
}
