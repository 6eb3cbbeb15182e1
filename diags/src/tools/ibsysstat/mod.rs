//! `ibsysstat`: a host's name and processors over the fabric, and the server that tells them.

mod server;

use std::io::Write;

use anyhow::{Result, anyhow};
use ib_mad::vendor::ping;
use ib_mad::{Class, Method, Request, Status};
use serde_json::json;

use crate::context::Context;
use crate::tool::{Program, Tool};
use crate::{cli, target, text};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibsysstat -S          on one host: answer
  ibsysstat gpu04       on another: see whether it does
  ibsysstat 5 cpu       the processors of the host with LID 5";

const CLASS: Class = Class(0x33);

/// Ask a host on which `ibsysstat -S` is running for its name or its processors.
#[derive(clap::Parser)]
#[command(name = "ibsysstat", after_help = EXAMPLES)]
struct Args {
    /// The host's port, by LID or node name, or by port GUID with -G
    #[arg(required_unless_present = "server")]
    address: Option<String>,

    /// The information to request
    #[arg(value_enum, default_value_t = Question::Ping)]
    question: Question,

    /// Use this vendor OUI, which must be the same on client and server [default: 0x001405]
    #[arg(short, long, value_parser = cli::oui)]
    oui: Option<u32>,

    /// Run as the server that answers these requests
    #[arg(short = 'S', long = "Server")]
    server: bool,
}

/// The requests, numbered by their AttributeID. Each answer is NUL-terminated text.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Question {
    /// Only check that the server answers
    Ping = 0x10,
    /// The host's name and NIS domain
    Host = 0x11,
    /// The model and speed of each processor
    Cpu = 0x12,
}

impl Program for Args {
    const WITHOUT: &'static str = "-D -K";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let oui = self.oui.unwrap_or(ping::OUI);
        let Some(address) = self.address.as_ref().filter(|_| !self.server) else {
            return server::serve(cx, oui);
        };
        let to = target::address(cx, address)?;
        let request = Request::new(CLASS, Method::GET, self.question as u16, to).with_oui(oui);
        let reply = cx.client()?.request(request).map_err(|error| {
            // The kernel replies with this status if no program has registered for the class.
            let status = error.failure().and_then(|failure| failure.status());
            match error.is_timeout() || status == Some(Status::UNSUPPORTED_ATTRIBUTE) {
                true => anyhow!("{error}; is `ibsysstat -S` running there?"),
                false => error.into(),
            }
        })?;

        let told = text::until_nul(reply.data());
        let mut json = json!({ "lid": to.lid.0 });
        let shown = match self.question {
            Question::Ping => "sysstat ping succeeded".into(),
            Question::Host => {
                json["host"] = told.as_ref().into();
                text::plain(&told)
            }
            Question::Cpu => {
                if !reply.data().contains(&0) {
                    cx.problem(format!("the list is cut short at {} bytes", reply.data().len()));
                }
                json["cpus"] = told.lines().collect();
                Vec::from_iter(told.split('\n').map(text::plain)).join("\n")
            }
        };
        match cx.options.json {
            true => cx.print_json(&json)?,
            false => writeln!(cx.out, "{shown}")?,
        }
        Ok(0)
    }
}
