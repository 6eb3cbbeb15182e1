//! `ibccquery`: the congestion control settings and log of one node.

use std::fmt::Write;

use anyhow::{Result, bail};
use ib_mad::congestion::{
    CaCongestionSetting, CongestionControlTable, CongestionInfo, CongestionKeyInfo, CongestionLog,
    SwitchCongestionSetting, SwitchPortCongestionSetting, Timestamp,
};
use ib_mad::field::{self, DumpStyle, write_label};
use ib_mad::{Attribute, Class, Layout, Request, Route};
use serde_json::{Value, json};

use crate::cli::{self, Operation};
use crate::congestion::{self, Agent, Key};
use crate::context::Context;
use crate::output::{Answer, json};
use crate::target;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibccquery CI 3               what the node with LID 3 supports
  ibccquery SP leaf1 7         port 7 of a switch
  ibccquery -c x --json CT 5   an adapter's table, after asking for the CC_Key";

type Work = fn(&mut Query<'_>) -> Result<()>;

#[rustfmt::skip]
const OPERATIONS: &[Operation<Work>] = &[
    Operation::new("ClassPortInfo", "CP", "", class_port_info),
    Operation::new("CongestionInfo", "CI", "", |query| query.whole::<CongestionInfo>("congestion_info")),
    Operation::new("CongestionKeyInfo", "CK", "", |query| query.whole::<CongestionKeyInfo>("key_info")),
    Operation::new("CongestionLog", "CL", "", log),
    Operation::new("SwitchCongestionSetting", "SS", "", |query| query.whole::<SwitchCongestionSetting>("switch_setting")),
    Operation::new("SwitchPortCongestionSetting", "SP", "[PORT]", ports),
    Operation::new("CACongestionSetting", "CS", "", adapter),
    Operation::new("CongestionControlTable", "CT", "", table),
    Operation::new("Timestamp", "TI", "", |query| query.whole::<Timestamp>("timestamp")),
];

/// Read a congestion control attribute from a node.
#[derive(clap::Parser)]
#[command(name = "ibccquery", after_help = Operation::help(OPERATIONS, EXAMPLES))]
struct Args {
    /// The attribute to read: one of the operations listed below
    operation: String,
    /// The node, by LID or name, or by port GUID with -G
    address: String,
    /// The switch port, for SwitchPortCongestionSetting [default: 0, which means all ports]
    #[arg(value_parser = cli::number::<u8>)]
    port: Option<u8>,
    #[command(flatten)]
    key: Key,
}

impl Program for Args {
    const WITHOUT: &'static str = "-D";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let Operation { name, arguments, work, .. } = Operation::find(OPERATIONS, &self.operation)?;
        if let Some(port) = self.port.filter(|_| arguments.is_empty()) {
            cx.note(format_args!("{name} is not about one port, so {port} was ignored"));
        }
        let key = self.key.value()?;
        let agent = Agent { to: target::address(cx, &self.address)?, key };
        let answer = Answer::new(json!({ "lid": agent.to.lid.0 }));
        let port = self.port.filter(|&port| port != 0);
        let mut query = Query { cx, agent, name, port, answer };
        let result = work(&mut query);
        query.answer.finish(cx, result, Self::FAILURE)
    }
}

/// An operation in progress.
struct Query<'a> {
    cx: &'a mut Context,
    agent: Agent,
    name: &'static str,
    port: Option<u8>,
    answer: Answer,
}

impl Query<'_> {
    fn read<A: Attribute>(&mut self, modifier: u32) -> Result<A> {
        self.agent.read(self.cx.client()?, modifier)
    }

    fn heading(&mut self) -> Result<()> {
        Ok(writeln!(self.answer.text, "# {}: {}", self.name, Route::Lid(self.agent.to.lid))?)
    }

    /// Prints the fields that are not arrays, and returns all fields as JSON.
    fn fields<L: Layout>(&mut self, layout: &L) -> Value {
        let show_keys = self.cx.options.show_keys;
        let style = DumpStyle::default().show_keys(show_keys);
        for field in L::FIELDS.iter().filter(|field| field.entries().count() == 1) {
            let text = &mut self.answer.text;
            match field.value(layout.as_bytes()) {
                // Here C prints a GID as plain hex.
                field::Value::Gid(gid) => {
                    write_label(field.label(), text);
                    *text += &format!("{:032x}\n", u128::from_be_bytes(gid.0));
                }
                _ => field.write_line(layout.as_bytes(), style, text),
            }
        }
        json::layout(layout, show_keys)
    }

    /// Prints the fields, followed by an empty line.
    fn paragraph(&mut self, layout: &impl Layout) -> Value {
        let json = self.fields(layout);
        self.answer.text.push('\n');
        json
    }

    /// Prints one entry of a list: its index, its fields and an empty line.
    fn entry(&mut self, label: &str, index: usize, layout: &impl Layout) -> Value {
        write_label(label, &mut self.answer.text);
        self.answer.text += &format!("{index}\n");
        self.paragraph(layout)
    }

    /// Shows an attribute that holds no list.
    fn whole<A: Attribute>(&mut self, key: &str) -> Result<()> {
        let attribute: A = self.read(0)?;
        self.heading()?;
        self.answer.json[key] = self.fields(&attribute);
        Ok(())
    }

    /// Shows a log with the events that are in use.
    fn log<E: Layout>(&mut self, log: &impl Layout, events: &[E]) -> Result<()> {
        self.heading()?;
        let mut json = self.paragraph(log);
        let used = events.iter().filter(|&event| *event != E::default());
        json["events"] = used.map(|event| self.paragraph(event)).collect();
        self.answer.json["log"] = json;
        Ok(())
    }
}

fn class_port_info(query: &mut Query<'_>) -> Result<()> {
    let request = query.agent.keyed(Request::class_port_info(Class::CONGESTION, query.agent.to));
    let reply = query.cx.client()?.request(request).map_err(congestion::explain)?;
    query.heading()?;
    query.answer.json["class_port_info"] = query.fields(&reply.class_port_info()?);
    Ok(())
}

fn log(query: &mut Query<'_>) -> Result<()> {
    let log: CongestionLog = query.read(0)?;
    match (log.of_switch(), log.of_adapter()) {
        (Some(log), _) => query.log(&log, &log.events()),
        (_, Some(log)) => query.log(&log, &log.events()),
        _ => bail!("the log has type {}, neither a switch's nor an adapter's", log.log_type()),
    }
}

fn ports(query: &mut Query<'_>) -> Result<()> {
    let node = target::reach(query.cx, Route::Lid(query.agent.to.lid))?.info;
    congestion::check_switch_port(&node, query.port.unwrap_or(0))?;
    query.heading()?;
    let (mut listed, mut block) = (Vec::new(), SwitchPortCongestionSetting::default());
    let mut wanted = query.port.map_or(0..=node.num_ports(), |port| port..=port);
    let result = wanted.try_for_each(|port| {
        let (modifier, index) = SwitchPortCongestionSetting::locate(port);
        if index == 0 || listed.is_empty() {
            block = query.read(modifier)?;
        }
        let mut json = match query.port {
            Some(_) => query.fields(&block.ports()[index]),
            None => query.entry("Port", port.into(), &block.ports()[index]),
        };
        json["port"] = port.into();
        listed.push(json);
        Ok(())
    });
    query.answer.json["ports"] = listed.into();
    result
}

fn adapter(query: &mut Query<'_>) -> Result<()> {
    let setting: CaCongestionSetting = query.read(0)?;
    query.heading()?;
    query.answer.json["ca_setting"] = query.paragraph(&setting);
    for (sl, entry) in setting.entries().iter().enumerate() {
        query.entry("SL", sl, entry);
    }
    Ok(())
}

fn table(query: &mut Query<'_>) -> Result<()> {
    const ENTRIES: usize = CongestionControlTable::ENTRIES;

    let mut block: CongestionControlTable = query.read(0)?;
    query.heading()?;
    let mut json = query.paragraph(&block);
    // A limit of 0 stands for a table that was never filled.
    let count = match block.ccti_limit() {
        0 => 0,
        limit => usize::from(limit) + 1,
    };
    let mut listed = Vec::new();
    let result = (0..count).step_by(ENTRIES).try_for_each(|first| {
        if first > 0 {
            block = query.read((first / ENTRIES) as u32)?;
        }
        for (index, entry) in (first..count).zip(block.entries()) {
            listed.push(query.entry("Entry", index, &entry));
        }
        Ok(())
    });
    json["entries"] = listed.into();
    query.answer.json["table"] = json;
    result
}
