//! A small transfer engine: it moves scattered blocks of one pool over several adapters.
//!
//! Each end registers one pool on all its adapters. For each batch, a thread of the sender fills
//! blocks in place, writes them to scattered places in the receiver's pool, and sends a manifest.
//! The receiver checks the blocks in place, and answers. If a connection is lost, its batch goes to
//! whichever adapter is free first, and the thread connects again.

#![forbid(unsafe_code)]

mod link;
mod pool;
mod receiver;
mod sender;
mod work;

use std::net::{IpAddr, SocketAddr};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand, value_parser};

/// Moves scattered blocks between two pools of memory by RDMA, over several adapters.
#[derive(Debug, Parser)]
#[command(name = "transfer", after_help = EXAMPLES)]
struct Command {
    #[command(subcommand)]
    role: Role,
}

const EXAMPLES: &str = "\
Examples:
  transfer receive 10.0.0.2:7500 10.0.1.2:7500
  transfer send 10.0.0.2:7500 10.0.1.2:7500 --block-size 65536 --batches 1000";

#[derive(Debug, Subcommand)]
enum Role {
    /// Check the blocks of one sender after another, until stopped
    Receive(ReceiveArgs),
    /// Send batches of blocks, until the receiver has found all of them good
    Send(SendArgs),
}

#[derive(Debug, Args)]
struct ReceiveArgs {
    /// The address and port to listen on, for each adapter
    #[arg(required = true, value_name = "ADDRESS:PORT")]
    addresses: Vec<SocketAddr>,
    /// The size of the pool, which must hold all of the sender's blocks
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 24)]
    pool: usize,
}

#[derive(Debug, Args)]
struct SendArgs {
    /// The receiver's address and port, for each adapter
    #[arg(required = true, value_name = "ADDRESS:PORT")]
    peers: Vec<SocketAddr>,
    /// This host's address for each adapter, in the same order [default: by the routing table]
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    from: Vec<IpAddr>,
    /// The blocks in the pool, which are shared out among the adapters
    #[arg(long, default_value_t = 256)]
    blocks: u32,
    /// The bytes in a block, a multiple of 8
    #[arg(long, value_name = "BYTES", default_value_t = 4096, value_parser = value_parser!(u32).range(8..=1 << 30))]
    block_size: u32,
    /// The batches to send. Each is one adapter's share of the blocks, up to 1024
    #[arg(long, default_value_t = 100)]
    batches: u32,
    /// Write each batch this often before it is checked, to measure the rate
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    repeat: u32,
    /// Stop using an adapter when none of its batches has arrived for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    patience: u32,
    /// Print each batch that the receiver has checked
    #[arg(short, long)]
    verbose: bool,
}

fn main() -> ExitCode {
    let outcome = match Command::parse().role {
        Role::Receive(args) => receiver::run(&args),
        Role::Send(args) => sender::run(&args),
    };
    outcome
        .inspect_err(|error| eprintln!("transfer: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
