//! The command line, which is that of rdma-core's `rping`.

use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result};
use clap::{ArgGroup, Parser};
use ib_umad::parse_number;

/// The sizes that rdma-core's `rping` takes.
const SIZES: std::ops::RangeInclusive<usize> = 23..=65535;

/// Has a server read a message from the client's memory and write it back, again and again.
#[derive(Debug, Parser)]
#[command(name = "rping", args_override_self = true, after_help = EXAMPLES)]
#[command(group = ArgGroup::new("role").required(true).multiple(true))]
pub(crate) struct Args {
    /// Be the server
    #[arg(short, group = "role", overrides_with = "client")]
    pub(crate) server: bool,
    /// Be the client
    #[arg(short, group = "role", requires = "address")]
    pub(crate) client: bool,
    /// The server's address or name [default for a server: every IPv4 address; ::0 for IPv6]
    #[arg(short, value_parser = host)]
    address: Option<SocketAddr>,
    /// The server's port
    #[arg(short, default_value_t = 7174, value_parser = parse_number::<u16>)]
    port: u16,
    /// The client's own address
    #[arg(short = 'I', value_name = "ADDRESS", value_parser = host)]
    pub(crate) source: Option<SocketAddr>,
    /// The bytes in a message; for a server, the most that it takes
    #[arg(short = 'S', default_value_t = 64, value_parser = size)]
    pub(crate) size: usize,
    /// The number of pings that the client sends; 0 for no end
    #[arg(short = 'C', default_value_t = 0, value_parser = parse_number::<u32>)]
    pub(crate) count: u32,
    /// Print each message
    #[arg(short)]
    pub(crate) verbose: bool,
    /// Have the client check that each message comes back unchanged
    #[arg(short = 'V')]
    pub(crate) validate: bool,
    /// Keep serving, any number of clients at once
    #[arg(short = 'P')]
    pub(crate) persistent: bool,
    /// Describe each step on standard error
    #[arg(short)]
    pub(crate) debug: bool,
    /// Ignored, because the queue pair is always created outside librdmacm
    #[arg(short = 'q')]
    _own_queue_pair: bool,
}

const EXAMPLES: &str = "\
Examples:
  rping -s -P                   serve on every address
  rping -c -a node1 -C 10 -vV   ping node1 ten times, and show and check the data

Either end may be rdma-core's rping.";

impl Args {
    pub(crate) fn server_address(&self) -> SocketAddr {
        let mut address = self.address.unwrap_or(([0; 4], 0).into());
        address.set_port(self.port);
        address
    }
}

fn host(text: &str) -> Result<SocketAddr> {
    (text, 0).to_socket_addrs()?.next().context("the name has no address")
}

fn size(text: &str) -> Result<usize> {
    let wrong = || format!("it must be from {} to {}", SIZES.start(), SIZES.end());
    Some(parse_number(text)?).filter(|size| SIZES.contains(size)).with_context(wrong)
}
