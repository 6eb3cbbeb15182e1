//! `ibstat`: the local adapters and their ports.

use std::io::{self, Write};

use anyhow::{Result, bail};
use ib_umad::{NodeType, PhysicalState, PortState};
use serde_json::{Value, json};

use crate::cli;
use crate::context::Context;
use crate::host::{Device, Port, Ports, Probe, Rate, Source, known, or_unknown};
use crate::text::plain;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibstat             every device and port
  ibstat mlx5_0 1    one port
  ibstat -l          the devices' names
  ibstat --json      everything, for a program";

/// What is printed for a code that has no name.
const NAMELESS: &str = "???";

/// Show the state of this host's InfiniBand devices and ports.
#[derive(clap::Parser)]
#[command(name = "ibstat", after_help = EXAMPLES)]
struct Args {
    /// Show only this device
    device: Option<String>,
    /// Show only this port
    #[arg(value_parser = cli::number::<u8>)]
    port: Option<u8>,
    /// Print only the devices' names
    #[arg(short, long = "list_of_cas")]
    list: bool,
    /// Show only the devices, without their ports
    #[arg(short, long)]
    short: bool,
    /// Print only the ports' GUIDs
    #[arg(short, long = "port_list")]
    port_list: bool,
    /// Read the devices from this source
    #[arg(long, value_enum, default_value_t, help_heading = cli::ADDED)]
    source: Source,
}

impl Program for Args {
    const WITHOUT: &'static str = "-C -P -D -L -G -t -K -y -e -Y --node-name-map";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let probes = self.probes(cx)?;
        if let (Some(port), true, [probe]) =
            (self.port, self.list || self.short || self.port_list, &probes[..])
        {
            // These views ignore the port number, but a port that does not exist must still fail.
            probe.read(cx, Ports::One(port))?;
        }
        if self.list && !self.port_list {
            return print_names(cx, &probes);
        }
        if probes.is_empty() {
            bail!(ib_umad::Error::NoDevices);
        }
        let (mut devices, mut shown) = (Vec::new(), false);
        for probe in &probes {
            let device = self.read(cx, probe.as_ref());
            let Some(device) = known(cx, device) else {
                continue;
            };
            shown = true;
            match cx.options.json {
                true => devices.push(device.json()),
                false => self.print(&mut cx.out, &device)?,
            }
        }
        if cx.options.json {
            cx.print_json(&json!({ "devices": devices }))?;
        }
        Ok(if shown { 0 } else { Self::FAILURE })
    }
}

impl Args {
    /// The devices to show, which leaves out iWARP and other foreign kinds.
    fn probes(&self, cx: &Context) -> Result<Vec<Box<dyn Probe>>> {
        let mut probes = self.source.list(cx.system, self.device.as_deref())?;
        probes.retain(|probe| {
            matches!(
                probe.node_type(),
                None | Some(NodeType::Ca | NodeType::Switch | NodeType::Router)
            )
        });
        match &self.device {
            Some(name) if probes.is_empty() => {
                bail!("{name} is neither an InfiniBand nor a RoCE device; ibstatus shows it")
            }
            _ => Ok(probes),
        }
    }

    fn read(&self, cx: &mut Context, probe: &dyn Probe) -> Result<Device> {
        let ports = match (self.port_list, self.short) {
            (true, _) => Ports::All,
            (false, true) => Ports::None,
            (false, false) => self.port.into(),
        };
        let mut device = probe.read(cx, ports)?;
        // Sending a MAD would read sysfs, which the verbs source promises not to do.
        if self.source == Source::Sysfs && (cx.options.json || !self.port_list) {
            device.ask_adapter(cx);
        }
        Ok(device)
    }

    fn print(&self, out: &mut impl Write, device: &Device) -> io::Result<()> {
        if self.port_list {
            for guid in device.ports.iter().filter_map(Port::guid).filter(|guid| guid.0 != 0) {
                writeln!(out, "{guid}")?;
            }
        } else if let (Some(_), [port]) = (self.port, &device.ports[..]) {
            writeln!(out, "{}: '{}'", kind(device), plain(&device.name))?;
            print_port(out, port, "")?;
        } else {
            print_device(out, device)?;
            for port in &device.ports {
                print_port(out, port, "\t")?;
            }
        }
        // Flush now, since reading the next device may hang.
        out.flush()
    }
}

fn print_names(cx: &mut Context, probes: &[Box<dyn Probe>]) -> Result<u8> {
    if probes.is_empty() {
        cx.note(ib_umad::Error::NoDevices);
    }
    let names = probes.iter().map(|probe| probe.name());
    if cx.options.json {
        let devices: Value = names.map(|name| json!({ "name": name })).collect();
        cx.print_json(&json!({ "devices": devices }))?;
    } else {
        for name in names {
            writeln!(cx.out, "{}", plain(name))?;
        }
    }
    Ok(0)
}

fn kind(device: &Device) -> String {
    device.node_type.map_or(NAMELESS.into(), |kind| kind.to_string())
}

fn print_device(out: &mut impl Write, device: &Device) -> io::Result<()> {
    let text = |value: &Option<String>| plain(value.as_deref().unwrap_or_default());
    let kind = kind(device);
    writeln!(out, "{kind} '{}'", plain(&device.name))?;
    writeln!(out, "\t{kind} type: {}", text(&device.hca_type))?;
    writeln!(out, "\tNumber of ports: {}", or_unknown(device.port_count))?;
    writeln!(out, "\tFirmware version: {}", text(&device.firmware_version))?;
    writeln!(out, "\tHardware version: {}", text(&device.hardware_version))?;
    writeln!(out, "\tNode GUID: {}", or_unknown(device.node_guid))?;
    writeln!(out, "\tSystem image GUID: {}", or_unknown(device.system_image_guid))
}

fn print_port(out: &mut impl Write, port: &Port, indent: &str) -> io::Result<()> {
    let state = port.state.map(|state| match state {
        PortState::ActiveDefer | PortState::Unknown(_) => NAMELESS.into(),
        state => state.to_string(),
    });
    let physical_state = port.physical_state.map(|state| match state {
        PhysicalState::Unknown(0) => "No state change".into(),
        PhysicalState::Unknown(_) => NAMELESS.into(),
        state => state.to_string(),
    });
    let rows = [
        ("State", or_unknown(state)),
        ("Physical state", or_unknown(physical_state)),
        ("Rate", or_unknown(port.rate.as_ref().map(rate))),
        ("Base lid", or_unknown(port.lid)),
        ("LMC", or_unknown(port.lmc)),
        ("SM lid", or_unknown(port.sm_lid)),
        ("Capability mask", or_unknown(port.capability_mask.map(|mask| format!("{mask:#010x}")))),
        ("Port GUID", or_unknown(port.guid())),
        ("Link layer", port.link_layer_label()),
    ];
    writeln!(out, "{indent}Port {}:", port.number)?;
    rows.iter().try_for_each(|(label, value)| writeln!(out, "{indent}{indent}{label}: {value}"))
}

fn rate(rate: &Rate) -> String {
    match rate.fdr10 {
        Some(true) => format!("{} (FDR10)", rate.gbps),
        _ => rate.gbps.to_string(),
    }
}
