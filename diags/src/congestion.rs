//! What `ibccquery` and `ibccconfig` share: the CC_Key, and requests to a congestion control agent.

use anyhow::{Result, ensure};
use ib_mad::smp::NodeInfo;
use ib_mad::{Address, Attribute, Client, Error, Request};

use crate::{cli, target};

/// The `-c` option.
#[derive(clap::Args)]
pub(crate) struct Key {
    /// Send this CC_Key; give x to be prompted for the key [default: the port's key from --keys, or
    /// 0]
    #[arg(short, long, value_name = "KEY")]
    cckey: Option<String>,
}

impl Key {
    pub(crate) fn value(&self) -> Result<Option<u64>> {
        self.cckey.as_ref().map(|text| cli::key(text, "CC_Key")).transpose()
    }
}

/// The congestion control agent of one port.
#[derive(Clone, Copy)]
pub(crate) struct Agent {
    pub(crate) to: Address,
    /// The CC_Key. With `None`, the client sends the port's key from `--keys`, if it has one.
    pub(crate) key: Option<u64>,
}

impl Agent {
    pub(crate) fn keyed(&self, request: Request) -> Request {
        match self.key {
            Some(key) => request.with_key(key),
            None => request,
        }
    }

    pub(crate) fn get<A: Attribute>(&self, modifier: u32) -> Request {
        self.keyed(Request::get::<A>(self.to, modifier))
    }

    pub(crate) fn read<A: Attribute>(&self, client: &mut Client, modifier: u32) -> Result<A> {
        Ok(client.request(self.get::<A>(modifier)).map_err(explain)?.try_attribute()?)
    }
}

/// Adds to a timeout the hint that a wrong CC_Key also causes one.
pub(crate) fn explain(error: Error) -> anyhow::Error {
    match error.is_timeout() {
        true => anyhow::anyhow!("{error}; a wrong CC_Key also gets no answer"),
        false => error.into(),
    }
}

/// Fails if the node is not a switch or does not have the port.
pub(crate) fn check_switch_port(node: &NodeInfo, port: u8) -> Result<()> {
    ensure!(node.is_switch(), "node {} is a {}, not a switch", node.node_guid(), node.node_type());
    target::check_port(node, port)
}
