//! `smpdump`: the bytes of any subnet management attribute.

use std::io::Write;

use anyhow::Result;
use ib_mad::{Class, Method, Request, Route, Status, header};
use serde_json::json;

use crate::context::Context;
use crate::tool::{Program, Tool};
use crate::{cli, target, text};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  smpdump 3 0x15 2          PortInfo of port 2 at LID 3
  smpdump -D 0,1 0x11       NodeInfo of this host's neighbour
  smpdump -s leaf1 0x10     a NodeDescription, as text";

/// The bit of a directed-route SMP's status word that marks it as a reply.
const DIRECTION: u16 = 0x8000;

/// Read any subnet management attribute and show its bytes. Keys in the attribute are shown too,
/// unless --keys is in use.
#[derive(clap::Parser)]
#[command(name = "smpdump", after_help = EXAMPLES)]
struct Args {
    /// The node, by LID or name, or by directed route with -D, or by port GUID with -G
    address: String,

    /// The AttributeID to read, such as 0x15 for PortInfo
    #[arg(value_parser = cli::number::<u16>)]
    attribute: u16,

    /// The AttributeModifier to send, such as a port number
    #[arg(value_parser = cli::number::<u32>, default_value = "0")]
    modifier: u32,

    /// Show the bytes as text
    #[arg(short, long)]
    string: bool,
}

impl Program for Args {
    const WITHOUT: &'static str = "-K";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let target = target::node(cx, &self.address)?;
        let request = Request::new(Class::SUBN, Method::GET, self.attribute, target.route);
        let request = request.with_modifier(self.modifier).with_any_status();
        let reply = cx.client()?.request(request)?;
        let mut mad = reply.mad().to_vec();
        if cx.options.keys.is_some() {
            header::blank_keys(&mut mad);
        }
        let data = &mad[Class::SUBN.data_range().start..][..reply.data().len()];
        let status = reply.header().full_status();
        if status != Status::OK {
            let meaning = status.meaning(Class::SUBN).unwrap_or("refused");
            let (attribute, node) = (self.attribute, target.info.node_guid());
            cx.problem(format!(
                "attribute {attribute:#06x} of {node}: {meaning} (status {status})"
            ));
        }
        let string = text::until_nul(data);
        if cx.options.json {
            cx.print_json(&json!({
                "attribute": self.attribute,
                "modifier": self.modifier,
                "status": status.0,
                "data": hex(data),
                "text": self.string.then_some(string),
            }))?;
            return Ok(0);
        }
        if self.string {
            writeln!(cx.out, "{}", text::plain(&string))?;
        } else {
            for line in data.chunks(16) {
                let words: Vec<String> = line.chunks(2).map(hex).collect();
                writeln!(cx.out, "{}", words.join(" "))?;
            }
        }
        let word = match target.shown {
            Route::Lid(_) => status.0,
            _ => status.0 | DIRECTION,
        };
        if word != 0 {
            writeln!(cx.out, "SMP status: {word:#x}")?;
        }
        Ok(0)
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
