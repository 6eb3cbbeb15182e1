//! `ibv_devinfo`: what verbs reports of each device and port.

mod device;
mod port;
mod sheet;

use std::io::Write;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use self::sheet::Sheet;
use crate::cli;
use crate::context::Context;
use crate::host::{known, verbs};
use crate::text::plain;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibv_devinfo                   every device and port
  ibv_devinfo -d mlx5_0 -i 1    one port
  ibv_devinfo -v --json         all limits and GIDs, for a program";

// The exit status is the OR of these.
const CANNOT_OPEN: u8 = 1;
const CANNOT_QUERY: u8 = 2;
const NO_SUCH_PORT: u8 = 4;

/// Show the attributes of this host's RDMA devices and ports.
#[derive(clap::Parser)]
#[command(name = "ibv_devinfo", after_help = EXAMPLES)]
struct Args {
    /// Show only this device
    #[arg(short = 'd', long = "ib-dev")]
    device: Option<String>,
    /// Show only this port
    #[arg(short = 'i', long = "ib-port", value_parser = |text: &str| cli::number_in(text, 1..=u8::MAX))]
    port: Option<u8>,
    /// Print only the devices' names
    #[arg(short, long)]
    list: bool,
    /// Also show every limit, capability and GID
    #[arg(short, long)]
    verbose: bool,
}

/// One device's output, as text and as JSON.
struct Report {
    text: String,
    json: Value,
    status: u8,
}

impl Program for Args {
    const WITHOUT: &'static str = verbs::WITHOUT;

    fn run(self, cx: &mut Context) -> Result<u8> {
        if self.list {
            return print_names(cx);
        }
        let sources = verbs::list(cx.system, self.device.as_deref())?;
        if sources.is_empty() {
            bail!(verbs::NO_DEVICES);
        }
        let (mut devices, mut status) = (Vec::new(), 0);
        for source in &sources {
            match self.report(cx, source) {
                Ok(report) => {
                    status |= report.status;
                    match cx.options.json {
                        true => devices.push(report.json),
                        false => cx.out.write_all(report.text.as_bytes())?,
                    }
                }
                Err(failure) => status |= failure,
            }
        }
        if cx.options.json {
            cx.print_json(&json!({ "devices": devices }))?;
        }
        Ok(status)
    }
}

impl Args {
    /// Reads one device. On failure it reports the cause and returns the exit status.
    fn report(&self, cx: &mut Context, source: &ib_verbs::Device) -> Result<Report, u8> {
        let context = known(cx, verbs::open(source)).ok_or(CANNOT_OPEN)?;
        let attr = known(cx, verbs::query(&context)).ok_or(CANNOT_QUERY)?;
        let mut model = verbs::device(source, &attr);
        let numbers =
            known(cx, verbs::port_numbers(&model, self.port.into())).ok_or(NO_SUCH_PORT)?;

        let mut ports = Vec::new();
        for port in numbers.into_iter().map(|number| context.port(number)) {
            let attr = verbs::query_port(cx, source, &port);
            model.ports.push(verbs::read_port(cx, source, &port, attr.as_ref()));
            let gids = attr
                .filter(|_| self.verbose)
                .and_then(|_| verbs::known_at(cx, source, &port, port.gids()));
            ports.push((attr, gids));
        }
        model.ask_adapter(cx);

        let Sheet { mut text, values, .. } = device::sheet(&context, &attr, self.verbose);
        let (mut json, mut status) = (model.json(), 0);
        json["verbs"] = values.into();
        for (index, (port, (attr, gids))) in model.ports.iter().zip(ports).enumerate() {
            let sheet =
                attr.map(|attr| port::sheet(source, port, &attr, self.verbose, gids.as_deref()));
            if sheet.is_none() || (self.verbose && gids.is_none()) {
                status |= CANNOT_QUERY;
            }
            text.extend(sheet.as_ref().map(|sheet| sheet.text.as_str()));
            json["ports"][index]["verbs"] = sheet.map(|sheet| sheet.values).into();
        }
        Ok(Report { text, json, status })
    }
}

fn print_names(cx: &mut Context) -> Result<u8> {
    let devices = verbs::list(cx.system, None)?;
    if cx.options.json {
        let names: Value = devices.iter().map(|device| json!({ "name": device.name() })).collect();
        cx.print_json(&json!({ "devices": names }))?;
        return Ok(0);
    }
    let plural = if devices.len() == 1 { "" } else { "s" };
    writeln!(cx.out, "{} HCA{plural} found:", devices.len())?;
    for device in &devices {
        writeln!(cx.out, "\t{}", plain(device.name()))?;
    }
    writeln!(cx.out)?;
    Ok(0)
}
