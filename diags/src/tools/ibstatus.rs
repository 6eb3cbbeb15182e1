//! `ibstatus`: the local ports, in the kernel's words.

use std::io::{self, Write};

use anyhow::{Result, bail};
use ib_umad::{Lid, PhysicalState, PortState};
use serde_json::json;

use crate::cli;
use crate::context::Context;
use crate::host::{Device, Ports, Source, hex_groups, known, or_unknown};
use crate::text::plain;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibstatus                    every port
  ibstatus mlx5_0             the ports of one device
  ibstatus mlx4_0:2 mlx5_1    port 2 of one device, and all of another";

/// Show the state of this host's RDMA ports.
#[derive(clap::Parser)]
#[command(name = "ibstatus", after_help = EXAMPLES)]
struct Args {
    /// Show only these devices or ports
    #[arg(value_name = "DEVICE[:PORT]", value_parser = choice)]
    choices: Vec<Choice>,
}

#[derive(Clone)]
struct Choice {
    device: Option<String>,
    ports: Ports,
}

fn choice(text: &str) -> Result<Choice> {
    let (device, ports) = match text.split_once(':') {
        Some((device, port)) => (device, Ports::One(cli::number(port)?)),
        None => (text, Ports::All),
    };
    // An empty word, as from a script's unset variable, means every device.
    Ok(Choice { device: (!text.is_empty()).then(|| device.into()), ports })
}

impl Program for Args {
    const WITHOUT: &'static str =
        "-C -P -D -L -G -t -s -K -y -z -e -d -Y --node-name-map --capture";

    fn run(mut self, cx: &mut Context) -> Result<u8> {
        if self.choices.is_empty() {
            self.choices.push(Choice { device: None, ports: Ports::All });
        }
        let (mut devices, mut status) = (Vec::new(), 0);
        for choice in &self.choices {
            let read = choice.read(cx);
            let Some(read) = known(cx, read) else {
                status = Self::FAILURE;
                continue;
            };
            for device in read {
                match cx.options.json {
                    true => devices.push(device.json()),
                    false => print(&mut cx.out, device)?,
                }
            }
        }
        if cx.options.json {
            cx.print_json(&json!({ "devices": devices }))?;
        }
        Ok(status)
    }
}

impl Choice {
    fn read(&self, cx: &mut Context) -> Result<Vec<Device>> {
        let probes = Source::Sysfs.list(cx.system, self.device.as_deref())?;
        if probes.is_empty() {
            bail!(ib_umad::Error::NoDevices);
        }
        let mut devices = Vec::new();
        for probe in probes {
            let mut device = probe.read(cx, self.ports)?;
            device.ask_adapter(cx);
            devices.push(device);
        }
        Ok(devices)
    }
}

fn print(out: &mut impl Write, mut device: Device) -> io::Result<()> {
    let lid = |lid: Option<Lid>| or_unknown(lid.map(|lid| format!("{lid:#x}")));
    // The original is a shell script, whose `*` puts port 10 before port 2.
    device.ports.sort_by_cached_key(|port| port.number.to_string());
    for port in &device.ports {
        writeln!(out, "Infiniband device '{}' port {} status:", plain(&device.name), port.number)?;
        writeln!(out, "\tdefault gid:\t {}", or_unknown(port.gid.map(|gid| hex_groups(&gid.0))))?;
        writeln!(out, "\tbase lid:\t {}", lid(port.lid))?;
        writeln!(out, "\tsm lid:\t\t {}", lid(port.sm_lid))?;
        writeln!(out, "\tstate:\t\t {}", or_unknown(port.state.map(state)))?;
        writeln!(out, "\tphys state:\t {}", or_unknown(port.physical_state.map(physical_state)))?;
        writeln!(out, "\trate:\t\t {}", or_unknown(port.rate.as_ref()))?;
        writeln!(out, "\tlink_layer:\t {}\n", port.link_layer_label())?;
    }
    Ok(())
}

fn state(state: PortState) -> String {
    const NAMES: [&str; 6] = ["NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"];
    let code = u8::from(state);
    format!("{code}: {}", NAMES.get(usize::from(code)).unwrap_or(&"UNKNOWN"))
}

fn physical_state(state: PhysicalState) -> String {
    let code = u8::from(state);
    match state {
        PhysicalState::PhyTest => format!("{code}: Phy Test"),
        PhysicalState::Unknown(_) => format!("{code}: <unknown>"),
        state => format!("{code}: {state}"),
    }
}
