//! The command line, which is that of rdma-core's `ibv_rc_pingpong`.

use anyhow::{Context, Result};
use clap::{ArgGroup, Parser};
use ib_umad::parse_number;
use ib_verbs::Mtu;

/// Bounces a message over a reliable connection, and reports the time it took.
#[derive(Debug, Parser)]
#[command(name = "rc_pingpong", infer_long_args = true, args_override_self = true, after_help = EXAMPLES)]
#[command(group = ArgGroup::new("paged").multiple(true))]
pub(crate) struct Args {
    /// The server to connect to; without it, be the server
    pub(crate) host: Option<String>,
    /// The TCP port on which addresses are swapped
    #[arg(short, long, default_value_t = 18515, value_parser = parse_number::<u16>)]
    pub(crate) port: u16,
    /// The RDMA device [default: the first]
    #[arg(short = 'd', long, value_name = "DEVICE")]
    pub(crate) ib_dev: Option<String>,
    /// The port of that device
    #[arg(short, long, value_name = "PORT", default_value_t = 1, value_parser = parse_number::<u8>)]
    pub(crate) ib_port: u8,
    /// The bytes in a message
    #[arg(short, long, default_value_t = 4096, value_parser = parse_number::<usize>)]
    pub(crate) size: usize,
    /// The path MTU, in bytes
    #[arg(short, long, default_value = "1024", value_parser = mtu)]
    pub(crate) mtu: Mtu,
    /// The most receives to keep posted
    #[arg(short, long, value_name = "COUNT", default_value_t = 500, value_parser = positive)]
    pub(crate) rx_depth: u32,
    /// The number of round trips
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 1000, value_parser = positive)]
    pub(crate) iters: u32,
    /// The service level
    #[arg(short = 'l', long, default_value_t = 0, value_parser = parse_number::<u8>)]
    pub(crate) sl: u8,
    /// Sleep until each completion, instead of spinning
    #[arg(short, long)]
    pub(crate) events: bool,
    /// The entry of the GID table to use [default: on Ethernet one that works, else none]
    #[arg(short, long, value_name = "INDEX", value_parser = parse_number::<u8>)]
    pub(crate) gid_idx: Option<u8>,
    /// Let the device fault pages in on demand
    #[arg(short, long, group = "paged")]
    pub(crate) odp: bool,
    /// Like --odp, but with one key for the whole address space
    #[arg(short = 'O', long, group = "paged")]
    pub(crate) iodp: bool,
    /// Fault the on-demand pages in before the test starts
    #[arg(short = 'P', long, requires = "paged")]
    pub(crate) prefetch: bool,
    /// Report the device's clock cycles between receives
    #[arg(short, long)]
    pub(crate) ts: bool,
    /// Mark each page (client) and check the marks (server)
    #[arg(short, long)]
    pub(crate) chk: bool,
    /// Keep the message in the device's own memory
    #[arg(short = 'j', long, conflicts_with = "paged")]
    pub(crate) dm: bool,
    /// Send through the provider's ibv_wr calls
    #[arg(short = 'N', long = "new_send")]
    pub(crate) new_send: bool,
}

const EXAMPLES: &str = "\
Examples:
  rc_pingpong -d mlx5_0               wait for one client
  rc_pingpong -d mlx5_0 node1         be the client of node1
  rc_pingpong -g 1 -e -s 65536 node1  the same over RoCE, sleeping, with large messages

Either end may be rdma-core's ibv_rc_pingpong.";

fn positive(text: &str) -> Result<u32> {
    Some(parse_number(text)?).filter(|&count| count > 0).context("it must be at least 1")
}

fn mtu(text: &str) -> Result<Mtu> {
    Mtu::from_bytes(parse_number(text)?).context("it must be 256, 512, 1024, 2048 or 4096")
}
