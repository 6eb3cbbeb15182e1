//! Asks the local node for its NodeInfo, with `ib-umad` alone.
//!
//! Usage: `umad_node_info [DEVICE [PORT]]`, as root or under `ibsim-run`.

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use ib_umad::{Address, Guid, Host, Lid, Port, Registration, parse_number};

const DIRECTED_ROUTE_CLASS: u8 = 0x81;
const GET: u8 = 0x01;
const NODE_INFO: u16 = 0x0011;

/// A directed-route Get with no hops, which the local node answers (IBA 14.2.1.2).
fn request() -> [u8; 256] {
    let mut mad = [0; 256];
    mad[..4].copy_from_slice(&[1, DIRECTED_ROUTE_CLASS, 1, GET]);
    mad[8..16].copy_from_slice(&1u64.to_be_bytes()); // TID
    mad[16..18].copy_from_slice(&NODE_INFO.to_be_bytes());
    mad[32..36].fill(0xff); // DrSLID and DrDLID are permissive
    mad
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let device = args.next();
    let number = args.next().map(|text| parse_number(&text)).transpose()?;
    let selection = Host::new().select(device.as_deref(), number)?;

    let mut port = Port::open(selection.smi())?;
    let agent = port.register(&Registration::new(DIRECTED_ROUTE_CLASS, 1))?;
    port.send(agent, &Address::smi(Lid::PERMISSIVE), &request(), Duration::from_secs(1), 2)?;

    let reply = port.recv(Some(Duration::from_secs(4)))?.filter(|reply| reply.status() == 0);
    let mad: [u8; 256] = reply.ok_or("the node did not answer")?.mad().try_into()?;
    // The top bit of the status is the direction of travel.
    let status = u16::from_be_bytes([mad[4] & 0x7f, mad[5]]);
    if status != 0 {
        return Err(format!("the node answered with status {status:#06x}").into());
    }

    let info = &mad[64..128];
    println!("{}", selection.smi());
    println!("node GUID: {}", Guid(u64::from_be_bytes(info[12..20].try_into()?)));
    println!("port GUID: {}", Guid(u64::from_be_bytes(info[20..28].try_into()?)));
    println!("ports: {}", info[3]);
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("umad_node_info: {error}");
            ExitCode::FAILURE
        }
    }
}
