//! `ibv_devices`: the devices that verbs programs can use.

use std::io::Write;

use anyhow::Result;
use ib_umad::Guid;
use serde_json::{Value, json};

use crate::context::Context;
use crate::host::verbs;
use crate::output::json::string;
use crate::text::plain;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibv_devices           names and node GUIDs
  ibv_devices --json    the same, for a program";

/// List the RDMA devices that verbs programs can use.
#[derive(clap::Parser)]
#[command(name = "ibv_devices", after_help = EXAMPLES)]
struct Args {}

impl Program for Args {
    const WITHOUT: &'static str = verbs::WITHOUT;
    const FAILURE: u8 = 1;

    fn run(self, cx: &mut Context) -> Result<u8> {
        let devices = verbs::list(cx.system, None)?;
        if devices.is_empty() {
            cx.note(verbs::NO_DEVICES);
        }
        if cx.options.json {
            let entry = |device: &ib_verbs::Device| json!({ "name": device.name(), "node_guid": string(Guid(device.guid())) });
            cx.print_json(&json!({ "devices": devices.iter().map(entry).collect::<Value>() }))?;
            return Ok(0);
        }
        writeln!(cx.out, "    {:16}\t   node GUID", "device")?;
        writeln!(cx.out, "    {:16}\t----------------", "------")?;
        for device in devices {
            writeln!(cx.out, "    {:16}\t{:016x}", plain(device.name()), device.guid())?;
        }
        Ok(0)
    }
}
