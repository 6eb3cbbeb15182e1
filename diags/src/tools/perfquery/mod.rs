//! `perfquery`: reads and resets the counters of one node's ports.

mod groups;
mod ports;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use ib_mad::pma::{
    ALL_PORTS, Capabilities, PortCountersExtended, PortExtendedSpeedsCounters, PortSamplesControl,
    Reading, ResetOutcome, Resets,
};
use ib_mad::{Address, Reply, Route};
use serde::Serialize;
use serde_json::json;

use self::groups::{Choice, Group, RS_FEC};
use self::ports::{Selection, Wanted};
use self::view::Block;
use crate::context::Context;
use crate::output::Problem;
use crate::rises::{self, Rise};
use crate::tool::{Program, Tool};
use crate::{cli, target};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  perfquery                    the local port
  perfquery -x 11 2            the 64-bit counters of LID 11, port 2
  perfquery -l -x -G GUID 1-8  each of eight ports of a switch
  perfquery -a 11              the sum of all its ports
  perfquery -r 11 2            read, and then reset
  perfquery -R 11 2 0x0fff     reset the twelve error counters, and no others";

/// Read or reset the counters of a node's ports.
#[derive(clap::Parser)]
#[command(name = "perfquery", after_help = EXAMPLES)]
struct Args {
    /// Show the sum of all ports, or of the listed ports
    #[arg(short = 'a', long = "all_ports")]
    all: bool,
    /// Show each port separately; with -a, show every port of the node
    #[arg(short = 'l', long = "loop_ports")]
    each: bool,
    /// Reset the counters after reading them
    #[arg(short = 'r', long = "reset_after_read")]
    reset: bool,
    /// Reset the counters, and show nothing
    #[arg(short = 'R', long = "Reset_only")]
    reset_only: bool,
    /// The node, by LID or name, or by directed route with -D, or by port GUID with -G [default:
    /// the local port]
    address: Option<String>,
    /// A port, or a list of ports and ranges such as 1,4-8 [default: 0]
    #[arg(value_parser = ports::parse)]
    ports: Option<std::vec::Vec<u8>>,
    /// With -r or -R, the bit mask of the counters to reset: CounterSelect in bits 0 to 15, and
    /// CounterSelect2 from bit 16 [default: all]
    #[arg(value_parser = cli::number::<u64>)]
    mask: Option<u64>,
    #[command(flatten)]
    choice: Choice,
}

impl Program for Args {
    const WITHOUT: &'static str = "-K";

    fn run(self, cx: &mut Context) -> Result<u8> {
        self.check(cx)?;
        let (address, wanted) = self.target(cx)?;
        let capabilities = cx.client()?.pma_capabilities(address)?;
        let Selection { mut ports, sum } = wanted.select(cx, address, capabilities)?;
        let mut agent =
            Agent { address, capabilities, group: self.choice.group(), failed: false, route: None };
        if agent.group.is::<PortCountersExtended>() && !capabilities.has_extended() {
            cx.note(format_args!("Lid {} does not claim to have 64-bit counters", address.lid));
        }

        let (mut read, mut blocks) = (Vec::new(), Vec::new());
        if !self.reset_only {
            read = agent.read(cx, &ports)?;
            ports = read.iter().map(|port| port.number).collect();
            blocks = agent.blocks(&read, sum)?;
        }
        let (json, mut unseen) = (cx.options.json, 0);
        if json {
            unseen = blocks.iter().fold(0, |mask, block| mask | block.unclaimed_counts());
            cx.start_json(&Document {
                lid: address.lid.0,
                capability_mask: capabilities.mask(),
                capability_mask2: capabilities.mask2(),
                ports: blocks,
            })?;
        } else {
            blocks.iter().try_for_each(|block| write!(cx.out, "{}", block.text(address.lid)))?;
        }
        if self.reset && !self.reset_only {
            cx.deliver(&[])?;
        }
        let outcomes = match self.resets() {
            true => agent.reset(cx, ports, self.mask, unseen)?,
            false => BTreeMap::new(),
        };
        let (mut notes, mut late) = (Vec::new(), Vec::new());
        for port in &read {
            let Some(outcome) = outcomes.get(&port.number) else { continue };
            let counters = port.rises(outcome, capabilities);
            let place = format!("Lid {} port {}", address.lid, port.number);
            if let Some(note) = rises::note(&place, &counters) {
                notes.push(note);
                late.push(json!({ "port": port.number, "counters": counters }));
            }
        }
        if json {
            let done = outcomes.iter().filter(|(_, outcome)| outcome.result.is_ok());
            let reset = Vec::from_iter(done.map(|(port, _)| port));
            cx.print_json(&json!({ "reset": reset, "risen_before_reset": late }))?;
        }
        cx.report_cleared(&notes)?;
        Ok(if agent.failed { Self::FAILURE } else { 0 })
    }
}

impl Args {
    fn resets(&self) -> bool {
        self.reset || self.reset_only
    }

    /// Warns of conflicting options, and fails instead if counters would be reset.
    fn check(&self, cx: &mut Context) -> Result<()> {
        let unused_mask = self.mask.filter(|_| !self.resets());
        let unused_mask = unused_mask.map(|_| "the mask has no effect without -r or -R".to_owned());
        let has_list = self.ports.as_ref().is_some_and(|ports| *ports != [ALL_PORTS]);
        let unused_ports = (has_list && self.all && self.each)
            .then(|| "-a with -l means every port, and hides the ports that are listed".to_owned());
        for doubt in [self.choice.conflict(), unused_ports, unused_mask].into_iter().flatten() {
            ensure!(!self.resets(), "{doubt}; nothing was reset");
            cx.note(doubt);
        }

        let (group, mask) = (self.choice.group(), self.mask.unwrap_or(u64::MAX));
        if self.resets() && !group.selects_any(mask) {
            match self.mask {
                Some(mask) => bail!("the mask {mask:#x} selects no counter of {}", group.name),
                None => bail!("{} has no counters to reset", group.name),
            }
        }
        Ok(())
    }

    fn target(&self, cx: &mut Context) -> Result<(Address, Wanted)> {
        let (address, default) = match &self.address {
            Some(text) => {
                let resolve =
                    if self.resets() { target::address_to_change } else { target::address };
                (resolve(cx, text)?, if self.all { ALL_PORTS } else { 0 })
            }
            None => target::local_agent(cx)?,
        };
        let wanted = Wanted {
            ports: self.ports.clone().unwrap_or(vec![default]),
            all: self.all,
            each: self.each,
        };
        Ok((address, wanted))
    }
}

#[derive(Serialize)]
struct Document {
    lid: u16,
    capability_mask: u16,
    capability_mask2: u32,
    ports: Vec<Block>,
}

/// The performance agent that is being asked.
struct Agent {
    address: Address,
    capabilities: Capabilities,
    group: &'static Group,
    failed: bool,
    /// The route for SMPs to its node, once that has been needed.
    route: Option<Route>,
}

struct Port {
    number: u8,
    group: &'static Group,
    reply: Reply,
}

impl Port {
    /// The errors that came between this reading and the reset.
    fn rises(&self, outcome: &ResetOutcome, capabilities: Capabilities) -> Vec<Rise> {
        rises::find(outcome, |field| {
            let counts = self.group.has_errors() && self.group.supports(field, capabilities);
            counts.then(|| Reading::of(field, self.reply.data()))
        })
    }
}

impl Agent {
    /// Reads all ports at once, and names those that fail.
    fn read(&mut self, cx: &mut Context, ports: &[u8]) -> Result<Vec<Port>> {
        let request = |&port: &u8| (self.group.request)(self.address, port);
        let replies = cx.client()?.request_all(ports.iter().map(request))?;
        let mut read = Vec::new();
        for (&number, reply) in ports.iter().zip(replies) {
            let port = reply.map_err(|failure| anyhow!(failure)).and_then(|reply| {
                let group = self.layout(cx, number)?;
                Ok(Port { number, group, reply })
            });
            match port {
                Ok(port) => read.push(port),
                Err(error) => self.fail(cx, number, format_args!("{error:#}")),
            }
        }
        Ok(read)
    }

    /// The layout of a port's reply, which for extended speeds depends on whether it uses RS-FEC.
    fn layout(&mut self, cx: &mut Context, port: u8) -> Result<&'static Group> {
        let rs_fec = self.group.is::<PortExtendedSpeedsCounters>()
            && self.capabilities.contains(Capabilities::RS_FEC_COUNTERS)
            && (self.uses_rs_fec(cx, port))
                .context("cannot learn its FEC mode, on which the counters' meaning depends")?;
        Ok(if rs_fec { &RS_FEC } else { self.group })
    }

    fn uses_rs_fec(&mut self, cx: &mut Context, port: u8) -> Result<bool> {
        let route = match self.route {
            Some(route) => route,
            None => *self.route.insert(target::reach(cx, self.address.lid.into())?.route),
        };
        Ok(cx.client()?.uses_rs_fec(route, port)?)
    }

    fn blocks(&self, ports: &[Port], sum: bool) -> Result<Vec<Block>> {
        let block = |port: &Port| Block {
            group: port.group,
            capabilities: self.capabilities,
            port: port.number,
            sum_of: None,
            bytes: port.reply.data().to_vec(),
        };
        let can_add = !self.group.is::<PortSamplesControl>();
        let Some(first) = ports.first().filter(|_| sum && can_add) else {
            return Ok(ports.iter().map(block).collect());
        };
        ensure!(
            ports.iter().all(|port| port.group.name == first.group.name),
            "only some of the ports have RS-FEC, so their counters cannot be added; use -l"
        );
        let replies: Vec<_> = ports.iter().map(|port| &port.reply).collect();
        Ok(vec![Block {
            port: ALL_PORTS,
            sum_of: Some(ports.iter().map(|port| port.number).collect()),
            bytes: (first.group.sum)(&replies)?,
            ..block(first)
        }])
    }

    /// Resets the ports and reports failures. Counters in the mask `unseen` were not shown to the
    /// user, so they are not reset.
    fn reset(
        &mut self,
        cx: &mut Context,
        ports: Vec<u8>,
        mask: Option<u64>,
        unseen: u64,
    ) -> Result<BTreeMap<u8, ResetOutcome>> {
        let asked = mask.unwrap_or_else(|| self.group.whole_mask(self.capabilities));
        let mask = asked & !unseen;
        if mask != asked {
            let spared = "the counters that the agent does not claim to have are not shown in JSON";
            ensure!(self.group.selects_any(mask), "{spared}, so nothing was reset; -R resets them");
            cx.note(format_args!("{spared}, and so not reset; -R resets them"));
        }
        let (mut due, mut resets) = (Vec::new(), Vec::new());
        for port in BTreeSet::from_iter(ports) {
            match self.layout(cx, port) {
                Ok(group) => {
                    due.push(port);
                    resets.push((group.reset)(self.address, port, mask));
                }
                Err(error) => self.fail(cx, port, format_args!("not reset: {error:#}")),
            }
        }
        let outcomes = cx.client()?.run(Resets::new(resets))?;
        for (&port, outcome) in due.iter().zip(&outcomes) {
            if let Err(error) = &outcome.result {
                self.fail(cx, port, error);
            }
        }
        Ok(due.into_iter().zip(outcomes).collect())
    }

    fn fail(&mut self, cx: &mut Context, port: u8, error: impl std::fmt::Display) {
        cx.problem(Problem::new(format_args!("port {port}: {error}")));
        self.failed = true;
    }
}
